"""The shape of the facts, and the version that stamps it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from countproof.workspace import BUNDLE

if TYPE_CHECKING:
    from countproof.contracts.model import Kind, Source

FORMAT_VERSION = 1

SQL_TYPES: dict[Kind, str] = {
    "string": "varchar",
    "integer": "bigint",
    "big_integer": "decimal(38, 0)",
    "number": "double",
    "boolean": "boolean",
    "timestamp": "timestamptz",
    "date": "date",
    "json": "varchar",
}

#: What every valid record has, before its declared fields.
RECORD_COLUMNS = {
    "batch_id": "bigint",
    "line": "bigint",
    "replay_id": "bigint",
    "event_id": "varchar",
    "id_hash": "bigint",
    "event_type": "varchar",
    "schema_version": "integer",
    "occurred_at": "timestamptz",
    "ingested_at": "timestamptz",
    "producer": "varchar",
    "repairs": "varchar",
    "unknown_fields": "varchar",
    "raw": "varchar",
}
#: The stored columns that a valid record's `raw` is computed from.
RAW_PARTS = ("raw_rest", "raw_is_cut")
_MAX_KEYS = 2
_ZSTD = " using compression zstd"


def statement(module_file: str, name: str) -> str:
    """The text of `sql/<name>.sql` beside a module."""
    return (Path(module_file).parent / "sql" / f"{name}.sql").read_text(encoding="utf-8")


def shared_tables() -> str:
    """The statements that make the facts that all sources share, where they are missing."""
    # They are kept as a macro, because plain dbt needs them on an empty warehouse too.
    macro = (BUNDLE / "macros" / "core" / "facts.sql").read_text(encoding="utf-8")
    return "".join(macro.splitlines(keepends=True)[1:-1])


def records_table(source: str) -> str:
    return f"facts.{source}_records"


def field_columns(source: Source) -> dict[str, str]:
    """The stored column and SQL type of each field that a source declares or once declared."""
    from countproof.contracts.columns import stored_name

    return {
        stored_name(declaration.name, kind): SQL_TYPES[kind]
        for column in source.columns
        for declaration in column.declarations
        for kind in (declaration.kind, *declaration.former_kinds)
    }


def source_table(source: Source, present: frozenset[str] = frozenset()) -> list[str]:
    """The statements that give a source's table of valid records the columns that it lacks."""
    from countproof.contracts.columns import stored_name

    table = records_table(source.name)
    # Nested values are long and alike, which suits zstd.
    fields = {name: kind + _ZSTD * name.endswith("_json") for name, kind in field_columns(source).items()}
    if present:
        return [
            f"alter table {table} add column {name} {kind};" for name, kind in fields.items() if name not in present
        ]
    parts = (part for entity in source.entities for column in entity.key for part in column.declarations)
    keys = sorted({stored_name(part.name, "string") for part in parts} & fields.keys())
    columns = RECORD_COLUMNS | fields | _raw_columns(["event_id", *keys[:_MAX_KEYS]])
    columns["event_id"] += " using compression uncompressed"  # Random ids compress slowly, and by little.
    for name in ("batch_id", "replay_id"):
        columns[name] += " using compression rle"
    return [f"create or replace table {table} ({', '.join(f'{name} {kind}' for name, kind in columns.items())});"]


def _raw_columns(ids: list[str]) -> dict[str, str]:
    """Ids are most of what it costs to compress a record's text, and they have columns of their own.

    So the text is stored with a control character for each, and `raw` is a computed column that puts them back.
    """
    rest, is_cut = RAW_PARTS
    joined = rest
    for mark, name in reversed(list(enumerate(ids, 1))):
        joined = f"replace({joined}, chr({mark}), coalesce({name}, ''))"
    raw = f"varchar generated always as (case when {is_cut} then {joined} else {rest} end)"
    return {"raw": raw, rest: "varchar" + _ZSTD, is_cut: "boolean"}


def without_ids(ids: list[str]) -> str:
    """SQL for the `RAW_PARTS` of `raw`. `ids` are as the computed column names them, so the last mark comes first."""
    cut = "raw"
    for mark, name in enumerate(reversed(ids), 1):
        cut = f"replace({cut}, coalesce({name}, ''), chr({mark}))"
    is_cut = " and ".join(f"not contains(raw, chr({mark}))" for mark in range(1, len(ids) + 1))
    return f"case when {is_cut} then {cut} else raw end as {RAW_PARTS[0]}, {is_cut} as {RAW_PARTS[1]}"
