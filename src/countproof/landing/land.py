"""The landing step: each new file becomes a batch, whole or not at all."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime

from countproof.landing.control import record_control_totals
from countproof.landing.entries import Clerk, Screen
from countproof.landing.files import Delivery, LeftUnread, Unread, find_files
from countproof.landing.formats import BLOCK_BYTES
from countproof.landing.judge import Judge
from countproof.landing.on_spark import land_on_spark
from countproof.landing.reader import Reader
from countproof.landing.register import Known, Landed, Register
from countproof.landing.store import WRITERS, storing
from countproof.landing.workers import in_flight, judging
from countproof.progress import Advance
from countproof.spark import spark
from countproof.warehouse.database import Database, cores, record_step
from countproof.warehouse.engine import prepare_sources
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import statement
from countproof.workspace import Workspace

#: Files are committed together until they amount to this, so that a crash costs little and small files are cheap.
_COMMIT_BYTES = 2 * 1024**3


def land(
    workspace: Workspace,
    paths: Sequence[str] = (),
    source: str | None = None,
    *,
    backfill: bool = False,
    reread: bool = False,
    screen: Screen | None = None,
    hide: Callable[[str], str] | None = None,
) -> Landed:
    """Land what is new in the sources' folders, or in `paths`. `reread` tries refused files again as they are."""
    found = find_files(workspace, paths, source)
    if hide:  # A file's name can hold an erased subject too.
        for delivery in found.deliveries:
            delivery.read_as, delivery.path = delivery.path, hide(delivery.path)
        found.sidecars = [replace(sidecar, path=hide(sidecar.path)) for sidecar in found.sidecars]
    with open_warehouse(workspace, write=True) as database:
        storage = prepare_sources(database, workspace)
        record_step(database, workspace, "land")
        known = Known(database, set() if reread else {contract.hash for contract in workspace.sources})
        new = [delivery for delivery in found.deliveries if not known.is_unchanged(delivery)]
        result = Landed(unread=found.unread, unchanged=len(found.deliveries) - len(new))
        if size := sum(delivery.size + 1 for delivery in new):
            sealed = sealed_before(database)
            judges = {contract.name: Judge(contract, sealed.get(contract.name)) for contract in workspace.sources}
            clerk, register = Clerk(judges, workspace.now, screen), Register(known, workspace.now, result, backfill)
            task = workspace.progress.task("Landing files", size)
            if storage:
                with task as advance:
                    land_on_spark(database, spark(workspace, storage.target), storage, clerk, register, new, advance)
            else:
                _land_here(database, clerk, register, deque(new), task)
        record_control_totals(database, found)
    return result


def sealed_before(database: Database) -> dict[str, datetime]:
    """For each source whose events have expired, the instant before which its days are sealed."""
    return dict(database.table(statement(__file__, "sealed_before"))[1])


def _land_here(
    database: Database,
    clerk: Clerk,
    register: Register,
    waiting: deque[Delivery],
    task: AbstractContextManager[Advance],
) -> None:
    workers = cores() if sum(delivery.size for delivery in waiting) > BLOCK_BYTES else 0
    # Each row group is compressed as it comes, so that few are held in memory.
    database.execute(f"set write_buffer_row_group_count = 1; set threads = {WRITERS}")
    if workers:  # Their memory is used again, and not asked of the system each time.
        database.execute(f"set block_allocator_memory = '{WRITERS * 192}MB'")
    # The workers are forked before the progress bar or the writer has a thread.
    with judging(clerk, workers) as submit, task as advance, ThreadPoolExecutor(1) as writer:
        while waiting:
            with database.transaction():
                with storing(database, writer) as store:
                    reader, size = Reader(store, submit, in_flight(workers), advance), 0
                    while waiting and size < _COMMIT_BYTES:
                        size += waiting[0].size
                        _take(waiting.popleft(), reader, register)
                    reader.finish()
                register.write(database)


def _take(delivery: Delivery, reader: Reader, register: Register) -> None:
    try:
        # Only a file of a known size can have known bytes, so most files are read once.
        if delivery.size in register.known.sizes and register.skips(delivery, delivery.checksum()):
            reader.advance(delivery.size)
        else:
            register.add(delivery, *reader.read(delivery, register.known.next_id))
    except LeftUnread as why:
        register.result.unread.append(Unread(delivery.path, str(why)))
