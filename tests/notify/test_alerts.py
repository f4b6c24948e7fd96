"""What owners hear, and that they hear it once."""

import json
import logging
import signal
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from harness import event, mission

from countproof import notify
from countproof.notify import delivery
from countproof.publishing.run import Run
from countproof.workspace import Workspace

NOW = "2026-08-06T12:00:00Z"
TOKEN = "s3cr3t-t0ken"
ROUTES = """
alerts:
  runbooks: https://git.example.com/shop/blob/main/
  routes:
    Event Producers: [$PRODUCERS, "${MAIL}"]
    Operations Analytics: $ANALYSTS
    default: ONCALL
"""
HOSTILE = "<!channel> @here [x](http://evil.example) <at>bob</at> *b*\nBcc: x"


@pytest.fixture
def routed(shop, web, mailbox, monkeypatch):
    shop.write("countproof.yml", ROUTES)
    for name in ("producers", "analysts", "oncall"):
        monkeypatch.setenv(name.upper(), f"{web.url}/{name}?key={TOKEN}")
    monkeypatch.setenv("MAIL", mailbox.url)
    return shop


def titles(messages):
    return sorted(message["title"].removeprefix("shop: ") for message in messages)


def crash(site, sentence="It broke."):
    """A run that does nothing but end. Gives its notes."""
    workspace = Workspace(site.root, datetime(2026, 8, 6, tzinfo=UTC))
    return notify.before_run(workspace) + notify.after_run(workspace, Run(), sentence)


def test_each_owner_hears_of_their_own_problems_once_and_of_no_event_value(routed, web, mailbox):
    good = [record for index in range(120) for record in mission(f"m{index}", None, "2026-08-05", producer=HOSTILE)]
    bad = [record | {"event_id": f"x{record['event_id']}", "secret_name": "secret-value"} for record in good[:5]]
    late = event("late", "failed", "b", payload={"error_code": "secret-code"}) | {"occurred_at": "2026-08-03T11:00:00Z"}
    routed.deliver("secret-file.jsonl", [*good, *bad, late])
    run = routed.run(NOW)
    assert (run["published"]["status"], run["notes"]) == ("published", [])

    everything = json.dumps([post["body"] for post in web.posts]) + "".join(mail.get_content() for mail in mailbox)
    producers, analysts = web.taken("/producers"), web.taken("/analysts")
    assert titles(producers) == ["producer_quarantine failed", "unknown_values failed"]
    assert sorted(mail["Subject"] for mail in mailbox) == sorted(message["title"] for message in producers)
    assert {mail.get_content_type() for mail in mailbox} == {"text/plain"}
    assert titles(analysts) == ["missions has a new reason for quarantine", "release 2 restates mature days"]
    assert web.taken("/oncall") == []
    assert "\nOne producer and version loses many records for one reason.\nmissions, batch 2, " in producers[0]["text"]
    assert "unknown_field: 5 kept out, first in batch 2" in analysts[0]["text"]
    assert "mission_completion_rate_v1: 2026-08-03 (late_events)" in analysts[1]["text"]
    assert analysts[1]["runbook"] == "https://git.example.com/shop/blob/main/docs/runbooks.md#restated"
    assert all(message["runbook"] in message["text"] for message in producers + analysts)
    assert "producer ??channel? ?here" in everything
    for text in ("secret", "<!", "@here", "<at>", "](", "evil.example", "*b*", "\nBcc"):
        assert text not in everything

    mailbox.clear()
    routed.deliver("again.jsonl", [bad[0] | {"event_id": "again"}])
    routed.json("land", "--now", NOW)
    assert (web.posts, mailbox) == ([], []), "the reason is no longer new"


def test_a_block_that_a_killed_run_recorded_is_told_once_though_it_blocks_every_night(routed, web):
    routed.deliver("2.jsonl", ["not json"])
    dying = (
        "import os, sys, countproof; from countproof.publishing import publish; "
        "publish.publish = lambda workspace: os.kill(os.getpid(), 9); countproof.run(sys.argv[1], now=sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", dying, routed.root, NOW]).returncode == -signal.SIGKILL
    assert web.posts == []

    routed.json("check", "--now", NOW, expect=1)
    assert "quarantine_rate blocks the release" in titles(web.taken("/producers"))
    assert titles(web.taken("/analysts")) == ["missions has a new reason for quarantine"]
    (killed,) = web.taken("/oncall")
    assert (killed["kind"], "was killed" in killed["text"]) == ("crash", True)

    routed.json("check", "--now", NOW, expect=1)
    assert web.posts == []


def test_a_standing_failure_is_told_again_only_after_it_has_cleared(routed, web):
    heard = []
    for now in ("2026-08-09", "2026-08-10", NOW, "2026-08-11"):
        routed.json("check", "--now", now)
        heard.append(titles(web.taken()))
    assert heard == [["freshness failed"], [], [], ["freshness failed"]]


def test_a_restored_warehouse_hides_no_failure(routed, web):
    backup = (routed.root / "data/warehouse.duckdb").read_bytes()
    routed.json("check", "--now", NOW)
    routed.write("data/warehouse.duckdb", backup)
    routed.json("check", "--now", "2026-08-09")
    assert titles(web.taken()) == ["freshness failed"]


def test_a_crash_is_told_once_even_when_the_warehouse_cannot_be_opened(routed, web):
    routed.write("data/warehouse.duckdb", b"not a database" * 1000)
    routed.cli("land", expect=2)
    routed.cli("land", expect=2)
    (message,) = web.taken()
    assert (message["title"], message["owner"]) == ("shop: countproof land crashed", "Data Engineering")
    assert str(routed.root) not in message["text"]


