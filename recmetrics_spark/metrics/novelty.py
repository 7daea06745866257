import math

from recmetrics_spark.metrics.registry import Top, Value, metric
from recmetrics_spark.metrics.spark import F


@metric(
    rows="shown",
    needs=("history", "popularity"),
    range="0 to log2(users)",
    formula="mean over R of -log2 p(i); an item nobody has counts as one user",
)
def novelty(top: Top) -> Value:
    """How little known the shown items are, in bits. One more bit means half as many users.

    Each list has a, which half of the users have, and two items that count a quarter: (1 + 2 + 2) / 3 = 1.6667
    """
    return Value(F.avg(top.only(F.col("self_information"))), highest=math.log2(top.history_users))
