"""Two workspaces get the same files and commands, one on DuckDB and one on Spark."""

import gzip
import random
from collections import Counter
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from harness import event, statuses
from random_events import MORE_METRICS, published_figures, random_nights

pytestmark = pytest.mark.slow

#: Models of the user's own. On Spark, they hold what Spark makes of the product's views.
COPIES = {
    "outcomes_copy": "select batch_id, line, event_id, outcome, reason, field from {{ ref('record_outcomes') }}",
    "state_copy": "select * from {{ ref('mission_state') }}",
    "history_copy": "select * from {{ ref('mission_history') }}",
    "snapshots_copy": "select * from {{ ref('mission_snapshots') }} where snapshot_date < date '2026-03-09'",
    "figures_copy": "select day, numerator, denominator from {{ ref('slow_missions', v=1) }}",
}
RELATIONS = ("record_outcomes", "quarantine", "conflicts", "missions_events", "mission_state", "mission_history")
RELATIONS += ("mission_snapshots", "batches", "batch_quality", "entity_quality", "started_log", *COPIES)


class Twins:
    def __init__(self, template, folder):
        self.duck, self.spark = template.copy(folder / "duck"), template.copy(folder / "on spark's side")
        self.spark.edit("profiles.yml", "target: duckdb", "target: spark")

    def each(self, method, *arguments, **options):
        return [getattr(site, method)(*arguments, **options) for site in (self.duck, self.spark)]

    def run(self, now):
        duck, spark = self.each("run", now.isoformat())
        assert statuses(spark) == statuses(duck)
        assert (spark["landed"], spark["outcomes"]) == (duck["landed"], duck["outcomes"])
        for relation in RELATIONS:
            expected, found = map(Counter, self.each("warehouse", f"from {relation}"))
            assert found == expected, relation
        assert published_figures(self.spark) == published_figures(self.duck)
        expected, found = map(Counter, self.each("published", "from metric_changes"))
        assert found == expected
        return spark

    def stored(self):
        """Each Parquet file in the storage, listed or not."""
        return set((self.spark.root / "data/spark").rglob("*.parquet"))

    def holding(self, text):
        return [file for file in self.stored() if text in repr(pq.ParquetFile(file).read().to_pylist())]


