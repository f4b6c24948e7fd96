"""The record of decisions, as an operator reads it."""

import json
from dataclasses import dataclass
from datetime import datetime

from countproof.warehouse.database import Database
from countproof.warehouse.decisions import Decision, decisions
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace


@dataclass(frozen=True)
class Entry:
    decision_id: int
    kind: str
    #: What was decided, such as `withdraw batch 7`.
    what: str
    decided_at: datetime
    decided_by: str
    reason: str | None
    undone_by: int | None
    #: The first release made after it. None while it is pending.
    release_id: int | None


def history(workspace: Workspace) -> list[Entry]:
    """Every decision, oldest first."""
    if not workspace.warehouse_file.exists():
        return []
    with open_warehouse(workspace) as database:
        return entries(database)


def entries(database: Database) -> list[Entry]:
    recorded = decisions(database)
    undone = {item.undoes: item.decision_id for item in recorded}
    firsts = database.table("select through_decision_id, min(release_id) from facts.releases group by 1 order by 2")[1]
    return [
        Entry(
            item.decision_id,
            item.kind,
            in_words(item),
            item.decided_at,
            item.decided_by,
            item.reason,
            undone.get(item.decision_id),
            next((release_id for through, release_id in firsts if through >= item.decision_id), None),
        )
        for item in recorded
    ]


def in_words(decision: Decision) -> str:
    batch = f"batch {decision.batch_id}"
    match decision.kind:
        case "waive":
            return f"waive {decision.check_name} " + (
                f"for {batch}" if decision.batch_id else f"until {decision.until_day}"
            )
        case "resolve":
            return f"keep {batch} line {decision.line}"
        case "undo":
            return f"undo decision {decision.undoes}"
        case "rollback":
            return f"roll back to release {json.loads(decision.details or '{}').get('release_id')}"
        case "replay" if landed_as := reread_as(decision):
            return f"reread {batch} as batch {landed_as}"
    return f"{decision.kind} {batch if decision.batch_id else decision.source or 'every source'}"


def reread_as(decision: Decision) -> int | None:
    """The batch that a replay of a refused file landed."""
    return json.loads(decision.details or "{}").get("reread_as") if decision.kind == "replay" else None
