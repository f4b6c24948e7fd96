"""Finds the stored records of erased subjects, and leaves a bare `erased` verdict in the place of each."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from countproof.landing.digests import amending
from countproof.landing.formats import Unreadable, format_named
from countproof.lifecycle.finder import Finder, Mask, parsed
from countproof.lifecycle.traces import find_own_rows, rows_holding
from countproof.lifecycle.values import Erased
from countproof.warehouse.database import Database
from countproof.warehouse.records import editable
from countproof.warehouse.schema import records_table, statement
from countproof.warehouse.sql import literal, quoted
from countproof.workspace import Workspace

#: Rows of the temporary table `doomed`, in a table of the facts.
DOOMED = "(batch_id, line) in (select batch_id, line from doomed)"
#: What is left of a quarantined record once its text has expired.
_TEXTLESS = "(select batch_id, line, event_type, producer from facts.rejects where raw is null and reason <> 'erased')"

_VALID_ROWS = 1_000_000
_REJECT_ROWS = 2048


@dataclass
class Found:
    """What an erasure removes. The lines themselves are in the temporary table `doomed`."""

    #: Records by source, and by kind: valid, quarantined or unparsed.
    records: dict[str, dict[str, int]] = field(default_factory=dict)
    #: The keys of entities that are newly tied to a subject, by `source.entity`.
    ties: dict[str, set[str]] = field(default_factory=dict)
    #: The ids of rows in users' tables that no build would make anew, by relation.
    own_rows: dict[str, pa.Table] = field(default_factory=dict)


def find(database: Database, workspace: Workspace, erased: Erased) -> Found:
    """Changes nothing but a temporary table, so the database may be read-only."""
    found = Found()
    database.execute("create or replace temp table hits (batch_id bigint, line bigint, kind varchar)")
    with workspace.progress.task("Looking for records"):
        for source in workspace.sources:
            finder = Finder(source, erased)
            _valid(database, finder, finder.subject_columns(), finder.named)
            _rejects(database, finder, finder.named_rejects if erased.subjects else None)
            if columns := finder.entity_columns():
                _valid(database, finder, columns, finder.tied)
                _rejects(database, finder, lambda _, records, finder=finder: finder.tied_rejects(records))
            found.ties |= {name: keys for name, keys in finder.ties.items() if keys}
        if erased.subjects:
            _retired(database, workspace, erased)
            _hit(database, rows_holding(database, erased, _TEXTLESS, ["batch_id", "line"]), "quarantined")
        database.execute(statement(__file__, "doomed"))
        for source_name, kind, count in database.table("select source, kind, count(*) from doomed group by all")[1]:
            found.records.setdefault(source_name, {})[kind] = count
        if erased.subjects or any(erased.entities.values()):
            found.own_rows = find_own_rows(database, workspace, erased, stored_sources(database))
    return found


def _hit(database: Database, rows: pa.Table, kinds: pa.Array | str) -> None:
    kinds = pa.repeat(kinds, len(rows)) if isinstance(kinds, str) else kinds
    database.append("hits", rows.select(["batch_id", "line"]).append_column("kind", kinds))


def _valid(database: Database, finder: Finder, wanted: set[str], choose: Callable[[pa.Table], Mask]) -> None:
    table = records_table(finder.source.name)
    if database.has(*table.split(".")) and (names := sorted(wanted & database.columns(table).keys())):
        select = f"select batch_id, line, {', '.join(map(quoted, names))} from {table}"
        for piece in map(pa.table, database.stream(select, size=_VALID_ROWS)):
            _hit(database, piece.select(["batch_id", "line"]).filter(choose(piece)), "valid")


def _rejects(database: Database, finder: Finder, choose: Callable[..., Mask] | None) -> None:
    if not choose:
        return
    hits = []
    for piece, texts, records in _parsed_rejects(database, finder):
        kinds = pa.array(["quarantined" if type(record) is dict else "unparsed" for record in records])
        hits.append(piece.drop_columns("raw").append_column("kind", kinds).filter(choose(texts, records)))
    if hits:
        database.append("hits", pa.concat_tables(hits))


def _parsed_rejects(database: Database, finder: Finder) -> Iterator[tuple[pa.Table, list[bytes], list[Any]]]:
    for layout, batches in database.table(statement(__file__, "reject_layouts"), [finder.source.name])[1]:
        parse = None
        with suppress(Unreadable):  # Today's contract may not fit an old header. Its rows then count as unparsed.
            parse = format_named(json.loads(layout)["format"]).parser(finder.source, json.loads(layout))
        select = (
            "select batch_id, line, raw from facts.rejects where raw is not null and batch_id in (select unnest(?))"
        )
        for piece in map(pa.table, database.stream(select, [batches], _REJECT_ROWS)):
            texts = piece["raw"].to_pylist()
            yield piece, texts, parsed(texts, parse)


def stored_sources(database: Database) -> list[str]:
    """Every source that has a table of records, whether or not it still has a contract."""
    names = [row["source"] for row in database.rows("select distinct source from facts.batches order by 1")]
    return [name for name in names if database.has(*records_table(name).split("."))]


def _retired(database: Database, workspace: Workspace, erased: Erased) -> None:
    """Nothing says any more what the fields of a source without a contract mean, so all of its text is searched."""
    for name in set(stored_sources(database)) - {source.name for source in workspace.sources}:
        rejects = (
            f"(select batch_id, line, cast(raw as varchar) as raw from facts.rejects where source = {literal(name)})"
        )
        for relation, kind in ((records_table(name), "valid"), (rejects, "unparsed")):
            _hit(database, rows_holding(database, erased, relation, ["batch_id", "line"]), kind)


def remove_records(database: Database) -> None:
    """Erase the lines in `doomed`. Call it inside a transaction."""
    for (source,) in database.table("select distinct source from doomed")[1]:
        with amending(database, records_table(source), DOOMED):
            editable(database, records_table(source)).delete(DOOMED)
    with amending(database, "facts.rejects", DOOMED):
        rejects = editable(database, "facts.rejects")
        rejects.delete(DOOMED)
        rejects.insert(
            "select source, batch_id, line, 0 as replay_id, 'erased' as reason from doomed order by batch_id, line"
        )
