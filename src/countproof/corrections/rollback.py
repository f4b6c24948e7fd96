"""Publishes an earlier release's figures again, as a new release. It needs no build, and no gate stops it."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from countproof.build.plan import definitions
from countproof.checks.suites import checks_hash
from countproof.corrections.moves import Move, staged_moves
from countproof.corrections.releases import attached, find_release, metrics_of, original_of, recalled, sound_manifest
from countproof.errors import CountproofError
from countproof.publishing.file import SHARED_TABLES, table_hashes
from countproof.publishing.metrics import Described, published_metrics
from countproof.publishing.publish import file_sha256, finish_release, last_release, make_release, next_release_id
from countproof.publishing.rows import stage_changes, stage_earlier_rows
from countproof.report.report import write_report
from countproof.warehouse.database import Database, Row
from countproof.warehouse.decisions import decide, decisions
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.sql import quoted
from countproof.workspace import Workspace


@dataclass
class RolledBack:
    #: published, unchanged (the last release already has these figures) or dry_run.
    status: str
    #: The release that analysts now see, and the one whose figures were asked for.
    release_id: int
    repeats_release_id: int
    moves: list[Move] = field(default_factory=list)
    #: Metrics that are newer than that release, and users' models that have changed since. No copy of those is kept.
    left_out: list[str] = field(default_factory=list)
    is_before_erasure: bool = False


def rollback(
    workspace: Workspace,
    release_id: int,
    reason: str | None = None,
    *,
    despite_erasure: bool = False,
    dry_run: bool = False,
) -> RolledBack:
    with workspace.writing():
        result = _roll_back(workspace, release_id, reason, despite_erasure, dry_run)
        if result.status == "published":
            write_report(workspace)
    return result


def _roll_back(
    workspace: Workspace, release_id: int, reason: str | None, despite_erasure: bool, dry_run: bool
) -> RolledBack:
    with open_warehouse(workspace, write=True) as database, ExitStack() as stack:
        finish_release(workspace, database)
        earlier = find_release(database, release_id)
        last, original = last_release(database) or earlier, original_of(database, earlier)
        # After a restore, analysts may see a later release than the last that is recorded.
        seen = next_release_id(workspace, database) - 1
        result = RolledBack("unchanged", seen, release_id)
        if original_of(database, last) == original and _is_file_sound(workspace, last):
            return result
        later = [item for item in decisions(database) if item.decision_id > original["through_decision_id"]]
        result.is_before_erasure = any(item.kind == "erase" for item in later)
        if result.is_before_erasure and not (despite_erasure or dry_run):
            raise CountproofError(
                f"Release {release_id} is from before an erasure, so its figures still count those subjects. "
                "Nothing was changed. Choose a later release, or pass --despite-erasure."
            )
        tables, metrics = _sound_tables(workspace, database, earlier), metrics_of(database, release_id)
        present = {}
        if _is_file_sound(workspace, last):
            stack.enter_context(attached(database, "standing", workspace.published_file))
            present = table_hashes(database, "standing")
        ours = {*SHARED_TABLES, *(name + end for name in published_metrics(database) for end in ("", "_detail"))}
        kept = [name for name in present if name not in ours and present[name] == tables.get(name)]
        newer = metrics_of(database, last["release_id"]).keys() - metrics.keys()
        result.left_out = sorted(newer | ({*present, *tables} - ours - {*kept}))

        stage_earlier_rows(database, release_id, seen)
        moves = staged_moves(database, seen)
        result.moves, result.status = [move for move in moves if move.metric in metrics], "dry_run"
        if not dry_run:
            models = [_carried_over(database, name) for name in kept]
            result.release_id = _publish(workspace, database, earlier, reason, metrics, models)
            result.status = "published"
        return result


def _is_file_sound(workspace: Workspace, last: Row) -> bool:
    """Whether the published file is the one that the last release wrote."""
    manifest, path = sound_manifest(workspace, last), workspace.published_file
    return manifest is not None and path.is_file() and file_sha256(path) == manifest["outputs"]["file_sha256"]


def _sound_tables(workspace: Workspace, database: Database, release: Row) -> Mapping[str, Any]:
    """The hashes of a release's tables, once the history is known to give the same figures."""
    release_id = release["release_id"]
    if not (manifest := sound_manifest(workspace, release)):
        raise CountproofError(
            f"published/releases/{release_id}.json is missing or has been changed, so that release cannot be proved. "
            "Put it back from a backup, or choose another release."
        )
    tables: dict[str, Any] = manifest["outputs"]["tables"]
    with recalled(database, release_id) as hashes:
        if any(tables.get(name) != found for name, found in hashes.items()):
            raise CountproofError(
                f"The warehouse no longer has the figures of release {release_id}: their history has expired or been "
                "changed. Choose a later release."
            )
    return tables


def _carried_over(database: Database, name: str) -> dict[str, Any]:
    """A user's model as the standing file has it."""
    where = "where database_name = 'standing' and table_name = ?"
    return {
        "name": name,
        "relation": f"standing.{quoted(name)}",
        "description": database.value(f"select comment from duckdb_tables() {where}", [name]),
        "columns": dict(database.table(f"select column_name, comment from duckdb_columns() {where}", [name])[1]),
    }


def _publish(
    workspace: Workspace,
    database: Database,
    earlier: Row,
    reason: str | None,
    metrics: Mapping[str, Described],
    models: list[dict[str, Any]],
) -> int:
    # Today's definitions, not the earlier release's: the next run tells by them whether anything is new.
    inputs = json.loads(earlier["inputs"]) | definitions(workspace) | {"checks": checks_hash(workspace)}
    release_id, details = next_release_id(workspace, database), {"release_id": earlier["release_id"]}
    stage_changes(database, release_id, metrics, {metric["source"]: "rollback" for metric in metrics.values()})
    through = (last_release(database) or earlier)["through_decision_id"]
    unfinished = [item for item in decisions(database)[-1:] if item.kind == "rollback" and item.decision_id > through]
    if not any(json.loads(item.details or "{}") == details for item in unfinished):
        decide(database, workspace, "rollback", reason, details=details)
    release = {"release_id": release_id, "check_run_id": earlier["check_run_id"], "inputs": json.dumps(inputs)}
    make_release(workspace, database, release | {"repeats_release_id": earlier["release_id"]}, metrics, models)
    return release_id
