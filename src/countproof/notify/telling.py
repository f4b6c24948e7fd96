"""What is told when a run starts and when it ends. Each part may fail without stopping another."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from countproof.documents import suggestion
from countproof.errors import CountproofError, DefinitionError
from countproof.notify import lineage, news
from countproof.notify.delivery import send_alerts
from countproof.notify.outbox import Attempt, read_outbox, save_outbox
from countproof.notify.settings import DEFAULT_ROUTE, AlertSettings, alert_settings, lineage_settings, secret
from countproof.workspace import SETTINGS_FILE, Workspace

if TYPE_CHECKING:
    from countproof.publishing.run import Run

_KILLED = "It was killed before it could finish, perhaps at a limit of time or memory."


class Teller:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.notes: list[str] = []
        self.outbox = read_outbox(workspace, self.notes)

    def start(self, job: str) -> None:
        if self.outbox.running:  # Tell of it now: this run may be killed too.
            self.end(None, _KILLED)
        self.outbox.running = attempt = self._attempt(job)
        if alerts := alert_settings(self.workspace):
            self._note_unset(alerts)
            with suppress(CountproofError):  # The run itself will say why the warehouse cannot be opened.
                news.mark_start(self.workspace, self.outbox)
        self._save()
        self._emit(attempt, None, None)
        self._save()

    def end(self, run: Run | None, crash: str | None) -> None:
        attempt, self.outbox.running = self.outbox.running or self._attempt("run"), None
        with self._noting("Alerts could not be sent"):
            if alerts := alert_settings(self.workspace):
                news.add_crash(self.outbox, attempt, crash)
                with self._noting("The next run will look for what else to alert on"):
                    news.add_news(self.workspace, self.outbox)
                self._save()
                send_alerts(self.outbox, alerts, self._save, self.notes)
                if run and run.checked:
                    self._note_strangers(alerts, {result.owner for result in run.checked.results})
        self._emit(attempt, run, crash)
        self._save()

    def _attempt(self, job: str) -> Attempt:
        return Attempt(job, str(uuid.uuid4()), self.workspace.now)

    def _save(self) -> None:
        save_outbox(self.workspace, self.outbox, self.notes)

    def _emit(self, attempt: Attempt, run: Run | None, crash: str | None) -> None:
        with self._noting("Lineage could not be sent"):
            if settings := lineage_settings(self.workspace):
                event = lineage.run_event(self.workspace, settings, attempt, run, crash)
                lineage.emit(self.workspace, settings, self.outbox, event, self.notes)

    def _note_unset(self, alerts: AlertSettings) -> None:
        """Say so on a quiet night, and not first on the night that it matters."""
        for name in sorted({name for route in alerts.routes.values() for name in route}):
            try:
                secret(name)
            except CountproofError as error:
                self.notes.append(f"{error}, so alerts for it will wait. Set it where countproof runs.")

    def _note_strangers(self, alerts: AlertSettings, check_owners: set[str]) -> None:
        owners = {*check_owners, news.OPERATOR, DEFAULT_ROUTE}
        for source in self.workspace.sources:
            owners.update(filter(None, [source.owner, *(metric.owner for metric in source.metrics)]))
        for name in sorted(alerts.routes.keys() - owners):
            self.notes.append(f"{SETTINGS_FILE} has a route for '{name}', who owns nothing. {suggestion(name, owners)}")

    @contextmanager
    def _noting(self, what: str) -> Iterator[None]:
        try:
            yield
        except DefinitionError:
            pass  # The run has refused to start, and says why.
        except Exception as error:
            # Only our own messages are known to hold no secret.
            self.notes.append(f"{what}: {error if isinstance(error, CountproofError) else type(error).__name__}")
