from recmetrics_spark.metrics.registry import Top, Value, metric
from recmetrics_spark.metrics.spark import F


@metric(rows="relevant", needs=("truth",), formula="all hits / all items in R, over every served list")
def ctr(top: Top) -> Value:
    """Click-through rate: the share of the shown items that were relevant. A longer list weighs more.

    Ann has two hits and Bob none, and each saw three items: (2 + 0) / (3 + 3) = 0.3333
    """
    return Value(top.count, F.max(top.column("size")))
