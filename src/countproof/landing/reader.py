"""Takes files through the judge and into a store."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from countproof.landing.delivery import Delivery, LeftUnread
from countproof.landing.entries import Entries
from countproof.landing.formats import BLOCK_BYTES, Block, Layout, Unreadable
from countproof.landing.register import Batch, count_in
from countproof.landing.store import Store
from countproof.landing.workers import Submit
from countproof.progress import Advance


@dataclass
class Reader:
    store: Store
    submit: Submit
    #: How many groups of blocks may be waited for at once.
    in_flight: int = 0
    advance: Advance = lambda size: None
    _batches: dict[int, Batch] = field(default_factory=dict)
    #: Blocks of one source and layout that have not been sent yet, with their batch ids.
    _group: list[tuple[int, Block]] = field(default_factory=list)
    _group_bytes: int = 0
    _awaited: deque[Callable[[], list[Entries]]] = field(default_factory=deque)

    def read(self, delivery: Delivery, batch_id: int) -> tuple[Batch, Layout | None]:
        """Read a file whole, or refuse it, or raise LeftUnread. The batch's counts are complete after `finish`."""
        batch = self._batches[batch_id] = Batch(batch_id, delivery.source.name, delivery.path)
        layout = None
        try:
            for block in delivery.blocks(self.advance):
                layout = block.layout
                self._add(batch, block)
        except Unreadable as fault:
            self._discard(batch)
            batch.refusal = str(fault)
        except LeftUnread:
            self._discard(batch)
            raise
        return batch, layout

    def finish(self) -> None:
        self._send(0)
        self.store.flush()

    def _add(self, batch: Batch, block: Block) -> None:
        """The blocks of small files are judged together, since each judging has a fixed cost."""
        for batch_id, first in self._group[:1]:
            if (self._batches[batch_id].source, first.layout) != (batch.source, block.layout):
                self._send(self.in_flight)
        self._group.append((batch.batch_id, block))
        self._group_bytes += block.size
        if self._group_bytes > BLOCK_BYTES // 2:
            self._send(self.in_flight)

    def _send(self, leave: int) -> None:
        """Send off the group, and store results until no more than `leave` are awaited."""
        if self._group:
            self._awaited.append(self.submit(self._batches[self._group[0][0]].source, self._group))
            self._group, self._group_bytes = [], 0
        while len(self._awaited) > leave:
            entries = self._awaited.popleft()()
            count_in(self._batches, entries)
            self.store.add(entries)

    def _discard(self, batch: Batch) -> None:
        self._send(0)
        if batch.records:
            self.store.discard(batch.batch_id)
        batch.records, batch.rejected = 0, {}
