"""CSV and TSV: cells are read as text, and typed by the contract."""

import codecs
import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, compress, repeat
from typing import Any, BinaryIO

import pyarrow as pa

from countproof.contracts.model import Source
from countproof.landing.formats import BLOCK_BYTES, MALFORMED, Block, Layout, Unreadable, WrongEncoding
from countproof.landing.formats.cells import needs_decimal_setting
from countproof.landing.formats.header import find_header
from countproof.landing.formats.matching import matcher
from countproof.landing.formats.quoting import Quoting
from countproof.landing.formats.streams import peeked, whole_lines
from countproof.landing.formats.table import Table
from countproof.landing.judge import Parser
from countproof.landing.limits import MAX_LINES_ABOVE_HEADER, MAX_RECORD_BYTES
from countproof.landing.paths import Record
from countproof.landing.shape import Verdict
from countproof.landing.texts import count_byte
from countproof.times import microseconds

#: How many of a file's first rows are looked at for a decimal comma.
_SAMPLE_ROWS = 1000


def blocks(stream: BinaryIO, source: Source | None) -> Iterator[Block]:
    start, stream = peeked(stream, BLOCK_BYTES)
    newline = b"\r" if re.match(rb'(?:[^"\r\n]++|"[^"]*+")*+\r++[^\n]', start + b" ") else b"\n"
    pieces = whole_lines(stream, newline)
    if source is None or "encoding" not in source.document:
        pieces = _only_utf8(pieces, newline)
    first = next(pieces, b"")
    if not first.strip(b' \t\r\n,;"\x1a') and len(start) < BLOCK_BYTES:
        return
    top = [line + newline for line in first.split(newline, 2 * MAX_LINES_ABOVE_HEADER)[:-1]]
    header = find_header([line.decode(errors="replace") for line in top] or [""], source)
    layout = {"format": "csv", "columns": header.columns, "delimiter": header.delimiter, "padded": header.is_padded}
    is_row = partial(_is_row, layout, source)
    quoting = Quoting(header.delimiter.encode(), newline, len(header.columns), header.is_padded, is_row)
    heading = b"".join(top[header.start : header.end]).rstrip(b"\r\n")

    for index, text in enumerate(top[: header.start]):
        if is_row(text):
            yield Block(layout, (text, newline, [], heading), index + 1, index + 1)
    line, left = header.end + 1, b""
    for piece in chain([first[sum(map(len, top[: header.end])) :]], pieces, [None]):
        data = left + (piece or b"")
        spans, size = quoting.spans(data, piece is None)
        data, left = data[:size], data[size:]
        if data:
            block = Block(layout, (data, newline, spans, heading), line, line + count_byte(data, newline) - 1)
            if source and line == header.end + 1:
                _check_decimal_mark(block, source)
            yield block
            line = block.last_line + 1


def _only_utf8(pieces: Iterator[bytes], newline: bytes) -> Iterator[bytes]:
    """A file in another encoding would lose just its rows with accents, and nothing would say why."""
    line = 1
    for data in pieces:
        try:
            data.isascii() or data.decode()
        except UnicodeDecodeError as error:
            if not _is_in_cut_line(data, error.start, newline):
                raise WrongEncoding(
                    f"Line {line + data.count(newline, 0, error.start)} is not UTF-8. Set `encoding` in the contract, "
                    "such as cp1252 for a Windows export; `encoding: utf-8` quarantines such rows and lands the rest."
                ) from None
        yield data
        line += count_byte(data, newline)


def _is_in_cut_line(data: bytes, position: int, newline: bytes) -> bool:
    return position - data.rfind(newline, 0, position) > MAX_RECORD_BYTES


def _is_row(layout: Layout, source: Source | None, line: bytes) -> bool:
    """Whether a line, whatever its quotes, has the width of a row and the time of an event."""
    cells = line.decode(errors="replace").replace('"', "").split(layout["delimiter"])
    if source is None or len(cells) < len(layout["columns"]):
        return False
    filled = [text for cell in cells if (text := cell.strip())]
    instants = (source.envelope.occurred_at.time.read(text) for text in filled)
    earliest = microseconds(source.earliest)
    return len(filled) >= min(3, len(cells)) and any(at is not None and at >= earliest for at in instants)


