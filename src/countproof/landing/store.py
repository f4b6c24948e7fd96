"""Writes judged records to the facts, in pieces large enough to compress well."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Protocol

import pyarrow as pa

from countproof.landing.digests import Digest, record_digests
from countproof.landing.entries import Entries
from countproof.warehouse.database import Database, cores
from countproof.warehouse.records import editable

#: DuckDB compresses a row group at a time, one to a core, and that is about a third of the work of landing.
WRITERS = min((cores() + 2) // 3, 4)
_ROWS = WRITERS * 122_880
_MAX_BYTES = WRITERS * 96 * 1024 * 1024


class Table(Protocol):
    def append(self, rows: pa.Table) -> None: ...

    def remove_batch(self, batch_id: int) -> None: ...


@contextmanager
def storing(database: Database, writer: ThreadPoolExecutor | None = None) -> Iterator["Store"]:
    """Use it inside a transaction. While a `writer` has rows to write, the database is its alone."""
    store = Store(cache(partial(editable, database)), writer)
    try:
        yield store
        store.flush()
    finally:
        store.wait()
    for relation, digests in store.digests.items():
        record_digests(database, relation, digests)


class Store:
    def __init__(self, table: Callable[[str], Table], writer: ThreadPoolExecutor | None = None) -> None:
        #: The checksums of what it was given, by relation and batch.
        self.digests: dict[str, dict[int, Digest]] = defaultdict(dict)
        self._table, self._writer = table, writer
        self._writing: Future[None] | None = None
        self._waiting: dict[str, list[pa.Table]] = defaultdict(list)
        self._sizes: dict[str, int] = defaultdict(int)
        self._bytes = 0

    def add(self, entries: Iterable[Entries]) -> None:
        for item in entries:
            name, digests = item.relation, self.digests[item.relation]
            digests |= {batch: digest.plus(digests.get(batch, Digest())) for batch, digest in item.digests.items()}
            self._waiting[name].append(item.rows)
            self._sizes[name] += len(item.rows)
            self._bytes += item.rows.get_total_buffer_size()
            if self._sizes[name] >= _ROWS:
                self._write(name, _ROWS)
            elif self._bytes > _MAX_BYTES:
                self._write_all()

    def _write(self, name: str, rows: int) -> None:
        table = pa.concat_tables(self._waiting[name], promote_options="default")
        self._waiting[name], self._sizes[name] = [table.slice(rows)], len(table) - rows
        self._bytes = sum(table.nbytes for tables in self._waiting.values() for table in tables)
        self.wait()
        # Given pieces, several threads fill their row groups unevenly, and DuckDB compresses them again at the commit.
        written = table.slice(0, rows).combine_chunks() if WRITERS > 1 else table.slice(0, rows)
        if self._writer:
            self._writing = self._writer.submit(self._table(name).append, written)
        else:
            self._table(name).append(written)

    def _write_all(self) -> None:
        for name, rows in list(self._sizes.items()):
            if rows:
                self._write(name, rows)

    def wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def flush(self) -> None:
        self._write_all()
        self.wait()

    def discard(self, batch_id: int) -> None:
        """Take back what was added for a file that turned out not to land."""
        self.flush()
        for name, digests in self.digests.items():
            if digests.pop(batch_id, None):
                self._table(name).remove_batch(batch_id)
