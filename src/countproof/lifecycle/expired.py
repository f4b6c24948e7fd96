"""Remembers the entities that have expired, by keyed hashes, and keeps their later records out.

Such a record would start a new entity with no past, whose outcome could count again or escape an exclusion.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from countproof.contracts.model import Entity, Source
from countproof.errors import CountproofError
from countproof.landing.entries import Screen
from countproof.landing.judge import Judged, Parser
from countproof.landing.rows import REJECTS, reject
from countproof.landing.texts import text_hashes
from countproof.lifecycle.finder import key_columns, keys_in
from countproof.lifecycle.ledger import Ledger
from countproof.warehouse.database import Database
from countproof.warehouse.schema import records_table
from countproof.workspace import Workspace


def _seed(ledger: Ledger) -> int:
    return int(ledger.digest("\0expired")[:16], 16)


def _hashes(keys: Any, seed: int) -> Any:
    return text_hashes(keys if isinstance(keys, pa.Array) else keys.combine_chunks(), seed)


def note_expired(database: Database, workspace: Workspace, source: Source, doomed: str) -> None:
    """Note the entities of the records that match `doomed`. Call it in the transaction that removes those."""
    ledger, table = Ledger(workspace), records_table(source.name)
    # Where nothing has been built, only quarantined records can expire.
    for entity in source.entities if database.has("main", f"{source.name}_repeats") else ():
        ledger.create()
        stored = sorted({name for part in key_columns(entity) for name in part} & database.columns(table).keys())
        # A conflict goes with the accepted record of its id, and may name an entity that stays.
        leading = f"from {table} anti join main.{source.name}_repeats using (batch_id, line) where {doomed}"
        keys = keys_in(database.arrow(f"select distinct {', '.join(stored)} {leading}"), entity).drop_null()
        about = {"source": source.name, "entity": entity.name, "ledger_id": ledger.id}
        columns = {name: pa.repeat(value, len(keys)) for name, value in about.items()}
        database.append("facts.expired_entities", pa.table({**columns, "key_hash": _hashes(keys, _seed(ledger))}))


def with_expired(database: Database, workspace: Workspace, ledger: Ledger, screen: Screen | None) -> Screen | None:
    """A screen that does what `screen` does, and then keeps out the records of expired entities."""
    if not (ledger_ids := database.table("select distinct ledger_id from facts.expired_entities")[1]):
        return screen
    if ledger_ids != [(ledger.id,)]:
        raise CountproofError(
            f"{ledger.folder} is missing or is another workspace's, so expired entities cannot be told. Put it back."
        )
    select = "select key_hash from facts.expired_entities where source = ? and entity = ?"
    known = {
        source.name: [
            (entity, np.sort(hashes))
            for entity in source.entities
            if len(hashes := database.arrow(select, [source.name, entity.name])["key_hash"].to_numpy())
        ]
        for source in workspace.sources
    }
    return _ExpiredScreen(known, _seed(ledger), screen)


class _ExpiredScreen:
    def __init__(self, known: Mapping[str, list[tuple[Entity, Any]]], seed: int, first: Screen | None) -> None:
        self._known, self._seed, self._first = known, seed, first

    def __call__(self, source: str, judged: Judged, parse: Parser) -> Judged:
        judged = self._first(source, judged, parse) if self._first else judged
        for entity, known in self._known[source]:
            if len(judged.valid):
                keys = keys_in(judged.valid, entity)
                hashes = _hashes(keys, self._seed)
                is_late = known[np.searchsorted(known, hashes) % len(known)] == hashes
                if (is_late := is_late & np.asarray(keys.is_valid())).any():
                    verdict = "beyond_retention", entity.key[0].field
                    rows = [reject(line, b"", verdict) for line in judged.valid["line"].filter(is_late).to_pylist()]
                    rejects = pa.concat_tables([judged.rejects, pa.Table.from_pylist(rows, REJECTS)])
                    judged = Judged(judged.valid.filter(~is_late), rejects)
        return judged

    def findings(self) -> Any:
        return self._first and self._first.findings()

    def note(self, findings: Any) -> None:
        if self._first:
            self._first.note(findings)
