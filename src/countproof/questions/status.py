"""Where a workspace stands, and what would clear each problem. It reads small tables and loads no contract."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime

from countproof.build.plan import definition_files, last_build
from countproof.checks.advice import open_findings, ways_out
from countproof.checks.model import ACTIONS, Action, Finding
from countproof.checks.recorded import last_check_run, recorded_checks
from countproof.checks.suites import checks_hash
from countproof.corrections.history import Entry, entries
from countproof.corrections.standing import standing_rejects, withdrawals
from countproof.errors import CountproofError
from countproof.warehouse.database import Database, Row
from countproof.warehouse.decisions import last_batch_id
from countproof.warehouse.opening import open_published, open_warehouse
from countproof.warehouse.schema import records_table, statement
from countproof.workspace import Workspace

#: No contract can make these valid.
_BEYOND_REPLAY = {
    "record_too_large": "Have the producer send smaller records",
    "malformed_record": "Have the producer send them again",
    "beyond_retention": "Nothing: their days are sealed",
}


@dataclass(frozen=True)
class Release:
    release_id: int
    published_at: datetime
    through_batch_id: int
    #: For a rollback, the release whose figures it has.
    repeats_release_id: int | None


@dataclass(frozen=True)
class Failure:
    finding: Finding
    #: Any one of these would clear it.
    ways_out: list[str]


@dataclass(frozen=True)
class Problem:
    """A check that failed when they were last judged."""

    check: str
    effect: Action
    owner: str
    threshold: str
    runbook: str | None
    error: str | None
    failures: list[Failure]


@dataclass(frozen=True)
class Quarantined:
    source: str
    reason: str
    field: str | None
    producer: str | None
    schema_version: int | None
    records: int
    first_batch_id: int
    last_batch_id: int
    way_out: str


@dataclass(frozen=True)
class Conflict:
    source: str
    event_id: str
    #: The first that differs.
    field: str
    #: Each as BATCH_ID:LINE.
    accepted: str
    other: str
    #: Accepts the other record. With `--keep` and the accepted one, it settles the conflict as it stands.
    way_out: str


@dataclass(frozen=True)
class DeprecatedUse:
    source: str
    producer: str | None
    event_type: str
    schema_version: int
    #: None where the version itself is deprecated.
    field: str | None
    events: int
    last_landed: date


@dataclass
class Status:
    #: Another command holds the workspace, so only `release` is filled in.
    is_running: bool = False
    #: What analysts see.
    release: Release | None = None
    batches: int = 0
    is_blocked: bool = False
    checked_at: datetime | None = None
    #: The gravest first.
    problems: list[Problem] = field(default_factory=list)
    #: Why a run is due, and the decisions that no release reflects yet.
    stale: list[str] = field(default_factory=list)
    pending_decisions: list[Entry] = field(default_factory=list)
    #: Counts of all, then the 100 largest groups. Unlike the rest, this reflects what has not been built.
    quarantined: int = 0
    quarantine_groups: int = 0
    quarantine: list[Quarantined] = field(default_factory=list)
    #: The count of all, then the first 10.
    open_conflicts: int = 0
    conflicts: list[Conflict] = field(default_factory=list)
    deprecated: list[DeprecatedUse] = field(default_factory=list)


def status(workspace: Workspace) -> Status:
    result = Status(is_running=_is_running(workspace))
    if result.is_running and workspace.published_file.exists():
        with open_published(workspace) as published:
            result.release = _last_release(published, "releases")
    if result.is_running or not workspace.warehouse_file.exists():
        return result
    with open_warehouse(workspace) as database:
        result.release = _last_release(database, "facts.releases")
        result.batches = last_batch_id(database)
        if run := last_check_run(database):
            result.is_blocked, result.checked_at = run["is_blocked"], run["checked_at"]
            result.problems = _problems(database, run, workspace.now.date())
        result.stale = list(_stale(workspace, database, run, result))
        result.pending_decisions = [entry for entry in entries(database) if entry.release_id is None]
        _add_quarantine(database, result)
        if _has_models(database):
            _add_conflicts(database, result)
            result.deprecated = [
                DeprecatedUse(**row) for row in database.rows(statement(__file__, "status_deprecated"))
            ]
    return result


def _is_running(workspace: Workspace) -> bool:
    """Between a run's steps the warehouse is free, but it tells half a story, and a reader would hold up the run."""
    if not workspace.warehouse_file.exists():
        return False
    try:
        with suppress(OSError), workspace.writing():  # A read-only copy cannot be locked, and has no run.
            pass
    except CountproofError:
        return True
    return False


