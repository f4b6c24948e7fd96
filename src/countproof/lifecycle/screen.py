"""Keeps erased subjects out of what lands or is replayed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from countproof.landing.entries import Screen
from countproof.landing.judge import Judged, Parser
from countproof.landing.land import land
from countproof.landing.register import Landed
from countproof.landing.rows import REJECTS
from countproof.lifecycle.expired import with_expired
from countproof.lifecycle.finder import Finder, parsed
from countproof.lifecycle.ledger import Ledger
from countproof.lifecycle.pending import finish_pending
from countproof.lifecycle.rewrite import note_unfinished
from countproof.lifecycle.values import Erased
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace

Ties = dict[str, set[str]]


class LedgerScreen:
    """A `landing.entries.Screen` that turns the records of erased subjects into bare `erased` verdicts."""

    def __init__(self, workspace: Workspace, ledger: Ledger) -> None:
        self._workspace: Workspace | None = workspace
        self._has_found = False
        self.erased = Erased.of(ledger, ledger.names)
        self._finders = {source.name: Finder(source, self.erased) for source in workspace.sources}

    def __call__(self, source: str, judged: Judged, parse: Parser) -> Judged:
        finder, valid, rejects = self._finders[source], judged.valid, judged.rejects
        texts = [text or b"" for text in rejects["raw"].to_pylist()]
        records = parsed(texts, parse)
        in_valid, in_rejects = finder.named(valid), finder.named_rejects(texts, records)
        in_valid |= finder.tied(valid)
        in_rejects |= finder.tied_rejects(records)
        if not in_valid.any() and not in_rejects.any():
            return judged
        self._has_found = True
        if self._workspace:
            self.note(self.findings())
        lines = rejects["line"].filter(in_rejects).to_pylist()
        if in_valid.any():
            lines += valid["line"].filter(in_valid).to_pylist()
            valid = valid.filter(np.logical_not(in_valid))
        verdicts = pa.Table.from_pylist([{"line": line, "reason": "erased"} for line in lines], REJECTS)
        return Judged(valid, pa.concat_tables([rejects.filter(np.logical_not(in_rejects)), verdicts]))

    def __getstate__(self) -> dict[str, Any]:
        """A copy on an executor cannot reach the workspace."""
        return vars(self) | {"_workspace": None}

    def findings(self) -> Ties | None:
        """None if nothing was kept out since the last call. Otherwise the entities that were newly tied."""
        ties = {name: keys for finder in self._finders.values() for name, keys in finder.ties.items()}
        has_found, self._has_found = self._has_found, False
        if has_found and self._workspace:
            for finder in self._finders.values():
                finder.ties.clear()
        return ties if has_found else None

    def note(self, findings: Ties | None) -> None:
        if findings is not None and self._workspace:
            # Stored records may belong to an entity that is tied only now, and a replayed line has older verdicts.
            note_unfinished(self._workspace)
            if (entry := self.erased.ties_entry(findings)).entities:
                self.erased.ledger.add(self.erased.ledger.new_name(), entry)


def screen(workspace: Workspace) -> Screen | None:
    """None where nobody was erased and nothing has expired.

    Hold the lock, with the warehouse closed, and call `finish_pending` afterwards.
    """
    return _screens(workspace)[0]


def _screens(workspace: Workspace) -> tuple[Screen | None, LedgerScreen | None]:
    finish_pending(workspace)
    ledger = Ledger(workspace)
    with open_warehouse(workspace, write=True) as database:
        if not ledger.unapplied(database):
            erased = LedgerScreen(workspace, ledger) if ledger.names else None
            return with_expired(database, workspace, ledger, erased), erased
    note_unfinished(workspace)  # An older warehouse was put in place by hand, or a new one begun.
    return _screens(workspace)


def land_screened(
    workspace: Workspace,
    paths: Sequence[str] = (),
    source: str | None = None,
    *,
    backfill: bool = False,
    reread: bool = False,
) -> Landed:
    """`landing.land.land`, with the ledger applied."""
    with workspace.writing():
        screening, erased = _screens(workspace)
        hide = erased.erased.hidden if erased else None
        landed = land(workspace, paths, source, backfill=backfill, reread=reread, screen=screening, hide=hide)
        finish_pending(workspace)
    return landed
