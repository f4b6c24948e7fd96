"""OpenLineage run events, to version 2-0-2 of the spec: contracts are the inputs, and published metrics the outputs."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from countproof.checks.advice import open_findings
from countproof.errors import CountproofError
from countproof.notify.delivery import Rejected, post
from countproof.notify.outbox import Attempt, Outbox
from countproof.notify.settings import LineageSettings, secret
from countproof.publishing.metrics import current_metrics
from countproof.publishing.publish import manifest_path
from countproof.version import __version__
from countproof.warehouse.opening import open_published
from countproof.warehouse.sql import quoted
from countproof.workspace import Workspace

if TYPE_CHECKING:
    from countproof.publishing.run import Run

Json = dict[str, Any]

_SPEC = "https://openlineage.io/spec"
_PRODUCER = f"urn:countproof:{__version__}"


def run_event(
    workspace: Workspace, settings: LineageSettings, attempt: Attempt, run: Run | None, crash: str | None = None
) -> Json:
    """START where there is neither a `run` nor a `crash` yet. A blocked run is a FAIL, as its exit status is."""
    error = crash or ("A check blocks the release." if run and run.is_blocked else None)
    facets = {"nominalTime": _facet("1-0-1", "NominalTimeRunFacet", nominalStartTime=attempt.clock.isoformat())}
    if error:
        facets["errorMessage"] = _facet("1-0-1", "ErrorMessageRunFacet", message=error, programmingLanguage="python")
    kind = _facet("2-0-4", "JobTypeJobFacet", processingType="BATCH", integration="COUNTPROOF", jobType="JOB")
    inputs, outputs = [], []
    with suppress(CountproofError):  # A run with a broken contract still starts and fails.
        inputs = [_input(settings, source.name, run) for source in workspace.sources]
        outputs = list(_outputs(workspace, run)) if attempt.job in ("run", "publish") else []
    return {
        "eventType": "FAIL" if error else "COMPLETE" if run else "START",
        "eventTime": datetime.now(UTC).isoformat(),
        "producer": _PRODUCER,
        "schemaURL": f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": attempt.run_id, "facets": facets},
        "job": {"namespace": settings.namespace, "name": f"countproof.{attempt.job}", "facets": {"jobType": kind}},
        "inputs": inputs,
        "outputs": outputs,
    }


def emit(workspace: Workspace, settings: LineageSettings, outbox: Outbox, event: Json, notes: list[str]) -> None:
    """Append an event to the file, and post it after any that still wait."""
    if settings.file:
        path = workspace.root / settings.file
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(event) + "\n")
        except OSError as error:
            notes.append(f"Could not write lineage to {settings.file}: {error.strerror}.")
    if settings.url:
        outbox.events.append(event)
        try:
            url = settings.url if "://" in settings.url else secret(settings.url)
            while outbox.events:
                try:
                    post(_endpoint(url), outbox.events[0], settings.api_key and secret(settings.api_key))
                except Rejected as error:
                    notes.append(f"The lineage server rejected an event, which is dropped: {error}.")
                del outbox.events[0]
        except CountproofError as error:
            if event["eventType"] != "START":  # That is tried again when the run ends.
                notes.append(f"Could not send lineage: {error}. The next run tries again.")


def _endpoint(url: str) -> str:
    with suppress(ValueError):  # Posting says that it is not valid.
        if (parts := urlsplit(url)).path in ("", "/"):
            return parts._replace(path="/api/v1/lineage").geturl()
    return url


def _facet(version: str, name: str, **members: Any) -> Json:
    return {"_producer": _PRODUCER, "_schemaURL": f"{_SPEC}/facets/{version}/{name}.json#/$defs/{name}", **members}


def _input(settings: LineageSettings, source: str, run: Run | None) -> Json:
    facets = {}
    if run and run.landed:
        records = [batch.records for batch in run.landed.batches if batch.source == source]
        counts = {"rowCount": sum(records), "fileCount": len(records), "columnMetrics": {}}
        facets["dataQualityMetrics"] = _facet("1-0-3", "DataQualityMetricsInputDatasetFacet", **counts)
    if run and run.checked:
        assertions = [
            {
                "assertion": result.check,
                "success": not any(finding.source in (source, None) for finding in open_findings(result)),
                "severity": "error" if result.action == "block" else "warn",
                "expected": result.threshold,
            }
            for result in run.checked.results
            if result.status not in ("no_data", "waived")  # Neither passed, and neither failed.
        ]
        facets["dataQualityAssertions"] = _facet("1-2-0", "DataQualityAssertionsDatasetFacet", assertions=assertions)
    return {"namespace": f"countproof://{settings.namespace}", "name": source, "inputFacets": facets}


def _outputs(workspace: Workspace, run: Run | None) -> Iterator[Json]:
    """The metrics that the contracts declare or, once a release is out, every table that it has."""
    namespace = f"duckdb://{workspace.published_file}"
    release_id = run.published.release_id if run and run.published and run.published.status == "published" else None
    metrics = current_metrics(workspace)
    if release_id is None:
        yield from ({"namespace": namespace, "name": f"metrics.main.{name}"} for name in metrics)
        return
    tables = json.loads(manifest_path(workspace, release_id).read_bytes())["outputs"]["tables"]
    with open_published(workspace) as database:
        for name, table in tables.items():
            fields = [{"name": row[0], "type": row[1]} for row in database.table(f"describe {quoted(name)}")[1]]
            yield {
                "namespace": namespace,
                "name": f"metrics.main.{name}",
                "facets": {
                    "schema": _facet("1-2-0", "SchemaDatasetFacet", fields=fields),
                    "version": _facet("1-0-1", "DatasetVersionDatasetFacet", datasetVersion=str(release_id)),
                },
                "outputFacets": {
                    "outputStatistics": _facet("1-0-2", "OutputStatisticsOutputDatasetFacet", rowCount=table["rows"])
                },
            }
