"""On Spark, large tables are folders of Parquet in a storage folder, and the warehouse file has a view of each.

A table's rows are those of the parts that `facts.parts` lists. A part is written once, under a name of its own, and
is of no account until a transaction on the warehouse file lists it. So Parquet needs no transactions, a task can run
twice, and nothing is overwritten. What is not listed is deleted by `sweep`.
"""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from countproof.errors import CountproofError
from countproof.warehouse.sql import literal, quoted

if TYPE_CHECKING:
    from countproof.warehouse.database import Database

#: Says which workspace may write to a storage folder.
OWNER_FILE = "owner.json"


@dataclass(frozen=True)
class Storage:
    #: The name of the output in profiles.yml.
    target: str
    #: A URL or an absolute path.
    url: str
    #: A scratch copy of a workspace adds parts to the original's storage, and deletes none.
    is_borrowed: bool = False

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    @cached_property
    def files(self) -> Any:
        """Its fsspec file system."""
        try:
            import fsspec

            return fsspec.core.url_to_fs(self.url, skip_instance_cache=True)[0]
        except (ImportError, ValueError):
            raise CountproofError(
                f"The storage {self.url} needs a package that is not installed. "
                "Install `countproof[spark]`, and for a URL fsspec's driver, such as s3fs."
            ) from None

    def __getstate__(self) -> dict[str, Any]:
        return asdict(self)

    def at(self, path: str) -> str:
        return f"{self.url}/{path}"

    def listing(self, path: str = "") -> list[str]:
        """The files under a folder, by their paths from the storage's root."""
        root = self.files._strip_protocol(self.url)
        self.files.invalidate_cache()
        return [name.removeprefix(f"{root}/") for name in self.files.find(self.at(path))]

    def owner(self) -> dict[str, Any] | None:
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads(self.files.cat_file(self.at(OWNER_FILE))))
        return None

    def claim(self, owner: dict[str, Any]) -> None:
        if self.is_local:
            Path(self.url).mkdir(mode=0o700, parents=True, exist_ok=True)
        self.files.pipe_file(self.at(OWNER_FILE), json.dumps(owner).encode())


@dataclass
class Table:
    """A row of `facts.parts`."""

    schema: str
    name: str
    #: The DuckDB type of each column.
    columns: dict[str, str]
    #: Folders, from the storage's root.
    parts: list[str] = field(default_factory=list)
    #: For a model, what Spark needs to know it again: its folder, its columns and how it is partitioned.
    spark: dict[str, Any] | None = None

    @property
    def relation(self) -> str:
        return f"{self.schema}.{self.name}"


def part_name(batch_id: int) -> str:
    """A name that nothing else has or will have. The batch id is for people, and for `batch_of`."""
    return f"{batch_id}-{uuid.uuid4().hex}"


def batch_of(part: str) -> int:
    return int(part.rpartition("=")[2].partition("-")[0])


def storage_of(database: Database) -> Storage | None:
    """None unless the warehouse is on Spark."""
    return next((Storage(**row) for row in database.rows("from facts.storage")), None)


def stored_tables(database: Database) -> dict[str, Table]:
    tables = (Table(**json.loads(text)) for (text,) in database.table("select layout from facts.parts")[1])
    return {table.relation: table for table in tables}


def reading(storage: Storage, table: Table, parts: Iterable[str], *more: str) -> str:
    """SQL for the rows of some parts. A column that was added after a part was written is null in it."""
    nulls = [f"cast(null as {kind}) as {quoted(name)}" for name, kind in table.columns.items()]
    rows = f"select {', '.join([*nulls, *(f'null as {name}' for name in more)])} where false"
    # A part is one of our partitions, or the whole of a user's table, which may have partitions of its own.
    levels = len(set((table.spark or {}).get("partitions", ())) - {"_part"})
    if patterns := ", ".join(literal(storage.at(f"{part}/{'*=*/' * levels}*.parquet")) for part in parts):
        options = f"union_by_name = true, hive_partitioning = {levels > 0}"
        rows += f" union all by name select {', '.join(['*', *more])} from read_parquet([{patterns}], {options})"
    typed = [f"cast({quoted(name)} as {kind}) as {quoted(name)}" for name, kind in table.columns.items()]
    return f"select {', '.join([*typed, *more])} from ({rows})"


def put_table(database: Database, storage: Storage, table: Table) -> None:
    """Make these parts a table's rows, in place of whatever had its name. Call it inside a transaction."""
    drop_table(database, table.schema, table.name)
    database.execute("insert into facts.parts values (?, ?)", [table.relation, json.dumps(asdict(table))])
    database.execute(
        f"create schema if not exists {quoted(table.schema)}; "
        f"create view {quoted(table.schema)}.{quoted(table.name)} as {reading(storage, table, table.parts)}"
    )


def drop_table(database: Database, schema: str, name: str) -> None:
    database.execute("delete from facts.parts where relation = ?", [f"{schema}.{name}"])
    if kind := database.kind_of(schema, name):
        database.execute(f"drop {kind} {quoted(schema)}.{quoted(name)}")


def sweep(database: Database) -> None:
    """Delete the files that are in no listed part: those of failed work, of replaced tables and of erased rows."""
    if (storage := storage_of(database)) and not storage.is_borrowed:
        listed = {part for table in stored_tables(database).values() for part in table.parts}
        folders = {name: list(map(str, PurePosixPath(name).parents)) for name in storage.listing()}
        del folders[OWNER_FILE]
        kept = {folder for own in folders.values() if not listed.isdisjoint(own) for folder in own} | {"."}
        for name in (name for name, own in folders.items() if listed.isdisjoint(own)):
            storage.files.rm_file(storage.at(name))
        # A folder's name can hold a value, where a user's model is partitioned by it.
        for folder in sorted({folder for own in folders.values() for folder in own} - kept, reverse=True):
            with suppress(OSError):
                Path(storage.at(folder)).rmdir() if storage.is_local else None
