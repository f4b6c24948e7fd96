"""The landing step: each new file becomes a batch, whole or not at all."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime

from countproof.landing.control import record_control_totals
from countproof.landing.entries import Clerk, Entries, Screen
from countproof.landing.files import Delivery, LeftUnread, Unread, find_files
from countproof.landing.formats import BLOCK_BYTES, Block, Unreadable
from countproof.landing.judge import Judge
from countproof.landing.register import Batch, Known, Landed, Register, count_in
from countproof.landing.store import Store, storing
from countproof.landing.workers import Submit, in_flight, judging
from countproof.warehouse.database import Database, cores, open_warehouse, prepare_sources, record_step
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
        prepare_sources(database, workspace)
        record_step(database, workspace, "land")
        known = Known(database, set() if reread else {contract.hash for contract in workspace.sources})
        new = [delivery for delivery in found.deliveries if not known.is_unchanged(delivery)]
        result = Landed(unread=found.unread, unchanged=len(found.deliveries) - len(new))
        if size := sum(delivery.size + 1 for delivery in new):
            sealed = sealed_before(database)
            judges = {contract.name: Judge(contract, sealed.get(contract.name)) for contract in workspace.sources}
            clerk, register = Clerk(judges, workspace.now, screen), Register(known, workspace.now, result, backfill)
            with (
                judging(clerk, cores() if size > BLOCK_BYTES else 0) as submit,
                workspace.progress.task("Landing files", size) as advance,
                ThreadPoolExecutor(1) as writer,
            ):
                # Each row group is compressed as it comes, and few are kept in memory afterwards.
                database.execute("set write_buffer_row_group_count = 1")
                waiting = deque(new)
                while waiting:
                    with database.transaction():
                        with storing(database, writer) as store:
                            _Landing(store, register, submit, advance).take_some(waiting)
                        register.write(database)
        record_control_totals(database, found)
    return result


def sealed_before(database: Database) -> dict[str, datetime]:
    """For each source whose events have expired, the instant before which its days are sealed."""
    return dict(database.table(statement(__file__, "sealed_before"))[1])


@dataclass
class _Landing:
    """The files of one transaction, on their way through the workers."""

    store: Store
    register: Register
    submit: Submit
    advance: Callable[[int], None]
    batches: dict[int, Batch] = field(default_factory=dict)
    #: Blocks of one source and layout that have not been sent yet, with their batch ids.
    group: list[tuple[int, Block]] = field(default_factory=list)
    group_bytes: int = 0
    in_flight: deque[Callable[[], list[Entries]]] = field(default_factory=deque)

    def take_some(self, waiting: deque[Delivery]) -> None:
        size = 0
        while waiting and size < _COMMIT_BYTES:
            size += waiting[0].size
            self._take(waiting.popleft())
        self._send(0)

    def _take(self, delivery: Delivery) -> None:
        known, layout = self.register.known, None
        batch = self.batches[known.next_id] = Batch(known.next_id, delivery.source.name, delivery.path)
        try:
            # Only a file of a known size can have known bytes, so most files are read once.
            if delivery.size in known.sizes and self.register.skips(delivery, delivery.checksum()):
                return self.advance(delivery.size)
            for block in delivery.blocks(self.advance):
                layout = block.layout
                self._add(batch, block)
        except Unreadable as fault:
            self._discard(batch)
            batch.refusal = str(fault)
        except LeftUnread as why:
            self._discard(batch)
            return self.register.result.unread.append(Unread(delivery.path, str(why)))
        return self.register.add(delivery, batch, layout)

    def _add(self, batch: Batch, block: Block) -> None:
        """The blocks of small files are judged together, since each judging has a fixed cost."""
        for batch_id, first in self.group[:1]:
            if (self.batches[batch_id].source, first.layout) != (batch.source, block.layout):
                self._send(in_flight(cores()))
        self.group.append((batch.batch_id, block))
        self.group_bytes += block.size
        if self.group_bytes > BLOCK_BYTES // 2:
            self._send(in_flight(cores()))

    def _send(self, leave: int) -> None:
        """Send off the group, and store results until no more than `leave` are awaited."""
        if self.group:
            self.in_flight.append(self.submit(self.batches[self.group[0][0]].source, self.group))
            self.group, self.group_bytes = [], 0
        while len(self.in_flight) > leave:
            entries = self.in_flight.popleft()()
            count_in(self.batches, entries)
            self.store.add(entries)

    def _discard(self, batch: Batch) -> None:
        self._send(0)
        if batch.records:
            self.store.discard(batch.source, batch.batch_id)
        batch.records, batch.rejected = 0, {}
