"""Expiry under the example's periods: quarantine 90 days, raw text 400, events 800, and here history 800 too."""

import pytest
from harness import event, mission
from lifecycle.search import places_with

FIRST, SECOND = "2024-01-20T00:00:00Z", "2024-03-20T00:00:00Z"
#: 801 days after the first landing, and 741 after the second.
THEN = "2026-03-31T00:00:00Z"
OLD = [
    *mission("old1", "completed", "2024-01-10", tenant_id="expiring-tenant"),
    *mission("old2", "failed", "2024-01-10"),
    *mission("test", "failed", "2024-01-10", tenant_id="t-test"),
    *mission("open", None, "2024-01-11"),
    # It finishes after the second landing, so it stays whole, with the tenant that excludes it.
    *mission("slow", None, "2024-01-11", tenant_id="t-demo"),
    # The evening of the 11th in New York, and the 12th in UTC.
    event("night", "created", "night", "2024-01-12T02:00:00Z"),
    event("bad", "created", "x", "2024-01-10T09:00:00Z", payload={"mission_type": "quarantined-text"}),
]
NEW = [
    OLD[0],
    event("old2-failed", "failed", "old2", "2024-03-10T10:00:00Z"),  # A conflict, on a day that is not sealed.
    event("slow-done", "failed", "slow", "2024-03-10T10:00:00Z"),
    *mission("late", "completed", "2024-01-10"),
    *mission("morning", "completed", "2024-01-12"),
    *mission("new", "completed", "2024-03-10"),
]


def figures(site):
    """Every published row of every metric, up to the second landing."""
    tables = site.published(
        "select table_name from duckdb_tables() where regexp_matches(table_name, '_v\\d') order by 1"
    )
    select = "select * exclude (release_id) from {} where day < '2024-03-20' order by all"
    return {name: site.published(select.format(name)) for (name,) in tables}


def stored_ids(site):
    return [row[0] for row in site.warehouse("select distinct event_id from facts.missions_records order by 1")]


@pytest.fixture(scope="module")
def aged(template, tmp_path_factory):
    site = template.copy(tmp_path_factory.mktemp("aged") / "site")
    site.edit("contracts/missions.yml", "events: 800 days}", "events: 800 days, published: 800 days}")
    site.deliver("old.jsonl", OLD)
    site.run(FIRST)
    site.deliver("new.jsonl", NEW)
    site.run(SECOND)
    return site


@pytest.fixture(scope="module")
def expired(aged):
    site = aged.copy(aged.root.parent / "expired")
    return site, site.json("expire", "--now", THEN)


@pytest.mark.parametrize(
    ("now", "due"),
    [
        ("2024-04-19T00:00:00Z", (0, 0, 0)),
        ("2024-04-19T00:00:01Z", (1, 0, 0)),
        ("2025-02-23T00:00:01Z", (1, 9, 0)),
        ("2026-03-30T00:00:00Z", (1, 18, 0)),
        (THEN, (0, 8, 11)),
    ],
)
def test_each_kind_is_due_once_its_own_period_has_passed_since_landing(aged, now, due):
    planned = aged.json("expire", "--dry-run", "--now", now)["sources"]["missions"]
    assert (planned["quarantine"], planned["raw"], planned["events"]) == due
    assert aged.warehouse("select count(raw) from facts.missions_records") == [(18,)]


def test_text_goes_and_the_typed_fields_and_verdicts_stay(aged, tmp_path, without_rebuild):
    site = aged.copy(tmp_path / "site")
    typed = "select * exclude (raw, raw_rest, raw_is_cut) from facts.missions_records order by batch_id, line"
    site.cli("expire", "--now", "2025-03-01")
    assert site.warehouse(typed) == aged.warehouse(typed)
    assert site.warehouse("select batch_id, count(raw_rest) from facts.missions_records group by 1 order by 1") == [
        (1, 0),
        (2, 9),
    ]
    assert site.warehouse("select reason, event_id, raw from facts.rejects") == [("invalid_value", None, None)]
    assert places_with(aged, "quarantined-text") and not places_with(site, "quarantined-text")


