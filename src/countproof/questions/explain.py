"""Why one day of a metric has its figure, and why that figure moved."""

import json
from dataclasses import dataclass, field
from datetime import date
from decimal import localcontext
from itertools import pairwise

from countproof.contracts.model import Metric, Source
from countproof.contracts.wording import in_words
from countproof.documents import suggestion
from countproof.errors import CountproofError
from countproof.publishing.metrics import Described, current_metrics, published_metrics
from countproof.questions.explain_changes import Change, History, Part
from countproof.questions.explain_models import compiled
from countproof.questions.explain_recount import Figure, Number, Recount, on_day
from countproof.questions.query import first_kept_release
from countproof.warehouse.database import Database, Row
from countproof.warehouse.opening import open_warehouse
from countproof.warehouse.schema import statement
from countproof.warehouse.sql import literal, quoted
from countproof.workspace import Workspace

_WHY_NOT = {
    "expired": "This day is sealed: its events have expired, so its figures are facts and cannot be counted again.",
    "retired": "No contract defines this version as it was published, so its figures cannot be counted again.",
    "ephemeral": "This metric reads an ephemeral model, which only dbt can run. Make it a view to count days again.",
}


@dataclass
class Exclusion:
    """What an exclusion changed, after those before it. Null counts as 0."""

    name: str
    predicate: str
    #: Entities for a ratio, and otherwise events. Leaving out an event can also move an entity onto the day.
    removed: int
    numerator: Number
    denominator: int


@dataclass
class KeptOut:
    outcome: str
    reason: str | None
    #: False for records with no readable time, from the batches that hold the day's other records.
    is_dated: bool
    records: int
    batch_ids: list[int]


@dataclass
class Explanation:
    metric: str
    day: date
    kind: str
    description: str
    definition: str
    release_id: int
    numerator: Number | None
    denominator: int | None
    value: float | None
    maturity: str
    data_status: str
    #: The day as it was first published or, where earlier releases have expired, as the first that is kept had it.
    first: Change
    is_history_expired: bool
    changes: list[Change]
    is_sealed: bool
    #: Why the day could not be counted again, if it could not.
    note: str | None = None
    #: This, the exclusions and the remainder sum to the published figures.
    before_exclusions: Figure | None = None
    exclusions: list[Exclusion] = field(default_factory=list)
    remainder: Part | None = None
    kept_out: list[KeptOut] = field(default_factory=list)


def explain(workspace: Workspace, relation: str, day: date) -> Explanation:
    """Explain the last release's figure for a metric version, such as `orders_v1`, and a day."""
    # Sums have up to 38 digits, and their differences must be exact.
    with open_warehouse(workspace) as database, localcontext(prec=60):
        described = _find(database, workspace, relation)
        source, metric = _defined(workspace, relation, described)
        history = History(database, described["source"], metric)
        definition = json.loads(described["definition"])
        rows = _published(database, described, day, is_whole="value" not in definition)
        kept_from = first_kept_release(database)
        first, *changes = _changes(rows, history, kept_from)
        now = rows[-1]
        result = Explanation(
            metric=relation,
            day=day,
            kind=definition["kind"],
            description=described["description"],
            definition=in_words(definition),
            release_id=max(history.releases),
            numerator=now["numerator"],
            denominator=now["denominator"],
            value=_value(now),
            maturity=now["maturity"],
            data_status="not_published" if now["is_removed"] else now["data_status"],
            first=first,
            is_history_expired=first.release_id == kept_from,
            changes=changes,
            is_sealed=_is_sealed(database, described["source"], definition["timezone"], day),
        )
        relations = _own_relations(database, metric)
        if result.is_sealed or not source or not metric or relations is None:
            why_not = "expired" if result.is_sealed else "ephemeral" if metric else "retired"
            result.note = _WHY_NOT[why_not]
            history.fill(changes, None, why_not)
            return result

        # A rollback goes back, so the last release need not have the last step.
        steps = [history.step(), *(end for item in changes for end in history.ends_of(item))]
        database.execute(compiled(statement(__file__, "explain_steps"), {}, source_name=source.name))
        recount = Recount(database, source, metric, day, range(min(steps), max(steps) + 1), relations)
        history.fill(changes, recount, "")
        _add_exclusions(result, metric, recount, history)
        values = {"source_name": source.name, "on_day": on_day(metric, day), "time": metric.time}
        result.kept_out = [
            KeptOut(**row) for row in database.rows(compiled(statement(__file__, "explain_kept_out"), {}, **values))
        ]
        return result


