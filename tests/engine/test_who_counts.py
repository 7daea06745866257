"""The units behind the metrics that are not taken over the population."""

import pandas as pd
import pytest

from recmetrics_spark import InputError, evaluate, run
from tests.support import by_model, evaluated, lists, pairs, values

pytestmark = pytest.mark.bulk


def test_a_references_ctr_leaves_out_units_that_only_a_click_made_known(spark):
    result = evaluated(lists(u1="a"), pairs(u1="c", u2="b"), pairs(u3="b"), metrics="ctr@1", references="popular")
    assert by_model(result, "ctr@1") == {"default": 0, "popular": 0}
    assert list(result.slots.lists) == [1, 1]


def test_served_has_a_row_for_an_outage_and_counts_a_shadow_on_shown_units(spark):
    live = lists(u1="a", u2="").assign(country=["de", "fr"])
    models = {"live": live, "shadow": lists(u1="a", u3="a", u4="")}
    options = dict(population="served", served_by="live", segments="country")
    result = evaluated(models, pairs(u1="a"), metrics=["served", "mrr"], **options)
    assert by_model(result, "served") == {"live": 1 / 2, "shadow": 1}
    assert values(result, "live", ("country", "fr")) == {"served": 0}


def test_an_experiment_needs_the_users_of_its_lists(spark, tmp_path):
    (tmp_path / "lists.csv").write_text("request_id,model,items\n1,a,x\n2,b,x\n")
    (tmp_path / "events.csv").write_text("request_id,user_id,item_id\n1,u,x\n")
    config = {
        "inputs": {"recommendations": tmp_path / "lists.csv", "interactions": tmp_path / "events.csv"},
        "evaluate": {"unit": "request_id", "population": "served", "baseline": "a", "metrics": "ctr"},
        "experiment": {"start": "2026-03-01", "arms": {"a": 0.5, "b": 0.5}, "metric": "ctr"},
        "output": tmp_path / "results",
    }
    with pytest.raises(InputError, match=r"a test counts users.*Add `user_id` to the recommendations"):
        run(config, "2026-03-01")


@pytest.mark.parametrize(
    ("unit", "user", "clusters"),
    [
        (["Session ID", "step"], {}, 10),
        ("request_id", {}, 10),
        ("request_id", {"user_id": ["u"] * 16 + [None] * 64}, 9),
    ],
)
def test_a_session_stands_in_for_a_user_who_is_not_known(spark, unit, user, clusters):
    shown = pd.DataFrame({"request_id": range(80), "items": "a"} | user)
    shown = shown.assign(session_id=shown.request_id // 8, step=shown.request_id % 8)
    result = evaluated(shown, shown[:40], unit=unit, metrics="mrr", population="served")
    assert (values(result), values(result, column="clusters")) == ({"mrr": 0.5}, {"mrr": clusters})


def test_per_unit_has_each_segment_once(spark):
    shown = lists(u="a", v="b").assign(Device=["phone", None], value="high")
    with evaluate(shown, pairs(u="a", v="a"), metrics="mrr", segments=["Device", "value", "user_id"]) as result:
        assert result.per_unit.columns[3:] == ["value", "value_weight", "Device", "segment_value"]
        assert sorted(row[3:] for row in result.per_unit.collect()) == [
            (0, 1, "(none)", "high"),
            (1, 1, "phone", "high"),
        ]
