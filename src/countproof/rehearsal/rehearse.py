"""`test`: lints, looks for drift, judges examples, and takes sample events through a whole night in a scratch copy."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from countproof.build.dbt import Dbt, Node, start_dbt
from countproof.build.plan import last_build
from countproof.checks import expectations, gate
from countproof.checks.model import Checked
from countproof.checks.suites import load_checks
from countproof.contracts.model import Event, Source
from countproof.contracts.policy import place_of
from countproof.errors import CountproofError, DefinitionError, Place
from countproof.landing.envelope import Router
from countproof.landing.paths import Record
from countproof.landing.shape import Shape
from countproof.lifecycle.use import require_allowed_uses, require_impersonal
from countproof.publishing.publish import publish
from countproof.rehearsal.cases import Case, failures
from countproof.rehearsal.events import VARIANTS, Maker, copied
from countproof.rehearsal.scratch import deliver, land_inbox, scratch_copy
from countproof.review.lint import lint
from countproof.review.parts import event_keys
from countproof.start.generate import out_of_date
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import statement
from countproof.workspace import Workspace

SAMPLES = "samples"
_DAYS = 3
#: The failures of dbt's tests are reported one by one, and not again as these checks.
_ABOUT_DBT = ("dbt_tests", "dbt_warnings")


@dataclass
class Tested:
    passed: bool
    cases: list[Case]


def rehearse(workspace: Workspace, *, make_up: bool = True) -> Tested:
    """`make_up` adds events made from the contracts to their examples and the files in samples/."""
    cases = failures("lint", lint(workspace)) or [Case("lint", "contracts")]
    try:
        sources = workspace.sources
    except DefinitionError:
        return Tested(False, [*cases, Case("build", "models", "skip", "The contracts must be mended first.")])
    stage = "generated"
    try:
        advice = "It is out of date with the contracts. Run `countproof generate`, and commit what changes."
        stale = [Case(stage, "out-of-date", "fail", advice, Place(name, 1)) for name in out_of_date(workspace)]
        cases += stale or [Case(stage, "files")]
        stage = "build"
        with scratch_copy(workspace, workspace.now) as scratch, scratch.writing(), start_dbt(scratch) as dbt:
            for source in sources:
                cases += _deliver(source, scratch, make_up)
            cases += _samples(workspace, scratch)
            for case in _night(scratch, dbt):
                cases.append(case)
                stage = {"build": "unit_tests", "unit_tests": "checks", "checks": "publish"}.get(case.stage, stage)
    except DefinitionError as error:
        known = {(case.place, case.name) for case in cases}
        cases += [case for case in failures(stage, error.faults) if (case.place, case.name) not in known]
    except CountproofError as error:
        file = re.search(r"[\w./-]+\.(sql|ya?ml|py|csv)\b", str(error))
        place = Place(file[0], 1) if file and (workspace.root / file[0]).is_file() else None
        cases.append(Case(stage, "could-not-run", "fail", str(error), place))
    return Tested(all(case.status != "fail" for case in cases), cases)


def _deliver(source: Source, scratch: Workspace, make_up: bool) -> Iterator[Case]:
    """Judge a contract's examples, and put the valid ones in the inbox with made-up events."""
    maker, router = Maker(source, scratch.now), Router(source)
    examples: list[Record] = []
    for event in source.events:
        records = [copied(record) for record in event.block.get("examples", ())]
        verdicts = maker.verdicts(records)
        for index, record in enumerate(records):
            name, place = f"{_label(source, event)} example {index + 1}", _place(source, event, "examples", index)
            if verdict := verdicts.get(index):
                why = f"{verdict[0]}{f' at {verdict[1]}' if verdict[1] else ''}"
                message = f"It would be quarantined: {why}. Mend the example or the contract."
                yield Case("examples", name, "fail", message, place)
            elif isinstance(shape := router.route(record), Shape) and shape.event is not event:
                message = f"It is a record of {shape.event.name} version {shape.event.major}. Move it there."
                yield Case("examples", name, "fail", message, place)
            else:
                examples.append(record)
                yield Case("examples", name, place=place)
    # Examples are often copies of each other, ids and all. In one file they would be a batch full of conflicts.
    by_id = {str(router.legible(record)["event_id"]): record for record in reversed(examples)}
    deliver(scratch, source.name, "~examples", reversed(by_id.values()))
    if not make_up:
        return
    days = [scratch.now.date() - timedelta(days=ago) for ago in range(_DAYS, 0, -1)]
    stories = max(VARIANTS, len(source.document.get("producers", ())))
    made = [item for day in days for item in maker.day(day, source.events, stories)]
    deliver(scratch, source.name, "~made-up", (item.record for item in made))
    for event in source.events:
        if not any(item.event is event for item in made) and not event.block.get("examples"):
            message = "No valid event could be made up from this block, so none was tried. Give it `examples`."
            yield Case("examples", _label(source, event), "warn", message, _place(source, event))


def _label(source: Source, event: Event) -> str:
    return f"{source.name} {event.name} v{event.major}"


def _place(source: Source, event: Event, *keys: str | int) -> Place:
    return place_of(source, *event_keys(source, event), *keys)


