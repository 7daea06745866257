from recmetrics_spark.metrics.parameters import Fraction
from recmetrics_spark.metrics.registry import Top, accuracy_metric, clipped, or_zero
from recmetrics_spark.metrics.spark import Column, F


@accuracy_metric(formula="(1 - p) * sum over hits of p^(slot - 1)", parameters={"p": Fraction("0.8")})
def rbp(top: Top, p: str) -> Column:
    """Rank-biased precision: hits per item looked at, for a user who goes on to the next with the chance p.

    Ann's hits are in slots 2 and 3: (1 - 0.8) * (0.8 + 0.8 * 0.8) = 0.2880
    """
    chance = float(p)
    looks = F.sum(top.only(F.pow(chance, F.col("slot") - 1)))
    return clipped((1 - chance) * or_zero(looks), 1.0)
