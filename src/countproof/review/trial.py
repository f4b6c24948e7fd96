"""Tries a new contract on stored records, to show what it would have rejected. Nothing is written."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from countproof.contracts.model import Source
from countproof.progress import Progress
from countproof.warehouse.schema import records_table, statement

if TYPE_CHECKING:
    from countproof.warehouse.database import Database

_CHUNK = 16_384


@dataclass(frozen=True)
class Loss:
    """How one producer's valid records fare."""

    producer: str | None
    records: int
    rejected: int
    #: Counts by reason and declared field, the commonest first.
    reasons: dict[str, int]


@dataclass(frozen=True)
class Trial:
    source: str
    first_landed: date
    last_landed: date
    producers: list[Loss]


def try_contract(database: "Database", old: Source, new: Source, days: int, progress: Progress) -> Trial | None:
    """Judge again the valid records of the last days of landing. None where no record's text is stored."""
    from countproof.warehouse.sql import quoted

    rows = database.rows(statement(__file__, "recent_batches"), {"source": new.name, "days": days})
    batches = {row["batch_id"]: row for row in rows}
    if not batches:
        return None
    table = f"{quoted(database.value('select current_database()'))}.{records_table(new.name)}"
    where = f"from {table} where raw is not null and batch_id in ({', '.join(map(str, batches))})"
    retrial = _Retrial(old, new)
    records: Counter[str | None] = Counter()
    reasons: dict[str | None, Counter[str]] = {}
    with progress.task(f"Trying {new.name} on stored records", database.value(f"select count(*) {where}")) as advance:
        for chunk in database.stream(f"select batch_id, producer, encode(raw) {where}", size=_CHUNK):
            stored = zip(*(column.to_pylist() for column in chunk.columns), strict=True)
            for batch_id, group in groupby(stored, itemgetter(0)):
                _, producers, texts = zip(*group, strict=True)
                records.update(producers)
                for position, reason in retrial.losses(list(texts), batches[batch_id]):
                    reasons.setdefault(producers[position], Counter())[reason] += 1
            advance(len(chunk))
    losses = [
        Loss(producer, count, (found := reasons.get(producer, Counter())).total(), dict(found.most_common()))
        for producer, count in records.items()
    ]
    losses.sort(key=lambda loss: (-loss.rejected / loss.records, loss.producer or ""))
    landed = [batch["landed_at"].date() for batch in batches.values()]
    return Trial(new.name, min(landed), max(landed), losses) if losses else None


class _Retrial:
    def __init__(self, old: Source, new: Source) -> None:
        from countproof.landing.judge import Judge

        self.old, self.new = Judge(old), Judge(new)
        self.names = {".".join(item.path) for source in (old, new) for item in source.declarations}
        self.names |= {".".join(path) for role in new.envelope.roles().values() for path in role.paths}
        self.names |= {rule for event in new.events for rule in event.rules}

    def losses(self, texts: list[bytes], batch: Mapping[str, Any]) -> Iterator[tuple[int, str]]:
        """The records that only the new contract rejects, each with its reason."""
        verdicts = _rejects(self.new, dict(enumerate(texts)), batch)
        already = _rejects(self.old, {position: texts[position] for position in verdicts}, batch)
        for position, (reason, field) in verdicts.items():
            if position not in already:
                name = self._declared(field or "")
                yield position, f"{reason} ({name})" if name else reason

    def _declared(self, field: str) -> str:
        """As much of a path as a contract names. The rest is a record's own text, and a notice is shared."""
        while field and field not in self.names:
            field = field.rpartition(".")[0]
        return field


def _rejects(judge: Any, texts: Mapping[int, bytes], batch: Mapping[str, Any]) -> dict[int, tuple[str, str | None]]:
    from countproof.landing.formats import format_named

    layout = json.loads(batch["layout"])
    parse = format_named(layout["format"]).parser(judge.source, layout)
    rejects = judge.judge(list(texts.values()), list(texts), parse, batch["landed_at"]).rejects
    return {
        row["line"]: (row["reason"], row["field"]) for row in rejects.select(["line", "reason", "field"]).to_pylist()
    }
