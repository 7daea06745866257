"""Which events count, how often, and for which list."""

import pytest
import yaml

from recmetrics_spark import ConfigError, InputError
from tests.support import by_model, counts, evaluated, lists, pairs, table, values

pytestmark = [pytest.mark.usefixtures("spark"), pytest.mark.bulk]

NOON = 1_772_366_400
REVENUE = dict(population="served", custom_metrics={"revenue": "sum(interactions.amount)"}, metrics="revenue")


@pytest.mark.oldest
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


def test_an_event_counts_only_for_the_lists_that_came_before_it():
    users = {
        "between": NOON + 601,
        "same minute": NOON,
        "same day": NOON - 12 * 3600,
        "late": NOON + 7200,
        "untimed": None,
    }
    users |= {"early": NOON - 1}
    shown, events = lists(**dict.fromkeys(users, "a")), table("user_id timestamp", *users.items())
    models = {"first": shown.assign(timestamp=NOON + 30), "second": shown.assign(timestamp=NOON + 3600)}
    result = evaluated(models, events.assign(item_id="a", amount=6), references="ideal", **REVENUE)
    assert by_model(result, "revenue") == {"first": 5, "second": 3, "ideal": 6}
    assert counts(result, "interactions", "second") == {"early_events": 3}


def test_logs_whose_clocks_differ_are_refused_and_a_shadows_time_is_of_no_account():
    shown, events = lists(u="a").assign(timestamp=NOON), pairs(u="a").assign(timestamp=NOON + 5, amount=1)
    replayed = shown.assign(timestamp=NOON + 86_400)
    with pytest.raises(InputError, match="clocks or time zones"):
        evaluated(replayed, events, **REVENUE)
    result = evaluated({"live": shown, "new": replayed}, events, served_by="live", **REVENUE)
    assert by_model(result, "revenue") == {"live": 1, "new": 1}


@pytest.mark.parametrize(
    ("column", "cells", "relevance"),
    [
        ("Was Bought", ["no", "yes"], "(`Was Bought`)"),
        ("clicked_at", [None, NOON], "clicked_at is not null"),
        ("action", ["Skipped", "click"], "{column: action, grades: {click: 1, Skipped: 0}}"),
    ],
)
def test_rows_that_are_no_outcome_are_refused_with_advice_that_works(column, cells, relevance):
    events = pairs(u="a b").assign(**{column: cells})
    with pytest.raises(ConfigError) as refusal:
        evaluated(lists(u="a b"), events, metrics="mrr")
    assert f"`relevance: {relevance}`" in str(refusal.value)
    assert values(evaluated(lists(u="a b"), events, metrics="mrr", relevance=yaml.safe_load(relevance))) == {"mrr": 0.5}


def test_an_id_in_two_letter_cases_is_refused_unless_the_lists_tell_them_apart():
    with pytest.raises(InputError, match=r"(?s)`user_id`.*'Ann', 'ann'.*`item_id`.*'SKU', 'sku'"):
        evaluated(lists(ann="a SKU", bob="a"), pairs(ann="a", Ann="a", bob="sku"), metrics="mrr")
    assert values(evaluated(lists(u="x7Q x7q"), pairs(u="x7q"), metrics="mrr")) == {"mrr": 0.5}
