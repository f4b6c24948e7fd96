"""A workspace's Spark driver, as its callers see it. It starts when it is first needed, and ends with the command."""

import base64
import os
import pickle
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from countproof.errors import CountproofError
from countproof.process import Process, started
from countproof.progress import Advance
from countproof.targets import Target, chosen_target
from countproof.workspace import Workspace, private_folder

Result = TypeVar("Result")


def packed(value: Any) -> str:
    return base64.b64encode(pickle.dumps(value)).decode()


def unpacked(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))


class Spark:
    def __init__(self, process: Process, target: Target) -> None:
        self.process, self.target = process, target

    def call(self, function: Callable[..., Result], *arguments: Any, advance: Advance | None = None) -> Result:
        """Run `function(session, advance, *arguments)` in the driver's process."""
        self.process.send({"call": packed((function, arguments))})
        reply = self.process.receive(advance)
        if "error" in reply:
            raise CountproofError(f"Spark could not run: {reply['error']} Nothing is lost.")
        return cast(Result, unpacked(reply["value"]))


def spark(workspace: Workspace, remembered: str) -> Spark:
    """Hold the workspace's lock round every use."""
    if "spark" not in workspace.running:
        target = chosen_target(workspace, remembered)
        if target.output.get("method", "session") != "session":
            raise CountproofError(f"profiles.yml: the target '{target.name}' must have `method: session`.")
        shutil.rmtree(scratch := workspace.data / "spark.tmp", ignore_errors=True)
        workspace.ending.callback(shutil.rmtree, scratch, ignore_errors=True)
        workspace.ending.callback(workspace.running.pop, "spark", None)
        process = workspace.ending.enter_context(started("Spark", workspace.root))
        process.send(
            {
                "master": os.environ.get("COUNTPROOF_SPARK_MASTER") or target.output.get("master") or "local[*]",
                "settings": target.output.get("server_side_parameters") or {},
                "scratch": str(private_folder(scratch)),
            }
        )
        workspace.running["spark"] = Spark(process, target)
        workspace.ending.push(lambda fault, *_: None if fault else _stop(process))
    return cast(Spark, workspace.running["spark"])


def _stop(process: Process) -> None:
    """Give the cluster back before the command ends. After a fault, Spark stops by itself when its process has gone."""
    process.send({"stop": True})
    with suppress(CountproofError):
        process.receive()
