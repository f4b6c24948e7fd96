"""Deletes what has passed its retention period: quarantined text, raw text, events and published history."""

from dataclasses import dataclass, field
from datetime import datetime

from countproof.contracts.model import Source
from countproof.contracts.policy import retention_faults
from countproof.errors import DefinitionError
from countproof.landing.digests import amending
from countproof.lifecycle import pending
from countproof.lifecycle.expired import note_expired
from countproof.lifecycle.rewrite import empty_models, hold_checkpoints, note_unfinished
from countproof.lifecycle.sealing import NotPublished, choose_events
from countproof.lifecycle.sweep import DOOMED, stored_sources
from countproof.warehouse.database import Database, record_step
from countproof.warehouse.decisions import decide
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.records import editable
from countproof.warehouse.schema import records_table, statement
from countproof.warehouse.sql import literal
from countproof.workspace import Workspace

#: What is left of a verdict without its text. The path of an unknown field is the producer's text too.
_BARE_VERDICT = "null as raw, null as event_id, case when reason <> 'unknown_field' then field end as field"


@dataclass
class SourceExpiry:
    #: Records that lose their text and keep the rest.
    quarantine: int = 0
    raw: int = 0
    #: Records that go whole.
    events: int = 0
    #: Days that start before this instant are sealed.
    sealed_before: datetime | None = None
    #: Why events that are due had to stay.
    waiting: str | None = None


@dataclass
class Expiry:
    #: planned (a dry run), expired or nothing_due.
    status: str = "planned"
    sources: dict[str, SourceExpiry] = field(default_factory=dict)
    #: Releases whose figures and manifests go, and the first whose figures stay.
    releases: int = 0
    first_release_id: int | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not self.releases and not any(
            item.quarantine or item.raw or item.events for item in self.sources.values()
        )


def expire(workspace: Workspace, *, dry_run: bool = False) -> Expiry:
    if faults := [fault for source in workspace.sources for fault in retention_faults(source)]:
        raise DefinitionError(faults)
    with workspace.writing():
        pending.finish_pending(workspace)
        if not dry_run:
            pending.rebuild_models(workspace)
        with open_warehouse(workspace, write=True) as database:
            expiry = _plan(database, workspace, workspace.now)
            if dry_run:
                return expiry
            _apply(database, workspace, workspace.now, expiry)
            pending.conclude(database, workspace)
        pending.close(workspace)
        expiry.notes += filter(None, [pending.rebuild_models(workspace)])
    return expiry


def apply_expiry(database: Database, workspace: Workspace, now: datetime) -> None:
    """Take up an expiry that was cut short, by its own clock."""
    if not (expiry := _plan(database, workspace, now)).is_empty:
        _apply(database, workspace, now, expiry)


def _plan(database: Database, workspace: Workspace, now: datetime) -> Expiry:
    expiry, stored = Expiry(), stored_sources(database)
    database.execute(statement(__file__, "expiry_tables"))
    for source in workspace.sources:
        expiry.sources[source.name] = own = SourceExpiry()
        if source.name not in stored:
            continue
        if "events" in source.retention:
            try:
                own.sealed_before = choose_events(database, workspace, source, now)
            except NotPublished as why:
                own.waiting = f"{why}. Run `countproof run`, then expire again."
            own.events = database.value("select count(*) from doomed where source = ?", [source.name])
        own.raw, own.quarantine = (
            database.value(
                f"select count(distinct (batch_id, line)) from {table} anti join doomed using (batch_id, line) "
                f"where {old} and raw is not null"
            )
            for table, old in _old_text(source, now).items()
        )
    if retired := sorted(set(stored) - expiry.sources.keys()):
        expiry.notes.append(f"Nothing of {', '.join(retired)} expires, since no contract gives its periods any more.")
    _plan_history(database, workspace, now, expiry)
    return expiry


