"""The closing summary of a run: what landed, what was kept out, what failed, what went out and what to do next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from typing import TYPE_CHECKING

from countproof.checks.advice import describe, open_findings, ways_out
from countproof.cli.terminal import printable
from countproof.words import counted, first_lines

if TYPE_CHECKING:
    from countproof.build.build import Built
    from countproof.checks.model import Checked
    from countproof.landing.register import Landed
    from countproof.publishing.publish import Published
    from countproof.publishing.run import Run
    from countproof.workspace import Workspace

_EFFECTS = {"block": "BLOCKS", "hold": "holds", "degrade": "degrades", "alert": "alert"}
_SHOWN = 3


def summary(run: Run, workspace: Workspace) -> str:
    sections = {
        "Landed": _landed(run.landed, run.outcomes) if run.landed else (),
        "Built": _built(run.built) if run.built else (),
        "Checked": check_lines(run.checked) if run.checked else (),
        "Published": _published(run.published) if run.published else (),
        "Notes": run.notes,
        "Next": _next(run, workspace),
    }
    return "\n".join(line for title, lines in sections.items() for line in section(title, lines))


def section(title: str, lines: Iterable[str]) -> Iterator[str]:
    for index, line in enumerate(lines):
        yield f"{'' if index else title:<11}{printable(line)}"


def _landed(landed: Landed, outcomes: dict[str, int] | None) -> Iterator[str]:
    batches = landed.batches
    if batches:
        ids = (
            f"batch {batches[0].batch_id}"
            if len(batches) == 1
            else f"batches {batches[0].batch_id}-{batches[-1].batch_id}"
        )
        yield f"{counted(len(batches), 'file')} ({ids}), {counted(sum(batch.records for batch in batches), 'record')}"
    else:
        yield "Nothing new" + (f" in {counted(landed.unchanged, 'file')}" if landed.unchanged else "")
    if outcomes:
        yield ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())
    if reasons := sum((Counter(batch.rejected) for batch in batches), Counter()):
        yield "Kept out: " + ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
    yield from first_lines(
        [f"Refused {item.path} (batch {item.batch_id}): {item.refusal}" for item in batches if item.refusal]
    )
    yield from first_lines(
        [
            f"{item.path} has new bytes since batch {item.replaces_batch_id}"
            for item in batches
            if item.replaces_batch_id
        ]
    )
    yield from first_lines(
        [f"Skipped {item.path}: its bytes landed as batch {item.batch_id}" for item in landed.skipped]
    )
    yield from first_lines([f"Did not read {item.path}: {item.why}" for item in landed.unread])


def _built(built: Built) -> Iterator[str]:
    how = f"whole, because {built.why_whole}" if built.why_whole else "from what is new"
    passed = built.tests - len(built.failed_tests)
    yield f"{counted(built.models, 'model')}, {how}; {passed} of {counted(built.tests, 'dbt test')} passed"
    if built.regenerated:
        yield f"Generated {counted(len(built.regenerated), 'file')} again from the contracts: commit the change"


def check_lines(checked: Checked) -> Iterator[str]:
    counts = Counter(result.status for result in checked.results)
    words = {
        "pass": "passed",
        "fail": "failed",
        "error": "crashed",
        "waived": "waived",
        "no_data": "had nothing to measure",
    }
    yield ", ".join(f"{counts[status]} {word}" for status, word in words.items() if counts[status])  # type: ignore[index]
    failed = [result for result in checked.results if result.has_failed]
    for result in sorted(failed, key=lambda result: list(_EFFECTS).index(result.action)):
        effect = _EFFECTS["block" if result.blocks else result.action]
        yield f"{effect:<9}{result.check} ({result.owner}), wants {result.threshold}"
        details = [f"crashed at {result.error}"] if result.error else map(describe, open_findings(result))
        yield from first_lines([f"{'':<11}{detail}" for detail in details], _SHOWN, " " * 11)
        if result.runbook and result.action != "alert":
            yield f"{'':<11}see {result.runbook}"


def _published(published: Published) -> Iterator[str]:
    standing = f"Release {published.release_id} stays in place." if published.release_id else "There is no release yet."
    if published.status == "published":
        yield f"Release {published.release_id}, {counted(published.metrics, 'metric')}, in published/metrics.duckdb"
        if published.changed_days:
            changed = counted(published.changed_days, "published figure")
            yield f"{changed} changed, {published.restated_days:,} on mature days: see metric_changes"
    else:
        why = {
            "blocked": "a check blocks",
            "unchanged": "nothing has changed",
            "rolled_back": "nothing is new since the rollback",
        }
        yield f"Nothing, because {why[published.status]}. {standing}"


def advice_lines(checked: Checked, today: date) -> Iterator[str]:
    """How to clear what blocks, holds or degrades."""
    for result in checked.results:
        if result.has_failed and result.action != "alert":
            findings = open_findings(result)
            yield f"To clear {result.check}{f', for the first of {len(findings):,}' * (len(findings) > 1)}, one of:"
            yield from (f"  {way}" for way in ways_out(result, findings[0], today))


def _next(run: Run, workspace: Workspace) -> Iterator[str]:
    if not workspace.sources:
        yield "There is no contract yet. Write one in contracts/, or draft one with `countproof init --from FILE`."
    elif run.is_blocked:
        yield from advice_lines(run.checked, workspace.now.date()) if run.checked else ()
        yield "Then run again. `countproof status` shows the details."
    elif run.published:
        if run.checked and any(result.has_failed for result in run.checked.results):
            yield "`countproof status` shows what was kept out, and how to mend it."
        if metric := next((item for source in workspace.sources for item in source.metrics if not item.is_draft), None):
            yield f'countproof query "from {metric.relation} order by day desc limit 7"'
    else:
        yield f"countproof {'publish' if run.checked else 'check' if run.built else 'build'}"
