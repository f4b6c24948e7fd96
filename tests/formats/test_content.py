"""What a value means does not depend on the format that brought it."""

import json
from datetime import UTC, datetime

import pytest
from formats.orders import AT, CONTRACT, EVENTS, as_csv, as_jsonl, as_parquet, contract

WRITERS = {
    "jsonl": as_jsonl,
    "json": json.dumps,
    "csv": lambda events: as_csv(events, list(events[0])),
    "parquet": as_parquet,
}


@pytest.fixture(params=WRITERS)
def judged(request, read):
    def judge(document, name, *values):
        events = [{"event_id": str(n), "type": "placed", "at": AT, name: value} for n, value in enumerate(values)]
        found = read(f"a.{request.param}", WRITERS[request.param](events), document)
        found.reasons = [found.rejects.get(line, [None])[0] for line in found.lines]
        return found

    return judge


def timed(**role):
    return contract(envelope=CONTRACT["envelope"] | {"occurred_at": {"from": "at", **role}})


def test_one_event_is_stored_alike_from_every_format(shop):
    for name, write in WRITERS.items():
        shop.put(f"a.{name}", write(EVENTS))
    assert [(batch.records, batch.rejected) for batch in shop.land().batches] == [(3, {})] * 4
    contents = shop.rows("select distinct * exclude (batch_id, line, raw, raw_rest) from facts.orders_records")
    assert len(contents) == 3


def test_epoch_milliseconds_are_never_read_as_seconds(judged):
    found = judged(timed(format="epoch_ms"), "at", 1785748500123, 1785748500)
    assert found.valid[0]["occurred_at"] == datetime(2026, 8, 3, 9, 15, 0, 123000, UTC)
    assert found.reasons == [None, "invalid_timestamp"]
    assert judged(timed(format="epoch_s"), "at", 1785748500123).reasons == ["invalid_timestamp"]
    assert judged(CONTRACT, "at", 1785748500123).ids == []


def test_an_epoch_time_that_a_spreadsheet_rounded_is_invalid(judged):
    assert judged(timed(format="epoch_ms"), "at", "1.78574E+12").reasons == ["invalid_timestamp"]


def test_a_local_time_that_clocks_repeat_or_skip_is_not_guessed(judged):
    times = "2025-10-26 02:30:00", "2026-03-29 02:30:00", "2026-03-29 03:30:00"
    found = judged(timed(timezone="Europe/Amsterdam"), "at", *times)
    assert found.reasons == ["invalid_timestamp", "invalid_timestamp", None]
    assert found.valid[0]["occurred_at"] == datetime(2026, 3, 29, 1, 30, tzinfo=UTC)


def test_second_60_is_stored_where_a_leap_second_can_be(judged):
    found = judged(CONTRACT, "at", "2016-12-31T23:59:60Z", "2016-12-31T12:00:60Z")
    assert found.reasons == [None, "invalid_timestamp"]
    assert found.valid[0]["occurred_at"] == datetime(2016, 12, 31, 23, 59, 59, 999999, UTC)


@pytest.mark.parametrize("format", ["jsonl", "json", "csv"])
def test_an_integer_past_64_bits_is_kept_exactly_or_quarantined(read, format):
    content = WRITERS[format]([{"event_id": 2**64 + 1, "type": "placed", "at": AT, "items": 2**64 + 1}])
    assert list(read(f"a.{format}", content).rejects.values()) == [("invalid_value", "items")]
    found = read(f"a.{format}", content, contract({"items": {"type": "integer", "maximum": 10**30}}))
    assert (found.ids, found.stored("items", "big_integer")) == (["18446744073709551617"], [18446744073709551617])


def test_fields_with_awkward_or_nearly_equal_names_keep_their_own_values(shop):
    names = ["userId", "userid", "user_id", "user-id", "User ID", "order", "it's", 'a"b', "{{ x }}", "a.b"]
    shop.agree(contract({name: {"type": "string"} for name in names}))
    values = {name: f"value {index}" for index, name in enumerate(names)}
    for format, write in WRITERS.items():
        shop.put(f"a.{format}", write([{"event_id": "1", "type": "placed", "at": AT, **values}]))
    shop.land()
    (stored,) = shop.rows("select distinct columns('_string$') from facts.orders_records")
    assert sorted(stored) == sorted(values.values())


def test_adding_an_optional_column_leaves_old_files_valid(judged):
    wider = contract({"note": {"type": "string"}, "coupon": {"type": "string"}})
    assert judged(wider, "note", "from before coupons").reasons == [None]


def test_a_code_page_for_spreadsheets_does_not_garble_json_or_a_file_marked_as_utf8(read):
    for name, content in (("a.jsonl", as_jsonl()), ("a.csv", b"\xef\xbb\xbf" + as_csv())):
        assert read(name, content, contract(encoding="cp1252")).records == EVENTS
