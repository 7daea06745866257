from recmetrics_spark.metrics.registry import Top, metric, share
from recmetrics_spark.metrics.spark import Column, F


@metric(
    rows="relevant",
    over="population",
    needs=("truth", "whole_list"),
    takes_k=False,
    formula="hits in the top T slots / T; takes no K",
)
def r_precision(top: Top) -> Column:
    """Precision at the depth where a perfect list would end.

    Ann has three relevant items, and two of them in the top three slots: 2 / 3 = 0.6667
    """
    relevant = F.col("relevant_items")
    return share(F.count_if(top.holds & (F.col("slot") <= relevant)), relevant)
