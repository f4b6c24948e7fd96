"""Reads the SQL in a metric: finds the fields that it uses, and refuses what a rebuild could not repeat."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

import sqlglot
from sqlglot import exp

from countproof.contracts.columns import needs_quotes
from countproof.contracts.model import ENVELOPE_COLUMNS, Column, Expression
from countproof.documents import suggestion

#: Stands in the SQL for `{{ ref('name') }}`.
REF_PREFIX = "countproof_ref__"

_REF = re.compile(r"""('(?:[^']|'')*')|\{\{\s*ref\(\s*['"](\w+)['"]\s*\)\s*\}\}""")
_CLOCKS = (exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.CurrentDatetime, exp.Rand, exp.Uuid)
_CLOCK_NAMES = {"now", "today", "get_current_timestamp", "transaction_timestamp", "current_localtimestamp"}

logging.getLogger("sqlglot").setLevel(logging.ERROR)


class BadExpression(Exception):
    """The message says what is wrong with the SQL and what to write instead."""


def expression(text: str, columns: Sequence[Column]) -> Expression:
    """Parse one SQL expression over an event's columns."""
    refs = sorted({match[2] for match in _REF.finditer(text) if match[2]})
    if any(column.field == text for column in columns):
        return _resolved(text, exp.column(text, quoted=needs_quotes(text)), columns, ())
    plain = _REF.sub(lambda match: match[1] or f"{REF_PREFIX}{match[2]}", text)
    if re.search(r"\{[{%#]", _REF.sub("", plain)):
        raise BadExpression("The only Jinja allowed here is {{ ref('name') }}. Write the rest as SQL.")
    try:
        tree, *more = sqlglot.parse(plain, read="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise BadExpression(
            "This is not a SQL expression. Put a field with an unusual name in double quotes."
        ) from None
    if more or not isinstance(tree, exp.Condition | exp.Subquery | exp.Dot):
        raise BadExpression("This must be one SQL expression, not a statement.")
    for node in tree.walk():
        if isinstance(node, _CLOCKS) or (isinstance(node, exp.Anonymous) and node.name.lower() in _CLOCK_NAMES):
            raise BadExpression("A figure may not depend on the clock or on chance. Compare with occurred_at.")
        if isinstance(node, exp.AggFunc | exp.Window) and not node.find_ancestor(exp.Select):
            raise BadExpression("This is worked out for each event. Leave the aggregate to the metric's kind.")
        if isinstance(node, exp.Table) and node.name.removeprefix(REF_PREFIX) not in refs:
            raise BadExpression("Name a table with {{ ref('name') }}, so that a change to it is noticed.")
    # Spacing and case outside quotes are no part of a definition.
    tokens = re.findall(r"'[^']*'|\"[^\"]*\"|[\w.]+|[<>=!|:]+|\S", plain)
    tidy = " ".join(token if token[0] in "'\"" else token.lower() for token in tokens)
    tidy = re.sub(r"('[^']*')|(?<=\() | (?=[(),])", lambda match: match[1] or "", tidy)
    return _resolved(re.sub(rf"{REF_PREFIX}(\w+)", r"{{ ref('\1') }}", tidy), tree, columns, tuple(refs))


def _resolved(text: str, tree: Any, columns: Sequence[Column], refs: tuple[str, ...]) -> Expression:
    tree = exp.paren(tree, copy=False)
    used: set[str] = set()
    schemas: dict[str, Mapping[str, Any]] = {}
    local = {name.name for node in tree.find_all(exp.Comprehension) for name in [node.expression]}
    for node in list(tree.find_all(exp.Column)):
        head, *rest = [part.name for part in node.parts]
        in_subquery = node.find_ancestor(exp.Select) is not None
        if head in local or (in_subquery and (rest or not _known(head, columns))):
            continue
        if head.lower() in ENVELOPE_COLUMNS and not rest:
            used.add(head.lower())
            continue
        column = _column(head, columns)
        used.add(column.name)
        schemas[".".join([column.name, *rest])] = _nested(column, rest)
        if head.lower() != column.name and not in_subquery:
            node.parts[0].replace(exp.to_identifier(column.name, quoted=needs_quotes(column.name)))
    return Expression(text, _sql(tree.this), frozenset(used), refs, schemas)


def _sql(tree: Any) -> str:
    return in_lower_case(tree.sql(dialect="duckdb", comments=False), r"\b[eE]'(?:[^'\\]|\\.)*'|'[^']*'|\"[^\"]*\"")


def in_lower_case(sql: str, quoted: str) -> str:
    """SQL in the project's style: lower case outside what the pattern `quoted` matches."""
    return re.sub(rf"({quoted})|\b[A-Z][A-Z_0-9]*\b", lambda match: match[1] or match[0].lower(), sql)


def _known(name: str, columns: Sequence[Column]) -> bool:
    return name.lower() in ENVELOPE_COLUMNS or any(name.lower() == column.name for column in columns)


def _column(name: str, columns: Sequence[Column]) -> Column:
    found = [column for column in columns if column.field == name]
    found = found or [column for column in columns if column.name == name.lower()]
    if len(found) > 1:
        choices = " or ".join(column.name for column in found)
        raise BadExpression(f"'{name}' differs in type or unit between versions. Say which you mean: {choices}.")
    if not found:
        known = [*ENVELOPE_COLUMNS, *(column.name for column in columns)]
        raise BadExpression(f"'{name}' is not a declared field. {suggestion(name, known)}")
    return found[0]


def _nested(column: Column, keys: Sequence[str]) -> Mapping[str, Any]:
    """The schema of a field or of a part of it, personal if any version marks it or what holds it."""
    found: dict[str, Any] | None = None
    personal = False
    for declaration in column.declarations:
        schema: Any = declaration.schema
        for key in keys:
            personal |= schema.get("pii") is True or schema.get("subject") is True
            schema = schema.get("properties", {}).get(key)
            if not isinstance(schema, dict):
                break
        else:
            found = dict(schema)
            personal |= schema.get("pii") is True or schema.get("subject") is True
    if found is None:
        raise BadExpression(f"'{'.'.join([column.field, *keys])}' is not declared. Add it under 'properties'.")
    return found | {"pii": True} if personal else found