def test_entities_go_whole_with_their_repeats_and_leave_no_bytes(expired):
    site, result = expired
    assert stored_ids(site) == [
        f"{name}-{kind}" for name in ("late", "morning", "new") for kind in ("completed", "created")
    ] + ["slow-created", "slow-done"]
    # The first midnight, in any metric's zone, after the last event that went.
    assert result["sources"]["missions"]["sealed_before"] == "2024-01-12T05:00:00+00:00"
    assert site.warehouse("select batch_id, unaccounted from batch_quality order by 1") == [(1, 0), (2, 0)]
    assert places_with(site, "expiring-tenant") == set()


def test_a_full_refresh_and_a_redelivery_change_no_published_figure(aged, expired, tmp_path):
    site = expired[0].copy(tmp_path / "site")
    site.deliver("again.jsonl", [*OLD[:2], *mission("too-late", "failed", "2024-01-10")])
    run = site.run(THEN, "--full-refresh")
    assert run["landed"]["batches"][0]["rejected"] == {"beyond_retention": 4}
    assert (run["published"]["status"], run["published"]["changed_days"]) == ("published", 0)
    assert figures(site) == figures(aged)
    assert site.published("select numerator, denominator from mission_completion_rate_v1 where day = '2024-01-10'") == [
        (2, 3)
    ]
    assert places_with(site, "expiring-tenant") == set()
    site.cli("verify", "--no-rebuild")


@pytest.mark.slow
def test_when_every_event_and_the_old_history_have_expired_the_figures_still_stand(aged, expired, tmp_path):
    site = expired[0].copy(tmp_path / "site")
    assert site.json("expire", "--now", "2026-07-01")["releases"] == 1
    assert stored_ids(site) == []
    site.run("2026-07-01", "--full-refresh")
    assert figures(site) == figures(aged)
    assert sorted(path.name for path in (site.root / "published/releases").iterdir()) == ["2.json", "3.json"]
    assert aged.published("from metric_changes") and not site.published("from metric_changes")
    site.cli("verify", "--no-rebuild")


def test_events_wait_while_a_correction_is_unpublished(aged, tmp_path, without_rebuild):
    site = aged.copy(tmp_path / "site")
    site.cli("withdraw", 2, "--reason", "From staging.")
    assert "Run `countproof run`" in site.cli("expire", "--dry-run", "--now", THEN, expect=1).stdout
    site.cli("build", "--now", SECOND)
    assert "last release does not have" in site.cli("expire", "--now", THEN, expect=1).stdout
    assert stored_ids(site) == stored_ids(aged)


def test_expiry_is_overdue_until_it_has_run(aged, expired, tmp_path):
    site = aged.copy(tmp_path / "site")
    overdue = "select kind, round(overdue_days) from expiry_quality order by 1"
    site.cli("land", "--now", THEN)
    assert site.warehouse(overdue) == [("events", 1), ("quarantine", 711), ("raw", 401)]
    assert expired[0].warehouse(overdue) == [("events", 0), ("raw", 0)]


def test_periods_that_contradict_each_other_delete_nothing(site):
    site.edit("contracts/missions.yml", "events: 800 days", "events: 8 days")
    assert "retention-order" in site.cli("expire", expect=2).stderr


def test_a_later_event_of_an_expired_entity_neither_counts_again_nor_escapes_an_exclusion(site):
    old = mission("done", "completed", "2024-01-10") + mission("test", None, "2024-01-10", tenant_id="t-test")
    site.deliver("1.jsonl", old)
    site.run("2024-01-20")
    site.cli("expire", "--now", "2026-04-01")
    late = [event(f"late-{name}", "failed", name, "2026-04-02T09:00:00Z") for name in ("done", "test")]
    site.deliver("2.jsonl", late + mission("new", "completed", "2026-04-02"))
    site.run("2026-04-03")
    rate = site.published("select numerator, denominator from mission_completion_rate_v1 where day = '2026-04-02'")
    assert rate == [(1, 1)]
    kept_out = site.warehouse("select line, reason, field, raw from quarantine order by line")
    assert kept_out == [(line, "beyond_retention", "mission_id", None) for line in (1, 2)]

    (site.root / "ledger/key").unlink()
    assert "expired entities cannot be told" in site.cli("land", expect=2).output
