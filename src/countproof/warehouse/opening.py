"""Opens a workspace's two databases: the private warehouse, and the published file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from countproof.errors import CountproofError
from countproof.warehouse.database import Database, QueryError, connect, engine_settings
from countproof.warehouse.engine import current_storage
from countproof.warehouse.schema import FORMAT_VERSION, shared_tables
from countproof.warehouse.storage import storage_of
from countproof.workspace import Workspace


@contextmanager
def open_warehouse(workspace: Workspace, *, write: bool = False) -> Iterator[Database]:
    """The private warehouse. Writing takes the workspace's lock, and makes the file and its facts if need be."""
    path, settings = workspace.warehouse_file, engine_settings(workspace)
    if (workspace.data / "unfinished.json").exists() and not workspace.is_writing:
        raise CountproofError(
            f"An erasure, expiry or restore in {workspace.root} has not finished, so the warehouse is closed. "
            "Wait for it, or run `countproof build` to finish it."
        )
    if not write:
        if not path.exists():
            raise CountproofError(f"{workspace.root} has no warehouse yet. Run `countproof run` first.")
        with connect(path, **settings) as database:
            if _format(database, path) is None:
                raise CountproofError(f"Nothing has landed in {workspace.root} yet. Run `countproof run` first.")
            if storage := storage_of(database):
                database.read_through(storage)
            yield database
        return
    with workspace.writing():
        if not path.exists():
            _create(path)
        with connect(path, read_only=False, **settings) as database:
            path.chmod(0o600)
            if _format(database, path) is None:
                database.execute(f"begin; {shared_tables()} commit")
            if storage := storage_of(database):
                database.read_through(storage)
                current_storage(database, workspace)
            yield database


def _create(path: Path) -> None:
    """Make the file beside its place, so that a crash never leaves half a header under the real name."""
    draft = path.with_name("new.duckdb")
    for leftover in (draft, Path(f"{draft}.wal"), Path(f"{path}.wal")):
        leftover.unlink(missing_ok=True)
    with connect(draft, read_only=False):
        pass
    draft.replace(path)


def _format(database: Database, path: Path) -> int | None:
    version: int | None = None
    with suppress(QueryError):
        version = database.value("select max(version) from facts.format")
    if version is not None and version > FORMAT_VERSION:
        raise CountproofError(
            f"{path} has format {version}, from a newer countproof; this one reads up to {FORMAT_VERSION}. "
            "Nothing was changed. Upgrade countproof."
        )
    return version


@contextmanager
def open_published(workspace: Workspace) -> Iterator[Database]:
    if not workspace.published_file.exists():
        raise CountproofError(
            f"Nothing is published in {workspace.root} yet. Run `countproof run`, or `countproof status` to see why."
        )
    with connect(workspace.published_file) as database:
        yield database
