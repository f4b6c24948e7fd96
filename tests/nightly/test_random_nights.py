"""Random events over random nights: the nightly result equals a full refresh and an independent model."""

import random
import time
from collections import Counter, defaultdict
from datetime import timedelta

import pytest
from independent import World, figure
from random_events import MORE_METRICS, published_figures, random_nights

WITH_DIMENSION = ("mission_completion_rate_v1", "mission_completion_rate_v2", "workers_v1", "attempts_v1")
WITH_DIMENSION += ("slow_missions_v1", "quick_rate_v1")


@pytest.fixture
def far_from_utc(monkeypatch):
    monkeypatch.setenv("TZ", "Pacific/Chatham")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def assert_equals_model(site, world):
    outcomes = site.warehouse("select batch_id, line, outcome from record_outcomes")
    assert sorted(outcomes) == sorted((*place, outcome) for place, outcome in world.outcomes().items())
    states = site.warehouse(
        "select mission_id, state, created_at, updated_at, tenant_id, mission_type from mission_state"
    )
    assert Counter(states) == Counter((name, *state) for name, state in world.states().items())
    assert Counter(site.warehouse("from mission_history")) == Counter(world.history())

    units = world.units()
    for table in (table for table in published_figures(site) if not table.endswith("_detail")):
        days = world.event_days(table)
        rows = site.published(f"select day, numerator, denominator from {table} order by day")
        assert [row[0] for row in rows] == [rows[0][0] + timedelta(days=n) for n in range(len(rows))]
        assert days <= {row[0] for row in rows}
        for day, *found in rows:
            expected = (
                figure(table, [value for on, _, value in units[table] if on == day]) if day in days else (None, None)
            )
            assert tuple(found) == expected, (table, day)
        if table in WITH_DIMENSION:
            groups = defaultdict(list)
            for day, kind, value in units[table]:
                groups[day, kind].append(value)
            detail = site.published(f"select day, mission_type, numerator, denominator from {table}_detail")
            assert Counter(detail) == Counter((*group, *figure(table, values)) for group, values in groups.items()), (
                table
            )


def correct(rng, site, world, now):
    """Make a few random corrections, in the product and in the model."""
    for _ in range(3):
        options = ("--now", now.isoformat(), "--reason", "random")
        conflicts = [place for place, outcome in world.outcomes().items() if outcome == "conflict"]
        batch, choice = rng.randint(1, world.batches), rng.choice(["batch", "batch", "resolve", "undone", "replay"])
        if choice == "resolve" and conflicts:
            place = rng.choice(conflicts)
            record = next(record for record in world.records if (record.batch, record.line) == place)
            site.cli("resolve", record.event["event_id"], "--keep", f"{place[0]}:{place[1]}", *options)
            world.kept.append(place)
        elif choice == "replay":
            site.cli("replay", *options)
            world.replay()
        elif batch in world.withdrawn:
            site.cli("replay", "--batch", batch, *options)
            world.reinstate(batch)
        else:
            site.cli("withdraw", batch, *options)
            if choice == "undone":
                site.cli("undo", site.warehouse("select max(decision_id) from facts.decisions")[0][0], *options)
            else:
                world.withdrawn.add(batch)


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3))])
def test_nightly_runs_equal_a_full_refresh_and_the_independent_model(site, far_from_utc, seed, monkeypatch):
    monkeypatch.setenv("COUNTPROOF_SLICE_RECORDS", "60")  # As a large load is, these nights are built in slices.
    rng, world = random.Random(seed), World()
    for check in ("quarantine_rate", "conflict_rate"):
        site.cli("waive", check, "--until", "2027-01-01", "--reason", "The events are random.", "--now", "2026-03-01")
    whole = []
    for night, (now, records) in enumerate(random_nights(rng, nights=9)):
        if night == 2:
            site.write("contracts/missions.yml", (site.root / "contracts/missions.yml").read_text() + MORE_METRICS)
        if night == 4:
            site.write("seeds/test_tenants.csv", "tenant_id,reason\nt-2,New\n")
            site.edit("contracts/missions.yml", "repair, audit]", "repair, audit, rescue]")
            world.test_tenants, world.mission_types = {"t-2"}, world.mission_types | {"rescue"}
        rng.shuffle(records)
        cut = rng.randrange(len(records) + 1)
        for part, events in enumerate(filter(None, (records[:cut], records[cut:]))):
            site.deliver(f"{night}-{part}.jsonl", events)
            world.land(events)
        whole.append(site.run(now.isoformat())["built"]["why_whole"] is not None)
        assert_equals_model(site, world)
        if night in (4, 5):
            correct(rng, site, world, now + timedelta(hours=1))
            correct(rng, site, world, now + timedelta(hours=2))
    assert whole == [True, False, True, False, True, True, True, False, False]

    nightly = published_figures(site)
    assert site.run(now.isoformat(), "--full-refresh")["published"]["status"] == "unchanged"
    assert published_figures(site) == nightly
    assert_equals_model(site, world)