def _old_text(source: Source, now: datetime) -> dict[str, str]:
    """SQL for the rows whose text is past its period, by table. Text is never kept for longer than events are."""

    def landed(*kinds: str) -> str:
        if not (periods := [source.retention[kind] for kind in (*kinds, "events") if kind in source.retention]):
            return "false"
        old = f"source = {literal(source.name)} and landed_at < {literal((now - min(periods)).isoformat())}"
        return f"batch_id in (select batch_id from facts.batches where {old})"

    # The first verdict on a record that a replay made valid holds the same text as the record.
    replayed = "(batch_id, line) in (select (batch_id, line) from facts.rejects where reason is null)"
    return {
        records_table(source.name): landed("raw"),
        "facts.rejects": f"({landed('quarantine')} or ({landed('raw')} and {replayed}))",
    }


def _plan_history(database: Database, workspace: Workspace, now: datetime, expiry: Expiry) -> None:
    """A release holds every source's figures, so it is kept for the longest of their periods."""
    publishing = [source for source in workspace.sources if source.metrics]
    periods = [source.retention["published"] for source in publishing if "published" in source.retention]
    if not periods:
        return
    if len(periods) < len(publishing):
        expiry.notes.append(
            "Published history is kept, since not every source with metrics sets `retention.published`."
        )
        return
    releases = database.rows("select release_id, published_at, repeats_release_id from facts.releases order by 1 desc")
    # The release that analysts saw when the period began stays, and so does any that a later rollback repeats.
    first = next((item["release_id"] for item in releases if item["published_at"] < now - max(periods)), 0)
    for item in releases:
        if item["release_id"] >= first and item["repeats_release_id"]:
            first = min(first, item["repeats_release_id"])
    expiry.releases = sum(item["release_id"] < first for item in releases)
    expiry.first_release_id = first if expiry.releases else None


def _apply(database: Database, workspace: Workspace, now: datetime, expiry: Expiry) -> None:
    expiry.status = "nothing_due" if expiry.is_empty else "expired"
    if not expiry.is_empty:
        note_unfinished(workspace, expire=now.isoformat(), history=bool(expiry.releases))
        hold_checkpoints(database)
    with database.transaction():
        if not any(item.waiting for item in expiry.sources.values()):
            record_step(database, workspace, "expire")
        if expiry.is_empty:
            return
        for source in (source for source in workspace.sources if expiry.sources[source.name].events):
            note_expired(database, workspace, source, DOOMED)
        _remove_lines(database)
        for source in workspace.sources:
            own = expiry.sources[source.name]
            if own.quarantine or own.raw:
                _remove_text(database, source, now)
            if own.quarantine or own.raw or own.events:
                details = {"quarantine": own.quarantine, "raw": own.raw, "events": own.events}
                sealed = {"sealed_before": own.sealed_before.isoformat()} if own.sealed_before else {}
                decide(database, workspace, "expire", None, source=source.name, details=details | sealed)
        if expiry.first_release_id:
            _remove_history(database, expiry.first_release_id)
            decide(database, workspace, "expire", None, details={"first_release_id": expiry.first_release_id})
        empty_models(database, workspace)


def _remove_lines(database: Database) -> None:
    database.execute("insert into facts.sealed_rows by name from sealing")
    database.execute("insert into facts.expired_records select batch_id, count(*) from doomed group by batch_id")
    sources = [records_table(name) for (name,) in database.table("select distinct source from doomed")[1]]
    for table in [*sources, "facts.rejects"]:
        with amending(database, table, DOOMED):
            editable(database, table).delete(DOOMED)


def _remove_text(database: Database, source: Source, now: datetime) -> None:
    """Rows are added again without their text, since an update would hold all of the old text in memory."""
    for table, old in _old_text(source, now).items():
        bare = _BARE_VERDICT if table == "facts.rejects" else "cast(null as varchar) as raw"
        database.execute(
            f"create or replace temp table bared as select batch_id, line from {table} where {old} and raw is not null"
        )
        chosen = "(batch_id, line) in (select batch_id, line from bared)"
        with amending(database, table, chosen):
            stored = editable(database, table)
            stored.insert(f"select * replace ({bare}) from {table} where {chosen} and raw is not null")
            stored.delete(f"{chosen} and raw is not null")


def _remove_history(database: Database, first: int) -> None:
    old = statement(__file__, "old_history")
    database.execute(f"delete from facts.published_rows where rowid in ({old})", {"release_id": first})
    database.execute("update facts.published_rows set causes = null where release_id <= ?", [first])
    database.execute("delete from facts.releases where release_id < ?", [first])
