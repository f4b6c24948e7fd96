"""The command that explains one day of a metric."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from countproof.cli.command import Call, command
from countproof.cli.terminal import printable, spell, table
from countproof.words import first_items

if TYPE_CHECKING:
    from countproof.questions.explain import Explanation
    from countproof.questions.explain_changes import Change

_MOST_BATCHES = 8


@command("Ask")
@click.argument("metric", metavar="METRIC_vN")
@click.argument("day", type=click.DateTime(["%Y-%m-%d"]), metavar="DAY")
def explain(call: Call, metric: str, day: datetime) -> None:
    """Say why one day of a metric has its figure, and why it moved.

    \b
    countproof explain orders_placed_v1 2026-08-03
    """
    from countproof.questions.explain import explain as ask

    call.report(ask(call.workspace, metric, day.date()), lambda result: "\n".join(_lines(result)))


def _lines(result: Explanation) -> Iterator[str]:
    is_quotient = result.kind in ("ratio", "mean")

    def figure(numerator: Any, denominator: Any) -> str:
        return "null" if numerator is None else spell(numerator) + f" / {denominator}" * is_quotient

    def figures(header: str, rows: Sequence[Sequence[Any]], *more: str) -> str:
        """A table whose second and third columns are a numerator and a denominator."""
        head, *body = (
            [*row[: 2 + is_quotient], *row[3:]]
            for row in [[header, "numerator" if is_quotient else "figure", "denominator", *more], *rows]
        )
        return table(head, body, "  ")

    value = f" = {result.value:.6g}" if is_quotient and result.value is not None else ""
    yield f"{result.metric} on {result.day}: {figure(result.numerator, result.denominator)}{value}"
    yield f"{result.maturity}, {result.data_status}, in release {result.release_id}"
    for paragraph in filter(None, (result.description, result.definition, result.note)):
        yield f"\n{textwrap.fill(printable(' '.join(paragraph.split())), 110, break_on_hyphens=False)}"

    if (before := result.before_exclusions) is not None and (result.exclusions or result.remainder):
        rows: list[Sequence[Any]] = [("before exclusions", before.numerator, before.denominator, None)]
        rows += [(item.name, item.numerator, item.denominator, item.removed) for item in result.exclusions]
        if rest := result.remainder:
            rows.append((f"remainder: {rest.about}", rest.numerator, rest.denominator, None))
        rows.append(("published", result.numerator, result.denominator, None))
        yield "\nExclusions, each after those above it"
        yield figures("", rows, "entities removed" if result.kind == "ratio" else "events removed")

    if result.kept_out:
        yield "\nRecords kept out that day"
        yield table(
            ["outcome", "reason", "records", "batches"],
            [
                (
                    item.outcome + " (no readable time)" * (not item.is_dated),
                    item.reason,
                    item.records,
                    first_items(item.batch_ids, _MOST_BATCHES),
                )
                for item in result.kept_out
            ],
            "  ",
        )
    elif not result.note:
        yield "\nNo record of that day was kept out."

    first = result.first
    began = "earlier releases have expired, and this one has" if result.is_history_expired else "first published as"
    yield f"\n{_release(first)}: {began} {figure(first.numerator, first.denominator)}"
    for change in result.changes:
        yield (
            f"\n{_release(change)}: "
            f"{'restated' if change.is_restatement else 'changed'} from "
            f"{figure(change.old_numerator, change.old_denominator)} to {figure(change.numerator, change.denominator)}"
        )
        parts = [
            (
                "remainder" if part.is_remainder else part.cause,
                part.numerator,
                part.denominator,
                part.events,
                part.about,
            )
            for part in change.parts
        ]
        yield (
            figures("cause", parts, "events", "from")
            if parts
            else "  Only whether the source has events that day changed."
        )
    if not result.changes:
        yield "It has not changed since."


def _release(change: Change) -> str:
    return f"Release {change.release_id}, {change.published_at:%Y-%m-%d %H:%M} UTC"