def _samples(workspace: Workspace, scratch: Workspace) -> Iterator[Case]:
    """Land everything, and say what became of the files in samples/."""
    names = [source.name for source in workspace.sources]
    for folder in sorted((workspace.root / SAMPLES).glob("[!.]*")):
        if folder.is_dir() and folder.name in names:
            shutil.copytree(folder, scratch.root / "inbox" / folder.name, dirs_exist_ok=True)
        elif folder.suffix != ".md":
            message = f"No source reads it. Keep sample files in {SAMPLES}/<source>/, for one of: {', '.join(names)}."
            yield Case("samples", folder.name, "fail", message, Place(f"{SAMPLES}/{folder.name}", 1))
    landed = land_inbox(scratch)
    for unread in (unread for unread in landed.unread if not unread.path.endswith(".md")):
        yield Case("samples", (file := _sample(unread.path)), "fail", f"It was not read: {unread.why}.", Place(file, 1))
    for batch in (batch for batch in landed.batches if (workspace.root / _sample(batch.path)).exists()):
        file = _sample(batch.path)
        if batch.refusal:
            yield Case("samples", file, "fail", f"It was refused: {batch.refusal}", Place(file, 1))
        elif not batch.rejected:
            yield Case("samples", file, place=Place(file, 1))
        else:
            with open_warehouse(scratch) as database:
                rows = database.rows(statement(__file__, "quarantined"), [batch.batch_id])
            for row in rows:
                why = f"{row['reason']}{f' at {field}' if (field := row['field']) else ''}"
                message = f"{row['records']} of {batch.records} records would be quarantined: {why}."
                yield Case("samples", file, "warn", message, Place(file, row["line"]))


def _sample(path: str) -> str:
    return f"{SAMPLES}/{path.removeprefix('inbox/')}"


def _night(scratch: Workspace, dbt: Dbt) -> Iterator[Case]:
    places = {check.name: check.place for check in load_checks(scratch)}
    expectations.preload()
    require_allowed_uses(scratch, dbt.nodes)
    gate.build_with_holds(scratch, dbt)
    yield Case("build", "models")
    with open_warehouse(scratch) as database:
        details = (last_build(database) or {})["details"]
    for test in details["tests"]:
        message = f"{test['failures']} rows fail it." if test["failures"] else "Its SQL could not run."
        yield _dbt_case("data_tests", test["test"], test["status"], message, scratch, dbt.nodes)
    try:
        with scratch.progress.task("Running unit tests") as advance:
            units = dbt.invoke(["test", "--select", "test_type:unit"], 0, advance)
    finally:
        dbt.release()
    for unit in (unit for unit in units if unit.id.startswith("unit_test.")):
        yield _dbt_case("unit_tests", unit.name, unit.status, (unit.message or "").strip(), scratch, dbt.nodes)
    checked = gate.check(scratch)
    yield from _check_cases(checked, places)
    with open_warehouse(scratch) as database:
        require_impersonal(scratch, database, details["own_nodes"])
    if checked.is_blocked:
        has_cause = any(test["status"] not in ("pass", "warn") for test in details["tests"])
        is_explained = has_cause or any(result.blocks and result.check not in _ABOUT_DBT for result in checked.results)
        yield Case("publish", "release", "skip" if is_explained else "fail", "The checks block the release.")
    else:
        publish(scratch)
        yield Case("publish", "release")


def _dbt_case(stage: str, name: str, status: str, message: str, scratch: Workspace, nodes: Sequence[Node]) -> Case:
    if status == "pass":
        return Case(stage, name)
    return Case(stage, name, "warn" if status == "warn" else "fail", message, _test_place(name, scratch, nodes))


def _test_place(name: str, scratch: Workspace, nodes: Sequence[Node]) -> Place | None:
    """A test's own file, the line that names it, or else the model that it is named after."""
    for path in sorted(scratch.root.rglob("*")):
        file = path.relative_to(scratch.root).as_posix()
        if path.name == f"{name}.sql" and not file.startswith("data/"):
            return Place(file, 1)
        if path.suffix in (".yml", ".yaml") and path.is_file():
            text = path.read_text(encoding="utf-8", errors="replace")
            if match := re.search(rf"\bname: *['\"]?{re.escape(name)}\b", text):
                return Place(file, text.count("\n", 0, match.start()) + 1)
    named = max((node for node in nodes if node.name in name), key=lambda node: len(node.name), default=None)
    return Place(named.path, 1) if named else None


def _check_cases(checked: Checked, places: dict[str, Place]) -> Iterator[Case]:
    for result in checked.results:
        name, place = result.check, places[result.check]
        if result.status == "error":
            yield Case("checks", name, "fail", f"It could not be judged: {result.error}.", place)
        elif result.status == "no_data":
            yield Case("checks", name, "skip", "The sample events gave it nothing to measure.", place)
        elif not result.has_failed:
            yield Case("checks", name, place=place)
        elif name in _ABOUT_DBT:
            yield Case("checks", name, "skip", "The tests that failed are reported on their own.", place)
        elif result.action == "alert":
            yield Case("checks", name, "pass", "It would alert on the sample events, and stop nothing.", place)
        else:
            message = f"It would {result.action} on the sample events. The rule: {result.threshold}. {result.reason}"
            yield Case("checks", name, "fail", message, place)
