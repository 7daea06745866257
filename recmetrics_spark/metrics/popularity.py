from recmetrics_spark.metrics.registry import Top, metric
from recmetrics_spark.metrics.spark import Column, F


@metric(
    rows="shown",
    needs=("history", "popularity"),
    better="neither",
    formula="mean over R of p(i); an item nobody has counts 0",
)
def popularity(top: Top) -> Column:
    """The share of users who already had a shown item, on average. High means leaning on best-sellers.

    Of four users, 2, 1 and 0 have Ann's items, and 2, 1 and 1 have Bob's: (3 / 12 + 4 / 12) / 2 = 0.2917
    """
    return F.avg(top.only(F.col("share")))
