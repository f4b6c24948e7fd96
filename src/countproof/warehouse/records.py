"""Adds and removes rows of the large facts: `facts.rejects`, and each source's valid records."""

from __future__ import annotations

import re

import pyarrow as pa

from countproof.warehouse.database import GIVEN, Database
from countproof.warehouse.parquet import Part
from countproof.warehouse.schema import RAW_PARTS, without_ids
from countproof.warehouse.sql import literal
from countproof.warehouse.storage import Storage, Table, batch_of, put_table, reading, storage_of, stored_tables


def editable(database: Database, relation: str) -> _InFile | _InStorage:
    """One table of the large facts. Change it inside a transaction."""
    if storage := storage_of(database):
        return _InStorage(database, storage, stored_tables(database)[relation])
    return _InFile(database, relation)


class _InFile:
    def __init__(self, database: Database, relation: str) -> None:
        self._database, self._relation = database, relation
        where = f"database_name = current_database() and schema_name || '.' || table_name = {literal(relation)}"
        described = f"select generation_expression from duckdb_columns() where {where} and column_name = 'raw'"
        self._ids = re.findall(r"\bevent_id\b|\w+__string", database.value(described) or "")

    def append(self, rows: pa.Table) -> None:
        self._database.run_on(rows, self._insertion(f"from {GIVEN}", rows.column_names))
        self._database.drop_cache()

    def insert(self, select: str) -> None:
        """Add what a query gives, matching columns by name."""
        self._database.execute(self._insertion(select, self._database.table(f"from ({select}) limit 0")[0]))

    def delete(self, where: str) -> None:
        self._database.execute(f"delete from {self._relation} where {where}")

    def remove_batch(self, batch_id: int) -> None:
        self.delete(f"batch_id = {batch_id}")

    def _insertion(self, select: str, names: list[str]) -> str:
        listed = [name for name in names if name not in RAW_PARTS]
        if self._ids:
            listed.remove("raw")
            listed.append(without_ids([name if name in names else "null" for name in self._ids]))
        return f"insert into {self._relation} by name select {', '.join(listed)} from ({select})"


class _InStorage:
    """The same, where the rows are Parquet. Only the parts that lose a row are written again."""

    def __init__(self, database: Database, storage: Storage, table: Table) -> None:
        self._database, self._storage, self._table = database, storage, table
        self._schema = arrow_schema(database, table)

    def append(self, rows: pa.Table) -> None:
        self._change([], self._part(rows["batch_id"][0].as_py()).extend([rows]))

    def insert(self, select: str) -> None:
        self._change([], self._part(0).extend(self._database.pieces(select)))

    def delete(self, where: str) -> None:
        rows = reading(self._storage, self._table, self._table.parts, "filename")
        files = self._database.table(f"select distinct filename from ({rows}) where {where}")[1]
        names = {file.replace("\\", "/").split("/")[-2] for (file,) in files}
        touched, written = [part for part in self._table.parts if part.rpartition("/")[2] in names], []
        for part in touched:
            rest = f"from ({reading(self._storage, self._table, [part])}) where ({where}) is not true"
            written += self._part(batch_of(part)).extend(self._database.pieces(rest))
        self._change(touched, written)

    def remove_batch(self, batch_id: int) -> None:
        self.delete(f"batch_id = {batch_id}")

    def _part(self, batch_id: int) -> Part:
        return Part(self._storage, self._table.relation, self._schema, batch_id)

    def _change(self, removed: list[str], added: list[str]) -> None:
        self._table.parts = [part for part in self._table.parts if part not in removed] + added
        put_table(self._database, self._storage, self._table)


def arrow_schema(database: Database, table: Table) -> pa.Schema:
    return database.arrow(reading(Storage("", ""), table, [])).schema
