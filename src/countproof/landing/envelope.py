"""Judges a record's envelope, and routes it to the event version that it claims to be."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from countproof.contracts.events import major_version
from countproof.contracts.model import Role, Source
from countproof.landing.paths import Columns, Record, role_values, value_at
from countproof.landing.shape import Shape, Verdict
from countproof.landing.values import Converter, Unstorable
from countproof.times import EPOCH_UNITS

_TEXT = Converter("string")


class Router:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.roles = source.envelope.roles()
        self._events: dict[str, dict[int, Any]] = {}
        for event in source.events:
            self._events.setdefault(event.name, {})[event.major] = event
        self._shapes: dict[tuple[str, int], Shape] = {}
        self._types = {name: _role_types(name, role) for name, role in self.roles.items()}

    def shape(self, event_type: Any, version: Any) -> Shape | None:
        """The shape that a type and a version name, built when it is first needed."""
        versions = self._events.get(event_type.strip()) if type(event_type) is str else None
        if not versions:
            return None
        major = _major(version) if "schema_version" in self.roles else next(iter(versions))
        if major not in versions:
            return None
        key = (versions[major].name, major)
        if key not in self._shapes:
            self._shapes[key] = Shape(self._source, versions[major])
        return self._shapes[key]

    def route(self, record: Record) -> Shape | Verdict:
        """A record's shape, or the reason why it has none."""
        event_type, version = self._value(record, "event_type"), self._value(record, "schema_version")
        if shape := self.shape(event_type, version):
            return shape
        type_path = role_values(record, self.roles["event_type"])[0][0]
        if type(event_type) is not str:
            return "missing_field" if event_type is None else "wrong_type", type_path
        if event_type.strip() not in self._events:
            return "unknown_event_type", type_path
        version_path = role_values(record, self.roles["schema_version"])[0][0]
        if version is None:
            return "missing_field", version_path
        return "unknown_version" if type(version) is str or _is_whole(version) else "wrong_type", version_path

    def _value(self, record: Record, name: str) -> Any:
        role = self.roles.get(name)
        if role and len(role.paths) == 1:
            return value_at(record, role.paths[0])
        return role and role_values(record, role)[0][1]

    def faults(self, record: Record, shape: Shape) -> Iterator[Verdict]:
        """Roles that are missing or of the wrong type, and ids and keys that are empty."""
        for name, role in self.roles.items():
            for path, value in role_values(record, role):
                if value is None:
                    yield "missing_field", path
                elif type(value) not in self._types[name] and not (int in self._types[name] and _is_whole(value)):
                    yield "wrong_type", path
                elif value == "" and name == "event_id":
                    yield "invalid_value", path
        yield from (("invalid_value", ".".join(key)) for key in shape.keys if value_at(record, key) == "")

    def suspects(self, columns: Columns, shape: Shape) -> set[int]:
        """The positions of records that `faults` or a repair may have something to say about."""
        found: set[int] = set()
        identities = [columns.at(key) for key in shape.keys]
        for name, role in self.roles.items():
            parts, types = columns.role(role), self._types[name]
            identities += parts if name == "event_id" else []
            for values in parts:
                if not set(map(type, values)) <= types:
                    found.update(position for position, value in enumerate(values) if type(value) not in types)
        for values in identities:
            with suppress(TypeError):
                if list(map(str.strip, values)) == values and all(values):
                    continue
            found.update(
                position
                for position, value in enumerate(values)
                if type(value) is str and (value != value.strip() or not value)
            )
        return found

    def legible(self, record: Record) -> Record:
        """What can still be read of an invalid record's envelope."""
        event_type, producer = self._value(record, "event_type"), self._value(record, "producer")
        ids = [value for _, value in role_values(record, self.roles["event_id"])]
        has_id = all(type(value) in (str, int) for value in ids)
        return {
            "event_id": joined_id([str(value).strip() for value in ids]) if has_id else None,
            "event_type": event_type.strip() if type(event_type) is str else None,
            "schema_version": _major(self._value(record, "schema_version")),
            "producer": str(producer) if type(producer) in (str, int) else None,
            "occurred_at": self.roles["occurred_at"].time.read(self._value(record, "occurred_at")),
        }


def joined_id(parts: list[str]) -> str:
    """One text for an identity. A composite one is a JSON array, so that no two can be spelt alike."""
    return parts[0] if len(parts) == 1 else msgspec.json.encode(parts).decode()


def _role_types(name: str, role: Role) -> set[type]:
    if name.endswith("_at"):
        return {str, int, float} if role.time.pattern in EPOCH_UNITS else {str}
    return {str} if name == "event_type" else {str, int}


def _is_whole(value: Any) -> bool:
    return type(value) is int or (type(value) is float and value.is_integer())


def _major(version: Any) -> int | None:
    return _major_of(version) if type(version) is str or _is_whole(version) else None


@lru_cache(64, typed=True)
def _major_of(version: str | float) -> int | None:
    with suppress(Unstorable):
        return major_version(_TEXT.one(version))
    return None
