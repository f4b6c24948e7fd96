"""The quick path for plain records only ever agrees with the general one, and both follow the contract."""

import copy
import json
import random

import pyarrow as pa
import pytest
from harness import ROOT, event

from countproof.contracts.load import load_sources, parse_sources
from countproof.landing.formats import jsonl
from countproof.landing.judge import Judge
from countproof.landing.values import Converter
from countproof.times import TimeFormat, instant

NESTED = b"""
source: s
timezone: Europe/Amsterdam
envelope: {event_id: [a, meta.id], event_type: type, occurred_at: at, ingested_at: {from: got, format: epoch_ms}}
fields:
  n: {type: number}
  day: {type: string, format: date}
  colour: {enum: [red, blue], unknown_values: other}
  free: {}
  deep: {type: object, properties: {at: {type: string, format: date-time}, n: {type: integer}}}
events:
  x: {properties: {k: {type: [integer, "null"]}}, required: [k]}
  y: {properties: {k: {type: string}}, unknown_fields: retain}
"""
ODD = [
    None,
    True,
    0,
    1,
    2.0,
    1.5,
    -3,
    2**53 + 1,
    2.0**53,
    1e18,
    -0.0,
    2**64,
    "",
    " ",
    "x",
    " x",
    "x\u2003",
    "x\x1f",
    "3",
    "3.1.0",
    "red",
    [],
    {},
    {"a": 1},
    {"n": 2.0, "b": [None, 1e21, 1e-5, {"z": None, "é": '"\x1f/'}], "a": 0.1},
    {"at": "2026-08-03T11:00:00+02:00", "n": None},
    {"at": "2026-08-03T11:00:00+02:00"},
    {"n": 2**64},
    json.loads("[" * 70 + "]" * 70),
]
ODD += ["2026-08-03", "2026-02-30T00:00:00Z", "2024-02-29 01:02:03+0530", "2026-08-03T09:00:00", "2026-03-29T02:30:00"]
ODD += [
    "2025-10-26T02:30:00",
    "2016-12-31T23:59:60Z",
    "2026-08-03t09:00:00.123456789z",
    "2030-01-01T00:00:00Z",
    "success",
]


def judged(source, texts, **options):
    result = Judge(source).judge(texts, range(1, len(texts) + 1), jsonl.parse, instant("2026-08-04"), **options)
    rows = [*result.valid.to_pylist(), *result.rejects.to_pylist()]
    assert sorted(row["line"] for row in rows) == list(range(1, len(texts) + 1))
    return {row["line"]: {name: value for name, value in row.items() if value is not None} for row in rows}


def mutated(rng, record, keys):
    record = copy.deepcopy(record)
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        holder = rng.choice([record, *(value for value in record.values() if isinstance(value, dict))])
        key = rng.choice([*holder, *holder, *keys])
        holder.pop(key, None) if rng.random() < 0.1 else holder.update({key: copy.deepcopy(rng.choice(ODD))})
    text = json.dumps(record)
    return (text[:-1] + f', "{next(iter(record))}": "again"}}' if rng.random() < 0.001 else text).encode()


@pytest.mark.parametrize("seed", range(30))
def test_the_quick_path_gives_the_rows_of_the_general_one(seed):
    rng = random.Random(seed)
    if seed % 2:
        (source,) = load_sources(ROOT)
        bases = [event("e", kind, "m") for kind in ("created", "started", "completed", "failed", "cancelled")]
        keys = ["tenant_id", "replayed", "sent_at", "shortfall", "priority", "duration_ms", "stray"]
    else:
        (source,) = parse_sources({"s.yml": NESTED})
        base = {"a": "p", "meta": {"id": 7}, "at": "2026-08-03T09:00:00", "got": 1785748600000}
        bases, keys = (
            [base | {"type": "x", "k": 1}, base | {"type": "y"}],
            ["n", "day", "colour", "free", "free", "deep", "deep", "k", "meta.id"],
        )
    texts = [
        json.dumps(bases[0]).encode(),
        *(mutated(rng, rng.choice(bases), keys) for _ in range(rng.choice([20, 600]))),
    ]
    assert judged(source, texts, is_json=True) == judged(source, texts)


def test_times_read_by_the_column_are_those_read_one_at_a_time():
    rng, format = random.Random(0), TimeFormat(timezone="Europe/Amsterdam")
    parts = (
        ["1970-01-01", "1971-01-01", "2024-02-29", "2025-02-29", "2025-10-26", "2026 -08-03", "2036-12-31"],
        "T t",
        ["00:00:00", "02:30:00", "23:59:59", "23:59:60"],
        ["", ".5", ".000000999", ".9999999", ".1234567891"],
        ["", "Z", " UTC", "UTC", "+05:30", " +0530", " -01", "  -01", " Z"],
    )
    texts = ["".join(map(rng.choice, parts)) for _ in range(3000)]
    converter = Converter("timestamp", time=format)
    assert converter.column(texts)[0].cast("int64").to_pylist() == list(map(format.read, texts))
    common = ["2026-08-03T09:00:00.123456789Z", "2026-08-03 09:00:00 UTC", "2026-08-03 09:00:00 -0500"]
    assert converter.plain_instants(pa.array(common)).null_count == 0


