"""How an A/B test, a period and a verdict's traffic read in the report and the terminal."""

import re
from dataclasses import replace

import pytest

from recmetrics_spark.config.experiment import Interleaving
from recmetrics_spark.experiment.rules.decision_rules import Progress
from recmetrics_spark.experiment.rules.decisions import decisions, other_losses
from recmetrics_spark.experiment.rules.interleaving import Interleaved, credit_row
from recmetrics_spark.experiment.rules.rows import experiment_rows
from recmetrics_spark.experiment.statistics.sequential import ConfidenceSequence
from recmetrics_spark.inference.sums import Sums
from recmetrics_spark.present.report import Neighbours, render_index, render_report, render_summary
from recmetrics_spark.present.report.experiment import arms
from recmetrics_spark.present.report.scoreboard import Scoreboard
from recmetrics_spark.present.terminal import plain_text
from recmetrics_spark.store import publishing
from recmetrics_spark.store.history import History
from recmetrics_spark.store.index import NightIndex
from recmetrics_spark.store.results import ResultStore
from recmetrics_spark.tables import Night
from tests.experiment.test_experiment import GUARDED, GUARDRAIL, METRIC, arm, evidence, key, split_of
from tests.present.report_samples import TODAY, comparison, days_ago, gate, score
from tests.present.test_report import duel, section, sections, verdict_of, words


def night_with_test(name="new", split=None, guardrail=10):
    plan = GUARDED.model_copy(update={"arms": {"control": 0.5, name: 0.5}})
    sums = {key("control"): arm(10), key(name): arm(11)}
    sums |= {key("control", GUARDRAIL): arm(10), key(name, GUARDRAIL): arm(guardrail)}
    looks = [
        {"date": str(days_ago(age)), "model": name, "decision": "continue", "relative_difference": 0.1}
        | {"relative_ci_low": reach and 0.1 - reach, "relative_ci_high": reach and 0.1 + reach}
        for age, reach in ((3, None), (2, 0.3), (1, 0.15))
    ]
    notes = {"start": str(days_ago(3)), "days": 4, "guardrails": plan.guardrails, "losses": [], "looks": looks}
    return duel(0.02, 0.4, experiment=experiment_rows(evidence(sums, plan, split)), experiment_notes=notes)


def night_with_interleaving():
    credits = {("all", "all"): Sums(clusters=1000, y=1200, x=1000, yy=2400, xy=1200, xx=2000)}
    teams = Interleaving(column="team", baseline="old", challenger="new")
    decided = credit_row(Interleaved(teams, credits, Sums(), ConfidenceSequence(1000, 1000, 0.95), Progress(7, 7, 7)))
    notes = {"start": str(days_ago(6)), "days": 7, "losses": [], "looks": [], "interleaving": teams.model_dump()}
    return Night(TODAY, [score("mixed", 0.2, n=9)], experiment=[decided], experiment_notes=notes)


def test_interleaving_is_called_so_and_counts_each_user_once():
    box = section(render_report(night_with_interleaving(), []), "experiment")
    assert box.startswith("Interleaving People prefer 'new' to 'old'.")
    assert "credit decides better +20.0%" in box and "From 1,000 users in 7 days" in box and "against 1,000" not in box
    assert "This is no launch" in box and "give it an A/B test" in box and "Both rankers fill each list" in box
    assert "new got 1.200" in box and "decision pass" not in render_report(night_with_interleaving(), [])


def test_the_decision_opens_the_report_with_each_limit_and_standing():
    night = night_with_test()
    page = render_report(night, [])
    assert sections(page)[:2] == ["experiment", "models"]
    assert section(page, "experiment").startswith(
        "A/B test Ship 'new': it beats 'control'. precision@10 is significantly better, and every guardrail holds. "
        "A lift tends to be overstated when it first wins, so expect somewhat less. "
        "precision@10 decides better +10.0% +9.5% to +10.5% "
        "recall@10 guardrail: may lose 2% holds +0.0% -0.5% to +0.5% "
        "lists_per_user whether users come back unclear +0.0% +0.0% to +0.0% From 20,000 users in 4 days."
    )
    said = "The guardrail recall@10 changes by +0.0% (95% interval -0.5% to +0.5%); it may lose 2%."
    assert said in plain_text(night) and said in render_summary(night)


