"""What is timed: countproof, the hand-built peer and the floor, each in a folder whose state can be put back."""

import json
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from benchmarks.measure import BenchmarkError, Cost, execute
from benchmarks.peer.load import DATABASE

_COUNTPROOF = str(Path(sys.executable).with_name("countproof"))


@dataclass(frozen=True)
class Counts:
    events: int
    missions: int
    #: The completion rate's numerator and denominator on each day that has one.
    completion: Mapping[str, tuple[int, int]]


def require_same(counts: Mapping[str, Counts]) -> None:
    """Refuse to compare the speed of runs that did not reach the same figures."""
    (first, expected), *others = counts.items()
    for other, found in others:
        pairs: dict[str, tuple[object, object]] = {
            "accepted events": (expected.events, found.events),
            "missions": (expected.missions, found.missions),
        }
        for day in sorted({*expected.completion, *found.completion}):
            pairs[f"the completion rate of {day}"] = (expected.completion.get(day), found.completion.get(day))
        for what, (one, another) in pairs.items():
            if one != another:
                raise BenchmarkError(
                    f"No ratio, as counts differ. For {what}, {first} has {one} and {other} {another}."
                )


class Side:
    """A state is put back at the same path, as dbt's parse cache holds paths.

    The inbox is never touched: a new hard link changes a file's status time, and countproof would hash it again.
    """

    def __init__(self, name: str, root: Path) -> None:
        self.name, self.root = name, root
        root.mkdir(parents=True)

    def run(self, now: str) -> Cost:
        raise NotImplementedError

    def save(self, state: str) -> None:
        shutil.rmtree(self._saved(state), ignore_errors=True)
        shutil.copytree(self.root, self._saved(state), ignore=shutil.ignore_patterns("inbox"))

    def restore(self, state: str) -> None:
        for path in self.root.iterdir():
            if path.name != "inbox":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(self._saved(state), self.root, dirs_exist_ok=True)

    def remove(self) -> None:
        for folder in (self.root, *self.root.parent.glob(self._saved("*").name)):
            shutil.rmtree(folder)

    def _saved(self, state: str) -> Path:
        return self.root.with_name(f"{self.root.name}.{state}")


class Countproof(Side):
    """A new workspace with the example's contract, or another in its place, and an empty inbox."""

    def __init__(self, root: Path, contract: str | None = None, **variables: str) -> None:
        super().__init__("countproof", root)
        self.inbox = root / "inbox" / "missions"
        self._variables = variables
        self.command("init", ".", "--example")
        shutil.rmtree(self.inbox)
        if contract:
            (root / "contracts" / "missions.yml").write_text(contract)
            (root / "contracts" / "history.json").unlink(missing_ok=True)
            self.command("generate")
        self.save("empty")

    def command(self, *arguments: str, expect: int = 0) -> Cost:
        return execute([_COUNTPROOF, *arguments], self.root, expect, **self._variables)[0]

    def run(self, now: str, expect: int = 0) -> Cost:
        return self.command("run", "--now", now, expect=expect)

    def report(self, now: str) -> Cost:
        cost, output = execute([sys.executable, "-m", "benchmarks.reporting", now], self.root)
        return Cost(float(output), cost.peak_bytes)

    def rows(self, sql: str, *options: str) -> list[list[Any]]:
        _, output = execute([_COUNTPROOF, "query", sql, "--format", "json", *options], self.root, 0, **self._variables)
        return [list(row.values()) for row in json.loads(output)]

    def count(self, relation: str) -> int:
        return int(self.rows(f"select count(*) from {relation}", "--warehouse")[0][0])

    def counts(self) -> Counts:
        days = self.rows("select day, numerator, denominator from mission_completion_rate_v1 where denominator > 0")
        return Counts(self.count("missions_events"), self.count("mission_state"), _by_day(days))


class Peer(Side):
    def __init__(self, root: Path, inbox: Path, loader: str) -> None:
        super().__init__(f"peer ({loader})", root)
        self._command = [sys.executable, "-m", "benchmarks.peer", loader, str(inbox)]
        shutil.copytree(Path(__file__).parent / "peer" / "project", root, dirs_exist_ok=True)
        self.save("empty")

    def run(self, now: str) -> Cost:
        return execute(self._command, self.root)[0]

    def counts(self) -> Counts:
        with duckdb.connect(self.root / DATABASE, read_only=True) as database:
            totals = "select (select count(*) from mission_events), (select count(*) from mission_state)"
            days = "select day, sum(numerator), sum(denominator) from completion_rate group by day"
            [(events, missions)] = database.execute(totals).fetchall()
            return Counts(events, missions, _by_day(database.execute(days).fetchall()))


class Floor(Side):
    def __init__(self, root: Path, inbox: Path, kind: str) -> None:
        super().__init__(f"{kind} read_json", root)
        self._command = [sys.executable, "-m", "benchmarks.floor", kind, str(inbox)]
        self.save("empty")

    def run(self, now: str) -> Cost:
        return execute(self._command, self.root)[0]


def _by_day(rows: list[Any]) -> dict[str, tuple[int, int]]:
    return {str(day): (int(numerator), int(denominator)) for day, numerator, denominator in rows}
