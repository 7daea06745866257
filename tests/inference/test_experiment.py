"""A/B tests without Spark: against tea-tasting, in seeded simulations where the truth is known, and rule by rule."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from recmetrics_spark.config.experiment import Experiment
from recmetrics_spark.inference.alerts import alerts
from recmetrics_spark.inference.decisions import decisions
from recmetrics_spark.inference.estimates import Key
from recmetrics_spark.inference.experiment import Evidence, experiment_rows, segment_losses
from recmetrics_spark.inference.sample_ratio import ArmSizes
from recmetrics_spark.inference.sequential import ConfidenceSequence
from recmetrics_spark.inference.statistics import compare
from recmetrics_spark.inference.sums import Shared, Sums
from recmetrics_spark.tables import Night

METRIC, GUARDRAIL, DAYS = "precision@10", "recall@10", 28
HALVES = {"control": 0.5, "new": 0.5}
PLAN = Experiment(start="2026-03-01", arms=HALVES, metric=METRIC, planned_users=1000)
GUARDED = PLAN.model_copy(update={"guardrails": {GUARDRAIL: 0.02}})


def key(model, metric=METRIC, value="all"):
    return Key(model, "all" if value == "all" else "device", value, metric)


def split_of(users, empty=None, several=0):
    return ArmSizes(users, dict.fromkeys(users, 0) | (empty or {}), several, sum(users.values()) - several)


def evidence(sums, plan=PLAN, split=None, better="higher", days=7, **more):
    split = split or split_of({arm: int(sums[key(arm)].clusters) for arm in plan.arms})
    return Evidence(plan, "control", 0.95, dict.fromkeys(plan.metrics, better), sums, {}, split, days, **more)


def arm(mean, users=10_000, deviation=1.0):
    """Users with one unit each."""
    squares = users * mean**2 + (users - 1) * deviation**2
    return Sums(users, users, users * mean, users, squares, users * mean, users, mean - deviation, mean + deviation)


def simulated_arm(random, users=500, lift=0.0):
    """Each user's clicks and slots since the start, a row for each day. A few users bring most of the traffic."""
    visits = random.random((DAYS, users)) < random.beta(0.8, 2.4, users)
    slots = visits * 10 * np.ceil(random.lognormal(0, 0.9, users)).astype(int)
    clicks = random.binomial(slots, random.beta(2, 18, users) + lift)
    return clicks.cumsum(0).astype(float), slots.cumsum(0).astype(float)


def daily_sums(y, x):
    totals = [x / 10, x > 0, y, x, y * y, x * y, x * x]
    return [Sums(*day, 0, 1) for day in np.stack([each.sum(1) for each in totals], 1).tolist()]


def simulated_days(random, lift=0.0):
    arms = zip(daily_sums(*simulated_arm(random)), daily_sums(*simulated_arm(random, lift=lift)), strict=True)
    return [{key("control"): control, key("new"): new} for control, new in arms]


def test_daily_looks_at_equal_arms_rarely_decide_where_a_t_test_often_would():
    random, decided, misled = np.random.default_rng(1), 0, 0
    for _ in range(1000):
        rows = [experiment_rows(evidence(sums))[0] for sums in simulated_days(random)]
        decided += any(row["decision"] in ("ship", "stop") for row in rows)
        misled += any(abs(row["difference"]) > 1.96 * row["std_error"] for row in rows)
    assert decided <= 50 < 100 < misled


def test_a_difference_of_detectable_is_found_four_times_in_five():
    random = np.random.default_rng(2)

    def last_rows(count, lift):
        return [experiment_rows(evidence(simulated_days(random, lift)[-1]))[0] for _ in range(count)]

    detectable = np.mean([row["detectable"] for row in last_rows(30, 0)])
    found = np.mean([row["decision"] == "ship" for row in last_rows(300, detectable)])
    assert found == pytest.approx(0.8, abs=0.06)


