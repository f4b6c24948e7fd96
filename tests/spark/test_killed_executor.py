import json
import subprocess
import sys
import time

import psutil
import pytest
from harness import NIGHT, event

pytestmark = pytest.mark.slow

FILES, LINES = 4, 260_000


def test_killing_an_executor_in_the_middle_of_landing_loses_and_doubles_nothing(site, cluster):
    line = json.dumps(event("ID", "created", "ID"))
    for file in range(FILES):
        site.deliver(f"{file}.jsonl", (line.replace("ID", f"{file}-{number}") for number in range(LINES)))
    command = [sys.executable, "-m", "countproof", "land", "--target", "spark", "--now", NIGHT]
    storage = site.root / "data/spark"
    with subprocess.Popen(command, cwd=site.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as landing:
        writer = None
        while not writer:
            assert landing.poll() is None, landing.stdout.read()
            time.sleep(0.02)
            writer = _writer(landing.pid) if any(storage.rglob("*.parquet")) else None
        worker, unfinished = writer
        executor = next(parent for parent in worker.parents() if parent.name() == "java")
        assert "ExecutorBackend" in " ".join(executor.cmdline())
        for process in (executor, *executor.children(recursive=True)):
            process.kill()
        output = landing.communicate()[0]
    assert landing.returncode == 0, output

    counts = "select batch_id, count(*), count(distinct event_id), min(line), max(line) from facts.missions_records"
    assert site.warehouse(f"{counts} group by 1 order by 1") == [(n + 1, LINES, LINES, 1, LINES) for n in range(FILES)]
    assert site.warehouse("select sum(records) from facts.batches") == [(FILES * LINES,)]
    assert unfinished not in map(str, storage.rglob("*.parquet"))


def _writer(pid):
    """A process that has a Parquet file open, and that file."""
    for process in psutil.Process(pid).children(recursive=True):
        try:
            for file in process.open_files() if process.name() != "java" else ():
                if file.path.endswith("rows.parquet"):
                    return process, file.path
        except psutil.Error:
            continue
    return None
