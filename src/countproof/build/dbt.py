"""Starts the dbt process for a workspace, and sends it commands."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from countproof.build.generate import refresh_project
from countproof.errors import CountproofError
from countproof.process import Message, Process, started
from countproof.progress import Advance
from countproof.targets import Target, duckdb_target, read_yaml
from countproof.warehouse.database import engine_settings, without_values
from countproof.workspace import Workspace, private_folder, write_file

#: dbt's logs and artefacts can quote rows, so it writes none. It also sends and fetches nothing.
_QUIET = ("--log-level", "none", "--log-level-file", "none", "--no-write-json", "--no-use-colors")
_OFFLINE = ("--no-send-anonymous-usage-stats", "--no-version-check")


@dataclass(frozen=True)
class Node:
    """A model, seed, snapshot, source or exposure of the dbt project."""

    id: str
    #: Selects it alone on dbt's command line.
    selector: str
    #: The name of its relation.
    name: str
    kind: str
    path: str
    #: The product's own, or generated from a contract.
    is_ours: bool
    schema: str | None
    materialized: str | None
    meta: Mapping[str, Any]
    depends_on: Sequence[str]
    hooks: Sequence[str]
    description: str
    #: The description of each documented column.
    columns: Mapping[str, str]

    @property
    def is_table(self) -> bool:
        return self.kind == "model" and self.materialized not in ("view", "ephemeral")


@dataclass(frozen=True)
class NodeResult:
    id: str
    name: str
    #: success, error or skipped; for a test pass, warn or fail.
    status: str
    message: str | None
    failures: int | None
    seconds: float
    #: A test that looks only at what the build added.
    is_scoped: bool
    sql: str | None


class Dbt:
    """A dbt process that has begun to parse the workspace."""

    def __init__(self, workspace: Workspace, process: Process, spark: Target | None = None) -> None:
        self._process = process
        #: The selectors of models to leave out, and whether to run tests.
        self.left_out: Sequence[str] = ()
        self.has_tests = True
        #: The checked-in files that had to be generated afresh.
        self.regenerated = refresh_project(workspace)
        self.project = read_yaml(workspace, "dbt_project.yml")
        target = _for_spark(spark) if spark else _for_duckdb(workspace)
        profile = {"target": target.name, "outputs": {target.name: target.output}}
        folder = private_folder(workspace.data) / ("dbt-spark" if spark else "dbt")
        write_file(
            folder / "profiles.yml", json.dumps({self.project.get("profile", "countproof"): profile}), durable=False
        )
        self._options = ["--project-dir", str(workspace.root), "--profiles-dir", str(folder), *_QUIET, *_OFFLINE]
        self._options += ["--target-path", str(folder / "target"), "--log-path", str(folder)]
        text = [column.name for source in workspace.sources for column in source.columns if column.kind == "string"]
        process.send({"arguments": ["parse", *self._options], "text_columns": text})

    @cached_property
    def nodes(self) -> list[Node]:
        """Waits for the parse."""
        return [Node(**node) for node in self._receive()["nodes"]]

    def invoke(
        self, arguments: Sequence[str], since: int, advance: Advance | None = None, **variables: str
    ) -> list[NodeResult]:
        """Run a dbt command. Layered models and scoped tests start after the batch `since`."""
        if not self.nodes:
            return []
        arguments = [*arguments, *(["--exclude", *self.left_out] if self.left_out else ()), *self._options]
        self._process.send({"arguments": arguments, "environment": {"COUNTPROOF_SINCE": str(since), **variables}})
        results = (NodeResult(**result) for result in self._receive(advance)["results"])
        return [result for result in results if not result.id.startswith(("operation.", "exposure."))]

    def test(self, since: int, advance: Advance) -> list[NodeResult]:
        arguments = ["test", "--exclude", "test_type:unit", "--no-populate-cache"]
        return self.invoke(arguments, since, advance) if self.has_tests else []

    def require_success(self, results: Sequence[NodeResult]) -> None:
        paths = {node.id: node.path for node in self.nodes}
        errors = [
            f"{paths.get(result.id, result.name)}: {without_values(result.message or '').strip()}"
            for result in results
            if result.status == "error"
        ]
        if errors:
            advice = "Mend the model, or the contract that it is generated from, and run again. The last release stays."
            raise CountproofError("\n".join([*errors, advice]))

    def release(self) -> None:
        """Have dbt let go of the warehouse."""
        self._process.send({"arguments": ["close"]})
        self._receive()

    def _receive(self, advance: Advance | None = None) -> Message:
        if "error" in (message := self._process.receive(advance)):
            raise CountproofError(f"dbt could not run: {without_values(message['error']).strip()}")
        return message


@contextmanager
def start_dbt(workspace: Workspace) -> Iterator[Dbt]:
    """Generate the models, and start dbt on them in the background. Hold the workspace's lock round this."""
    with started("dbt", workspace.root) as process:
        yield Dbt(workspace, process)


def _for_duckdb(workspace: Workspace) -> Target:
    """The user's output, with what the product must be sure of laid over it."""
    target = duckdb_target(workspace)
    output = {key: value for key, value in target.output.items() if key != "database"} | {
        "path": "data/warehouse.duckdb",
        "schema": "main",
        # dbt prepares one model while DuckDB works on another.
        "threads": 2,
        "keep_open": True,
        "config_options": engine_settings(workspace) | target.output.get("config_options", {}),
        "settings": target.output.get("settings", {}) | {"TimeZone": "UTC"},
    }
    return Target(target.name, output)


def _for_spark(target: Target) -> Target:
    """The session has been given the rest already."""
    output = {"type": "spark", "method": "session", "host": "none", "schema": "main"}
    return Target(target.name, output | {"threads": target.output.get("threads", 4)})
