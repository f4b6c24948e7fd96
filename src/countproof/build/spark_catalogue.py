"""Spark's catalogue lasts for one command, and is filled before each build. These run in the driver's process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from countproof.progress import Advance
from countproof.warehouse.storage import Storage, Table


@dataclass
class Given:
    """A table for Spark's catalogue."""

    table: Table
    #: For the facts and seeds, whose columns DuckDB defines.
    columns: pa.Schema | None = None


def _name(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def _text(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def fill_catalogue(
    session: Any, _: Advance, storage: Storage, folder: str, schemas: set[str], given: Sequence[Given]
) -> None:
    """Every table is external, so that dropping one deletes nothing."""
    from pyspark.sql.pandas.types import from_arrow_schema

    for schema in session.catalog.listDatabases():
        if schema.name != "default":
            # Dropping a schema deletes its folder, which may by now hold listed parts.
            session.sql(f"alter schema {_name(schema.name)} set location {_text(f'{folder}/dropped')}")
            session.sql(f"drop schema {_name(schema.name)} cascade")
    for name in schemas:
        session.sql(f"create schema if not exists {_name(name)} location {_text(f'{folder}/{name.lower()}')}")
    for item in given:
        table, known = item.table, item.table.spark or {"partitions": ["_part"], "folder": "copies"}
        columns = known.get("columns") or f"{from_arrow_schema(item.columns).toDDL()}, _part string"
        partitions = f"partitioned by ({', '.join(map(_name, known['partitions']))})" if known["partitions"] else ""
        name, location = _name(table.schema, table.name), _text(storage.at(known["folder"]))
        session.sql(f"create table {name} ({columns}) using parquet {partitions} location {location}")
        if known["partitions"] != ["_part"]:
            session.catalog.recoverPartitions(name) if partitions else None
        elif table.parts:
            listed = (
                f"partition (_part = '{part.rpartition('=')[2]}') location {_text(storage.at(part))}"
                for part in table.parts
            )
            session.sql(f"alter table {name} add {' '.join(listed)}")


def describe(session: Any, _: Advance, tables: Sequence[tuple[str, str]]) -> list[dict[str, Any]]:
    """Where each table is, and what the catalogue needs to know it again."""
    found = []
    for name in (_name(*table) for table in tables):
        schema = session.table(name).schema
        details = {row[0]: row[1] for row in session.sql(f"describe table extended {name}").collect()}
        found.append(
            {
                "location": details["Location"],
                "columns": schema.toNullable().toDDL(),
                "types": {column.name: column.dataType.simpleString() for column in schema},
                "partitions": [column.name for column in session.catalog.listColumns(name) if column.isPartition],
            }
        )
    return found
