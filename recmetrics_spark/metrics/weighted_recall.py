from recmetrics_spark.metrics.registry import Top, accuracy_metric, share
from recmetrics_spark.metrics.spark import Column, F


@accuracy_metric(formula="grades of the hits / all the unit's grades")
def weighted_recall(top: Top) -> Column:
    """Recall in which each item counts as much as its grade.

    Ann sees her grades 3 and 1, and misses the 2: (3 + 1) / (3 + 1 + 2) = 0.6667
    """
    return share(F.sum(top.only(F.col("grade"))), F.sum("grade"))
