"""Random events of the example contract, and metrics of every kind over them."""

import copy
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta, timezone

from harness import event

START = datetime(2026, 3, 1, tzinfo=UTC)  # New York's clocks change on the 8th.
MORE_METRICS = """
  workers:
    {use: operations-reporting, kind: count, distinct: worker, entity: mission, events: [mission.started],
     dimensions: [mission_type]}
  attempts:
    {use: operations-reporting, kind: sum, value: attempt, entity: mission, events: [mission.started],
     dimensions: [mission_type]}
  slow_missions:
    use: operations-reporting
    kind: percentile
    percentile: 90
    entity: mission
    events: [mission.completed]
    value: coalesce(duration_ms / 1000.0, duration_s)
    dimensions: [mission_type]
    exclude:
      tests: tenant_id in (select tenant_id from {{ ref('test_tenants') }})
  quick_rate:
    use: operations-reporting
    kind: ratio
    entity: mission
    cohort: created
    within: 2 days
    outcome: first
    numerator: [completed]
    dimensions: [mission_type]
    timezone: America/New_York
    exclude:
      replayed_repairs: mission_type = 'repair' and replayed
"""


def random_event(rng, event_id, name, moment):
    kind = rng.choices(["created", "started", "reopened", "cancelled", "failed", "completed"], [3, 3, 2, 1, 2, 4])[0]
    zone = timezone(timedelta(minutes=rng.choice([0, 0, 330, -480])))
    record = event(event_id, kind, name, moment.astimezone(zone).isoformat())
    if kind == "created":
        record["payload"] = {"mission_type": rng.choice(["survey", "repair", "audit", "rescue"])}
    if kind == "started":
        record["payload"] = {"attempt": rng.randint(1, 3), "worker": rng.choice(["w-1", "w-2", "w-3"])}
    if kind == "completed":
        record["schema_version"] = rng.choice([2, 3])
        if rng.random() < 0.8:
            record["payload"]["duration_s" if record["schema_version"] == 2 else "duration_ms"] = rng.randint(0, 10**9)
    if rng.random() < 0.3:
        record["tenant_id"] = rng.choice(["t-1", "t-2", "t-3", "t-test", None])
    if rng.random() < 0.15:
        record["replayed"] = rng.random() < 0.7
    return record


def random_nights(rng, nights):
    """For each night, the records that arrive. Times are whole hours or days apart, so many tie or sit on a bound."""
    clocks = [START + timedelta(days=day) for day in sorted(rng.sample(range(3, 16), nights - 2))]
    clocks += [START + timedelta(days=40), START + timedelta(days=150)]
    arrivals = defaultdict(list)
    for number in range(90):
        moment = START + timedelta(hours=rng.randrange(12 * 24))
        for step in range(rng.randint(1, 7)):
            moment += timedelta(hours=rng.choice([0, 0, 1, 5, 24, 48, 168]) if step < 4 else 0)
            record = random_event(rng, f"{rng.randrange(100)}-{number}-{step}", f"m{number}", moment)
            copies = [record] + [copy.deepcopy(record) | {"producer": "retrier"}] * (rng.random() < 0.15)
            copies += [random_event(rng, record["event_id"], f"m{number}", moment)] * (rng.random() < 0.12)
            copies += [record | {"stray": 1}] * (rng.random() < 0.05)
            for sent in copies:
                possible = [clock for clock in clocks if clock >= moment]
                arrivals[possible[0] if rng.random() < 0.6 else rng.choice(possible)].append(sent)
    return [(clock, arrivals[clock]) for clock in clocks]


def published_figures(site):
    names = [
        f"{metric}_v{version}" for metric, version in site.published("select metric, version from metric_definitions")
    ]
    return {
        table: Counter(site.published(f"select * exclude (release_id) from {table}"))
        for name in names
        for table in (name, f"{name}_detail")
    }
