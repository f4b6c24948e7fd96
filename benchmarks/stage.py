"""The workspaces and timings that cases share, so that nothing is loaded twice."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from benchmarks import workload
from benchmarks.measure import Cost, median, settle
from benchmarks.sides import Countproof, Counts, Floor, Peer, Side, require_same
from benchmarks.workload import LOADED_AT, NIGHT_AT


class Stage:
    """One history in one inbox, which every side reads."""

    def __init__(self, history: Path, root: Path) -> None:
        self.history, self._root = history, root
        self.ours = Countproof(root / "countproof")
        workload.link(history, self.ours.inbox)
        self._peers: list[Peer] = []
        self._loads: dict[Side, Cost] = {}
        self._nights: dict[tuple[Side, Path | None], Cost] = {}

    @property
    def peers(self) -> list[Peer]:
        if not self._peers:
            self._peers = [Peer(self._root / loader, self.ours.inbox, loader) for loader in ("duckdb", "dlt")]
        return self._peers

    @cached_property
    def floors(self) -> list[Floor]:
        return [Floor(self._root / kind, self.ours.inbox, kind) for kind in ("bare", "tuned")]

    def first_loads(self, sides: Sequence[Side], repeats: int) -> list[Cost]:
        """What the history costs each side, from a project that dbt has never parsed."""
        if new := [side for side in sides if side not in self._loads]:
            settle(self.history)
            self._loads |= _in_turn(new, "empty", LOADED_AT, repeats)
            for side in new:
                side.save("loaded")
        return [self._loads[side] for side in sides]

    def nights(self, sides: Sequence[Side], night: Path | None, repeats: int) -> list[Cost]:
        """What one more run costs each side, after the files in `night` arrive."""
        if new := [side for side in sides if (side, night) not in self._nights]:
            self.first_loads(new, 1)
            if night:
                workload.link(night, self.ours.inbox)
                settle(night)
            try:
                costs = _in_turn(new, "loaded", NIGHT_AT, repeats)
            finally:
                for path in night.iterdir() if night else ():
                    (self.ours.inbox / path.name).unlink()
            self._nights |= {(side, night): cost for side, cost in costs.items()}
        return [self._nights[side, night] for side in sides]

    def loaded(self) -> Countproof:
        """Our workspace as the first load left it."""
        self.first_loads([self.ours], 1)
        self.ours.restore("loaded")
        settle()
        return self.ours

    @cached_property
    def counts(self) -> Counts:
        return self.loaded().counts()

    def dismiss_peers(self) -> None:
        """Free the disk that the other sides take."""
        for side in [side for side in self._loads if side is not self.ours and side.root.exists()]:
            side.remove()


def _in_turn(sides: Sequence[Side], state: str, now: str, repeats: int) -> dict[Side, Cost]:
    """Sides alternate, so that a machine that speeds up or slows down favours none. Their counts must then agree."""
    costs: dict[Side, list[Cost]] = {side: [] for side in sides}
    for _ in range(repeats):
        for side in sides:
            side.restore(state)
            settle()
            costs[side].append(side.run(now))
            print(f"  {side.name}, from {state}: {costs[side][-1].seconds:.1f} s", file=sys.stderr)
    if len(counting := [side for side in sides if isinstance(side, Countproof | Peer)]) > 1:
        require_same({side.name: side.counts() for side in counting})
    return {side: median(each) for side, each in costs.items()}


@dataclass
class Bench:
    """One invocation: its sizes, its cache of data, and a scratch folder on the same file system."""

    work: Path
    scratch: Path
    events: int
    night_events: int = workload.NIGHT_EVENTS
    #: None leaves it to each case: three runs, or one where a run is long.
    repeats: int | None = None
    _stages: dict[int, Stage] = field(default_factory=dict)

    @property
    def several(self) -> int:
        return self.repeats or 3

    @property
    def few(self) -> int:
        return self.repeats or 1

    @property
    def night(self) -> Path:
        return workload.night(self.work, self.night_events)

    def stage(self, events: int | None = None) -> Stage:
        events = events or self.events
        if events not in self._stages:
            self._stages[events] = Stage(workload.history(self.work, events), self.scratch / str(events))
        return self._stages[events]

    def ordinary(self, events: int | None = None) -> Cost:
        """Our first load of the ordinary workload, which the other loads are held against."""
        stage = self.stage(events)
        return stage.first_loads([stage.ours], self.few)[0]

    def dismiss_peers(self) -> None:
        for stage in self._stages.values():
            stage.dismiss_peers()
