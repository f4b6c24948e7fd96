"""The one module that calls DuckDB."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from countproof.errors import CountproofError
from countproof.warehouse.sql import literal, quoted
from countproof.warehouse.storage import Storage
from countproof.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Row = dict[str, Any]
Parameters = Sequence[Any] | Mapping[str, Any]

#: No model has this name. One that had would be read in place of the rows.
GIVEN = "_countproof_rows"

_SIZE = r"^\d+(\.\d+)? ?[MG]i?B$"
_LOCK_WAIT_S = 5
_CACHE_BYTES = 16 * 1024 * 1024


class QueryError(CountproofError):
    """DuckDB refused a statement. The message quotes no stored value; `detail` is DuckDB's own."""

    def __init__(self, detail: str) -> None:
        super().__init__(without_values(detail))
        self.detail = detail


def without_values(message: str) -> str:
    """An engine's error with the data that it may quote taken out. Errors about the SQL itself quote none."""
    about_data = r"((?:Conversion|Invalid Input|Out of Range|Constraint) Error|\[[A-Z_]*(?:INVALID|OVERFLOW)[A-Z_.]*\])"
    message = re.sub(r"(?<=SQLSTATE: \w{5}).*", "", message, flags=re.DOTALL)  # After this, Spark prints its plan.
    return re.sub(rf"{about_data}.*", r"\1: a value does not fit its type or function.", message, flags=re.DOTALL)


class Database:
    """A connection whose time zone is UTC."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, memory_limit: str) -> None:
        self._connection, self._memory_limit = connection, memory_limit

    def close(self) -> None:
        self._connection.close()

    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        with _translated():
            self._connection.execute(sql, parameters)

    def table(self, sql: str, parameters: Parameters = ()) -> tuple[list[str], list[tuple[Any, ...]]]:
        """A result's column names and its rows."""
        with _translated():
            result = self._connection.execute(sql, parameters)
            return [column[0] for column in result.description or ()], result.fetchall()

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        names, rows = self.table(sql, parameters)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first value of the first row, or None."""
        _, rows = self.table(sql, parameters)
        return rows[0][0] if rows else None

    def arrow(self, sql: str, parameters: Parameters = ()) -> pa.Table:
        with _translated():
            return self._connection.sql(sql, params=parameters or None).to_arrow_table()

    def frame(self, sql: str, parameters: Parameters = ()) -> pd.DataFrame:
        with _translated():
            return self._connection.execute(sql, parameters).df()

    def stream(self, sql: str, parameters: Parameters = (), size: int = 65_536) -> Iterator[pa.RecordBatch]:
        """A large result in pieces. It reads what is committed, so the caller may write meanwhile."""
        with _translated(), self._connection.cursor() as cursor:
            cursor.execute(f"use {quoted(self.value('select current_database()'))}")
            yield from cursor.sql(sql, params=parameters or None).to_arrow_reader(size)

    def pieces(self, sql: str) -> Iterator[pa.RecordBatch]:
        """A large result in pieces, as this transaction sees it. Run nothing else until the last."""
        with _translated():
            yield from self._connection.sql(sql).to_arrow_reader(122_880)

    def read_through(self, storage: Storage) -> None:
        """Let SQL read a storage folder that is not on this machine."""
        if not storage.is_local and not self._connection.filesystem_is_registered(storage.url.partition("://")[0]):
            self._connection.register_filesystem(storage.files)

    @contextmanager
    def view(self, name: str, table: pa.Table) -> Iterator[None]:
        """Let SQL read an Arrow table under a name."""
        self._connection.register(name, table)
        try:
            yield
        finally:
            with suppress(duckdb.Error):  # A failed transaction refuses every statement until it is rolled back.
                self._connection.unregister(name)

    def append(self, table: str, rows: Sequence[Mapping[str, Any]] | pa.Table) -> None:
        """Add rows to a table, matching columns by name."""
        import pyarrow as pa

        if len(rows):
            given = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(list(rows))
            self.run_on(given, f"insert into {table} by name select * from {GIVEN}")

    def run_on(self, _countproof_rows: pa.Table, sql: str) -> None:
        """Run a statement that reads an Arrow table under the name `GIVEN`."""
        # DuckDB finds this variable by name. As a registered view it would be kept until the transaction ends.
        with _translated():
            self._connection.execute(sql)

    def drop_cache(self) -> None:
        """Let go of blocks that are on disk. DuckDB would keep all that it has written, up to its limit."""
        used = "select coalesce(sum(memory_usage_bytes), 0) from duckdb_memory() where tag <> 'BASE_TABLE'"
        with self._connection.cursor() as cursor:  # A refusal must not end this connection's transaction.
            with suppress(duckdb.Error):
                cursor.execute(f"set memory_limit = '{self.value(used) + _CACHE_BYTES} bytes'")
            cursor.execute(f"set memory_limit = {literal(self._memory_limit)}")

    def next_id(self, table: str, column: str) -> int:
        return int(self.value(f"select coalesce(max({column}), 0) + 1 from {table}"))

    def has(self, schema: str, name: str) -> bool:
        return self.kind_of(schema, name) is not None

    def kind_of(self, schema: str, name: str) -> str | None:
        """`table`, `view`, or None where there is neither."""
        where = (
            f"table_catalog = current_database() and table_schema = {literal(schema)} and table_name = {literal(name)}"
        )
        kind = self.value(f"select table_type from information_schema.tables where {where}")
        return kind and ("view" if kind == "VIEW" else "table")

    def columns(self, relation: str) -> dict[str, str]:
        """The type of each column."""
        return {row["column_name"]: row["column_type"] for row in self.rows(f"describe from {relation}")}

    def is_one_select(self, sql: str) -> bool:
        with _translated():
            kinds = [statement.type for statement in self._connection.extract_statements(sql)]
        return kinds in ([duckdb.StatementType.SELECT], [duckdb.StatementType.EXPLAIN])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("begin")
        try:
            yield
        except BaseException:
            with suppress(duckdb.Error):
                self._connection.rollback()
            raise
        self.execute("commit")


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise CountproofError("DuckDB ran out of memory. Raise `memory` in countproof.yml and run again.") from None
    except duckdb.Error as error:
        if "No space left" in str(error) or "File too large" in str(error):
            raise CountproofError("The disk is full. Free some space and run again: nothing is lost.") from None
        raise QueryError(str(error)) from None
    except RuntimeError as error:
        if "interrupted" in str(error):
            raise KeyboardInterrupt from None
        raise


def engine_settings(workspace: Workspace) -> dict[str, Any]:
    """DuckDB's settings, the same for Python and for dbt. Work that needs more memory spills to data/."""
    size = {"type": "string", "pattern": _SIZE, "x-expected": "a size such as 4 GB"}
    memory = os.environ.get("COUNTPROOF_MEMORY") or workspace.setting("memory", size)
    if memory and not re.match(_SIZE, memory):
        raise CountproofError("COUNTPROOF_MEMORY is not a size. Write one such as 4GB.")
    return {"memory_limit": memory or f"{max(2, cores())}GB", "autoinstall_known_extensions": False}


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_memory(**settings: Any) -> Database:
    """A database with no file. It closes when it is let go."""
    database = Database(
        duckdb.connect(config={"autoinstall_known_extensions": False, **settings}), settings.get("memory_limit", "80%")
    )
    database.execute("set global timezone = 'UTC'; set enable_progress_bar = false")
    return database