def _check_decimal_mark(block: Block, source: Source) -> None:
    if "decimal" in source.document.get("csv", {}):
        return
    match = matcher(source).match(block.layout["columns"])
    columns, _ = cells_by_column(split(block)[0].to_pylist()[:_SAMPLE_ROWS], block.layout)
    uses = chain(enumerate(match.shared), *(own.items() for own in match.by_version.values()))
    if target := needs_decimal_setting([(target, columns[at]) for at, target in uses if target]):
        raise Unreadable(
            f"Its numbers for {target.dotted} depend on the decimal mark. "
            'Set `csv: {decimal: ","}` in the contract for a decimal comma, or "." for a point.'
        )


def split(block: Block) -> tuple[pa.BinaryArray, pa.Int64Array]:
    data, newline, spans, heading = block.data
    texts = data.split(newline)[:-1]
    for first, last in spans:
        texts[first : last + 1] = [newline.join(texts[first : last + 1]), *repeat(b"", last - first)]
    if b"\r" in data:
        texts = list(map(bytes.strip, texts, repeat(b"\r\n")))
    lines = list(range(block.first_line, block.first_line + len(texts)))
    blank = b' \t"\x1a' + block.layout["delimiter"].encode()
    headings = {heading, codecs.BOM_UTF8 + heading}
    if not all(map(bytes.lstrip, texts, repeat(blank))) or (heading and heading in data):
        # Files that were joined end to end repeat their header, which is no more a record than a blank row is.
        is_record = [bool(text.lstrip(blank)) and text not in headings for text in texts]
        texts, lines = list(compress(texts, is_record)), list(compress(lines, is_record))
    return pa.array(texts, pa.binary()), pa.array(lines, pa.int64())


def parser(source: Source, layout: Layout) -> Parser:
    stated = source.document.get("csv", {})
    table = Table(source, layout["columns"], range(len(layout["columns"])), stated.get("decimal"))
    nulls = dict.fromkeys(stated.get("nulls", ()), "")

    def parse(texts: list[bytes]) -> list[Record | Verdict]:
        columns, is_whole = cells_by_column(texts, layout)
        if nulls:
            columns = [list(map(nulls.get, cells, cells)) for cells in columns]
        records = table.records(columns)
        if len(records) == len(texts):
            return records
        remaining = iter(records)
        return [next(remaining) if is_row else MALFORMED for is_row in is_whole]

    return parse


def cells_by_column(texts: list[bytes], layout: Layout) -> tuple[list[Sequence[str]], list[bool]]:
    """The cells of the rows that are well formed, and for each text whether it is one of those."""
    delimiter, width = layout["delimiter"], len(layout["columns"])
    dialect = {"delimiter": delimiter, "skipinitialspace": layout["padded"], "strict": True}
    columns: list[Sequence[str]] = []
    rows: list[list[str]] = []
    with suppress(UnicodeDecodeError, csv.Error):
        joined = delimiter.encode().join(texts)
        if b'"' in joined or b"\r" in joined or b"\n" in joined:
            rows = list(csv.reader(map(bytes.decode, texts), **dialect))
        elif set(map(bytes.count, texts, repeat(ord(delimiter)))) == {width - 1}:
            cells = joined.decode().split(delimiter)
            columns, is_whole = [cells[at::width] for at in range(width)], [True] * len(texts)
    if not columns:
        if len(rows) != len(texts):
            rows = [_cells(text, dialect) for text in texts]
        is_whole = list(map(width.__eq__, map(len, rows)))
        columns = [*zip(*compress(rows, is_whole), strict=True)] or [()] * width
    return [list(map(str.strip, cells)) for cells in columns] if layout["padded"] else columns, is_whole


def _cells(text: bytes, dialect: dict[str, Any]) -> list[str]:
    try:
        return next(csv.reader([text.decode()], **dialect))
    except UnicodeDecodeError:
        return []
    except csv.Error:
        # Many programs write TSV with no quoting at all, so a cell may begin with a quoted word.
        return text.decode().split("\t") if dialect["delimiter"] == "\t" and text.count(b'"') % 2 == 0 else []
