import pytest

from recmetrics_spark import InputError, limits
from tests.support import evaluated, pairs, table, values

SHOWN = table(
    "user_id item_id position",
    *[("ann", "a", 1), ("ann", "b", 2), ("ann", "c", 3), ("ann", "d", 4)],
    *[("bob", "b", 1), ("bob", "b", 2), ("bob", "unlisted", 3)],  # the repeat earns nothing, and fills no slot
    ("cat", "a", 1),
)
CLICKS = pairs(ann="b d", bob="b unlisted")
HISTORY = pairs(ann="a", bob="a b", cat="a")
CATALOG = table("item_id Brand", ("a", "<x>|2.0"), ("b", "<x>"), ("c", None), ("d", "deep"))


@pytest.mark.oldest
def test_slots_and_item_groups(spark, tmp_path):
    result = evaluated(SHOWN, CLICKS, HISTORY, CATALOG, metrics=["ctr@1", "ctr@3"], item_groups=["brand", "Popularity"])
    assert result.slots.to_numpy().tolist() == [
        ["default", 1, 3, 1, 1 / 3],
        ["default", 2, 1, 1, 1],
        ["default", 3, 2, 1, 1 / 2],
    ]
    assert result.slots.hits.sum() / result.slots.lists.sum() == values(result)["ctr@3"]
    groups = result.item_groups.query("k == 3").fillna(-1)
    assert {(row[1], row[2]): row[4:] for row in groups.to_numpy().tolist()} == {
        ("brand", "(none)"): [1 / 4, 2 / 6, 1 / 3, 1 / 2],
        ("brand", "2.0"): [1 / 4, 2 / 6, 0, 0],
        ("brand", "<x>"): [2 / 4, 4 / 6, 2 / 3, 2 / 4],
        ("brand", "deep"): [1 / 4, 0, 0, -1],
        ("popularity", "head"): [1 / 4, 2 / 6, 0, 0],
        ("popularity", "tail"): [1 / 4, 2 / 6, 2 / 3, 1],
        ("popularity", "new"): [2 / 4, 2 / 6, 1 / 3, 1 / 2],
    }
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert 'id="slots"' in page
    assert "<b>&lt;x&gt;</b>" in page


def test_too_many_group_values_are_refused(spark, monkeypatch):
    monkeypatch.setattr(limits, "ITEM_GROUP_VALUES", 3)
    with pytest.raises(InputError, match="more than 3 values"):
        evaluated(SHOWN, CLICKS, catalog=CATALOG, metrics="mrr", item_groups="brand")