@pytest.mark.parametrize(
    ("mean", "decision", "standing"), [(9.9, "ship", "holds"), (9.8, "continue", "open"), (9.7, "stop", "broken")]
)
def test_a_guardrails_standing_agrees_with_the_decision(mean, decision, standing):
    (shown,) = arms(Scoreboard(night_with_test(guardrail=mean)))
    assert (shown.decision.decision, shown.rows[1]["standing"]) == (decision, standing)


def test_the_box_has_user_metrics_what_cuped_and_the_cap_did_and_the_lift_by_segment():
    night = night_with_test()
    decided, *_ = night.experiment
    decided["variance_reduction"] = 0.31
    night.experiment.insert(
        2, decided | {"metric": "refunds", "role": "info", "cap": 80, "uncapped_relative_difference": 0.2}
    )
    night.experiment_notes |= {"pre_days": 14, "user_metrics": {"refunds": {"better": "lower", "about": "All <b>"}}}
    night.experiment_segments = [decided | {"segment": "device", "segment_value": "tv"}]
    box = section(render_report(night, []), "experiment")
    assert "refunds for information worse +10.0% +9.5% to +10.5% All <b>; capped at 80.00 a user, +20.0% without" in box
    assert "CUPED, from 14 earlier nights, took 31% off the variance of precision@10." in box
    assert "precision@10 by device tv 20,000 users better +10.0%" in box


def compared(night):
    """The metrics on which the page and the terminal compare the models, beside the test."""
    night.metrics += [score(model, 0.5, each, n=9) for model in ("control", "new") for each in (METRIC, GUARDRAIL)]
    night.comparisons += [comparison("new", 0.1, 0.001, each) for each in (METRIC, GUARDRAIL)]
    page = render_report(night, [])
    on_page = set(re.findall(r"\w+@10", section(page, "differences"))) if "differences" in sections(page) else set()
    assert on_page == set(re.findall(r"^ (\S+) .* (?:higher|unclear) *$", plain_text(night), re.M))
    assert "than the baseline" not in words(render_summary(night))
    return on_page


def test_one_night_names_no_winner_and_is_called_one_night():
    night = night_with_test()
    night.gates = [gate("new", "pass") | {"rule": "not_worse_than", "reason": "a significant win"}]
    assert compared(night) == set()
    page = render_report(night, [])
    assert section(page, "models").startswith("Models side by side this night alone")
    assert section(page, "verdict").startswith("Gates this night alone") and "win" not in section(page, "verdict")
    assert f"Metrics for {TODAY} alone" in plain_text(night)


def test_a_period_compares_only_what_the_test_does_not_and_nothing_if_that_is_invalid():
    invalid = night_with_test(split=split_of({"control": 5000, "new": 4000}))
    assert compared(replace(night_with_test(), first_date=days_ago(3))) == {"ndcg@10"}
    assert compared(replace(invalid, first_date=days_ago(3))) == set()


def test_chosen_dates_of_a_test_name_no_winner():
    notes = {"start": str(days_ago(3)), "arms": ["control", "new"]}
    night = duel(0.02, 0.01, first_date=days_ago(1), experiment_notes=notes)
    assert compared(night) == set()
    assert "begins on 21 December 2026" in verdict_of(night) and f"begins on {days_ago(3)}" in plain_text(night)


def repeated(night):
    night.experiment_notes["ended"] = {"new": {"days": 3, "losers": ["control"], "decided_on": str(days_ago(1))}}
    return night


def test_a_repeated_decision_is_no_news_and_it_says_which_dates_are_skipped():
    night = night_with_test(guardrail=9)
    night.experiment_notes |= {"skipped": [str(days_ago(3))], "pre_days": 0}
    (first,), (again,) = decisions(night), decisions(repeated(night))
    assert (first.is_new, first.reached_on, again.is_new, again.reached_on) == (True, None, False, days_ago(1))
    assert (
        first.details[-3].startswith("No night from before") and first.details[-1] == f"The test skips {days_ago(3)}."
    )


