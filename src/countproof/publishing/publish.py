"""The publish step.

A release is written beside its place, then recorded in the facts, then renamed into place. Until it is recorded it
does not exist, and once it is, the next command finishes the renaming if this one could not.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from countproof.build.plan import last_build, why_stale
from countproof.checks.recorded import last_check_run, recorded_checks
from countproof.checks.suites import checks_hash
from countproof.contracts.model import digest
from countproof.errors import CountproofError
from countproof.publishing.causes import causes
from countproof.publishing.file import write_release
from countproof.publishing.manifest import manifest_text
from countproof.publishing.metrics import Described, current_metrics, published_metrics, require_frozen
from countproof.publishing.rows import stage_built_rows, stage_changes
from countproof.warehouse.database import Database, record_step
from countproof.warehouse.decisions import kinds_after, last_batch_id, last_decision_id
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import statement
from countproof.warehouse.sql import quoted
from countproof.workspace import Workspace, replace_file, write_file


@dataclass
class Published:
    #: published, unchanged (the last release already says this), rolled_back (and nothing is new since) or blocked.
    status: str
    #: The release that analysts now see.
    release_id: int | None
    metrics: int = 0
    #: Published days whose figures this release changed, and how many of those had been mature.
    changed_days: int = 0
    restated_days: int = 0


def last_release(database: Database) -> dict[str, Any] | None:
    rows = database.rows("select * from facts.releases order by release_id desc limit 1")
    return rows[0] if rows else None


def manifest_path(workspace: Workspace, release_id: int) -> Path:
    return workspace.published / "releases" / f"{release_id}.json"


def publish(workspace: Workspace) -> Published:
    with open_warehouse(workspace, write=True) as database:
        finish_release(workspace, database)
        last, run = last_release(database), _current_check_run(workspace, database)
        standing = last["release_id"] if last else None
        if run["is_blocked"]:
            return Published("blocked", standing)
        with workspace.progress.task("Publishing"):
            require_frozen(database, workspace)
            record_step(database, workspace, "publish")
            details = (last_build(database) or {})["details"]
            models = _published_models(details["own_nodes"])
            inputs = details["definitions"] | {"checks": run["checks_hash"], "models": _model_hashes(database, models)}
            is_same = bool(last) and workspace.published_file.exists() and _has_same_inputs(database, last, inputs)
            if is_same and last and last["repeats_release_id"]:
                return Published("rolled_back", standing)
            metrics = current_metrics(workspace)
            stage_built_rows(database, metrics)
            release_id = next_release_id(workspace, database)
            changes = stage_changes(
                database, release_id, metrics, causes(database, workspace, last, inputs) if last else {}
            )
            if is_same and not changes:
                return Published("unchanged", standing, len(metrics))
            release = {"release_id": release_id, "check_run_id": run["check_run_id"], "inputs": json.dumps(inputs)}
            return make_release(workspace, database, release, metrics, models)


def next_release_id(workspace: Workspace, database: Database) -> int:
    """Past every release that anyone has seen, also where the warehouse was restored from before some."""
    seen = [int(path.stem) for path in (workspace.published / "releases").glob("*.json") if path.stem.isdecimal()]
    return max(database.next_id("facts.releases", "release_id"), max(seen, default=0) + 1)


def _current_check_run(workspace: Workspace, database: Database) -> dict[str, Any]:
    if why := why_stale(database, workspace):
        raise CountproofError(f"{why}. Run `countproof build` and `countproof check` first, or `countproof run`.")
    run, build = last_check_run(database), last_build(database) or {}
    current = {
        "build_id": build["build_id"],
        "through_decision_id": last_decision_id(database),
        "checks_hash": checks_hash(workspace),
    }
    if not run or any(run[key] != value for key, value in current.items()):
        raise CountproofError("The last build has not been judged by today's checks. Run `countproof check` first.")
    return run


def _has_same_inputs(database: Database, last: Any, inputs: Mapping[str, Any]) -> bool:
    # A user's model may change with the clock alone, and that should not end a rollback.
    ignored = {"models": None} if last["repeats_release_id"] else {}
    return (
        json.loads(last["inputs"]) | ignored == {**inputs, **ignored}
        and last["through_batch_id"] == last_batch_id(database)
        and not kinds_after(database, last["through_decision_id"])
    )


def _published_models(nodes: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [
        {**node, "relation": f"{quoted(node['schema'])}.{quoted(node['name'])}"}
        for node in nodes
        if node["kind"] in ("model", "seed", "snapshot") and node["meta"].get("publish") is True
    ]


def _model_hashes(database: Database, models: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Enough to tell whether a user's published model has changed."""
    contents = "select count(*), sum(hash(_row)) from {} as _row"
    return {
        model["name"]: digest(
            [database.table(contents.format(model["relation"])), model["description"], model["columns"]]
        )
        for model in models
    }


def make_release(
    workspace: Workspace,
    database: Database,
    release: dict[str, Any],
    metrics: Mapping[str, Described],
    models: Sequence[Mapping[str, Any]],
) -> Published:
    """Publish the staged rows. `release` has the id, the check run and the inputs."""
    previous, release_id = last_release(database), release["release_id"]
    release = {
        "published_at": workspace.now,
        "through_batch_id": last_batch_id(database),
        "through_decision_id": last_decision_id(database),
        "repeats_release_id": None,
        **release,
    }
    before = published_metrics(database)
    described = {relation: metric | {"is_retired": True} for relation, metric in before.items()} | dict(metrics)
    changed = [
        {"release_id": release_id, **item} for relation, item in described.items() if before.get(relation) != item
    ]
    for name, like, rows in (("new_metrics", "published_metrics", changed), ("new_release", "releases", [release])):
        database.execute(f"create or replace temp table {name} as from facts.{like} limit 0")
        database.append(name, rows)

    file, manifest_file = _drafts(workspace, release_id)
    manifest_file.parent.mkdir(parents=True, exist_ok=True)
    tables = write_release(database, file, release_id, metrics, models)
    outputs = {"file_sha256": file_sha256(file), "tables": tables}
    checked = recorded_checks(database, release["check_run_id"])
    write_file(manifest_file, manifest_text(database, release, previous, metrics, checked, outputs))
    with database.transaction():
        database.execute("insert into facts.published_rows by name from new_rows")
        database.execute("insert into facts.published_metrics by name from new_metrics")
        database.append("facts.releases", [{**release, "manifest_sha256": file_sha256(manifest_file)}])
    finish_release(workspace, database)
    return Published("published", release_id, len(metrics), **database.rows(statement(__file__, "changed_days"))[0])


def _drafts(workspace: Workspace, release_id: int) -> tuple[Path, Path]:
    folder = workspace.published
    return folder / f".draft-{release_id}.duckdb", folder / "releases" / f".draft-{release_id}.json"


def finish_release(workspace: Workspace, database: Database) -> None:
    """Put the last recorded release in place if it is not, and remove the drafts of any that was never recorded."""
    if last := last_release(database):
        file, manifest = _drafts(workspace, last["release_id"])
        for draft, path in ((manifest, manifest_path(workspace, last["release_id"])), (file, workspace.published_file)):
            if draft.exists():
                replace_file(draft, path)
    for leftover in workspace.published.rglob(".*draft-*"):
        leftover.unlink()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