def test_a_lost_tenth_of_an_arm_is_invalid_and_a_fair_split_is_not():
    random, sums = np.random.default_rng(3), {key("control"): arm(1), key("new"): arm(2)}

    def invalid_share(kept):
        controls = random.binomial(20_000, 0.5, 1000).tolist()
        splits = [split_of({"control": n, "new": random.binomial(20_000 - n, kept)}) for n in controls]
        return np.mean([experiment_rows(evidence(sums, split=each))[0]["decision"] == "invalid" for each in splits])

    assert invalid_share(0.9) == 1 and invalid_share(1) < 0.005


def test_errors_and_the_split_agree_with_tea_tasting():
    tea = pytest.importorskip("tea_tasting", reason="it is in the dev extra")
    random = np.random.default_rng(4)
    arms = {"control": simulated_arm(random, 3000), "new": simulated_arm(random, 3100, 0.01)}
    users = pd.concat(pd.DataFrame({"variant": name, "y": y[-1], "x": x[-1]}) for name, (y, x) in arms.items())
    users = users[users.x > 0].reset_index(drop=True)
    theirs = tea.Experiment(rate=tea.RatioOfMeans("y", "x"), split=tea.SampleRatio(method="norm", correction=False))
    theirs = theirs.analyze(users, control="control")
    rate, sums = theirs["rate"], {key(name): daily_sums(*each)[-1] for name, each in arms.items()}

    (row,) = experiment_rows(evidence(sums))
    assert (row["value"], row["relative_difference"]) == pytest.approx((rate.treatment, rate.rel_effect_size))
    assert row["std_error"] == pytest.approx(rate.effect_size / rate.statistic)
    assert row["split_p_value"] == pytest.approx(theirs["split"].pvalue)
    plain = compare(sums[key("new")], sums[key("control")], Shared(), 0.95)
    assert (plain["ci_low"], plain["p_value"]) == pytest.approx((rate.effect_size_ci_lower, rate.pvalue))
    # tea-tasting takes the same error on the scale of logarithms.
    reach = (1 + rate.rel_effect_size) * math.log((1 + rate.rel_effect_size_ci_upper) / (1 + rate.rel_effect_size))
    assert plain["relative_ci_high"] - rate.rel_effect_size == pytest.approx(reach, rel=1e-4)
    widening = (row["ci_high"] - row["ci_low"]) / (plain["ci_high"] - plain["ci_low"])
    assert row["relative_ci_high"] - rate.rel_effect_size == pytest.approx(widening * reach, rel=1e-4)


@pytest.mark.parametrize(("users", "tests"), [(300, 1), (10_000, 1), (10**6, 3)])
def test_the_interval_ends_where_a_normal_mixture_of_likelihood_ratios_reaches_its_bound(users, tests):
    look, level = ConfidenceSequence(users, 10_000, 0.95, tests), 0.05 / tests
    prior = users * (-2 * math.log(level) + math.log(1 - 2 * math.log(level))) / 10_000
    ratio = stats.norm.pdf(look.critical_value, scale=math.sqrt(1 + prior)) / stats.norm.pdf(look.critical_value)
    assert (1 / ratio, look.p_value(look.critical_value, 1)) == pytest.approx((level, 0.05))


@pytest.mark.parametrize(
    ("metric", "guardrail", "better", "decision", "said"),
    [
        (arm(11), arm(10), "higher", "ship", "every guardrail holds"),
        (arm(11), arm(9.9), "higher", "ship", "significantly better"),
        (arm(11), arm(9.81), "higher", "continue", "recall@10 may still lose more than its tolerated 2%"),
        (arm(11), arm(9.7), "higher", "stop", "recall@10 is worse by more than its tolerated 2%"),
        (arm(11), arm(5, users=99), "higher", "continue", "Too few users have a value of recall@10"),
        (arm(9), arm(10), "higher", "stop", "precision@10 is significantly worse"),
        (arm(9), arm(9), "lower", "ship", "significantly better"),
        (arm(9), arm(10.3), "lower", "stop", "The guardrail"),
        (arm(10.03), arm(10), "higher", "continue", "0.6% is detectable now. The difference seen so far needs about"),
        (arm(10), arm(10), "higher", "continue", "over 365 more days"),
        (arm(20, users=99), arm(1, users=99), "higher", "continue", "99 of the 100 users"),
        (Sums(), Sums(), "higher", "continue", "0 of the 100 users"),
    ],
)
def test_each_decision(metric, guardrail, better, decision, said):
    sums = {key("control"): arm(10), key("control", GUARDRAIL): arm(10)}
    sums |= {key("new"): metric, key("new", GUARDRAIL): guardrail}
    rows = experiment_rows(evidence(sums, GUARDED, split_of({"control": 500, "new": 500}), better))
    assert [(row["role"], row["decision"]) for row in rows] == [("metric", decision), ("guardrail", decision)]
    assert said in rows[0]["reason"]


