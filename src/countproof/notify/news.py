"""Turns what the warehouse has recorded since the last look into alerts.

Alerts come from the facts and not from a run's memory, so what a run recorded before it died is still told.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import groupby

from countproof.checks.advice import describe, open_findings
from countproof.checks.measure import finding_key
from countproof.checks.model import CheckResult, Finding
from countproof.checks.recorded import recorded_checks
from countproof.checks.suites import load_checks
from countproof.contracts.model import digest
from countproof.errors import CountproofError
from countproof.notify.outbox import Alert, Attempt, Outbox, Seen
from countproof.warehouse.database import Database, Row
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import statement
from countproof.words import first_lines
from countproof.workspace import Workspace

#: Who hears of a crash. The default checks on the pipeline itself have this owner too.
OPERATOR = "Data Engineering"

_RUNBOOKS = "docs/runbooks.md"
_SHOWN = 5
_EFFECTS = {
    "block": ("blocks the release", "Nothing is published until it is cleared or waived. The last release stays."),
    "hold": ("holds a batch", "The batch is kept out until it is waived, and its days are marked degraded."),
    "degrade": ("degrades some days", "The days concerned are marked degraded."),
    "alert": ("failed", "It does not stop the release."),
}


def mark_start(workspace: Workspace, outbox: Outbox) -> None:
    """Leave out what came before alerts were set up, and step back if a restore has taken the warehouse back."""
    if not workspace.warehouse_file.exists():
        outbox.seen = Seen(0, 0, set())
        return
    with open_warehouse(workspace) as database:
        check_run_id, release_id = _latest(database)
        outbox.seen = seen = outbox.seen or Seen(check_run_id, release_id, set(_reasons(database)))
        seen.check_run_id, seen.release_id = min(seen.check_run_id, check_run_id), min(seen.release_id, release_id)


def add_news(workspace: Workspace, outbox: Outbox) -> None:
    if not workspace.warehouse_file.exists():
        return
    with open_warehouse(workspace) as database:
        (check_run_id, release_id), reasons = _latest(database), _reasons(database)
        seen = outbox.seen or Seen(check_run_id - 1, release_id - 1, set(reasons))
        alerts, failing, descriptions = [], seen.failing, cache(lambda: _descriptions(workspace))
        runs = "select check_run_id, checked_at from facts.check_runs where check_run_id > ? order by 1"
        for run_id, checked_at in database.table(runs, [seen.check_run_id])[1]:
            known, failing = failing, set()
            for result in recorded_checks(database, run_id).results:
                findings = {_key(result, finding): finding for finding in open_findings(result)}
                failing |= findings.keys()
                if new := [finding for key, finding in findings.items() if key not in known]:
                    alerts.append(_failure(result, descriptions().get(result.check), new, checked_at))
        alerts += _new_reasons(workspace, [row for key, row in reasons.items() if key not in seen.reasons])
        alerts += _restated(database.rows(statement(__file__, "restated_days"), [seen.release_id]), workspace.now)
    outbox.alerts += alerts
    outbox.seen = Seen(check_run_id, release_id, seen.reasons | reasons.keys(), failing)


def add_crash(outbox: Outbox, attempt: Attempt, crash: str | None) -> None:
    """A job that crashes the same way every night is told of once, until it has finished again."""
    if crash is None:
        outbox.crashes = {job: how for job, how in outbox.crashes.items() if attempt.job not in (job, "run")}
    elif outbox.crashes.get(attempt.job) != crash:
        outbox.crashes[attempt.job] = crash
        lines = [crash, "Analysts still see a whole, checked release, if there was one."]
        title = f"countproof {attempt.job} crashed"
        outbox.alerts.append(Alert("crash", OPERATOR, title, lines, f"{_RUNBOOKS}#crashed", attempt.clock))


def _latest(database: Database) -> tuple[int, int]:
    return (
        database.next_id("facts.check_runs", "check_run_id") - 1,
        database.next_id("facts.releases", "release_id") - 1,
    )


def _reasons(database: Database) -> dict[tuple[str, str], Row]:
    return {(row["source"], row["reason"]): row for row in database.rows(statement(__file__, "quarantine_reasons"))}


def _key(result: CheckResult, finding: Finding) -> str:
    return digest([result.action, result.status, *map(str, finding_key(result.check, finding))])[:16]


def _descriptions(workspace: Workspace) -> dict[str, str]:
    """The first sentence of each check's description, unless the checks cannot be read."""
    with suppress(CountproofError):
        return {item.name: re.split(r"(?<=\.)\s", item.description.strip())[0] for item in load_checks(workspace)}
    return {}


def _failure(result: CheckResult, description: str | None, findings: Sequence[Finding], at: datetime) -> Alert:
    kind = "block" if result.blocks else result.action
    effect, meaning = _EFFECTS[kind]
    found = [f"The check crashed at {result.error}"] if result.error else [describe(_inert(item)) for item in findings]
    lead = [description] if description and not result.error else []
    lines = [*lead, *first_lines(found, _SHOWN), f"Wanted: {result.threshold}. {result.reason}", meaning]
    return Alert(kind, result.owner, f"{result.check} {effect}", lines, result.runbook or _RUNBOOKS, at)


def _inert(finding: Finding) -> Finding:
    """A producer names itself. Take out whatever a chat or mail client could make into markup, a mention or a link."""

    def plain(text: object) -> str:
        return re.sub(r"[^\w .()-]", "?", str(text)[:60])

    subject = {name: plain(value) for name, value in finding.subject.items()}
    if "producer" in subject:
        subject["producer"] = re.sub(r"\.(?=[^\W\d])", "\N{ONE DOT LEADER}", subject["producer"])
    return replace(finding, source=finding.source and plain(finding.source), subject=subject)


def _new_reasons(workspace: Workspace, rows: Sequence[Row]) -> Iterator[Alert]:
    owners: dict[str, str | None] = {}
    with suppress(CountproofError):  # With a broken contract the alert takes the default route.
        owners = {source.name: source.owner for source in workspace.sources} if rows else {}
    for source, own in groupby(rows, lambda row: row["source"]):
        lines = [f"{row['reason']}: {row['records']:,} kept out, first in batch {row['batch_id']}" for row in own]
        title, kind = f"{source} has a new reason for quarantine", "new_quarantine_reason"
        yield Alert(kind, owners.get(source), title, lines, f"{_RUNBOOKS}#{kind}", workspace.now)


def _restated(rows: Sequence[Row], at: datetime) -> Iterator[Alert]:
    def line(row: Row) -> str:
        days = (
            row["first_day"] if row["days"] == 1 else f"{row['days']:,} days, {row['first_day']} to {row['last_day']}"
        )
        return f"{row['relation']}: {days} ({', '.join(cause.strip() for cause in row['causes'])})"

    for (release_id, owner), own in groupby(rows, lambda row: (row["release_id"], row["owner"])):
        lines = [*first_lines([line(row) for row in own], _SHOWN), "The old and new figures are in metric_changes."]
        yield Alert("restated", owner, f"release {release_id} restates mature days", lines, f"{_RUNBOOKS}#restated", at)
