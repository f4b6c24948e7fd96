"""What a run must not do again for each step or each metric."""

from harness import NIGHT, mission

COUNTING = """
from pathlib import Path

with Path(__file__).parent.with_name("loads").open("a") as file:
    file.write("x")
"""


def test_a_run_loads_the_checks_once_and_the_next_run_loads_them_again(site):
    site.write("checks/counting.py", COUNTING)
    site.deliver("1.jsonl", mission("a", "completed"))
    for loads in ("x", "xx"):
        site.run()
        assert (site.root / "loads").read_text() == loads


def test_publishing_works_out_the_calendar_once_and_gives_what_the_models_give(site):
    records = mission("a", "completed") + mission("b", "failed") + mission("c", "completed")
    records[1]["payload"]["duration_ms"] = 1100
    site.deliver("1.jsonl", records)
    for step in ("land", "build", "check"):
        site.cli(step, "--now", NIGHT)
    with site.writable() as database:
        database.execute("create sequence readings; alter view metric_days rename to real_days")
        database.execute("create view metric_days as from real_days where (select nextval('readings')) > 0")
    site.cli("publish", "--now", NIGHT)
    with site.writable() as database:
        assert database.value("select nextval('readings')") == 2
        metrics = site.published("select metric || '_v' || version from metric_definitions")
        assert len(metrics) == 5
        for name in (metric + suffix for (metric,) in metrics for suffix in ("", "_detail")):
            published = site.published(f"select * exclude (release_id) from {name} order by all")
            assert published and published == database.table(f"from {name} order by all")[1]
