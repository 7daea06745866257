from recmetrics_spark.metrics.registry import Top, metric, share
from recmetrics_spark.metrics.spark import Column, F


@metric(
    rows="shown",
    over="population",
    needs=("truth", "history", "user", "categories", "taste"),
    formula="unfamiliar hits / size of R; null for a user with no catalog item in history",
)
def serendipity(top: Top) -> Column:
    """The share of the shown items that are both relevant and outside the user's usual categories.

    Ann likes scifi, so of her hits b and c only the drama c is unfamiliar: 1 / 3 = 0.3333
    """
    surprises = F.count_if(top.holds & F.col("hit") & ~F.col("familiar"))
    return F.when(F.max("has_taste"), share(surprises, top.count))
