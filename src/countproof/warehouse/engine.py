"""Makes a warehouse ready for a step: on the engine that was asked for, with a table for each source."""

import re
from dataclasses import asdict, replace
from pathlib import Path

from countproof.errors import CountproofError
from countproof.targets import Target, chosen_target
from countproof.warehouse.database import Database, distrust_builds
from countproof.warehouse.schema import RAW_PARTS, RECORD_COLUMNS, field_columns, records_table, source_table
from countproof.warehouse.storage import OWNER_FILE, Storage, Table, put_table, storage_of, stored_tables
from countproof.workspace import Workspace


def prepare_sources(database: Database, workspace: Workspace) -> Storage | None:
    """Give every source its table of valid records, with a column for each field. On Spark, gives the storage."""
    storage = storage_of(database)
    if not storage and (target := chosen_target(workspace)).is_spark:
        if database.value("select count(*) from facts.batches"):
            raise CountproofError(
                f"The records of {workspace.root} are in DuckDB. "
                f"Move them with `countproof move --target {target.name}`."
            )
        with database.transaction():
            storage = adopt(database, workspace, target)
            put_table(database, storage, stored_like(database, "rejects"))
            distrust_builds(database, "move")
        current_storage(database, workspace)
    if storage:
        _prepare_stored(database, workspace, storage)
    else:
        _prepare_in_file(database, workspace)
    return storage


def _prepare_in_file(database: Database, workspace: Workspace) -> None:
    _, present = database.table("select table_name, column_name from duckdb_columns() where schema_name = 'facts'")
    for source in workspace.sources:
        own = frozenset(column for table, column in present if table == f"{source.name}_records")
        # Plain dbt makes an empty stand-in for the table.
        if own and RAW_PARTS[0] not in own and not database.rows(f"select 1 from {records_table(source.name)} limit 1"):
            own = frozenset()
        if statements := source_table(source, own):
            database.execute("\n".join(["begin;", *statements, "commit"]))


def _prepare_stored(database: Database, workspace: Workspace, storage: Storage) -> None:
    tables = stored_tables(database)
    for source in workspace.sources:
        table = tables.get(records_table(source.name)) or Table("facts", f"{source.name}_records", {})
        if (wanted := RECORD_COLUMNS | field_columns(source)).keys() - table.columns.keys():
            with database.transaction():
                put_table(database, storage, replace(table, columns=wanted | table.columns))


def stored_like(database: Database, name: str) -> Table:
    """An empty table for the storage, with the columns that a table of the facts has in the file."""
    columns = database.columns(f"facts.{name}")
    return Table("facts", name, {column: kind for column, kind in columns.items() if column not in RAW_PARTS})


def _storage_for(workspace: Workspace, target: Target) -> tuple[Storage, str]:
    """A target's storage, and how its owner file names this workspace."""
    location = target.storage.removeprefix("file://")
    path = (workspace.root / Path(location).expanduser()).resolve()
    if re.search(r"[][{}*?\\]", whole := location if "://" in location else str(path)):
        raise CountproofError(
            f"profiles.yml: Spark would read the storage {whole} as a pattern. "
            f"Set `storage` to a path without []{{}}*?\\."
        )
    if "://" in location:
        return Storage(target.name, location), str(workspace.root)
    if path.is_relative_to(workspace.root) and not path.parent.is_relative_to(workspace.data):
        raise CountproofError(f"profiles.yml: the storage {location} would not be private. Use a folder under data/.")
    return Storage(target.name, str(path)), "." if path.is_relative_to(workspace.root) else str(workspace.root)


def adopt(database: Database, workspace: Workspace, target: Target) -> Storage:
    """Begin to use a target's storage. Call it inside the transaction that puts the facts there."""
    storage, owner = _storage_for(workspace, target)
    claim = {"workspace": owner, "is_in_use": False}
    if storage.owner() != claim and set(storage.listing()):
        raise CountproofError(
            f"The storage {storage.url} is not empty, and countproof deletes what it does not know there. "
            f"Give the target '{target.name}' an empty folder of its own, or put back that folder's warehouse."
        )
    storage.claim(claim)
    database.append("facts.storage", [asdict(storage)])
    return storage


def current_storage(database: Database, workspace: Workspace) -> Storage | None:
    """The storage of a warehouse that is on Spark, made sure of before anything is written to it or deleted."""
    if not (known := storage_of(database)) or known.is_borrowed:
        return known
    if not (target := chosen_target(workspace, known.target)).is_spark:
        raise CountproofError(f"{workspace.root} has been moved to Spark. Use --target {known.target}, or no target.")
    storage, owner = _storage_for(workspace, target)
    if (found := storage.owner()) is None:
        raise CountproofError(
            f"The storage {storage.url} has no {OWNER_FILE}, so it is not where this workspace's records are. "
            f"They were last at {known.url}. Correct `storage` in profiles.yml, or put the folder back."
        )
    if found.get("workspace") != owner:
        raise CountproofError(
            f"The storage {storage.url} belongs to the workspace at {found.get('workspace')}, and cannot be shared. "
            f'If that is this workspace before a move, change "workspace" in its {OWNER_FILE} to {owner}.'
        )
    if not found.get("is_in_use"):
        storage.claim(found | {"is_in_use": True})
    if storage != known:
        database.read_through(storage)
        with database.transaction():
            database.execute("update facts.storage set target = ?, url = ?", [storage.target, storage.url])
            for table in stored_tables(database).values():
                put_table(database, storage, table)
    return storage
