"""Takes a file's bytes to what a format reads: decompressed, in UTF-8, and a bounded piece at a time."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, cast

import pyarrow as pa

from countproof.landing.formats import BLOCK_BYTES, Unreadable, WrongEncoding
from countproof.landing.limits import MAX_EXPANDED_BYTES, MAX_RECORD_BYTES

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}
_MAGIC = {"gzip": b"\x1f\x8b", "zstd": b"\x28\xb5\x2f\xfd"}
_PIECE_BYTES = 256 * 1024


class _Joined(io.BufferedIOBase):
    """Reads from pieces with at most one copy."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._left = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        taken, wanted = [], sys.maxsize if size is None or size < 0 else size
        while wanted and (piece := self._left or memoryview(next(self._pieces, b""))):
            taken.append(piece[:wanted])
            self._left, wanted = piece[wanted:], wanted - len(taken[-1])
        return b"".join(taken)

    def rest(self) -> Iterator[bytes]:
        return chain([self.read(len(self._left))] if self._left else [], self._pieces)


def stream_of(pieces: Iterable[bytes]) -> BinaryIO:
    return cast(BinaryIO, _Joined(pieces))


def pieces_of(stream: Any) -> Iterator[bytes]:
    return stream.rest() if isinstance(stream, _Joined) else iter(partial(stream.read, _PIECE_BYTES), b"")


def peeked(stream: BinaryIO, size: int) -> tuple[bytes, BinaryIO]:
    """The start of a stream, and a stream that still has it."""
    start = stream.read(size)
    return start, stream_of(chain([start], pieces_of(stream)))


def compression_of(start: bytes, suffix: str) -> str | None:
    """The compression that a file's first bytes or its name declare. An empty file has none."""
    named = COMPRESSIONS.get(suffix.lower()) if start else None
    return next((name for name, magic in _MAGIC.items() if start.startswith(magic)), named)


def check_expansion(amount: int, limit: tuple[int, int], size: int) -> None:
    if amount > limit[0] + limit[1] * size:
        raise Unreadable("It expands to far more than real events do. If it is sound, deliver it as plain text.")


class Metered(io.RawIOBase):
    """Counts the bytes that a decompressor has used, and keeps it from reading far ahead."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.used = stream, 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(min(size, 4096))
        self.used += len(data)
        return data


def decompressed(file: Metered, name: str) -> Iterator[bytes]:
    """Every member of a gzip file or frame of a zstd file, each checked against its checksum."""
    expanded = 0
    try:
        stream = gzip.GzipFile(fileobj=file, mode="rb") if name == "gzip" else pa.CompressedInputStream(file, name)
        for piece in pieces_of(stream):
            check_expansion(expanded := expanded + len(piece), MAX_EXPANDED_BYTES, file.used)
            yield piece
    except (EOFError, OSError, zlib.error, pa.ArrowException):
        raise Unreadable(
            f"It is not whole {name} data: it is cut short, damaged or not compressed. Have it delivered again."
        ) from None


def in_utf8(stream: BinaryIO, encoding: str | None, *, is_json: bool) -> BinaryIO:
    """A text file in UTF-8, without its byte-order mark. UTF-8 itself passes unchecked, to be judged later.

    A code page that a source states for its spreadsheets would garble its JSON, which is always Unicode, and any file
    that is marked as UTF-8.
    """
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise WrongEncoding("`encoding` names no encoding. Write one such as cp1252, utf-16 or utf-8.") from None
    name = codecs.lookup(encoding or "utf-8").name
    if name.startswith(("utf-16", "utf-32")) or not (is_json or name.startswith("utf-8")):
        start, stream = peeked(stream, len(codecs.BOM_UTF8))
        stream = stream if start == codecs.BOM_UTF8 else stream_of(_transcoded(stream, name))
    start = stream.read(4)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or (start.count(0) == 2 and len(start) == 4):
        raise WrongEncoding("It is in UTF-16. Set `encoding: utf-16` in the contract, or save the file as UTF-8.")
    return stream_of(chain([start.removeprefix(codecs.BOM_UTF8)], pieces_of(stream)))


def _transcoded(stream: BinaryIO, encoding: str) -> Iterator[bytes]:
    try:
        yield from map(str.encode, codecs.iterdecode(pieces_of(stream), encoding))
    except UnicodeError:
        raise WrongEncoding(f"It is not in {encoding}. Correct `encoding` in the contract, or the file.") from None


def whole_lines(stream: BinaryIO, newline: bytes = b"\n") -> Iterator[bytes]:
    """Pieces that each end in a line break. Of a line past the size limit, only enough is kept to show that it is."""
    begun = b""
    while data := stream.read(BLOCK_BYTES):
        if (end := data.rfind(newline) + 1) == 0:
            begun += data if len(begun) <= MAX_RECORD_BYTES + 2 else b""
        else:
            yield begun + memoryview(data)[:end]
            begun = data[end:]
    if begun:
        yield begun + newline
