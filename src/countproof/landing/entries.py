"""From blocks of files to the rows that the facts are given. Workers and Spark's executors run this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from countproof.landing.digests import Digest, digests_of
from countproof.landing.formats import Block, format_named
from countproof.landing.judge import Judge, Judged, Parser
from countproof.warehouse.schema import records_table

#: The formats whose stored text is a JSON object.
JSON_FORMATS = ("jsonl", "json", "parquet")

#: Blocks of several files are judged as one, with each block's place in these high bits of its line numbers.
_LINE_BITS = 40


class Screen(Protocol):
    """Gets a last look at judged records before they are stored."""

    def __call__(self, source: str, judged: Judged, parse: Parser) -> Judged: ...

    def findings(self) -> Any:
        """What a copy that was sent to another machine has found, and could not note there."""

    def note(self, findings: Any) -> None: ...


@dataclass
class Entries:
    """Rows for one table of the facts, and their checksums by batch."""

    relation: str
    rows: pa.Table
    digests: dict[int, Digest]


def entries_of(source: str, judged: Judged, batch_ids: Sequence[int], replay_id: int = 0) -> list[Entries]:
    found = []
    for relation, rows in ((records_table(source), judged.valid), ("facts.rejects", judged.rejects)):
        if len(rows):
            lines = rows["line"].to_numpy()
            rows = rows.drop_columns("line").append_column("line", pa.array(lines & (2**_LINE_BITS - 1)))
            rows = rows.append_column("batch_id", pa.array(np.array(batch_ids)[lines >> _LINE_BITS]))
            rows = rows.append_column("replay_id", pa.repeat(replay_id, len(rows)))
            if relation == "facts.rejects":
                rows = rows.append_column("source", pa.repeat(source, len(rows)))
            found.append(Entries(relation, rows, digests_of([rows], is_fresh=True)))
    return found


class Clerk:
    """Judges what lands at one time."""

    def __init__(self, judges: Mapping[str, Judge], now: datetime, screen: Screen | None = None) -> None:
        self._judges, self._now, self.screen = judges, now, screen
        self._parsers: dict[tuple[str, str], Parser] = {}

    def enter(self, source: str, blocks: Sequence[tuple[int, Block]]) -> list[Entries]:
        """Judge blocks that have one layout. Each comes with the id of its batch."""
        judge, layout = self._judges[source], blocks[0][1].layout
        reader, key = format_named(layout["format"]), (source, repr(layout))
        if key not in self._parsers:
            self._parsers = {key: reader.parser(judge.source, layout)}
        texts, lines = zip(*(reader.split(block) for _, block in blocks), strict=True)
        judged = judge.judge(
            pa.concat_arrays(texts) if texts[1:] else texts[0],
            np.concatenate([own.to_numpy() + (place << _LINE_BITS) for place, own in enumerate(lines)]),
            self._parsers[key],
            self._now,
            is_json=layout["format"] in JSON_FORMATS,
        )
        if self.screen:
            judged = self.screen(source, judged, self._parsers[key])
        return entries_of(source, judged, [batch_id for batch_id, _ in blocks])
