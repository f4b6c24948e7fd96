"""Commands that erase, expire, back up, restore and move."""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import click

from countproof.cli.command import Call, command
from countproof.cli.terminal import printable, table
from countproof.errors import CountproofError
from countproof.words import counted

if TYPE_CHECKING:
    from countproof.lifecycle.backup import Backup, Restored
    from countproof.lifecycle.erase import Erasure
    from countproof.lifecycle.expiry import Expiry
    from countproof.lifecycle.move import Moved

Plan = TypeVar("Plan")

_MAX_LISTED = 10
_dry_run = click.option("--dry-run", is_flag=True, help="Show what would go, and change nothing.")
_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first. Without a terminal, nothing is asked.")


def _asking(yes: bool, text: Callable[[Plan], str], question: str) -> Callable[[Plan], bool]:
    def ask(plan: Plan) -> bool:
        if yes or not sys.stdin.isatty():
            return True
        click.echo(text(plan), err=True)
        return click.confirm(question, err=True)

    return ask


def _erasure(erasure: Erasure) -> str:
    is_done = erasure.status == "erased"
    who = " and ".join(f"{counted(count, 'value')} of {name}" for name, count in erasure.subjects.items())
    total = sum(count for kinds in erasure.records.values() for count in kinds.values())
    lines = [f"{'Erased' if is_done else 'Would erase'} {counted(total, 'record')} for {who}."]
    if total:
        kinds = ("valid", "quarantined", "unparsed")
        rows = [(source, *(found.get(kind, 0) for kind in kinds)) for source, found in erasure.records.items()]
        lines.append(table(("source", *kinds), rows, "  "))
    else:
        lines.append("No stored record matches. Values are compared exactly, upper and lower case included.")
    lines += [f"{name}: {counted(count, 'entity', 'entities')}, whole." for name, count in erasure.entities.items()]
    lines += [f"{printable(name)}: {counted(count, 'row')}." for name, count in erasure.own_rows.items()]
    lines += [
        f"Left alone: {counted(count, 'other record')} with a value in {name}. If it means the same subject there, "
        "mark that field `subject` (or `pii`, for free text) and erase again."
        for name, count in erasure.mentions.items()
    ]
    copies = {kind: paths for kind, paths in vars(erasure.yours_to_purge).items() if paths}
    lines += ["", "Yours to purge:"] if copies else []
    for kind, paths in copies.items():
        lines += [f"  {kind:<8} {printable(path)}" for path in paths[:_MAX_LISTED]]
        lines += [f"  {kind:<8} and {len(paths) - _MAX_LISTED:,} more (--json lists all)"] * (len(paths) > _MAX_LISTED)
    if erasure.yours_to_purge.seeds:
        lines.append("A seed is loaded into the warehouse, so erase again once you have edited it.")
    if is_done:
        lines += ["", f"Receipt: {erasure.receipt}. Keep a copy of ledger/, which is in no backup."]
        lines.append("The next `countproof run` publishes the restated figures.")
    return "\n".join([*lines, *erasure.notes])


@command("Lifecycle", clock=True)
@click.argument("field", required=False)
@click.argument("value", required=False)
@click.option(
    "--file", type=click.File("rb"), help="Many subjects: one value a line, or CSV with a header. - is stdin."
)
@click.option("--reason", default="", help="Why, such as a request's number. Required, unless it is a dry run.")
@_dry_run
@_yes
def erase(
    call: Call, field: str | None, value: str | None, file: BinaryIO | None, reason: str, dry_run: bool, yes: bool
) -> None:
    """Remove a subject's records for good, and keep later ones out.

    \b
    countproof erase tenant_id t-17 --reason "Request 4411"
    countproof erase worker --file leavers.txt --dry-run
    """
    from countproof.lifecycle import erase as erasing
    from countproof.lifecycle.fields import require_subject, subject_names
    from countproof.lifecycle.subjects import MAX_FILE_BYTES, read_subjects

    if (value is None) == (file is None):
        raise click.UsageError("Give either FIELD and VALUE, or --file.")
    subjects = {str(field): [str(value)]}
    if file:
        if field:
            require_subject(call.workspace.sources, field)
        known = {name for source in call.workspace.sources for name in subject_names(source)}
        subjects = read_subjects(getattr(file, "name", "-"), file.read(MAX_FILE_BYTES + 1), field, known)
    confirm = _asking(yes, _erasure, "Erase? It cannot be undone, not even by a restore.")
    erasure = erasing.erase(call.workspace, subjects, reason, dry_run=dry_run, confirm=confirm)
    if erasure.status == "planned" and not dry_run:
        raise CountproofError("Nothing was erased.")
    call.report(erasure, _erasure)


