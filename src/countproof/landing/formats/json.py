"""A .json file: an array of records, records printed over several lines, or JSON Lines."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from countproof.contracts.model import Source
from countproof.landing.formats import BLOCK_BYTES, Block, Layout, Unreadable, jsonl
from countproof.landing.formats.streams import peeked
from countproof.landing.judge import Parser
from countproof.landing.limits import MAX_RECORD_BYTES
from countproof.landing.texts import positions

_BETWEEN = b" \t\r\n,[]"
#: One of the first two lines is a whole object.
_LINES = re.compile(rb"\s*+(?:[^\n]*+\n(?:\s*\n)?)??\{[^\n]*\}[ \t\r]*+(?:\n|\Z)")
_STRAY_VALUE = re.compile(rb'"(?:[^"\\]|\\.)*+"|[^\s,\[\]"]++', re.DOTALL)


def blocks(stream: BinaryIO, source: Source | None) -> Iterator[Block]:
    start, stream = peeked(stream, BLOCK_BYTES)
    opening = start.lstrip()[:1]
    if opening == b"[":
        return _records(stream, 1)
    if opening == b"{" and b"\n" in start.strip() and not _LINES.match(start):
        return _records(stream, 0)
    return jsonl.blocks(stream, source)


class _Scanner:
    """Finds where records start and end, from brackets and quotes alone."""

    def __init__(self, level: int) -> None:
        self._level = level
        self.depth, self.in_string, self._is_escaped, self.line = 0, 0, False, 1

    def scan(self, data: bytes) -> tuple[Any, Any, Any]:
        """Where records start in the next piece of the file, where they end, and where its lines do."""
        if self._is_escaped or b"\\" in data:
            data = (b"_" + data[1:] if self._is_escaped else data).replace(b"\\\\", b"__").replace(b'\\"', b"__")
            self._is_escaped = data.endswith(b"\\")
        codes = np.frombuffer(data, np.uint8)
        quotes, breaks = positions(data, b'"'), positions(data, b"\n")
        folded = codes | 0x20  # A square bracket is a brace with one bit less.
        brackets = np.flatnonzero((folded == ord("{")) | (folded == ord("}")))
        brackets = brackets[(np.searchsorted(quotes, brackets) + self.in_string) & 1 == 0]
        steps = np.where(folded[brackets] == ord("{"), 1, -1)
        depths = self.depth + np.cumsum(steps)
        outer = depths - (steps > 0)
        is_stray = (outer < 0) | ((outer < self._level) & (codes[brackets] == folded[brackets]))
        faults = [*breaks[(np.searchsorted(quotes, breaks) + self.in_string) & 1 == 1][:1], *brackets[is_stray][:1]]
        if faults:
            raise _broken(self.line + int(np.searchsorted(breaks, min(faults))))
        self.depth = int(depths[-1]) if len(depths) else self.depth
        self.in_string = (self.in_string + len(quotes)) & 1
        self.line += len(breaks)
        is_edge = outer == self._level
        return brackets[is_edge & (steps > 0)], brackets[is_edge & (steps < 0)] + 1, breaks


def _broken(line: int) -> Unreadable:
    return Unreadable(
        f"Its JSON is broken or cut short near line {line}, so its records cannot be told apart. "
        "Have it delivered again."
    )


def _records(stream: BinaryIO, level: int) -> Iterator[Block]:
    scanner, last_line = _Scanner(level), 0
    #: The record that the last piece ended in, cut short if it is past the size limit, and its line.
    begun, begun_line = b"", 0
    #: What has come since the last record ended, if no other has begun.
    gap = b""
    while True:
        data, first_line = stream.read(BLOCK_BYTES), scanner.line
        starts, ends, breaks = scanner.scan(data)
        if not data and (scanner.depth or scanner.in_string):
            raise _broken(begun_line if begun else scanner.line)
        if begun and not len(ends):
            begun += data if len(begun) <= MAX_RECORD_BYTES else b""
            continue
        lines = first_line + np.searchsorted(breaks, starts)
        starts, ends = starts + len(begun + gap), ends + len(begun + gap)
        if begun:
            starts, lines = np.insert(starts, 0, 0), np.insert(lines, 0, begun_line)
        text, begun, gap = begun + gap + data, b"", b""
        if len(starts) > len(ends):
            text, begun, begun_line = text[: starts[-1]], text[starts[-1] :], int(lines[-1])
            starts, lines = starts[:-1], lines[:-1]
        elif data:
            cut = int(ends[-1]) if len(ends) else 0
            text, gap = text[:cut], text[cut:].lstrip(_BETWEEN)
            if len(gap) > MAX_RECORD_BYTES:
                raise Unreadable(f"Near line {scanner.line} it holds values that are not objects. Send events only.")
        starts, ends, lines = _with_stray_values(text, starts, ends, lines, last_line)
        if len(lines):
            # Where records share a line, each takes the next number that is free.
            order = np.arange(len(lines))
            lines = np.maximum.accumulate(np.maximum(lines - order, last_line + 1)) + order
            last_line = int(lines[-1])
            yield Block({"format": "json"}, (text, starts, ends, lines), int(lines[0]), last_line)
        if not data:
            return


def _with_stray_values(text: bytes, starts: Any, ends: Any, lines: Any, last_line: int) -> tuple[Any, Any, Any]:
    """A number, a string or a null among the records is a record too, though a malformed one."""
    gap_starts, gap_ends = np.insert(ends, 0, 0), np.append(starts, len(text))
    sizes = gap_ends - gap_starts
    between = np.repeat(gap_ends - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
    if not np.frombuffer(text, np.uint8)[between].tobytes().translate(None, _BETWEEN):
        return starts, ends, lines
    found = list(zip(starts.tolist(), ends.tolist(), lines.tolist(), strict=True))
    for index, (start, end) in enumerate(zip(gap_starts.tolist(), gap_ends.tolist(), strict=True)):
        at, _, line = found[index - 1] if index else (0, 0, last_line)
        if index == 0 and len(starts):
            line = int(lines[0]) - text.count(b"\n", 0, end)
        for match in _STRAY_VALUE.finditer(text, start, end):
            line, at = line + text.count(b"\n", at, match.start()), match.start()
            found.append((*match.span(), line))
    starts, ends, lines = np.array(sorted(found)).T
    return starts, ends, lines


def split(block: Block) -> tuple[pa.BinaryArray, pa.Int64Array]:
    text, starts, ends, lines = block.data
    texts = list(map(text.__getitem__, map(slice, starts.tolist(), ends.tolist())))
    return pa.array(texts, pa.binary()), pa.array(lines, pa.int64())


def parser(source: Source, layout: Layout) -> Parser:
    return jsonl.parse
