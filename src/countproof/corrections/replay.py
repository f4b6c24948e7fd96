"""Judges quarantined records again under today's contract, reinstates a withdrawn batch, or rereads a refused one."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from countproof.corrections.standing import find_batch, standing_rejects, withdrawals
from countproof.errors import CountproofError
from countproof.landing.entries import JSON_FORMATS, Screen, entries_of
from countproof.landing.formats import Unreadable, format_named
from countproof.landing.judge import Judge, Judged, Parser
from countproof.landing.land import sealed_before
from countproof.landing.listing import is_url
from countproof.landing.register import Batch
from countproof.landing.rows import REJECTS
from countproof.landing.store import Store, storing
from countproof.lifecycle.pending import finish_pending
from countproof.lifecycle.screen import land_screened, screen
from countproof.warehouse.database import Database, Row
from countproof.warehouse.decisions import Decision, decide
from countproof.warehouse.engine import prepare_sources
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace

_CHUNK = 16_384
#: All that a verdict says about a record.
_VERDICT = [name for name in REJECTS.names if name != "raw"]


@dataclass
class Replayed:
    #: Empty where nothing would have changed.
    decisions: list[Decision] = field(default_factory=list)
    judged: int = 0
    admitted: int = 0
    #: How many are still not valid by reason, and how many of those have a new verdict.
    rejected: dict[str, int] = field(default_factory=dict)
    changed: int = 0
    #: Quarantined records whose text has expired.
    without_text: int = 0
    #: What came of reading a refused file again.
    reread: Batch | None = None


def replay(workspace: Workspace, batch_id: int | None = None, reason: str | None = None) -> Replayed:
    """Replay one batch, or the quarantine of every batch that is not withdrawn. The erasure ledger is applied."""
    with workspace.writing():
        screening, result = screen(workspace), None
        with open_warehouse(workspace, write=True) as database:
            prepare_sources(database, workspace)
            named = None if batch_id is None else find_batch(database, batch_id)
            if named and named["source"] not in [source.name for source in workspace.sources]:
                raise CountproofError(
                    f"Batch {batch_id} is of {named['source']}, which has no contract now. Put it back in contracts/."
                )
            if not (named and named["refusal"]):
                with database.transaction(), storing(database) as store:
                    result = _replay(workspace, database, store, named, reason, screening)
        finish_pending(workspace)
        return result or _reread(workspace, named or {}, reason)


def _replay(
    workspace: Workspace,
    database: Database,
    store: Store,
    named: Row | None,
    reason: str | None,
    screening: Screen | None,
) -> Replayed:
    result, withdrawn, sealed = Replayed(), withdrawals(database), sealed_before(database)
    judges = {source.name: Judge(source, sealed.get(source.name)) for source in workspace.sources}
    if named and named["batch_id"] in withdrawn:
        about = {"source": named["source"], "batch_id": named["batch_id"]}
        result.decisions.append(decide(database, workspace, "reinstate", reason, None, **about))
    standing = (row for row in database.rows("from facts.batches") if row["batch_id"] not in withdrawn)
    batches = {row["batch_id"]: row for row in ([named] if named else standing) if row["source"] in judges}

    replay_id = database.next_id("facts.decisions", "decision_id")
    retrial, sources, rejected = _Retrial(judges, screening), set(), Counter[str]()
    for batch, rows in _quarantined(workspace, database, batches, result):
        judged = retrial.judge(batch, rows)
        changes = _changes(rows, judged)
        store.add(entries_of(batch["source"], changes, [batch["batch_id"]], replay_id))
        result.judged += len(rows)
        result.admitted += len(judged.valid)
        result.changed += len(changes.rejects) - len(judged.valid)
        rejected.update(judged.rejects["reason"].to_pylist())
        sources |= {batch["source"]} if len(changes.rejects) else set()
    result.rejected = dict(rejected.most_common())
    if sources:
        contracts = {name: judges[name].source.hash for name in sorted(sources)}
        details = {"admitted": result.admitted, "changed": result.changed, "contracts": contracts}
        about = {"source": min(sources) if len(sources) == 1 else None, "batch_id": named and named["batch_id"]}
        result.decisions.append(decide(database, workspace, "replay", reason, None, details=details, **about))
    return result


def _quarantined(
    workspace: Workspace, database: Database, batches: Mapping[int, Row], result: Replayed
) -> Iterator[tuple[Row, pa.Table]]:
    """The quarantined records that still have their text, in pieces that are each of one batch."""
    if not batches:
        return
    chosen = f"from ({standing_rejects()}) where batch_id in ({', '.join(map(str, batches))})"
    chosen += " and reason not in ('erased', 'beyond_retention')"
    result.without_text = total = database.value(f"select count(*) {chosen}")
    with workspace.progress.task("Judging quarantined records", total) as advance:
        for chunk in database.stream(f"{chosen} and raw is not null", size=_CHUNK):
            for batch_id in pc.unique(chunk["batch_id"]).to_pylist():
                yield batches[batch_id], pa.table(chunk).filter(pc.equal(chunk["batch_id"], batch_id))
            result.without_text -= len(chunk)
            advance(len(chunk))


class _Retrial:
    """Judges a batch's texts as landing would have, at the time when it landed."""

    def __init__(self, judges: Mapping[str, Judge], screening: Screen | None) -> None:
        self._judges, self._screen = judges, screening
        self._parsers: dict[tuple[str, str], Parser] = {}

    def judge(self, batch: Row, rows: pa.Table) -> Judged:
        judge, layout = self._judges[batch["source"]], json.loads(batch["layout"])
        key = batch["source"], batch["layout"]
        try:
            if key not in self._parsers:
                self._parsers = {key: format_named(layout["format"]).parser(judge.source, layout)}
        except Unreadable as fault:
            raise CountproofError(
                f"Batch {batch['batch_id']} cannot be read under today's contract, so nothing was replayed: {fault}"
            ) from None
        texts, lines, parser = rows["raw"].to_pylist(), rows["line"].to_pylist(), self._parsers[key]
        judged = judge.judge(texts, lines, parser, batch["landed_at"], is_json=layout["format"] in JSON_FORMATS)
        return self._screen(batch["source"], judged, parser) if self._screen else judged


