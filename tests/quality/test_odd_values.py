"""Names, ids and positions that are not what they seem."""

import pytest

from recmetrics_spark import InputError
from tests.support import by_model, counts, evaluated, pairs, table, values, warned

pytestmark = pytest.mark.usefixtures("spark")


def test_names_in_text_stay_as_written_and_numbers_keep_their_short_form():
    rows = [("1.0", "u", ["a", "b"], "2.0", 2.0), ("1.10", "u", ["b", "a"], "2.0", 2.0)]
    log = table("model user_id items app tier", *rows)
    result = evaluated(log, pairs(u="a"), metrics="mrr", segments=["app", "tier"], baseline="1")
    assert by_model(result, "mrr") == {"1.0": 1, "1.10": 0.5}
    assert set(zip(result.metrics.segment, result.metrics.segment_value, strict=True)) == {
        ("all", "all"),
        ("app", "2.0"),
        ("tier", "2"),
    }
    assert set(result.comparisons.baseline) == {"1.0"}


def test_models_that_count_positions_differently():
    log = table("model user_id item_id position", ("zero", "u", "a", 0), ("zero", "u", "b", 1), ("one", "u", "a", 1))
    with pytest.raises(InputError, match="'zero' counts from 0, but 'one' from 1"):
        evaluated(log, pairs(u="a"), metrics="mrr")
    assert warned(evaluated(log, pairs(u="a"), metrics="mrr", first_position=0), "No list of 'one' has `position` 0")


def test_one_stray_position_is_a_bad_row():
    log = table("user_id item_id position", (0, "z", 0), *((user, "a", 1) for user in range(200)))
    result = evaluated(log, table("user_id item_id", (0, "a")), metrics="mrr")
    assert (values(result), counts(result)["early_position"]) == ({"mrr": 1}, 1)


def test_ranks_with_large_uneven_gaps_are_taken_for_positions_in_a_warning():
    ranks = {"among all": [3, 41, 311], "alone": [96], "tens": [10, 20, 30], "running": [501, 502, 503], "few": [1, 4]}
    rows = [(model, "u", f"i{n}", rank) for model, each in ranks.items() for n, rank in enumerate(each)]
    result = evaluated(table("model user_id item_id rank", *rows), pairs(u="i0"), metrics="mrr")
    assert {model for model in ranks if warned(result, repr(model), "position: rank")} == {"among all", "alone"}


def test_placeholders_and_lost_zeros_are_named():
    shown = table("session_id user_id items", ("07", "NA", ["0111", "1222"]), ("12", "u", ["NULL", "1222"]))
    result = evaluated(
        shown, table("session_id item_id", (7, 111), (12, 1222), (12, -1)), unit="session_id", metrics="mrr"
    )
    assert warned(result, "`user_id` is 'NA' in 1 of 2", "anonymous") and warned(
        result, "`item_id` is 'NULL' in 1 of 4"
    )
    assert warned(result, "interactions: `item_id` is '-1'", "a real item")
    assert warned(result, "`item_id` has leading zeros", "'0111' does not match '111'")
    assert warned(result, "`session_id` has leading zeros")


@pytest.mark.parametrize("unit", ["user_id", "session_id"])
@pytest.mark.parametrize("item", [7, "7"], ids=["integers", "text in one input"])
def test_minus_one_is_named_wherever_an_id_is_an_integer(unit, item):
    shown = table("session_id user_id items", (1, -1, [7, 8]), (2, 5, [-1, 7]), (3, 6, [7, 8]))
    result = evaluated(shown, table("session_id user_id item_id", (2, 5, item)), unit=unit, metrics="mrr")
    assert warned(result, "`user_id` is '-1' in 2 of 6") and warned(result, "`item_id` is '-1' in 1 of 6")
    assert (values(result), len(result.warnings)) == ({"mrr": 0.5}, 2)


def test_a_joined_list_is_no_item_and_a_title_is_no_list():
    with pytest.raises(InputError, match=r"'ab,cd'.*list_separator"):
        evaluated(table("user_id items", ("u", "ab,cd"), ("v", "cd")), pairs(u="cd", v="cd"), metrics="mrr")
    titles = table("user_id items", ("u", "Toy Story"), ("v", "Toy"))
    result = evaluated(titles, titles.rename(columns={"items": "item_id"}), metrics="mrr")
    assert (values(result), result.warnings) == ({"mrr": 1}, [])


def test_entries_of_an_array_are_read_like_any_id():
    shown = table("user_id items", ("u", [" a", None, "", "7.0"]), ("v", ["b", "b", "7"]), ("v", ["b", "b", "7"]))
    result = evaluated(shown, pairs(u="a 7", v="7"), metrics=["map", "precision"], max_bad_share=0.5)
    assert values(result) == pytest.approx({"map": ((1 + 2 / 4) / 2 + 1 / 3) / 2, "precision": (2 / 4 + 1 / 3) / 2})
    assert counts(result) == {"lists": 2, "bad_rows": 2, "blank_id": 2, "duplicate_rows": 3, "repeated_items": 1}


@pytest.mark.parametrize("column", ["user_id", "item_id"])
def test_accents_that_one_input_alone_stores_apart_are_refused(column):
    def log(spelling):
        row = {"user_id": "u", "item_id": "a"} | {column: spelling}
        return table("user_id item_id rank", (*row.values(), 1))

    whole, apart = "caf\u00e9", "cafe\u0301"
    with pytest.raises(InputError, match=f"`{column}` has accents apart .* in interactions but not in recommendations"):
        evaluated(log(whole), log(apart), metrics="mrr", relevance=1)
    assert values(evaluated(log(apart), log(apart), metrics="mrr", relevance=1)) == {"mrr": 1}
