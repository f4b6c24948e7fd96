"""Backups that must be refused, and commands that are killed."""

import itertools
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import NIGHT, mission
from lifecycle.search import places_with

from countproof.errors import CountproofError
from countproof.lifecycle.pending import finish_pending
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace

MARKER = "zq7xk41marker"
RECORDS = "select batch_id, line, event_id, raw is null from facts.missions_records order by all"


@pytest.fixture(scope="module")
def backed_up(template, tmp_path_factory):
    site = template.copy(tmp_path_factory.mktemp("backed-up") / "site")
    site.deliver("1.jsonl", [*mission("a", "completed", tenant_id=MARKER), *mission("b", "failed")])
    site.run()
    site.cli("backup", site.root.parent / "backup")
    site.deliver("2.jsonl", mission("c", "completed"))
    site.run("2026-10-01")
    return site


@pytest.fixture
def copied(backed_up, tmp_path):
    return backed_up.copy(tmp_path / "site"), Path(
        shutil.copytree(backed_up.root.parent / "backup", tmp_path / "backup")
    )


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def restate(backup, **changes):
    (backup / "backup.json").write_text(json.dumps(json.loads((backup / "backup.json").read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda site, backup: flip(backup / "warehouse.duckdb"), "does not match its checksum"),
        (lambda site, backup: flip(backup / "published/metrics.duckdb"), "does not match its checksum"),
        (lambda site, backup: (backup / "published/releases/1.json").unlink(), "is missing"),
        (lambda site, backup: (backup / "backup.json").unlink(), "not finished"),
        (lambda site, backup: os.truncate(backup / "backup.json", 40), "is damaged"),
        (lambda site, backup: restate(backup, files={"warehouse.duckdb": "", "notes.txt": ""}), "is damaged"),
        (lambda site, backup: restate(backup, format=99), "newer countproof"),
        (lambda site, backup: restate(backup, erasures=["20260801-0"]), "lacks 1 of the erasures"),
        (lambda site, backup: shutil.rmtree(site.root / "ledger"), "ledger is missing"),
        (lambda site, backup: site.write("ledger/key", b"k" * 32), "not the ledger of the workspace"),
    ],
)
def test_a_damaged_backup_or_a_wrong_ledger_is_refused_and_changes_nothing(copied, damage, message):
    site, backup = copied
    damage(site, backup)
    before = {path: path.read_bytes() for path in site.root.rglob("*") if path.is_file() and path.suffix != ".lock"}
    assert message in site.cli("restore", backup, expect=2).stderr
    assert {
        path: path.read_bytes() for path in site.root.rglob("*") if path.is_file() and path.suffix != ".lock"
    } == before


def test_a_backup_has_no_ledger_is_private_and_never_overwrites(copied):
    site, backup = copied
    assert sorted(path.name for path in backup.iterdir()) == ["backup.json", "published", "warehouse.duckdb"]
    assert backup.stat().st_mode & 0o77 == 0
    assert "not an empty folder" in site.cli("backup", backup, expect=2).stderr
    assert "Choose one elsewhere" in site.cli("backup", site.root / "published/copy", expect=2).stderr


def test_a_figure_that_a_restore_takes_back_is_reported_against_what_analysts_last_saw(copied):
    site, backup = copied
    site.write("data/warehouse.duckdb", b"Not a database any more.")
    (site.root / "inbox/missions/2.jsonl").unlink()
    site.cli("restore", backup, "--now", NIGHT)
    assert site.published("select max(release_id) from releases") == [(2,)]
    site.run("2026-10-01")
    assert site.published(
        "select release_id, old_numerator, old_denominator, numerator, denominator, causes from metric_changes "
        "where metric = 'mission_completion_rate' and version = 1 order by 1"
    ) == [(2, 1, 2, 2, 3, "new_events"), (3, 2, 3, 1, 2, "restore")]


def killed(site, arguments, step):
    """Run a command in a child that is killed just before it renames or removes a file for the nth time."""
    if child := os.fork():
        return os.WIFSIGNALED(os.waitpid(child, 0)[1])
    steps = itertools.count()

    def fatal(function):
        return lambda *args, **options: (
            os.kill(os.getpid(), signal.SIGKILL) if next(steps) == step else function(*args, **options)
        )

    try:
        Path.replace, Path.unlink = fatal(Path.replace), fatal(Path.unlink)
        site.cli(*arguments)
    finally:
        os._exit(0)


def job(name, site, backup):
    """A command, and the records that it must leave."""
    b, c = [(1, 3, "b-created"), (1, 4, "b-failed")], [(2, 1, "c-created"), (2, 2, "c-completed")]
    erase = "erase", "tenant_id", MARKER, "--reason", "Asked."
    if name == "erase":
        return erase, [(*row, False) for row in b + c]
    if name == "expire":
        return ("expire", "--now", "2028-11-01"), [(*row, True) for row in c]
    site.cli(*erase)
    return ("restore", backup), [(*row, False) for row in b]


def kill_at(steps, name, site, backup, folder):
    """For each kill, whether the job was finished afterwards. Otherwise it must not have begun."""
    arguments, after = job(name, site, backup)
    before, outcomes = site.warehouse(RECORDS), []
    for step in steps:
        victim = site.copy(folder / f"kill-{step}")
        if not killed(victim, arguments, step):
            break
        if has_begun := (victim.root / "data/unfinished.json").exists():
            with pytest.raises(CountproofError, match="has not finished"), open_warehouse(Workspace(victim.root)):
                pass
        finish_pending(Workspace(victim.root))
        outcomes.append(victim.warehouse(RECORDS) == after)
        if outcomes[-1]:
            assert places_with(victim, MARKER) == set()
            assert len(list(victim.root.glob("ledger/receipts/*.json"))) == (name != "expire")
        else:
            assert victim.warehouse(RECORDS) == before
            assert not has_begun or (name == "erase" and not list(victim.root.glob("ledger/entries/*.json")))
        shutil.rmtree(victim.root)
    return outcomes


@pytest.mark.parametrize("name", ["erase", "expire", "restore"])
def test_a_command_that_is_killed_half_way_is_finished(name, copied, tmp_path, without_rebuild):
    assert kill_at([6], name, *copied, tmp_path) == [True]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["erase", "expire", "restore"])
def test_a_kill_at_any_step_leaves_the_job_either_not_begun_or_finished(name, copied, tmp_path, without_rebuild):
    outcomes = kill_at(itertools.count(), name, *copied, tmp_path)
    assert outcomes == sorted(outcomes) and sum(outcomes) > 5


@pytest.mark.slow
def test_even_a_query_finishes_a_killed_erasure_and_builds_the_models(copied):
    site, backup = copied
    assert killed(site, job("erase", site, backup)[0], 6)
    counted = site.cli("query", "--warehouse", "select count(*) as events from missions_events", "--format", "json")
    assert json.loads(counted.stdout) == [{"events": 4}]
