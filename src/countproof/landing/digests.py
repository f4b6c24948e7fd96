"""A checksum of each batch's stored rows, so that `verify` can tell a change long after the file has gone.

Each row has a 64-bit hash of its columns that are not null, and a batch's digest is the sum of those. So the order of
rows and columns added later make no difference, and a lawful change to some rows takes out and puts in only those.
The hashes are xxh3 and plain arithmetic, and owe nothing to an engine's version.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from countproof.landing.texts import bytes_of, text_hashes
from countproof.warehouse.database import Database
from countproof.warehouse.schema import RAW_PARTS
from countproof.warehouse.sql import literal

#: Rows hashed at a time, and rows fetched at a time.
_STRIDE = 32_768
_PIECE = 262_144
#: Texts shorter than this on average are likely to repeat. Unless they are few, each distinct one is hashed once.
_SHORT_BYTES, _FEW = 32, 256


def _wrapped(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


@dataclass(frozen=True)
class Digest:
    records: int = 0
    total: int = 0
    #: The sum of each hash times its line. Where one row has changed, it tells which.
    by_line: int = 0

    def plus(self, other: "Digest", sign: int = 1) -> "Digest":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Digest(*(_wrapped(ours + sign * theirs) for ours, theirs in pairs))

    def line_changed_in(self, other: "Digest") -> int | None:
        """The one line that accounts for the whole difference, if there is one."""
        difference = self.plus(other, -1)
        power = difference.total & -difference.total
        if not 0 < power < 2**16 or difference.by_line % power:
            return None
        modulus = 2**64 // power
        line = difference.by_line // power * pow(difference.total // power, -1, modulus) % modulus
        return line if 0 < line < 2**32 else None


def digests_of(tables: Iterable[pa.Table | pa.RecordBatch], *, is_fresh: bool = False) -> dict[int, Digest]:
    """The digest of some rows of `facts.rejects` or of a source's records, by batch.

    Fresh rows come straight from the judge, so their `id_hash` is known to be the hash of their id.
    """
    found: dict[int, Digest] = {}
    for table in tables:
        for start in range(0, len(table), _STRIDE):
            rows = pa.table(table.slice(start, _STRIDE))
            hashes, batches = _row_hashes(rows, is_fresh), rows["batch_id"].to_numpy()
            starts = np.flatnonzero(np.diff(batches, prepend=batches[0] - 1))
            terms = np.ones_like(hashes), hashes, hashes * rows["line"].to_numpy().view(np.uint64)
            sums = (np.add.reduceat(term, starts).tolist() for term in terms)
            for batch_id, *run in zip(batches[starts].tolist(), *sums, strict=True):
                found[batch_id] = found.get(batch_id, Digest()).plus(Digest(*run))
    return found


def _row_hashes(rows: pa.Table, is_fresh: bool) -> Any:
    total = np.zeros(len(rows), np.uint64)
    for name, chunks in zip(rows.column_names, rows.columns, strict=True):
        if name in ("batch_id", *RAW_PARTS) or chunks.null_count == len(rows):
            continue
        is_hashed = is_fresh and name == "event_id" and "id_hash" in rows.column_names
        column = rows["id_hash"] if is_hashed else chunks
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        # An odd multiplier loses no bit, so a change to any one column changes the total.
        salt = np.uint64(xxh3_64_intdigest(name.encode()) | 1)
        if column.null_count:
            filled = np.flatnonzero(column.is_valid().to_numpy(zero_copy_only=False))
            total[filled] += (_numbers(column.take(filled)) + salt) * salt
        else:
            total += (_numbers(column) + salt) * salt
    return _mixed(total)


def _numbers(column: pa.Array) -> Any:
    """64 bits for each value of a column that has no null."""
    if pa.types.is_floating(column.type):
        column = pc.add(column, 0.0)  # Minus zero becomes zero.
    elif pa.types.is_date(column.type):
        column = column.cast(pa.int32())
    elif not pa.types.is_primitive(column.type):
        column = column if column.type in (pa.string(), pa.binary()) else column.cast(pa.string())
        if len(column) < _FEW or len(bytes_of(column)) > _SHORT_BYTES * len(column):
            return text_hashes(column)
        encoded = column.dictionary_encode()
        return text_hashes(encoded.dictionary)[encoded.indices.to_numpy()]
    column = column if column.type.bit_width == 64 else column.cast(pa.int64())
    return np.frombuffer(column.buffers()[1], np.uint64, len(column), column.offset * 8)


def _mixed(numbers: Any) -> Any:
    """The finaliser of SplitMix64: each bit of the result depends on every bit given."""
    numbers = (numbers ^ (numbers >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> 27)) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> 31)


def record_digests(database: Database, relation: str, digests: dict[int, Digest]) -> None:
    """Account for rows that were added to a table, such as `facts.rejects`."""
    rows = [{"relation": relation, "batch_id": batch_id, **vars(digest)} for batch_id, digest in digests.items()]
    database.append("facts.digests", rows)


def recorded_digests(database: Database, relation: str) -> dict[int, Digest]:
    found: dict[int, Digest] = {}
    parts = f"select batch_id, records, total, by_line from facts.digests where relation = {literal(relation)}"
    for batch_id, *part in database.table(parts)[1]:
        found[batch_id] = found.get(batch_id, Digest()).plus(Digest(*part))
    return found


@contextmanager
def amending(database: Database, relation: str, where: str) -> Iterator[None]:
    """Account for a change to stored rows. Use it inside the transaction that makes the change.

    `where` must pick every row that is deleted, updated or inserted, before and after. It may pick others too.
    """
    before = digests_of(_pieces(database, relation, where))
    yield
    after, digests = digests_of(_pieces(database, relation, where)), recorded_digests(database, relation)
    for sign, changed in ((-1, before), (1, after)):
        for batch_id, digest in changed.items():
            digests[batch_id] = digests.get(batch_id, Digest()).plus(digest, sign)
    # Only the new sums are kept, since a difference would be a hash of what was erased.
    database.execute(f"delete from facts.digests where relation = {literal(relation)}")
    record_digests(database, relation, digests)


def _pieces(database: Database, relation: str, where: str) -> Iterator[pa.Table]:
    """The rows as this transaction sees them, which a stream would not."""
    chosen = f"from {relation} where ({where})"
    spans = (
        f"select batch_id, min(line), max(line), count(*) {chosen} group by batch_id, line // {_PIECE} order by 1, 2"
    )
    small: list[int] = []
    waiting = 0
    parts = database.table(spans)[1]
    sizes: dict[int, int] = {}
    for batch_id, _, _, size in parts:
        sizes[batch_id] = sizes.get(batch_id, 0) + size
    for batch_id, first, last, _ in parts:
        if sizes[batch_id] > _PIECE:
            yield database.arrow(f"{chosen} and batch_id = {batch_id} and line between {first} and {last}")
    for batch_id, size in sizes.items():
        if size <= _PIECE:
            small.append(batch_id)
            waiting += size
        if small and (waiting >= _PIECE or batch_id == parts[-1][0]):
            yield database.arrow(f"{chosen} and batch_id in ({', '.join(map(str, small))})")
            small, waiting = [], 0
