"""`notify`, against a server on loopback. `cli/test_nightly` has it in a real run."""

import json
import logging
import os
import sys

import pytest

from recmetrics_spark import ConfigError, InputError, run
from recmetrics_spark.cli import main
from recmetrics_spark.config.job import job_config
from recmetrics_spark.notify import Notifier
from recmetrics_spark.tables import Night
from tests.present.report_samples import TODAY, days_ago, gate, row
from tests.webhook import TOKEN, webhook

CONFIG = {"title": "Shop", "inputs": {"recommendations": "r", "interactions": "i"}, "notify": "ALERT_URL"}


def tell(*nights, **changed):
    with Notifier(job_config(CONFIG | changed), TODAY) as notifier:
        for night in nights:
            notifier.date = night.date
            notifier.add(night)


def night(*statuses, age=0):
    return Night(days_ago(age), gates=[gate(f"m{place}", status) for place, status in enumerate(statuses)])


def decided(decision, before="continue"):
    arm = {"model": "new", "baseline": "old", "role": "metric", "users": 500, "baseline_users": 500, "reason": "So."}
    notes = {"days": 7, "losses": [], "looks": [{"model": "new", "decision": before, "date": str(days_ago(1))}]}
    return Night(TODAY, experiment=[row("experiment", decision=decision, **arm)], experiment_notes=notes)


def failed_for(reason):
    return Night(TODAY, gates=[gate("m", "fail") | {"reason": reason}])


def address():
    """Of the running webhook."""
    return os.environ["ALERT_URL"].split("/")[2]


def test_a_failed_gate_sends_the_verdicts_the_first_cause_and_the_report(tmp_path):
    failed = night("fail", "fail", "fail", "fail", "warn")
    place = {"model": "m0", "metric": "ndcg@10", "kind": "items", "segment": "all", "segment_value": "all"}
    failed.causes = [place | {"reason": "On <b>télé</b>\x1b."}, place | {"reason": "Second."}]
    with webhook() as received:
        tell(failed, output=tmp_path)
    ((title, kind, text),) = [(each["title"], each["type"], each["message"]) for each in received]
    assert (title, kind) == ("Shop: gate max_drop failed on 2026-12-24", "failure")
    first, second, third = (each["reason"] for each in failed.gates[:3])
    report = f"Report: {tmp_path}/reports/2026-12-24/report.html"
    assert text.splitlines() == [first, r"Why: On <b>télé</b>\x1b.", report, second, third, "And 1 more."]


def test_other_nights_and_an_interrupt_send_and_say_nothing(caplog):
    with webhook() as received:
        tell(night("pass", "warn", "skipped"), night())
        with pytest.raises(KeyboardInterrupt), Notifier(job_config(CONFIG), TODAY):
            raise KeyboardInterrupt
    assert (received, caplog.text) == ([], "")


@pytest.mark.parametrize(
    ("before", "decision", "sent"),
    [
        ("continue", "ship", [("success", "Ship 'new': it beats 'old'")]),
        ("continue", "stop", [("failure", "Stop 'new', and keep 'old'")]),
        ("ship", "invalid", [("failure", "The test of 'new' against 'old' is invalid")]),
        ("ship", "ship", []),
        ("continue", "continue", []),
    ],
)
def test_an_experiment_is_sent_on_the_night_that_it_reaches_a_decision(before, decision, sent):
    with webhook() as received:
        tell(decided(decision, before))
    assert [(each["type"], each["message"].partition(".")[0]) for each in received] == sent


def test_a_backfill_sends_one_message_with_its_latest_nights():
    with webhook() as received:
        tell(*(night("fail", age=age) for age in range(9, -1, -1)))
    (message,) = received
    assert message["title"] == "Shop: gate max_drop failed on 2026-12-24, and news of 9 more"
    assert [f"12-{day}" in message["message"] for day in (24, 23, 22, 21)] == [True, True, True, False]


def test_a_pager_hears_of_failures_and_not_of_ship(monkeypatch, caplog):
    from requests.adapters import HTTPAdapter

    def to_the_webhook(adapter, request, send=HTTPAdapter.send, **options):
        request.url = f"http://{address()}/"
        return send(adapter, request, **options | {"proxies": {}})

    monkeypatch.setattr(HTTPAdapter, "send", to_the_webhook)
    with webhook(status=202) as received:
        monkeypatch.setenv("URLS", f"pagerduty://key@token, opsgenie://key?action=new, json://{address()}")
        tell(decided("ship"), notify="URLS")
        assert [each["type"] for each in received] == ["success"]
        tell(decided("stop"), notify="URLS")
    _, pagerduty, opsgenie, _ = received
    assert (pagerduty["event_action"], opsgenie["details"]["type"], caplog.text) == ("trigger", "failure", "")


