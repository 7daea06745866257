import pytest

from tests.guessing.support import drafted, frame, rows

CLICKS = rows("request_id,item_id 1,a 2,b")
OFFER = "# experiment: {start: THE_DATE, interleaving: {column: %s, baseline: control, challenger: bm25}}"


def shown(column, teams):
    return frame(request_id="111222", item_id="abcabc", position=[1, 2, 3] * 2, **{column: teams})


@pytest.mark.parametrize(
    ("lists", "column"),
    [
        (shown("team", [None, "control", "bm25", "bm25", "control", "bm25"]), "team"),
        (shown("ranker", ["bm25", "control"] * 3), "ranker"),
        (frame(request_id="12", items=[["a", "b", "c"]] * 2, teams=[[None, "bm25", "control"]] * 2), "teams"),
        (rows("request_id,items,team 1,a|b,bm25|control 2,a|b,control|bm25"), "team"),
    ],
)
def test_a_team_column_brings_an_offer_of_interleaving_and_is_no_model(lists, column):
    draft = drafted(lists, CLICKS)
    assert OFFER % column in draft.text and "experiment" in draft.marked
    assert "model" not in draft.lists.columns and draft.options.baseline is None


def test_a_ranker_that_fills_whole_lists_is_the_model():
    draft = drafted(shown("ranker", ["control"] * 3 + ["bm25"] * 3), CLICKS)
    assert "interleaving" not in draft.text and draft.lists.columns == {"model": "ranker"}


def test_the_inputs_of_a_test_need_no_item():
    lists, clicks = rows("user_id,items u,a|b"), rows("user_id,item_id u,a")
    draft = drafted(lists, clicks, assignments=rows("uid,variant u,A v,B"), outcomes=rows("customer_id,amount u,3"))
    assert draft.config.inputs.assignments.columns == {"user_id": "uid", "model": "variant"}
    assert draft.config.inputs.outcomes.columns == {"user_id": "customer_id"} and not draft.marked