def test_a_broken_contract_is_a_crash_that_names_its_place(routed, web):
    routed.edit("contracts/missions.yml", "freshness:", "freshnes:")
    routed.cli("land", expect=2)
    assert "contracts/missions.yml:10 (unknown-key)" in web.taken("/oncall")[0]["text"]


def test_the_same_crash_is_news_again_after_a_good_run(routed, web):
    for sentence in ("It broke.", "It broke.", None, "It broke."):
        crash(routed, sentence)
    assert len(web.taken()) == 2


def test_a_failed_delivery_stops_no_release_and_is_retried_for_that_destination_alone(routed, web, mailbox, caplog):
    caplog.set_level(logging.DEBUG, "urllib3")
    web.statuses["/producers"] = 503
    routed.deliver("2.jsonl", [event("e", "failed", "c", "2026-08-05T11:00:00Z", payload={"error_code": "new"})])
    output = routed.cli("run", "--now", NOW).output
    assert "Release 2" in output
    assert "Could not alert $PRODUCERS: it answered with HTTP 503. The next run tries again (1 waiting)." in output
    assert TOKEN not in output + caplog.text + (routed.root / "data/outbox.json").read_text()

    web.statuses.clear()
    assert routed.json("land", "--now", NOW)["notes"] == []
    assert (titles(web.taken()), len(mailbox)) == (["unknown_values failed"], 1)
    routed.json("land", "--now", NOW)
    assert web.posts == []


@pytest.mark.parametrize(
    ("address", "status", "fault"),
    [
        ("", 200, "$ONCALL is not set"),
        (f"nonsense-{TOKEN}", 200, "valid Apprise URL"),
        (f"http://[{TOKEN}", 200, "not valid"),
        (f"http://HOST/oncall?{TOKEN}", None, "did not answer"),
        (f"http://HOST/oncall?{TOKEN}", 302, "HTTP 302"),
        (f"https://HOST/{TOKEN}", 200, "TLS"),
        (f"json://user:{TOKEN}@HOST/oncall", 500, "refused it"),
    ],
)
def test_an_alert_waits_until_its_destination_is_mended(routed, web, monkeypatch, caplog, address, status, fault):
    caplog.set_level(logging.DEBUG)
    with monkeypatch.context() as broken:
        broken.setattr(delivery, "TIMEOUT_S", 5 if status else 0.1)
        broken.setenv("ONCALL", address.replace("HOST", web.host))
        web.statuses["/oncall"] = status
        notes = crash(routed)
    assert fault in notes[-1]
    assert TOKEN not in f"{notes} {caplog.text}"
    web.statuses.clear()
    assert crash(routed, None) == []
    assert titles(web.taken()) == ["countproof run crashed"]


def test_slack_teams_and_pagerduty_each_get_their_own_format(shop, web, secure_web, monkeypatch):
    from apprise.plugins import pagerduty, slack

    monkeypatch.setattr(slack.NotifySlack, "webhook_url", f"{web.url}/slack")
    monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, pagerduty.PagerDutyRegion.US, f"{web.url}/pagerduty")
    monkeypatch.setenv("SLACK", "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ")
    monkeypatch.setenv("TEAMS", f"workflows://{secure_web.host}/flow/signature")
    monkeypatch.setenv("PAGER", "pagerduty://integrationkey@apikey")
    shop.write("countproof.yml", "alerts: {routes: {default: [SLACK, TEAMS, PAGER]}}")
    assert crash(shop) == []
    (chat,), (page,), (card,) = web.taken("/slack"), web.taken("/pagerduty"), secure_web.taken()
    assert chat["attachments"][0]["title"] == "shop: countproof run crashed"
    assert "docs/runbooks.md#crashed" in chat["attachments"][0]["text"]
    assert (page["routing_key"], page["payload"]["severity"]) == ("integrationkey", "critical")
    assert "It broke" in card["attachments"][0]["content"]["body"][-1]["text"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (f"alerts:\n  routes:\n    default: https://hooks.example.com/{TOKEN}", ":3: bad-value: This is not valid"),
        (f"alerts:\n  routes:\n    default: [A, 'slack://{TOKEN}']", "the environment variable that holds"),
        ("alerts:\n  routes:\n    Data Science: $A", "has no 'default'"),
        ("alerts:\n  route: {default: $A}", "Did you mean 'routes'?"),
        (f"lineage:\n  url: https://me:{TOKEN}@example.com", "no password"),
        ("lineage:\n  namespace: shop", "'file' or 'url'"),
    ],
)
def test_a_mistake_in_the_settings_is_refused_before_anything_lands(shop, settings, message):
    shop.write("countproof.yml", settings)
    shop.deliver("2.jsonl", mission("d", None))
    output = shop.cli("run", expect=2).output
    assert message in output
    assert TOKEN not in output
    assert shop.warehouse("select count(*) from facts.batches") == [(1,)]


def test_an_unset_variable_and_a_misspelt_owner_are_pointed_out_on_a_quiet_night(routed, monkeypatch):
    monkeypatch.delenv("MAIL")
    routed.edit("countproof.yml", "Event Producers", "Event Producer")
    unset, misspelt = routed.json("check", "--now", NOW)["notes"]
    assert unset.startswith("$MAIL is not set")
    assert misspelt.endswith("Did you mean 'Event Producers'?")


def test_an_outbox_that_cannot_be_read_or_written_stops_no_alert(routed, web):
    (routed.root / "data/outbox.json").mkdir()
    assert any("could not be written" in note for note in crash(routed))
    assert titles(web.taken()) == ["countproof run crashed"]


def test_without_settings_nothing_is_kept(shop):
    assert crash(shop) == []
    assert not (shop.root / "data/outbox.json").exists()
