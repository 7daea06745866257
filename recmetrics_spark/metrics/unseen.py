from recmetrics_spark.metrics.registry import Top, metric, ratio
from recmetrics_spark.metrics.spark import Column, F


@metric(rows="shown", needs=("history", "user", "seen"), formula="share of R that is not in this user's history")
def unseen(top: Top) -> Column:
    """The share of the shown items that are new to this user.

    Ann and Bob each have one of their three items already: 2 / 3 = 0.6667
    """
    return ratio(F.count_if(top.holds & ~F.col("seen")), top.count)
