"""Finds the records of erased subjects. The same rules run at landing and on what is already stored."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from countproof.contracts.model import Entity, Path, Source
from countproof.landing.judge import Parser
from countproof.landing.limits import MAX_NESTING, MAX_RECORD_BYTES
from countproof.landing.paths import Record, value_at
from countproof.lifecycle.fields import as_text, leaves, places, stored_columns, subject_names
from countproof.lifecycle.values import Erased, Values, is_telling

Mask = NDArray[np.bool_]

#: Between the parts of a composite key.
_JOIN = "\x1f"


def where(column: Any, choose: Callable[[list[Any]], list[Any]]) -> Mask:
    """The rows of a column whose value is chosen. Each distinct value is looked at once."""
    if not (chosen := choose(pc.unique(column).drop_null().to_pylist())):
        return np.zeros(len(column), bool)
    return np.asarray(pc.is_in(column, pa.array(chosen, column.type)), bool)


def equal_to(column: Any, values: Values) -> Mask:
    return where(column, lambda found: [item for item in found if (text := as_text(item)) and text in values])


def holding(column: Any, values: Values) -> Mask:
    """The rows of a column of text that hold a telling value as a whole token."""
    return where(column, lambda texts: list(filter(values.is_in, texts)) if values.may_be_in(texts) else [])


def joined_key(parts: Sequence[Any]) -> Any:
    """One text for each row's key, or null where a part is missing."""
    texts = [part.cast(pa.string()) for part in parts]
    return texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, _JOIN)


def key_columns(entity: Entity) -> list[list[str]]:
    """For each part of a key, the columns of the facts that may hold it."""
    return [sorted({name for item in part.declarations for name in stored_columns(item)}) for part in entity.key]


def keys_in(table: pa.Table, entity: Entity) -> Any:
    """The key of each of some valid records, as `joined_key` gives it."""
    parts = [
        [table[name].cast(pa.string()) for name in part if name in table.column_names] for part in key_columns(entity)
    ]
    return joined_key([pc.coalesce(*part) if part else pa.nulls(len(table), pa.string()) for part in parts])


