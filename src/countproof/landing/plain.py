"""Admits JSON records that need no repair, without parsing them in Python.

This only ever accepts. The validator checks each text against `PlainSchema`, and DuckDB reads the columns. Whatever is
in doubt goes on to the general path, which alone gives reasons.
"""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from countproof.contracts.columns import stored_name
from countproof.contracts.model import Path, Source
from countproof.landing.envelope import Router
from countproof.landing.json_columns import JsonColumns
from countproof.landing.limits import MAX_RECORD_BYTES
from countproof.landing.paths import value_at
from countproof.landing.plain_schema import PlainSchema, plain_fields
from countproof.landing.rows import TimeBounds, identity
from countproof.landing.values import ARROW_TYPES, Converter
from countproof.times import TimeFormat
from countproof.warehouse.database import QueryError

#: How often a block that the reader refuses is halved, and the fewest records that are worth it.
_TRIES, _FEW = 3, 64


class PlainReader:
    def __init__(self, source: Source, router: Router) -> None:
        self._source, self._router = source, router
        self._roles, self._fields = source.envelope.roles(), plain_fields(source)
        self._stored = {column.field for column in source.columns}
        self._identities = source.identities()
        self._either = sorted({path for role in self._roles.values() for path in role.paths} | self._identities)
        self._schemas: dict[tuple[pa.DataType, ...], PlainSchema] = {}
        self._applies = not any(role.first_of for role in self._roles.values())

    @cached_property
    def _json(self) -> JsonColumns:
        return JsonColumns()

    def read(self, texts: pa.BinaryArray, lines: pa.Int64Array, bounds: TimeBounds) -> tuple[list[pa.Table], Any]:
        """The rows of the plain records, and the positions of the others."""
        if not len(texts) or not self._applies or pc.max(pc.binary_length(texts)).as_py() > MAX_RECORD_BYTES:
            return [], np.arange(len(texts))
        tables = list(self._tables(texts, np.arange(len(texts)), self._schema(texts[0].as_py()), bounds))
        is_plain = np.zeros(len(texts), bool)
        for table in tables:
            is_plain[table["line"].to_numpy()] = True
        return [table.set_column(0, "line", lines.take(table["line"])) for table in tables], np.flatnonzero(~is_plain)

    def _tables(
        self, texts: pa.BinaryArray, positions: Any, schema: PlainSchema, bounds: TimeBounds, tries: int = _TRIES
    ) -> Iterator[pa.Table]:
        """The rows of the texts that are plain, with their positions in the place of line numbers."""
        if not (passes := schema.passes(texts)).any():
            return
        texts, positions = _kept(pa.table({"text": texts}), passes)["text"].chunk(0), positions[passes]
        try:
            arrays, is_sound = self._columns(texts, self._json.read(texts, schema.columns), bounds)
        except (QueryError, pa.ArrowException, msgspec.DecodeError, RecursionError):
            if tries and len(texts) > _FEW:
                for part in (slice(len(texts) // 2), slice(len(texts) // 2, None)):
                    yield from self._tables(texts[part], positions[part], schema, bounds, tries - 1)
            return
        table = pa.table({"line": positions, "raw": texts.view(pa.string()), **arrays})
        yield _kept(table, is_sound)

    def _schema(self, first: bytes) -> PlainSchema:
        """Ids, versions and times may be strings or integers. A block is read as its first record spells them."""
        try:
            record = msgspec.json.decode(first)
        except (ValueError, RecursionError):
            record = {}
        types = tuple(pa.int64() if type(value_at(record, path)) is int else pa.string() for path in self._either)
        if types not in self._schemas:
            spelt = dict(zip(self._either, types, strict=True))
            self._schemas[types] = PlainSchema(self._source, self._router, self._fields, spelt)
        return self._schemas[types]

    def _columns(self, texts: pa.Array, parsed: pa.Table, bounds: TimeBounds) -> tuple[dict[str, pa.Array], Any]:
        size, whole = len(texts), parsed.combine_chunks()
        is_sound = np.ones(size, bool)

        @cache
        def at(path: Path) -> pa.Array:
            column = whole[path[0]].chunk(0)
            return pc.struct_field(column, list(path[1:])) if path[1:] else column

        def require(test: pa.Array) -> None:
            np.logical_and(is_sound, test.fill_null(True).to_numpy(zero_copy_only=False), out=is_sound)

        def instants(values: pa.Array, time: TimeFormat) -> pa.Array:
            read = Converter("timestamp", time=time).plain_instants(values)
            require(pc.equal(read.is_valid(), values.is_valid()))
            return read

        def role(name: str) -> pa.Array:
            mapped = self._roles[name]
            return at(mapped.paths[0]) if mapped.paths else pa.repeat(mapped.constant, size)

        integers = (values for path in {*self._fields, *self._either} if (values := at(path)).type == pa.int64())
        if any(abs(end.as_py() or 0) >= 2**53 for values in integers for end in pc.min_max(values).values()):
            # So large an integer has lost digits if it was written as a fraction.
            require(pc.invert(pc.match_substring_regex(texts, r'"\s*:\s*-?\d+[.eE]')))
        for path in self._identities & {*self._fields, *self._roles["event_id"].paths}:
            text = at(path).cast(pa.string())
            lengths = pc.binary_length(pc.utf8_trim_whitespace(text))
            require(pc.and_(pc.equal(lengths, pc.binary_length(text)), pc.greater(lengths, 0)))
        arrays = identity([at(path).cast(pa.string()) for path in self._roles["event_id"].paths])
        arrays["event_type"] = role("event_type")
        arrays["schema_version"] = self._majors(
            arrays["event_type"], role("schema_version") if self._is_versioned else None
        )
        if "producer" in self._roles:
            arrays["producer"] = role("producer").cast(pa.string())
        for name in self._roles.keys() & {"occurred_at", "ingested_at"}:
            arrays[name] = instants(role(name), self._roles[name].time)
        for path, item in self._fields.items():
            if item.name in self._stored and (values := at(path)).null_count < size:
                if item.kind == "json":
                    column, doubtful = Converter("json", item.schema).from_json(values)
                    is_sound[doubtful] = False
                else:
                    is_time = item.kind == "timestamp"
                    column = instants(values, item.time) if is_time else values.cast(ARROW_TYPES[item.kind])
                arrays[stored_name(item.name, item.kind)] = column
        for _, rows, _ in bounds.faults(arrays):
            is_sound &= ~rows
        return arrays, is_sound

    @property
    def _is_versioned(self) -> bool:
        return "schema_version" in self._roles

    def _majors(self, types: pa.Array, versions: pa.Array | None) -> pa.Array:
        if versions is None:
            names = pa.array([event.name for event in self._source.events])
            return pa.array([event.major for event in self._source.events], pa.int32()).take(pc.index_in(types, names))
        if versions.type == pa.string():
            versions = pc.replace_substring_regex(versions, "[.-].*", "")
        return versions.cast(pa.int32())


def _kept(rows: pa.Table, is_kept: Any) -> pa.Table:
    """As `rows.filter(is_kept)`. Where few are left out, copying the runs between them is three times as quick."""
    if len(gaps := np.flatnonzero(~is_kept).tolist()) > len(rows) // 256:
        return rows.filter(is_kept).combine_chunks()
    runs = zip([-1, *gaps], [*gaps, len(rows)], strict=True)
    return pa.concat_tables(rows[before + 1 : after] for before, after in runs).combine_chunks()
