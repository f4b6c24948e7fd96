"""The cases, in the order that they run. Each names the data that it reads, so that all can be generated first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import variants, workload
from benchmarks.measure import BenchmarkError, Cost, median, settle, size_of
from benchmarks.results import Result, at_most, faster, size, slower, spelt, under
from benchmarks.sides import Countproof, require_same
from benchmarks.stage import Bench, Stage
from benchmarks.workload import LOADED_AT, NIGHT_AT

FEW_EVENTS = 3_000
SUBJECTS = 1_000
SCALE = 10
#: With 5 million ordinary events, the huge file is 5 GB and the other shapes have a million.
HUGE, SHAPE = 3.7, 0.2
SPARK_SHARES = (0.2, 2)
ON_SPARK = {"COUNTPROOF_TARGET": "spark", "COUNTPROOF_SPARK_MASTER": "local-cluster[2,1,2048]"}

Data = Callable[[Path, int], Path]


@dataclass(frozen=True)
class Case:
    run: Callable[[Bench], Iterator[Result]]
    #: Generates what it reads beyond the ordinary history.
    prepare: Callable[[Bench], object] = lambda bench: None
    has_peer: bool = False


def _against_peers(case: str, stage: Stage, costs: list[Cost], least: float) -> Result:
    return faster(case, costs[0], {peer.name: cost for peer, cost in zip(stage.peers, costs[1:], strict=True)}, least)


def first_load(bench: Bench) -> Iterator[Result]:
    stage, case = bench.stage(), f"First load, {bench.events:,} events"
    ours, *peers, _, _ = stage.first_loads([stage.ours, *stage.peers, *stage.floors], bench.several)
    yield _against_peers(case, stage, [ours, *peers], 2.5)
    least = min(peer.peak_bytes for peer in peers)
    yield at_most("First load, memory", size(ours.peak_bytes), f"peer: {size(least)}", ours.peak_bytes / least, 1 / 3)
    stored, given = size_of(stage.ours.root / "data"), size_of(stage.history)
    yield at_most("Warehouse on disk", size(stored), f"input: {size(given)}", stored / given, 0.5)


def floor(bench: Bench) -> Iterator[Result]:
    stage = bench.stage()
    ours, bare, tuned = stage.first_loads([stage.ours, *stage.floors], bench.several)
    yield slower("First load, over the floor", ours, "bare read_json", bare, 4)
    yield slower("First load, over a tuned reader", ours, "tuned read_json", tuned)


def night(bench: Bench) -> Iterator[Result]:
    stage = bench.stage()
    costs = stage.nights([stage.ours, *stage.peers], bench.night, bench.several)
    yield _against_peers(f"Next night, {bench.night_events:,} events", stage, costs, 2)


def nothing_new(bench: Bench) -> Iterator[Result]:
    stage = bench.stage()
    yield _against_peers("Nothing new", stage, stage.nights([stage.ours, *stage.peers], None, bench.several), 1)


def small(bench: Bench) -> Iterator[Result]:
    stage = bench.stage(FEW_EVENTS)
    costs = stage.first_loads([stage.ours, *stage.peers], bench.several)
    yield _against_peers(f"First load, {FEW_EVENTS:,} events", stage, costs, 1)


def commands(bench: Bench) -> Iterator[Result]:
    ours = bench.stage().loaded()
    for seconds, *arguments in (
        (0.5, "--help"),
        (0.5, "lint"),
        (0.5, "status", "--now", LOADED_AT),
        (0.5, "query", "select * from mission_completion_rate_v1"),
        (2, "explain", "mission_completion_rate_v1", workload.day_name(14)),
    ):
        cost = median([ours.command(*arguments) for _ in range(bench.repeats or 5)])
        yield under(f"`{arguments[0]}`", cost, seconds)


def _then_run(bench: Bench, *arguments: str) -> Cost:
    """A command that takes events out, and the run that publishes its effect, as one cost."""
    costs = []
    for _ in range(bench.few):
        ours = bench.stage().loaded()
        before = ours.count("missions_events")
        steps = [ours.command(*arguments, "--reason", "Benchmark", "--now", NIGHT_AT), ours.run(NIGHT_AT)]
        if ours.count("missions_events") >= before:
            raise BenchmarkError(f"`{arguments[0]}` took no events out, so its time says nothing.")
        costs.append(Cost(sum(step.seconds for step in steps), max(step.peak_bytes for step in steps)))
    return median(costs)


def correction(bench: Bench) -> Iterator[Result]:
    base = bench.ordinary()
    yield slower("`withdraw`, then `run`", _then_run(bench, "withdraw", "15"), "first load", base, 1)


def erase(bench: Bench) -> Iterator[Result]:
    base, subjects = bench.ordinary(), bench.scratch / "subjects.txt"
    some = f"select distinct worker from missions_events where worker is not null order by 1 limit {SUBJECTS}"
    workers = bench.stage().loaded().rows(some, "--warehouse")
    subjects.write_text("".join(f"{worker}\n" for [worker] in workers))
    cost = _then_run(bench, "erase", "worker", "--file", str(subjects), "--yes")
    yield slower(f"`erase` of {len(workers):,} subjects, then `run`", cost, "first load", base, 1)


def _our_night(bench: Bench, data: Path) -> Cost:
    stage = bench.stage()
    return stage.nights([stage.ours], data, bench.several)[0]


def report(bench: Bench) -> Iterator[Result]:
    base, ours = _our_night(bench, bench.night), bench.stage().loaded()
    cost = median([ours.report(LOADED_AT) for _ in range(bench.several)])
    share = cost.seconds / base.seconds
    yield replace(under("The report's share of a night", cost, 1), against=f"night: {spelt(base)}", ratio=share)


def late_night(bench: Bench) -> Iterator[Result]:
    base = _our_night(bench, bench.night)
    cost = _our_night(bench, variants.late_night(bench.work, bench.night_events))
    yield slower("A night that is all late data", cost, "ordinary night", base)


def _load(bench: Bench, data: Path, contract: str | None = None, expect: int = 0) -> tuple[Countproof, Cost]:
    """A first load in a workspace of its own, which the caller removes."""
    ours, costs = Countproof(bench.scratch / data.name, contract), []
    workload.link(data, ours.inbox)
    for _ in range(bench.few):
        ours.restore("empty")
        settle(data)
        costs.append(ours.run(LOADED_AT, expect))
    return ours, median(costs)


def variant(
    name: str,
    data: Data,
    *,
    most: float | None = None,
    share: float = 1,
    contract: Callable[[], str | None] = lambda: None,
) -> Case:
    """The ordinary events in another form, which must give the ordinary counts. `share` is of --events."""

    def run(bench: Bench) -> Iterator[Result]:
        events = round(bench.events * share)
        base = bench.ordinary(events)
        folder = data(bench.work, events)
        ours, cost = _load(bench, folder, contract())
        require_same({"JSON Lines": bench.stage(events).counts, name: ours.counts()})
        ours.remove()
        yield slower(
            f"{name}, {events:,} events in {len(list(folder.iterdir())):,} files", cost, "JSON Lines", base, most
        )

    def prepare(bench: Bench) -> object:
        return [each(bench.work, round(bench.events * share)) for each in (workload.history, data)]

    return Case(run, prepare)


def other_events(
    name: str, data: Data, *, share: float, base_share: float, accepted: tuple[float, float], most: float | None = None
) -> Case:
    """Other events than the ordinary ones, timed for each event. `accepted` bounds the share that must get in."""

    def run(bench: Bench) -> Iterator[Result]:
        events, base_events = round(bench.events * share), round(bench.events * base_share)
        base = bench.ordinary(base_events)
        # With nothing accepted, the quarantine rate blocks the release.
        ours, cost = _load(bench, data(bench.work, events), expect=int(accepted[1] == 0))
        if not accepted[0] <= (found := ours.count("missions_events")) / events <= accepted[1]:
            raise BenchmarkError(f"{name}: {found:,} of about {events:,} events were accepted.")
        ours.remove()
        case = f"{name}, {events:,} events{'' if events == base_events else ', for each event'}"
        yield slower(case, cost, f"JSON Lines, {base_events:,} events", base, most, events / base_events)

    def prepare(bench: Bench) -> object:
        workload.history(bench.work, round(bench.events * base_share))
        return data(bench.work, round(bench.events * share))

    return Case(run, prepare)


def scale(bench: Bench) -> Iterator[Result]:
    """Each night follows a load of its own, as a copy of this warehouse would take too much disk."""
    base, base_night, events = bench.ordinary(), _our_night(bench, bench.night), bench.events * SCALE
    history = workload.history(bench.work, events)
    loads: list[Cost] = []
    nights: list[Cost] = []
    for _ in range(bench.few):
        ours = Countproof(bench.scratch / "scale", COUNTPROOF_MEMORY="4GB")
        for data, now, costs in ((history, LOADED_AT, loads), (bench.night, NIGHT_AT, nights)):
            workload.link(data, ours.inbox)
            settle(data)
            costs.append(ours.run(now))
        if (found := ours.count("missions_events")) < 0.9 * (events + bench.night_events):
            raise BenchmarkError(f"Only {found:,} of about {events + bench.night_events:,} events were accepted.")
        ours.remove()
    yield slower(f"First load, {events:,} events, 4 GB setting", median(loads), f"{bench.events:,}", base, 12)
    yield slower(f"The same night on {events:,}", median(nights), f"on {bench.events:,}", base_night, 2)


def spark(bench: Bench) -> Iterator[Result]:
    """A first load and a night on two executors, at two sizes. The smaller must give DuckDB's counts."""
    drivers = []
    for events in (round(bench.events * share) for share in SPARK_SHARES):
        ours = Countproof(bench.scratch / "spark", **ON_SPARK)
        costs = []
        for data, now in ((workload.history(bench.work, events), LOADED_AT), (bench.night, NIGHT_AT)):
            workload.link(data, ours.inbox)
            settle(data)
            costs.append(ours.run(now))
            if not drivers and now == LOADED_AT:
                require_same({"DuckDB": bench.stage(events).counts, "Spark": ours.counts()})
        if (found := ours.count("missions_events")) < 0.9 * (events + bench.night_events):
            raise BenchmarkError(f"Only {found:,} of about {events + bench.night_events:,} events were accepted.")
        ours.remove()
        drivers.append((events, costs[0].driver_bytes))
        for case, cost in zip(
            (f"Spark: first load, {events:,} events", f"Spark: a night on {events:,}"), costs, strict=True
        ):
            yield Result(case, f"{spelt(cost)}; driver {size(cost.driver_bytes)}", "", None, "", None, {"spark": cost})
    (few, small), (many, large) = drivers
    yield at_most(
        f"Spark: the driver's memory at {many:,}", size(large), f"at {few:,}: {size(small)}", large / small, 1.2
    )


