"""What users have seen before: `exclude_seen`, `unseen` and `cold_start`."""

import pandas as pd
import pytest

from tests.support import by_model, counts, evaluated, lists, pairs, table, values

pytestmark = [pytest.mark.usefixtures("spark"), pytest.mark.bulk]


def test_seen_items_are_dropped_and_only_their_gaps_close():
    def placed(order, *entries):
        return table(f"item_id {order}", *entries).assign(user_id="u")

    models = {
        "array": lists(u="a b a c"),
        "scores": placed("score", ("a", 3), ("b", 2), ("x", 1), ("c", 0)),
        "gaps": placed("position", ("a", 1), ("a", 1), ("b", 2), ("c", 6)),
        "all seen": lists(u="a b"),
    }
    catalog = table("item_id", *[(item,) for item in "abc"])
    options = dict(exclude_seen=True, references=["popular", "random"], metrics=["mrr@4", "precision", "precision@1"])
    result = evaluated(models, pairs(u="c"), pairs(u="a b", v="a b c"), catalog, **options)
    expected = {"array": 1, "scores": 1 / 2, "gaps": 1 / 4, "all seen": 0, "popular": 1, "random": 1}
    assert by_model(result, "mrr@4") == by_model(result, "precision") == expected


def test_each_session_meets_its_own_users_history():
    sessions = [("s", "long", ["a", "x"]), ("t", "long", ["x", "y"]), ("u", "short", ["a", "b"]), ("v", "new", ["a"])]
    shown, events = table("session_id user_id items", *sessions), pd.DataFrame({"session_id": ["t"], "item_id": ["c"]})
    options = dict(unit="session_id", metrics="unseen", segments="cold_start")
    result = evaluated(shown, events, pairs(long="a b c " + " ".join(map(str, range(600))), short="a b"), **options)
    assert values(result, segment=("cold_start", "false")) == {"unseen": (1 / 2 + 1 + 0) / 3}
    assert counts(result, "history")["relevant_in_history"] == 1
