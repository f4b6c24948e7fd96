"""Writes the file that analysts read."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from countproof.errors import CountproofError
from countproof.publishing.metrics import Described, dimensions_of
from countproof.publishing.rows import figure_changes
from countproof.warehouse.database import Database
from countproof.warehouse.schema import statement
from countproof.warehouse.sql import literal, quoted

SHARED_TABLES = ("metric_changes", "metric_detail_changes", "metric_definitions", "releases", "check_results")

_DESCRIPTIONS = {
    "release_id": "The release.",
    "metric": "The metric's name.",
    "version": "The metric's version.",
    "day": "The calendar day, in the metric's time zone.",
    "dimensions": "The row's dimensions, as JSON.",
    "old_numerator": "As it was published before.",
    "old_denominator": "As it was published before.",
    "numerator": "As this release published it.",
    "denominator": "As this release published it.",
    "causes": "Comma-separated: the kinds of change to the source since the release before.",
    "source": "The contract that defines it.",
    "kind": "ratio, count, sum, mean or percentile.",
    "description": "What it measures.",
    "owner": "Who answers for it.",
    "use": "What it is for.",
    "unit": "The unit of its value.",
    "timezone": "The zone of its days.",
    "definition": "All that decides its figures, as JSON.",
    "definition_hash": "The SHA-256 of the definition.",
    "first_release_id": "The release that first published it.",
    "is_retired": "True once its tables are no longer published.",
    "published_at": "When it was made.",
    "through_batch_id": "The last batch that had landed.",
    "through_decision_id": "The last decision that had been recorded.",
    "repeats_release_id": "For a rollback, the release whose figures it has.",
    "check_name": "The check.",
    "dimension": "The suite that it belongs to.",
    "status": "pass, fail, waived, no_data or error.",
    "action": "What a failure does: block, hold, degrade or alert.",
    "observed": "The worst value measured.",
    "threshold": "The rule.",
    "measured": "How many rows of measurements were judged.",
    "failures": "How many things failed.",
    "reason": "Why the threshold is what it is.",
}


def write_release(
    database: Database,
    path: Path,
    release_id: int,
    metrics: Mapping[str, Described],
    models: Sequence[Mapping[str, Any]],
) -> dict[str, dict[str, Any]]:
    """Write the staged release, with users' published `models`. Gives each table's size and hash."""
    for leftover in (path, Path(f"{path}.wal")):
        leftover.unlink(missing_ok=True)
    # DuckDB 1.x clients cannot open a later storage version.
    database.execute(f"attach {literal(path)} as release (storage_version 'v1.0.0')")
    try:
        with database.transaction():
            changes = figure_changes("from facts.published_rows union all by name from new_rows")
            database.execute(statement(__file__, "shared_tables").replace("$changes", changes))
            for name in SHARED_TABLES:
                _describe(database, name, None, _DESCRIPTIONS)
            for relation, metric in metrics.items():
                _write_metric(database, relation, metric, release_id)
            for model in models:
                if model["name"] in SHARED_TABLES:
                    raise CountproofError(
                        f"{model['path']}: countproof publishes its own '{model['name']}'. Rename the model."
                    )
                database.execute(f"create table release.{quoted(model['name'])} as from {model['relation']}")
                _describe(database, model["name"], model["description"], model["columns"])
        return table_hashes(database, "release")
    finally:
        database.execute("detach release")


def metric_select(metric: Described, is_detail: bool, rows: str, release_id: int) -> str:
    """SQL for a metric's published table, from a relation shaped like `facts.published_rows`."""
    types = {name: kind for name, (kind, _) in json.loads(metric["columns"]).items()}
    dimensions = [
        f"cast(dimensions ->> {literal(name)} as {types[name]}) as {quoted(name)}, "
        for name in (dimensions_of(metric) if is_detail else ())
    ]
    is_quotient = json.loads(metric["definition"])["kind"] in ("ratio", "mean")
    value = "cast(cast(numerator as varchar) as double)" + (" / nullif(denominator, 0)" if is_quotient else "")
    return (
        f"select day, {''.join(dimensions)}cast(numerator as {types['numerator']}) as numerator, denominator, "
        f"{value} as value, maturity, data_status, cast({release_id:d} as bigint) as release_id from {rows} "
        f"where metric = {literal(metric['metric'])} and version = {metric['version']:d} "
        f"and dimensions is {'not ' if is_detail else ''}null order by day, dimensions"
    )


def _write_metric(database: Database, relation: str, metric: Described, release_id: int) -> None:
    descriptions = {name: text for name, (_, text) in json.loads(metric["columns"]).items()}
    descriptions["release_id"] = "The release that this file is."
    for is_detail, name in ((False, relation), (True, f"{relation}_detail")):
        select = metric_select(metric, is_detail, "release_rows", release_id)
        database.execute(f"create table release.{quoted(name)} as {select}")
        grain = "day and combination of dimensions that has data" if is_detail else "day"
        _describe(database, name, f"{metric['description']} One row for each {grain}.".strip(), descriptions)


def _describe(database: Database, table: str, description: str | None, columns: Mapping[str, str]) -> None:
    name = f"release.{quoted(table)}"
    comments = [f"comment on table {name} is {literal(description)}"] if description else []
    comments += [
        f"comment on column {name}.{quoted(column)} is {literal(columns[column])}"
        for column in database.table(f"from {name} limit 0")[0]
        if columns.get(column)
    ]
    if comments:
        database.execute(";".join(comments))


def table_hashes(database: Database, catalog: str) -> dict[str, dict[str, Any]]:
    """The number of rows in each table of an attached file, and a hash of them that ignores their order."""
    tables = database.rows("select table_name from duckdb_tables() where database_name = ? order by 1", [catalog])
    hashed = "count(*) as rows, sha256(coalesce(string_agg(hash, '' order by hash), '')) as sha256"
    return {
        name: database.rows(
            f"select {hashed} from "
            f"(select sha256(cast(_row as varchar)) as hash from {quoted(catalog)}.{quoted(name)} as _row)"
        )[0]
        for name in (table["table_name"] for table in tables)
    }
