"""Uses, published models and exports, in one workspace with users' models and guarded fields."""

import csv
import hashlib
import json
from dataclasses import replace

import pyarrow.parquet as pq
import pytest
from harness import NIGHT, event, mission

from countproof.build.dbt import start_dbt
from countproof.build.plan import last_build
from countproof.errors import DefinitionError
from countproof.lifecycle.use import require_allowed_uses, require_impersonal
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace

USE = "operations-reporting"
EVENTS, RATE = "{{ ref('missions_events') }}", "{{ ref('mission_completion_rate', v=1) }}"
PUBLISH = "{{ config(meta={'publish': true}) }}"
FOR_USE = f"{{{{ config(meta={{'publish': true, 'use': '{USE}'}}) }}}}"
INCREMENTAL = "{{ config(materialized='incremental') }}"
#: Models that are not published, and the columns for which each would be refused if it were.
PRIVATE = {
    "renamed": (f"select mission_id, upper(worker) as who from {EVENTS}", {"who"}),
    "second_hand": ("select * from {{ ref('renamed') }}", {"who"}),
    "via_ephemeral": ("select * from {{ ref('inlined') }}", {"customer"}),
    "states": ("select * from {{ ref('mission_state') }}", {"tenant_id"}),
    "past": ("select * from {{ countproof.as_of('mission', 'now()', 'now()') }}", {"tenant_id"}),
    "leftovers": (f"select event_id, unknown_fields ->> 'a' as a, cost, note from {EVENTS}", {"a", "cost", "note"}),
    "files": ("select batch_id, path, records, status from {{ ref('batches') }}", {"path"}),
    "rejected": ("select reason, field, event_type, raw from {{ ref('quarantine') }}", {"field", "event_type", "raw"}),
    "reasons": ("select kind, reason from {{ source('facts', 'decisions') }}", {"reason"}),
    "stored": ("select event_id, worker__string as w from facts.missions_records", {"w"}),
    "from_seed": ("select tenant_id from {{ ref('test_tenants') }}", {"tenant_id"}),
    "hooked": (
        "{{ config(materialized='table', post_hook=\"update {{ this }} set x = 'b'\") }} select 'a' as x",
        {"x"},
    ),
    "growing": (f"{INCREMENTAL} select who as x from {{{{ ref('renamed') }}}}", {"x"}),
}


@pytest.fixture(scope="module")
def built(template, tmp_path_factory):
    site = template.copy(tmp_path_factory.mktemp("use") / "site")
    site.edit("contracts/missions.yml", f"allowed: [{USE}]", f"allowed: [{USE}, payroll]")
    site.edit("contracts/missions.yml", "pii: true, subject: true,", "pii: true, subject: true, uses: [payroll],")
    site.edit(
        "contracts/missions.yml",
        "\nfields:\n",
        "\nfields:\n  cost: {type: integer, sensitivity: restricted, access: [finance]}\n"
        "  note: {type: string, sensitivity: confidential}\n",
    )
    for name, (sql, _) in PRIVATE.items():
        site.write(f"models/{name}.sql", sql)
    site.write(
        "models/inlined.sql", f"{{{{ config(materialized='ephemeral') }}}} select tenant_id as customer from {EVENTS}"
    )
    site.write("models/good_days.sql", f"{PUBLISH} select day, value from {RATE} where value > 0")
    site.write("models/workers.sql", f"{FOR_USE} select count(distinct who) as workers from {{{{ ref('renamed') }}}}")
    started = event("s", "started", "m1", payload={"attempt": 1, "worker": "w-1"}, cost=-5, note="=1+1;@x")
    site.deliver("a.jsonl", [*mission("m1", "completed", tenant_id="t-1"), *mission("m2", "failed"), started])
    assert site.run()["published"]["release_id"] == 1
    return site


@pytest.fixture(scope="module")
def nodes(built):
    with (workspace := Workspace(built.root)).writing(), start_dbt(workspace) as dbt:
        return dbt.nodes


def refusals(built, nodes, name, **changes):
    try:
        require_allowed_uses(Workspace(built.root), [replace(n, **changes) if n.name == name else n for n in nodes])
    except DefinitionError as error:
        return [(fault.place.file, fault.code) for fault in error.faults]
    return []


@pytest.mark.parametrize(
    ("name", "changes", "code"),
    [
        ("second_hand", {"meta": {"use": "Worker Evaluation"}}, "use-prohibited"),
        ("good_days", {"meta": {"use": "marketing"}}, "use-not-allowed"),
        ("second_hand", {"meta": {"publish": True}}, "use-missing"),
        ("rejected", {"meta": {"publish": True}}, "use-missing"),
        ("good_days", {"kind": "exposure"}, "use-missing"),
        ("good_days", {"meta": {"publish": True}}, None),
        ("from_seed", {"meta": {"use": "worker-evaluation"}}, None),
    ],
)
def test_a_use_is_judged_by_every_source_up_the_lineage(built, nodes, name, changes, code):
    assert refusals(built, nodes, name, **changes) == ([(f"models/{name}.sql", code)] if code else [])


def faults_if_published(site, name, use=USE):
    workspace = Workspace(site.root)
    with open_warehouse(workspace) as database, pytest.raises(DefinitionError) as refused:
        own = last_build(database)["details"]["own_nodes"]
        own = [node | {"meta": {"publish": True, "use": use}} if node["name"] == name else node for node in own]
        require_impersonal(workspace, database, own)
    return refused.value.faults


@pytest.mark.parametrize("name", PRIVATE)
def test_a_published_model_cannot_carry_what_is_private(built, name):
    assert {fault.message.split("'")[1] for fault in faults_if_published(built, name)} == PRIVATE[name][1]