def test_a_ship_names_a_significant_loss_outside_the_test():
    night = night_with_test()
    night.comparisons = [comparison("new", -0.1, p, name) for name, p in (("novelty@10", 0.001), ("mrr@10", 0.2))]
    night.comparisons.append(comparison("new", 0.1, 0.001, "map@10"))
    night.comparisons[0] |= {"relative_difference": -0.2, "baseline": "control"}
    night.experiment_notes["other_losses"] = other_losses(night.experiment, night)
    assert "significantly worse on novelty@10 (-20.0%) on the night of" in section(
        render_report(night, []), "experiment"
    )


def test_a_failed_gate_comes_before_the_decision_and_repeats_it():
    night = night_with_test()
    night.gates = [gate("new", "fail")]
    page = render_report(repeated(night), [])
    assert sections(page)[:2] == ["verdict", "experiment"]
    assert "has ended. Since 23 December 2026: Ship 'new'" in section(page, "verdict")


def test_the_chart_has_each_day_with_an_interval():
    (drawn,) = arms(Scoreboard(night_with_test()))
    points = drawn.plot.series[0].points
    assert [(TODAY.toordinal() - each.x, round(each.high - each.low, 2)) for each in points] == [
        (2, 0.6),
        (1, 0.3),
        (0, 0.01),
    ]


def test_an_invalid_test_shows_no_lift_and_names_stay_text():
    name = "<b>{x}\x1b"
    night = night_with_test(name, split_of({"control": 5000, name: 4000}))
    assert arms(Scoreboard(night))[0].plot is None
    assert "<b>{x}" not in render_report(night, []) + render_summary(night)
    assert "is invalid" in plain_text(night) and "changes by" not in plain_text(night)
    assert "\x1b" not in plain_text(night) and "+10.0%" not in words(render_report(night, []))


def test_an_invalid_test_sends_nobody_to_other_figures_for_a_winner():
    sound, invalid = (
        section(render_report(night_with_test(split=split), [], Neighbours()), "experiment")
        for split in (None, split_of({"control": 5000, "new": 4000}))
    )
    assert "over the whole test" in sound and "do not compare" not in sound
    assert "over the whole test" not in invalid and "do not compare the arms" in invalid


def test_the_check_is_marked_once_users_get_fewer_lists():
    night = night_with_test()
    night.experiment[-1] |= {"ci_low": -0.2, "ci_high": -0.1}
    assert "users come back worse" in section(render_report(night, []), "experiment")


def test_a_verdict_gives_its_users_its_days_and_the_segments_that_lose():
    night = duel(0.02, 0.01, first_date=days_ago(6), about_sums={"cluster": ["user_id"]})
    night.metrics[0]["clusters"], night.metrics[1]["clusters"], night.comparisons[0]["design"] = 1200, 1100, "unpaired"
    night.comparisons += [
        comparison("new", -0.1, p_adjusted, segment="device", segment_value=value)
        for value, p_adjusted in (("tv", 0.01), ("phone", 0.2))
    ]
    assert verdict_of(night).endswith(
        "That rests on 1,100 and 1,200 users in 7 days. On ndcg@10 it loses significantly where device is tv."
    )
    assert f"Metrics for {days_ago(6)} to {TODAY}" in plain_text(night)


def test_the_metric_of_the_test_is_the_headline():
    night = night_with_test()
    night.metrics += [score(model, 0.5, METRIC) for model in ("control", "new")]
    assert Scoreboard(night).featured == [METRIC, "ndcg@10"]


def test_the_index_of_nights_shows_a_stored_invalid_test_as_failed(tmp_path):
    store = ResultStore(str(tmp_path))
    night = night_with_test(split=split_of({"control": 5000, "new": 4000}))
    assert publishing.store_night(store, TODAY, night, "", {}, {})
    NightIndex(store, History(store)).update(TODAY, render_index)
    page = (tmp_path / "reports/index.html").read_text()
    assert "1 failed" in page and "is invalid" in page
