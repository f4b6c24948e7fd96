"""Takes a warehouse through the ledger's entries."""

from collections.abc import Collection
from typing import Any

from countproof.lifecycle.ledger import Ledger, note_applied
from countproof.lifecycle.rewrite import empty_models, hold_checkpoints
from countproof.lifecycle.sweep import Found, find, remove_records
from countproof.lifecycle.traces import hide_in_labels, remove_own_rows
from countproof.lifecycle.values import Erased
from countproof.warehouse.database import Database, distrust_builds
from countproof.warehouse.decisions import decide
from countproof.workspace import Workspace


def catch_up(database: Database, workspace: Workspace, job: dict[str, Any]) -> Found:
    """Apply the entries that a warehouse has not been through, knowing their subjects only by their hashes."""
    ledger = Ledger(workspace)
    names = list(ledger.unapplied(database))
    erased = Erased.of(ledger, names)
    found = find(database, workspace, erased)
    entry = erased.ties_entry(found.ties)
    if entry.entities:
        # Not noted as applied until the same transaction as the rest, so a kill in between loses nothing.
        names.append(ledger.new_name())
        ledger.add(names[-1], entry)
    purge(database, workspace, erased, found, names, job)
    return found


def purge(
    database: Database, workspace: Workspace, erased: Erased, found: Found, names: Collection[str], job: dict[str, Any]
) -> None:
    """Remove what was found, in one transaction. `job` has the `entry` and `reason` where an operator asked."""
    if erased.subjects and (backups := erased.ledger.backups()):
        erased.ledger.list_backups(map(erased.hidden, backups))
    is_asked = job.get("entry") in names
    if is_asked or found.records or found.own_rows:
        hold_checkpoints(database)
    with database.transaction():
        note_applied(database, names)
        if not (hide_in_labels(database, erased) or is_asked or found.records or found.own_rows):
            return
        remove_records(database)
        remove_own_rows(database, found.own_rows)
        empty_models(database, workspace)
        if found.own_rows:
            distrust_builds(database, "erasure")  # Seeds must say what their files do.
        reason, by = (job["reason"], None) if is_asked else ("The erasure ledger was applied.", "countproof")
        for source in sorted(found.records) or [""]:
            details = {"entries": sorted(names), "records": found.records.get(source, {})}
            decide(database, workspace, "erase", reason, by, source=source or None, details=details)
