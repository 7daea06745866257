from recmetrics_spark.metrics.registry import Top, accuracy_metric, share
from recmetrics_spark.metrics.spark import Column, F


@accuracy_metric(formula="2 hits / (K + T); with no K, the list's length stands for it")
def f1(top: Top) -> Column:
    """The harmonic mean of precision and recall.

    Ann has two hits, three slots and three relevant items: 2 * 2 / (3 + 3) = 0.6667
    """
    return share(2 * top.count, top.depth + F.col("relevant_items"))
