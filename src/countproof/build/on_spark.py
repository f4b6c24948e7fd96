"""A build on Spark: dbt-spark runs the models and their tests, and the warehouse file gets a view of each table."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import sqlglot

from countproof.build.dbt import Dbt, Node, NodeResult
from countproof.build.plan import Plan
from countproof.build.portable import require_portable
from countproof.build.spark_catalogue import Given, describe, fill_catalogue
from countproof.errors import CountproofError
from countproof.spark import spark
from countproof.warehouse.database import Database
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.parquet import Part
from countproof.warehouse.records import arrow_schema
from countproof.warehouse.sql import quoted
from countproof.warehouse.storage import (
    Storage,
    Table,
    batch_of,
    drop_table,
    part_name,
    put_table,
    stored_tables,
    sweep,
)
from countproof.workspace import Workspace


def require_buildable(workspace: Workspace, nodes: Sequence[Node]) -> None:
    require_portable(workspace.sources)
    for node in (node for node in nodes if node.kind == "snapshot"):
        raise CountproofError(f"{node.path}: dbt cannot keep a snapshot in Parquet, so not on Spark. Remove it.")


def build_on_spark(
    workspace: Workspace, local: Dbt, storage: Storage, plan: Plan, full_refresh: bool
) -> tuple[list[NodeResult], list[NodeResult]]:
    """`local` is dbt on the warehouse file. It loads the seeds, and makes the views that commands read."""
    require_buildable(workspace, local.nodes)
    seeds = [node for node in local.nodes if node.kind == "seed"]
    if not plan.has_views or any(not node.path.startswith("seeds/") for node in seeds):
        _run_locally(local, ["seed"])
    arguments = ["run", *["--full-refresh"] * full_refresh]
    if plan.has_views:
        due = (node for node in local.nodes if node.kind == "model" and (not node.is_ours or node.is_table))
        arguments += ["--select", "+resource_type:test", *(f"+{node.selector}" for node in due)]
        arguments += [] if plan.adds_layer else ["--exclude", "config.materialized:layered"]
    return _run(workspace, local, storage, arguments, plan, keeps_own=not full_refresh and not storage.is_borrowed)


def rebuild_own_on_spark(workspace: Workspace, local: Dbt, storage: Storage, through: int) -> None:
    """Build the users' models again, on the layers as they are."""
    own = [f"+{node.selector}" for node in local.nodes if node.kind == "model" and not node.is_ours]
    arguments = ["run", "--select", *own, "--exclude", "config.materialized:layered"]
    plan = Plan(through, through, 0, None, has_views=True, is_past_changed=False)
    _run(workspace, local, storage, arguments, plan, keeps_own=True, with_tests=False)


def _run(
    workspace: Workspace,
    local: Dbt,
    storage: Storage,
    arguments: list[str],
    plan: Plan,
    *,
    keeps_own: bool,
    with_tests: bool = True,
) -> tuple[list[NodeResult], list[NodeResult]]:
    cluster, folder = spark(workspace, storage.target), f"models/{uuid.uuid4().hex}"
    with workspace.progress.task("Starting Spark"):
        dbt = Dbt(workspace, cluster.process, cluster.target)
        dbt.left_out, dbt.has_tests = local.left_out, local.has_tests and with_tests
        nodes = {node.id: node for node in dbt.nodes if node.kind == "model"}
        with open_warehouse(workspace, write=True) as database:
            kept = list(_kept(database, nodes.values(), plan, keeps_own))
            given = [*_inputs(database, storage, local.nodes), *map(Given, kept)]
        schemas = {node.schema or "main" for node in dbt.nodes} | {item.table.schema for item in given}
        cluster.call(fill_catalogue, storage, storage.at(folder), schemas, given)
    part = part_name(plan.through)
    with workspace.progress.task("Building models") as advance:
        models = dbt.invoke(arguments, plan.since, advance, COUNTPROOF_PART=part)
        dbt.require_success(models)
    with workspace.progress.task("Testing models") as advance:
        tests = dbt.test(plan.since, advance)

    built = [node for result in models if (node := nodes.get(result.id)) and node.is_table]
    described = cluster.call(describe, [(node.schema or "main", node.name) for node in built])
    before = {table.relation: table for table in kept}
    pairs = zip(built, described, strict=True)
    tables = {node.id: _built(storage, node, found, folder, part, before) for node, found in pairs}
    _show(workspace, local, storage, tables, nodes, plan.has_views)
    return [model if nodes[model.id].is_ours else replace(model, sql=_respelt(model.sql)) for model in models], tests


