"""Reads an earlier release back from the history in the warehouse, and holds it against its manifest."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from countproof.errors import CountproofError
from countproof.publishing.file import metric_select, table_hashes
from countproof.publishing.metrics import Described, published_metrics
from countproof.publishing.publish import manifest_path
from countproof.publishing.rows import rows_as_of
from countproof.warehouse.database import Database, Row
from countproof.warehouse.sql import literal, quoted
from countproof.workspace import Workspace


def find_release(database: Database, release_id: int) -> Row:
    if rows := database.rows(f"from facts.releases where release_id = {release_id:d}"):
        return rows[0]
    raise CountproofError(f"There is no release {release_id}. List them with `countproof query 'from releases'`.")


def original_of(database: Database, release: Row) -> Row:
    """The release that first had these figures: itself, unless it is a rollback."""
    while release["repeats_release_id"]:
        release = find_release(database, release["repeats_release_id"])
    return release


def metrics_of(database: Database, release_id: int) -> dict[str, Described]:
    return {
        name: metric for name, metric in published_metrics(database, release_id).items() if not metric["is_retired"]
    }


def sound_manifest(workspace: Workspace, release: Row) -> dict[str, Any] | None:
    """A release's manifest, or None where it is missing or is not the one that was recorded."""
    path = manifest_path(workspace, release["release_id"])
    if not path.is_file() or hashlib.sha256(content := path.read_bytes()).hexdigest() != release["manifest_sha256"]:
        return None
    return dict(json.loads(content))


@contextmanager
def attached(database: Database, name: str, path: object = None) -> Iterator[None]:
    """Let SQL read another file under a name or, with no path, make tables in memory under it."""
    database.execute(f"attach {literal(path or ':memory:')} as {name} (read_only {path is not None})")
    try:
        yield
    finally:
        database.execute(f"detach {name}")


@contextmanager
def recalled(database: Database, release_id: int) -> Iterator[dict[str, Any]]:
    """Make a release's metric tables again from the history, in the catalog `recalled`. Gives their hashes."""
    with attached(database, "recalled"):
        database.execute(f"create or replace temp table recalled_rows as {rows_as_of(release_id)}")
        for relation, metric in metrics_of(database, release_id).items():
            for is_detail, name in ((False, relation), (True, f"{relation}_detail")):
                select = metric_select(metric, is_detail, "recalled_rows", release_id)
                database.execute(f"create table recalled.{quoted(name)} as {select}")
        yield table_hashes(database, "recalled")
