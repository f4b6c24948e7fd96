"""Read-only SQL on the published file, on an earlier release or on the warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from countproof.errors import CountproofError
from countproof.warehouse.database import Database, QueryError
from countproof.warehouse.opening import open_published, open_warehouse
from countproof.warehouse.sql import quoted
from countproof.workspace import Workspace


def query(
    workspace: Workspace, sql: str, *, warehouse: bool = False, release: int | None = None
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The column names and rows of one select statement."""
    if warehouse and release is not None:
        raise CountproofError("A release holds only published figures. Give --release or --warehouse, not both.")
    with open_warehouse(workspace) if warehouse or release is not None else open_published(workspace) as database:
        try:
            if not database.is_one_select(sql):
                raise CountproofError("`query` only reads. Give it one select statement.")
            if warehouse:
                database.execute("set search_path = 'main,facts'")
            with nullcontext() if release is None else _in_release(database, release):
                return database.table(sql)
        except QueryError as error:
            is_missing = "Table with name" in error.detail and not warehouse
            hint = "\nList the published tables with `show tables`, or add --warehouse for the private ones."
            if release is not None:
                hint = "\nAn earlier release has only its metrics' tables. List them with `show tables`."
            raise CountproofError(error.detail + hint * is_missing) from None


def first_kept_release(database: Database) -> int:
    """The figures of earlier releases have expired. 0 where none has."""
    first = "max(cast(details ->> 'first_release_id' as bigint))"
    return int(database.value(f"select coalesce({first}, 0) from facts.decisions where kind = 'expire'"))


@contextmanager
def _in_release(database: Database, release_id: int) -> Iterator[None]:
    """Read a release's metric tables, made again in memory, in place of the warehouse."""
    from countproof.corrections.releases import find_release, recalled

    if 0 < release_id < (first := first_kept_release(database)):
        raise CountproofError(
            f"The figures of release {release_id} have expired. The earliest that is kept is {first}."
        )
    find_release(database, release_id)
    warehouse = quoted(database.value("select current_database()"))
    with recalled(database, release_id):
        database.execute(f"drop table recalled_rows; use recalled; detach {warehouse}")
        try:
            yield
        finally:
            database.execute("use memory")
