"""Columns of categories that could be read in two ways."""

import pandas as pd
import pytest

from recmetrics_spark import InputError, evaluate
from tests.support import lists, pairs


def test_joined_categories_are_warned_of_and_names_with_commas_are_not(spark):
    catalog = pd.DataFrame({"item_id": ["a", "b", "c", "d"]}).assign(
        genres=["Action, Comedy", "Action", "Comedy", None],
        aisle=["Home, Garden & Tools", "Home, Kitchen", "Books", None],
    )
    options = {"catalog": catalog, "categories": ["genres", "aisle"], "metrics": "diversity"}
    with evaluate(lists(u="a b"), pairs(u="a"), **options) as result:
        (warning,) = [each for each in result.warnings if "list_separator" in each]
    assert "`genres`" in warning and "'Action, Comedy'" in warning and '`list_separator: ","`' in warning


def test_a_stray_value_does_not_turn_flags_into_categories(spark):
    catalog = pd.DataFrame({"item_id": list("abc"), "drama": ["0", "0", "NA"], "comedy": ["1", "0", "?"]})
    with pytest.raises(InputError, match=r"^catalog: `comedy` has flags.*comedy: boolean"):
        evaluate(lists(u="a b"), pairs(u="a"), catalog=catalog, categories=["drama", "comedy"], metrics="diversity")
