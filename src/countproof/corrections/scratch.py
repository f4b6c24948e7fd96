"""A private copy of a workspace, in which anything can be tried."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import yaml

from countproof.build.dbt import Dbt, start_dbt
from countproof.warehouse.database import connect
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.storage import storage_of, sweep
from countproof.workspace import Workspace, private_folder

_FOLDERS = ("contracts", "checks", "models", "macros", "seeds", "snapshots", "tests", "dbt_packages", "ledger")


@contextmanager
def scratch_copy(workspace: Workspace) -> Iterator[Workspace]:
    """The definitions and the warehouse, with no inbox and nothing published. The original is locked meanwhile."""
    with workspace.writing():
        workspace.clear_scratch()
        try:
            root = private_folder(private_folder(workspace.data / "scratch") / "workspace")
            with workspace.progress.task("Making a scratch copy"):
                _copy(workspace, root)
            yield replace(workspace, root=root)
        finally:
            workspace.clear_scratch()
            _sweep(workspace)


def _sweep(workspace: Workspace) -> None:
    """On Spark, the copy's tables are in the original's storage."""
    if workspace.warehouse_file.exists():
        with open_warehouse(workspace) as database:
            is_on_spark = storage_of(database) is not None
        if is_on_spark:
            with open_warehouse(workspace, write=True) as database:
                sweep(database)


def _copy(workspace: Workspace, root: Path) -> None:
    for file in workspace.root.glob("*.y*ml"):
        shutil.copyfile(file, root / file.name)
    for folder in _definition_folders(workspace):
        shutil.copytree(workspace.root / folder, root / folder, dirs_exist_ok=True, ignore_dangling_symlinks=True)
    data = private_folder(root / "data")
    if (parsed := workspace.data / "dbt").is_dir():
        shutil.copytree(parsed, data / "dbt")
    if workspace.warehouse_file.exists():
        with open_warehouse(workspace) as database:  # Plain dbt takes no lock of ours, but cannot write under a reader.
            is_on_spark = storage_of(database) is not None
            for file in workspace.data.glob(f"{workspace.warehouse_file.name}*"):
                if file.is_file():
                    shutil.copyfile(file, data / file.name)
        if is_on_spark:
            with connect(data / workspace.warehouse_file.name, read_only=False) as copy:
                copy.execute("update facts.storage set is_borrowed = true")


def _definition_folders(workspace: Workspace) -> list[Path]:
    """The usual folders, and any other inside the workspace that dbt_project.yml names."""
    named: list[str] = []
    try:
        project = yaml.safe_load((workspace.root / "dbt_project.yml").read_bytes())
        named = [str(path) for key, paths in project.items() if key.endswith("-paths") for path in paths]
    except (yaml.YAMLError, AttributeError, TypeError):
        pass  # The build says what is wrong with it.
    folders = sorted({Path(name) for name in (*_FOLDERS, *named)})
    inside = [path for path in folders if path.parts and not path.is_absolute() and ".." not in path.parts]
    return [path for path in inside if path.parts[0] != "data" and (workspace.root / path).is_dir()]


@contextmanager
def scratch_dbt(scratch: Workspace, *, with_tests: bool) -> Iterator[Dbt]:
    """Leaves out the users' models that no metric needs, since those may write outside the warehouse."""
    with scratch.writing(), start_dbt(scratch) as dbt:
        parents = {node.id: node.depends_on for node in dbt.nodes}
        waiting = [node.id for node in dbt.nodes if node.is_ours and node.kind == "model"]
        needed = set(waiting)
        while waiting:
            found = set(parents.get(waiting.pop(), ())) - needed
            needed |= found
            waiting += found
        others = (node for node in dbt.nodes if node.kind in ("model", "snapshot") and node.id not in needed)
        dbt.left_out, dbt.has_tests = [node.selector for node in others], with_tests
        yield dbt
