from recmetrics_spark.metrics.registry import Top, clipped, metric, ratio
from recmetrics_spark.metrics.spark import Column, F


@metric(
    rows="exposure", needs=("list_weights",), formula="1 - mean cosine between all pairs of lists; null with one list"
)
def personalization(top: Top) -> Column:
    """How much lists differ from one another: 0 when everyone sees the same items.

    The two lists share two of their three items: 1 - 2 / 3 = 0.3333
    """
    lists = F.round(F.sum("weight"))  # each list's weights add up to 1
    mean_cosine = ratio(F.sum(F.pow("root_weight", 2)) - lists, lists * (lists - 1))
    return clipped(1 - mean_cosine, 1.0)
