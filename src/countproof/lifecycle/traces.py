"""Finds subjects outside their own records: in users' tables, in paths and remarks, and in others' records."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from countproof.contracts.columns import slug
from countproof.contracts.model import Source
from countproof.lifecycle.fields import places, stored_columns, subject_names
from countproof.lifecycle.finder import equal_to, holding, joined_key
from countproof.lifecycle.rewrite import relations
from countproof.lifecycle.values import Erased, is_telling
from countproof.warehouse.database import Database
from countproof.warehouse.schema import records_table, statement
from countproof.warehouse.sql import quoted
from countproof.workspace import Workspace

#: The columns of the facts that hold what a person or a producer wrote. For JSON, the key that such text is under.
_LABELS: dict[str, dict[str, str | None]] = {
    "batches": {"path": None, "refusal": None, "layout": "columns"},
    "files": {"path": None},
    "decisions": {"reason": None, "details": "event_id"},
    "control_totals": {"details": ""},
    "findings": {"subject": ""},
    "check_results": {"error": None},
    "builds": {"details": "sql"},
    "exports": {"path": None},
}


def _is_named_for(column: str, field: str) -> bool:
    return slug(column).partition("__")[0] in (slug(field), slug(field).partition("__")[0])


def rows_holding(
    database: Database, erased: Erased, relation: str, ids: Sequence[str], sources: Sequence[Source] = ()
) -> pa.Table:
    """The `ids` of the rows that have a subject in a column of its name or in any text, or an erased entity's key."""
    types = database.columns(relation)
    keys = {
        name: parts
        for source in sources
        for entity in source.entities
        if erased.keys(name := f"{source.name}.{entity.name}")
        and set(parts := [part.name for part in entity.key]) <= types.keys()
    }
    spoken_for = {slug(name) for source in sources for name in subject_names(source)}
    spoken_for |= {part.name for source in sources for entity in source.entities for part in entity.key}
    own = {field: [name for name in types if _is_named_for(name, field)] for field in erased.subjects}
    texts = [
        name for name, kind in types.items() if any(word in kind for word in ("CHAR", "JSON", "BLOB", "UUID", "ENUM"))
    ]
    read = list({*texts, *(name for names in (*own.values(), *keys.values()) for name in names)})
    place = {name: index for index, name in enumerate(read, len(ids))}
    listed = [*ids, *(f"cast({quoted(name)} as varchar) as text_{place[name]}" for name in read)]
    found = [database.arrow(f"select {', '.join(ids)} from {relation} limit 0")]
    for piece in map(pa.table, database.stream(f"select {', '.join(listed)} from {relation}")):
        is_hit = np.zeros(len(piece), bool)
        for field, values in erased.subjects.items():
            for name in read:
                if name in own[field]:
                    is_hit |= equal_to(piece.column(place[name]), values)
                if name in texts and (name in own[field] or name not in spoken_for):
                    is_hit |= holding(piece.column(place[name]), values)
        for entity, parts in keys.items():
            is_hit |= equal_to(joined_key([piece.column(place[name]) for name in parts]), erased.keys(entity))
        found.append(piece.select(list(ids)).filter(is_hit))
    return pa.concat_tables(found)


def find_own_rows(
    database: Database, workspace: Workspace, erased: Erased, stored: Sequence[str]
) -> dict[str, pa.Table]:
    """Call it once `doomed` is filled. `stored` are the sources that have records."""
    tables = [item["relation"] for item in relations(database) if (item["origin"], item["kind"]) == ("kept", "table")]
    found = {name: rows_holding(database, erased, name, ["rowid"], workspace.sources) for name in tables}
    records = " union all ".join(f"select batch_id, line, event_id from {records_table(name)}" for name in stored)
    for name in tables:
        if stored and "event_id" in database.columns(name):
            inputs = f"with records as ({records}), own as (select rowid as row_id, event_id from {name})"
            copied = database.arrow(f"{inputs} {statement(__file__, 'copied_events')}")
            found[name] = pa.concat_tables([found[name], copied]).group_by("rowid").aggregate([])
    return {name: rows for name, rows in found.items() if len(rows)}


def remove_own_rows(database: Database, found: dict[str, pa.Table]) -> None:
    for relation, rows in found.items():
        with database.view("found_rows", rows.rename_columns(["row_id"])):
            database.execute(f"delete from {relation} where rowid in (select row_id from found_rows)")


def hide_in_labels(database: Database, erased: Erased) -> int:
    """Put stand-ins for the subjects in paths, reasons and the like, and count the texts that changed."""
    changed = 0
    for table, columns in _LABELS.items():
        for column, key in columns.items() if erased.subjects and database.has("facts", table) else ():
            for (text,) in database.table(f"select distinct {column} from facts.{table} where {column} is not null")[1]:
                before = text if key is None else json.loads(text)
                if (after := _hidden(before, erased, key)) != before:
                    update = f"update facts.{table} set {column} = ? where cast({column} as varchar) = ?"
                    database.execute(update, [after if key is None else json.dumps(after), text])
                    changed += 1
    return changed


def _hidden(value: Any, erased: Erased, under: str | None) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(item, erased, None if key == under else under) for key, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item, erased, under) for item in value]
    return erased.hidden(value) if isinstance(value, str) and not under else value


def mentions(database: Database, source: Source, erased: Erased, values: Collection[str]) -> dict[str, int]:
    """By field, the valid records that stay although they hold a telling value: it may mean something else there."""
    table = records_table(source.name)
    searched = {
        column
        for name in erased.subjects
        for item, inner in places(source, name)
        for column in stored_columns(item)
        if not inner
    }
    names = {column: item.name for item in source.declarations for column in stored_columns(item)}
    names |= {"event_id": "event_id", "producer": "producer"}
    counts: dict[str, int] = {}
    with database.view("sought", pa.table({"value": pa.array(filter(is_telling, values), pa.string())})):
        for column, kind in database.columns(table).items():
            if kind != "VARCHAR" or column not in names or column in searched:
                continue
            suspects = database.arrow(
                f"select batch_id, line, {column} as text from {table} "
                f"where {column} in (select value from sought) or regexp_matches({column}, '[ \"#,/:;=|]')"
            )
            is_held = np.logical_or.reduce([holding(suspects["text"], found) for found in erased.subjects.values()])
            with database.view("held", suspects.filter(is_held)):
                if count := database.value("select count(*) from held anti join doomed using (batch_id, line)"):
                    counts[f"{source.name}.{names[column]}"] = count
    return counts
