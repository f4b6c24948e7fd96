"""The corrections that are one decision each: withdraw, waive, resolve and undo. Repeating one records nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from countproof.checks.recorded import last_check_run, recorded_checks
from countproof.checks.suites import load_checks
from countproof.corrections.accounting import unaccounted
from countproof.corrections.history import reread_as
from countproof.corrections.standing import find_batch, standing_records, withdrawals
from countproof.documents import suggestion
from countproof.errors import CountproofError
from countproof.warehouse.database import Database
from countproof.warehouse.decisions import Decision, decide, decisions, in_force
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace

_NOT_UNDONE = {
    "undo": "is itself an undo. Make the first decision again instead",
    "hold": "was made by a check. Lift it with `countproof waive {check_name} --batch {batch_id}`",
    "release": "was made by a check. Keep the batch out with `countproof withdraw {batch_id}`, or undo its waiver",
    "erase": "is an erasure, and what was erased is gone for good",
    "expire": "is an expiry, and what expired is gone for good",
}


@dataclass
class Decided:
    decision: Decision
    #: False where the same had been decided already, so nothing was recorded.
    is_new: bool


def require_reason(reason: str) -> None:
    if not reason.strip():
        raise CountproofError("The reason is empty. Say why with --reason: it is kept for whoever asks later.")


@contextmanager
def _deciding(workspace: Workspace, reason: str) -> Iterator[Database]:
    require_reason(reason)
    with open_warehouse(workspace, write=True) as database, database.transaction():
        yield database


def withdraw(workspace: Workspace, batch_id: int, reason: str) -> Decided:
    """Take a batch's records out of every figure. They stay stored."""
    with _deciding(workspace, reason) as database:
        batch = find_batch(database, batch_id)
        if standing := withdrawals(database).get(batch_id):
            return Decided(standing, is_new=False)
        return Decided(decide(database, workspace, "withdraw", reason, source=batch["source"], batch_id=batch_id), True)


def waive(
    workspace: Workspace, check: str, reason: str, batch_id: int | None = None, until: date | None = None
) -> Decided:
    """Accept a check's failure: for one batch for good, or for everything through a UTC date."""
    if (batch_id is None) == (until is None):
        raise CountproofError("A waiver is for one batch or until a date. Give either --batch or --until.")
    if check not in (names := [item.name for item in load_checks(workspace)]):
        raise CountproofError(f"There is no check '{check}'. {suggestion(check, names)}")
    if until and until < workspace.now.date():
        raise CountproofError(f"{until} has passed, so nothing would be waived. Give {workspace.now.date()} or later.")
    with _deciding(workspace, reason) as database:
        source = None if batch_id is None else find_batch(database, batch_id)["source"]
        for item in in_force(database):
            if (item.kind, item.check_name, item.batch_id, item.until_day) == ("waive", check, batch_id, until):
                return Decided(item, is_new=False)
        if batch_id and _fails_for_no_batch(database, check):
            raise CountproofError(f"The failure of {check} is not about a batch. Waive it with --until DATE.")
        about = {"source": source, "check_name": check, "batch_id": batch_id, "until_day": until}
        return Decided(decide(database, workspace, "waive", reason, None, **about), is_new=True)


def _fails_for_no_batch(database: Database, check: str) -> bool:
    run = last_check_run(database)
    results = recorded_checks(database, run["check_run_id"]).results if run else []
    findings = [finding for result in results if result.check == check for finding in result.findings]
    return bool(findings) and not any(finding.batch_id for finding in findings)


def resolve(workspace: Workspace, event_id: str, batch_id: int, line: int, reason: str) -> Decided:
    """Of the records that share an id, accept the one at a batch and line. The id itself is not recorded."""
    with _deciding(workspace, reason) as database:
        source, withdrawn = find_batch(database, batch_id)["source"], withdrawals(database)
        of_id = f"select batch_id, line from ({standing_records(source)}) where event_id = ? order by all"
        places = database.table(of_id, [event_id])[1]
        if not places:
            raise CountproofError(
                f"No valid record of {source} has that id. "
                "Copy it from `countproof query --warehouse 'from conflicts'`."
            )
        if (batch_id, line) not in places:
            choices = ", ".join(f"{batch}:{number}" for batch, number in places[:10])
            raise CountproofError(f"{batch_id}:{line} is not a valid record with that id. Keep one of {choices}.")
        if batch_id in withdrawn:
            raise CountproofError(
                f"Batch {batch_id} is withdrawn. Reinstate it first with `countproof replay --batch {batch_id}`."
            )
        if len(places) == 1:
            raise CountproofError(f"{batch_id}:{line} is the only record with that id, so there is nothing to resolve.")
        earlier = [
            item for item in in_force(database) if item.kind == "resolve" and (item.batch_id, item.line) in places
        ]
        if earlier and (earlier[-1].batch_id, earlier[-1].line) == (batch_id, line):
            return Decided(earlier[-1], is_new=False)
        return Decided(
            decide(database, workspace, "resolve", reason, source=source, batch_id=batch_id, line=line), True
        )


def undo(workspace: Workspace, decision_id: int, reason: str) -> Decided:
    """Take back a decision. Both stay on record."""
    with _deciding(workspace, reason) as database:
        recorded = decisions(database)
        target = next((item for item in recorded if item.decision_id == decision_id), None)
        if target is None:
            raise CountproofError(f"There is no decision {decision_id}. List them with `countproof decisions`.")
        if why := _NOT_UNDONE.get(target.kind):
            raise CountproofError(f"Decision {decision_id} {why.format(**vars(target))}.")
        if landed_as := reread_as(target):
            raise CountproofError(
                f"Decision {decision_id} landed a file as batch {landed_as}. "
                f"Take it out with `countproof withdraw {landed_as}`."
            )
        if standing := next((item for item in recorded if item.undoes == decision_id), None):
            return Decided(standing, is_new=False)
        made = decide(database, workspace, "undo", reason, source=target.source, undoes=decision_id)
        if target.kind == "replay" and (lost := unaccounted(database)):
            raise CountproofError(
                f"Without decision {decision_id} the records of batch {lost[0]['batch_id']} would not add up, as their "
                "first verdicts are no longer stored. Nothing was recorded. Withdraw the batch instead."
            )
        return Decided(made, is_new=True)
