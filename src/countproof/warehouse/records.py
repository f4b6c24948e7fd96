"""Adds and removes rows of the large facts: `facts.rejects`, and each source's valid records."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from countproof.warehouse.database import Database, literal
from countproof.warehouse.schema import RAW_PARTS, without_ids

if TYPE_CHECKING:
    import pyarrow as pa


class Records:
    """One table of the large facts. Change it inside a transaction."""

    def __init__(self, database: Database, relation: str) -> None:
        self._database, self._relation = database, relation
        where = f"database_name = current_database() and schema_name || '.' || table_name = {literal(relation)}"
        described = f"select column_name, generation_expression from duckdb_columns() where {where}"
        self._columns = dict(database.table(described)[1])

    def append(self, rows: pa.Table) -> None:
        self._database.run_on(rows, self._insertion("from given", rows.column_names))

    def insert(self, select: str) -> None:
        """Add what a query gives, matching columns by name."""
        self._database.execute(self._insertion(select, self._database.table(f"from ({select}) limit 0")[0]))

    def delete(self, where: str) -> None:
        self._database.execute(f"delete from {self._relation} where {where}")

    def _insertion(self, select: str, names: list[str]) -> str:
        listed = [name for name in names if name not in RAW_PARTS]
        if joined := self._columns["raw"]:
            listed.remove("raw")
            ids = re.findall(r"\bevent_id\b|\w+__string", joined)
            listed.append(without_ids([name if name in names else "null" for name in ids]))
        return f"insert into {self._relation} by name select {', '.join(listed)} from ({select})"
