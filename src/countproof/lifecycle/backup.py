"""Backs up the warehouse and what is published, and restores them with every later erasure applied."""

import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import msgspec

from countproof.errors import CountproofError
from countproof.lifecycle import pending, rewrite
from countproof.lifecycle.continuity import keep_exports, keep_published_figures
from countproof.lifecycle.ledger import Ledger, applied_entries
from countproof.lifecycle.purge import catch_up
from countproof.publishing.publish import file_sha256, finish_release, next_release_id
from countproof.version import __version__
from countproof.warehouse.database import connect, engine_settings
from countproof.warehouse.decisions import decide
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import FORMAT_VERSION
from countproof.warehouse.storage import Storage, storage_of
from countproof.workspace import Workspace, private_folder, replace_file, write_file

MANIFEST = "backup.json"
_WAREHOUSE = "warehouse.duckdb"
_NAMES = re.compile(r"warehouse\.duckdb|published/metrics\.duckdb|published/releases/\d+\.json")


@dataclass
class Manifest:
    format: int
    countproof: str
    made_at: datetime
    ledger_id: str
    #: The ledger's entries at the time. A restore needs a ledger that has at least these.
    erasures: list[str]
    batches: int
    release_id: int | None
    #: The SHA-256 of each file.
    files: dict[str, str]


@dataclass
class Backup:
    folder: Path
    made_at: datetime
    batches: int
    release_id: int | None
    size_bytes: int


@dataclass
class Restored:
    #: planned (not confirmed) or restored.
    status: str
    made_at: datetime
    batches: int
    #: Records that were taken out on the way in, because their subjects were erased after the backup.
    erased_records: int = 0
    next_release_id: int | None = None
    notes: list[str] = field(default_factory=list)


def backup(workspace: Workspace, folder: Path) -> Backup:
    folder = folder.resolve()
    if any(folder.is_relative_to(workspace.root / name) for name in ("data", "ledger", "published", "inbox", "target")):
        raise CountproofError(f"{folder} is inside a folder that countproof manages. Choose one elsewhere.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CountproofError(f"{folder} is not an empty folder. Give each backup a new one.")
    with workspace.writing():
        pending.finish_pending(workspace)
        with open_warehouse(workspace) as database:
            _refuse_on_spark(storage_of(database))
            ledger = Ledger(workspace)
            ledger.unapplied(database)
        with open_warehouse(workspace, write=True) as database:
            finish_release(workspace, database)
            database.execute("checkpoint")
        private_folder(folder)
        ledger.list_backups([*ledger.backups(), str(folder)])
        published = [workspace.published_file, *sorted((workspace.published / "releases").glob("*.json"))]
        paths = {_WAREHOUSE: workspace.warehouse_file}
        paths |= {path.relative_to(workspace.root).as_posix(): path for path in published if path.exists()}
        # An open reader keeps plain dbt from writing meanwhile.
        with open_warehouse(workspace) as database, workspace.progress.task("Copying"):
            batches = database.value("select count(*) from facts.batches")
            release_id = database.value("select max(release_id) from facts.releases")
            files = {name: _copy(path, folder / name) for name, path in paths.items() if _NAMES.fullmatch(name)}
        about = FORMAT_VERSION, __version__, workspace.now, ledger.id, ledger.names, batches, release_id, files
        write_file(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(Manifest(*about))))
    return Backup(folder, workspace.now, batches, release_id, sum((folder / name).stat().st_size for name in files))


def _refuse_on_spark(storage: Storage | None) -> None:
    if storage:
        raise CountproofError(
            f"The records are on Spark, in {storage.url}, which `backup` and `restore` do not reach. Nothing was "
            "changed. Copy that folder and data/warehouse.duckdb together, while no command runs."
        )


def _copy(path: Path, to: Path) -> str:
    """Copy a file whole or not at all, and give the copy's SHA-256."""
    to.parent.mkdir(parents=True, exist_ok=True)
    draft = to.with_name(f".{to.name}.part")
    try:
        shutil.copy(path, draft)
        replace_file(draft, to)
    finally:
        draft.unlink(missing_ok=True)
    return file_sha256(to)