@contextmanager
def connect(path: Path | None = None, *, read_only: bool = True, **settings: Any) -> Iterator[Database]:
    """Open a DuckDB file, or a database in memory. The file is attached afresh, so a replaced one is never stale."""
    with closing(in_memory(**settings)) as database:
        if path:
            database.execute(f"set temp_directory = {literal(f'{path}.tmp')}")
            _attach(database, path, read_only)
        yield database


def _attach(database: Database, path: Path, read_only: bool) -> None:
    deadline = time.monotonic() + _LOCK_WAIT_S
    name = quoted(path.stem)
    while True:
        try:
            return database.execute(f"attach {literal(path)} as {name} (read_only {read_only}); use {name}")
        except QueryError as error:
            if "lock" not in error.detail and "already attached" not in error.detail:
                raise CountproofError(f"{path} cannot be opened: {error} Restore it from a backup.") from None
            if time.monotonic() > deadline:
                holder = re.search(r"\(PID \d+\)", error.detail)
                raise CountproofError(
                    f"{path} is open in another program{f' {holder[0]}' if holder else ''}. Close that or wait for it, "
                    "then try again. Analysts should read published/metrics.duckdb, which blocks nothing."
                ) from None
            time.sleep(0.1)


def record_step(database: Database, workspace: Workspace, step: str) -> None:
    """Note that a step ran, and with that set the clock that the models read."""
    step_id = database.next_id("facts.steps", "step_id")
    database.append("facts.steps", [{"step_id": step_id, "step": step, "clock": workspace.now}])


def distrust_builds(database: Database, why: str) -> None:
    """Have the next build make every view, seed and table anew, as it does after plain dbt."""
    build = {"build_id": database.next_id("facts.builds", "build_id"), "status": "started", "definitions_hash": why}
    database.append(
        "facts.builds", [build | dict.fromkeys(("since_batch_id", "through_batch_id", "through_decision_id"), 0)]
    )