FORMATS = {
    "gzip": variant("gzip", variants.gzip, most=2),
    "zstd": variant("zstd", variants.zstd, most=2),
    "array": variant("JSON array", variants.array, most=2),
    "csv": variant("CSV", variants.csv, most=2),
    "tsv": variant("TSV", variants.tsv, most=2),
    "parquet": variant("Parquet", variants.parquet, most=2),
    "invalid": other_events("Every record invalid", variants.invalid, share=1, base_share=1, accepted=(0, 0), most=5),
    "repaired": variant("Every record repaired", variants.repaired, most=5),
}
SHAPES = {
    "small-files": variant("Small files", variants.small_files, share=SHAPE),
    "huge-file": other_events("One huge file", variants.huge_file, share=HUGE, base_share=1, accepted=(0.9, 1.1)),
    "many-types": variant(
        f"{variants.EVENT_TYPES} event types and {variants.METRICS} metrics",
        variants.many_types,
        share=SHAPE,
        contract=variants.many_types_contract,
    ),
    "wide": variant("Wide nested events", variants.wide, share=SHAPE, contract=variants.wide_contract),
    "spaces": variant("JSON with spaces", variants.spaced, share=SHAPE),
    "nanoseconds": variant("Times in nanoseconds", variants.nanoseconds, share=SHAPE),
    "retained": variant("Undeclared fields", variants.retained, share=SHAPE, contract=variants.retained_contract),
    "one-entity": other_events("One entity", variants.one_entity, share=SHAPE, base_share=SHAPE, accepted=(0.9, 1.1)),
    "late-night": Case(late_night, lambda bench: (bench.night, variants.late_night(bench.work, bench.night_events))),
}
PEER = {
    "first-load": Case(first_load, has_peer=True),
    "floor": Case(floor, has_peer=True),
    "night": Case(night, lambda bench: bench.night, has_peer=True),
    "nothing-new": Case(nothing_new, has_peer=True),
    "small": Case(small, lambda bench: workload.history(bench.work, FEW_EVENTS), has_peer=True),
}
CASES = {
    **PEER,
    "commands": Case(commands),
    "report": Case(report, lambda bench: bench.night),
    "correction": Case(correction),
    "erase": Case(erase),
    **FORMATS,
    **SHAPES,
    "scale": Case(scale, lambda bench: (bench.night, workload.history(bench.work, bench.events * SCALE))),
    "spark": Case(spark, lambda bench: [workload.history(bench.work, round(bench.events * n)) for n in SPARK_SHARES]),
}
GROUPS = {"peer": PEER, "formats": FORMATS, "shapes": SHAPES}