def test_nights_with_corrections_and_an_erasure_give_the_same_rows(template, tmp_path, cluster):
    twins = Twins(template, tmp_path)
    twins.each("write", "contracts/missions.yml", (template.root / "contracts/missions.yml").read_text() + MORE_METRICS)
    for name, sql in COPIES.items():
        twins.each("write", f"models/{name}.sql", f"{{{{ config(materialized='table') }}}}\n{sql}\n")
    twins.each(
        "write",
        "models/started_log.sql",
        "{{ config(materialized='incremental') }}\n"
        "select batch_id, line, worker from {{ ref('missions_events') }} where event_type = 'mission.started'\n"
        "{% if is_incremental() %}and batch_id > (select max(batch_id) from {{ this }}){% endif %}\n",
    )
    twins.each(
        "write",
        "models/states.sql",
        "{{ config(meta={'publish': true, 'use': 'operations-reporting'}) }}\n"
        "select state, count(*) as missions from {{ ref('mission_state') }} group by state\n",
    )
    for check in ("quarantine_rate", "conflict_rate", "file_refused"):
        twins.each("cli", "waive", check, "--until", "2030-01-01", "--reason", "Random events", "--now", "2026-03-01")
    (first, one), (second, two), (third, three), (last, four) = random_nights(random.Random(7), nights=4)
    subject = [event(f"s-{kind}", kind, "m-secret", "2026-03-02T09:00:00Z") for kind in ("created", "completed")]
    subject[0]["tenant_id"] = "tenant-secret"

    twins.each("deliver", "1-a.jsonl", [*one[:9], "", "{broken", *one[9:], *subject])
    twins.each("deliver", "1-b copy.jsonl", [*one[:9], "", "{broken", *one[9:], *subject])
    whole = gzip.compress((twins.duck.root / "inbox/missions/1-a.jsonl").read_bytes() * 60, mtime=0)
    twins.each("write", "inbox/missions/1-c.jsonl.gz", whole[:-20])
    landed = twins.run(first)["landed"]
    assert [(batch["batch_id"], bool(batch["refusal"])) for batch in landed["batches"]] == [(1, False), (2, True)]
    assert twins.spark.warehouse("select line from quarantine where reason = 'malformed_record'") == [(11,)]

    facts = {file for file in twins.stored() if "facts" in file.parts or "mission_changes" in file.parts}
    twins.each("deliver", "2-a.jsonl", two[::2])
    twins.each("deliver", "2-b.jsonl", two[1::2])
    assert twins.run(second)["built"]["why_whole"] is None
    assert facts < twins.stored(), "A night adds files, and rewrites none."
    assert {"duplicate", "conflict", "quarantined"} < {
        row[0] for row in twins.spark.warehouse("select outcome from outcomes_copy")
    }

    options = ("--reason", "Test", "--now", (second + timedelta(hours=1)).isoformat())
    [(event_id, batch, line)] = twins.duck.warehouse(
        "select event_id, batch_id, line from conflicts where batch_id <> 4 order by all limit 1"
    )
    twins.each("cli", "resolve", event_id, "--keep", f"{batch}:{line}", *options)
    twins.each("cli", "withdraw", 4, *options)
    twins.each("edit", "contracts/missions.yml", "repair, audit]", "repair, audit, rescue]")
    duck, spark = twins.each("json", "replay", *options)
    assert spark["admitted"] == duck["admitted"] > 0
    twins.each("deliver", "3.jsonl", three)
    twins.run(third)

    assert twins.holding("tenant-secret") and twins.holding("m-secret")
    duck, spark = twins.each(
        "json", "erase", "tenant_id", "tenant-secret", "--reason", "Request", "--now", third.isoformat()
    )
    assert spark["records"] == duck["records"] == {"missions": {"valid": 2}}
    assert not twins.holding("tenant-secret") and not twins.holding("m-secret")
    again = event("s-again", "created", "m-other", "2026-03-02T09:00:00Z", tenant_id="tenant-secret")
    twins.each("deliver", "4.jsonl", [*four, again, event("s-late", "started", "m-secret", "2026-03-02T09:30:00Z")])
    assert twins.run(last)["outcomes"]["erased"] == 2
    assert not twins.holding("tenant-secret") and not twins.holding("m-secret")

    for question in (
        ("explain", "mission_completion_rate_v1", "2026-03-04"),
        ("query", "--warehouse", "from mission_as_of('2026-03-09', '2026-04-01') order by all"),
        ("query", "from states order by all"),
        ("lateness",),
    ):
        duck, spark = twins.each("json", *question)
        assert spark == duck, question
    duck, spark = twins.each("json", "status", "--now", last.isoformat())
    assert spark["quarantine"] == duck["quarantine"] and spark["conflicts"] == duck["conflicts"]
    before = twins.stored()
    assert "differs" not in twins.spark.cli("verify").output.lower()
    assert twins.stored() == before


ORDERS = r"""
source: orders
owner: Sales
purpose: Count orders.
retention: {quarantine: 10 days, raw: 20 days, events: 60 days}
unknown_fields: retain
envelope: {event_id: [shop, id], event_type: type, occurred_at: at}
fields:
  order: {type: integer}
  note: {type: string}
  total: {type: number}
  box: {type: object, properties: {size: {type: integer}, "it's": {type: string}}}
events:
  placed: {version: 1.0.0}
  'can\''t pay': {version: 1.0.0}
entities:
  sale: {key: order, states: {placed: open, 'can\''t pay': lost}, terminal: [lost]}
metrics:
  totals: {kind: sum, value: total, events: [placed], timezone: Asia/Kathmandu}
  lost: {kind: ratio, entity: sale, cohort: terminal, outcome: first, numerator: [lost]}
  sums:
    kind: sum
    value: >-
      box.size / 7 + box.size % 3 + length("order") + abs(-box.size) * 10 + floor(total) + ceil(total)
      + length(note || 'é') * 100
      + cast(note like '%\_' as int) * 1000 + cast(upper(note) = 'A\B' as int) * 10000 + extract(hour from occurred_at)
      + case when starts_with(note, 'it''') then 0.5 else greatest(total, null) end + length(concat(note, null))
    exclude:
      odd: note in ('${x}', '{{ y }}') or occurred_at < '2026-03-01 06:00:00+05'
"""


