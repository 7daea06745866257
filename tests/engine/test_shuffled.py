import pandas as pd
import pytest

from recmetrics_spark import ConfigError, evaluate
from tests.support import by_model, evaluated, lists, pairs, values

pytestmark = pytest.mark.bulk
USERS = 600


def test_shuffled_deals_the_baselines_items_to_its_slots(spark):
    # The arm `live` has the even users, and fills the slots 1, 2 and 4. Everyone clicks the top item.
    shown = pd.DataFrame(
        [(user, f"i{slot}", slot, ("live", "other")[user % 2]) for user in range(USERS) for slot in (4, 1, 2)],
        columns=["user_id", "item_id", "position", "model"],
    )
    clicks = shown[shown.position == 1]
    options = dict(references="shuffled", baseline="live", population="served")

    def ranks(log, **more):
        with evaluate(log, clicks, **options, **more) as result:
            rows = result.per_unit.where("model = 'shuffled' and metric = 'mrr@2'").collect()
        return result, {row.user_id: row.value for row in rows}

    result, first = ranks(shown, metrics=["mrr@2", "recall@3", "recall@4"])
    assert set(first) == set(range(0, USERS, 2))
    assert by_model(result, "mrr@2")["live"] == 1
    expected = {"mrr@2": (1 + 1 / 2) / 3, "recall@3": 2 / 3, "recall@4": 1}
    assert values(result, "shuffled") == pytest.approx(expected, abs=0.08)
    assert result.warnings == []
    assert ranks(shown[::-1], metrics="mrr@2")[1] == first
    assert ranks(shown, metrics="mrr@2", seed=1)[1] != first


def test_with_several_models_shuffled_needs_a_baseline(spark):
    with pytest.raises(ConfigError, match="shuffled needs a `baseline`"):
        evaluated({"a": lists(u="a"), "b": lists(u="b")}, pairs(u="a"), references="shuffled")
