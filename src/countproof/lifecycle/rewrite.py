"""Replaces the warehouse file, since deleted values stay in its bytes, in steps that can each be cut short.

`data/unfinished.json` is written before anything changes and says what is left to do. While it is there, nothing but
the command that finishes the job opens the warehouse.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from countproof.warehouse.database import Database
from countproof.warehouse.schema import statement
from countproof.warehouse.sql import literal, quoted
from countproof.warehouse.storage import drop_table, put_table, storage_of, stored_tables
from countproof.workspace import Workspace, private_folder, replace_file, write_file


def marker(workspace: Workspace) -> Path:
    return workspace.data / "unfinished.json"


def rebuild_marker(workspace: Workspace) -> Path:
    """It is there from when the models are emptied until they have been built again."""
    return workspace.data / "rebuild.due"


def unfinished(workspace: Workspace) -> dict[str, Any]:
    return dict(json.loads(marker(workspace).read_bytes() or b"{}")) if marker(workspace).exists() else {}


def note_unfinished(workspace: Workspace, **job: Any) -> None:
    """Say that there is work to finish, and add to what is known of it. Workers may do the first at the same time."""
    if job:
        write_file(marker(workspace), json.dumps(unfinished(workspace) | job, default=str))
    else:
        marker(workspace).touch()


@contextmanager
def scratch(workspace: Workspace) -> Iterator[Path]:
    folder = workspace.data / "scratch"
    remove(folder)
    try:
        yield private_folder(folder)
    finally:
        remove(folder)


def remove(path: Path) -> None:
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


def hold_checkpoints(database: Database) -> None:
    """The file is about to be replaced, so tidying it would be wasted work. What is committed is safe in its log."""
    database.execute("pragma disable_checkpoint_on_shutdown; set checkpoint_threshold = '1TB'")


def relations(database: Database) -> list[dict[str, Any]]:
    """Each table and view outside the facts, with its `relation` in SQL and its `origin`: ours, rebuilt or kept."""
    rows = database.rows(statement(__file__, "relations"))
    return [row | {"relation": f"{quoted(row['schema'])}.{quoted(row['name'])}"} for row in rows]


def empty_models(database: Database, workspace: Workspace) -> None:
    """Take out all that the next build makes anew. Record a decision with it, so that the build is whole."""
    write_file(rebuild_marker(workspace), "")
    note_unfinished(workspace, rewrite=True)
    storage, stored = storage_of(database), stored_tables(database)
    for item in relations(database):
        name = item["relation"]
        if storage and (table := stored.get(f"{item['schema']}.{item['name']}")):
            if item["origin"] == "ours":
                put_table(database, storage, replace(table, parts=[]))
            else:
                drop_table(database, table.schema, table.name)
        elif item["origin"] == "rebuilt":  # Even the name of a column can come from the data.
            database.execute(f"drop {item['kind']} {name}")
        elif item["origin"] == "ours" and item["kind"] == "table":
            database.execute(f"create or replace table {name} as from {name} limit 0")


def copy_database(database: Database, path: Path) -> None:
    """Write what a database holds, and nothing that it once held, to a new file."""
    database.execute(f"attach {literal(path)} as fresh_copy (read_only false)")
    database.execute(f"copy from database {quoted(database.value('select current_database()'))} to fresh_copy")
    database.execute("checkpoint fresh_copy; detach fresh_copy")
    path.chmod(0o600)


def stage_next(database: Database, workspace: Workspace, folder: Path) -> None:
    """Make the file that `put_next_in_place` swaps in once the database is closed."""
    with workspace.progress.task("Rewriting the warehouse"):
        copy_database(database, folder / "next.duckdb")
    replace_file(folder / "next.duckdb", workspace.data / "next.duckdb")


def put_next_in_place(workspace: Workspace) -> None:
    if (ready := workspace.data / "next.duckdb").exists():
        remove(Path(f"{workspace.warehouse_file}.wal"))
        replace_file(ready, workspace.warehouse_file)


def remove_leftovers(workspace: Workspace) -> None:
    """Remove what may quote a record: spilled and half-written files, and dbt's compiled SQL, results and logs."""
    workspace.ending.close()  # Spark spills to data/ too.
    patterns = ["data/*.tmp", "data/new.duckdb*", "data/dbt*/target/compiled", "data/dbt*/target/run"]
    patterns += ["data/dbt*/*.log*", "target/*", "logs/dbt.log*", "logs/query_log.sql"]
    for path in [path for pattern in patterns for path in workspace.root.glob(pattern)]:
        remove(path)
