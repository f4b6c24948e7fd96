"""Collects the records that pass one event version's schema, and turns them into rows for the facts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import is_not
from typing import Any

import numpy as np
import pyarrow as pa

from countproof.contracts.columns import stored_name
from countproof.contracts.model import Role, Source
from countproof.landing.envelope import joined_id
from countproof.landing.limits import MAX_RECORD_BYTES
from countproof.landing.paths import Columns, Record, role_values
from countproof.landing.shape import REASONS, Shape, Verdict
from countproof.landing.texts import text_hashes
from countproof.landing.values import INSTANT, Converter, Unstorable

REJECTS = pa.schema(
    {
        "line": pa.int64(),
        "reason": pa.string(),
        "field": pa.string(),
        "event_id": pa.string(),
        "event_type": pa.string(),
        "schema_version": pa.int32(),
        "producer": pa.string(),
        "occurred_at": INSTANT,
        "raw": pa.binary(),
    }
)


def reject(line: int, text: bytes, verdict: Verdict, legible: Mapping[str, Any] | None = None) -> Record:
    """A row for `facts.rejects`. A record past the size limit keeps its start, and one past retention nothing."""
    if verdict[0] == "beyond_retention":
        return {"line": line, "reason": verdict[0], "field": verdict[1]}
    return {
        "line": line,
        "reason": verdict[0],
        "field": verdict[1],
        "raw": text[: MAX_RECORD_BYTES + 1],
        **(legible or {}),
    }


def identity(parts: list[pa.Array]) -> dict[str, pa.Array]:
    """Each record's id, and a stable 64-bit hash of it. The hash only narrows a search: ids are always compared."""
    ids = parts[0].fill_null("")
    if len(parts) > 1:
        rows = zip(*(part.fill_null("").to_numpy(zero_copy_only=False) for part in parts), strict=True)
        ids = pa.array([joined_id(list(row)) for row in rows], pa.string())
    return {"event_id": ids, "id_hash": pa.array(text_hashes(ids).view(np.int64))}


@dataclass(frozen=True)
class TimeBounds:
    """In microseconds."""

    earliest: int
    landed: int
    tolerance: int
    sealed_before: int | None

    def faults(self, arrays: Mapping[str, pa.Array]) -> Iterator[tuple[str, Any, str]]:
        """Each way to be out of time: the role, a mask of the rows, and the reason."""
        arrived: Any = self.landed
        for name in ("ingested_at", "occurred_at"):
            if name in arrays:
                instants = arrays[name].cast(pa.int64()).fill_null(self.landed).to_numpy()
                yield name, instants < self.earliest, "invalid_timestamp"
                yield name, instants > np.minimum(arrived, self.landed) + self.tolerance, "future_timestamp"
                arrived = instants
        if self.sealed_before is not None:
            yield "occurred_at", arrived < self.sealed_before, "beyond_retention"


@dataclass
class _Slot:
    """Where a column's values come from, and those collected so far."""

    role: Role
    converter: Converter
    values: list[Any]

    @property
    def field(self) -> str:
        return ".".join(self.role.paths[0]) if self.role.paths else ""


class Rows:
    def __init__(self, source: Source, shape: Shape, bounds: TimeBounds) -> None:
        self._event, self._bounds = shape.event, bounds
        self._texts: list[bytes] = []
        self._lines: list[int] = []
        self._repairs: dict[int, str] = {}
        self._unknown: dict[int, Record] = {}
        roles = source.envelope.roles()
        ids = roles["event_id"]
        parts = [ids] if ids.first_of else [Role((path,)) for path in ids.paths]
        self._id_parts = [f"id:{index}" for index in range(len(parts))]
        self._slots = {
            name: _Slot(part, Converter("string"), []) for name, part in zip(self._id_parts, parts, strict=True)
        }
        for name in ("occurred_at", "ingested_at", "producer"):
            if role := roles.get(name):
                converter = Converter("string") if name == "producer" else Converter("timestamp", time=role.time)
                self._slots[name] = _Slot(role, converter, [])
        has_column = {column.field for column in source.columns}
        for item in shape.fields:
            if item.name in has_column:
                slot = _Slot(Role((item.path,)), Converter(item.kind, item.schema, item.time), [])
                self._slots[stored_name(item.name, item.kind)] = slot

    def add(
        self,
        texts: list[bytes],
        lines: list[int],
        columns: Columns,
        repairs: Sequence[str | None],
        unknown: Sequence[Record | None],
    ) -> None:
        self._repairs |= {row: item for row, item in enumerate(repairs, len(self._texts)) if item}
        self._unknown |= {row: item for row, item in enumerate(unknown, len(self._texts)) if item}
        self._texts += texts
        self._lines += lines
        for slot in self._slots.values():
            slot.values += columns.role(slot.role)[0]

    def faults(self, record: Record) -> Iterator[Verdict]:
        """The times in one record that cannot be read, or that are before the source's earliest."""
        for name, slot in self._slots.items():
            if slot.converter.kind == "timestamp":
                path, value = role_values(record, slot.role)[0]
                try:
                    instant = None if value is None else slot.converter.one(value)
                except Unstorable as fault:
                    yield str(fault), path
                else:
                    if (
                        name in ("occurred_at", "ingested_at")
                        and instant is not None
                        and instant < self._bounds.earliest
                    ):
                        yield "invalid_timestamp", path

    def table(self, rejects: list[Record]) -> pa.Table:
        """The valid rows. Those whose values turn out not to be storable, or out of time, are added to `rejects`."""
        size = len(self._texts)
        verdicts: dict[int, Verdict] = {}

        def fail(rows: Mapping[int, str], field: str | None) -> None:
            for row, reason in rows.items():
                if row not in verdicts or REASONS.index(reason) < REASONS.index(verdicts[row][0]):
                    verdicts[row] = reason, None if reason == "record_too_large" else field

        arrays = {}
        for name, slot in self._slots.items():
            if any(map(is_not, slot.values, repeat(None))):
                arrays[name], faults = slot.converter.column(slot.values)
                fail(faults, slot.field)
        if not size:
            return pa.table({})
        if self._repairs:
            arrays["repairs"] = pa.array(map(self._repairs.get, range(size)), pa.string())
        if self._unknown:
            arrays["unknown_fields"], faults = Converter("json").column(list(map(self._unknown.get, range(size))))
            fail(faults, None)
        for name, rows, reason in self._bounds.faults(arrays):
            fail(dict.fromkeys(np.flatnonzero(rows).tolist(), reason), self._slots[name].field)

        table = pa.table(
            {
                "line": pa.array(self._lines, pa.int64()),
                **identity([arrays.pop(name) for name in self._id_parts]),
                "event_type": pa.repeat(self._event.name, size),
                "schema_version": pa.repeat(pa.scalar(self._event.major, pa.int32()), size),
                "raw": pa.array(self._texts, pa.binary()).view(pa.string()),
                **arrays,
            }
        )
        if not verdicts:
            return table
        names = [name for name in REJECTS.names if name in table.column_names and name not in ("raw", "line")]
        failed = table.select(names).take(list(verdicts))
        failed = failed.set_column(names.index("occurred_at"), "occurred_at", failed["occurred_at"].cast(pa.int64()))
        for (row, verdict), legible in zip(verdicts.items(), failed.to_pylist(), strict=True):
            if verdict[0].endswith("_timestamp") and verdict[1] == self._slots["occurred_at"].field:
                legible["occurred_at"] = None
            rejects.append(reject(self._lines[row], self._texts[row], verdict, legible))
        is_kept = np.ones(size, bool)
        is_kept[list(verdicts)] = False
        return table.filter(is_kept)
