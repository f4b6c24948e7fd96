"""Shows what a correction would do, by making it in a scratch copy and running the night there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from countproof.checks import gate
from countproof.corrections.moves import Move, staged_moves
from countproof.corrections.scratch import scratch_copy, scratch_dbt
from countproof.landing.listing import SIDECAR
from countproof.publishing.metrics import current_metrics, require_frozen
from countproof.publishing.publish import last_release
from countproof.publishing.rows import stage_built_rows
from countproof.warehouse.database import Database
from countproof.warehouse.decisions import last_batch_id, last_decision_id
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace

Result = TypeVar("Result")


@dataclass
class Preview(Generic[Result]):
    #: What the correction would have answered.
    result: Result
    #: The release that the moves are measured from.
    release_id: int | None
    moves: list[Move]
    #: The checks that would keep the next run from publishing.
    blocked_by: list[str]
    #: Not in that release either, so their effect is among the moves.
    pending_batches: int = 0
    pending_decisions: int = 0


def preview(workspace: Workspace, correct: Callable[[Workspace], Result]) -> Preview[Result]:
    """What the next run would publish after `correct`, which is given the copy. The workspace is not changed."""
    with scratch_copy(workspace) as scratch:
        with open_warehouse(scratch, write=True) as database:
            require_frozen(database, scratch)
            _link_refused_files(database, workspace, scratch)
            last = last_release(database) or {}
            batches = last_batch_id(database) - last.get("through_batch_id", 0)
            decided = last_decision_id(database) - last.get("through_decision_id", 0)
        result = correct(scratch)
        with scratch_dbt(scratch, with_tests=True) as dbt:
            gate.build_with_holds(scratch, dbt)
        blocked_by = [item.check for item in gate.check(scratch).results if item.blocks]
        with open_warehouse(scratch, write=True) as database:
            stage_built_rows(database, current_metrics(scratch))
            moves = staged_moves(database, last.get("release_id", 0))
    return Preview(result, last.get("release_id"), moves, blocked_by, batches, decided)


def _link_refused_files(database: Database, workspace: Workspace, scratch: Workspace) -> None:
    """Put them where a replay in the copy will look for them."""
    for (path,) in database.table("select distinct path from facts.batches where refusal is not null")[1]:
        for name in (path, path + SIDECAR):
            if (workspace.root / name).is_file() and not (scratch.root / name).exists():
                (scratch.root / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch.root / name).symlink_to(workspace.root / name)
