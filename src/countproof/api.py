"""The Python API. Each call reads the workspace and the clock afresh, and keeps nothing open."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from countproof.errors import CountproofError
from countproof.times import instant
from countproof.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

    from countproof.publishing.run import Run
    from countproof.questions.status import Status

StrPath = str | os.PathLike[str]


def run(
    project_dir: StrPath | Workspace = ".",
    paths: StrPath | Iterable[StrPath] = (),
    *,
    source: str | None = None,
    full_refresh: bool = False,
    backfill: bool = False,
    now: datetime | str | None = None,
    target: str | None = None,
) -> Run:
    """Land new files, build, check and publish, as `countproof run` does.

    Args:
        project_dir: The workspace.
        paths: Files or folders to land in place of the inbox.
        source: The source that `paths` belong to, where there are several.
        full_refresh: Rebuild every model from the facts.
        backfill: The files are history, so leave them out of lateness.
        now: The clock for this call, with its zone. The default is the real time.
        target: The output in profiles.yml.

    Returns:
        What each step did. A run that a check blocked returns too: look at `is_blocked`.

    Raises:
        CountproofError: It could not run. The message gives the place, the fault and the next step.
    """
    from countproof.nightly import steps

    listed = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    workspace = _workspace(project_dir, now, target)
    return steps.run(workspace, listed, source=source, full_refresh=full_refresh, backfill=backfill)


def status(project_dir: StrPath | Workspace = ".") -> Status:
    """Where a workspace stands: its release, what fails, what is kept out, and what would clear each."""
    from countproof.questions.status import status as read_status

    return read_status(_workspace(project_dir))


def metric(
    name: str, project_dir: StrPath | Workspace = ".", *, mature_only: bool = False, detail: bool = False
) -> pd.DataFrame:
    """A metric's figures in the latest release, one row a day in order. It neither waits for a run nor holds one up.

    Args:
        name: The metric with its version, such as `orders_placed_v1`.
        project_dir: The workspace, or a copy of its published metrics.duckdb.
        mature_only: Leave out provisional days. Restated days are mature.
        detail: Give one row for each day and combination of dimensions.

    Raises:
        CountproofError: Nothing is published, or the release has no such metric.
    """
    from countproof.documents import suggestion
    from countproof.warehouse.database import connect
    from countproof.warehouse.opening import open_published
    from countproof.warehouse.sql import quoted

    file = None if isinstance(project_dir, Workspace) else Path(project_dir).expanduser()
    with connect(file) if file and file.is_file() else open_published(_workspace(project_dir)) as database:
        if not database.has("main", "metric_definitions"):
            raise CountproofError(f"{file} is not a published file. Give a workspace, or its published/metrics.duckdb.")
        _, rows = database.table(
            "select metric || '_v' || version, metric from metric_definitions where not is_retired"
        )
        if name not in (published := dict(rows)):
            versions = [relation for relation, bare in published.items() if bare == name]
            hint = f"Name its version: {' or '.join(versions)}." if versions else suggestion(name, published)
            raise CountproofError(f"The release has no metric '{name}'. {hint if published else 'It has none.'}")
        where = "maturity in ('mature', 'restated')" if mature_only else "true"
        return database.frame(f"from {quoted(name + '_detail' * detail)} where {where} order by all")


def _workspace(
    project_dir: StrPath | Workspace, now: datetime | str | None = None, target: str | None = None
) -> Workspace:
    workspace = project_dir if isinstance(project_dir, Workspace) else Workspace(Path(project_dir).expanduser())
    workspace.target = target or workspace.target
    if now is not None:
        if not (moment := instant(now if isinstance(now, str) else now.isoformat())):
            raise CountproofError("`now` is not an instant. Give a time with its zone, such as 2026-08-04T00:00:00Z.")
        workspace.now = moment
    return workspace
