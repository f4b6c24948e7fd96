import shlex
import subprocess
import sys

from corrections.support import decide
from harness import bare_site, event, mission

from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace


def test_a_new_workspace_is_told_to_run(tmp_path):
    site = bare_site(tmp_path / "new")
    assert site.cli("status").stdout.splitlines()[-1].split() == ["Next", "countproof", "run"]
    assert not (site.root / "data/warehouse.duckdb").exists()


def test_the_quarantine_shows_before_any_build(site):
    for path in (site.root / "data").glob("warehouse.*"):
        path.unlink()
    site.deliver("1.jsonl", [event(name, "started", "m", payload={"attempt": "1"}) for name in "ab"])
    site.cli("land")
    status = site.json("status")
    assert status["stale"] == ["Nothing has been built yet"]
    assert [(group["reason"], group["records"]) for group in status["quarantine"]] == [("wrong_type", 2)]


def test_it_groups_the_quarantine_and_names_conflicts_and_deprecated_use(first_night):
    status = first_night.json("status")
    assert (status["release"]["release_id"], status["is_blocked"], status["stale"]) == (1, False, [])
    assert [tuple(group.values())[1:6] for group in status["quarantine"]] == [
        ("future_timestamp", "occurred_at", "mission-service", 1, 1),
        ("invalid_value", "payload.error_code", "mission-service", 1, 1),
        ("malformed_record", None, None, None, 1),
    ]
    assert (status["problems"][0]["check"], status["problems"][0]["effect"]) == ("event_type_loss", "degrade")
    assert [tuple(item.values())[1:5] for item in status["conflicts"]] == [("a-completed", "event_type", "1:2", "2:1")]
    assert [tuple(use.values())[1:] for use in status["deprecated"]] == [
        ("old-app", "mission.completed", 2, None, 1, "2026-08-04")
    ]


def test_the_commands_that_it_prints_can_be_run(blocked):
    lines = [line.split("countproof ", 1)[-1] for line in blocked.cli("status", expect=1).stdout.splitlines()]
    commands = [line for line in lines if line.endswith("--reason '...'")]
    assert {"withdraw 4 --reason '...'", "resolve a-completed --keep 2:1 --reason '...'"} < set(commands)
    for command in commands:
        blocked.cli(*shlex.split(command))


def test_it_lists_what_the_release_does_not_reflect(night):
    decide(night, "withdraw", 1)
    night.deliver("3.jsonl", mission("f", None))
    night.cli("land")
    night.write("contracts/missions.yml", "source: [not even YAML")
    status = night.json("status")
    assert status["stale"] == [
        "Batch 3 has landed since the last build",
        "A contract, a model or a seed has changed since the last build",
    ]
    assert [entry["what"] for entry in status["pending_decisions"]] == ["withdraw batch 1"]
    assert status["quarantine"] == []


def test_during_a_run_it_says_so_and_gives_the_published_release(night):
    release = night.json("status")["release"]
    with open_warehouse(Workspace(night.root), write=True):
        status, text = night.json("status"), night.cli("status").stdout
    assert (status["is_running"], status["release"], release["release_id"]) == (True, release, 1)
    assert [line.split()[0] for line in text.splitlines()] == ["Running", "Release", "Next"]
    assert not night.json("status")["is_running"]


def test_during_the_first_run_it_has_no_release_to_give(site):
    with open_warehouse(Workspace(site.root), write=True):
        assert site.cli("status").stdout.splitlines()[1].split() == ["Release", "None", "yet."]


def test_it_imports_nothing_heavy(first_night):
    command = [sys.executable, "-X", "importtime", "-m", "countproof", "status", "--project-dir", first_night.root]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "duckdb" in imported
    assert not imported & {"dbt", "pandas", "pyarrow", "numpy", "great_expectations", "countproof.contracts.load"}
