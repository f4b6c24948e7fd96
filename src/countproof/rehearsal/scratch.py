"""A throwaway workspace with a real one's definitions, and none of its data, settings or connections."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from countproof.documents import read_document
from countproof.errors import CountproofError
from countproof.landing.land import land
from countproof.landing.paths import Record
from countproof.landing.register import Landed
from countproof.rehearsal.events import as_line
from countproof.targets import duckdb_target
from countproof.warehouse.database import engine_settings
from countproof.workspace import SETTINGS_FILE, Workspace, write_file

_DEFINITIONS = ("contracts", "checks", "packages.yml", "dependencies.yml", "package-lock.yml", ".dbtignore")
#: dbt's settings that name folders, with their defaults.
_FOLDERS = {
    "model-paths": ["models"],
    "macro-paths": ["macros"],
    "seed-paths": ["seeds"],
    "snapshot-paths": ["snapshots"],
    "test-paths": ["tests"],
    "analysis-paths": ["analyses"],
    "function-paths": ["functions"],
    "docs-paths": [],
    "packages-install-path": "dbt_packages",
}
_PRIVATE = ("data", "inbox", "ledger", "published")


@contextmanager
def scratch_copy(workspace: Workspace, now: datetime) -> Iterator[Workspace]:
    """It has a local DuckDB target whatever the real one's is, and no alert or lineage settings."""
    with tempfile.TemporaryDirectory(prefix="countproof-") as folder:
        root = Path(folder).resolve()
        project = _project(workspace)
        for name in _DEFINITIONS:
            _copy(workspace.root / name, root / name)
        for key, default in _FOLDERS.items():
            given = project.get(key, default)
            places = [_copy_folder(workspace, str(name), root) for name in (given if type(given) is list else [given])]
            if key in project:
                project[key] = places if type(given) is list else places[0]
        output = {"type": "duckdb", "extensions": duckdb_target(workspace).output.get("extensions", [])}
        files = {
            "dbt_project.yml": project,
            "profiles.yml": {project.get("profile", "countproof"): {"outputs": {"duckdb": output}}},
            SETTINGS_FILE: {"memory": engine_settings(workspace)["memory_limit"]},
        }
        for name, content in files.items():
            write_file(root / name, json.dumps(content, default=str, ensure_ascii=False), durable=False)
        yield Workspace(root, now=now, target="duckdb", progress=workspace.progress)


def _project(workspace: Workspace) -> dict[str, Any]:
    project = read_document("dbt_project.yml", (workspace.root / "dbt_project.yml").read_bytes()).value
    if not isinstance(project, dict):
        raise CountproofError("dbt_project.yml is not a block of keys and values. Mend it.")
    return project


def _copy_folder(workspace: Workspace, name: str, root: Path) -> str:
    """Copy one of dbt's folders, and give its path in the copy."""
    origin = (workspace.root / name).resolve()
    if any((workspace.root / private).is_relative_to(origin) for private in _PRIVATE):
        raise CountproofError(f"dbt_project.yml: '{name}' holds the workspace's data. Give dbt a folder of its own.")
    is_inside = not Path(name).is_absolute() and ".." not in Path(name).parts
    place = name if is_inside else f"outside/{'_'.join(origin.parts[1:])}"
    _copy(origin, root / place)
    return place


def _copy(origin: Path, to: Path) -> None:
    if origin.is_dir():
        # A local dbt package is a link, and may be a workspace itself.
        def skipped(folder: str, names: list[str]) -> list[str]:
            return [".git", "__pycache__", *((*_PRIVATE, "target") if "dbt_project.yml" in names else ())]

        shutil.copytree(
            origin, to, ignore=skipped, dirs_exist_ok=True, copy_function=shutil.copyfile, ignore_dangling_symlinks=True
        )
    elif origin.is_file():
        shutil.copyfile(origin, to)


def deliver(scratch: Workspace, source: str, name: str, records: Iterable[Record]) -> None:
    """Write records to the scratch inbox. With no records there is no file."""
    path = scratch.root / "inbox" / source / f"{name}.jsonl"
    if text := b"".join(as_line(record) + b"\n" for record in records):
        write_file(path, text, durable=False)


def land_inbox(scratch: Workspace) -> Landed:
    """Naming the folder keeps landing away from a contract's `files`."""
    inbox = scratch.root / "inbox"
    return land(scratch, [str(inbox)]) if any(path.is_file() for path in inbox.rglob("*")) else Landed()
