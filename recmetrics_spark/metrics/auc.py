from recmetrics_spark.metrics.registry import Top, metric, ratio
from recmetrics_spark.metrics.spark import Column, F


@metric(
    rows="shown",
    over="population",
    needs=("truth",),
    formula="share of the (hit, other item) pairs of R with the hit above; null without both kinds",
)
def auc(top: Top) -> Column:
    """Area under the ROC curve: how well the list puts its relevant items above its others.

    Both of Ann's hits stand below her one other item: 0 / 2 = 0.0000
    """
    hits = F.count_if(top.holds & F.col("hit"))
    # A hit stands above all later items, but the later hits among those make no pair.
    later_items = hits * top.count - F.sum(top.only(F.when(F.col("hit"), F.col("place"))))
    return ratio(later_items - hits * (hits - 1) / 2, hits * (top.count - hits))
