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
        ({}, {}, {"path": "{date-6..date}"}, "the lists of one date"),
    ],
)
def test_a_wrong_plan_names_its_fix(plan, options, more, said):
    with pytest.raises(ConfigError, match=said):
        config(plan, options, **more)
