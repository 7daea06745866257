from recmetrics_spark.metrics.registry import Top, accuracy_metric, share
from recmetrics_spark.metrics.spark import Column


@accuracy_metric(formula="hits / K, also for a shorter list; with no K, hits / length")
def precision(top: Top) -> Column:
    """The share of the top K slots that hold a relevant item.

    Two of Ann's three items are relevant: 2 / 3 = 0.6667
    """
    return share(top.count, top.depth)
