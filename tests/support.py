"""Short ways to write inputs and to read results."""

import pandas as pd

from recmetrics_spark import evaluate


def table(header, *rows):
    return pd.DataFrame(list(rows), columns=header.split())


def lists(**items_by_user):
    """lists(u="a b") shows the items a and b to the user u."""
    return table("user_id items", *((user, items.split()) for user, items in items_by_user.items()))


def pairs(**items_by_user):
    return table("user_id item_id", *((user, item) for user, items in items_by_user.items() for item in items.split()))


def evaluated(*inputs, **options):
    """A result whose cache is already freed."""
    with evaluate(*inputs, **options) as result:
        return result


def values(result, model=None, segment=("all", "all"), column="value"):
    rows = result.metrics
    rows = rows[(rows.segment == segment[0]) & (rows.segment_value == segment[1])]
    rows = rows if model is None else rows[rows.model == model]
    assert rows.metric.is_unique
    return {metric: None if pd.isna(value) else value for metric, value in zip(rows.metric, rows[column], strict=True)}


def by_model(result, metric, column="value"):
    return {model: values(result, model, column=column)[metric] for model in result.metrics.model.unique()}


def counts(result, input_name="recommendations", model=None):
    """The diagnostics of one input that are not zero."""
    rows = result.diagnostics
    rows = rows[(rows.input == input_name) & (rows["count"] > 0)]
    return (rows if model is None else rows[rows.model == model]).groupby("check")["count"].sum().to_dict()


def warned(result, *phrases):
    return any(all(phrase in warning for phrase in phrases) for warning in result.warnings)
