from recmetrics_spark.metrics.registry import Top, metric
from recmetrics_spark.metrics.spark import Column, F


@metric(
    rows="exposure",
    needs=("catalog",),
    better="lower",
    formula="sum of (2i - n - 1) x(i) / (n * sum of x), with x the n catalog items' exposures, ascending",
)
def gini(top: Top) -> Column:
    """How unevenly exposure falls on the catalog: 0 is even, and near 1 a few items take it all.

    The five items are in 0, 1, 1, 2 and 2 lists: (-4 * 0 - 2 * 1 + 0 * 1 + 2 * 2 + 4 * 2) / (5 * 6) = 0.3333
    """
    exposure = F.when(F.col("in_catalog"), F.col("lists").cast("double"))
    weighted = F.sum((F.col("catalog_items") - 2 * F.col("exposure_rank") + 1) * exposure)
    return weighted / (F.max("catalog_items") * F.sum(exposure))
