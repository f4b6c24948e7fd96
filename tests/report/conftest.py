"""Three nights that are small enough to work by hand. Copy a site before changing it."""

from types import SimpleNamespace

import pytest
from harness import event, mission
from report.reading import MARKUP, report

from countproof.warehouse.decisions import decide
from countproof.warehouse.opening import open_warehouse
from countproof.workspace import Workspace

CARELESS_CHECKS = """
from countproof.checks.model import check

@check(dimension="validity", action="alert", owner="Fraud", reason="It is ours.")
def crashes(query):
    return query("select * from secret_table")

@check(dimension="drift", action="alert", owner="Growth", reason="It is ours.")
def odd_referrers(query):
    return query("select 'secret-referrer' as source, 5550199 as batch_id")
"""


@pytest.fixture(scope="session")
def nights(template, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    site = template.copy(folder / "site")

    first = [("m1", "completed", 1), ("m2", "completed", 1), ("m3", "failed", 1), ("m4", "completed", 3)]
    first += [("m5", "failed", 5)]
    site.deliver("a.jsonl", [line for name, end, day in first for line in mission(name, end, f"2026-08-0{day}")])
    site.run("2026-08-06T02:00:00Z")
    clean = report(site)

    late, timely = mission("m6", "completed", "2026-08-01"), mission("m7", "completed", "2026-08-06")
    again = mission("m1", None, "2026-08-01")
    altered = mission("m2", None, "2026-08-01", payload={"mission_type": "audit"})
    lost = event("x", "failed", "m8", "2026-08-03T10:00:00Z", payload={})
    site.deliver("b.jsonl", [*late, *timely, *again, *altered, lost])
    site.run("2026-08-07T02:00:00Z")
    published = site.copy(folder / "published")

    at = "2026-08-07T09:00:00Z"
    site.deliver(
        "secret-file.jsonl",
        [
            *mission("secret-id", "failed", "2026-08-01", tenant_id="secret-tenant"),
            event("s", "started", "m7", at, payload={"attempt": 1, "worker": "secret-worker"}),
            *(event(f"g{n}", "created", f"g{n}", at, producer=MARKUP) for n in range(5)),
            *(
                event(f"b{n}", "created", "b", at, producer=MARKUP, payload={"mission_type": "secret"})
                for n in range(20)
            ),
            *(event(f"v{n}", "created", "v", at, producer="secret-app", schema_version=8675309) for n in range(6)),
            event("t", "secret-type", "t", at),
            "secret-text",
        ],
    )
    site.write("checks/secret_checks.py", CARELESS_CHECKS)
    with open_warehouse(workspace := Workspace(site.root), write=True) as database:
        decide(database, workspace, "waive", "secret-reason", "secret-operator", check_name="conflicts", batch_id=2)
    site.run("2026-08-08T02:00:00Z", expect=1)
    return SimpleNamespace(clean=clean, published=published, blocked=site)


@pytest.fixture(scope="session")
def published(nights):
    return report(nights.published)


@pytest.fixture(scope="session")
def blocked(nights):
    return report(nights.blocked)
