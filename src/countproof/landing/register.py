"""The register of batches: which files are new, and the facts that make a file a batch."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any

from countproof.landing.entries import Entries
from countproof.landing.files import Delivery, Unread
from countproof.landing.formats import Layout
from countproof.warehouse.database import Database


@dataclass
class Batch:
    batch_id: int
    source: str
    path: str
    records: int = 0
    #: How many were not valid, by reason.
    rejected: dict[str, int] = field(default_factory=dict)
    refusal: str | None = None
    #: The last batch from the same path, where this one has new bytes.
    replaces_batch_id: int | None = None


@dataclass(frozen=True)
class Skipped:
    """A file whose bytes had already landed."""

    path: str
    batch_id: int


@dataclass
class Landed:
    batches: list[Batch] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    #: Files that look exactly as they did when they were last seen.
    unchanged: int = 0


def count_in(batches: Mapping[int, Batch], entries: Iterable[Entries]) -> None:
    """Add some judged records to the counts of their batches."""
    for item in entries:
        for batch_id, digest in item.digests.items():
            batches[batch_id].records += digest.records
        if "reason" in item.rows.column_names:
            reasons = zip(item.rows["batch_id"].to_pylist(), item.rows["reason"].to_pylist(), strict=True)
            for (batch_id, reason), number in Counter(reasons).items():
                batches[batch_id].rejected[reason] = batches[batch_id].rejected.get(reason, 0) + number


class Known:
    """What has landed so far, by path and by content.

    A refused file is tried again under a contract other than `tried`, since a setting may have mended it.
    """

    def __init__(self, database: Database, tried: set[str]) -> None:
        self.signatures: dict[tuple[str, str], str] = {}
        self.by_checksum: dict[tuple[str, str], int] = {}
        self.by_path: dict[tuple[str, str], int] = {}
        #: The checksum and the refusal of what is now at a path.
        self.refusals: dict[tuple[str, str], tuple[str, str]] = {}
        self.sizes: set[int] = set()
        self.refused: set[int] = set()
        self.sources: set[str] = set()
        retried = set()
        for batch in database.rows("select * exclude (layout, landed_at) from facts.batches order by batch_id"):
            self.add(batch)
            if batch["records"]:
                self.sources.add(batch["source"])
            if batch["refusal"] and batch["contract_hash"] not in tried:
                retried.add(batch["batch_id"])
        self.by_checksum = {key: batch_id for key, batch_id in self.by_checksum.items() if batch_id not in retried}
        for row in database.rows("select source, path, signature, batch_id from facts.files order by file_id"):
            self.signatures[row["source"], row["path"]] = "" if row["batch_id"] in retried else row["signature"]
        self.contracts = {row["contract_hash"] for row in database.rows("select contract_hash from facts.contracts")}
        self.next_id = database.next_id("facts.batches", "batch_id")
        self.file_ids = count(database.next_id("facts.files", "file_id"))

    def add(self, batch: dict[str, Any]) -> None:
        place = batch["source"], batch["path"]
        self.by_path[place] = self.by_checksum[batch["source"], batch["sha256"]] = batch["batch_id"]
        self.sizes.add(batch["size_bytes"])
        self.refusals.pop(place, None)
        if batch["refusal"]:
            self.refused.add(batch["batch_id"])
            self.refusals[place] = batch["sha256"], batch["refusal"]

    def is_unchanged(self, delivery: Delivery) -> bool:
        return self.signatures.get((delivery.source.name, delivery.path)) == delivery.signature

    def batch_with(self, delivery: Delivery, sha256: str) -> int | None:
        """The batch that already holds these bytes. Refused bytes count only at their own path."""
        batch_id = self.by_checksum.get((delivery.source.name, sha256))
        is_elsewhere = self.by_path.get((delivery.source.name, delivery.path)) != batch_id
        return None if batch_id in self.refused and is_elsewhere else batch_id


class Register:
    """Notes what becomes of each file. Nothing is a fact until `write`, in the transaction that stores its records."""

    def __init__(self, known: Known, now: datetime, result: Landed, backfill: bool) -> None:
        self.known, self.result, self._now, self._backfill = known, result, now, backfill
        self._facts: dict[str, list[dict[str, Any]]] = {"batches": [], "files": [], "contracts": []}
        self._hashes: dict[str, str] = {}

    def skips(self, delivery: Delivery, sha256: str) -> bool:
        """Whether these bytes have landed before. If so, that is noted."""
        if (batch_id := self.known.batch_with(delivery, sha256)) is None:
            return False
        self.result.skipped.append(Skipped(delivery.path, batch_id))
        self._seen(delivery, batch_id)
        return True

    def add(self, delivery: Delivery, batch: Batch, layout: Layout | None) -> None:
        """Note a file that was read to its end, or refused. Its counts may still grow until `write`."""
        contract, place = delivery.source, (batch.source, batch.path)
        if self.known.refusals.get(place) == (delivery.sha256, batch.refusal):
            return
        if contract.name not in self._hashes:
            self._hashes[contract.name] = contract.hash
            if contract.hash not in self.known.contracts:
                document = json.dumps(contract.document)
                self._facts["contracts"].append(
                    {"contract_hash": contract.hash, "source": contract.name, "document": document}
                )
        batch.replaces_batch_id = self.known.by_path.get(place)
        row = {
            "batch_id": batch.batch_id,
            "source": batch.source,
            "path": batch.path,
            "sha256": delivery.sha256,
            "size_bytes": delivery.size,
            "landed_at": self._now,
            "contract_hash": self._hashes[contract.name],
            "refusal": batch.refusal,
            "layout": layout and json.dumps(layout),
            "replaces_batch_id": batch.replaces_batch_id,
            "is_backfill": self._backfill or batch.source not in self.known.sources,
        }
        self._facts["batches"].append(row)
        self.known.add(row)
        self.known.next_id = batch.batch_id + 1
        self.result.batches.append(batch)
        self._seen(delivery, batch.batch_id)

    def _seen(self, delivery: Delivery, batch_id: int) -> None:
        seen = {"source": delivery.source.name, "path": delivery.path, "signature": delivery.signature}
        self._facts["files"].append(
            {**seen, "file_id": next(self.known.file_ids), "batch_id": batch_id, "seen_at": self._now}
        )

    def write(self, database: Database) -> None:
        records = {batch.batch_id: batch.records for batch in self.result.batches}
        for row in self._facts["batches"]:
            row["records"] = records[row["batch_id"]]
        for name, rows in self._facts.items():
            database.append(f"facts.{name}", rows)
            rows.clear()
