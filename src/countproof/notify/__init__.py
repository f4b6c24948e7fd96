"""Tells the outside world of a run: alerts to owners, and OpenLineage events. Unless one is set up, it does nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from countproof.errors import CountproofError, DefinitionError
from countproof.notify.settings import alert_settings, lineage_settings
from countproof.workspace import Workspace

if TYPE_CHECKING:
    from countproof.publishing.run import Run


@contextmanager
def announced(workspace: Workspace, run: Run, job: str = "run") -> Iterator[Run]:
    """Be the workspace's writer, and tell of the block's start and of its end, however it ends."""
    with workspace.writing():
        try:
            run.notes += before_run(workspace, job)
            yield run
        except BaseException as error:
            for note in dict.fromkeys([*run.notes, *after_run(workspace, run, _how(error))]):
                error.add_note(note)
            raise
        run.notes = list(dict.fromkeys([*run.notes, *after_run(workspace, run, None)]))


def before_run(workspace: Workspace, job: str = "run") -> list[str]:
    """Refuse mistaken settings, tell of an earlier run that was killed, and mark this one as begun. Gives notes.

    Hold the workspace's lock from here until `after_run`.
    """
    if not any([alert_settings(workspace), lineage_settings(workspace)]):
        return []
    from countproof.notify.telling import Teller

    teller = Teller(workspace)
    teller.start(job)
    return teller.notes


def after_run(workspace: Workspace, run: Run, crash: str | None) -> list[str]:
    """Send what is new and what still waits. `crash` is a sentence with no event value. Gives notes; never raises."""
    with suppress(CountproofError, OSError):  # `before_run` has reported settings that cannot be read.
        if alert_settings(workspace) or lineage_settings(workspace):
            from countproof.notify.telling import Teller

            teller = Teller(workspace)
            teller.end(run, crash)
            return teller.notes
    return []


def _how(error: BaseException) -> str:
    """Why a run stopped. The error's own message may name a file or quote a record, so it stays in the run's log."""
    match error:
        case DefinitionError(faults=[first, *_]):
            return f"It found a mistake in the definitions, at {first.place} ({first.code})."
        case KeyboardInterrupt() | SystemExit():
            return "It was interrupted."
        case OSError(errno=int(number)):
            return f"It stopped on an error from the system: {os.strerror(number)}."
        case CountproofError():
            return "It could not go on. Its log gives the cause and the next step."
    return f"It stopped on an unexpected {type(error).__name__}."
