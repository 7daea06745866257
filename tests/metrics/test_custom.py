"""A team's own metrics, against values worked out by hand."""

import pandas as pd
import pytest

from recmetrics_spark import ConfigError, evaluate
from recmetrics_spark.config.base import validated
from recmetrics_spark.config.definition import add_definitions
from recmetrics_spark.config.options import Options
from tests.support import by_model, counts, evaluated, pairs, table, values, warned

SHOWN = table(
    "user_id item_id position score",
    ("ann", "a", 1, 0.5),
    ("ann", "b", 2, 0.25),
    ("ann", "a", 3, 0.9),  # a repeat: the first slot's row counts
    ("ann", "c", 4, 0.125),
    ("bob", "c", 1, 0.75),
    ("cat", "unlisted", 1, 0.5),
)
EVENTS = table(
    "user_id item_id liked amount",
    ("ann", "a", 1, "10"),
    ("ann", "a", 0, "5"),  # not relevant, but paid
    ("ann", "c", 0, "100"),
    ("ann", "d", 1, "1000"),  # never shown
    ("bob", "c", 0, None),
)
CATALOG = table("item_id brand in_stock price", ("a", "x", True, 2.0), ("b", "x", False, 4.0), ("c", "y", False, 9.0))
CUSTOM = {
    "revenue": "sum(interactions.amount)",
    "buyers_revenue": {"sql": "sum(interactions.amount)", "over": "population"},
    "out_of_stock": {"sql": "count_if(not catalog.in_stock)", "per": "count(*)", "better": "lower"},
    "brands": "count(distinct catalog.brand)",
    "price": "avg(catalog.price)",
    "top_score": "max(recommendations.score) filter (where item_id != 'c')",
    "per_hit": "sum(grade * slot) / count_if(hit) -- null without one",
    "passed_over": "sum(slot / (slot - 1))",
    "slots_per_hit": {"sql": "count(*)", "per": "count_if(hit)"},
    "mrr": "count(*)",
}
EXPECTED = {
    "revenue@2": 15 / 3,
    "revenue": 115 / 3,
    "buyers_revenue@2": 15,
    "out_of_stock@10": 3 / 5,
    "brands@2": 2 / 3,
    "brands@10": 3 / 3,
    "price@10": (5 + 9) / 2,
    "top_score@10": 0.5,
    "per_hit@10": 1,
    "passed_over@2": (2 + 0 + 0) / 3,
    "slots_per_hit@2": (2 + 1 + 1) / (1 + 0 + 0),
    "mrr@2": 4 / 3,
    "precision@2": 1 / 2,
}


@pytest.mark.portable
def test_custom_metrics_read_the_columns_of_each_input(spark):
    options = dict(custom_metrics=CUSTOM, metrics=list(EXPECTED), relevance="liked")
    with evaluate(SHOWN, EVENTS, catalog=CATALOG, **options) as result:
        parts = result.per_unit.where("metric = 'out_of_stock@10'").select("user_id", "value", "value_weight").collect()
    assert values(result) == pytest.approx(EXPECTED)
    assert sorted(map(tuple, parts)) == [("ann", 2 / 3, 3), ("bob", 1, 1), ("cat", 0, 1)]
    assert counts(result)["undefined:price@10"] == 1
    assert warned(result, "price@10 is null for")
    assert not warned(result, "revenue")


def test_details_follow_their_items_in_every_kind_of_list(spark):
    logs = {
        "scores": table(
            "user_id item_id score cost", ("ann", "b", 1.0, 20), ("ann", "a", 2.0, 3), ("ann", "c", 0.5, 9)
        ),
        "arrays": pd.DataFrame({"user_id": ["ann"], "items": [["b", "a", "c"]], "cost": [7]}),
    }
    custom = {"cost": "sum(recommendations.cost * slot)"}
    options = dict(custom_metrics=custom, exclude_seen=True, baseline="arrays", references="ideal", relevance=1)
    result = evaluated(logs, EVENTS, pairs(ann="b"), metrics="cost@2", **options)
    assert by_model(result, "cost@2") == {"scores": 3 + 18, "arrays": 7 + 14, "ideal": None}


def test_every_metric_that_the_inputs_cannot_give_is_named_at_once(spark):
    with pytest.raises(ConfigError, match=r"(?s)custom_metrics.brands.*`brnad`.*brand"):
        evaluate(SHOWN, EVENTS, catalog=CATALOG, custom_metrics={"brands": "count(catalog.brnad)"}, metrics="brands")
    custom = {"text": "max(item_id)", "unknown": "sum(no_such_function(slot))"}
    with pytest.raises(ConfigError, match=r"(?s)custom_metrics.text: it gives string.*custom_metrics.unknown"):
        evaluate(SHOWN, EVENTS, custom_metrics=custom, metrics=list(custom))


@pytest.mark.parametrize(
    ("custom", "message"),
    [
        ({"mine": "sum(slot"}, "sql of mine"),
        ({"mine": "sum(slott)"}, "no column 'slott'.*slot"),
        ({"mine": "sum(catalogue.price)"}, "catalog"),
        ({"mine": "catalog.price * count(*)"}, "no aggregate: catalog.price"),
        ({"mine": "1"}, "no aggregate"),
        ({"mine": "first(slot)"}, "no order.*min_by"),
        ({"mine": "collect_list(slot)[0]"}, "with collect_list"),
        ({"mine": "size(filter(collect_list(array(slot)), a -> true)[0])"}, "with collect_list"),
        ({"mine": "element_at(array_distinct(array_agg(slot)), 1)"}, "with array_agg"),
        ({"mine": "sum(slot * RAND())"}, "with rand"),
        ({"mine": "count_if(interactions.event_type = 'order')"}, "must be a number.*select"),
        ({"mine": {"sql": "count(*)", "per": "slot"}}, "per of mine"),
        ({"my metric": "count(*)"}, "cannot be a metric's name"),
        ({"mine": "count(*)", "MINE": "count(*)"}, "differ only in case"),
    ],
)
def test_sql_that_cannot_work_is_refused_without_spark(custom, message):
    with pytest.raises(ConfigError, match=message):
        validated(Options, {"custom_metrics": custom, "metrics": ["mine@5"]})


def test_only_what_a_metric_computes_is_part_of_its_definition():
    def digest(**keys):
        row = {"model": "m", "metric": "mine@5"}
        add_definitions([row], Options(custom_metrics={"mine": {"sql": "sum(slot)", **keys}}), None)
        return row["definition"]

    assert digest() == digest(about="Slots", better="lower", sql=" sum(slot)\n")
    assert len({digest(), digest(sql="sum(grade)"), digest(per="count(*)"), digest(over="population")}) == 4