def _expiry(expiry: Expiry) -> str:
    lines = ["Nothing has passed its retention period."]
    if any(item.waiting for item in expiry.sources.values()):
        lines = []
    if not expiry.is_empty:
        rows = [(name, own.quarantine, own.raw, own.events, own.sealed_before) for name, own in expiry.sources.items()]
        header = "source", "quarantined texts", "raw texts", "whole records", "days sealed before"
        lines = ["Would expire:" if expiry.status == "planned" else "Expired:", table(header, rows, "  ")]
    if expiry.releases:
        lines.append(f"  {counted(expiry.releases, 'release')} before release {expiry.first_release_id}")
    lines += [
        f"Events of {name} are due, and stay: {own.waiting}" for name, own in expiry.sources.items() if own.waiting
    ]
    return "\n".join([*lines, *expiry.notes])


@command("Lifecycle", clock=True)
@_dry_run
def expire(call: Call, dry_run: bool) -> None:
    """Delete what has passed its contract's retention period.

    \b
    countproof run && countproof expire
    """
    from countproof.lifecycle import expiry

    result = expiry.expire(call.workspace, dry_run=dry_run)
    call.report(result, _expiry, failed=any(item.waiting for item in result.sources.values()))


def _backup(made: Backup) -> str:
    release = f" and release {made.release_id}" if made.release_id else ""
    return (
        f"Backed up {counted(made.batches, 'batch', 'batches')}{release} to {made.folder} "
        f"({made.size_bytes / 1e6:,.1f} MB).\nKeep a copy of ledger/ apart from it: no restore runs without that."
    )


@command("Lifecycle", clock=True)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def backup(call: Call, folder: Path) -> None:
    """Copy the warehouse and the releases to a new folder, with checksums.

    \b
    countproof backup ../backups/2026-08-04
    """
    from countproof.lifecycle import backup as backups

    call.report(backups.backup(call.workspace, folder), _backup)


def _restored(restored: Restored) -> str:
    what = f"the backup of {restored.made_at.replace(microsecond=0).isoformat()}"
    what += f", with {counted(restored.batches, 'batch', 'batches')}"
    if restored.status == "planned":
        return f"This replaces the warehouse by {what}. Later decisions are lost, and later files must land again."
    lines = [f"Restored {what}."]
    if restored.erased_records:
        lines.append(f"Later erasures took {counted(restored.erased_records, 'record')} out of it.")
    lines.append(f"`countproof run` lands the files that came since, and publishes release {restored.next_release_id}.")
    return "\n".join([*lines, *restored.notes])


@command("Lifecycle", clock=True)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@_yes
def restore(call: Call, folder: Path, yes: bool) -> None:
    """Replace the warehouse by a backup, with every later erasure applied.

    \b
    countproof restore ../backups/2026-08-04
    """
    from countproof.lifecycle import backup as backups

    restored = backups.restore(call.workspace, folder, _asking(yes, _restored, "Restore?"))
    if restored.status == "planned":
        raise CountproofError("Nothing was restored.")
    call.report(restored, _restored)


def _moved(moved: Moved) -> str:
    if moved.rows is None:
        return f"The records are on Spark already, in {moved.storage}."
    done = f"Moved {counted(moved.rows, 'stored row')} to {moved.storage}. Every command now uses Spark by default."
    return "\n".join([done, *moved.notes])


@command("Lifecycle", clock=True)
def move(call: Call) -> None:
    """Move the records from DuckDB to Spark. No published figure changes.

    \b
    countproof move --target spark
    """
    from countproof.lifecycle import move as moving

    call.report(moving.move(call.workspace), _moved)
