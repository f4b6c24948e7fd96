"""The outputs in profiles.yml, and which of them a command uses."""

from dataclasses import dataclass
from typing import Any

import yaml

from countproof.errors import CountproofError
from countproof.workspace import BUNDLE, Workspace


@dataclass(frozen=True)
class Target:
    name: str
    output: dict[str, Any]

    @property
    def is_spark(self) -> bool:
        return self.output.get("type") == "spark"

    @property
    def storage(self) -> str:
        """Where a Spark target keeps its tables: a URL, or a path from the workspace's root."""
        return str(self.output.get("storage") or "data/spark").rstrip("/")


def read_yaml(workspace: Workspace, name: str) -> dict[str, Any]:
    """One of dbt's files at the workspace's root. The example profile stands in for one that is missing."""
    path = workspace.root / name
    try:
        content = yaml.load((path if path.exists() else BUNDLE / "profiles.example.yml").read_bytes(), yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise CountproofError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from None
    return content if isinstance(content, dict) else {}


def _profile(workspace: Workspace) -> tuple[str, dict[str, Target]]:
    """The default target's name, and every target: those of profiles.yml, then those of the example."""
    name = read_yaml(workspace, "dbt_project.yml").get("profile") or ""
    own, example = (
        (found := read_yaml(workspace, file)).get(name) or found.get("countproof") or {}
        for file in ("profiles.yml", "profiles.example.yml")
    )
    outputs = own.get("outputs", {}) | example.get("outputs", {}) | own.get("outputs", {})
    default = own.get("target") or example.get("target", "duckdb")
    return default, {name: Target(name, output) for name, output in outputs.items()}


def chosen_target(workspace: Workspace, remembered: str | None = None) -> Target:
    """The target that was asked for, or else the one that the warehouse was moved to, or else the profile's default."""
    default, targets = _profile(workspace)
    if (name := workspace.target or remembered or default) not in targets:
        raise CountproofError(f"profiles.yml has no target '{name}'. Use one of: {', '.join(targets)}.")
    if targets[name].output.get("type") not in ("duckdb", "spark"):
        raise CountproofError(f"profiles.yml: the target '{name}' is not of type duckdb or spark. Choose one that is.")
    return targets[name]


def duckdb_target(workspace: Workspace) -> Target:
    """The target for the warehouse file, which a workspace on Spark has too."""
    target, others = chosen_target(workspace), _profile(workspace)[1].values()
    local = (other for other in (target, *others) if other.output.get("type") == "duckdb")
    found = next(local, Target("duckdb", {"type": "duckdb"}))
    # Its views of a Spark target's tables read them through fsspec.
    schemes = {other.storage.partition("://")[0] for other in others if other.is_spark and "://" in other.storage}
    remote = [{"fs": scheme} for scheme in sorted(schemes - {"file"})]
    return Target(found.name, {"filesystems": remote} | found.output) if remote else found