def test_a_table_named_without_ref_still_needs_a_use(built):
    assert "use-missing" in {fault.code for fault in faults_if_published(built, "stored", use=None)}


def test_counts_of_personal_values_are_published(built):
    assert built.published("select workers from workers") == [(1,)]


@pytest.mark.slow
def test_a_run_refuses_rows_that_earlier_sql_wrote_until_a_full_refresh(built, tmp_path):
    site = built.copy(tmp_path / "site")
    site.write("models/growing.sql", FOR_USE + PRIVATE["growing"][0])
    site.write("models/renamed.sql", f"select distinct 'm' as mission_id, 'none' as who from {EVENTS}")
    assert "missions.worker" in site.cli("run", "--now", NIGHT, expect=2).stderr
    assert "missions.worker" in site.cli("publish", "--now", NIGHT, expect=2).stderr
    assert site.published("select max(release_id) from releases") == [(1,)]
    site.run(NIGHT, "--full-refresh")
    assert site.published("from growing") == [("none",)]


def test_a_run_refuses_a_prohibited_use_before_it_builds(built, tmp_path):
    site = built.copy(tmp_path / "site")
    site.write("models/ranking.sql", "{{ config(meta={'use': 'worker-evaluation'}) }} from {{ ref('renamed') }}")
    assert "models/ranking.sql:1: use-prohibited" in site.cli("run", expect=2).stderr
    assert site.warehouse("select count(*) from duckdb_views() where view_name = 'ranking'") == [(0,)]


def export(site, relation, output, *options, use=USE):
    return site.json("export", relation, "--use", use, "--output", output, *options)


def test_a_metric_leaves_with_a_manifest_and_an_entry_in_the_log(built, tmp_path):
    export(built, "mission_completion_rate_v1", file := tmp_path / "rate.parquet")
    row = pq.read_table(file).to_pylist()[0]
    assert (str(row["day"]), row["numerator"], row["denominator"], row["release_id"]) == ("2026-08-03", 1, 2, 1)
    manifest = json.loads((tmp_path / "rate.parquet.manifest.json").read_text())
    sha256 = hashlib.sha256(file.read_bytes()).hexdigest()
    assert (manifest["sha256"], manifest["use"], manifest["release_id"], manifest["rows"]) == (sha256, USE, 1, 2)
    assert manifest["contracts"]["missions"]["events"]["mission.completed"] == ["2.0.0", "3.0.0"]
    assert built.warehouse(f"select sha256, personal_fields from facts.exports where path = '{file}'") == [
        (sha256, "[]")
    ]
    assert len(list(tmp_path.iterdir())) == 2


def test_guarded_fields_leave_only_for_their_use_or_scope(built, tmp_path):
    plain = export(built, "missions_events", tmp_path / "a.csv")
    assert plain["left_out"].keys() == {"tenant_id", "worker", "cost", "unknown_fields"}
    assert "w-1" not in (tmp_path / "a.csv").read_text()
    assert "cost" in export(built, "missions_events", tmp_path / "a.csv", "--scope", "hr")["left_out"]

    full = export(built, "missions_events", file := tmp_path / "b.csv", "--scope", "finance", use="payroll")
    assert (full["left_out"].keys(), full["personal_fields"]) == ({"tenant_id", "unknown_fields"}, ["missions.worker"])
    row = next(row for row in csv.DictReader(file.read_text().splitlines()) if row["event_id"] == "s")
    assert (row["worker"], row["cost"], row["note"]) == ("w-1", "-5", "'=1+1;@x")
    assert file.stat().st_mode & 0o777 == 0o600


def test_an_export_follows_a_field_through_users_models(built, tmp_path):
    assert export(built, "second_hand", tmp_path / "a.parquet")["columns"] == ["mission_id"]
    assert export(built, "second_hand", tmp_path / "a.parquet", use="payroll")["columns"] == ["mission_id", "who"]


@pytest.mark.parametrize(
    ("relation", "use", "output", "message"),
    [
        ("missions_created_v1", "worker-evaluation", "a.csv", "prohibits"),
        ("good_days", "marketing", "a.csv", "does not allow"),
        ("metric_changes", "marketing", "a.csv", "does not allow"),
        ("second_hand", " ", "a.csv", "--use is empty"),
        ("mission_events", USE, "a.csv", "missions_events"),
        ("facts.rejects", USE, "a.csv", "no metric or model"),
        ("missions_created_v1_ledger", USE, "a.csv", "only checked figures"),
        ("via_ephemeral", USE, "a.csv", "Every column"),
        ("missions_events", USE, "a.xlsx", ".parquet or .csv"),
        ("missions_events", USE, "published/a.csv", "countproof's own"),
    ],
)
def test_a_refused_export_writes_nothing(built, relation, use, output, message):
    result = built.cli("export", relation, "--use", use, "--output", built.root / output, expect=2)
    assert message in result.stderr
    assert not (built.root / output).exists()


@pytest.mark.slow
def test_only_checked_figures_leave_while_a_release_is_blocked(built, tmp_path):
    site = built.copy(tmp_path / "site")
    site.deliver("b.jsonl", [*mission("m3", "failed"), *["broken"] * 20])
    site.run(expect=1)
    export(site, "mission_completion_rate_v1", tmp_path / "a.parquet")
    assert pq.read_table(tmp_path / "a.parquet")["denominator"][0].as_py() == 2
    assert export(site, "missions_events", tmp_path / "b.csv")["release_id"] is None
    refused = site.cli("export", "states", "--use", USE, "--output", tmp_path / "c.csv", expect=2)
    assert "not passed the checks" in refused.stderr