def spying(parsed):
    def parse(texts):
        parsed.extend(texts)
        return jsonl.parse(texts)

    return parse


def with_free(value):
    return (
        b'{"a":"p","meta":{"id":7},"at":"2026-08-03T09:00:00","got":1785748600000,"type":"x","k":1,"free":%s}' % value
    )


def test_nested_fields_are_plain_and_stored_in_one_spelling():
    (source,) = parse_sources({"s.yml": NESTED})
    values = {
        b'{"b": [1.0, null], "a": {"c": null}}': '{"a":{},"b":[1,null]}',
        b'{\n"z": "\\u0022",\n"y": 1e2}': '{"y":100,"z":"\\""}',
        b'"null"': '"null"',
        b"null": None,
    }
    texts, parsed = [*map(with_free, values), with_free(b'[{"a": 1, "a": 2}]')], []
    result = Judge(source).judge(texts, range(5), spying(parsed), instant("2026-08-04"), is_json=True)
    assert result.valid["free__json"].to_pylist() == list(values.values())
    assert result.rejects["reason"].to_pylist() == ["malformed_record"]
    assert parsed == texts[4:]


@pytest.mark.parametrize("place", [64, 70, 100, 190])
@pytest.mark.parametrize(
    "lines",
    [
        [with_free(b"1") + b"," + with_free(b"2")],
        [with_free(b"1") + b" " + with_free(b"2")],
        [with_free(b"1") + b",\r" + with_free(b"2")],
        [with_free(b"1") + b",\n" + with_free(b"2")],
        [with_free(b"1")[:-10], b'"free":1}'],
        [with_free(b'"x')[:-1], b'y"}'],
        [with_free(b"[{}")[:-1], with_free(b"1").replace(b'"x"', b'"undeclared"'), b"{}]}"],
        [with_free(b"[{}")[:-1], b"{}]}", with_free(b"1") + b"," + with_free(b"2")],
    ],
)
def test_lines_that_are_valid_only_with_their_neighbours_are_quarantined(lines, place):
    (source,) = parse_sources({"s.yml": NESTED})
    texts = [with_free(b"0")] * 200
    texts[place : place + len(lines)] = lines
    rejected = [line - 1 for line, row in judged(source, texts, is_json=True).items() if "reason" in row]
    assert sorted(rejected) == list(range(place, place + len(lines)))


def test_plain_records_of_many_types_are_never_parsed_in_python_and_the_rest_are():
    # With three fields each, the last types have more than the reader is asked for.
    events = {
        f"t{n}": {"properties": {f"{name}{n}": {"type": "integer", "maximum": n} for name in ("own", "b", "c")}}
        for n in range(200)
    }
    envelope = {"event_id": "id", "event_type": "type", "occurred_at": "at"}
    (source,) = parse_sources({"s.yml": json.dumps({"source": "s", "envelope": envelope, "events": events}).encode()})
    claims = [(f"t{n}", {f"own{n}": n}) for n in (0, 7, 99, 100)] + [("t199", {})]
    claims += [("t199", {"own199": 1}), ("t7", {"own7": 8}), ("t7", {"own99": 1}), ("t200", {})]
    texts = [
        json.dumps({"id": "e", "type": kind, "at": "2026-08-03T09:00:00Z", **own}).encode() for kind, own in claims
    ]
    parsed = []
    Judge(source).judge(texts, range(len(texts)), spying(parsed), instant("2026-08-04"), is_json=True)
    assert parsed == texts[5:]
    rows = judged(source, texts, is_json=True)
    assert rows == judged(source, texts)
    assert [rows[line].get("reason") for line in range(6, 10)] == [
        None,
        "invalid_value",
        "unknown_field",
        "unknown_event_type",
    ]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"meta.id": "wins"}, {"event_id": '["p","wins"]'}),
        ({"k": None}, {"event_id": '["p","7"]'}),
        ({"colour": "green"}, {"colour__string": "other", "repairs": "other:colour"}),
        ({"type": "y", "k": "a", "z": {"b": 1.0, "a": None}}, {"unknown_fields": '{"z":{"b":1}}'}),
        ({"z": 1}, {"reason": "unknown_field", "field": "z"}),
        ({"z": 1, "n": "1"}, {"reason": "wrong_type", "field": "n"}),
        ({"day": "soon", "at": "never"}, {"reason": "invalid_timestamp", "field": "at"}),
        ({"at": "2025-10-26T02:30:00"}, {"reason": "invalid_timestamp"}),
        ({"at": "2026-08-03T13:00:00Z"}, {"reason": "future_timestamp", "field": "at"}),
        ({"n": 2**64 + 1}, {"reason": "invalid_value", "field": "n"}),
        ({"a": " "}, {"reason": "invalid_value", "field": "a"}),
    ],
)
def test_a_record_gets_the_first_reason_that_applies(change, expected):
    (source,) = parse_sources({"s.yml": NESTED})
    record = {"a": "p", "meta": {"id": 7}, "at": "2026-08-03T09:00:00", "got": 1785748600000, "type": "x", "k": 1}
    row = judged(source, [json.dumps(record | change).encode()], is_json=True)[1]
    assert row.items() >= expected.items()