def restore(workspace: Workspace, folder: Path, confirm: Callable[[Restored], bool] = lambda _: True) -> Restored:
    """Put a backup in the warehouse's place. `confirm` is asked once the backup has been found whole."""
    folder = folder.resolve()
    with workspace.writing():
        manifest = _checked(workspace, folder)
        restored = Restored("planned", manifest.made_at, manifest.batches)
        if not confirm(restored):
            return restored
        # A file that an earlier command staged is older news than this restore.
        rewrite.remove(workspace.data / "next.duckdb")
        restored.erased_records = stage_restore(workspace, folder, manifest)
        pending.close(workspace)
        restored.status = "restored"
        restored.notes += filter(None, [pending.rebuild_models(workspace)])
        with open_warehouse(workspace) as database:
            restored.next_release_id = next_release_id(workspace, database)
    return restored


def _checked(workspace: Workspace, folder: Path) -> Manifest:
    def refuse(fault: str) -> CountproofError:
        return CountproofError(f"{fault} Nothing was changed. Restore another backup.")

    if not (folder / MANIFEST).is_file():
        raise refuse(f"{folder} has no {MANIFEST}, so it is no backup, or one that was not finished.")
    try:
        content = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=dict)
        if isinstance(format := content.get("format"), int) and format > FORMAT_VERSION:
            raise CountproofError(f"{folder} has format {format}, from a newer countproof. Upgrade countproof.")
        manifest = msgspec.convert(content, Manifest)
    except msgspec.DecodeError:
        raise refuse(f"{folder / MANIFEST} is damaged.") from None
    if _WAREHOUSE not in manifest.files or not all(map(_NAMES.fullmatch, manifest.files)):
        raise refuse(f"{folder / MANIFEST} is damaged.")
    ledger = Ledger(workspace)
    if not ledger.exists or ledger.id != manifest.ledger_id:
        fault = "not the ledger of the workspace that made this backup" if ledger.exists else "missing"
        raise CountproofError(
            f"{ledger.folder} is {fault}, so erased subjects could come back. Nothing was changed. "
            "Put that workspace's latest ledger/ here first."
        )
    ledger.require(manifest.erasures, "the backup")
    applied: set[str] = set()
    storage = None
    with suppress(CountproofError), open_warehouse(workspace) as current:  # It may be past reading.
        applied, storage = applied_entries(current), storage_of(current)
    _refuse_on_spark(storage)
    ledger.require(applied, "the warehouse")
    for name, sha256 in manifest.files.items():
        if not (folder / name).is_file() or file_sha256(folder / name) != sha256:
            raise refuse(f"{folder / name} is missing or does not match its checksum, so the backup is damaged.")
    return manifest


def stage_restore(workspace: Workspace, folder: Path, manifest: Manifest | None = None) -> int:
    """Make `data/next.duckdb` from a backup, and count the records that later erasures took out of it."""
    earlier = rewrite.unfinished(workspace) if rewrite.marker(workspace).exists() else None
    try:
        rewrite.note_unfinished(workspace, restore=folder)
        with rewrite.scratch(workspace) as scratch:
            manifest = manifest or _checked(workspace, folder)
            with workspace.progress.task("Copying"):
                shutil.copyfile(folder / _WAREHOUSE, scratch / _WAREHOUSE)
            with connect(scratch / _WAREHOUSE, read_only=False, **engine_settings(workspace)) as database:
                rewrite.hold_checkpoints(database)
                found = catch_up(database, workspace, rewrite.unfinished(workspace))
                keep_exports(database, workspace)
                keep_published_figures(database, workspace)
                with database.transaction():
                    rewrite.empty_models(database, workspace)
                    decide(database, workspace, "restore", None, details={"made_at": manifest.made_at})
                for name in manifest.files.keys() - {_WAREHOUSE}:
                    if not (workspace.root / name).exists():
                        _copy(folder / name, workspace.root / name)
                rewrite.stage_next(database, workspace, scratch)
    except (CountproofError, OSError):
        # The warehouse is as it was, so it opens again.
        rewrite.marker(workspace).unlink(missing_ok=True)
        if earlier is not None:
            rewrite.note_unfinished(workspace, **earlier | {"restore": None})
        raise
    return sum(count for kinds in found.records.values() for count in kinds.values())
