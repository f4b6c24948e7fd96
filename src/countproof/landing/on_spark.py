"""Landing on Spark. Executors read, checksum and judge the files and write Parquet; the driver sees only counts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa

from countproof.landing.delivery import Delivery, LeftUnread
from countproof.landing.digests import Digest, record_digests
from countproof.landing.entries import Clerk
from countproof.landing.files import Unread
from countproof.landing.formats import Layout
from countproof.landing.reader import Reader
from countproof.landing.register import Batch, Register
from countproof.landing.store import Store
from countproof.landing.workers import on_the_spot
from countproof.progress import Advance
from countproof.spark import Spark
from countproof.warehouse.database import Database
from countproof.warehouse.parquet import Part
from countproof.warehouse.records import arrow_schema
from countproof.warehouse.storage import Storage, put_table, stored_tables, sweep

#: A task takes files until it has this much, or its share of the cluster's cores. A file is never split.
_TASK_BYTES = 256 * 1024 * 1024


@dataclass
class _Done:
    """What a task gives back. Only the attempt that Spark reports counts, since no other's parts are ever listed."""

    #: For each file, why it was left unread, or else its batch, its checksum and its layout.
    files: list[Unread | tuple[Batch, str, Layout | None]] = field(default_factory=list)
    parts: dict[str, list[str]] = field(default_factory=dict)
    digests: dict[str, dict[int, Digest]] = field(default_factory=dict)
    screened: Any = None


def land_on_spark(
    database: Database,
    spark: Spark,
    storage: Storage,
    clerk: Clerk,
    register: Register,
    waiting: list[Delivery],
    advance: Advance,
) -> None:
    checksums = _checksums(spark, register, waiting)
    while waiting:
        chosen, later, seen = list[Delivery](), list[Delivery](), set()
        for place, delivery in enumerate(waiting, 1):
            checksum = checksums.get(id(delivery))
            if isinstance(checksum, Unread):
                register.result.unread.append(checksum)
            elif checksum and register.skips(delivery, checksum):
                advance(delivery.size)
            else:  # What becomes of a copy depends on what became of the first file with its bytes.
                (later if checksum and (delivery.source.name, checksum) in seen else chosen).append(delivery)
                seen.add((delivery.source.name, checksum))
                if (delivery.source.name, delivery.path) in register.known.refusals:
                    later += waiting[place:]  # Refused as before, it will need no batch id.
                    break
        tables = stored_tables(database)
        schemas = {name: arrow_schema(database, table) for name, table in tables.items() if table.schema == "facts"}
        work = partial(_land, storage, schemas, clerk)
        numbered = list(enumerate(chosen, register.known.next_id))
        results = spark.call(_spread, work, numbered, advance=advance) if chosen else []
        outcomes = (outcome for done in results for outcome in done.files)
        for delivery, outcome in zip(chosen, outcomes, strict=True):
            if isinstance(outcome, Unread):
                register.result.unread.append(outcome)
            else:
                batch, delivery.sha256, layout = outcome
                register.add(delivery, batch, layout)
        if clerk.screen:
            for done in results:
                clerk.screen.note(done.screened)
        with database.transaction():
            for name in {name for done in results for name in done.parts}:
                tables[name].parts += [part for done in results for part in done.parts.get(name, ())]
                put_table(database, storage, tables[name])
                digests = {batch: item for done in results for batch, item in done.digests.get(name, {}).items()}
                record_digests(database, name, digests)
            register.write(database)
        waiting = later
    sweep(database)


def _checksums(spark: Spark, register: Register, waiting: Sequence[Delivery]) -> dict[int, str | Unread]:
    """Only a file with the size of another can have its bytes, so most files are read once."""
    sizes = Counter(delivery.size for delivery in waiting) + Counter(register.known.sizes)
    suspects = [(id(delivery), delivery) for delivery in waiting if sizes[delivery.size] > 1]
    found = spark.call(_spread, _checksum, suspects) if suspects else []
    return {key: checksum for task in found for key, checksum in task}


def _checksum(files: Sequence[tuple[int, Delivery]]) -> list[tuple[int, str | Unread]]:
    def one(delivery: Delivery) -> str | Unread:
        try:
            return delivery.checksum()
        except LeftUnread as why:
            return Unread(delivery.path, str(why))

    return [(key, one(delivery)) for key, delivery in files]


def _land(
    storage: Storage, schemas: dict[str, pa.Schema], clerk: Clerk, files: Sequence[tuple[int, Delivery]]
) -> _Done:
    """One task, on an executor."""
    parts = {name: Part(storage, name, schema, files[0][0]) for name, schema in schemas.items()}
    done, store = _Done(), Store(parts.__getitem__)
    reader = Reader(store, on_the_spot(clerk))
    for batch_id, delivery in files:
        try:
            batch, layout = reader.read(delivery, batch_id)
            done.files.append((batch, delivery.sha256, layout))
        except LeftUnread as why:
            done.files.append(Unread(delivery.path, str(why)))
    reader.finish()
    done.parts = {name: folders for name, part in parts.items() if (folders := part.close())}
    done.digests, done.screened = dict(store.digests), clerk.screen and clerk.screen.findings()
    return done


def _spread(
    session: Any, advance: Advance, work: Callable[..., Any], files: Sequence[tuple[int, Delivery]]
) -> list[Any]:
    """Run `work` on runs of files, in the driver's process, and give the results in order."""
    context = session.sparkContext
    share = sum(delivery.size for _, delivery in files) // (2 * max(context.defaultParallelism, 2))
    tasks = list(_runs(files, min(_TASK_BYTES, share)))
    results: list[Any] = context.parallelize(tasks, len(tasks)).map(work).collect()
    advance(sum(delivery.size for _, delivery in files))
    return results


def _runs(files: Sequence[tuple[int, Delivery]], least: int) -> Iterator[Sequence[tuple[int, Delivery]]]:
    start, size = 0, 0
    for end, (_, delivery) in enumerate(files, 1):
        if (size := size + delivery.size) >= max(least, _TASK_BYTES // 64) or end == len(files):
            yield files[start:end]
            start, size = end, 0