@pytest.mark.parametrize(("guardrail", "decision"), [(arm(0, deviation=0), "ship"), (arm(0.5), "stop")])
def test_a_guardrail_whose_baseline_is_zero_tolerates_nothing(guardrail, decision):
    sums = {key("control"): arm(10), key("new"): arm(9)}
    sums |= {key("control", GUARDRAIL): arm(0, deviation=0), key("new", GUARDRAIL): guardrail}
    assert experiment_rows(evidence(sums, GUARDED, better="lower"))[0]["decision"] == decision


@pytest.mark.parametrize(
    ("split", "said"),
    [
        (split_of({"control": 5000, "new": 4500}), "'new' has 4,500 (47.4%, planned 50%)"),
        (split_of({"control": 5000, "new": 5000}, several=101), "101 users (1.0%) are in several arms"),
        (split_of({"control": 5000, "new": 5000}, several=99), None),
        (split_of({"control": 5000, "new": 5000}, {"control": 5, "new": 50}), "1.00% of the users of 'new' got only"),
        (split_of({"control": 5000, "new": 5000}, {"control": 45, "new": 50}), None),
    ],
)
def test_a_broken_split_comes_before_any_result(split, said):
    (row,) = experiment_rows(evidence({key("control"): arm(10), key("new"): arm(11)}, split=split))
    assert row["decision"] == ("invalid" if said else "ship") and (said or "") in row["reason"]


def test_one_empty_list_in_a_small_arm_is_no_fault():
    assert (
        split_of({"control": 99_000, "new": 1000}, {"new": 1}).fault({"control": 0.99, "new": 0.01}, "control") is None
    )


def test_the_days_that_are_needed_make_the_seen_difference_detectable_and_the_end_is_heeded():
    look = ConfidenceSequence(2000, 10_000, 0.95)
    more = look.days_to_detect(2, 1, 4)
    after = [replace(look, users=500 * days).detectable * math.sqrt(4 / days) for days in (3 + more, 4 + more)]
    assert after[0] > 2 >= after[1]
    sums = {key("control"): arm(10), key("new"): arm(10.03)}
    assert "past the test's end" in experiment_rows(evidence(sums, days_left=1))[0]["reason"]
    assert "reached its end with no decision" in experiment_rows(evidence(sums, days_left=0))[0]["reason"]


def test_it_is_said_with_the_lift_the_users_the_days_and_the_segments_that_lose():
    values = {"all": 11, "phone": 12, "tablet": 9.5, "tv": 9.97}
    sums = {key("control", value=value): arm(10) for value in values}
    found = evidence(sums | {key("new", value=value): arm(mean) for value, mean in values.items()})
    notes = {"days": 7, "losses": segment_losses(found), "looks": [{"model": "new", "decision": "continue"}]}
    night = Night(experiment=experiment_rows(found), experiment_notes=notes)
    (said,) = decisions(night)
    assert [said.headline, *said.details] == [
        "Ship 'new': it beats 'control'.",
        "precision@10 changes by +10.0% (95% interval +9.5% to +10.5%), from 20,000 users in 7 days.",
        "precision@10 is significantly better.",
        "It loses significantly where device is 'tablet': precision@10 changes by -5.0% (95% interval -5.5% to -4.5%).",
    ]
    assert [(alert.status, alert.is_news) for alert in alerts(night)] == [("pass", True)]
    notes["looks"].append({"model": "new", "decision": "ship"})
    assert not alerts(night)[0].is_news
