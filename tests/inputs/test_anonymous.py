"""Traffic whose `user_id` means nobody."""

import pytest

from tests.support import counts, evaluated, lists, pairs, table, values

pytestmark = [pytest.mark.usefixtures("spark"), pytest.mark.bulk]


@pytest.mark.parametrize("unit", ["request_id", ["user_id", "request_id"]])
def test_each_anonymous_request_is_a_user_with_no_history(unit):
    users = ["NA", "NA", None, "0.0", "u", "u"]
    shown = table("request_id user_id", *enumerate(users)).assign(items="a|b")
    events, history = shown.drop(columns="items").assign(item_id="b"), pairs(NA="a b", u="a")
    result = evaluated(shown, events, history, unit=unit, anonymous=["NA", 0, None], metrics=["unseen", "mrr"])
    assert values(result) == {"unseen": 5 / 6, "mrr": 0.5}
    assert values(result, column="clusters") == {"unseen": 5, "mrr": 5}
    assert counts(result, "history") == {"anonymous_rows": 2}
    assert not [warning for warning in result.warnings if "NA" in warning or "bad" in warning]


def test_anonymous_rows_with_nothing_else_to_go_by_are_left_out_but_not_bad():
    result = evaluated(lists(NA="a", u="b a"), pairs(NA="a", u="a"), anonymous="NA", metrics="mrr")
    assert (values(result), result.warnings) == ({"mrr": 0.5}, [])
    assert (counts(result), counts(result, "interactions")) == (
        {"lists": 1, "anonymous_rows": 1},
        {"anonymous_rows": 1},
    )
