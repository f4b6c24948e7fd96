"""Carries into a restored warehouse what has left the workspace since its backup: exports, and published figures."""

from contextlib import suppress

from countproof.errors import CountproofError
from countproof.publishing.metrics import dimensions_of, published_metrics
from countproof.publishing.rows import stage_changes
from countproof.warehouse.database import Database, QueryError
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import statement
from countproof.warehouse.sql import literal, quoted
from countproof.workspace import Workspace


def keep_exports(database: Database, workspace: Workspace) -> None:
    """Files exported since the backup are still out there. The warehouse that logged them may be past reading."""
    with suppress(CountproofError), open_warehouse(workspace) as current:
        known = {tuple(row) for row in database.table("select path, sha256 from facts.exports")[1]}
        later = [row for row in current.rows("from facts.exports") if (row["path"], row["sha256"]) not in known]
        first = database.next_id("facts.exports", "export_id")
        database.append("facts.exports", [row | {"export_id": number} for number, row in enumerate(later, first)])


def keep_published_figures(database: Database, workspace: Workspace) -> None:
    """Add the figures that analysts now see to the history, so that the next release reports its changes from them."""
    try:
        database.execute(f"attach {literal(workspace.published_file)} as standing (read_only true)")
    except QueryError:  # It was lost or damaged along with the warehouse.
        return
    try:
        release_id = database.value("select max(release_id) from standing.releases")
        if release_id < database.next_id("facts.published_rows", "release_id"):
            return
        same = "select definition_hash, metric, version from standing.metric_definitions where not is_retired"
        current = set(database.table(same)[1])
        metrics = {
            relation: item
            for relation, item in published_metrics(database).items()
            if (item["definition_hash"], item["metric"], item["version"]) in current
        }
        database.execute("create or replace temp table release_rows as from facts.published_rows limit 0")
        for relation, item in metrics.items():
            pairs = ", ".join(
                f"{literal(name)}, cast({quoted(name)} as varchar)" for name in sorted(dimensions_of(item))
            )
            for name, dimensions in ((relation, "null"), (f"{relation}_detail", f"json_object({pairs})")):
                database.execute(
                    f"insert into release_rows by name select {literal(item['metric'])} as metric, {item['version']} "
                    f"as version, day, {dimensions} as dimensions, numerator, denominator, maturity, data_status "
                    f"from standing.{quoted(name)}"
                )
        stage_changes(database, release_id, metrics, {item["source"]: "restore" for item in metrics.values()})
        database.execute(statement(__file__, "standing_rows"))
    finally:
        database.execute("detach standing")
