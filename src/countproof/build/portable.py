"""A contract's SQL, which is DuckDB's, as Spark must be given it to work out the same values.

Only what is known to mean the same on both engines is translated. Anything else is refused, since a function of the
same name that rounds or counts another way would change a figure and say nothing.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp

from countproof.contracts.expressions import in_lower_case
from countproof.contracts.model import Source
from countproof.errors import DefinitionError, Fault

_SAME = {
    *(
        "Column",
        "Identifier",
        "Dot",
        "Literal",
        "Boolean",
        "Null",
        "Paren",
        "Tuple",
        "Var",
        "DataType",
        "DataTypeParam",
    ),
    *("And", "Or", "Not", "EQ", "NEQ", "GT", "GTE", "LT", "LTE", "Is", "In", "Between", "NullSafeEQ", "NullSafeNEQ"),
    *("Case", "If", "Coalesce", "Nullif", "Greatest", "Least"),
    *("Add", "Sub", "Mul", "Neg", "Abs", "Floor", "Ceil", "Sqrt"),
    *("Lower", "Upper", "Length", "DPipe", "Concat", "Replace", "StartsWith", "EndsWith", "Contains"),
    *("Year", "Month", "Day", "Hour", "Minute", "Quarter"),
    *("Subquery", "Select", "From", "Where", "Table", "TableAlias", "Exists", "Distinct"),
}
_TIME_PARTS = {"year", "quarter", "month", "day", "hour", "minute"}
_PLAIN_CASTS = ("double", "date", "timestamptz")


class NotPortable(Exception):
    """The argument is the part of the SQL that has no sure translation."""


@cache
def for_spark(sql: str) -> str:
    tree = sqlglot.parse_one(f"({sql})", read="duckdb")
    for node in reversed(list(tree.walk())):
        if type(node).__name__ not in _SAME and (translated := _translated(node)) is not node:
            node.replace(translated)
    try:
        written = tree.this.sql("spark", comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)
    except sqlglot.errors.UnsupportedError:
        raise NotPortable(sql) from None
    return in_lower_case(written, r"'(?:[^'\\]|\\.)*'|`[^`]*`")


def _translated(node: Any) -> Any:
    if isinstance(node, exp.Div):
        # DuckDB divides as doubles, and by zero gives an infinity, which a metric then counts as unusable.
        left, right = (exp.cast(side, "double") for side in (node.this, node.expression))
        if node.expression.is_number and node.expression.to_py():
            return left / node.expression
        infinite = left * exp.cast(exp.Literal.string("inf"), "double")
        return exp.case().when(right.eq(0), infinite).else_(left / right)
    if isinstance(node, exp.Like | exp.ILike) and node.expression.is_string:
        # In Spark's patterns a backslash escapes.
        node.set("expression", exp.Literal.string(node.expression.name.replace("\\", "\\\\")))
        return node
    if isinstance(node, exp.Mod) and node.expression.is_int and node.expression.to_py():
        return node
    if isinstance(node, exp.Extract) and node.name.lower() in _TIME_PARTS:
        return node
    if isinstance(node, exp.Cast):
        is_truth = isinstance(node.this.unnest(), exp.Predicate | exp.Connector | exp.Not)
        if node.to.is_type(*_PLAIN_CASTS) or (is_truth and node.to.is_type("int", "bigint")):
            return node
    raise NotPortable(node.sql("duckdb", normalize_functions="lower"))


def require_portable(sources: Iterable[Source]) -> None:
    faults = []
    for metric in (metric for source in sources for metric in source.metrics):
        for expression in metric.expressions():
            try:
                for_spark(expression.sql)
            except NotPortable as part:
                fault = f"{metric.relation} has `{part}`, which may give other values on Spark."
                advice = "Write it with the SQL that docs/spark.md lists, as a new version if it is published."
                faults.append(Fault(metric.place, "not-portable", f"{fault} {advice}"))
    if faults:
        raise DefinitionError(faults)
