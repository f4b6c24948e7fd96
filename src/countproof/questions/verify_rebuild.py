"""The proof that the facts, as they were at the last release, give its figures when every model is built afresh."""

import json
from collections.abc import Collection
from string import Template

from countproof.build.build import build
from countproof.build.plan import definition_files, definitions
from countproof.corrections.releases import metrics_of, original_of
from countproof.corrections.scratch import scratch_copy, scratch_dbt
from countproof.publishing.metrics import current_metrics
from countproof.publishing.publish import last_release
from countproof.publishing.rows import rows_as_of, stage_built_rows
from countproof.questions.verify_proof import Differs, Unprovable, first_difference
from countproof.warehouse.database import Database, Row
from countproof.warehouse.decisions import kinds_after
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import statement
from countproof.warehouse.sql import literal
from countproof.workspace import Workspace

_AGAIN = "Verify again after the next release."
_CHANGES = {"contracts": "a contract", "seeds": "a seed", "code": "countproof or a macro"}


def rebuild_agrees(workspace: Workspace) -> str:
    with open_warehouse(workspace) as database:
        if not (last := last_release(database)):
            return "There is no release to rebuild."
        release = original_of(database, last)
        published = metrics_of(database, release["release_id"])
        if release is not last:
            _rollback_agrees(database, last, release, published)
        is_erased = any(kind == "erase" for kind, _ in kinds_after(database, release["through_decision_id"]))
        files = database.value(statement(__file__, "verify_release_files"), [release["check_run_id"]])
    metrics = {
        name: metric
        for name, metric in current_metrics(workspace).items()
        if metric["definition_hash"] == published.get(name, {}).get("definition_hash")
    }
    about = f"release {release['release_id']}"
    with scratch_copy(workspace) as scratch:
        scratch.now = release["published_at"]
        with open_warehouse(scratch, write=True) as database:
            database.execute(Template(statement(__file__, "verify_rewind")).substitute(release))
        with scratch_dbt(scratch, with_tests=False) as dbt:
            build(scratch, dbt, full_refresh=True)
        then, now = json.loads(release["inputs"]), definitions(scratch)
        with open_warehouse(scratch) as database:
            stage_built_rows(database, metrics)
            sides = (
                _rows(rows, metrics, "maturity") for rows in (rows_as_of(release["release_id"]), "from release_rows")
            )
            difference = first_difference(database, next(sides), next(sides), (about, "the rebuild"))
    # The facts or the definitions of that night are no longer to be had, so a difference shows no fault.
    since = ["an erasure was made"] * is_erased
    since += [f"{what} changed" for name, what in _CHANGES.items() if then[name] != now[name]]
    if not since and files != definition_files(workspace):
        since.append("a model changed")
    if difference and since:
        raise Unprovable(f"After {about} {' and '.join(since)}, which can move figures ({difference}). {_AGAIN}")
    if difference:
        raise Differs(f"{difference}. `countproof run --full-refresh` publishes the rebuilt figures.")
    if others := sorted(published.keys() - metrics.keys()):
        raise Unprovable(f"The rest agree, but no contract defines {', '.join(others)} as {about} did. {_AGAIN}")
    return f"The facts as of {about} give every row of its {len(metrics):,} metrics."


def _rows(select: str, metrics: Collection[str], *more: str) -> str:
    columns = ", ".join(["day", "dimensions", "numerator", "denominator", "data_status", *more])
    names = ", ".join(map(literal, ["", *metrics]))
    return f"select metric || '_v' || version as relation, {columns} from ({select}) where relation in ({names})"


def _rollback_agrees(database: Database, last: Row, original: Row, metrics: Collection[str]) -> None:
    """A rollback keeps later days as `no_data`, and may restate a day. Nothing else may differ."""
    ids = last["release_id"], original["release_id"]
    left, right = (f"{_rows(rows_as_of(number), metrics)} and data_status <> 'no_data'" for number in ids)
    if difference := first_difference(database, left, right, (f"release {ids[0]}", f"release {ids[1]}")):
        raise Differs(f"{difference}, which it rolled back to. Restore the warehouse from a backup.")