def _find(database: Database, workspace: Workspace, relation: str) -> Described:
    published = published_metrics(database)
    if relation in published:
        return published[relation]
    if any(metric.relation == relation for source in workspace.sources for metric in source.metrics):
        raise CountproofError(
            f"{relation} has not been published. Run `countproof run`, and take `draft: true` off it if it has that."
        )
    versions = [name for name, item in published.items() if item["metric"] == relation]
    advice = f"Name its version: {', '.join(versions)}." if versions else suggestion(relation, published)
    raise CountproofError(f"There is no published metric version '{relation}'. {advice}")


def _defined(workspace: Workspace, relation: str, described: Described) -> tuple[Source | None, Metric | None]:
    """The metric in today's contracts, if they define it as it was published."""
    if current_metrics(workspace).get(relation, {}).get("definition_hash") != described["definition_hash"]:
        return None, None
    return next((item, metric) for item in workspace.sources for metric in item.metrics if metric.relation == relation)


def _published(database: Database, described: Described, day: date, is_whole: bool) -> list[Row]:
    """The day's row, each time that it was published anew."""
    own = (
        f"from facts.published_rows where metric = {literal(described['metric'])} "
        f"and version = {described['version']:d} and dimensions is null"
    )
    columns = "* replace (cast(numerator as hugeint) as numerator)" if is_whole else "*"
    if rows := database.rows(f"select {columns} {own} and day = date '{day}' order by release_id"):
        return rows
    first, last = database.table(f"select min(day), max(day) {own}")[1][0]
    advice = f"Choose a day from {first} to {last}." if first else "It has no days yet: land some events."
    raise CountproofError(f"{described['metric']}_v{described['version']} has not been published for {day}. {advice}")


def _changes(rows: list[Row], history: History, kept_from: int) -> list[Change]:
    """The first publication, and each one since that moved the figures."""
    changes: list[Change] = []
    old, was_mature = (None, None), False
    for row in rows:
        new = row["numerator"], row["denominator"]
        if not changes or new != old:
            release_id = max(row["release_id"], kept_from)
            published_at = history.releases[release_id]["published_at"]
            changes.append(Change(release_id, published_at, *old, *new, is_restatement=was_mature))
        old, was_mature = new, was_mature or row["maturity"] != "provisional"
    return changes


def _value(row: Row) -> float | None:
    if row["numerator"] is None or row["denominator"] == 0:
        return None
    return float(row["numerator"]) / int(row["denominator"] or 1)


def _is_sealed(database: Database, source: str, zone: str, day: date) -> bool:
    is_before = f"timezone({literal(zone)}, timestamp '{day}') < sealed_before"
    return bool(database.value(f"select {is_before} from main.source_progress where source = {literal(source)}"))


def _own_relations(database: Database, metric: Metric | None) -> dict[str, str] | None:
    """Where dbt put the seeds and models that a metric reads. None if it put one nowhere."""
    refs = {name for item in (metric.expressions() if metric else ()) for name in item.refs}
    details = database.value(
        "select details from facts.builds where details is not null order by build_id desc limit 1"
    )
    nodes = sorted(json.loads(details)["own_nodes"], key=lambda node: (len(node["id"]), node["id"]))
    # Of a model's versions, the last is the one that a plain ref() means.
    read = {node["id"].split(".")[2]: node for node in nodes if node["kind"] in ("seed", "model", "snapshot")}
    read = {name: node for name, node in read.items() if name in refs}
    if any(node["materialized"] == "ephemeral" for node in read.values()):
        return None
    return {name: f"{quoted(node['schema'])}.{quoted(node['name'])}" for name, node in read.items()}


def _add_exclusions(result: Explanation, metric: Metric, recount: Recount, history: History) -> None:
    counts = recount.by_exclusion(history.step())
    result.before_exclusions = counts[0][0]
    for (name, predicate), ((old, had), (new, has)) in zip(metric.exclude.items(), pairwise(counts), strict=True):
        moved = new - old
        result.exclusions.append(Exclusion(name, predicate.text, had - has, moved.numerator, moved.denominator))
    if rest := Figure(result.numerator or 0, result.denominator or 0) - counts[-1][0]:
        result.remainder = history.remainder(rest)
