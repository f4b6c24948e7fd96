"""What a record of one event version must look like: its schema, its repairs and the reason when it fails."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import quote

from countproof.contracts.events import rule_names
from countproof.contracts.model import OTHER, Event, Field, Path, Source
from countproof.contracts.schemas import has_references, json_types, resource, validator
from countproof.landing.paths import Record, value_at

#: Reasons for quarantine. The first that applies is a record's reason.
REASONS = (
    *("record_too_large", "malformed_record", "unknown_event_type", "unknown_version", "missing_field", "wrong_type"),
    *("unknown_field", "invalid_timestamp", "invalid_value", "inconsistent_fields", "future_timestamp"),
    "beyond_retention",
)
#: A reason, and the path of the field that it is about.
Verdict = tuple[str, str | None]

_BY_KEYWORD = {
    "required": "missing_field",
    "type": "wrong_type",
    "additionalProperties": "unknown_field",
    "unevaluatedProperties": "unknown_field",
}


@dataclass
class _Node:
    """One place in a record that the contract names."""

    path: Path
    children: dict[str, "_Node"] = field(default_factory=dict)
    fields: list[Field] = field(default_factory=list)
    #: Keys that spell a deeper path with dots. Such a key wins over the path.
    dotted: dict[str, Path] = field(default_factory=dict)
    is_role: bool = False
    #: Part of a declared field, whose own schema says what it may hold.
    is_inside_field: bool = False
    is_trimmed: bool = False
    keeps_null: bool = False
    enum: frozenset[str] | None = None
    maps_to_other: bool = False

    @cached_property
    def is_holder(self) -> bool:
        """An object that is there only to hold declared things, so anything else in it is an unknown field."""
        return not (self.fields or self.is_role or self.is_inside_field)

    def at(self, path: Path) -> "_Node":
        if len(path) > 1:
            for length in range(2, len(path) + 1):
                self.dotted[".".join(path[:length])] = path[:length]
        return self.children.setdefault(path[0], _Node((*self.path, path[0]))).at(path[1:]) if path else self

    def mark_insides(self) -> None:
        for child in self.children.values():
            child.is_inside_field = self.is_inside_field or bool(self.fields)
            child.mark_insides()

    def is_required(self) -> bool:
        return any(item.required for item in self.fields) or any(node.is_required() for node in self.children.values())


class Shape:
    def __init__(self, source: Source, event: Event) -> None:
        self.event = event
        self.fields = source.fields_of(event)
        self._root = _Node(())
        self._root.at(source.envelope.properties)
        for name, role in source.envelope.roles().items():
            for path in role.paths:
                node = self._root.at(path)
                node.is_role, node.is_trimmed = True, name in ("event_id", "event_type")
        identities = source.identities()
        for item in self.fields:
            node = self._root.at(item.path)
            node.fields.append(item)
            node.is_trimmed |= item.path in identities
            node.keeps_null |= item.required and "null" in json_types(item.schema)
            node.maps_to_other |= item.schema.get("unknown_values") == "other"
            if "enum" in item.schema:
                node.enum = frozenset(value for value in item.schema["enum"] if isinstance(value, str))
        self._root.mark_insides()
        #: Entity keys, which must be neither padded nor empty.
        self.keys = [item.path for item in self.fields if item.path in identities]
        self._validator = validator(self._schema(self._root))
        self.is_valid = self._validator.is_valid

        self._rules = {name: validator(rule) for name, rule in event.rules.items()}
        named = {name for rule in event.rules.values() for _, name in rule_names(rule)}
        self._ruled = [item for item in self.fields if item.name in named or item.name in event.properties]
        holder = source.envelope.properties
        is_as_sent = holder and all(item.path == (*holder, item.name) for item in self._ruled)
        self._ruled_path = holder if is_as_sent else None

    def _schema(self, node: _Node) -> dict[str, Any]:
        parts = [_field_schema(item, node, f"field/{self.fields.index(item)}") for item in node.fields]
        if node.children or node.is_holder:
            parts.append(
                {
                    "type": "object",
                    "properties": {key: self._schema(child) for key, child in node.children.items()},
                    "required": [key for key, child in node.children.items() if child.is_required()],
                    "additionalProperties": not node.is_holder,
                }
            )
        return parts[0] if len(parts) == 1 else {"allOf": parts} if parts else {}

    def narrowed(self, extra: Mapping[Path, dict[str, Any] | None]) -> Any:
        """A schema that passes only records that are valid as they stand, envelope and rules included.

        `extra` adds to the schema of each path that may be there; the other paths may not.
        """
        is_embeddable = self._ruled_path and not any(has_references(rule) for rule in self.event.rules.values())
        return self._narrowed(self._root, extra) if is_embeddable or not self._rules else False

    def _narrowed(self, node: _Node, extra: Mapping[Path, dict[str, Any] | None]) -> Any:
        is_ruled = bool(self._rules) and node.path == self._ruled_path
        if node.is_holder:
            properties = {key: self._narrowed(child, extra) for key, child in node.children.items()}
            required = [key for key, child in node.children.items() if self._is_needed(child)]
            schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
            return schema | {"allOf": list(self.event.rules.values())} if is_ruled else schema
        if node.children or (added := extra.get(node.path)) is None:
            return False
        name = f"{self.event.major}/{quote(self.event.name, safe='')}"
        parts = [_field_schema(item, node, f"{name}/{self.fields.index(item)}") for item in node.fields]
        types = parts[0].get("type") if len(parts) == 1 else None
        if types and (not added or [added] == [{"type": name} for name in types]):
            may_be_null = not self._is_needed(node) and not (self._rules and node.path[:-1] == self._ruled_path)
            return _or_null(parts[0]) if may_be_null else parts[0]
        return added | {"allOf": parts} if parts else added

    def _is_needed(self, node: _Node) -> bool:
        is_ruled = bool(self._rules) and node.path == self._ruled_path
        return node.is_role or is_ruled or node.is_required() or any(map(self._is_needed, node.children.values()))

    def repair(self, record: Record) -> tuple[list[str], Record]:
        """Put a record in its plain form. Gives the repairs made, and the unknown fields that were taken out."""
        repairs: list[str] = []
        unknown: Record = {}
        self._repair(self._root, record, repairs, unknown)
        return repairs, unknown

    def _repair(self, node: _Node, holder: Record, repairs: list[str], unknown: Record) -> None:
        children = node.children
        if not holder.keys() <= children.keys():
            self._take_unknown(node, holder, unknown)
        for key, child in children.items():
            value = holder.get(key)
            if value is None:
                if child.is_holder:
                    holder[key] = {}
                elif not child.keeps_null and key in holder:
                    del holder[key]
            elif type(value) is str and (child.is_trimmed or (child.enum is not None and value not in child.enum)):
                holder[key] = _repaired(child, value, repairs, unknown)
            elif type(value) is dict and (child.children or child.is_holder):
                self._repair(child, value, repairs, unknown)
                for item in child.fields:
                    _drop_nulls(value, item.schema)
            elif child.is_holder:
                if self.event.retains_unknown and not child.children:
                    unknown[".".join(child.path)], holder[key] = value, {}
            elif type(value) in (dict, list):
                for item in child.fields:
                    _drop_nulls(value, item.schema)

    def _take_unknown(self, node: _Node, holder: Record, unknown: Record) -> None:
        for key in [key for key in holder if key not in node.children]:
            if path := node.dotted.get(key):
                inner = holder
                for step in path[:-1]:
                    if type(inner.get(step)) is not dict:
                        if inner.get(step) is not None and self.event.retains_unknown:
                            unknown[".".join((*node.path, step))] = inner[step]
                        inner[step] = {}
                    inner = inner[step]
                inner[path[-1]] = holder.pop(key)
            elif node.is_holder and holder[key] is None:
                del holder[key]
            elif node.is_holder and self.event.retains_unknown:
                unknown[".".join((*node.path, key))] = holder.pop(key)

    def faults(self, record: Record) -> Iterator[Verdict]:
        """Each way in which a repaired record breaks the schema."""
        for error in self._validator.iter_errors(record):
            kind: Any = error.kind
            path, reason = list(error.instance_path), _BY_KEYWORD.get(kind.name, "invalid_value")
            if reason == "missing_field":
                path += self._first_required((*map(str, path), kind.property))[len(path) :]
            elif reason == "unknown_field":
                path.append(kind.unexpected[0])
            elif reason == "wrong_type" and error.instance is None and isinstance(path[-1], str):
                reason = "missing_field"
            elif kind.name == "format" and kind.format == "date-time":
                reason = "invalid_timestamp"
            yield reason, ".".join(map(str, path))

    def _first_required(self, path: Path) -> Path:
        """Where a holder is missing, the field that it should have held."""
        if any(item.path == path for item in self.fields):
            return path
        return next((item.path for item in self.fields if item.required and item.path[: len(path)] == path), path)

    def broken_rule(self, record: Record) -> str | None:
        """The name of the first rule across fields that a record breaks."""
        if self._ruled_path:
            subject = value_at(record, self._ruled_path) or {}
        else:
            values = ((item, value_at(record, item.path)) for item in self._ruled)
            subject = {item.name: value for item, value in values if value is not None or item.required}
        for name, rule in self._rules.items():
            if not rule.is_valid(subject):
                return name
        return None


def _field_schema(item: Field, node: _Node, name: str) -> dict[str, Any]:
    """A field's schema with its implied type spelt out, so that a wrong type and a null are told apart."""
    schema = dict(item.schema)
    types = set(json_types(schema))
    if item.kind == "timestamp":
        schema.pop("format", None)  # Times are read, and so checked, as they are stored.
    if item.kind == "string":
        types &= {"string", "integer", "null"}
    if node.maps_to_other:
        schema["enum"] = [*schema["enum"], OTHER]
    if not node.keeps_null:
        types.discard("null")
    if not types:
        return {"not": {}}
    if has_references(schema):
        return {"type": sorted(types), "allOf": [resource(schema, name)]}
    return schema | {"type": sorted(types)}


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    """Let null through, as it counts as absent. Keywords that judge values of every type may still stop it."""
    return (
        schema | {"type": [*schema["type"], "null"]} | ({"enum": [*schema["enum"], None]} if "enum" in schema else {})
    )


def _repaired(node: _Node, text: str, repairs: list[str], unknown: Record) -> str:
    path, trimmed = ".".join(node.path), text.strip()
    if node.maps_to_other and node.enum is not None and trimmed not in node.enum and trimmed != OTHER:
        repairs.append(f"other:{path}")
        unknown[path] = trimmed
        return OTHER
    if trimmed != text:
        repairs.append(f"trim:{path}")
    return trimmed


def _drop_nulls(value: Any, schema: Any) -> None:
    """Inside a field too, an optional property that is null counts as absent."""
    if not isinstance(schema, Mapping):
        return
    if type(value) is list and "items" in schema:
        for item in value:
            _drop_nulls(item, schema["items"])
    elif type(value) is dict:
        for key, inner in schema.get("properties", {}).items():
            if value.get(key) is not None:
                _drop_nulls(value[key], inner)
            elif key in value and key not in schema.get("required", ()) and "null" not in json_types(inner):
                del value[key]
