import shutil
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from corrections.support import allow_floods, decide, every_file, tamper

from countproof.landing import digests
from countproof.warehouse.database import connect

RECORDS = "facts.missions_records"
PUBLISHED = "published/metrics.duckdb"


def difference(site):
    return site.json("verify", expect=1)["difference"]


def statuses(site):
    return {proof["name"]: proof["status"] for proof in site.json("verify")["proofs"]}


def tamper_lawfully(site, relation, sql):
    """Change stored rows and their digests together."""
    path = site.root / "data/warehouse.duckdb"
    with connect(path, read_only=False) as database, digests.amending(database, relation, "true"):
        database.execute(sql)


def test_pending_batches_decisions_and_a_new_contract_raise_no_alarm(blocked):
    allow_floods(blocked)
    blocked.edit("contracts/missions.yml", "fields:\n", "fields:\n  region: {type: string}\n")
    decide(blocked, "replay")
    decide(blocked, "withdraw", 2)
    before = every_file(blocked)
    found = statuses(blocked)
    assert found.pop("files") == "unproved"
    assert set(found.values()) == {"holds"}
    assert every_file(blocked) == before


@pytest.mark.slow
def test_expired_history_and_a_restore_raise_no_alarm(blocked, tmp_path):
    blocked.edit(
        "contracts/missions.yml",
        "quarantine: 90 days, raw: 400 days, events: 800 days",
        "events: 30 days, published: 30 days",
    )
    blocked.cli("expire", "--now", "2026-09-20", expect=1)  # The events wait for a release; the history goes.
    assert not (blocked.root / "published/releases/1.json").exists()
    assert blocked.json("verify", "--no-rebuild")["difference"] is None

    blocked.cli("backup", tmp_path / "backup")
    decide(blocked, "withdraw", 4)
    blocked.run("2026-09-21")
    blocked.cli("restore", tmp_path / "backup")
    assert blocked.json("verify", "--no-rebuild")["difference"] is None
    assert blocked.json("rollback", 2)["release_id"] == 4
    assert {proof["status"] for proof in blocked.json("verify", "--no-rebuild")["proofs"][2:5]} == {"holds"}


@pytest.mark.slow
def test_an_erasure_and_an_expiry_raise_no_alarm(night):
    decide(night, "erase", "tenant_id", "t-c")
    night.cli("expire", "--now", "2027-10-01")
    assert night.warehouse(f"select count(*), count(raw) from {RECORDS}") == [(8, 0)]
    assert "differs" not in statuses(night).values()


@pytest.mark.parametrize(
    ("sql", "place"),
    [
        (f"update {RECORDS} set raw_rest = replace(raw_rest, 'failed', 'ended') where line = 6", "Batch 1, line 6:"),
        (f"update {RECORDS} set tenant_id__string = 't-test' where event_id = 'e-created'", "Batch 2, line 2:"),
        (f"update {RECORDS} set occurred_at = occurred_at + interval 1 microsecond where line = 4", "Batch 1, line 4:"),
        (f"update {RECORDS} set replayed__boolean = false where line = 5", "Batch 1, line 5:"),
        (f"update {RECORDS} set worker__string = result__string, result__string = null", "Batch 1:"),
        (f"delete from {RECORDS} where line = 7", "Batch 1, line 7:"),
        (f"drop table {RECORDS}", "Batch 1"),
        ("update facts.rejects set reason = 'wrong_type' where line = 8", "Batch 1, line 8:"),
        ("update facts.batches set records = 4 where batch_id = 2", "Batch 2: 4 records landed, and 3"),
        ("update facts.batches set sha256 = 'other' where batch_id = 2", "Batch 2: its sha256"),
    ],
)
def test_a_changed_record_is_caught_when_its_file_has_gone(night, sql, place):
    shutil.rmtree(night.root / "inbox")
    tamper(night, sql)
    assert difference(night).startswith(place)


def test_a_text_changed_with_its_digest_is_caught_by_its_file(night):
    tamper_lawfully(night, RECORDS, f"update {RECORDS} set raw_rest = raw_rest || ' ' where line = 6")
    assert difference(night).startswith("Batch 1, line 6: the stored text is not its file's")


def test_a_value_changed_with_its_digest_is_caught_by_the_rebuild(night):
    tamper_lawfully(night, RECORDS, f"update {RECORDS} set tenant_id__string = 't-test' where line = 5")
    assert difference(night).startswith(
        "mission_cohort_completion_rate_v1 2026-08-03: the denominator is 5 in release 1 and 4 in the rebuild"
    )


def test_a_changed_figure_is_caught_in_the_published_file(night):
    tamper(night, "update mission_completion_rate_v1 set numerator = 4 where day = '2026-08-03'", PUBLISHED)
    assert difference(night).startswith(
        f"mission_completion_rate_v1 2026-08-03: the numerator is 4 in {PUBLISHED} and 3"
    )
    night.write(PUBLISHED, "not a database")
    assert "cannot be opened" in difference(night)


def test_a_changed_figure_is_caught_in_the_history(night):
    tamper(night, "update facts.published_rows set denominator = 9 where version = 2 and dimensions is not null")
    assert difference(night).startswith(
        'mission_completion_rate_v2_detail 2026-08-03 {"mission_type":"survey"}: the denominator is 4'
    )


def test_a_changed_missing_or_added_manifest_is_caught(blocked):
    blocked.edit("published/releases/1.json", '"records": 10', '"records": 11')
    assert difference(blocked).startswith("published/releases/1.json has been changed")
    (blocked.root / "published/releases/1.json").unlink()
    assert difference(blocked).startswith("published/releases/1.json is missing")
    blocked.write("published/releases/7.json", "{}")
    assert difference(blocked).startswith("published/releases/7.json is of a release that")


def test_a_digest_ignores_order_null_columns_and_how_rows_are_fetched(monkeypatch):
    moment = datetime(2026, 8, 3, tzinfo=UTC)
    rows = [{"batch_id": 1 + n // 9, "line": n, "text": "é" * n, "at": moment, "x": n / 3} for n in range(1, 13)]
    table = pa.Table.from_pylist(rows)
    monkeypatch.setattr(digests, "_PIECE", 5)
    with connect() as database, database.view("sample", table):
        database.execute(
            "create schema facts; create table stored as select *, null::date as added from sample limit 0"
        )
        database.execute(
            "create table facts.digests (relation text, batch_id int8, records int8, total int8, by_line int8)"
        )
        with digests.amending(database, "stored", "true"):
            database.execute("insert into stored by name from sample order by line desc")
        assert digests.recorded_digests(database, "stored") == digests.digests_of([table])
