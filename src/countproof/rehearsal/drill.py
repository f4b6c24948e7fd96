"""`drill`: gives a scratch copy some weeks of ordinary days, then a bad day for each fault, and sees what fires.

Each fault has a batch and a day of its own, so that one build serves them all. A clean day follows them, and a check
that also fires on that one has caught nothing.
"""

import json
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal

from countproof.build.dbt import start_dbt
from countproof.checks import expectations, gate
from countproof.checks.model import CheckResult, Finding
from countproof.checks.suites import load_checks
from countproof.contracts.model import Source
from countproof.documents import suggestion
from countproof.errors import CountproofError
from countproof.landing.paths import Record
from countproof.progress import Progress
from countproof.rehearsal import FAULTS
from countproof.rehearsal.events import Maker, copied, noon
from countproof.rehearsal.faults import Faults, NotApplicable, Untried, backfill_age
from countproof.rehearsal.scratch import deliver, land_inbox, scratch_copy
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import statement
from countproof.workspace import Workspace

#: Drift checks need two weeks to compare with.
_HISTORY_DAYS = 15
#: The history, the faults, the clean day, and one more so that the clean day is over.
_DAYS = _HISTORY_DAYS + len(FAULTS) + 2
_CLEAN = _DAYS - 2
_ADVICE = {
    "unknown_field": "It was retained, and nobody was told. Set `unknown_fields: quarantine`, or check that column.",
    "reused_key": "Check entity_quality.created_twice.",
    "late_backfill": "Check batch_quality.late_rate.",
    "changed_unit": "Give the field a `maximum`, or check scale_drift.factor.",
    "shifted_population": "Check category_drift.shift.",
}


@dataclass(frozen=True)
class Catch:
    #: A check's name, or `contract`.
    guard: str
    #: The check's action, or what became of the records.
    effect: str


@dataclass
class Trial:
    source: str
    fault: str
    status: Literal["caught", "gap", "not_applicable", "untried", "skipped"]
    #: What was done to the data.
    made: str = ""
    caught_by: list[Catch] = field(default_factory=list)
    advice: str = ""
    records: list[Record] = field(default_factory=list, repr=False)

    @property
    def is_failure(self) -> bool:
        return self.status in ("gap", "untried")

    @property
    def day_number(self) -> int:
        return _HISTORY_DAYS + FAULTS.index(self.fault)


@dataclass
class Drilled:
    passed: bool
    trials: list[Trial]


@dataclass
class _Seen:
    """What one build of the scratch copy showed."""

    #: By source and number of the day.
    batches: dict[tuple[str, int], int]
    findings: list[tuple[CheckResult, Finding]]
    kept_out: list[dict[str, object]]

    def placeless(self, source: str) -> dict[str, Catch]:
        """The findings that name neither a batch nor a day, such as a failed dbt test."""
        found = (pair for pair in self.findings if not (pair[1].batch_id or pair[1].day))
        return {_key(*pair): _catch(*pair) for pair in found if pair[1].source in (None, source)}

    def about(self, source: str, number: int, day: date) -> dict[str, Catch]:
        batch_id = self.batches.get((source, number))
        return {
            _key(result, finding): _catch(result, finding)
            for result, finding in self.findings
            if finding.source in (None, source)
            and (finding.batch_id == batch_id if finding.batch_id else finding.day == day)
        }


def _key(result: CheckResult, finding: Finding) -> str:
    return json.dumps([result.check, finding.subject], sort_keys=True)


def _catch(result: CheckResult, finding: Finding) -> Catch:
    return Catch(f"{result.check}: {test}" if (test := finding.subject.get("test")) else result.check, result.action)


