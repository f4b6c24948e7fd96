"""Works out a release's rows, and how they differ from the last release's. All of it is in temporary tables."""

from collections.abc import Mapping

from countproof.publishing.metrics import Described, dimensions_of
from countproof.warehouse.database import Database
from countproof.warehouse.schema import statement
from countproof.warehouse.sql import literal, quoted


def rows_as_of(release_id: int) -> str:
    """SQL for every row as one release had it."""
    return statement(__file__, "rows_as_of").replace("$release_id", f"{release_id:d}")


def figure_changes(rows: str) -> str:
    """SQL for the changes among `rows`, a query of `facts.published_rows`, each with its old figures."""
    return statement(__file__, "figure_changes").replace("$rows", rows)


def stage_built_rows(database: Database, metrics: Mapping[str, Described]) -> None:
    """Fill `release_rows` from the metrics' models."""
    database.execute(statement(__file__, "release_rows"))
    figures = "numerator, denominator, maturity, data_status"
    if not metrics:
        return
    # DuckDB looks among temporary tables first, also for a view's inputs. So a copy under a view's own name stands in
    # for it: the calendar is worked out once for all metrics, and a metric's totals once for it and its detail.
    database.execute("create temp table metric_days as from main.metric_days")
    for relation, metric in metrics.items():
        totals, detail = quoted(relation), quoted(f"{relation}_detail")
        pairs = ", ".join(f"{literal(name)}, cast({quoted(name)} as varchar)" for name in sorted(dimensions_of(metric)))
        about = f"{literal(metric['metric'])}, {metric['version']}, day"
        database.execute(f"create temp table {totals} as from main.{totals}")
        database.execute(f"insert into release_rows select {about}, null, {figures} from temp.{totals}")
        database.execute(f"insert into release_rows select {about}, json_object({pairs}), {figures} from main.{detail}")
        database.execute(f"drop table temp.{totals}")
    database.execute("drop table temp.metric_days")


def stage_earlier_rows(database: Database, release_id: int, last_release_id: int) -> None:
    """Fill `release_rows` with an earlier release's. A mature day that this changes is restated."""
    database.execute(statement(__file__, "release_rows"))
    earlier, last = rows_as_of(release_id), rows_as_of(last_release_id)
    database.execute(
        f"insert into release_rows with earlier as ({earlier}), last as ({last}) {statement(__file__, 'rolled_back')}"
    )


def stage_changes(
    database: Database, release_id: int, metrics: Mapping[str, Described], causes: Mapping[str, str]
) -> int:
    """Fill `new_rows` with what `facts.published_rows` must gain, and count it."""
    listed = [
        {"metric": item["metric"], "version": item["version"], "causes": causes.get(item["source"])}
        for item in metrics.values()
    ]
    database.execute("create or replace temp table release_causes (metric varchar, version integer, causes varchar)")
    database.append("release_causes", listed)
    changes = statement(__file__, "new_rows").replace("$release_id", f"{release_id:d}")
    database.execute(f"create or replace temp table new_rows as with last as ({rows_as_of(release_id - 1)}), {changes}")
    return int(database.value("select count(*) from new_rows"))
