"""Serendipity: hits outside the categories that a user already likes."""

from recmetrics_spark.metrics.registry import Top, metric, ratio


@metric(
    rows="shown",
    needs=("truth", "history", "user", "categories", "taste"),
    formula="unfamiliar hits / size of R; null for a user with no catalog item in history",
)
def serendipity(top: Top) -> str:
    """The share of the shown items that are both relevant and outside the user's usual categories."""
    surprises = f"count(if({top.holds()} and relevant and not familiar, 1, null))"
    return f"if(max(has_taste), {ratio(surprises, top.count)}, null)"
