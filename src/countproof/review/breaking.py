"""Compares a workspace's contracts with those at a git ref: what changed, who is affected, and whether it may merge."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from countproof.contracts.columns import HISTORY_FILE
from countproof.contracts.load import contract_files, parse_sources, read_history, read_sources
from countproof.contracts.model import Source
from countproof.errors import CountproofError, DefinitionError, Fault, Place
from countproof.review.changes import CONSUMERS, Change, Difference, judged
from countproof.review.derived import consumer_changes, entity_changes, metric_changes
from countproof.review.git import contracts_at
from countproof.review.lineage import Lineage, Node
from countproof.review.sources import source_changes
from countproof.review.trial import Trial, try_contract
from countproof.review.versions import Versions, removed_version
from countproof.workspace import Workspace


@dataclass(frozen=True)
class Affected:
    """A metric, model or consumer that a change reaches."""

    kind: str
    name: str
    owner: str | None
    #: Whether a change that reaches it breaks anyone.
    may_break: bool
    #: The subjects of those changes.
    through: tuple[str, ...]


@dataclass(frozen=True)
class Review:
    against: str
    commit: str
    #: Whether every change has what it needs.
    passed: bool
    changes: list[Change]
    affected: list[Affected]
    trials: list[Trial]
    #: Why stored records were not tried, where a change may reject some.
    untried: str | None

    def faults(self) -> list[Fault]:
        """The changes that may not merge yet."""
        return sorted(
            Fault(change.place, change.code, f"{change.subject}: {change.summary}. {change.next_step}")
            for change in self.changes
            if change.next_step
        )


def breaking(workspace: Workspace, ref: str, *, days: int = 7, warehouse: Path | None = None) -> Review:
    """Review the contracts against a ref. Given a warehouse, they are tried on its last `days` of landing."""
    new, faults = read_sources(contract_files(workspace.root))
    if not all(_is_in_derived(fault, new) for fault in faults):
        raise DefinitionError(faults)
    commit, files = contracts_at(workspace.root, ref)
    try:
        old = parse_sources(files)
    except DefinitionError as error:
        raise CountproofError(
            f"The contracts at {ref} do not load. Compare with a commit where they do.\n{error}"
        ) from None
    lineage = Lineage(workspace.root, new, old)
    changes = [*compare(old, new, lineage), *_forgotten(files, new)]
    if faults:
        changes = _with_fallout(changes, faults, new)
    passed = not any(change.next_step for change in changes)
    changed = {change.source for change in changes if change.touches}
    pairs = [(was, now) for was in old for now in new if was.name == now.name and now.name in changed]
    trials, untried = _trials(workspace, warehouse, pairs, days) if pairs and days else ([], None)
    is_at_risk = any("producers" in change.breaks for change in changes)
    return Review(ref, commit, passed, changes, _affected(changes, lineage), trials, untried if is_at_risk else None)


def _is_in_derived(fault: Fault, sources: list[Source]) -> bool:
    """Whether a mistake is in an entity or a metric, so that the events can still be compared."""
    sections = sorted(
        (line, keys[0])
        for source in sources
        for keys, line in source.lines.items()
        if source.place.file == fault.place.file and len(keys) == 1 and line <= fault.place.line
    )
    return fault.code in ("bad-sql", "unknown-name") and bool(sections) and sections[-1][1] in ("entities", "metrics")


def _with_fallout(changes: list[Change], faults: list[Fault], sources: list[Source]) -> list[Change]:
    """A changed or removed field can stop a metric from loading. Show that change, not only what it led to."""
    changes = [change for change in changes if not change.code.startswith(("metric-", "entity-"))]
    if not any(change.breaks for change in changes):
        raise DefinitionError(faults)
    names = {source.place.file: source.name for source in sources}
    for fault in faults:
        found = Difference(fault.place, fault.code, "A metric or an entity no longer loads", CONSUMERS, "other")
        changes.append(judged(found, names[fault.place.file], names[fault.place.file], fault.message, []))
    return changes


def _trials(
    workspace: Workspace, path: Path | None, pairs: list[tuple[Source, Source]], days: int
) -> tuple[list[Trial], str | None]:
    if not (path or workspace.warehouse_file.exists()):
        return [], "there is no warehouse here"
    from countproof.warehouse.database import connect, engine_settings
    from countproof.warehouse.opening import open_warehouse

    try:
        with connect(path, **engine_settings(workspace)) if path else open_warehouse(workspace) as database:
            if not database.has("facts", "batches"):
                raise CountproofError(f"{path} is not a countproof warehouse. Name a copy of data/warehouse.duckdb.")
            tried = [try_contract(database, old, new, days, workspace.progress) for old, new in pairs]
    except CountproofError as error:
        if path:
            raise
        # A nightly run may hold the warehouse. The verdict on the change does not depend on it.
        return [], str(error).replace(f"{workspace.root}/", "").rstrip(".")
    return list(filter(None, tried)), None if any(tried) else "the warehouse holds no text of their records"


def compare(old: list[Source], new: list[Source], lineage: Lineage) -> Iterator[Change]:
    """Every change from one set of sources to another."""
    before, after = ({source.name: source for source in side} for side in (old, new))
    for name, source in after.items():
        if name not in before:
            yield judged(Difference(source.place, "source-added", "This source is new"), name, name, None, [])
            continue
        yield from source_changes(before[name], source)
        yield from Versions(before[name], source).changes()
        yield from entity_changes(before[name], source, lineage)
        yield from consumer_changes(before[name], source)
    for name, source in before.items():
        for event in source.events if name not in after else ():
            yield removed_version(source, event, Difference(event.place, "source-removed", ""))
    yield from metric_changes(old, new, lineage)


def _forgotten(old: Mapping[str, bytes], sources: list[Source]) -> Iterator[Change]:
    """Fields that the history held and that nothing remembers now: their columns would be lost."""
    history = read_history(old)
    for source in sources:
        known = {(item.event, item.major, item.name) for item in source.declarations}
        entries = [entry for entry in history.get(source.name, ()) if "name" in entry]
        if lost := sorted(
            {item["name"] for item in entries if (item["event"], item["major"], item["name"]) not in known}
        ):
            summary = f"The history no longer holds {', '.join(lost)}, so old events would lose those columns"
            found = Difference(Place(f"contracts/{HISTORY_FILE}", 1), "history-lost", summary, CONSUMERS, "other")
            step = "Restore the file from version control, then run generate."
            yield judged(found, source.name, source.name, step, [f"{source.name}_events"])


def _affected(changes: list[Change], lineage: Lineage) -> list[Affected]:
    reached: dict[Node, list[Change]] = {}
    for change in changes:
        for node in lineage.downstream(change.touches):
            reached.setdefault(node, []).append(change)
    return [
        Affected(
            node.kind,
            node.name,
            node.owner,
            any(change.breaks for change in causes),
            tuple(dict.fromkeys(change.subject for change in causes)),
        )
        for node, causes in sorted(reached.items(), key=lambda item: (item[0].kind, item[0].name))
    ]