@pytest.mark.parametrize(("option", "is_whole"), [("", False), ("?overflow=split", True)])
def test_a_long_message_is_cut_to_the_limit_of_its_service(option, is_whole, monkeypatch):
    with webhook() as received:
        monkeypatch.setenv("CHAT", f"mmost://{address()}/{TOKEN}{option}")
        tell(failed_for("long " * 1000 + "end"), notify="CHAT")
    assert received[-1]["text"].endswith("end") == is_whole and all(len(each["text"]) <= 4000 for each in received)
    assert received[0]["text"].startswith("Shop: gate max_drop failed")


def test_a_value_of_the_logs_mentions_nobody():
    broken = "@|all '@|channel' a.@|here x@|everyone @|**all** <@|U1> <|!channel> <|users/all> <|at>ann</at>"
    kept = " ndcg@10 < 0.3 in /Users/ann@shop.example"
    with webhook() as received:
        tell(failed_for(broken.replace("|", "") + kept))
    assert received[0]["message"] == broken.replace("|", "\u200b") + kept


def test_an_invalid_config_is_sent_if_its_notify_is_sound(tmp_path, capsys):
    path = tmp_path / "config.json"
    path.write_text(json.dumps(CONFIG | {"gate": []}))
    with webhook() as received:
        assert main(["evaluate", "--config", str(path)]) == 2
        with pytest.raises(ConfigError, match="Give the date"):
            run(CONFIG | {"inputs": {"recommendations": "r/{date}", "interactions": "i"}})
        with pytest.raises(ConfigError, match="notify: put the URL"):
            run(CONFIG | {"notify": ["ALERT_URL", os.environ["ALERT_URL"]]})
    assert [each["title"] for each in received] == ["Shop: the run could not start"] * 2
    assert received[0]["message"].startswith("gate: unknown key") and received[0]["message"] in capsys.readouterr().err


def test_a_secret_of_databricks_can_hold_the_url(monkeypatch, caplog):
    with webhook() as received:
        workspace = {"HOST": f"http://{address()}", "TOKEN": "fake", "AUTH_TYPE": "pat", "CONFIG_FILE": os.devnull}
        for name, value in workspace.items():
            monkeypatch.setenv(f"DATABRICKS_{name}", value)
        tell(night("fail"), notify=["secrets/shop/absent", "secrets/shop/alert-url"])
    assert [each["type"] for each in received] == ["failure"]
    (warning,) = caplog.messages
    assert "secrets/shop/absent is not set, or cannot be read" in warning


def test_a_crash_is_sent_without_its_stack_or_credentials():
    with webhook() as received, pytest.raises(RuntimeError), Notifier(job_config(CONFIG), TODAY):
        raise RuntimeError("lost s3://key:secret@bucket/logs\n\tat org.apache.spark")
    assert received[0]["title"] == "Shop: the run failed on 2026-12-24"
    assert received[0]["message"] == "RuntimeError: lost s3://(hidden)@\u200bbucket/logs"


def test_run_sends_its_error_and_still_raises_it(spark, tmp_path):
    inputs = {"recommendations": tmp_path / "gone", "interactions": tmp_path / "gone"}
    with webhook() as received, pytest.raises(InputError) as caught:
        run(CONFIG | {"inputs": inputs}, TODAY, spark)
    assert [each["message"].splitlines() for each in received] == [str(caught.value).splitlines()]


def test_each_fault_is_a_warning_that_shows_no_url_and_stops_no_other(caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("BAD_URL", f"no-such-service://{TOKEN}")
    monkeypatch.delenv("NO_URL", raising=False)
    with webhook(status=500) as received:
        tell(night("fail"), notify=["NO_URL", "$BAD_URL", "${ALERT_URL}"])
    unset, unreadable, refused = (each.getMessage() for each in caplog.records if each.levelno > logging.DEBUG)
    assert "NO_URL is not set" in unset and "BAD_URL holds a URL" in unreadable
    assert "ALERT_URL was not delivered" in refused and received and TOKEN not in caplog.text


def test_without_apprise_the_warning_names_the_extra(caplog, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    tell(night("fail"))
    assert "Install recmetrics-spark[notify]" in caplog.text


@pytest.mark.parametrize("given", [f"slack://{TOKEN}", ["ALERT_URL", f"slack://{TOKEN}"], {"url": TOKEN}])
def test_a_url_in_the_config_is_refused_and_not_repeated(given):
    with pytest.raises(ConfigError, match="notify: put the URL in an environment variable") as caught:
        job_config(CONFIG | {"notify": given})
    assert TOKEN not in str(caught.value)
