"""Erases subjects: shows what would go, records them in the ledger, removes them and rewrites the warehouse."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from countproof.errors import CountproofError
from countproof.lifecycle import pending
from countproof.lifecycle.copies import Copies, find_copies
from countproof.lifecycle.fields import require_subject
from countproof.lifecycle.ledger import Hashed, Ledger
from countproof.lifecycle.purge import purge
from countproof.lifecycle.rewrite import note_unfinished
from countproof.lifecycle.sweep import Found, find, stored_sources
from countproof.lifecycle.traces import mentions
from countproof.lifecycle.values import Erased
from countproof.warehouse.database import Database
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace, write_file

MAX_VALUE_LENGTH = 1000


@dataclass
class Erasure:
    """Counts, and no values. Only a path under `yours_to_purge` can name a subject, and the receipt has none."""

    #: planned (a dry run, or not confirmed) or erased.
    status: str
    erased_at: datetime
    #: How many values were given, by field.
    subjects: dict[str, int]
    #: By source, and by kind: valid, quarantined or unparsed.
    records: dict[str, dict[str, int]]
    #: Entities that are tied to a subject, and go whole, by `source.entity`.
    entities: dict[str, int]
    batches: list[int]
    #: Rows of users' snapshots, incremental models and other tables that a build does not make anew.
    own_rows: dict[str, int]
    #: By field, the records that stay although they hold a value, since that field is not marked as personal.
    mentions: dict[str, int]
    yours_to_purge: Copies
    receipt: str | None = None
    notes: list[str] = field(default_factory=list)


def erase(
    workspace: Workspace,
    subjects: Mapping[str, Iterable[str]],
    reason: str,
    *,
    dry_run: bool = False,
    confirm: Callable[[Erasure], bool] = lambda _: True,
) -> Erasure:
    """Erase the values of each field. `confirm` is shown the plan, and nothing changes unless it agrees."""
    wanted = _checked(workspace, subjects)
    if not dry_run and not reason.strip():
        raise CountproofError("An erasure needs a reason, such as the number of the request. Give one with --reason.")
    with workspace.writing():
        pending.finish_pending(workspace)
        ledger = Ledger(workspace)
        with open_warehouse(workspace, write=True) as database:
            names = [*ledger.unapplied(database)]
            erased = Erased.of(ledger, names)
            hashed = {name: erased.values(name).add_plain(values) for name, values in wanted.items()}
            found = find(database, workspace, erased)
            erasure = _plan(database, workspace, erased, found, wanted)
            if dry_run or not confirm(erasure):
                return erasure
            names.append(ledger.new_name())
            job = {"entry": names[-1], "reason": erased.hidden(reason, short_numbers=True)}
            note_unfinished(workspace, **job)
            _record(erased, found, hashed, erasure, names[-1])
            purge(database, workspace, erased, found, names, job)
            pending.conclude(database, workspace)
        pending.close(workspace)
        erasure.notes += filter(None, [pending.rebuild_models(workspace)])
    return erasure


def _checked(workspace: Workspace, subjects: Mapping[str, Iterable[str]]) -> dict[str, set[str]]:
    wanted = {}
    for name, given in subjects.items():
        require_subject(workspace.sources, name)
        wanted[name] = {str(value).strip() for value in ([given] if isinstance(given, str) else given)}
        if not all(0 < len(value) <= MAX_VALUE_LENGTH for value in wanted[name]):
            raise CountproofError(f"A value of {name} is empty or over {MAX_VALUE_LENGTH} characters. Correct it.")
    if not any(wanted.values()):
        raise CountproofError("No value was given, so there is nothing to erase. Give one, or a file with one a line.")
    return wanted


def _plan(
    database: Database, workspace: Workspace, erased: Erased, found: Found, wanted: dict[str, set[str]]
) -> Erasure:
    values, stored = set().union(*wanted.values()), stored_sources(database)
    elsewhere = [mentions(database, source, erased, values) for source in workspace.sources if source.name in stored]
    return Erasure(
        status="planned",
        erased_at=workspace.now,
        subjects={name: len(given) for name, given in wanted.items()},
        records=found.records,
        entities={name: len(keys) for name, keys in found.ties.items()},
        batches=[row[0] for row in database.table("select distinct batch_id from doomed order by 1")[1]],
        own_rows={name.replace('"', ""): len(rows) for name, rows in found.own_rows.items()},
        mentions={name: count for counts in elsewhere for name, count in counts.items()},
        yours_to_purge=find_copies(database, workspace, erased),
    )


def _record(erased: Erased, found: Found, hashed: dict[str, Hashed], erasure: Erasure, name: str) -> None:
    """Adding the entry is what decides the erasure. Its receipt is ready by then, and `file_receipts` files it."""
    ledger, entry = erased.ledger, erased.ties_entry(found.ties)
    entry.subjects = hashed
    ledger.create()
    erasure.status, erasure.receipt = "erased", f"ledger/receipts/{name}.json"
    counts = ("subjects", "records", "entities", "batches", "own_rows", "mentions")
    receipt = {"erasure": name, "erased_at": erasure.erased_at.isoformat()}
    receipt |= {key: getattr(erasure, key) for key in counts}
    copies = {kind: len(paths) for kind, paths in vars(erasure.yours_to_purge).items()}
    write_file(
        ledger.folder / "receipts" / f"{name}.draft", json.dumps({**receipt, "yours_to_purge": copies}, indent=1)
    )
    ledger.add(name, entry)
