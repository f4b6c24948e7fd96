"""Turns results into text or JSON, and draws progress on standard error."""

import dataclasses
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from countproof.progress import Advance, Progress


class TerminalProgress(Progress):
    """A bar on a terminal, and one plain line a task in a scheduler's log."""

    @contextmanager
    def task(self, label: str, total: int | None = None) -> Iterator[Advance]:
        if not sys.stderr.isatty():
            print(f"{label}...", file=sys.stderr)
            yield lambda amount: None
            return
        from rich import console, progress

        columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
        with progress.Progress(
            *columns,
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            transient=True,
            refresh_per_second=4,
        ) as bar:
            task = bar.add_task(label, total=total)
            yield lambda amount: bar.advance(task, amount)


def as_json(result: Any) -> str:
    """A result as JSON. Decimals keep every digit."""
    return _json(result, "\n")


def _json(value: Any, indent: str) -> str:
    inner = f"{indent}  "
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, Mapping) and value:
        members = (f"{json.dumps(str(key))}: {_json(item, inner)}" for key, item in value.items())
        return "{" + inner + f",{inner}".join(members) + indent + "}"
    if isinstance(value, list | tuple | set | frozenset):
        items = sorted(value) if isinstance(value, set | frozenset) else value
        return "[" + inner + f",{inner}".join(_json(item, inner) for item in items) + indent + "]" if value else "[]"
    if isinstance(value, Decimal):
        return spell(value)
    if isinstance(value, float) and not math.isfinite(value):
        return "null"
    return json.dumps(value, default=spell)


def spell(value: Any) -> str:
    """One value as text, with nothing rounded."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case datetime():
            return (value.astimezone(UTC) if value.tzinfo else value).isoformat()
        case date():
            return value.isoformat()
        case timedelta():
            return f"{value.total_seconds():g}s"
        case Decimal():
            text = f"{value:f}"
            return text.rstrip("0").rstrip(".") if "." in text else text
        case bytes():
            return value.decode(errors="backslashreplace")
    return str(value)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], indent: str = "") -> str:
    """Rows in aligned columns, numbers to the right. No cell can send a control code to the terminal."""
    values = list(rows)
    cells = [[_cell(value) for value in row] for row in (header, *values)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    is_number = [any(type(row[index]) in (int, float, Decimal) for row in values) for index in range(len(header))]
    cells.insert(1, ["-" * width for width in widths])
    lines = (
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, is_number, strict=True)
        )
        for row in cells
    )
    return "\n".join(indent + line.rstrip() for line in lines)


def _cell(value: Any) -> str:
    is_short = isinstance(value, float) and 1e-4 <= abs(value) < 1e15
    return printable(spell(round(value, 6) if is_short else value))


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)
