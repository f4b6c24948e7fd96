"""Admits JSON records that need no repair, without making a Python object of any of them.

This only ever accepts. It validates each text against a narrowed form of its event's schema, and DuckDB reads the
columns. Whatever is in doubt goes on to the general path, which alone gives reasons.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from countproof.contracts.columns import stored_name
from countproof.contracts.model import Event, Field, Path, Source
from countproof.contracts.schemas import text_validator
from countproof.landing.envelope import Router
from countproof.landing.hashing import each_text
from countproof.landing.json_columns import JsonColumns
from countproof.landing.limits import MAX_RECORD_BYTES
from countproof.landing.paths import value_at
from countproof.landing.rows import TimeBounds, identity
from countproof.landing.values import ARROW_TYPES, Converter
from countproof.times import TimeFormat
from countproof.warehouse.database import QueryError

#: The reader pays for every column on every row, so records that have later ones take the general path.
_MAX_PATHS = 120
#: If few of a block's first records are plain, the rest are not tried.
_PROBE = 64
#: How often a block that the reader refuses is halved.
_TRIES = 3
#: How many event types a record is tried on in turn.
_MAX_TRIED = 8
_JSON_TYPES = {pa.string(): "string", pa.int64(): "integer", pa.float64(): "number", pa.bool_(): "boolean"}


class PlainReader:
    def __init__(self, source: Source, router: Router) -> None:
        self._source, self._router = source, router
        self._roles = source.envelope.roles()
        #: The field that each path is read as. Where versions disagree, the first wins and the others are not plain.
        self._fields: dict[Path, Field] = {}
        for item in (item for event in source.events for item in source.fields_of(event)):
            is_taken = any(other.name == item.name for other in self._fields.values())
            if item.kind not in ("json", "big_integer") and not is_taken and len(self._fields) < _MAX_PATHS:
                self._fields.setdefault(item.path, item)
        self._stored = {column.field for column in source.columns}
        self._identities = source.identities()
        self._either = sorted({path for role in self._roles.values() for path in role.paths} | self._identities)
        self._plans: dict[tuple[bool, ...], tuple[Callable[[bytes], bool], pa.Schema]] = {}
        self._applies = not any(role.first_of for role in self._roles.values())

    @cached_property
    def _json(self) -> JsonColumns:
        return JsonColumns()

    def read(self, texts: pa.BinaryArray, lines: pa.Int64Array, bounds: TimeBounds) -> tuple[list[pa.Table], Any]:
        """The rows of the plain records, and the positions of the others."""
        if not len(texts) or not self._applies or pc.max(pc.binary_length(texts)).as_py() > MAX_RECORD_BYTES:
            return [], np.arange(len(texts))
        is_valid, schema = self._plan(texts[0].as_py())
        if _passes(is_valid, texts[:_PROBE]).mean() < 0.1:
            return [], np.arange(len(texts))
        is_plain = _passes(is_valid, texts)
        passed = _kept(pa.table({"text": texts}), is_plain)["text"].chunk(0)
        tables = list(self._tables(passed, np.flatnonzero(is_plain), schema, bounds))
        is_plain[:] = False
        for table in tables:
            is_plain[table["line"].to_numpy()] = True
        return [table.set_column(0, "line", lines.take(table["line"])) for table in tables], np.flatnonzero(~is_plain)

    def _tables(
        self, texts: pa.BinaryArray, positions: Any, schema: pa.Schema, bounds: TimeBounds, tries: int = _TRIES
    ) -> Iterator[pa.Table]:
        """The rows of the texts that are read soundly, with their positions in the place of line numbers."""
        try:
            arrays, is_sound = self._columns(texts, self._json.read(texts, schema), bounds)
        except (QueryError, pa.ArrowException):
            if tries and len(texts) > _PROBE:
                for part in (slice(len(texts) // 2), slice(len(texts) // 2, None)):
                    yield from self._tables(texts[part], positions[part], schema, bounds, tries - 1)
            return
        table = pa.table({"line": positions, "raw": texts.view(pa.string()), **arrays})
        yield _kept(table, is_sound)

    def _plan(self, first: bytes) -> tuple[Callable[[bytes], bool], pa.Schema]:
        """Ids, versions and times may be strings or integers. A block is read as its first record spells them."""
        try:
            record = msgspec.json.decode(first)
        except (ValueError, RecursionError):
            record = {}
        is_integer = tuple(type(value_at(record, path)) is int for path in self._either)
        if is_integer not in self._plans:
            types = {
                path: pa.string() if item.kind in ("timestamp", "date") else ARROW_TYPES[item.kind]
                for path, item in self._fields.items()
            }
            types |= {
                path: pa.int64() if whole else pa.string() for path, whole in zip(self._either, is_integer, strict=True)
            }
            branches = [(event.name, self._narrowed(event, types)) for event in self._source.events]
            holders = {self._source.envelope.properties: None} if self._source.envelope.properties else {}
            self._plans[is_integer] = (
                text_validator(self._one_of(branches)).is_valid,
                pa.schema(_nested({**holders, **types})),
            )
        return self._plans[is_integer]

    def _one_of(self, branches: list[tuple[str, Any]]) -> Any:
        """The schemas of event versions as one. Many are halved by type, so that a record is not tried on each."""
        names, paths = list(dict.fromkeys(name for name, _ in branches)), self._roles["event_type"].paths
        if len(names) <= _MAX_TRIED or not paths:
            return {"anyOf": [schema for _, schema in branches]}
        first = names[: len(names) // 2]
        test: Any = {"enum": first}
        for key in reversed(paths[0]):
            test = {"properties": {key: test}}
        then, otherwise = ([item for item in branches if (item[0] in first) is side] for side in (True, False))
        return {"if": test, "then": self._one_of(then), "else": self._one_of(otherwise)}

    def _narrowed(self, event: Event, types: dict[Path, pa.DataType]) -> Any:
        extra: dict[Path, dict[str, Any] | None] = {path: {"type": _JSON_TYPES[kind]} for path, kind in types.items()}
        for path, kind in types.items():
            if kind == pa.float64():
                extra[path] = {"type": "number", "minimum": -(2**53), "maximum": 2**53}
        for item in self._source.fields_of(event):
            read_as = self._fields.get(item.path)
            if not read_as or (read_as.name, read_as.kind, read_as.time) != (item.name, item.kind, item.time):
                extra[item.path] = None
        for name, claim in (("event_type", event.name), ("schema_version", event.major)):
            role = self._roles.get(name)
            if role and role.paths:
                is_text = name == "schema_version" and types[role.paths[0]] == pa.string()
                spelt = {"type": "string", "pattern": rf"^{claim}([.-][0-9]+){{0,2}}$"}
                exact: dict[str, Any] = {"const": claim}
                extra[role.paths[0]] = spelt if is_text else exact
            elif role and role.constant != str(claim):
                return False
        shape = self._router.shape(event.name, event.major)
        return shape.narrowed(extra) if shape else False

    def _columns(self, texts: pa.Array, parsed: pa.Table, bounds: TimeBounds) -> tuple[dict[str, pa.Array], Any]:
        size, whole = len(texts), parsed.combine_chunks()
        is_sound = np.ones(size, bool)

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


def _passes(is_valid: Callable[[bytes], bool], texts: pa.BinaryArray) -> Any:
    passes: list[bool] = []
    remaining = each_text(texts)
    while len(passes) < len(texts):
        try:
            passes.extend(map(is_valid, remaining))
        except (ValueError, RecursionError):
            passes.append(False)
    return np.frombuffer(bytearray(passes), bool)


def _kept(rows: pa.Table, is_kept: Any) -> pa.Table:
    """As `rows.filter(is_kept)`. Where few are left out, copying the runs between them is three times as quick."""
    if len(gaps := np.flatnonzero(~is_kept).tolist()) > len(rows) // 256:
        return rows.filter(is_kept).combine_chunks()
    runs = zip([-1, *gaps], [*gaps, len(rows)], strict=True)
    return pa.concat_tables(rows[before + 1 : after] for before, after in runs).combine_chunks()


def _nested(types: dict[Path, Any]) -> list[tuple[str, pa.DataType]]:
    """Arrow fields for some paths. A type of None is an object."""
    fields = []
    for key in dict.fromkeys(path[0] for path in types):
        inner = {path[1:]: kind for path, kind in types.items() if path[0] == key and path[1:]}
        fields.append((key, pa.struct(_nested(inner)) if inner or types[key,] is None else types[key,]))
    return fields
