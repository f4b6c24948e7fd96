"""Judges blocks on every core, with a bounded number in flight."""

import gc
import mmap
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from countproof.errors import CountproofError
from countproof.landing.entries import Clerk, Entries
from countproof.landing.formats import BLOCK_BYTES, Block

#: Takes what `Clerk.enter` does, and gives the function that waits for its result.
Submit = Callable[[str, Sequence[tuple[int, Block]]], Callable[[], list[Entries]]]

_SLOT_BYTES = 3 * BLOCK_BYTES

_clerk: Clerk
_slots: list[mmap.mmap]


def on_the_spot(clerk: Clerk) -> Submit:
    def submit(source: str, blocks: Sequence[tuple[int, Block]]) -> Callable[[], list[Entries]]:
        entries = clerk.enter(source, blocks)
        return lambda: entries

    return submit


@contextmanager
def judging(clerk: Clerk, workers: int) -> Iterator[Submit]:
    """Give the function that has blocks judged: by worker processes or, if there are to be none, on the spot."""
    if not workers or multiprocessing.current_process().daemon:
        yield on_the_spot(clerk)
        return
    # Once it has freed a buffer this large, the C library keeps smaller ones for reuse, and does not map each anew.
    bytes(30 * 1024 * 1024)
    # Pipes would cost a fifth of the landing, so blocks and verdicts travel through memory that the workers share.
    slots = [mmap.mmap(-1, _SLOT_BYTES) for _ in range(in_flight(workers) + 1)]
    free = list(range(len(slots)))
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (clerk, slots))

    def submit(source: str, blocks: Sequence[tuple[int, Block]]) -> Callable[[], list[Entries]]:
        slot = free.pop()
        future = pool.submit(_judge, source, slot, _put(slots[slot], blocks))

        def result() -> list[Entries]:
            entries: list[Entries] = _take(slots[slot], future.result())
            free.append(slot)
            return entries

        return result

    try:
        pool.submit(int).result()  # Forks now, before the caller holds buffers that every worker would inherit.
        yield submit
    except BrokenProcessPool:
        raise CountproofError("A worker was killed, perhaps for want of memory. Nothing is lost: run again.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def in_flight(workers: int) -> int:
    """How many blocks may be waited for at once: enough to keep the workers busy while rows are stored."""
    return 2 * workers


def _put(slot: mmap.mmap, value: Any) -> Any:
    """Leave a value in a slot. One that does not fit is given back, to go through the pipe."""
    slot.seek(0)
    try:
        pickle.dump(value, slot, protocol=5)
    except ValueError:
        return value
    return None


def _take(slot: mmap.mmap, piped: Any) -> Any:
    return pickle.loads(slot) if piped is None else piped


def _start(clerk: Clerk, slots: list[mmap.mmap]) -> None:
    global _clerk, _slots
    _clerk, _slots = clerk, slots
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(5)  # Reading and storing are each one thread's work, so they must not wait for a core.
    gc.disable()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _judge(source: str, slot: int, piped: Any) -> Any:
    try:
        return _put(_slots[slot], _clerk.enter(source, _take(_slots[slot], piped)))
    finally:
        gc.collect(0)
