"""Gives each record its verdict. The same code runs at landing and in a replay."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import compress
from operator import not_
from typing import Any, NamedTuple

import pyarrow as pa

from countproof.contracts.model import Source
from countproof.landing.envelope import Router
from countproof.landing.limits import MAX_NESTING, MAX_RECORD_BYTES, is_too_deep
from countproof.landing.paths import Columns, Record
from countproof.landing.plain import PlainReader
from countproof.landing.rows import REJECTS, Rows, TimeBounds, reject
from countproof.landing.shape import REASONS, Shape, Verdict
from countproof.times import microseconds

#: Parses texts into records. Where it cannot, it gives the verdict in the record's place.
Parser = Callable[[list[bytes]], list[Record | Verdict]]

#: Few enough records at a time that their parsed form stays in the processor's cache.
_STRIDE = 1024
_RANK = {reason: rank for rank, reason in enumerate(REASONS)}


@dataclass
class Judged:
    """Rows for the facts, still without their batch. Each record is in exactly one of the two."""

    #: For `facts.<source>_records`. It has columns only for the event versions that occur.
    valid: pa.Table
    #: For `facts.rejects`.
    rejects: pa.Table


class Judge:
    """Judges records against one contract.

    Records that are already plain and valid are found a column at a time. Only the others are repaired, and
    only those that still fail have their reason worked out.
    """

    def __init__(self, source: Source, sealed_before: datetime | None = None) -> None:
        self.source = source
        self._router = Router(source)
        self._sealed_before = sealed_before

    def __reduce__(self) -> tuple[Any, ...]:
        """Validators cannot be sent to another process, so they are compiled again there."""
        return Judge, (self.source, self._sealed_before)

    @cached_property
    def _plain(self) -> PlainReader:
        return PlainReader(self.source, self._router)

    def judge(
        self,
        texts: Sequence[bytes] | pa.BinaryArray,
        lines: Iterable[int],
        parse: Parser,
        landed_at: datetime,
        *,
        is_json: bool = False,
    ) -> Judged:
        """Judge records, given as their verbatim texts and line numbers. Saying that they are JSON only saves time."""
        bounds = TimeBounds(
            earliest=microseconds(self.source.earliest),
            landed=microseconds(landed_at),
            tolerance=int(self.source.clock_tolerance.total_seconds() * 1_000_000),
            sealed_before=microseconds(self._sealed_before) if self._sealed_before else None,
        )
        sitting = _Sitting(self.source, self._router, bounds)
        texts, numbers = pa.array(texts, pa.binary()), pa.array(lines, pa.int64())
        if is_json:
            sitting.tables, others = self._plain.read(texts, numbers, bounds)
            texts, numbers = texts.take(others), numbers.take(others)
        for start in range(0, len(texts), _STRIDE):
            sitting.take(texts.slice(start, _STRIDE).to_pylist(), numbers.slice(start, _STRIDE).to_pylist(), parse)
        return sitting.close()


def _parsed(texts: list[bytes], parse: Parser) -> list[Any]:
    if max(map(len, texts)) <= MAX_RECORD_BYTES:
        return parse(texts)
    return [parse([text])[0] if len(text) <= MAX_RECORD_BYTES else ("record_too_large", None) for text in texts]


def _at(items: list[Any], positions: list[int]) -> list[Any]:
    return list(map(items.__getitem__, positions))


class _Group(NamedTuple):
    """Records of one shape. Once they are repaired, each has its repairs and its unknown fields, or None."""

    texts: list[bytes]
    lines: list[int]
    records: list[Record]
    repairs: Sequence[str | None] = ()
    unknown: Sequence[Record | None] = ()

    def where(self, mask: list[bool]) -> "_Group":
        return _Group._make(list(compress(items, mask)) for items in self)


class _Sitting:
    """One call's verdicts so far."""

    def __init__(self, source: Source, router: Router, bounds: TimeBounds) -> None:
        self.source, self.router, self.bounds = source, router, bounds
        self.rows: dict[Shape, Rows] = {}
        self.tables: list[pa.Table] = []
        self.rejects: list[Record] = []

    def take(self, texts: list[bytes], lines: list[int], parse: Parser) -> None:
        records = _parsed(texts, parse)
        if tuple in set(map(type, records)):
            is_parsed = [type(record) is dict for record in records]
            for text, line, verdict in compress(zip(texts, lines, records, strict=True), map(not_, is_parsed)):
                self.rejects.append(reject(line, text, verdict))
            texts, lines, records = (list(compress(items, is_parsed)) for items in (texts, lines, records))

        others: list[int] = []
        for shape, positions in self._by_shape(records):
            if shape:
                passes = self._admit(shape, _Group(*(_at(items, positions) for items in (texts, lines, records))))
                others += compress(positions, map(not_, passes))
            else:
                others += positions
        for shape, group in self._repaired(*(_at(items, others) for items in (texts, lines, records))).items():
            self._decide(shape, group.where(list(map(not_, self._admit(shape, group)))))

    def _by_shape(self, records: list[Record]) -> Iterator[tuple[Shape | None, list[int]]]:
        columns, roles = Columns(records), self.router.roles
        types = columns.role(roles["event_type"])[0]
        versions = columns.role(roles["schema_version"])[0] if "schema_version" in roles else types
        groups: dict[Any, list[int]] = defaultdict(list)
        for position, claim in enumerate(zip(types, versions, strict=True)):
            try:
                groups[claim].append(position)
            except TypeError:  # An object or an array, where a type or a version should be.
                groups[None, None].append(position)
        for (event_type, version), positions in groups.items():
            shape = self.router.shape(event_type, version)
            yield shape if shape and shape.event.name == event_type else None, positions

    def _admit(self, shape: Shape, group: _Group) -> list[bool]:
        """Admit the records that are surely valid, and say which those are."""
        passes = list(map(shape.is_valid, group.records))
        if not any(passes):
            return passes
        if shape.event.rules:
            passes = [
                ok and shape.broken_rule(record) is None for ok, record in zip(passes, group.records, strict=True)
            ]
        columns = Columns(group.records)
        for suspect in self.router.suspects(columns, shape):
            passes[suspect] = False
        if all(passes):
            self._add(shape, group, columns)
        else:
            self._add(shape, group.where(passes))
        return passes

    def _repaired(self, texts: list[bytes], lines: list[int], records: list[Record]) -> dict[Shape, _Group]:
        """Repair the records that have a shape, and reject the others."""
        found: dict[Shape, list[tuple[Any, ...]]] = defaultdict(list)
        for text, line, record in zip(texts, lines, records, strict=True):
            route = self.router.route(record)
            if text.count(b"{") + text.count(b"[") > MAX_NESTING and is_too_deep(record):
                route = "record_too_large", None
            if isinstance(route, Shape):
                repairs, unknown = route.repair(record)
                found[route].append((text, line, record, ",".join(repairs) or None, unknown or None))
            else:
                self.rejects.append(reject(line, text, route, self.router.legible(record)))
        return {shape: _Group(*map(list, zip(*rows, strict=True))) for shape, rows in found.items()}

    def _decide(self, shape: Shape, group: _Group) -> None:
        """Judge repaired records one at a time."""
        verdicts = [self._verdict(shape, record) for record in group.records]
        for text, line, record, verdict in zip(group.texts, group.lines, group.records, verdicts, strict=True):
            if verdict:
                legible = self.router.legible(record) | {"schema_version": shape.event.major}
                self.rejects.append(reject(line, text, verdict, legible))
        self._add(shape, group.where(list(map(not_, verdicts))))

    def _add(self, shape: Shape, group: _Group, columns: Columns | None = None) -> None:
        if group.records:
            columns = columns or Columns(group.records)
            self._rows(shape).add(group.texts, group.lines, columns, group.repairs, group.unknown)

    def _verdict(self, shape: Shape, record: Record) -> Verdict | None:
        faults = list(self.router.faults(record, shape))
        if not shape.is_valid(record):
            faults += shape.faults(record)
        if not faults and (rule := shape.broken_rule(record)):
            faults.append(("inconsistent_fields", rule))
        if not faults:
            return None
        verdict = min(faults, key=lambda fault: _RANK[fault[0]])
        if _RANK[verdict[0]] > _RANK["invalid_timestamp"]:
            # Storing finds bad times and numbers. This record will not be stored, so they are looked for here.
            return min([verdict, *self._rows(shape).faults(record)], key=lambda fault: _RANK[fault[0]])
        return verdict

    def _rows(self, shape: Shape) -> Rows:
        if shape not in self.rows:
            self.rows[shape] = Rows(self.source, shape, self.bounds)
        return self.rows[shape]

    def close(self) -> Judged:
        tables = [*self.tables, *(rows.table(self.rejects) for rows in self.rows.values())]
        tables = [table for table in tables if len(table)]
        valid = pa.concat_tables(tables, promote_options="default").combine_chunks() if tables else pa.table({})
        return Judged(valid, pa.Table.from_pylist(self.rejects, REJECTS))
