from recmetrics_spark.metrics.parameters import Choice
from recmetrics_spark.metrics.registry import Top, Value, accuracy_metric, share
from recmetrics_spark.metrics.spark import Column, F


def reachable(top: Top) -> Column:
    """The most hits that the top K can hold."""
    return F.least("relevant_items", top.depth) if top.k else F.col("relevant_items")


@accuracy_metric(
    formula="hits / T; norm=min: over min(K, T); average=pooled: all hits / all divisors",
    parameters={"norm": Choice("relevant", ("min",)), "average": Choice("mean", ("pooled",))},
)
def recall(top: Top, norm: str, average: str) -> Column | Value:
    """The share of the relevant items that reach the top K.

    Ann sees two of her three relevant items: 2 / 3 = 0.6667
    """
    divisor = reachable(top) if norm == "min" else F.col("relevant_items")
    return Value(top.count, divisor) if average == "pooled" else share(top.count, divisor)
