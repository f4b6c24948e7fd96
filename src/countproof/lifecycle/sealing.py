"""Chooses the events that can expire, and seals the days that they fed.

Every event that goes occurred before one instant, and every day that starts before it is sealed. So no day that is
still worked out from events loses one, and landing can refuse a repeat of any that has gone by its time alone.
"""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from countproof.build.plan import why_stale
from countproof.contracts.model import Source
from countproof.landing.land import sealed_before
from countproof.publishing.metrics import current_metrics
from countproof.publishing.rows import rows_as_of, stage_built_rows
from countproof.warehouse.database import Database
from countproof.warehouse.schema import records_table, statement
from countproof.warehouse.sql import quoted
from countproof.workspace import Workspace

_TICK = timedelta(microseconds=1)


class NotPublished(Exception):
    """Events cannot expire yet, because their days would be sealed with figures that no release has."""


def _midnight(moment: datetime, zone: str, days: int = 0) -> datetime:
    day = moment.astimezone(ZoneInfo(zone)).date() + timedelta(days)
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)


def choose_events(database: Database, workspace: Workspace, source: Source, now: datetime) -> datetime | None:
    """Add a source's expiring lines to `doomed` and its days to `sealing`, and give the instant of the seal."""
    landed_before = now - source.retention["events"]
    seal = sealed_before(database).get(source.name)
    old = "select batch_id from facts.batches where source = ? and landed_at < ?"
    if database.value(
        f"select 1 from {records_table(source.name)} where batch_id in ({old}) limit 1", [source.name, landed_before]
    ):
        if why := why_stale(database, workspace):
            raise NotPublished(why)
        if latest := _choose_valid(database, source, now, landed_before):
            zones = {metric.timezone for metric in source.metrics} or {"UTC"}
            seal = max(filter(None, [seal, min(_midnight(latest, zone, 1) for zone in zones)]))
            _choose_days(database, workspace, source, seal)
            database.execute(_sql("expiring_records", source), {"source": source.name})
    about = {"source": source.name, "landed_before": landed_before, "seal": seal}
    database.execute(_sql("expiring_rejects", source), about)
    return seal


def _sql(name: str, source: Source) -> str:
    return statement(__file__, name).replace("SOURCE", source.name)


def _choose_valid(database: Database, source: Source, now: datetime, landed_before: datetime) -> datetime | None:
    """Fill `due` with the records whose time has come, and give the latest instant that any of them counts at."""
    # A day stays open until its metric's wait is over, and until a run has given it a row.
    clock = database.value("select now from main.clock")
    bounds = [_midnight(now, "UTC")] + [
        min(
            _midnight(now - metric.maturity - (metric.within or timedelta()), metric.timezone),
            _midnight(clock, metric.timezone, 1),
        )
        for metric in source.metrics
    ]
    by_arrival = any(metric.time == "ingested_at" for metric in source.metrics)
    database.execute(_sql("leading_records", source))
    database.execute(
        _sql("due_records", source), {"landed_before": landed_before, "bound": min(bounds), "by_arrival": by_arrival}
    )
    # An entity that stays keeps all of its events, and each of those keeps the other entities that it belongs to.
    sizes = [database.value("select count(*) from due")]
    while (source.entities and len(sizes) < 2) or (len(source.entities) > 1 and sizes[-1] != sizes[-2]):
        for entity in source.entities:
            key = ", ".join(quoted(part.name) for part in entity.key)
            database.execute(_sql("whole_entities", source).replace("KEY", key))
        sizes.append(database.value("select count(*) from due"))
    latest: datetime | None = database.value("select max(counts_at) from due")
    return latest


def _choose_days(database: Database, workspace: Workspace, source: Source, seal: datetime) -> None:
    metrics = {name: item for name, item in current_metrics(workspace).items() if item["source"] == source.name}
    stage_built_rows(database, metrics)
    database.execute("create or replace temp table last_days (metric varchar, version integer, last_day date)")
    days = [
        {
            "metric": item.name,
            "version": item.version,
            "last_day": (seal - _TICK).astimezone(ZoneInfo(item.timezone)).date(),
        }
        for item in source.metrics
        if not item.is_draft
    ]
    database.append("last_days", days)
    published = rows_as_of(database.next_id("facts.releases", "release_id"))
    database.execute(f"create or replace temp table last_rows as {published}")
    if database.value(statement(__file__, "unpublished_days")):
        raise NotPublished("The last release does not have today's figures for the days that would be sealed")
    database.execute(statement(__file__, "sealing_rows"))
