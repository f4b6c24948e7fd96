"""A small source, three of its events, and a workspace to land them in."""

import csv
import io
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from countproof.contracts.columns import stored_name
from countproof.contracts.load import parse_sources
from countproof.landing.files import deliver
from countproof.landing.formats import format_named
from countproof.landing.judge import Judge
from countproof.landing.land import land
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace

NOW = datetime(2026, 8, 4, tzinfo=UTC)
AT = "2026-08-03T09:15:00Z"
CONTRACT = {
    "source": "orders",
    "owner": "Sales",
    "envelope": {"event_id": "event_id", "event_type": "type", "occurred_at": "at"},
    "events": {
        "placed": {
            "properties": {
                "customer": {"type": "string"},
                "items": {"type": "integer"},
                "total": {"type": "number"},
                "gift": {"type": "boolean"},
                "note": {"type": "string"},
            }
        }
    },
}
COLUMNS = ["event_id", "type", "at", "customer", "items", "total", "gift", "note"]
EVENTS = [
    dict(zip(COLUMNS, ["007", "placed", AT, "NA", 1200, 1234.5, True, 'a "b", c;\nd\\ é'], strict=True)),
    dict(zip(COLUMNS, ["7", "placed", AT, "12345678901234567890", 0, 0.0, False], strict=False)),
    {"event_id": "8", "type": "placed", "at": AT, "note": " null "},
]


def contract(properties=None, **settings):
    return CONTRACT | ({"events": {"placed": {"properties": properties}}} if properties else {}) | settings


def source(document=CONTRACT):
    return parse_sources({"contracts/orders.yml": yaml.safe_dump(document).encode()})[0]


def as_jsonl(events=EVENTS):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events).encode()


def as_csv(events=EVENTS, columns=COLUMNS, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, **{"lineterminator": "\n", **dialect})
    writer.writeheader()
    writer.writerows(events)
    return text.getvalue().encode()


def as_parquet(table=EVENTS, **options):
    sink = io.BytesIO()
    pq.write_table(table if isinstance(table, pa.Table) else pa.Table.from_pylist(table), sink, **options)
    return sink.getvalue()


class Read:
    """One file taken through its format and the judge, with no warehouse."""

    def __init__(self, folder, name, content, document=CONTRACT):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        contract = source(document)
        judge = Judge(contract)
        self.texts, self.lines, self.records, self.valid, self.rejects = [], [], [], [], {}
        for block in deliver(contract, folder / name).blocks():
            reader = format_named(block.layout["format"])
            texts, lines = (array.to_pylist() for array in reader.split(block))
            # The layout is stored as JSON, and a replay has nothing else to go by.
            parse = reader.parser(contract, json.loads(json.dumps(block.layout)))
            judged = judge.judge(texts, lines, parse, NOW)
            self.texts += texts
            self.lines += lines
            self.records += parse(texts) if texts else []
            self.valid += judged.valid.to_pylist()
            self.rejects |= {row["line"]: (row["reason"], row["field"]) for row in judged.rejects.to_pylist()}
        self.valid.sort(key=lambda row: row["line"])
        self.ids = [row["event_id"] for row in self.valid]

    def stored(self, name, kind):
        return [row.get(stored_name(name, kind)) for row in self.valid]


class Shop:
    """A workspace with the orders contract."""

    def __init__(self, root, *documents):
        self.root = root
        self.inbox = root / "inbox" / "orders"
        self.inbox.mkdir(parents=True)
        (root / "contracts").mkdir()
        (root / "dbt_project.yml").touch()
        for document in documents or [CONTRACT]:
            self.agree(document)

    def agree(self, document):
        (self.root / "contracts" / f"{document['source']}.yml").write_text(yaml.safe_dump(document))

    def put(self, name, content):
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    @property
    def workspace(self):
        return Workspace(self.root, now=NOW)

    def land(self, *arguments, **options):
        return land(self.workspace, *arguments, **options)

    def rows(self, sql):
        with open_warehouse(self.workspace) as database:
            return database.table(sql)[1]
