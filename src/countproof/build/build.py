"""The build step: dbt brings the models up to date with the facts, and runs their tests."""

import json
from dataclasses import asdict, dataclass, field

from countproof.build.dbt import Dbt, Node, NodeResult
from countproof.build.on_spark import build_on_spark, rebuild_own_on_spark
from countproof.build.plan import Plan, definition_files, definitions, last_build, plan_build
from countproof.contracts.model import digest
from countproof.errors import CountproofError
from countproof.warehouse.database import Database, record_step
from countproof.warehouse.decisions import last_batch_id
from countproof.warehouse.engine import prepare_sources
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import statement
from countproof.warehouse.sql import quoted
from countproof.warehouse.storage import storage_of
from countproof.workspace import Workspace


@dataclass
class Built:
    build_id: int
    #: Why everything was rebuilt, or None where only new batches were added.
    why_whole: str | None
    models: int
    tests: int
    failed_tests: list[str]
    #: Checked-in files that were out of date with the contracts, and have been written again.
    regenerated: list[str]
    #: How long each model and test took.
    seconds: dict[str, float] = field(repr=False)


def build(workspace: Workspace, dbt: Dbt, *, full_refresh: bool = False) -> Built:
    hashes, files = definitions(workspace), definition_files(workspace)
    with open_warehouse(workspace, write=True) as database:
        storage = prepare_sources(database, workspace)
        plan = plan_build(
            database, digest(hashes), "a full refresh was asked for" if full_refresh else _unlayered(workspace, dbt)
        )
        build_id = database.next_id("facts.builds", "build_id")
        row = {"build_id": build_id, "since_batch_id": plan.since, "through_batch_id": plan.through}
        row |= {"through_decision_id": plan.through_decision}
        with database.transaction():
            record_step(database, workspace, "build")
            database.append("facts.builds", [{**row, "definitions_hash": digest(hashes), "status": "started"}])

    full_refresh = full_refresh or plan.is_past_changed
    if storage:
        models, tests = build_on_spark(workspace, dbt, storage, plan, full_refresh)
    else:
        models, tests = _run(workspace, dbt, plan, full_refresh)
    failed = [test for test in tests if test.status not in ("pass", "warn")]
    compiled = {model.id: model.sql for model in models}
    details = {
        "definitions": hashes,
        "files": files,
        "full_refresh": full_refresh,
        "tests": [{"test": test.name, "status": test.status, "failures": test.failures} for test in tests],
        "our_relations": [node.name for node in dbt.nodes if node.is_ours and node.kind == "model"],
        "own_nodes": [{**asdict(node), "sql": compiled.get(node.id)} for node in dbt.nodes if not node.is_ours],
    }
    # A scoped test would not look at this layer again, so the next build redoes a layer that failed one.
    status = "built" if any(test.is_scoped for test in failed) else "tested"
    with open_warehouse(workspace, write=True) as database:
        if not plan.has_views:
            _drop_retired(database, dbt)
        database.execute(
            "update facts.builds set status = ?, details = ? where build_id = ?",
            [status, json.dumps(details), build_id],
        )
    seconds = {result.name: result.seconds for result in (*models, *tests)}
    return Built(
        build_id, plan.why_whole, len(models), len(tests), [test.name for test in failed], dbt.regenerated, seconds
    )


def _unlayered(workspace: Workspace, dbt: Dbt) -> str | None:
    """Only a seed is known to stay the same between nights."""
    seeds = {node.name for node in dbt.nodes if node.kind == "seed" and node.path.startswith("seeds/")}
    for metric in (metric for source in workspace.sources for metric in source.metrics):
        for name in (name for expression in metric.expressions() for name in expression.refs if name not in seeds):
            return f"{metric.relation} reads the model {name}, which may have changed"
    return None


def _run(workspace: Workspace, dbt: Dbt, plan: Plan, full_refresh: bool) -> tuple[list[NodeResult], list[NodeResult]]:
    wanted = [
        node for node in dbt.nodes if node.kind in ("model", "seed", "snapshot") and node.materialized != "ephemeral"
    ]
    arguments = ["build", "--exclude-resource-type", "test", "unit_test", *["--full-refresh"] * full_refresh]
    if plan.has_views:
        wanted = [node for node in wanted if _is_due(node, plan)]
        arguments += ["--select", *(node.selector for node in wanted)]
    try:
        with workspace.progress.task("Building models", len(wanted)) as advance:
            models = dbt.invoke(arguments, plan.since, advance) if wanted else []
            dbt.require_success(models)
        if not plan.since:  # What DuckDB has cached of a whole build is not worth the memory that the tests need.
            dbt.release()
        with workspace.progress.task("Testing models") as advance:
            tests = dbt.test(plan.since, advance)
    except CountproofError:
        dbt.release()
        raise
    dbt.release()
    return models, tests


def _is_due(node: Node, plan: Plan) -> bool:
    """Under the same definitions our views and the seeds are as they were. With no new facts, so are our tables."""
    if node.is_ours:
        return node.materialized in ("layered", "table") and plan.adds_layer
    return not node.path.startswith("seeds/")


def _drop_retired(database: Database, dbt: Dbt) -> None:
    """Drop what an earlier contract generated and today's does not, so that nobody reads figures that have stopped."""
    current = {node.name for node in dbt.nodes}
    for row in database.rows(statement(__file__, "our_relations")):
        if row["name"] not in current:
            database.execute(f"drop {row['kind']} if exists main.{quoted(row['name'])}")


def has_stale_copies(workspace: Workspace) -> bool:
    """Whether the last checks changed which days are degraded, while users have tables that may have copied that."""
    with open_warehouse(workspace) as database:
        nodes, is_on_spark = (last_build(database) or {})["details"]["own_nodes"], storage_of(database) is not None
        has_tables = any(
            node["materialized"] not in ("view", "ephemeral") or (is_on_spark and node["meta"].get("publish"))
            for node in nodes
            if node["kind"] == "model"
        )
        return has_tables and bool(database.value(statement(__file__, "degrading_changed")))


def rebuild_own_tables(workspace: Workspace, dbt: Dbt) -> None:
    """Build again the users' models that depend on a metric."""
    with open_warehouse(workspace) as database:
        storage, through = storage_of(database), last_batch_id(database)
    if storage:
        return rebuild_own_on_spark(workspace, dbt, storage, through)
    ours = ["countproof.core", f"{dbt.project['name']}.generated"]
    try:
        with workspace.progress.task("Building your models again") as advance:
            dbt.require_success(dbt.invoke(["run", "--select", "degraded_days+", "--exclude", *ours], 0, advance))
    finally:
        dbt.release()