def test_a_moved_workspace_keeps_its_figures_and_expires_alike(template, tmp_path, one_process):
    duck = template.copy(tmp_path / "duck")
    for name in ("missions.yml", "history.json"):
        (duck.root / "contracts" / name).unlink()
    duck.write("contracts/orders.yml", ORDERS)
    duck.set_check("validity", "quarantine_rate", action="alert")
    notes, totals = (
        ["a\\b", "it's", "${x}", "x_", "é€😀", None],
        [0.1, 2.675, -1.5, 1e15 + 0.5, 123456.123456789, 1e-10],
    )

    def orders(day, start):
        for number in range(start, start + 12):
            fields = {"order": number, "note": notes[number % 6], "total": totals[number // 2 % 6], "rank": number % 2}
            about = {"shop": "a", "at": f"{day}T{number % 24:02}:20:00Z", "box": {"size": number, "it's": "x"}}
            yield {"id": number, "type": "placed", **about, **fields, "other": {"deep": [number]}}
            yield {"id": -number, "type": "can\\'t pay", **about, "order": number}
        yield {"id": start, "type": "unheard of"}

    duck.deliver("1.jsonl", orders("2026-03-01", 1), "orders")
    duck.run("2026-03-02")
    figures, release = published_figures(duck), duck.published("select max(release_id) from releases")
    spark = duck.copy(tmp_path / "spark")
    spark.edit("profiles.yml", "storage: data/spark", f"storage: file://{tmp_path}/shared store")

    assert "countproof move --target spark" in spark.cli("run", "--target", "spark", expect=2).output
    moved = spark.json("move", "--target", "spark", "--now", "2026-03-02")
    assert (moved["rows"], moved["notes"]) == (25, [])
    assert spark.warehouse("select count(*) from duckdb_tables() where table_name like 'orders%'") == [(0,)]
    assert spark.run("2026-03-02")["published"]["status"] == "unchanged"
    assert (published_figures(spark), spark.published("select max(release_id) from releases")) == (figures, release)

    for site in (duck, spark):
        site.edit("contracts/orders.yml", "  note:", "  rank: {type: integer}\n  note:")
        site.deliver("2.jsonl", [*orders("2026-03-01", 10), *orders("2026-05-20", 30)], "orders")
        site.run("2026-05-21")
    assert published_figures(spark) == published_figures(duck)
    previews = [
        site.json("withdraw", 2, "--reason", "Try", "--dry-run", "--now", "2026-05-21") for site in (duck, spark)
    ]
    assert previews[1]["moves"] == previews[0]["moves"] != []
    expired = [site.json("expire", "--now", "2026-05-22")["sources"] for site in (duck, spark)]
    assert expired[1] == expired[0] and expired[0]["orders"]["events"] > 0
    for site in (duck, spark):
        site.run("2026-05-23")
    assert published_figures(spark) == published_figures(duck)
    for relation in ("record_outcomes", "orders_events", "sale_state", "quarantine"):
        assert sorted(map(repr, spark.warehouse(f"from {relation}"))) == sorted(
            map(repr, duck.warehouse(f"from {relation}"))
        )
    stored = [pq.read_table(file) for file in (tmp_path / "shared store/facts").rglob("*.parquet")]
    assert sum(map(len, stored)) == sum(
        duck.warehouse(f"select count(*) from facts.{name}")[0][0] for name in ("orders_records", "rejects")
    )
