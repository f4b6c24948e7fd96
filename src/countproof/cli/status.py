"""The command that says where a workspace stands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from countproof.checks.advice import describe
from countproof.cli.command import Call, command
from countproof.cli.summary import section
from countproof.cli.terminal import table
from countproof.words import counted

if TYPE_CHECKING:
    from countproof.questions.status import Problem, Status

_TITLES = {"block": "BLOCKED", "hold": "Held", "degrade": "Degraded", "alert": "Alerts"}
_FAILURES, _ROWS = 3, 10


@command("Nightly", clock=True)
def status(call: Call) -> None:
    """Show what is published, what is wrong, and the command that would clear it.

    \b
    countproof status
    """
    from countproof import api

    result = api.status(call.workspace)
    call.report(result, _text, failed=result.is_blocked)


def _text(result: Status) -> str:
    sections = {"Running": _running(result), "Release": _release(result)}
    for effect, title in _TITLES.items():
        problems = [problem for problem in result.problems if problem.effect == effect]
        sections[title] = iter([line for problem in problems for line in _problem(problem)])
    sections |= {"Pending": _pending(result), "Quarantine": _quarantine(result), "Conflicts": _conflicts(result)}
    sections |= {"Deprecated": _deprecated(result), "Next": _next(result)}
    return "\n".join(line for title, lines in sections.items() for line in section(title, lines))


def _more(total: int, shown: int, where: str = "--json") -> list[str]:
    return [f"and {total - shown:,} more: see {where}"] if total > shown else []


def _running(result: Status) -> Iterator[str]:
    if result.is_running:
        yield "A run, or another countproof command, is at work in this workspace."


def _release(result: Status) -> Iterator[str]:
    if not (release := result.release):
        landed = f" {counted(result.batches, 'batch has', 'batches have')} landed."
        yield "None yet." if result.is_running else f"None yet.{landed}"
        return
    when = f"{release.release_id}, published {release.published_at:%Y-%m-%d %H:%M} UTC"
    if release.repeats_release_id:
        yield f"{when}: a rollback to release {release.repeats_release_id}"
        yield "It stands until a new batch, decision or definition comes."
    elif result.is_running:
        yield when
    else:
        yield f"{when}, from {release.through_batch_id:,} of {counted(result.batches, 'batch', 'batches')}"
    if not result.problems and not result.is_running:
        yield "No check fails."


def _problem(problem: Problem) -> Iterator[str]:
    yield f"{problem.check} ({problem.owner}), wants {problem.threshold}"
    for failure in problem.failures[:_FAILURES]:
        yield f"  {'crashed' if problem.error else describe(failure.finding)}"
        if problem.effect != "alert" or problem.error:
            yield from (f"    {'or' if index else '->'} {way}" for index, way in enumerate(failure.ways_out))
    yield from (f"  {line}" for line in _more(len(problem.failures), _FAILURES))
    if problem.runbook:
        yield f"  see {problem.runbook}"


def _pending(result: Status) -> Iterator[str]:
    yield from result.stale
    for entry in result.pending_decisions[-_ROWS:]:
        yield f"Decision {entry.decision_id} is in no release yet: {entry.what} ({entry.decided_by})"
    yield from _more(len(result.pending_decisions), _ROWS, "`countproof decisions`")


def _short(text: str | None) -> str | None:
    """A name from a quarantined record can be of any length."""
    return f"{text[:37]}..." if text and len(text) > 40 else text


def _quarantine(result: Status) -> Iterator[str]:
    if not (groups := result.quarantine[:_ROWS]):
        return
    yield counted(result.quarantined, "record")
    rows = [
        (
            *(item.records, item.source, item.reason, _short(item.field), _short(item.producer), item.schema_version),
            "-".join(map(str, sorted({item.first_batch_id, item.last_batch_id}))),
        )
        for item in groups
    ]
    yield from table(("records", "source", "reason", "field", "producer", "version", "batches"), rows).split("\n")
    yield from _more(result.quarantine_groups, _ROWS, "`countproof query --warehouse 'from quarantine'`")
    for way_out in dict.fromkeys(item.way_out for item in groups):
        yield f"-> {way_out} ({', '.join(dict.fromkeys(item.reason for item in groups if item.way_out == way_out))})"


def _conflicts(result: Status) -> Iterator[str]:
    if not result.open_conflicts:
        return
    yield f"{result.open_conflicts:,} open. --keep either record of a pair to settle it."
    for item in result.conflicts[:_FAILURES]:
        yield f"{item.other} differs from the accepted {item.accepted} in {item.field}"
        yield f"  -> {item.way_out}"
    yield from _more(result.open_conflicts, _FAILURES, "`countproof query --warehouse 'from conflicts'`")


def _deprecated(result: Status) -> Iterator[str]:
    for use in result.deprecated[:_ROWS]:
        what = f"{use.event_type} version {use.schema_version}"
        yield (
            f"{use.producer or use.source} sends {f'{use.field} in ' if use.field else ''}{what}: "
            f"{counted(use.events, 'event')}, the last landed on {use.last_landed}"
        )
    yield from _more(len(result.deprecated), _ROWS)


def _next(result: Status) -> Iterator[str]:
    if result.is_running:
        yield "Ask again when it ends, for the checks and the quarantine."
    elif result.is_blocked:
        yield "Clear what blocks, unless a pending change does, then `countproof run`. Try a correction with --dry-run."
    elif result.stale or result.pending_decisions or not result.release:
        yield "countproof run"
