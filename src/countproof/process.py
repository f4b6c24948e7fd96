"""Helper processes, for dbt and for Spark. This module imports nothing heavy, so that they load while the rest does."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from countproof.errors import CountproofError
from countproof.progress import Advance

Message = dict[str, Any]

#: Variables meant for the user's own dbt commands, which must not choose our target, selection or logs.
_THEIRS = re.compile(
    r"DBT_(ENGINE_)?(TARGET|PROFILE|FULL_REFRESH|EMPTY|SAMPLE|DEFER|STATE|DEBUG|STORE_FAILURES|FAIL_FAST|WARN_ERROR"
    r"|(EXCLUDE_)?RESOURCE_TYPES|INDIRECT_SELECTION)"
)


class Process:
    """It takes one JSON request a line, and answers with one JSON message a line: progress, then the result."""

    def __init__(self, name: str, process: "subprocess.Popen[str]") -> None:
        self._name, self._process = name, process

    def send(self, request: Message) -> None:
        with suppress(BrokenPipeError):  # The reply will be missing, and that is reported.
            print(json.dumps(request), file=self._process.stdin, flush=True)

    def receive(self, advance: Advance | None = None) -> Message:
        for line in self._process.stdout or ():
            message: Message = json.loads(line)
            if "progress" not in message:
                return message
            if advance:
                advance(message["progress"])
        raise CountproofError(
            f"{self._name} was stopped, perhaps for want of memory or disk. Nothing is lost: run again."
        )


@contextmanager
def started(name: str, root: Path) -> Iterator[Process]:
    """Start the process for `dbt` or `Spark`, in a workspace's folder."""
    environment = {name: value for name, value in os.environ.items() if not _THEIRS.fullmatch(name)}
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"countproof.build.{name.lower()}_process"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=root,
        env=environment | {"DO_NOT_TRACK": "1", "PYTHONWARNINGS": "ignore"},
    )
    try:
        yield Process(name, process)
    finally:
        process.kill()
        with suppress(OSError):
            process.communicate()
