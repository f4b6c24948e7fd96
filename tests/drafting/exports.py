"""Exports as shops, help desks and spreadsheets write them, and a draft's result on its own file."""

import csv
import json
import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta

from countproof.contracts.load import parse_sources
from countproof.documents import read_document
from countproof.drafting.draft import draft_contract
from countproof.landing.land import land
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace

START = datetime(2024, 3, 1, 9, tzinfo=UTC)


def at(hours):
    return (START + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")


def write_lines(path, records):
    path.write_text("".join(f"{record if isinstance(record, str) else json.dumps(record)}\n" for record in records))
    return path


def write_table(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def events(count, **columns):
    """Plain events. Each further column is a function of the record's number."""
    return [
        {"event_id": f"e{n}", "event_type": "seen", "occurred_at": at(n / 60)}
        | {name: value(n) for name, value in columns.items()}
        for n in range(count)
    ]


def orders():
    """60 orders, ten begun a day: of each ten, seven are delivered, two cancelled and one is still on its way."""
    records = []
    for n in range(60):
        rest = ["paid", "shipped", "delivered"] if n % 10 < 7 else ["cancelled"] if n % 10 < 9 else ["paid", "shipped"]
        for step, name in enumerate(["created", *rest]):
            payload = {"orderId": 1000 + n}
            if name == "created":
                payload |= {
                    "customer": {"id": f"c{n % 9}", "email": f"buyer{n % 9}@example.com"},
                    "channel": ["web", "app", "phone"][n % 3],
                    "totalCents": 500 + n,
                    "items": [{"sku": "0042", "quantity": 1 + n % 2}],
                }
            when = START + timedelta(days=n // 10, hours=step, minutes=n % 10)
            meta = {"id": f"m{len(records)}", "schemaVersion": "2.0.0" if name == "paid" and n >= 30 else "1.0.0"}
            records.append(
                {"meta": meta, "type": f"order.{name}", "ts": int(when.timestamp() * 1000), "payload": payload}
            )
    return records


def tickets():
    """A status history with no id, newest first, in which every ticket also has a kind."""
    rows = []
    for n in range(40):
        for step, status in enumerate(["New", "In progress", "Solved" if n % 4 else "Rejected"]):
            rows.append(
                {
                    "Ticket #": f"{n:04}",
                    "Type": ["bug", "question"][n % 2],
                    "Status": status,
                    "Changed At": (START + timedelta(hours=5 * n + step)).strftime("%Y-%m-%d %H:%M:%S"),
                    "Assigned To": f"staff-{n % 3}",
                    "Comment": ["see above", "called back"][n % 2],
                }
            )
    return rows[::-1]


class Drafted:
    def __init__(self, file, **options):
        self.file, self.draft = file, draft_contract(file, **options)
        self.text, self.notes = self.draft.text, "\n".join(self.draft.notes)
        self.contract = read_document("draft", self.text.encode()).value
        (self.source,) = parse_sources({"draft": self.text.encode()})

    def field(self, name):
        return next(item.schema for item in self.source.declarations if item.name == name)

    def workspace(self):
        root = self.file.parent / "workspace"
        (root / "inbox" / self.source.name).mkdir(parents=True)
        (root / "contracts").mkdir()
        (root / "dbt_project.yml").touch()
        (root / "contracts" / f"{self.source.name}.yml").write_text(self.text)
        shutil.copy(self.file, root / "inbox" / self.source.name)
        return Workspace(root)

    def land(self):
        """The valid records, and the reasons of the others."""
        land(workspace := self.workspace())
        with open_warehouse(workspace) as database:
            reasons = Counter(row["reason"] for row in database.rows("select reason from facts.rejects"))
            return database.rows(f"select * from facts.{self.source.name}_records order by line"), reasons
