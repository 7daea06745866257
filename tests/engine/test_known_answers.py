"""Small cases with known values: published examples, and mistakes that other evaluators have made."""

import json
from pathlib import Path

import pandas as pd
import pytest

from recmetrics_spark import evaluate
from tests.support import evaluated, lists, pairs, values

CASES = {case["name"]: case for case in json.loads((Path(__file__).parents[1] / "data/known_answers.json").read_text())}


def can_share_a_run(case):
    by_score = "score" in case["inputs"]["recommendations"][0]
    is_per_unit = not any(label.startswith("personalization") for label in case["expect"])
    return by_score and is_per_unit and len(case["inputs"]) == 2 and not case["options"]


@pytest.fixture(scope="module")
def shared_run(spark):
    """Spark costs by the run, so most cases are evaluated at once, each as its own segment."""
    cases = list(filter(can_share_a_run, CASES.values()))
    frames = [
        pd.DataFrame([row | {"case": case["name"]} for case in cases for row in case["inputs"][name]])
        for name in ("recommendations", "interactions")
    ]
    labels = [label for case in cases for label in case["expect"]]
    with evaluate(*frames, unit=["case", "user_id"], segments="case", metrics=labels) as result:
        return result


@pytest.mark.parametrize("name", CASES)
def test_known_answer(spark, shared_run, name):
    case = CASES[name]
    if can_share_a_run(case):
        found = values(shared_run, segment=("case", name))
    else:
        frames = {input_name: pd.DataFrame(rows) for input_name, rows in case["inputs"].items()}
        found = values(evaluated(**frames, **case["options"], metrics=list(case["expect"])))
    assert {label: found[label] for label in case["expect"]} == pytest.approx(case["expect"], abs=1e-9)


def test_metrics_of_one_run_each_count_their_own_units(spark):
    shown, clicked = lists(u1="a b", u2="c", u3="", u5="d"), pairs(u1="a", u4="a")
    custom = {"odd": "max(if(slot = 2, double('nan'), 3))"}
    labels = ["mrr", "hit_rate", "served", "ctr", "auc", "odd"]
    result = evaluated(shown, clicked, metrics=labels, custom_metrics=custom)
    assert values(result, column="n") == dict(zip(labels, [2, 2, 3, 3, 1, 2], strict=True))
    assert values(result) == pytest.approx(dict(zip(labels, [1 / 2, 1 / 2, 1 / 3, 1 / 4, 1, 3], strict=True)))
