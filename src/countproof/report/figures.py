"""The last release's figures, and the mature days that were restated."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from itertools import groupby
from typing import Any

from countproof.contracts.wording import in_words
from countproof.publishing.rows import figure_changes
from countproof.report.spelling import number, percent
from countproof.warehouse.database import Database, Row
from countproof.warehouse.schema import statement
from countproof.warehouse.sql import literal, quoted

#: The most days that a chart holds.
DAYS = 731
_RESTATEMENTS = 100


@dataclass
class Series:
    """One version of one metric. The lists have one entry a day."""

    metric: str
    version: int
    description: str
    owner: str | None
    use: str | None
    definition: dict[str, Any]
    days: list[date]
    values: list[float | None]
    #: Exact, as text.
    numerators: list[str | None]
    denominators: list[int | None]
    maturities: list[str]
    statuses: list[str]

    @property
    def relation(self) -> str:
        return f"{self.metric}_v{self.version}"

    @property
    def in_words(self) -> str:
        return in_words(self.definition)

    @property
    def is_ratio(self) -> bool:
        return bool(self.definition["kind"] == "ratio")

    @property
    def is_quotient(self) -> bool:
        return self.definition["kind"] in ("ratio", "mean")

    @property
    def states(self) -> Counter[str]:
        return Counter(self.maturities + self.statuses)

    @property
    def settled(self) -> tuple[date, str, str] | None:
        """The latest day that is past provisional, is not degraded and has a value: that value, and its maturity."""
        for index in reversed(range(len(self.days))):
            maturity, numerator = self.maturities[index], self.numerators[index]
            if maturity != "provisional" and self.statuses[index] == "ok" and self.values[index] is not None:
                return self.days[index], self.spell(Decimal(numerator or 0), self.denominators[index]), maturity
        return None

    def spell(self, numerator: Decimal | None, denominator: int | None) -> str:
        if numerator is None or (self.is_quotient and not denominator):
            return "no value"
        value = numerator / denominator if denominator else numerator
        return percent(value) if self.is_ratio else number(value)

    @property
    def chart(self) -> dict[str, Any]:
        return {
            "first": self.days[0].isoformat(),
            "isRatio": self.is_ratio,
            "unit": self.definition.get("unit"),
            "values": self.values,
            "numerators": self.numerators if self.is_quotient else None,
            "denominators": self.denominators if self.is_quotient else None,
            "maturities": "".join(maturity[0] for maturity in self.maturities),
            "statuses": "".join(status[0] for status in self.statuses),
        }


@dataclass
class Release:
    release_id: int
    published_at: datetime
    through_batch_id: int
    repeats_release_id: int | None
    series: list[Series]

    @property
    def metrics(self) -> dict[str, list[Series]]:
        """Each metric's versions. Those with several come first, because they take a whole row."""
        grouped = [(name, list(versions)) for name, versions in groupby(self.series, lambda item: item.metric)]
        return dict(sorted(grouped, key=lambda pair: len(pair[1]) == 1))

    def days_that_are(self, state: str) -> list[date]:
        """The days that have a maturity or a data status in any metric."""
        return sorted(
            {
                day
                for item in self.series
                for day, maturity, status in zip(item.days, item.maturities, item.statuses, strict=True)
                if state in (maturity, status)
            }
        )


@dataclass
class Restatements:
    count: int
    latest: list[Row]


def read_release(published: Database) -> Release:
    columns = "release_id, published_at, through_batch_id, repeats_release_id"
    release = published.rows(f"select {columns} from releases order by release_id desc limit 1")[0]
    described = published.rows(
        "select metric, version, description, owner, use, definition from metric_definitions where not is_retired"
    )
    by_relation = {f"{row['metric']}_v{row['version']}": row for row in described}
    series = []
    if by_relation:
        rows = " union all ".join(
            f"select {literal(relation)} as relation, * replace (cast(numerator as varchar) as numerator) "
            f"from {quoted(relation)}"
            for relation in by_relation
        )
        sql = statement(__file__, "series").replace("$days", f"{DAYS:d}").replace("$rows", rows)
        found = {row.pop("relation"): row for row in published.rows(sql)}
        empty: Row = {key: [] for key in ("days", "values", "numerators", "denominators", "maturities", "statuses")}
        series = [
            Series(**row | {"definition": json.loads(row["definition"])}, **found.get(relation, empty))
            for relation, row in by_relation.items()
        ]
    return Release(**release, series=sorted(series, key=lambda item: (item.metric, item.version)))


def read_restatements(database: Database, release: Release) -> Restatements:
    series = {(item.metric, item.version): item for item in release.series}
    shown = ", ".join(literal(item.relation) for item in release.series) or "null"
    wanted = f"dimensions is null and release_id <= {release.release_id:d} and metric || '_v' || version in ({shown})"
    changes = figure_changes(f"from facts.published_rows where {wanted}")
    rows = database.rows(f"{statement(__file__, 'restatements').replace('$changes', changes)} limit {_RESTATEMENTS}")
    latest = [row | {"series": series[row["metric"], row["version"]]} for row in rows]
    return Restatements(rows[0]["total"] if rows else 0, latest)
