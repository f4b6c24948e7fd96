"""Gathers what the report shows, and writes it."""

from contextlib import suppress
from pathlib import Path

from countproof.contracts.model import Source
from countproof.errors import CountproofError
from countproof.report.catalogue import catalogue
from countproof.report.figures import Release, read_release, read_restatements
from countproof.report.page import render
from countproof.report.quality import Quality, read_quality
from countproof.report.records import Records, read_records
from countproof.report.verdict import verdict
from countproof.warehouse.opening import open_published, open_warehouse
from countproof.workspace import Workspace, write_file


def write_report(workspace: Workspace, crash: str | None = None) -> Path:
    """Write published/report.html. Call it with the warehouse closed.

    `crash` says why a run could not finish. It is published, so it must quote no path and no value. Whatever stopped
    the run may also keep the contracts or the warehouse from being read, and the page then goes without those parts.
    """
    release: Release | None = None
    sources: list[Source] | None = None
    quality: Quality | None = None
    records: Records | None = None
    restatements = None
    unreadable = (CountproofError,) if crash else ()

    # The figures are read from the file that analysts read, so that an unchecked one cannot reach the page.
    if workspace.published_file.exists():
        with suppress(*unreadable), open_published(workspace) as published:
            release = read_release(published)
    with suppress(*unreadable):
        sources = workspace.sources
    if workspace.warehouse_file.exists():
        with suppress(*unreadable), open_warehouse(workspace) as database:
            records = read_records(database)
            quality = read_quality(database, workspace, sources or [], records.producers)
            restatements = release and read_restatements(database, release)

    path = workspace.published / "report.html"
    page = render(
        now=workspace.now,
        verdict=verdict(release, quality, records, has_contract=sources != [], crash=crash),
        release=release,
        quality=quality,
        records=records,
        restatements=restatements,
        catalogue=catalogue(sources or [], records.accepted if records else {}),
        has_crashed=bool(crash),
    )
    write_file(path, page)
    return path
