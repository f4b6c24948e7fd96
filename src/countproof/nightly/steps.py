"""The nightly run and its four steps, each with what must come before and after it.

Each step imports its own part of the product, so that a run has started dbt before it spends time on that.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from countproof import notify
from countproof.process import started
from countproof.publishing.run import Run
from countproof.workspace import Workspace

if TYPE_CHECKING:
    from countproof.build.build import Built
    from countproof.build.dbt import Dbt
    from countproof.checks.model import Checked
    from countproof.landing.register import Landed
    from countproof.publishing.publish import Published


def run(
    workspace: Workspace,
    paths: Sequence[str] = (),
    *,
    source: str | None = None,
    full_refresh: bool = False,
    backfill: bool = False,
) -> Run:
    """Land, build, check and publish."""
    with _job(workspace, "run") as result, _dbt(workspace) as dbt:
        from countproof.checks.expectations import preload

        result.landed = _land(workspace, paths, source, backfill)
        preload()
        result.built = _build(workspace, dbt, full_refresh)
        result.outcomes = _outcomes(workspace, result.landed)
        result.checked = _check(workspace, dbt)
        result.published = _publish(workspace)
    return result


def land(workspace: Workspace, paths: Sequence[str] = (), *, source: str | None = None, backfill: bool = False) -> Run:
    with _job(workspace, "land") as result:
        result.landed = _land(workspace, paths, source, backfill)
    return result


def build(workspace: Workspace, *, full_refresh: bool = False) -> Run:
    with _job(workspace, "build") as result, _dbt(workspace) as dbt:
        result.built = _build(workspace, dbt, full_refresh)
    return result


def check(workspace: Workspace) -> Run:
    with _job(workspace, "check") as result:
        result.checked = _check(workspace, None)
    return result


def publish(workspace: Workspace) -> Run:
    with _job(workspace, "publish") as result:
        result.published = _publish(workspace)
    return result


@contextmanager
def _job(workspace: Workspace, name: str) -> Iterator[Run]:
    with workspace.writing(), notify.announced(workspace, Run(), name) as result:
        if (workspace.data / "unfinished.json").exists():
            from countproof.lifecycle.pending import finish_pending

            finish_pending(workspace)
        workspace.clear_scratch()
        if name not in ("run", "publish"):
            yield result
            return
        try:
            yield result
        except Exception:
            with suppress(Exception):  # The first fault is the one to tell.
                _report(workspace, "Nothing new was published. The output of that run says why.")
            raise
        _report(workspace, None)


def _report(workspace: Workspace, crash: str | None) -> None:
    from countproof.report.report import write_report

    write_report(workspace, crash)


@contextmanager
def _dbt(workspace: Workspace) -> Iterator[Dbt]:
    """Start dbt, and refuse mistaken definitions before any data is read."""
    with started("dbt", workspace.root) as process:
        from countproof.build.dbt import Dbt
        from countproof.checks.suites import load_checks
        from countproof.contracts.policy import use_faults
        from countproof.errors import DefinitionError
        from countproof.publishing.metrics import require_frozen
        from countproof.warehouse.opening import open_warehouse

        if faults := [fault for source in workspace.sources for fault in use_faults(source)]:
            raise DefinitionError(faults)
        load_checks(workspace)
        with open_warehouse(workspace, write=True) as database:
            require_frozen(database, workspace)
        yield Dbt(workspace, process)


def _land(workspace: Workspace, paths: Sequence[str], source: str | None, backfill: bool) -> Landed:
    from countproof.lifecycle.screen import land_screened

    return land_screened(workspace, paths, source, backfill=backfill)


def _build(workspace: Workspace, dbt: Dbt, full_refresh: bool) -> Built:
    from countproof.checks.gate import build_with_holds
    from countproof.lifecycle.use import require_allowed_uses

    require_allowed_uses(workspace, dbt.nodes)
    return build_with_holds(workspace, dbt, full_refresh=full_refresh)


def _check(workspace: Workspace, dbt: Dbt | None) -> Checked:
    from countproof.build.build import has_stale_copies, rebuild_own_tables
    from countproof.checks import gate

    checked = gate.check(workspace)
    # The checks decide which days are degraded, and users' tables that copied a metric were built before them.
    if not checked.is_blocked and has_stale_copies(workspace):
        if dbt:
            rebuild_own_tables(workspace, dbt)
        else:
            with _dbt(workspace) as new:
                rebuild_own_tables(workspace, new)
    return checked


def _publish(workspace: Workspace) -> Published:
    from countproof.build.plan import last_build, why_stale
    from countproof.lifecycle.use import require_impersonal
    from countproof.publishing import publish as publishing
    from countproof.warehouse.opening import open_warehouse

    with open_warehouse(workspace, write=True) as database:
        if (built := last_build(database)) and not why_stale(database, workspace):
            require_impersonal(workspace, database, built["details"]["own_nodes"])
    return publishing.publish(workspace)


def _outcomes(workspace: Workspace, landed: Landed) -> dict[str, int]:
    from countproof.warehouse.opening import open_warehouse
    from countproof.warehouse.schema import statement

    if not landed.batches:
        return {}
    with open_warehouse(workspace) as database:
        return dict(database.table(statement(__file__, "outcomes"), [landed.batches[0].batch_id])[1])
