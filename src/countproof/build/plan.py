"""Chooses a build's work by what has changed: new batches add a layer, and anything else rebuilds whole."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from countproof.contracts.model import digest
from countproof.version import __version__
from countproof.warehouse.database import Database
from countproof.warehouse.decisions import kinds_after, last_batch_id, last_decision_id
from countproof.workspace import BUNDLE, Workspace

#: Decisions that change no record's outcome.
_INERT = {"waive", "rollback"}


@dataclass(frozen=True)
class Plan:
    #: Layers are added for the batches after this one. 0 rebuilds whole.
    since: int
    through: int
    through_decision: int
    #: Why the build is whole, if it is.
    why_whole: str | None
    #: The views and seeds were made from today's definitions, so only tables need building.
    has_views: bool
    #: Records have left or joined the past, so users' incremental models must start again too.
    is_past_changed: bool

    @property
    def adds_layer(self) -> bool:
        return self.through > self.since or not self.since


def hash_files(root: Path, paths: Iterable[Path]) -> dict[str, str]:
    files = sorted(path for path in paths if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def definitions(workspace: Workspace) -> dict[str, Any]:
    """The hashes of all that the product's models depend on, apart from the facts."""
    root = workspace.root
    product = hash_files(BUNDLE, [*(BUNDLE / "macros/core").rglob("*"), *(BUNDLE / "models/core").rglob("*")])
    own = hash_files(root, [root / "dbt_project.yml", *(root / "macros").rglob("*")])
    return {
        "contracts": {source.name: source.hash for source in workspace.sources},
        "generated": digest(hash_files(root, (root / "models/generated").rglob("*"))),
        "seeds": hash_files(root, (root / "seeds").rglob("*")),
        "code": digest([__version__, product, own]),
    }


def definition_files(workspace: Workspace) -> str:
    """A hash that changes with any file that a build reads. Unlike `definitions`, it loads no contract."""
    root = workspace.root
    paths = [path for folder in ("contracts", "models", "macros", "seeds") for path in (root / folder).rglob("*")]
    return digest([__version__, hash_files(root, [root / "dbt_project.yml", *paths])])


def last_build(database: Database) -> dict[str, Any] | None:
    rows = database.rows("select * from facts.builds order by build_id desc limit 1")
    return rows[0] | {"details": json.loads(rows[0]["details"] or "{}")} if rows else None


def plan_build(database: Database, definitions_hash: str, forced: str | None = None) -> Plan:
    """`forced` is a reason to rebuild whole whatever has changed."""
    builds = database.rows(
        "select * exclude (details) from facts.builds "
        "where build_id >= (select max(build_id) from facts.builds where status = 'tested') order by build_id"
    )
    base, later = (builds[0], builds[1:]) if builds else (None, [])
    is_past_changed = _has_decisions(database, base["through_decision_id"] if base else 0)
    if forced:
        why = forced
    elif base is None:
        why = "it is the first build"
    elif is_past_changed:
        why = "a correction was recorded"
    elif base["definitions_hash"] != definitions_hash:
        why = "a contract, a seed or the code changed"
    elif any(build["since_batch_id"] == 0 for build in later):
        why = "plain dbt has run, or a whole build did not finish"
    elif not base["through_batch_id"]:
        why = "nothing had landed before"
    else:
        why = None
    has_views = bool(builds) and not forced and all(build["definitions_hash"] == definitions_hash for build in builds)
    since = base["through_batch_id"] if base and not why else 0
    return Plan(since, last_batch_id(database), last_decision_id(database), why, has_views, is_past_changed)


def _has_decisions(database: Database, after: int) -> bool:
    return any(kind not in _INERT for kind, _ in kinds_after(database, after))


def why_stale(database: Database, workspace: Workspace) -> str | None:
    """Why the models do not reflect today's facts and definitions, or None if they do."""
    build = last_build(database)
    if build is None or build["status"] == "started":
        return "No build has finished since the warehouse last changed"
    if build["through_batch_id"] != last_batch_id(database):
        return "Files have landed since the last build"
    if _has_decisions(database, build["through_decision_id"]):
        return "A correction has been recorded since the last build"
    if build["definitions_hash"] != digest(definitions(workspace)):
        return "A contract, a seed or the code has changed since the last build"
    return None
