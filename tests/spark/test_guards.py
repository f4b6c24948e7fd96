"""What is refused before Spark starts, and how the storage is kept. None of it needs Java."""

import pytest
from harness import NIGHT, Site, mission

from countproof.build.portable import NotPortable, for_spark


@pytest.fixture
def on_spark(site):
    site.cli("land", "--target", "spark", "--now", NIGHT)
    return site


def test_records_in_duckdb_are_not_left_behind_by_a_spark_target(site):
    site.deliver("1.jsonl", mission("m1", "completed"))
    site.cli("land", "--now", NIGHT)
    assert "countproof move --target spark" in site.cli("land", "--target", "spark", expect=2).output
    assert not (site.root / "data/spark").exists()


def test_a_workspace_on_spark_is_not_written_by_a_duckdb_target(on_spark):
    assert "has been moved to Spark" in on_spark.cli("land", "--target", "duckdb", expect=2).output
    assert "on Spark already" in on_spark.cli("move").output


def test_a_folder_with_other_files_is_not_taken_as_storage(site, tmp_path):
    kept = Site(tmp_path).write("theirs/notes.txt", "mine")
    site.edit("profiles.yml", "storage: data/spark", f"storage: {kept.parent}")
    assert "is not empty" in site.cli("land", "--target", "spark", expect=2).output
    assert list(kept.parent.iterdir()) == [kept]


def test_storage_is_not_put_where_the_workspace_is_shared(site):
    site.edit("profiles.yml", "storage: data/spark", "storage: published/spark")
    assert "would not be private" in site.cli("land", "--target", "spark", expect=2).output


def test_a_storage_path_that_spark_would_read_as_a_pattern_is_refused(template, tmp_path):
    assert "as a pattern" in template.copy(tmp_path / "a[1]").cli("land", "--target", "spark", expect=2).output


def test_a_copy_of_a_workspace_does_not_write_to_the_storage_of_the_original(site, tmp_path):
    site.edit("profiles.yml", "storage: data/spark", f"storage: {tmp_path}/store")
    site.cli("land", "--target", "spark")
    assert f"belongs to the workspace at {site.root}" in site.copy(tmp_path / "copy").cli("land", expect=2).output


def test_a_copy_with_its_storage_inside_uses_its_own(on_spark, tmp_path):
    copy = on_spark.copy(tmp_path / "copy")
    copy.cli("land")
    assert copy.warehouse("select url from facts.storage") == [(str(copy.root / "data/spark"),)]


def test_a_lost_warehouse_file_does_not_cost_the_storage(on_spark):
    (on_spark.root / "data/warehouse.duckdb").unlink()
    assert "put back that folder's warehouse" in on_spark.cli("land", "--target", "spark", expect=2).output


def test_a_backup_that_would_lack_the_records_is_refused(on_spark, tmp_path):
    assert "Copy that folder" in on_spark.cli("backup", tmp_path / "backup", expect=2).output
    assert not (tmp_path / "backup").exists()


@pytest.mark.parametrize("sql", ["round(x, 2)", "cast(x as int)", "dayofweek(occurred_at)", "x[1]", "x // 2", "f(x)"])
def test_sql_that_may_mean_something_else_on_spark_is_not_translated(sql):
    with pytest.raises(NotPortable):
        for_spark(sql)


def test_a_metric_that_may_differ_on_spark_stops_a_move_with_its_place(site):
    site.edit("contracts/missions.yml", "duration_ms / 1000.0", "round(duration_ms / 1000.0)")
    output = site.cli("move", "--target", "spark", expect=2).output
    assert "contracts/missions.yml:" in output and "not-portable: mission_duration_seconds_v1 has `round(" in output
    assert site.warehouse("from facts.storage") == []
