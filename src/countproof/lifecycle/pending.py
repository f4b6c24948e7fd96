"""Finishes an erasure, an expiry or a restore: straight away, or in the next command if that one was cut short."""

from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from countproof.errors import CountproofError
from countproof.lifecycle import rewrite
from countproof.lifecycle.ledger import Ledger
from countproof.warehouse.database import Database
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.storage import sweep
from countproof.workspace import Workspace


def finish_pending(workspace: Workspace) -> None:
    """Do what `data/unfinished.json` says is left, if it is there. The warehouse must be closed."""
    if not rewrite.marker(workspace).exists():
        return
    from countproof.lifecycle.backup import stage_restore
    from countproof.lifecycle.expiry import apply_expiry
    from countproof.lifecycle.purge import catch_up

    with workspace.writing():
        job = rewrite.unfinished(workspace)
        if job.get("restore") and not (workspace.data / "next.duckdb").exists():
            stage_restore(workspace, Path(job["restore"]))
        swap(workspace)
        job = rewrite.unfinished(workspace)
        with open_warehouse(workspace, write=True) as database:
            if job.get("expire"):
                apply_expiry(database, workspace, datetime.fromisoformat(job["expire"]))
            catch_up(database, workspace, job)
            conclude(database, workspace)
        close(workspace)


def conclude(database: Database, workspace: Workspace) -> None:
    """Once the changes are committed, clear away what lies round the warehouse, and stage its next file."""
    job = rewrite.unfinished(workspace)
    if job.get("history"):
        first = database.value("select min(release_id) from facts.releases") or 0
        for path in (workspace.published / "releases").glob("*.json"):
            if path.stem.isdecimal() and int(path.stem) < first:
                path.unlink()
    sweep(database)
    with rewrite.scratch(workspace) as folder:
        if job.get("rewrite"):
            rewrite.stage_next(database, workspace, folder)


def swap(workspace: Workspace) -> None:
    """Put the staged file in place, if there is one. The warehouse must be closed."""
    if (workspace.data / "next.duckdb").exists():
        rewrite.note_unfinished(workspace, restore=None, expire=None)
        rewrite.remove_leftovers(workspace)
        rewrite.put_next_in_place(workspace)
        rewrite.note_unfinished(workspace, rewrite=False)


def close(workspace: Workspace) -> None:
    """The last step of every job."""
    swap(workspace)
    Ledger(workspace).file_receipts()
    rewrite.marker(workspace).unlink(missing_ok=True)


def rebuild_models(workspace: Workspace) -> str | None:
    """Build the models again if they were emptied. Gives the reason where that failed, as a user's model can."""
    if not rewrite.rebuild_marker(workspace).exists():
        return None
    from countproof.build.build import build
    from countproof.build.dbt import start_dbt
    from countproof.build.plan import why_stale
    from countproof.lifecycle.use import require_allowed_uses

    problem = None
    with workspace.writing():
        try:
            with open_warehouse(workspace) as database:
                is_stale = bool(why_stale(database, workspace))
            if is_stale:
                with start_dbt(workspace) as dbt:
                    require_allowed_uses(workspace, dbt.nodes)
                    build(workspace, dbt)
        except CountproofError as error:
            problem = f"The models are empty until `countproof build` succeeds. {error}"
        rewrite.rebuild_marker(workspace).unlink()
    return problem


def try_pending(workspace: Workspace, *, rebuild: bool = True) -> str | None:
    """For commands that may only read: finish what is left unless another command is at it. Gives any problem."""
    with ExitStack() as stack:
        try:
            stack.enter_context(workspace.writing())
        except CountproofError:
            return None
        try:
            finish_pending(workspace)
        except CountproofError as error:
            return f"An erasure, expiry or restore could not be finished. {error}"
        return rebuild_models(workspace) if rebuild else None
