"""Spells names, text, types and contracts' SQL for generated models, so that users' text stays text."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from countproof.build.portable import NotPortable, for_spark
from countproof.contracts.columns import needs_quotes
from countproof.contracts.expressions import REF_PREFIX
from countproof.contracts.metrics import entity_column
from countproof.contracts.model import Column, Dimension, Entity, Expression, Metric
from countproof.contracts.schemas import json_types, kind_of
from countproof.warehouse.schema import SQL_TYPES

_PORTABLE_TYPES = {"timestamp": "{{ countproof.instant_type() }}", "string": "string", "json": "string", "int": "int"}


def name(identifier: str) -> str:
    """A column's name. Names are already reduced to letters, digits and underscores, but may be keywords."""
    return f"{{{{ adapter.quote('{identifier}') }}}}" if needs_quotes(identifier) else identifier


def text(value: str) -> str:
    """A SQL string."""
    return f"'{value}'" if re.fullmatch(r"[\w .:/@+-]*", value, re.ASCII) else f"{{{{ countproof.text({value!a}) }}}}"


def as_argument(sql: str) -> str:
    """A name or plain SQL as the argument of a macro."""
    return sql[3:-3] if sql.startswith("{{ ") else repr(sql)


def verbatim(value: str) -> str:
    """Text that dbt's Jinja gives back unchanged."""
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", value)


def sql(expression: Expression) -> str:
    """A contract's expression, for a model."""
    plain = re.sub(rf"('(?:[^']|'')*')|{REF_PREFIX}(\w+)", _with_ref, expression.sql)
    try:
        spark = for_spark(expression.sql)
    except NotPortable:  # A build on Spark is refused before it gets this far.
        return plain
    if spark == expression.sql:
        return plain
    spark = re.sub(rf"('(?:[^'\\]|\\.)*')|{REF_PREFIX}(\w+)", _with_ref, spark)
    return f"{{% if target.type == 'spark' %}}{spark}{{% else %}}{plain}{{% endif %}}"


def _with_ref(match: re.Match[str]) -> str:
    return verbatim(match[1]) if match[1] else f"{{{{ ref('{match[2]}') }}}}"


def any_of(predicates: Iterable[Expression]) -> str:
    """True where one of the predicates is. One that is null does not match."""
    return " or ".join(f"coalesce({sql(predicate)}, false)" for predicate in predicates)


def among(value: str, choices: Iterable[object]) -> str:
    listed = ", ".join(map(str, choices))
    return f"{value} in ({listed})" if listed else "false"


def portable_type(kind: Any) -> str:
    return _PORTABLE_TYPES.get(kind) or SQL_TYPES[kind]


def shape(schema: Any) -> Any:
    """The nested type of a JSON value: a type's name, a mapping of keys to shapes, or a list of one shape."""
    if not isinstance(schema, Mapping):
        return "json"
    if (kind := kind_of(schema)) != "json":
        return "json" if kind == "string" and "integer" in json_types(schema) else SQL_TYPES[kind]
    types, properties = json_types(schema) - {"null"}, schema.get("properties")
    if types == {"array"} and "items" in schema and "prefixItems" not in schema:
        return [shape(schema["items"])]
    if (
        types == {"object"}
        and properties
        and all(properties)
        and len(set(map(str.lower, properties))) == len(properties)
    ):
        return {key: shape(inner) for key, inner in properties.items()}
    return "json"


def column_shape(column: Column) -> Any:
    """One shape for all the versions that share a column. Where they disagree about a part, that part is JSON."""
    merged, *others = (shape(declaration.schema) for declaration in column.declarations)
    for other in others:
        merged = _merged(merged, other)
    return merged


def _merged(left: Any, right: Any) -> Any:
    if isinstance(left, list) and isinstance(right, list):
        return [_merged(left[0], right[0])]
    if isinstance(left, dict) and isinstance(right, dict):
        both = {key: _merged(left.get(key, value), value) for key, value in (left | right).items()}
        return both if len(set(map(str.lower, both))) == len(both) else "json"
    return left if left == right else "json"


def data_type(column: Column) -> str:
    """A column's type in DuckDB, for its model contract."""
    return _spelt_shape(column_shape(column)) if column.kind == "json" else SQL_TYPES[column.kind]


def _spelt_shape(nested: Any) -> str:
    if isinstance(nested, dict):
        members = (f'"{key.replace(chr(34), chr(34) * 2)}" {_spelt_shape(inner)}' for key, inner in nested.items())
        return f"struct({', '.join(members)})"
    return f"{_spelt_shape(nested[0])}[]" if isinstance(nested, list) else str(nested)


def steps_to(entity: Entity, states: Iterable[str]) -> list[int]:
    """The places in the lifecycle of the event types that lead to some states."""
    wanted = set(states)
    return [step for step, state in enumerate(entity.states.values()) if state in wanted]


def keeps_items(metric: Metric) -> bool:
    """Whether a figure cannot be added up from parts, so that its ledger counts each value."""
    return metric.kind == "percentile" or metric.distinct is not None


def ledger_name(dimension: Dimension) -> str:
    return f"by_{dimension.name}"


@cache
def _templates() -> jinja2.Environment:
    # Square brackets are ours; braces pass through to dbt.
    environment = jinja2.Environment(
        *("[%", "%]", "[[", "]]", "[#", "#]"),
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    for function in (name, text, sql, any_of, among, portable_type, keeps_items, ledger_name):
        environment.filters[function.__name__] = function
    environment.filters |= {
        "quoted": as_argument,
        "zone": lambda zone: repr(f"'{zone}'"),
        "prefixed": lambda value, prefix: f"{prefix}{value}",
        "entity_name": lambda column: name(entity_column(column)),
        "terminal_steps": lambda entity: steps_to(entity, entity.terminal),
    }
    return environment


def render(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.sql.j2").render(values)
