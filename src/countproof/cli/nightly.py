"""The nightly run and its four steps."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from countproof.cli.command import Call, command
from countproof.cli.summary import summary

if TYPE_CHECKING:
    from countproof.publishing.run import Run

_paths = click.argument("paths", nargs=-1)
_source = click.option("--source", help="The source that PATHS belong to, where there are several.")
_backfill = click.option("--backfill", is_flag=True, help="These files are history: leave them out of lateness.")
_full_refresh = click.option("--full-refresh", is_flag=True, help="Rebuild every model from the facts.")


def _report(call: Call, result: Run) -> None:
    call.report(result, lambda run: summary(run, call.workspace), failed=result.is_blocked)


@command("Nightly", clock=True)
@_paths
@_source
@_backfill
@_full_refresh
def run(call: Call, paths: tuple[str, ...], source: str | None, backfill: bool, full_refresh: bool) -> None:
    """Land new files, build, check and publish.

    \b
    countproof run
    countproof run ~/exports/*.csv --source orders
    """
    from countproof import api

    _report(call, api.run(call.workspace, paths, source=source, backfill=backfill, full_refresh=full_refresh))


@command("Nightly", clock=True)
@_paths
@_source
@_backfill
def land(call: Call, paths: tuple[str, ...], source: str | None, backfill: bool) -> None:
    """Store new files as batches, and judge each record against its contract.

    \b
    countproof land
    """
    from countproof.nightly import steps

    _report(call, steps.land(call.workspace, paths, source=source, backfill=backfill))


@command("Nightly", clock=True)
@_full_refresh
def build(call: Call, full_refresh: bool) -> None:
    """Bring events, entities and metrics up to date with what has landed.

    \b
    countproof build --full-refresh
    """
    from countproof.nightly import steps

    _report(call, steps.build(call.workspace, full_refresh=full_refresh))


@command("Nightly", clock=True)
def check(call: Call) -> None:
    """Judge the last build by the suites in checks/.

    \b
    countproof check --json
    """
    from countproof.nightly import steps

    _report(call, steps.check(call.workspace))


@command("Nightly", clock=True)
def publish(call: Call) -> None:
    """Release the last build, if its checks allow.

    \b
    countproof publish
    """
    from countproof.nightly import steps

    _report(call, steps.publish(call.workspace))
