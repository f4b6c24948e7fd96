"""Moves a warehouse's records out of its DuckDB file, into the storage of a Spark target."""

from dataclasses import dataclass, field

from countproof.build.dbt import start_dbt
from countproof.build.on_spark import require_buildable
from countproof.errors import CountproofError
from countproof.landing.digests import digests_of, recorded_digests
from countproof.lifecycle import pending, rewrite
from countproof.lifecycle.sweep import stored_sources
from countproof.spark import spark
from countproof.targets import chosen_target
from countproof.warehouse.database import Database, distrust_builds
from countproof.warehouse.engine import adopt, current_storage, stored_like
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.parquet import Part
from countproof.warehouse.records import arrow_schema
from countproof.warehouse.storage import Storage, Table, put_table, reading, storage_of
from countproof.workspace import Workspace

#: An erasure writes again each part that it touches, so they are kept to about this many rows.
_PART_ROWS = 1_000_000


@dataclass
class Moved:
    storage: str
    #: Stored rows: valid records and verdicts. None where the warehouse was on Spark already.
    rows: int | None
    notes: list[str] = field(default_factory=list)


def move(workspace: Workspace) -> Moved:
    """The records leave the file in one transaction, once their copies have been read back and found the same."""
    with workspace.writing():
        pending.finish_pending(workspace)
        with open_warehouse(workspace, write=True) as database:
            if storage := storage_of(database):
                return Moved(storage.url, None)
        if not (target := chosen_target(workspace)).is_spark:
            raise CountproofError(
                "Say where to move to, with a target of type spark: `countproof move --target spark`."
            )
        with start_dbt(workspace) as dbt:
            require_buildable(workspace, dbt.nodes)
        with workspace.progress.task("Starting Spark"):
            spark(workspace, target.name).call(_is_up)
        with open_warehouse(workspace, write=True) as database:
            rewrite.hold_checkpoints(database)
            with database.transaction():
                storage, rows = adopt(database, workspace, target), 0
                names = ["rejects", *(f"{name}_records" for name in stored_sources(database))]
                for table in (stored_like(database, name) for name in names):
                    rows += _copy(database, workspace, storage, table)
                    put_table(database, storage, table)
                rewrite.empty_models(database, workspace)
                distrust_builds(database, "move")
            current_storage(database, workspace)
            pending.conclude(database, workspace)
        pending.close(workspace)
        return Moved(storage.url, rows, list(filter(None, [pending.rebuild_models(workspace)])))


def _is_up(*_: object) -> None:
    """Reaching the driver is the whole test."""


def _copy(database: Database, workspace: Workspace, storage: Storage, table: Table) -> int:
    total, held = database.value(f"select count(*) from {table.relation}"), 0
    schema, part = arrow_schema(database, table), None
    with workspace.progress.task(f"Moving {table.name}", total) as advance:
        for piece in database.pieces(f"select {', '.join(table.columns)} from {table.relation}"):
            part = part or Part(storage, table.relation, schema, piece["batch_id"][0].as_py())
            part.append(piece)
            advance(len(piece))
            if (held := held + len(piece)) >= _PART_ROWS:
                table.parts, part, held = table.parts + part.close(), None, 0
        table.parts += part.close() if part else []
    recorded = {batch: item for batch, item in recorded_digests(database, table.relation).items() if item.records}
    if digests_of(database.pieces(reading(storage, table, table.parts))) != recorded:
        raise CountproofError(
            f"The copy of {table.relation} does not have the checksums that it landed with. Nothing was moved. "
            "Run `countproof verify`."
        )
    return int(total)
