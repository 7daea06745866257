import math

from recmetrics_spark.metrics.parameters import Choice
from recmetrics_spark.metrics.registry import Top, Value, accuracy_metric, or_zero
from recmetrics_spark.metrics.spark import Column, F

GAIN = Choice("linear", ("exp",), needs={"exp": ("small_grades",)})


def gain_of(gain: str) -> Column:
    return F.pow(2.0, "grade") - 1 if gain == "exp" else F.col("grade")


@accuracy_metric(
    range="0 and up",
    formula="sum of the hits' gains; gain=linear is the grade, gain=exp is 2^grade - 1",
    parameters={"gain": GAIN},
)
def cg(top: Top, gain: str) -> Value:
    """Cumulative gain: the worth of the top K, in any order.

    Ann's hits have the grades 3 and 1: 3 + 1 = 4.0000
    """
    return Value(or_zero(F.sum(top.only(gain_of(gain)))), highest=math.inf)
