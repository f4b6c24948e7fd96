"""Times a whole process, and samples the memory of its tree."""

import os
import statistics
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

CHECKOUT = Path(__file__).resolve().parent.parent
_SAMPLE_EVERY_S = 0.1


class BenchmarkError(Exception):
    """No figure can be reported: a command failed, or counts differ."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    #: The most resident memory summed over the process tree. Pages that processes share count once for each.
    peak_bytes: int
    #: The time of each run behind a median.
    runs: tuple[float, ...] = ()
    #: The same peak, without Spark's executors.
    driver_bytes: int = 0


def median(costs: Sequence[Cost]) -> Cost:
    runs = tuple(cost.seconds for cost in costs)
    peak, driver = (
        statistics.median(sizes) for sizes in zip(*((c.peak_bytes, c.driver_bytes) for c in costs), strict=True)
    )
    return Cost(statistics.median(runs), int(peak), runs, int(driver))


def execute(command: Sequence[str], folder: Path, expect: int = 0, /, **variables: str) -> tuple[Cost, str]:
    """Run a command to its end. Gives its cost and its standard output."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("COUNTPROOF_", "DBT_"))}
    import_from = filter(None, [str(CHECKOUT), os.environ.get("PYTHONPATH")])
    environment |= {"PYTHONPATH": os.pathsep.join(import_from), **variables}
    sizes, ended = [(0, 0)], threading.Event()

    def watch(root: psutil.Process) -> None:
        while not ended.wait(_SAMPLE_EVERY_S):
            with suppress(psutil.NoSuchProcess):
                tree = {process: _resident(process) for process in (root, *root.children(recursive=True))}
                executors = {
                    each for top in filter(_is_executor, tree) for each in (top, *top.children(recursive=True))
                }
                sizes.append((sum(tree.values()), sum(size for each, size in tree.items() if each not in executors)))

    start = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        threading.Thread(target=watch, args=[psutil.Process(process.pid)], daemon=True).start()
        output, errors = process.communicate()
        seconds = time.perf_counter() - start
        ended.set()
    if process.returncode != expect:
        raise BenchmarkError(
            f"`{' '.join(command)}` exited with {process.returncode}, not {expect}:\n{output[-3000:]}{errors[-3000:]}"
        )
    return Cost(seconds, max(size for size, _ in sizes), driver_bytes=max(size for _, size in sizes)), output


def _is_executor(process: psutil.Process) -> bool:
    return process.name() == "java" and any(word.endswith("ExecutorBackend") for word in process.cmdline())


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def settle(*folders: Path) -> None:
    """Give each run the same start: its input in the page cache, and no earlier writes waiting for the disk."""
    for path in (path for folder in folders for path in folder.iterdir()):
        with path.open("rb") as file:
            while file.read(1 << 22):
                pass
    os.sync()


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
