"""What is stored is what was sent, however it is packed and whichever files are judged together."""

import gzip
import json
import random

from harness import NIGHT, event, mission

HEADER = "event_id,event_type,schema_version,occurred_at,producer,mission_id,payload.mission_type"


def test_a_record_keeps_its_text_whatever_its_ids_hold(site):
    rng = random.Random(1)
    ids = [["".join(rng.choices("1e\x01\x02é-m", k=rng.randint(1, 3))) for _ in range(3)] for _ in range(300)]
    rows = [f"{own},mission.created,1,2026-08-03T09:00:00Z,p{other},{key},survey" for own, key, other in ids]
    objects = [json.dumps(event(own, "created", key, producer=other)) for own, key, other in ids]
    site.deliver("1.csv", [HEADER, *rows])
    site.deliver("2.jsonl", objects)
    site.cli("land", "--now", NIGHT)
    stored = site.warehouse("select raw from facts.missions_records order by batch_id, line")
    assert [text for (text,) in stored] == rows + objects


def test_small_files_that_are_judged_together_keep_their_own_lines_and_counts(site):
    for number in range(4):
        site.deliver(f"{number}.jsonl", [""] * number + mission(f"m{number}", "failed") + ["{"] * number)
    lines = "".join(json.dumps(event(f"z{number}", "created", "z")) + "\n" for number in range(40_000))
    site.write("inbox/missions/1b.jsonl.gz", gzip.compress(lines.encode())[:-9])
    batches = site.json("land", "--now", NIGHT)["landed"]["batches"]
    assert [(batch["records"], batch["rejected"].get("malformed_record")) for batch in batches] == [
        (2, None), (3, 1), (0, None), (4, 2), (5, 3)
    ]  # fmt: skip
    firsts = "select batch_id, min(line), min(mission_id__string) from facts.missions_records group by 1 order by 1"
    assert site.warehouse(firsts) == [(1, 1, "m0"), (2, 2, "m1"), (4, 3, "m2"), (5, 4, "m3")]
    assert site.warehouse("select distinct batch_id from facts.digests order by 1") == [(1,), (2,), (4,), (5,)]


def test_a_table_of_the_users_is_not_taken_for_the_rows_to_store(site):
    with site.writable() as database:
        database.execute("create table given as select 1 as x; create table rows as select 1 as x")
    site.deliver("1.jsonl", mission("m1", "failed"))
    assert site.json("land", "--now", NIGHT)["landed"]["batches"][0]["records"] == 2
