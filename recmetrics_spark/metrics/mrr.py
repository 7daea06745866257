from recmetrics_spark.metrics.registry import Top, accuracy_metric, or_zero
from recmetrics_spark.metrics.spark import Column, F


@accuracy_metric(formula="1 / slot of the first hit, else 0")
def mrr(top: Top) -> Column:
    """Mean reciprocal rank: how early the first relevant item comes.

    Ann's first hit is in slot 2: 1 / 2 = 0.5000
    """
    return or_zero(1 / F.min(top.only(F.col("slot"))))
