"""Parquet. A row is kept as JSON, and its line is its position in the file."""

import shutil
import tempfile
from collections.abc import Iterator
from typing import Any, BinaryIO
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq

from countproof.contracts.model import Path, Source
from countproof.errors import CountproofError
from countproof.landing.formats import BLOCK_BYTES, Block, Layout, Unreadable, jsonl
from countproof.landing.formats.matching import loosely, matcher, unique_names
from countproof.landing.formats.rendering import is_text, objects
from countproof.landing.formats.streams import check_expansion
from countproof.landing.formats.table import Table
from countproof.landing.judge import Parser
from countproof.landing.limits import MAX_COLUMNS, MAX_EXPANDED_LINES, MAX_EXPANDED_PARQUET_BYTES
from countproof.landing.paths import Record, value_at
from countproof.landing.shape import Verdict
from countproof.times import EPOCH, EPOCH_UNITS, MICROSECOND, TimeFormat

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PROBE_ROWS = 32
_MAX_BLOCK_ROWS = 16_384


def blocks(stream: BinaryIO, source: Source | None, path: str = "") -> Iterator[Block]:
    # Parquet is read from its end. A private copy allows that, and is surely what the checksum was taken of.
    with tempfile.SpooledTemporaryFile(16 * BLOCK_BYTES) as copy:
        try:
            shutil.copyfileobj(stream, copy, BLOCK_BYTES)
        except OSError as error:
            raise CountproofError(f"{tempfile.gettempdir()}: {error.strerror}. Make room, or set TMPDIR.") from None
        try:
            if size := copy.tell():
                yield from _blocks(copy, size, source, path)
        except (pa.ArrowException, OSError, UnicodeError):
            raise Unreadable(
                "It is not a whole Parquet file: it is cut short, damaged or encrypted. Have it delivered again."
            ) from None


def _blocks(copy: Any, size: int, source: Source | None, path: str) -> Iterator[Block]:
    file = pq.ParquetFile(
        copy,
        buffer_size=64 * 1024,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",
        page_checksum_verification=True,
    )
    schema, rows = file.schema_arrow, file.metadata.num_rows
    if not rows:
        return
    check_expansion(rows, MAX_EXPANDED_LINES, size)
    if file.metadata.num_columns > MAX_COLUMNS:
        raise Unreadable(f"It has more than {MAX_COLUMNS:,} columns. Export only those that are needed.")
    kept = [at for at, name in enumerate(schema.names) if not name.startswith("__index_level_")]  # pandas's own
    partitions = _partitions(path, schema.names, source) if source else {}
    kept += range(len(schema), len(schema) + len(partitions))
    schema = pa.schema([*schema, *(pa.field(name, pa.string()) for name in partitions)])
    layout = {
        "format": "parquet",
        "columns": [schema.names[at] for at in kept],
        "texts": [index for index, at in enumerate(kept) if is_text(schema.types[at])],
        "times": [[index, *path] for index, at in enumerate(kept) for path in _times(schema.types[at])],
    }
    if source and (fault := matcher(source).match(layout["columns"]).fault):
        raise Unreadable(fault)
    probe = next(file.iter_batches(_PROBE_ROWS, use_threads=False), None)
    stored = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    row_bytes = max(1, stored // rows, probe.nbytes // len(probe) if probe else 0)
    line, expanded = 1, 0
    for batch in file.iter_batches(max(1, min(BLOCK_BYTES // row_bytes, _MAX_BLOCK_ROWS)), use_threads=False):
        batch.validate(full=True)
        check_expansion(expanded := expanded + batch.get_total_buffer_size(), MAX_EXPANDED_PARQUET_BYTES, size)
        for name, value in partitions.items():
            batch = batch.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(batch)))
        yield Block(layout, batch.select(kept), line, line + len(batch) - 1)
        line += len(batch)
    if line != rows + 1:
        raise pa.ArrowInvalid


def _partitions(path: str, columns: list[str], source: Source) -> dict[str, str | None]:
    """The contract's columns that a writer took out of the file and put in its folders' names, as `name=value`."""
    wanted = matcher(source).loose_names - set(map(loosely, columns))
    pairs = (map(unquote, folder.split("=", 1)) for folder in path.split("/")[:-1] if "=" in folder)
    return {name: None if value == _NULL_PARTITION else value for name, value in pairs if loosely(name) in wanted}


def _times(kind: pa.DataType) -> Iterator[Path]:
    if pa.types.is_timestamp(kind):
        yield ()
    elif pa.types.is_struct(kind):
        yield from ((field.name, *path) for field in kind for path in _times(field.type))


def split(block: Block) -> tuple[pa.BinaryArray, pa.Int64Array]:
    texts = objects(unique_names(block.layout["columns"]), block.data.columns).cast(pa.binary())
    return texts, pa.arange(block.first_line, block.first_line + len(texts))


def parser(source: Source, layout: Layout) -> Parser:
    table = Table(source, layout["columns"], layout["texts"], source.document.get("csv", {}).get("decimal"))
    times = {(*table.paths[at], *inside) for at, *inside in layout["times"]}
    spelt = {
        target.path: target.time
        for target in matcher(source).targets
        if target.path in times and target.time and target.time.pattern
    }

    def parse(texts: list[bytes]) -> list[Record | Verdict]:
        parsed = jsonl.parse(texts)
        rows: list[Any] = [row for row in parsed if type(row) is dict]
        records = table.rearranged(rows)
        for path, time in spelt.items():
            _respell(records, path, time)
        remaining = iter(records)
        return records if len(rows) == len(parsed) else [next(remaining) if type(x) is dict else x for x in parsed]

    return parse


def _respell(records: list[Any], path: Path, time: TimeFormat) -> None:
    """Write a column of true times as the contract says that the field is spelt, where that loses nothing."""
    as_stored, zone, pattern = TimeFormat(None, time.timezone), ZoneInfo(time.timezone or "UTC"), str(time.pattern)
    for record in records:
        holder = value_at(record, path[:-1]) if path[:-1] else record
        if type(holder) is dict and (instant := as_stored.read(holder.get(path[-1]))) is not None:
            spelling: object
            if unit := EPOCH_UNITS.get(pattern):
                spelling = instant / unit if instant % unit else instant // unit
            else:
                spelling = (EPOCH + instant * MICROSECOND).astimezone(zone).strftime(pattern)
            if time.read(spelling) == instant:
                holder[path[-1]] = spelling
