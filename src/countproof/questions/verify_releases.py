"""The proofs about releases: manifests, the published file and the history in the warehouse all say the same."""

import json
from datetime import datetime
from typing import Any

from countproof.corrections.releases import attached, recalled, sound_manifest
from countproof.publishing.file import table_hashes
from countproof.publishing.publish import file_sha256, last_release, next_release_id
from countproof.questions.verify_proof import Differs, Unprovable, first_difference
from countproof.warehouse.database import Database, QueryError, Row
from countproof.warehouse.decisions import decisions
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.sql import literal, quoted
from countproof.workspace import Workspace

_FILE = "published/metrics.duckdb"
_REPUBLISH = "Remove the file if it is there, and `countproof run` publishes a new release."


def manifests_hold(workspace: Workspace) -> str:
    with open_warehouse(workspace) as database:
        releases = database.rows("select * exclude (inputs) from facts.releases order by release_id")
        decided = decisions(database)
        found = {int(path.stem) for path in (workspace.published / "releases").glob("*.json") if path.stem.isdecimal()}
        strays = found - {release["release_id"] for release in releases}
        # A restore leaves the manifests that are later than its backup, and an expiry takes the start of the chain.
        if strays and not any(item.kind == "restore" for item in decided):
            raise Differs(f"{_named(min(strays))} is of a release that the warehouse has no record of.")
        starts = {json.loads(item.details or "{}").get("first_release_id") for item in decided if item.kind == "expire"}
        manifest, previous = None, None
        for release in releases:
            release_id = release["release_id"]
            if not (manifest := sound_manifest(workspace, release)):
                fault = "has been changed since it was published" if release_id in found else "is missing"
                raise Differs(f"{_named(release_id)} {fault}. Put it back from a backup.")
            if manifest["previous"] != previous and (previous or release_id not in starts):
                raise Differs(f"{_named(release_id)} does not follow the release before it in the warehouse.")
            previous = {key: release[key] for key in ("release_id", "manifest_sha256")}
        if not manifest:
            return "None yet."
        _inputs_hold(database, manifest)
    return f"{len(releases):,} in an unbroken chain, and the last has the warehouse's batches and decisions."


def _named(release_id: int) -> str:
    return f"published/releases/{release_id}.json"


def _inputs_hold(database: Database, manifest: dict[str, Any]) -> None:
    bound = {
        "batches": ("batch_id", "source", "sha256", "size_bytes", "records", "contract_hash"),
        "decisions": ("decision_id", "kind", "decided_at", "batch_id", "check_name", "until_day", "undoes"),
    }
    for table, (key, *columns) in bound.items():
        stored = {row[key]: row for row in database.rows(f"select {key}, {', '.join(columns)} from facts.{table}")}
        for item in manifest[table]:
            what = f"{key.removesuffix('_id').capitalize()} {item[key]}"
            if item[key] not in stored:
                raise Differs(f"{what} is in {_named(manifest['release_id'])} and not in the warehouse.")
            for column in columns:
                if not _is_same(item.get(column), stored[item[key]][column]):
                    raise Differs(f"{what}: its {column} is not the one in {_named(manifest['release_id'])}.")


def _is_same(written: Any, stored: Any) -> bool:
    if isinstance(stored, datetime):
        return bool(written) and datetime.fromisoformat(written) == stored
    return bool(written == (stored.isoformat() if hasattr(stored, "isoformat") else stored))


def outputs_hold(workspace: Workspace) -> str:
    with open_warehouse(workspace) as database:
        last, newest = last_release(database), next_release_id(workspace, database) - 1
        if not newest:
            if workspace.published_file.exists():
                raise Differs(f"{_FILE} is there, and the warehouse has no record of a release.")
            return "Nothing yet."
        if not last or newest > last["release_id"]:
            raise Unprovable(f"Release {newest} is newer than the backup that was restored. Verify after the next run.")
        outputs = (sound_manifest(workspace, last) or {})["outputs"]
        with recalled(database, newest) as hashes:
            _file_holds(workspace, database, last, outputs)
            for name, found in hashes.items():
                if outputs["tables"].get(name) != found:
                    where = _differing_row(workspace, database, name) or f"{name} is not what was published"
                    raise Differs(f"{where}. Restore the warehouse from a backup.")
    return f"{_FILE} is the file of release {newest}, and the warehouse's history has the same figures."


def _file_holds(workspace: Workspace, database: Database, last: Row, outputs: dict[str, Any]) -> None:
    if not workspace.published_file.is_file():
        raise Differs(f"{_FILE} is missing. `countproof run` publishes a new release.")
    has_log = workspace.published_file.with_name(f"{workspace.published_file.name}.wal").exists()
    if file_sha256(workspace.published_file) == outputs["file_sha256"] and not has_log:
        return
    try:
        with attached(database, "released", workspace.published_file):
            found = table_hashes(database, "released")
    except QueryError:
        raise Differs(f"{_FILE} has been changed, and cannot be opened. {_REPUBLISH}") from None
    for name in sorted(found.keys() | outputs["tables"].keys()):
        if found.get(name) != outputs["tables"].get(name):
            where = _differing_row(workspace, database, name) or f"{name} in {_FILE} is not as it was published"
            raise Differs(f"{where}. {_REPUBLISH}")
    raise Differs(
        f"{_FILE} has the rows of release {last['release_id']} and not its bytes: it has been opened for writing. "
        + _REPUBLISH
    )


def _differing_row(workspace: Workspace, database: Database, name: str) -> str | None:
    """None where the table is no metric's, or has lost its shape."""
    figures = ["numerator", "denominator", "value", "maturity", "data_status"]
    try:
        columns = database.table(f"from recalled.{quoted(name)} limit 0")[0]
        dimensions = [column for column in columns if column not in ("day", "release_id", *figures)]
        pairs = ", ".join(f"{literal(column)}, {quoted(column)}" for column in dimensions)
        named = f"cast(json_object({pairs}) as varchar)" if pairs else "''"
        select = f"select {literal(name)} as relation, day, {named} as dimensions, {', '.join(figures)}"
        with attached(database, "released", workspace.published_file):
            sides = (f"{select} from {catalog}.{quoted(name)}" for catalog in ("released", "recalled"))
            return first_difference(database, next(sides), next(sides), (_FILE, "the warehouse's history"))
    except QueryError:
        return None