class Finder:
    """Looks at one source's rows twice: for the subjects, which may tie entities to them, and then for the entities."""

    def __init__(self, source: Source, erased: Erased) -> None:
        self.source, self.erased = source, erased
        self._places = {name: places(source, name) for name in erased.subjects}
        #: The keys that have been tied to a subject and that the ledger did not have, by `source.entity`.
        self.ties: dict[str, set[str]] = defaultdict(set)
        self._entities = {f"{source.name}.{entity.name}": entity for entity in source.entities}
        marked = [place for name in subject_names(source) for place in places(source, name)]
        #: Where the same text would mean something else.
        self._spoken_for = source.identities() | {(*item.path, *inner) for item, inner in marked}
        self._vocabulary = {event.name for event in source.events} | {
            text for item in source.declarations for text in leaves(list(item.schema.get("enum", ())))
        }
        self._free_text = {
            column: item.path
            for item in source.declarations
            if item.is_personal and item.kind in ("string", "json") and item.path not in self._spoken_for
            for column in stored_columns(item)
        }

    def _columns(self, name: str) -> dict[tuple[str, Path], bool]:
        roles = {role.paths: role_name for role_name, role in self.source.envelope.roles().items()}
        return {
            (column, inner): is_json
            for item, inner in self._places[name]
            for column, is_json in (stored_columns(item) | {roles.get((item.path,), ""): False}).items()
        }

    def subject_columns(self) -> set[str]:
        """The columns of valid records that `named` reads."""
        own = {column for name in self._places for column, _ in self._columns(name)}
        keys = {column for name in self._places for entity in self._tied_by(name) for column in self._flat(entity)}
        return own | keys | {"unknown_fields", *self._free_text} if self._places else set()

    def entity_columns(self) -> set[str]:
        """The columns of valid records that `tied` reads."""
        return {column for entity in self._entities if self.erased.keys(entity) for column in self._flat(entity)}

    def _flat(self, entity: str) -> Iterator[str]:
        return (column for part in key_columns(self._entities[entity]) for column in part)

    def _tied_by(self, name: str) -> list[str]:
        held = {item.name for item, _ in self._places[name]}
        return [key for key, entity in self._entities.items() if held & {column.field for column in entity.attributes}]

    def _tie(self, entity: str, keys: Any) -> None:
        known = self.erased.keys(entity)
        new = {key for key in keys if key and key not in known}
        known.plain |= new
        self.ties[entity] |= new

    def _keys(self, table: pa.Table, entity: str) -> Any:
        return keys_in(table, self._entities[entity])

    def named(self, table: pa.Table) -> Mask:
        """The valid records that name a subject."""
        found = np.zeros(len(table), bool)
        for name, values in self.erased.subjects.items():
            by_field = self._by_field(table, name, values)
            for entity in self._tied_by(name) if by_field.any() else ():
                self._tie(entity, pc.unique(self._keys(table.filter(by_field), entity)).to_pylist())
            found |= by_field
            for column in {"unknown_fields", *self._free_text}.intersection(table.column_names):
                if column == "unknown_fields" or column.endswith("json"):
                    at = self._free_text.get(column, ("",))
                    found |= _in_json(table[column], values, lambda item, v=values, at=at: self._mentions(item, v, at))
                elif pa.types.is_string(table[column].type):
                    found |= holding(table[column], values)
        return found

    def _by_field(self, table: pa.Table, name: str, values: Values) -> Mask:
        found = np.zeros(len(table), bool)
        for (column, inner), is_json in self._columns(name).items():
            if column in table.column_names and is_json:
                found |= _in_json(table[column], values, lambda item, at=inner: _any_of(leaves(item, at), values))
            elif column in table.column_names and not inner:
                found |= equal_to(table[column], values)
        if "unknown_fields" in table.column_names:
            unknown = table["unknown_fields"]
            found |= _in_json(unknown, values, lambda item: self._under_its_key({"": item}, name, values))
        return found

    def tied(self, table: pa.Table) -> Mask:
        """The valid records of erased entities."""
        found = np.zeros(len(table), bool)
        for entity in self._entities:
            if keys := self.erased.keys(entity):
                found |= equal_to(self._keys(table, entity), keys)
        return found

    def named_rejects(self, texts: Sequence[bytes], records: Sequence[Any]) -> Mask:
        """The invalid records that name a subject, and the unparsed ones that hold one."""
        found = np.zeros(len(texts), bool)
        for row, (raw, record) in enumerate(zip(texts, records, strict=True)):
            for name, values in self.erased.subjects.items():
                if type(record) is not dict:
                    found[row] |= values.is_in(_readings(raw), if_telling=not self._places[name])
                    continue
                is_held = values.is_in(_readings(raw), if_telling=False)
                own = (text for item, inner in self._places[name] for text in leaves(record, (*item.path, *inner)))
                if _any_of(own, values) or (is_held and self._under_its_key(record, name, values)):
                    found[row] = True
                    for entity in self._tied_by(name):
                        self._tie(entity, [self._key_of(record, entity)])
                elif is_held and self._mentions(record, values):
                    found[row] = True
        return found

    def tied_rejects(self, records: Sequence[Any]) -> Mask:
        found = np.zeros(len(records), bool)
        for entity in self._entities:
            if keys := self.erased.keys(entity):
                found |= equal_to(pa.array([self._key_of(record, entity) for record in records], pa.string()), keys)
        return found

    def _key_of(self, record: Record, entity: str) -> str | None:
        parts = [
            next(filter(None, (as_text(value_at(record, item.path)) for item in part.declarations)), "")
            for part in self._entities[entity].key
        ]
        return _JOIN.join(parts) if all(parts) else None

    def _under_its_key(self, record: Any, name: str, values: Values) -> bool:
        """Whether a value is under the field's key where no contract expects it, such as before it was declared."""
        own = {(*item.path, *inner) for item, inner in self._places[name]}
        spelt = {name, *map(".".join, own)}
        return any(
            path not in self._spoken_for and spelt.intersection(_endings(".".join(path))) and text in values
            for path, text in _walk(record)
        )

    def _mentions(self, record: Any, values: Values, at: Path = ()) -> bool:
        """Whether a telling value is in a key, or in a value that is not another subject, an id or a declared word."""
        return any(
            any(is_telling(end) and end in values for key in path for end in _endings(key))
            or (path not in self._spoken_for and text not in self._vocabulary and values.is_in(text))
            for path, text in _walk(record, at)
        )


def parsed(texts: Sequence[bytes], parse: Parser | None) -> list[Any]:
    """Each text's record, or something else where it has none."""
    records: list[Any] = [None] * len(texts)
    rows = [row for row, text in enumerate(texts) if len(text) <= MAX_RECORD_BYTES]
    if parse and rows:
        for row, record in zip(rows, parse([texts[row] for row in rows]), strict=True):
            records[row] = record
    return records


def _readings(raw: bytes) -> str:
    """A line as text. One that is not UTF-8 may hold a name in either encoding."""
    text = raw.replace(b"\0", b"").decode(errors="replace")
    return f"{text}\n{raw.decode('cp1252', errors='replace')}" if "\ufffd" in text else text


def _any_of(texts: Iterator[str], values: Values) -> bool:
    return any(text in values for text in texts)


def _in_json(column: Any, values: Values, test: Callable[..., bool]) -> Mask:
    def choose(texts: list[str]) -> list[str]:
        suspects = (text for text in texts if values.may_be_in([text])) if values.may_be_in(texts) else ()
        return [text for text in suspects if test(msgspec.json.decode(text))]

    return where(column, choose)


def _endings(key: str) -> list[str]:
    """A key, and what follows its first dots, since an unknown field is stored under its dotted path."""
    return [key.split(".", dots)[-1] for dots in range(min(key.count("."), MAX_NESTING) + 1)]


def _walk(value: Any, at: Path = ()) -> Iterator[tuple[Path, str]]:
    """Each single value with the keys that lead to it. A key with no value gives an empty text."""
    waiting = [(at, value)]
    while waiting:
        path, value = waiting.pop()
        if type(value) is dict and value:
            waiting += [((*path, key), item) for key, item in value.items()]
        elif type(value) is list and value:
            waiting += [(path, item) for item in value]
        else:
            yield path, as_text(value) or ""
