from recmetrics_spark.metrics.registry import Top, metric, ratio
from recmetrics_spark.metrics.spark import Column, F


@metric(
    rows="relevant",
    over="population",
    needs=("truth", "every_event"),
    better="neither",
    formula="share of R that has any row in the unit's interactions, relevant or not; null with no list",
)
def judged(top: Top) -> Column:
    """The share of the top K that has an interaction of any grade. Where it is low, accuracy rests on few items.

    Ann graded two of her three items: 2 / 3 = 0.6667
    """
    is_judged = F.col("events").isNotNull() & (F.col("shown_at") <= top.depth)
    return ratio(F.count_if(is_judged), F.max(top.column("size")))
