"""The check step: judges every check, applies waivers, and records whether a release may go out."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from countproof.build.build import Built, build
from countproof.build.dbt import Dbt
from countproof.build.plan import last_build, why_stale
from countproof.checks.expectations import require_valid
from countproof.checks.measure import Measurer, finding_key
from countproof.checks.model import Check, Checked, CheckResult
from countproof.checks.recorded import finding_from
from countproof.checks.suites import checks_hash, load_checks
from countproof.errors import CountproofError
from countproof.warehouse.database import Database, record_step
from countproof.warehouse.decisions import Decision, batches_under, decide, in_force, last_decision_id
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import statement
from countproof.workspace import Workspace


def check(workspace: Workspace) -> Checked:
    checks = load_checks(workspace)
    with open_warehouse(workspace, write=True) as database, workspace.progress.task("Checking", len(checks)) as advance:
        if why := why_stale(database, workspace):
            raise CountproofError(f"{why}. Run `countproof build` first.")
        require_valid(checks)
        record_step(database, workspace, "check")
        built, decisions = last_build(database) or {}, in_force(database)
        run: dict[str, Any] = {
            "check_run_id": database.next_id("facts.check_runs", "check_run_id"),
            "checked_at": workspace.now,
            "build_id": built["build_id"],
            "through_batch_id": built["through_batch_id"],
            "through_decision_id": last_decision_id(database),
            "checks_hash": checks_hash(workspace),
        }
        measurer = _measurer(workspace, database, decisions, run)
        results = []
        for item in checks:
            results.append(_waived(measurer.result(item), decisions, workspace))
            advance(1)
        is_known = not any(result.action == "hold" and result.error for result in results)
        if is_known and _to_hold(results).keys() != batches_under(decisions, "hold", "release").keys():
            raise CountproofError(
                "The batches to hold have changed since the last build. Run `countproof build` first."
            )
        checked = Checked(run["check_run_id"], any(result.blocks for result in results), results)
        _record(database, run, checked)
    return checked


def build_with_holds(workspace: Workspace, dbt: Dbt, *, full_refresh: bool = False) -> Built:
    """Build, and build again if that shows other batches to hold."""
    built = build(workspace, dbt, full_refresh=full_refresh)
    return build(workspace, dbt) if _settle_holds(workspace) else built


def _settle_holds(workspace: Workspace) -> bool:
    """Hold the batches that fail a `hold` check, and release those that no longer do. True if any changed."""
    checks = [item for item in load_checks(workspace) if item.action == "hold"]
    with open_warehouse(workspace, write=True) as database:
        decisions = in_force(database)
        held = batches_under(decisions, "hold", "release")
        results = _hold_results(workspace, database, checks, decisions) if checks else []
        if any(result.error for result in results):
            return False
        wanted = _to_hold(results)
        with database.transaction():
            for batch_id in sorted(wanted.keys() - held.keys(), key=str):
                name, source = wanted[batch_id]
                about = {"batch_id": batch_id, "source": source, "check_name": name}
                decide(database, workspace, "hold", f"It failed {name}.", "countproof", **about)
            for batch_id in sorted(held.keys() - wanted.keys(), key=str):
                about = {"batch_id": batch_id, "source": held[batch_id].source, "check_name": held[batch_id].check_name}
                decide(database, workspace, "release", "No check holds it now.", "countproof", **about)
    return wanted.keys() != held.keys()


def _hold_results(
    workspace: Workspace, database: Database, checks: Sequence[Check], decisions: list[Decision]
) -> list[CheckResult]:
    require_valid(checks)
    measurer = Measurer(workspace, database, {item.model for item in checks})
    return [_waived(measurer.result(item), decisions, workspace) for item in checks]


def _to_hold(results: Sequence[CheckResult]) -> dict[int | None, tuple[str, str | None]]:
    failing = ((result, finding) for result in results if result.action == "hold" for finding in result.findings)
    return {
        finding.batch_id: (result.check, finding.source)
        for result, finding in failing
        if finding.batch_id and not finding.is_waived
    }


def _measurer(workspace: Workspace, database: Database, decisions: list[Decision], run: dict[str, Any]) -> Measurer:
    database.execute(statement(__file__, "dbt_test_results"))
    ours = {*(last_build(database) or {})["details"]["our_relations"], "dbt_test_results"}
    through = database.value(statement(__file__, "alerted_through"), [run["checks_hash"], run["through_decision_id"]])
    reported = database.rows(statement(__file__, "alerted"), [through])
    alerted = {finding_key(row["check_name"], finding_from(row)) for row in reported}
    return Measurer(workspace, database, ours, batches_under(decisions, "hold", "release"), through, alerted)


def _waived(result: CheckResult, decisions: list[Decision], workspace: Workspace) -> CheckResult:
    waivers = [decision for decision in decisions if decision.kind == "waive" and decision.check_name == result.check]
    is_all_waived = any(waiver.until_day and workspace.now.date() <= waiver.until_day for waiver in waivers)
    batches = {waiver.batch_id for waiver in waivers if waiver.batch_id}
    result.findings = [replace(item, is_waived=is_all_waived or item.batch_id in batches) for item in result.findings]
    if result.findings and all(finding.is_waived for finding in result.findings):
        result.status = "waived"
    return result


def _record(database: Database, run: dict[str, Any], checked: Checked) -> None:
    results, findings = [], []
    for result in checked.results:
        about = {"check_run_id": checked.check_run_id, "check_name": result.check, "action": result.action}
        shared = ("dimension", "status", "owner", "reason", "threshold", "observed", "measured", "error", "runbook")
        results.append({**about, **{name: getattr(result, name) for name in shared}, "failures": len(result.findings)})
        findings += [{**about, **vars(item), "subject": json.dumps(item.subject)} for item in result.findings]
    with database.transaction():
        database.append("facts.check_runs", [{**run, "is_blocked": checked.is_blocked}])
        database.append("facts.check_results", results)
        database.append("facts.findings", findings)
