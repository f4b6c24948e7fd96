"""Counts one day of a metric again, as it stood after each batch and decision, with the metric's own models.

Each version of an entity is given to those models as an entity of its own, so one pass counts the whole history.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any

from countproof.build.entity_models import Outcomes
from countproof.build.metric_models import ledger_sql
from countproof.build.source_models import typed
from countproof.build.spelling import ledger_name, render
from countproof.contracts.model import Column, Dimension, Expression, Metric, Source
from countproof.questions.explain_models import compiled, core_model
from countproof.warehouse.database import Database
from countproof.warehouse.schema import statement
from countproof.warehouse.sql import literal, quoted

Number = int | Decimal

_CASE = Dimension("_case", "integer", Expression("_case", "_case", frozenset({"_case"}), (), {}))
_BY_CASE = ledger_name(_CASE)
_ALWAYS = ("batch_id", "line", "replay_id", "event_id", "id_hash", "event_type", "occurred_at")
_ARRIVAL = {
    "ingested_at": "coalesce(records.ingested_at, batches.landed_at) as ingested_at",
    "available_at": "coalesce(admissions.available_at, batches.landed_at) as available_at",
}


@dataclass(frozen=True)
class Figure:
    """A numerator and a denominator, or a difference in them. Null counts as 0."""

    numerator: Number = 0
    denominator: int = 0

    def __sub__(self, other: "Figure") -> "Figure":
        return Figure(self.numerator - other.numerator, self.denominator - other.denominator)

    def __bool__(self) -> bool:
        return bool(self.numerator or self.denominator)


def on_day(metric: Metric, day: date) -> str:
    """SQL for whether a row's time is on a metric's day. The bounds only let DuckDB skip the rest."""
    zone, start = literal(metric.timezone), f"timezone({literal(metric.timezone)}, timestamp '{day}')"
    bounds = f"{metric.time} between {start} - interval 3 hours and {start} + interval 27 hours"
    exact = compiled("{{ countproof.day_of(time, zone) }}", {}, time=metric.time, zone=zone)
    return f"{bounds} and {exact} = date '{day}'"


class Recount:
    """One day of one metric, over some steps. `relations` are those that its expressions read."""

    def __init__(
        self, database: Database, source: Source, metric: Metric, day: date, steps: range, relations: Mapping[str, str]
    ) -> None:
        self._database, self._source, self._day = database, source, day
        self._relations = dict(relations)
        plain = replace(metric, dimensions=())
        read = {name for expression in plain.expressions() for name in expression.columns}
        entity = metric.entity
        if entity:
            entity = replace(entity, attributes=tuple(column for column in entity.attributes if column.name in read))
            entity = entity if entity.attributes or metric.kind == "ratio" else None
        self._gather(replace(plain, entity=entity), read, steps)

        entity = entity and replace(entity, key=(*entity.key, _case_column(entity.key[0])))
        exclusions = list(metric.exclude.items())
        #: The metric with none of its exclusions, then with one more at a time.
        self._variants = [
            replace(metric, version=count + 1, entity=entity, dimensions=(_CASE,), exclude=dict(exclusions[:count]))
            for count in range(len(exclusions) + 1)
        ]
        self._outcomes = {}
        self._relations[f"{source.name}_events"] = "day_cases"
        if entity:
            self._outcomes[entity.name] = Outcomes(replace(source, metrics=tuple(self._variants)), entity)
            self._keep("day_changes", self._outcomes[entity.name].changes(source))
            self._relations[f"{entity.name}_changes"] = "day_changes"
        self._keep(
            "day_ledger", f"from ({ledger_sql(source, self._variants[-1], self._outcomes)}) where day = date '{day}'"
        )

    def _keep(self, table: str, model: str) -> None:
        self._database.execute(f"create or replace temp table {table} as {compiled(model, self._relations)}")

    def _gather(self, metric: Metric, read: set[str], steps: range) -> None:
        """Find the records that can bear on the day, and the steps through which each was accepted."""
        source, entity = self._source, metric.entity
        self._relations |= {"facts.batches": "stepped_batches", "facts.decisions": "stepped_decisions"}
        for name in ("decision_eras", "admission_eras"):
            self._keep(f"stepped_{name}", core_model(name))
            self._relations[name] = f"stepped_{name}"
        key = [column.name for column in entity.key] if entity else []
        names = list(dict.fromkeys([*_ALWAYS, metric.time, *key, *sorted(read)]))
        spelt = _ARRIVAL | {
            column.name: compiled(typed(column, "records."), {}) for column in source.columns if column.name in names
        }
        event_types = metric.events
        if entity and metric.kind == "ratio":
            finishing = tuple(event for event, state in entity.states.items() if state in entity.terminal)
            event_types = finishing if metric.cohort == "terminal" else tuple(entity.states)[:1]
        values: dict[str, Any] = {
            "source_name": source.name,
            "key": [quoted(name) for name in key],
            "key_names": key,
            "names": [quoted(name) for name in names],
            "columns": [spelt.get(name, f"records.{name}") for name in names],
            "reads_arrival": bool(_ARRIVAL.keys() & set(names)),
            "has_keyless": metric.kind != "ratio",
            "event_types": event_types,
            "on_day": on_day(metric, self._day),
            "first_step": steps[0],
            "last_step": steps[-1],
        }
        self._database.execute(compiled(statement(__file__, "explain_events"), self._relations, **values))

    def touches(self) -> dict[int, int]:
        """The steps that changed which events bear on the day, each with the change in their number."""
        return dict(self._database.table(statement(__file__, "explain_touches"))[1])

    def size(self) -> int:
        """How many rows each step's figure is worked out from, at most."""
        return int(self._database.value("select count(*) from day_ledger"))

    def figures(self, steps: Sequence[int]) -> dict[int, Figure]:
        """The figure after each of some steps."""
        return self._figures(
            f"select day_ledger.* replace (step as {_BY_CASE}) from day_ledger "
            f"join unnest({list(steps)}) as steps (step) on {_covers(_BY_CASE, 'step')}",
            steps,
        )

    def by_exclusion(self, step: int) -> list[tuple[Figure, int]]:
        """One step's figure with no exclusion and then with each one more, and how many things it counts."""
        relations = {
            name: f"(from {table} where {_covers('_case', step)})" if table in ("day_cases", "day_changes") else table
            for name, table in self._relations.items()
        }
        ledgers = [compiled(ledger_sql(self._source, item, self._outcomes), relations) for item in self._variants[:-1]]
        ledgers.append(f"from day_ledger where {_covers(_BY_CASE, step)}")
        stacked = " union all ".join(
            f"select * replace ({count} as {_BY_CASE}) from ({ledger}) where day = date '{self._day}'"
            for count, ledger in enumerate(ledgers)
        )
        self._database.execute(f"create temp table day_variants as {stacked}")
        weights = dict(self._database.table(f"select {_BY_CASE}, sum(weight) from day_variants group by all")[1])
        figures = self._figures("from day_variants", range(len(ledgers)))
        return [(figure, weights.get(count, 0)) for count, figure in figures.items()]

    def _figures(self, ledger: str, cases: Sequence[int]) -> dict[int, Figure]:
        metric = self._variants[-1]
        day = (
            f"(select {literal(metric.name)} as metric, {metric.version} as version, date '{self._day}' as day, "
            "false as is_sealed, null as maturity, null as data_status)"
        )
        relations = {
            f"{metric.relation}_ledger": f"({ledger})",
            "metric_days": day,
            metric.relation: day,
            "facts.sealed_rows": "(from facts.sealed_rows limit 0)",
        }
        model = compiled(render("metric", metric=metric, is_detail=True, dimensions=metric.dimensions), relations)
        _, rows = self._database.table(f"select _case, coalesce(numerator, 0), coalesce(denominator, 0) from ({model})")
        return dict.fromkeys(cases, Figure()) | {case: Figure(*figure) for case, *figure in rows}


def _covers(case: str, step: int | str) -> str:
    return f"{step} >= ({case} >> 32) and {step} < ({case} & 4294967295)"


def _case_column(like: Column) -> Column:
    return Column("_case", (replace(like.declarations[0], name="_case", kind="integer", schema={}),), is_split=False)