def _changes(before: pa.Table, judged: Judged) -> Judged:
    """The valid rows, and a row of `facts.rejects` for each verdict that is not the one before."""
    old = before.select(_VERDICT).sort_by("line")
    old = old.filter(pc.is_in(old["line"], judged.rejects["line"].combine_chunks()))
    new, differs = judged.rejects.sort_by("line"), pa.repeat(False, len(old))
    for name in _VERDICT:
        was, now = old[name].cast(new[name].type), new[name]
        differs = pc.or_(differs, pc.coalesce(pc.not_equal(was, now), pc.xor(was.is_null(), now.is_null())))
    lifted = [judged.valid.select(["line"])] if len(judged.valid) else []
    return Judged(judged.valid, pa.concat_tables([new.filter(differs), *lifted], promote_options="default"))


def _reread(workspace: Workspace, batch: Row, reason: str | None) -> Replayed:
    """A refused batch has no records, so its file lands as a new batch, which takes over from it."""
    batch_id, source, path = batch["batch_id"], batch["source"], batch["path"]
    if not is_url(path) and not (workspace.root / path).is_file():
        raise CountproofError(
            f"Batch {batch_id} was refused, and {path} is no longer there. "
            f"Deliver it again, or give it up with `countproof withdraw {batch_id} --reason '...'`."
        )
    landed = land_screened(workspace, [path if is_url(path) else str(workspace.root / path)], source, reread=True)
    if unread := next((item for item in landed.unread if item.path == path), None):
        raise CountproofError(f"{path} was not read: {unread.why}.")
    with open_warehouse(workspace, write=True) as database:
        if not landed.batches:
            seen = "select max_by(batch_id, file_id) from facts.files where source = ? and path = ?"
            last = find_batch(database, database.value(seen, [source, path]))
            return Replayed(reread=Batch(last["batch_id"], source, path, last["records"], refusal=last["refusal"]))
        details = {"reread_as": landed.batches[0].batch_id}
        made = decide(database, workspace, "replay", reason, source=source, batch_id=batch_id, details=details)
    return Replayed([made], reread=landed.batches[0])