def drill(workspace: Workspace, source: str | None = None, skip: Collection[str] = ()) -> Drilled:
    names = [item.name for item in workspace.sources]
    if not names:
        raise CountproofError("There is no contract to drill. Draft one with `countproof init --from FILE`.")
    if source and source not in names:
        raise CountproofError(f"No contract defines the source '{source}'. {suggestion(source, names)}")
    sources = [item for item in workspace.sources if source in (None, item.name)]
    load_checks(workspace)
    earliest = max((item.earliest + backfill_age(item)).date() + timedelta(days=2) for item in sources)
    first = max(workspace.now.date() - timedelta(days=_DAYS), earliest)
    days = [first + timedelta(days=number) for number in range(_DAYS)]

    with scratch_copy(workspace, workspace.now) as scratch, scratch.writing():
        ordinary: dict[str, list[list[Record]]] = {}
        trials: list[Trial] = []
        with workspace.progress.task("Making up events"):
            for item in sources:
                ordinary[item.name] = []
                trials += _prepare(item, days, skip, ordinary[item.name])
        expectations.preload()
        run = _Nights(scratch, days, ordinary)
        tried = [trial for trial in trials if trial.records]
        seen = run.see(tried)
        for trial in tried:
            trial.caught_by = _catches(trial, seen, days)
        # A check with no batch or day could have fired for any fault, or for none. Only more builds can tell.
        if doubtful := [trial for trial in tried if not trial.caught_by and seen.placeless(trial.source)]:
            clean = run.see([])
            for trial in doubtful:
                usual = clean.placeless(trial.source)
                if seen.placeless(trial.source).keys() - usual.keys():
                    alone = run.see([trial]).placeless(trial.source)
                    trial.caught_by = [catch for key, catch in alone.items() if key not in usual]
    for trial in tried:
        trial.status, trial.advice = ("caught", "") if trial.caught_by else ("gap", _ADVICE.get(trial.fault, ""))
    return Drilled(not any(trial.is_failure for trial in trials), trials)


def _prepare(
    source: Source, days: Sequence[date], skip: Collection[str], ordinary: list[list[Record]]
) -> Iterator[Trial]:
    """Fill `ordinary` with each day's valid records, and give each fault with its version of its day."""
    faults = Faults(Maker(source, noon(days[-1] + timedelta(days=1))))
    made = [faults.ordinary(day) for day in days]
    ordinary += [[copied(item.record) for item in day] for day in made]
    for number, fault in enumerate(FAULTS, _HISTORY_DAYS):
        if fault in skip:
            yield Trial(source.name, fault, "skipped")
            continue
        try:
            bad = getattr(faults, fault)(days[number], made[number])
        except NotApplicable as why:
            yield Trial(source.name, fault, "not_applicable", str(why))
        except Untried:
            advice = "Too few valid events could be made up. Give the events `examples`, with their optional fields."
            yield Trial(source.name, fault, "untried", advice=advice)
        else:
            yield Trial(source.name, fault, "gap", bad.made, records=bad.records)


def _catches(trial: Trial, seen: _Seen, days: Sequence[date]) -> list[Catch]:
    batch_id = seen.batches[trial.source, trial.day_number]
    kept_out = [
        Catch("contract", f"{row['records']} kept out as {row['reason']}")
        for row in seen.kept_out
        if row["batch_id"] == batch_id
    ]
    usual = seen.about(trial.source, _CLEAN, days[_CLEAN])
    fired = seen.about(trial.source, trial.day_number, days[trial.day_number])
    return list(dict.fromkeys([*kept_out, *(catch for key, catch in fired.items() if key not in usual)]))


@dataclass
class _Nights:
    scratch: Workspace
    days: Sequence[date]
    ordinary: dict[str, list[list[Record]]]

    def see(self, trials: Sequence[Trial]) -> _Seen:
        """From an empty warehouse, land every day on its evening, with these faults; then build and check."""
        scratch = self.scratch
        scratch.warehouse_file.unlink(missing_ok=True)
        with start_dbt(scratch) as dbt:
            batches = self._land(trials)
            gate.build_with_holds(scratch, dbt)
        results = gate.check(scratch).results
        if errors := [f"{result.check}: {result.error}." for result in results if result.status == "error"]:
            raise CountproofError(
                "\n".join([*errors, "A check that crashes proves nothing. Mend it, and drill again."])
            )
        with open_warehouse(scratch) as database:
            kept_out = database.rows(statement(__file__, "kept_out"))
        return _Seen(batches, [(result, finding) for result in results for finding in result.findings], kept_out)

    def _land(self, trials: Sequence[Trial]) -> dict[tuple[str, int], int]:
        scratch, progress = self.scratch, self.scratch.progress
        bad = {(trial.source, trial.day_number): trial.records for trial in trials}
        batches = {}
        with progress.task("Landing files", len(self.days)) as advance:
            scratch.progress = Progress()
            for number, day in enumerate(self.days):
                for source, records in self.ordinary.items():
                    deliver(scratch, source, f"{number:02}", bad.get((source, number), records[number]))
                if number >= _HISTORY_DAYS - 1:
                    scratch.now = noon(day) + timedelta(hours=11)
                    for batch in land_inbox(scratch).batches:
                        batches[batch.source, number] = batch.batch_id
                    shutil.rmtree(scratch.root / "inbox", ignore_errors=True)
                advance(1)
            scratch.progress = progress
        return batches
