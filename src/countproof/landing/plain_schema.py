"""Which JSON records are plain: valid as they stand, with values that DuckDB's reader takes exactly."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from countproof.contracts.model import Event, Field, Path, Source
from countproof.contracts.schemas import text_validator
from countproof.landing.envelope import Router
from countproof.landing.json_columns import JSON
from countproof.landing.texts import each_text, joined
from countproof.landing.values import ARROW_TYPES

#: The reader pays for every column on every row, so records that have later ones take the general path.
_MAX_PATHS = 400
#: How many event types a record is tried on in turn.
_MAX_TRIED = 8
#: A block's first records decide how the rest are validated: not at all, one at a time, or in arrays of some size.
_PROBE, _ARRAY = 64, 24
_READ_AS = ARROW_TYPES | {"timestamp": pa.string(), "date": pa.string(), "json": JSON}
_EXACT: dict[pa.DataType, dict[str, Any]] = {
    pa.string(): {"type": "string"},
    pa.int64(): {"type": "integer"},
    pa.float64(): {"type": "number", "minimum": -(2**53), "maximum": 2**53},
    pa.bool_(): {"type": "boolean"},
    JSON: {},
}


def plain_fields(source: Source) -> dict[Path, Field]:
    """The field that each path is read as. Where versions disagree, the first wins and the others are not plain."""
    declared = [item for event in source.events for item in source.fields_of(event)]
    paths = {item.path for item in declared} | {
        path for role in source.envelope.roles().values() for path in role.paths
    }
    holders = {path[:length] for path in paths for length in range(len(path))} | {source.envelope.properties}
    fields: dict[Path, Field] = {}
    names = set()
    for item in declared:
        is_readable = item.kind != "big_integer" and item.path not in holders
        if is_readable and item.path not in fields and item.name not in names and len(fields) < _MAX_PATHS:
            fields[item.path] = item
            names.add(item.name)
    return fields


class PlainSchema:
    """The schemas of a source's events, narrowed. `spelt` has the types of what may be a string or an integer."""

    def __init__(
        self, source: Source, router: Router, fields: Mapping[Path, Field], spelt: Mapping[Path, pa.DataType]
    ) -> None:
        self._source, self._router, self._fields = source, router, fields
        self._roles = source.envelope.roles()
        self._types = {path: _READ_AS[item.kind] for path, item in fields.items()} | dict(spelt)
        holders = {source.envelope.properties: None} if source.envelope.properties else {}
        #: What the reader is asked for.
        self.columns = pa.schema(_nested({**holders, **self._types}))
        schema = self._one_of([(event.name, self._narrowed(event)) for event in source.events])
        self._is_valid, self._are_valid = text_validator(schema).is_valid, text_validator({"items": schema}).is_valid

    def passes(self, texts: pa.BinaryArray) -> Any:
        """A mask of the plain texts. It holds only if each that passes then proves to be one JSON value.

        That is because an array takes a third less time than its items, and would hide where each of them ends.
        """
        share = _passes(self._is_valid, texts[:_PROBE]).mean()
        passes = np.zeros(len(texts), bool)
        if share > 0.98:
            arrays = pc.binary_join_element_wise(b"[", joined(texts, b",", _ARRAY), b"]", b"")
            passes = _passes(self._are_valid, arrays).repeat(_ARRAY)[: len(texts)]
        if share > 0.1:
            passes[~passes] = _passes(self._is_valid, texts.take(np.flatnonzero(~passes)))
        return passes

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

    def _narrowed(self, event: Event) -> Any:
        extra: dict[Path, dict[str, Any] | None] = {path: _EXACT[kind] for path, kind in self._types.items()}
        for item in self._source.fields_of(event):
            read_as = self._fields.get(item.path)
            if not read_as or _reading(read_as) != _reading(item):
                extra[item.path] = None
        for name, claim in (("event_type", event.name), ("schema_version", event.major)):
            role = self._roles.get(name)
            if role and role.paths:
                is_text = name == "schema_version" and self._types[role.paths[0]] == pa.string()
                spelt = {"type": "string", "pattern": rf"^{claim}([.-][0-9]+){{0,2}}$"}
                exact: dict[str, Any] = {"const": claim}
                extra[role.paths[0]] = spelt if is_text else exact
            elif role and role.constant != str(claim):
                return False
        shape = self._router.shape(event.name, event.major)
        return shape.narrowed(extra) if shape else False


def _reading(item: Field) -> tuple[Any, ...]:
    """All that decides a field's stored value. A nested one's schema says where its instants are."""
    return item.name, item.kind, item.time, item.schema if item.kind == "json" else None


def _passes(is_valid: Callable[[bytes], bool], texts: pa.BinaryArray) -> Any:
    passes: list[bool] = []
    remaining = each_text(texts)
    while len(passes) < len(texts):
        try:
            passes.extend(map(is_valid, remaining))
        except (ValueError, RecursionError):
            passes.append(False)
    return np.frombuffer(bytearray(passes), bool)


def _nested(types: dict[Path, Any]) -> list[tuple[str, pa.DataType]]:
    """Arrow fields for some paths. A type of None is an object."""
    fields = []
    for key in dict.fromkeys(path[0] for path in types):
        inner = {path[1:]: kind for path, kind in types.items() if path[0] == key and path[1:]}
        fields.append((key, pa.struct(_nested(inner)) if inner or types[key,] is None else types[key,]))
    return fields
