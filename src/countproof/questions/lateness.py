"""How late events arrive, how often that restated a mature day, and how long a day should wait."""

import math
from dataclasses import dataclass
from datetime import timedelta
from fractions import Fraction
from itertools import accumulate

from countproof.contracts.model import Metric, Source
from countproof.errors import CountproofError
from countproof.warehouse.database import Database
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import statement
from countproof.warehouse.sql import literal, quoted
from countproof.workspace import Workspace


@dataclass
class Delay:
    """Whole seconds from `occurred_at` to `ingested_at`, over accepted events that no backfill brought."""

    events: int
    p50_s: int
    p95_s: int
    p99_s: int
    max_s: int
    producer: str | None = None


@dataclass
class Maturity:
    metric: str
    maturity_s: int
    #: The metric's events that are evidence. With none, the next two are None.
    events: int
    #: The fewest whole hours after the end of their day in which the wanted share of them had landed.
    supported_s: int | None
    #: The share that had landed within the metric's own period, rounded down to hours.
    share_in_time: float | None
    mature_days: int
    #: For any cause.
    restated_days: int
    #: Mature days since the metric's first provisional one, and those that late events, not backfills, restated.
    watched_days: int
    late_days: int
    late_rate: float | None


@dataclass
class SourceLateness:
    source: str
    batches: int
    backfill_batches: int
    #: None while there is no evidence.
    delay: Delay | None
    producers: list[Delay]
    metrics: list[Maturity]


@dataclass
class Lateness:
    #: The share of events, in percent, that a supported period waits for.
    percent: float
    sources: list[SourceLateness]


def lateness(workspace: Workspace, percent: float = 99) -> Lateness:
    """Measure every source, as of the last build."""
    if not 0 < percent <= 100:
        raise CountproofError("The share of events to wait for is a percentage, above 0 and at most 100.")
    with open_warehouse(workspace) as database:
        return Lateness(percent, [_source(database, source, percent) for source in workspace.sources])


def _source(database: Database, source: Source, percent: float) -> SourceLateness:
    if not (database.has("main", f"{source.name}_events") and database.has("main", "batch_days")):
        raise CountproofError(f"The source {source.name} has not been built yet. Run `countproof run` first.")
    batches = f"from main.batches where source = {literal(source.name)} and status = 'landed'"
    ordinary, backfills = database.table(f"select count_if(not is_backfill), count_if(is_backfill) {batches}")[1][0]
    database.execute(
        f"create or replace temp view observed as from main.{quoted(f'{source.name}_events')} "
        f"where batch_id in (select batch_id {batches} and not is_backfill)"
    )
    delays = [Delay(**row) for row in database.rows(statement(__file__, "lateness_delays"))]
    database.execute(statement(__file__, "lateness_quarters"))
    metrics = [_maturity(database, source, metric, percent) for metric in source.metrics]
    producers = [delay for delay in delays if delay.producer is not None]
    return SourceLateness(source.name, ordinary or 0, backfills or 0, next(iter(delays), None), producers, metrics)


def _maturity(database: Database, source: Source, metric: Metric, percent: float) -> Maturity:
    calendar = {"zone": metric.timezone, "time": metric.time}
    event_types = list(metric.entity.states if metric.entity and metric.kind == "ratio" else metric.events)
    _, waits = database.table(statement(__file__, "lateness_waits"), calendar | {"event_types": event_types})
    events, period = sum(count for _, count in waits), int(metric.maturity.total_seconds())
    wanted = events * Fraction(str(percent)) / 100
    landed = zip(waits, accumulate(count for _, count in waits), strict=True)
    about = {"source": source.name, "metric": metric.name, "version": metric.version}
    within_days = math.ceil((metric.within or timedelta()) / timedelta(days=1))
    days = database.rows(statement(__file__, "lateness_restated"), calendar | about | {"within_days": within_days})[0]
    return Maturity(
        metric=metric.relation,
        maturity_s=period,
        events=events,
        supported_s=next((hours * 3600 for (hours, _), so_far in landed if so_far >= wanted), None),
        share_in_time=sum(count for hours, count in waits if hours * 3600 <= period) / events if events else None,
        late_rate=days["late_days"] / days["watched_days"] if days["watched_days"] else None,
        **days,
    )
