"""Writes one relation to a file, for one declared use, with a manifest and an entry in the warehouse's log."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from countproof.build.plan import last_build, why_stale
from countproof.checks.recorded import last_check_run
from countproof.contracts.model import Source
from countproof.contracts.policy import use_refusal
from countproof.documents import suggestion
from countproof.errors import CountproofError
from countproof.lifecycle.use_guards import OPEN, Guards
from countproof.lifecycle.use_lineage import ColumnLineage, Key, is_text
from countproof.publishing.publish import file_sha256, finish_release, last_release
from countproof.spreadsheets import FORMULA, as_text
from countproof.version import __version__
from countproof.warehouse.database import Database
from countproof.warehouse.opening import open_published, open_warehouse
from countproof.warehouse.sql import literal, quoted
from countproof.workspace import Workspace, private_folder, replace_file, write_file

MANIFEST_SUFFIX = ".manifest.json"


@dataclass
class Exported:
    """Also the manifest."""

    export_id: int
    file: str
    relation: str
    use: str
    scopes: list[str]
    exported_at: datetime
    #: None where the warehouse has moved on since the last release.
    release_id: int | None
    #: The hash of each contract that the rows come from, and its events' versions.
    contracts: dict[str, Any]
    columns: list[str]
    #: Why each other column is not in the file.
    left_out: dict[str, str]
    personal_fields: list[str]
    rows: int = 0
    sha256: str = ""
    countproof: str = __version__


@dataclass
class _Found:
    #: As SQL.
    relation: str
    types: Mapping[str, str]
    guards: Mapping[str, Guards]
    sources: set[str]
    is_published: bool


def export(workspace: Workspace, relation: str, use: str, output: Path, scopes: Sequence[str] = ()) -> Exported:
    output = _destination(workspace, output)
    if not use.strip():
        raise CountproofError("--use is empty. Say what the export is for.")
    if not workspace.warehouse_file.exists():
        raise CountproofError(f"{workspace.root} has no warehouse yet. Run `countproof run` first.")
    with open_warehouse(workspace, write=True) as database:
        finish_release(workspace, database)
        found = _find(workspace, database, relation)
        sources = [source for source in workspace.sources if source.name in found.sources]
        if refusals := [refusal for source in sources if (refusal := use_refusal(source, use))]:
            raise CountproofError("\n".join([*refusals, "Nothing was exported."]))
        left_out = {
            column: " and ".join(sorted(reasons))
            for column, guards in found.guards.items()
            if (reasons := {guard.what for guard in guards if not guard.allows(use, scopes)})
        }
        if not (types := {column: kind for column, kind in found.types.items() if column not in left_out}):
            raise CountproofError(
                f"Every column of {relation} is held back from the use '{use}'. "
                "A personal field must list the use under `uses`, and a restricted one needs its --scope."
            )
        guards = OPEN.union(*(found.guards[column] for column in types))
        release = last_release(database) or {}
        hashes = json.loads(release["inputs"])["contracts"] if found.is_published and release else {}
        result = Exported(
            export_id=database.next_id("facts.exports", "export_id"),
            file=output.name,
            relation=relation,
            use=use,
            scopes=sorted(set(scopes)),
            exported_at=workspace.now,
            release_id=release.get("release_id") if found.is_published or _is_released(database) else None,
            contracts={source.name: _contract(source, hashes.get(source.name, source.hash)) for source in sources},
            columns=list(types),
            left_out=left_out,
            personal_fields=sorted({guard.personal_field for guard in guards if guard.personal_field}),
        )
        _write(workspace, database, found, types, output, result, is_private=bool(guards))
    return result


def _contract(source: Source, sha256: str) -> dict[str, Any]:
    """A contract that has changed since the release is named by its hash alone."""
    versions: dict[str, list[str]] = {}
    for event in source.events if sha256 == source.hash else ():
        versions.setdefault(event.name, []).append(event.version)
    return {"sha256": sha256, "events": versions or None}


def _destination(workspace: Workspace, output: Path) -> Path:
    output = output.expanduser().resolve()
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise CountproofError(f"{output.name}: end the name in .parquet or .csv, which chooses the format.")
    for folder in ("data", "inbox", "ledger", "published"):
        if output.is_relative_to((workspace.root / folder).resolve()):
            raise CountproofError(f"{folder}/ is countproof's own. Give --output a file somewhere else.")
    if output.is_dir():
        raise CountproofError(f"{output} is a folder. Give --output the name of a file.")
    return output


def _find(workspace: Workspace, database: Database, relation: str) -> _Found:
    """What is published comes from the published file, so that only checked numbers leave."""
    name, everything = relation.lower(), {source.name for source in workspace.sources}
    build = last_build(database) or {"details": {}}
    lineage = ColumnLineage(workspace.sources, database, build["details"].get("own_nodes", ()))
    keys = [key for key in lineage.types if name in (key[1], ".".join(key))]
    key = min(keys, key=lambda key: (key[0] != "main", key[0] == "facts"), default=None)
    name = key[1] if key and key[0] != "facts" else name
    published = _published_types(workspace)
    if name in published:
        is_traced = key is not None and key[0] != "facts" and build.get("status") != "started"
        sources = _sources(lineage, key) if key and is_traced else everything
        return _Found(quoted(name), published[name], dict.fromkeys(published[name], OPEN), sources, True)
    if why := why_stale(database, workspace):
        raise CountproofError(f"{why}. Run `countproof run`, then export.")
    if key is None or key[0] == "facts":
        names = [*published, *(key[1] for key in lineage.types if key[0] != "facts")]
        raise CountproofError(f"There is no metric or model '{relation}'. {suggestion(relation, names)}")
    if name in lineage.catalogue.metrics or name.removesuffix("_ledger") in lineage.catalogue.metrics:
        raise CountproofError(
            f"{relation} is not published, and only checked figures may leave. See `countproof status`."
        )
    if key in lineage.own and not _is_released(database):
        raise CountproofError(
            f"{relation} was built from data that has not passed the checks. `countproof status` says what to do."
        )
    return _Found(
        ".".join(map(quoted, key)), lineage.types[key], lineage.of(key).columns, _sources(lineage, key), False
    )


def _sources(lineage: ColumnLineage, key: Key) -> set[str]:
    return {name for name, _ in lineage.of(key).feeds}


def _published_types(workspace: Workspace) -> dict[str, dict[str, str]]:
    tables: dict[str, dict[str, str]] = {}
    if workspace.published_file.exists():
        with open_published(workspace) as database:
            columns = "select table_name, column_name, data_type from duckdb_columns()"
            for table, column, kind in database.table(f"{columns} where not internal order by column_index")[1]:
                tables.setdefault(table.lower(), {})[column] = kind
    return tables


def _is_released(database: Database) -> bool:
    """Whether the last build passed its checks, and holds the batches and decisions of the last release."""
    build, run, release = last_build(database), last_check_run(database), last_release(database)
    if not (build and run and release) or run["is_blocked"] or run["build_id"] != build["build_id"]:
        return False
    return all(run[key] == release[key] for key in ("through_batch_id", "through_decision_id"))


def _write(
    workspace: Workspace,
    database: Database,
    found: _Found,
    types: Mapping[str, str],
    output: Path,
    result: Exported,
    *,
    is_private: bool,
) -> None:
    """The log comes before the file, so that no copy can exist which an erasure would not name."""
    output.parent.mkdir(parents=True, exist_ok=True)
    folder = private_folder(output.with_name(f".{output.name}.exporting"))
    try:
        draft, manifest = folder / "draft", output.with_name(output.name + MANIFEST_SUFFIX)
        copy = _copy(found.relation, types, draft, is_csv=output.suffix.lower() == ".csv")
        with workspace.progress.task(f"Exporting {result.relation}"):
            if found.is_published:
                with open_published(workspace) as published:
                    result.rows = published.value(copy)
            else:
                result.rows = database.value(copy)
        if is_private:
            draft.chmod(0o600)
        result.sha256 = file_sha256(draft)
        logged = ("export_id", "relation", "use", "exported_at", "release_id", "sha256")
        row = {name: getattr(result, name) for name in logged}
        database.append(
            "facts.exports", [row | {"path": str(output), "personal_fields": json.dumps(result.personal_fields)}]
        )
        manifest.unlink(missing_ok=True)
        replace_file(draft, output)
        write_file(manifest, json.dumps(asdict(result), indent=2, default=datetime.isoformat) + "\n")
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _copy(relation: str, types: Mapping[str, str], path: Path, *, is_csv: bool) -> str:
    """DuckDB streams the rows to the file."""
    columns, texts = [], []
    for name, kind in types.items():
        value, label = quoted(name), quoted(as_text(name) if is_csv else name)
        if is_csv and is_text(kind):
            value = f"cast({value} as varchar)"
            value = f"case when regexp_matches({value}, {literal(FORMULA)}) then '''' || {value} else {value} end"
            texts.append(label)
        elif kind in ("HUGEINT", "UHUGEINT"):  # Parquet would get a double, and lose digits.
            value = f"cast({value} as decimal(38, 0))"
        columns.append(f"{value} as {label}")
    # Quoted, so that a spreadsheet that splits at semicolons starts no new cell inside a text.
    quoting = f", force_quote ({', '.join(texts)})" if texts else ""
    options = f"csv, header{quoting}" if is_csv else "parquet, compression zstd"
    return f"copy (select {', '.join(columns)} from {relation}) to {literal(path)} (format {options})"
