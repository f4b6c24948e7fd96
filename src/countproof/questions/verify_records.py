"""The proofs about stored records: they are as they were judged, as their files have them, and all there."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from countproof.corrections.accounting import unaccounted
from countproof.errors import CountproofError
from countproof.landing.digests import Digest, digests_of, recorded_digests
from countproof.landing.files import Delivery, LeftUnread, deliver
from countproof.landing.formats import Unreadable, format_named
from countproof.landing.limits import MAX_RECORD_BYTES
from countproof.lifecycle.sweep import stored_sources
from countproof.questions.verify_proof import Differs, Unprovable
from countproof.warehouse.database import Database, Row
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import records_table, statement
from countproof.workspace import Workspace

_RESTORE = "Restore the warehouse from a backup."
#: How much of the files is compared at a time.
_PIECE_BYTES = 64 * 1024 * 1024


def digests_hold(workspace: Workspace) -> str:
    rows = 0
    with open_warehouse(workspace) as database, workspace.progress.task("Checking stored records"):
        # A table that was dropped is known by its digests.
        digested = (name for (name,) in database.table("select distinct relation from facts.digests")[1])
        for relation in sorted({*map(records_table, stored_sources(database)), "facts.rejects", *digested}):
            is_there = database.has(*relation.split("."))
            recorded = recorded_digests(database, relation)
            if is_there and database.value(f"select count(*) from {relation} where batch_id is null or line is null"):
                raise Differs(f"{relation} has rows with no batch or no line. {_RESTORE}")
            found = digests_of(database.stream(f"from {relation}", size=16_384)) if is_there else {}
            for batch_id in sorted(recorded.keys() | found.keys()):
                was, now = recorded.get(batch_id, Digest()), found.get(batch_id, Digest())
                if was != now:
                    raise Differs(f"{_changed(batch_id, relation, was, now)} {_RESTORE}")
                rows += now.records
    return f"{rows:,} stored rows have the text, values and verdicts that they were given."


def _changed(batch_id: int, relation: str, was: Digest, now: Digest) -> str:
    place = f"Batch {batch_id}" + (f", line {line}" if (line := was.line_changed_in(now)) else "")
    if was.records != now.records:
        return f"{place}: {relation} was given {was.records:,} rows of this batch, and has {now.records:,}."
    return f"{place}: a text, a value or a verdict in {relation} has been changed since it was stored."


def records_add_up(workspace: Workspace) -> str:
    with open_warehouse(workspace) as database:
        for row in unaccounted(database)[:1]:
            raise Differs(
                f"Batch {row['batch_id']}: {row['landed']:,} records landed, and {row['accounted']:,} are accounted "
                f"for. {_RESTORE}"
            )
        records = database.value("select coalesce(sum(records), 0) from facts.batches")
    return f"Each of {records:,} records has one verdict, or has expired."


def files_agree(workspace: Workspace) -> str:
    """Reads again the local files that still have the bytes that landed. Any other is a later delivery, or gone."""
    with open_warehouse(workspace) as database:
        batches = database.rows("from facts.batches where records > 0 order by batch_id")
        files = [(batch, delivery) for batch in batches if (delivery := _unchanged_file(workspace, batch))]
        if batches and not files:
            raise Unprovable("No file is still where it landed from, under the contract that read it.")
        with workspace.progress.task("Reading files again", len(files)) as advance:
            waiting: list[pa.Table] = []
            size = 0
            for batch, delivery in files:
                for texts in _texts(batch, delivery):
                    waiting.append(texts)
                    if (size := size + texts.nbytes) > _PIECE_BYTES:
                        _compare(database, waiting)
                        waiting, size = [], 0
                advance(1)
            _compare(database, waiting)
    return f"{len(files):,} of {len(batches):,} files are still there, and the stored texts are theirs."


def _unchanged_file(workspace: Workspace, batch: Row) -> Delivery | None:
    """Another contract may cut a file into other records, so only the one that landed it will do."""
    source = next((source for source in workspace.sources if source.name == batch["source"]), None)
    if not source or source.hash != batch["contract_hash"]:
        return None
    try:
        delivery = deliver(source, workspace.root / batch["path"])
        return delivery if delivery.size == batch["size_bytes"] and delivery.checksum() == batch["sha256"] else None
    except (CountproofError, LeftUnread):
        return None


def _texts(batch: Row, delivery: Delivery) -> Iterator[pa.Table]:
    try:
        for block in delivery.blocks():
            texts, lines = format_named(block.layout["format"]).split(block)
            if len(texts):
                texts = pc.binary_slice(texts, 0, MAX_RECORD_BYTES + 1)
                yield pa.table({"batch_id": pa.repeat(batch["batch_id"], len(texts)), "line": lines, "raw": texts})
    except (LeftUnread, Unreadable) as why:
        raise Unprovable(f"{batch['path']} could not be read again: {why}") from None


def _compare(database: Database, pieces: list[pa.Table]) -> None:
    if not pieces:
        return
    tables = [
        f"select batch_id, line, encode(raw) as raw from {records_table(name)}" for name in stored_sources(database)
    ]
    stored = " union all ".join([*tables, "select batch_id, line, raw from facts.rejects"])
    with database.view("delivered", pa.concat_tables(pieces)):
        bounds = database.table("select min(batch_id), max(batch_id), min(line), max(line) from delivered")[1][0]
        near = "batch_id between {} and {} and line between {} and {}".format(*bounds)
        for row in database.rows(
            f"with stored as (from ({stored}) where {near}) {statement(__file__, 'verify_texts')}"
        ):
            raise Differs(f"Batch {row['batch_id']}, line {row['line']}: the stored text is not its file's. {_RESTORE}")
