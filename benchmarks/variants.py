"""The workload in other formats and other shapes. Each function gives a cached folder of files."""

import json
import shutil
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from benchmarks import workload
from benchmarks.measure import CHECKOUT
from benchmarks.workload import AS_LINES, DAYS, INVALID_PER_1000, ORDINARY, write_days

SMALL_FILES = 10_000
EVENT_TYPES = 200
METRICS = 50
_GROUPS, _LEAVES = 8, 10

_LINES = f"lines('arrived', {INVALID_PER_1000})"
# A table cannot hold a spoilt line, so these leave out the invalid records. The accepted events are the same.
_VALID_FIELDS = f"select * exclude (fault) from fields('arrived', {INVALID_PER_1000}) where fault is null"


def _cached(work: Path, name: str, events: int, write: Callable[[Path], None]) -> Path:
    recipe = Path(__file__).read_text() + (workload.SQL / "shapes.sql").read_text()
    return workload.cached(work, name, events, write, recipe)


def _days(name: str, select: str, **how: Any) -> Callable[[Path, int], Path]:
    return lambda work, events: _cached(work, name, events, lambda folder: write_days(folder, events, select, **how))


gzip = _days("gzip", ORDINARY, suffix=".jsonl.gz", options=f"{AS_LINES}, compression gzip")
zstd = _days("zstd", ORDINARY, suffix=".jsonl.zst", options=f"{AS_LINES}, compression zstd")
array = _days(
    "array",
    f"select line from {_LINES} where fault is null",
    suffix=".json",
    options=f"{AS_LINES}, prefix '[', new_line ',\n', suffix ']'",
)
csv = _days("csv", _VALID_FIELDS, suffix=".csv", options="format csv")
tsv = _days("tsv", _VALID_FIELDS, suffix=".tsv", options="format csv, delimiter '\t'")
parquet = _days("parquet", _VALID_FIELDS, suffix=".parquet", options="format parquet")
invalid = _days("invalid", "select line from lines('arrived', 1000)")
# Whitespace round an id is trimmed, and counted as a repair.
repaired = _days("repaired", f"""select replace(line, '"event_id":"', '"event_id":" ') from {_LINES}""")
spaced = _days("spaced", f"""select replace(replace(line, '":', '": '), ',"', ', "') from {_LINES}""")
nanoseconds = _days("nanoseconds", f"""select replace(line, 'Z","producer"', '000999Z","producer"') from {_LINES}""")
one_entity = _days("one_entity", "select line from lines('arrived', 0)", arrivals="one_mission")
late_night = _days("late_night", ORDINARY, arrivals="stragglers", days=range(DAYS, DAYS + 1))


def small_files(work: Path, events: int) -> Path:
    """10,000 files, or fewer where one would be under ten lines: a file of only invalid lines blocks the release."""
    days = sorted(workload.history(work, events).iterdir())

    def write(folder: Path) -> None:
        for number, day in enumerate(days):
            lines = day.read_bytes().splitlines(keepends=True)
            parts = min(len(range(number, SMALL_FILES, DAYS)), max(1, len(lines) // 10))
            rest = iter(lines)
            for part in range(parts):
                share = islice(rest, len(range(part, len(lines), parts)))
                (folder / f"{day.stem}-{part:03}.jsonl").write_bytes(b"".join(share))

    return _cached(work, "small_files", events, write)


def huge_file(work: Path, events: int) -> Path:
    def write(folder: Path) -> None:
        write_days(folder, events)
        days = sorted(folder.iterdir())
        with (folder / "all.jsonl").open("wb") as whole:
            for day in days:
                with day.open("rb") as part:
                    shutil.copyfileobj(part, whole)
                day.unlink()

    return _cached(work, "huge_file", events, write)


def _example() -> Any:
    return yaml.safe_load((CHECKOUT / "contracts" / "missions.yml").read_text())


# Some spoilt lines would be valid under this contract, so they are left out.
retained = _days(
    "retained",
    f"""select replace(line, '"payload":', '"app":{{"os":"ios"}},"visit":7,"payload":') from {_LINES}
    where fault is null""",
)


def retained_contract() -> str:
    return yaml.safe_dump(_example() | {"unknown_fields": "retain"}, sort_keys=False)


def _more_types() -> int:
    return EVENT_TYPES - len(_example()["events"])


many_types = _days("many_types", f"select retyped(line, hash(left(line, 49)) % {_more_types()}) from {_LINES}")


def many_types_contract() -> str:
    contract = _example()
    attempt = contract["events"]["mission.started"]["properties"]["attempt"]
    for number in range(_more_types()):
        contract["events"][f"mission.step_{number}"] = {
            "version": "1.0.0",
            "pii": False,
            "properties": {"attempt": attempt, f"note_{number}": {"type": "string"}},
            "required": ["attempt"],
        }
    states = list(contract["entities"]["mission"]["states"].items())
    steps = [(f"mission.step_{number}", "running") for number in range(_more_types())]
    contract["entities"]["mission"]["states"] = dict([states[0], *steps, *states[1:]])
    shared = {key: contract["metrics"]["missions_created"][key] for key in ("version", "use", "maturity", "exclude")}
    kinds = [{"kind": "count"}, {"kind": "sum", "value": "attempt"}, {"kind": "mean", "value": "attempt"}]
    for number in range(METRICS - len(contract["metrics"])):
        own = {"description": f"A figure of step {number}.", "events": [f"mission.step_{number}"], "timezone": "UTC"}
        contract["metrics"][f"step_{number}"] = shared | own | kinds[number % len(kinds)]
    return yaml.safe_dump(contract, sort_keys=False)


def _context(leaf: Callable[[int], Any], group: Callable[[dict[str, Any]], Any]) -> Any:
    """80 values, three objects deep."""
    leaves = {f"value_{number}": leaf(number) for number in range(_LEAVES)}
    return group({f"group_{number}": group({"detail": group(leaves)}) for number in range(_GROUPS)})


def _wide_lines() -> str:
    values = _context(lambda number: "text-#" if number % 2 else "#", lambda members: members)
    context = json.dumps(values, separators=(",", ":")).replace('"#"', "#")
    filled = f"replace('{context}', '#', (hash(line) % 1000)::varchar)"
    return f"""select replace(line, '"payload":', '"context":' || {filled} || ',"payload":') from {_LINES}"""


wide = _days("wide", _wide_lines())


def wide_contract() -> str:
    contract = _example()
    contract["fields"]["context"] = _context(
        lambda number: {"type": "string" if number % 2 else "integer"},
        lambda members: {"type": "object", "properties": members},
    )
    return yaml.safe_dump(contract, sort_keys=False)
