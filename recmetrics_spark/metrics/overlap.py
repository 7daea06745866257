from recmetrics_spark.metrics.registry import Top, metric, ratio
from recmetrics_spark.metrics.spark import Column, F


@metric(
    rows="shown",
    needs=("baseline",),
    better="neither",
    formula="share of R that is also in the baseline's top K; null where the baseline has no list",
)
def overlap(top: Top) -> Column:
    """How much of a list the baseline shows too. Near 1, a launch would change little.

    As its own baseline, the model shares all its items: 3 / 3 = 1.0000
    """
    is_shared = F.col("baseline_slot") <= (top.k or F.col("baseline_length"))
    has_baseline = F.col("baseline_length").isNotNull()
    return ratio(F.count_if(top.holds & is_shared), F.count_if(top.holds & has_baseline))
