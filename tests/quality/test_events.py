"""Which events count, how often, and for which list."""

import pytest

from tests.support import by_model, counts, evaluated, lists, table, values

pytestmark = pytest.mark.usefixtures("spark")

NOON = 1_772_366_400
REVENUE = dict(population="served", custom_metrics={"revenue": "sum(interactions.amount)"}, metrics="revenue")


@pytest.mark.portable
def test_only_rows_that_are_alike_and_have_a_time_or_an_id_are_copies():
    events = table(
        "user_id order_id timestamp note",
        *[("timed", None, NOON, "x")] * 3,
        *[("numbered", "o1", None, "x")] * 2,
        *[("bare", None, None, "x")] * 2,
        *[("noted", "o2", NOON, "x"), ("noted", "o2", NOON, None)],
    ).assign(item_id="a", amount=10)
    shown = lists(timed="a", numbered="a", bare="a", noted="a")
    result = evaluated(shown, events, segments="user_id", **REVENUE)
    found = {user: values(result, segment=("user_id", user))["revenue"] for user in shown.user_id}
    assert found == {"timed": 10, "numbered": 10, "bare": 20, "noted": 20}
    assert counts(result, "interactions")["duplicate_events"] == 3


def test_in_one_table_a_reference_gets_an_amount_once():
    log = table("model item_id position amount", ("a", "x", 1, 30), ("a", "y", 2, 0), ("b", "x", 1, 30))
    log = log.assign(user_id="u")
    result = evaluated(log, log, relevance="amount", references="ideal", **REVENUE)
    assert by_model(result, "revenue") == {"a": 30, "b": 30, "ideal": 30}