def _respelt(sql: str | None) -> str | None:
    """A user's model in DuckDB's dialect, in which its columns are traced back to personal fields."""
    try:
        return sql and sqlglot.transpile(sql, "spark", "duckdb")[0]
    except sqlglot.errors.SqlglotError:
        return sql


def _kept(database: Database, nodes: Iterable[Node], plan: Plan, keeps_own: bool) -> Iterator[Table]:
    """The tables that a build adds to. Of a layered one, only the layers of builds that passed their tests."""
    tables = stored_tables(database)
    for node in nodes:
        if table := tables.get(f"{node.schema}.{node.name}"):
            if node.materialized == "layered" and plan.since:
                yield replace(table, parts=[part for part in table.parts if batch_of(part) <= plan.since])
            elif node.materialized == "incremental" and keeps_own:
                yield table


def _inputs(database: Database, storage: Storage, nodes: Sequence[Node]) -> Iterator[Given]:
    """The large facts where they are, and a copy of the small ones and the seeds, which the next sweep deletes."""
    tables = stored_tables(database)
    inputs = {(node.schema or "main", node.name) for node in nodes if node.kind in ("source", "seed")}
    for schema, name in sorted(inputs):
        if table := tables.get(f"{schema}.{name}"):
            yield Given(table, arrow_schema(database, table))
        elif database.has(schema, name):
            rows = database.arrow(f"from {quoted(schema)}.{quoted(name)}")
            parts = Part(storage, "copies", rows.schema).extend([rows])
            yield Given(Table(schema, name, {}, parts), rows.schema)


def _built(
    storage: Storage, node: Node, found: dict[str, Any], folder: str, part: str, before: dict[str, Table]
) -> Table:
    """A table as a build has left it, without its DuckDB columns."""
    table = Table(node.schema or "main", node.name, {})
    earlier = before.get(table.relation)
    table.spark = found | {"folder": f"{folder}/{table.schema}/{table.name}".lower()}
    if earlier and earlier.spark:
        table.spark["folder"] = earlier.spark["folder"]
    if not found["location"].endswith(table.spark["folder"].partition("/")[2]):
        raise CountproofError(f"{node.path}: on Spark a table is kept in the storage folder. Remove `location_root`.")
    added = table.spark["folder"] + f"/_part={part}" * (node.materialized == "layered")
    table.parts = [kept for kept in (earlier.parts if earlier else ()) if kept != added]
    table.parts += [added] * any(name.endswith(".parquet") for name in storage.listing(added))
    del table.spark["location"]
    return table


def _show(
    workspace: Workspace,
    local: Dbt,
    storage: Storage,
    tables: dict[str, Table],
    nodes: dict[str, Node],
    has_views: bool,
) -> None:
    """Give the warehouse file its views. Ours take their types from the same models, built empty in DuckDB."""
    ours = {key: table for key, table in tables.items() if nodes[key].is_ours}
    with open_warehouse(workspace, write=True) as database, database.transaction():
        for table in (table for key, table in tables.items() if key not in ours):
            put_table(database, storage, replace(table, columns=_own_columns(table)))
        current = {f"{node.schema}.{node.name}" for node in nodes.values() if node.is_table}
        for table in (table for table in stored_tables(database).values() if table.spark):
            if table.relation not in current:
                drop_table(database, table.schema, table.name)
    if not has_views:
        _run_locally(local, ["run", "--select", *(node.selector for node in nodes.values() if node.is_ours)])
    with open_warehouse(workspace, write=True) as database:
        with database.transaction():
            for table in ours.values():
                relation = f"{quoted(table.schema)}.{quoted(table.name)}"
                put_table(database, storage, replace(table, columns=database.columns(relation)))
        sweep(database)


def _own_columns(table: Table) -> dict[str, str]:
    kinds = (table.spark or {})["types"]
    return {name: sqlglot.exp.DataType.build(kind, dialect="spark").sql("duckdb") for name, kind in kinds.items()}


def _run_locally(local: Dbt, arguments: list[str]) -> None:
    try:
        local.require_success(local.invoke(arguments, 0, COUNTPROOF_EMPTY="1"))
    finally:
        local.release()