def _last_release(database: Database, table: str) -> Release | None:
    columns = ", ".join(Release.__dataclass_fields__)
    rows = database.rows(f"select {columns} from {table} order by release_id desc limit 1")
    return Release(**rows[0]) if rows else None


def _has_models(database: Database) -> bool:
    return all(database.has("main", name) for name in ("admissions", "all_repeats", "field_quality"))


def _problems(database: Database, run: Row, today: date) -> list[Problem]:
    problems = [
        Problem(
            result.check,
            "block" if result.blocks else result.action,
            result.owner,
            result.threshold,
            result.runbook,
            result.error,
            [Failure(finding, ways_out(result, finding, today)) for finding in open_findings(result)],
        )
        for result in recorded_checks(database, run["check_run_id"]).results
        if result.has_failed
    ]
    return sorted(problems, key=lambda problem: ACTIONS.index(problem.effect))


def _stale(workspace: Workspace, database: Database, run: Row | None, result: Status) -> Iterator[str]:
    build = last_build(database)
    if build is None:
        yield "Nothing has been built yet"
    elif build["status"] == "started":
        yield "The last build did not finish, or was made with plain dbt"
    else:
        if (first := build["through_batch_id"] + 1) <= result.batches:
            landed = f"Batch {first} has" if first == result.batches else f"Batches {first}-{result.batches} have"
            yield f"{landed} landed since the last build"
        if build["details"].get("files") not in (None, definition_files(workspace)):
            yield "A contract, a model or a seed has changed since the last build"
        if not run or run["build_id"] != build["build_id"]:
            yield "The last build has not been checked"
        elif run["checks_hash"] != checks_hash(workspace):
            yield "A check has changed since they were last judged"
        elif not run["is_blocked"] and run["through_batch_id"] > getattr(result.release, "through_batch_id", -1):
            yield "The last build has passed its checks and has not been published"
    if result.release and not workspace.published_file.exists():
        yield "published/metrics.duckdb is missing"


def _add_quarantine(database: Database, result: Status) -> None:
    withdrawn = ", ".join(map(str, [0, *withdrawals(database)]))
    rejects = f"from ({standing_rejects()}) where batch_id not in ({withdrawn})"
    for row in database.rows(f"with rejects as ({rejects}) {statement(__file__, 'status_quarantine')}"):
        result.quarantined, result.quarantine_groups = row.pop("all_records"), row.pop("all_groups")
        scope = f" --batch {row['last_batch_id']}" if row["first_batch_id"] == row["last_batch_id"] else ""
        way_out = _BEYOND_REPLAY.get(row["reason"], f"Mend the contract, then `countproof replay{scope}`")
        result.quarantine.append(Quarantined(**row, way_out=way_out))


def _add_conflicts(database: Database, result: Status) -> None:
    rows = database.rows(statement(__file__, "status_conflicts"))
    ids: dict[tuple[int, int], str] = {}
    for source in {row["source"] for row in rows}:
        batches, lines = (", ".join(str(row[name]) for row in rows) for name in ("batch_id", "line"))
        where = f"batch_id in ({batches}) and line in ({lines})"
        found = database.table(f"select batch_id, line, event_id from {records_table(source)} where {where}")[1]
        ids |= {(batch_id, line): event_id for batch_id, line, event_id in found}
    for row in rows:
        result.open_conflicts = row["all_conflicts"]
        if (event_id := ids.get((row["batch_id"], row["line"]))) is not None:
            accepted, other = f"{row['accepted_batch_id']}:{row['accepted_line']}", f"{row['batch_id']}:{row['line']}"
            options, named = f"--keep {other} --reason '...'", shlex.quote(event_id)
            command = f"{options} -- {named}" if event_id.startswith("-") else f"{named} {options}"
            conflict = Conflict(row["source"], event_id, row["field"], accepted, other, f"countproof resolve {command}")
            result.conflicts.append(conflict)
