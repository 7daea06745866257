import datetime

import pytest

from recmetrics_spark import ConfigError
from recmetrics_spark.config.job import job_config

PLAN = {"start": "2026-03-01", "arms": {"a": 0.333, "b": 0.333, "c": 0.333}, "metric": "MRR@5"}
OPTIONS = {"population": "served", "baseline": "a", "metrics": ["mrr@5", "coverage"], "references": "ideal"}
NEITHER = {"sql": "max(slot)", "better": "neither"}


def config(plan, options, path="{date}", output="results"):
    inputs = {"recommendations": [{"path": path, "model": model} for model in "abc"], "interactions": "i"}
    return job_config({"inputs": inputs, "evaluate": OPTIONS | options, "experiment": PLAN | plan, "output": output})


def test_an_experiment_runs_from_its_start_to_its_end():
    plan = config({"end": "2026-03-02"}, {}).experiment
    days = [datetime.date(2026, 2, 28) + datetime.timedelta(day) for day in range(4)]
    assert (plan.metric, [plan.runs_on(day) for day in days]) == ("mrr@5", [False, True, True, False])


@pytest.mark.parametrize(
    ("plan", "options", "more", "said"),
    [
        ({"arms": {"a": 50, "b": 50}}, {}, {}, "add up to 100, not 1"),
        ({"arms": {"a": 0.5, "b": 0.49}}, {}, {}, "add up to 0.99, not 1"),
        ({"arms": {"a": 1}}, {}, {}, "at least one other model"),
        ({"arms": {"a": 0.5, "bb": 0.5}}, {}, {}, "no model 'bb'. Did you mean 'b'"),
        ({"arms": {"a": 0.5, "ideal": 0.5}}, {}, {}, "'ideal' is a reference"),
        ({"arms": {"b": 0.5, "c": 0.5}}, {}, {}, "set `evaluate.baseline`"),
        ({"metric": "mmr@5"}, {}, {}, "unknown metric"),
        ({"metric": "ndcg@5"}, {}, {}, "ndcg@5 is not computed"),
        ({"metric": "novelty@5"}, {"metrics": None}, {}, "experiment.metric: novelty@5 needs the `history`"),
        ({"guardrails": {"coverage": 0.1}}, {}, {}, "coverage cannot decide a test"),
        ({"metric": "own@5"}, {"custom_metrics": {"own": NEITHER}}, {}, "own@5 cannot decide a test"),
        ({"guardrails": {"mrr@5": 0.1}}, {}, {}, "both the `metric`"),
        ({"guardrails": {"ndcg": 2}}, {}, {}, "less than 1"),
        ({"end": "2026-02-01"}, {}, {}, "run backwards"),
        ({"skip": ["yesterday"]}, {}, {}, "Write YYYY-MM-DD"),
        ({"min_days": 0}, {}, {}, "greater than or equal to 1"),
        ({"start": 20260301}, {}, {}, "Write YYYY-MM-DD"),
        ({}, {"population": "truth"}, {}, "population: served"),
        ({}, {}, {"output": None}, "needs an `output`"),
    ],
)
def test_a_wrong_plan_names_its_fix(plan, options, more, said):
    with pytest.raises(ConfigError, match=said):
        config(plan, options, **more)


TEAMS = {"column": "team", "baseline": "a", "challenger": "b"}
BY_USERS = {"user_metrics": {"Revenue": "sum(amount)"}, "metric": "REVENUE", "guardrails": {"lists_per_user": 0}}


def by_users(plan=None, options=None, **inputs):
    sources = {"recommendations": "lists/{date}", "interactions": "events/{date}"} | inputs
    experiment = PLAN | BY_USERS | (plan or {})
    return job_config(
        {"inputs": sources, "evaluate": OPTIONS | (options or {}), "experiment": experiment, "output": "o"}
    )


def test_a_night_reads_only_what_the_test_needs_of_it():
    job = by_users({"pre_days": 1, "end": "2026-03-01"}, assignments="assigned")
    assert (job.experiment.metrics, job.experiment.labels) == (["revenue", "lists_per_user"], [])
    nights = [job.on(datetime.date(2026, 2, 27) + datetime.timedelta(day)).inputs for day in range(4)]
    assert [bool(each.assignments) for each in nights] == [False, False, True, False]
    assert [each.outcomes and each.outcomes.path for each in nights] == [
        None,
        ["events/2026-02-28"],
        ["events/2026-03-01"],
        None,
    ]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"plan": {"user_metrics": {"revenue": "amount"}}}, "revenue.sql: 'amount' is no aggregate"),
        ({"plan": {"user_metrics": {"revenue": "sum(price) * count"}}}, "count has a value for each of a user's rows"),
        ({"plan": {"user_metrics": {"revenue": "first(amount)"}}}, "depends on chance or on the rows' order"),
        ({"plan": {"user_metrics": {"revenue": {"sql": "sum(a)", "cap": 99}}}}, "cap: should be less than 1"),
        ({"plan": {"user_metrics": {"revenue": {"sql": "sum(a)", "better": "neither"}}}}, "revenue cannot decide"),
        ({"plan": {"user_metrics": {"lists_per_user": "count(*)"}}}, "lists_per_user is built in"),
        ({"plan": {"user_metrics": {"coverage": "count(*)", "revenue": "sum(a)"}}}, "also among evaluate.metrics"),
        ({"plan": {"metric": "revenu"}}, "The metrics per user are 'revenue', 'lists_per_user'"),
        ({"plan": {"metric": ""}}, "an A/B test needs `metric`"),
        ({"interactions": "events/{date..date+1}"}, "Add `inputs.outcomes`"),
        ({"options": {"attribution_window": "1h", "references": []}}, "Add `inputs.outcomes`"),
        ({"outcomes": "orders/{date-6..date}"}, "inputs.outcomes: they span several dates"),
        ({"outcomes": "orders"}, "inputs.outcomes: they span several dates"),
        ({"plan": {"interleaving": TEAMS}}, "`interleaving` takes no `arms`"),
        ({"plan": {"interleaving": TEAMS | {"challenger": "a"}}}, "the same team"),
    ],
)
def test_a_wrong_test_of_users_names_its_fix(changes, said):
    with pytest.raises(ConfigError, match=said):
        by_users(**changes)
