import math

from recmetrics_spark.metrics.attention import OTHER_CURVES
from recmetrics_spark.metrics.parameters import Cap, Choice
from recmetrics_spark.metrics.registry import Top, Value, Weighting, metric, or_zero, ratio
from recmetrics_spark.metrics.spark import Column, F

_BY_PROPENSITY = ("propensity",)
_NEEDS = {"position": ("attention", "whole_list"), "ips": _BY_PROPENSITY, "snips": _BY_PROPENSITY}


@metric(
    rows="shown",
    needs=("truth", "served_list"),
    range="0 and up",
    formula="sum over R of grade * weight; a served model's weights are 1",
    parameters={"estimator": Choice("position", ("ips", "snips"), needs=_NEEDS), "max_weight": Cap("none")},
)
def reward(top: Top, estimator: str, max_weight: str) -> Value:
    """The sum of grades that a list would have earned had it been shown. For a model that nobody saw, an estimate.

    The lists were shown, and earned Ann's grades and nothing from Bob: (3 + 1 + 0) / 2 = 2.0000
    """
    is_shadow, served_slot, attention = F.col("is_shadow"), F.col("served_slot"), F.col("attention")

    def applied(weight: Column) -> Column:
        capped = weight if max_weight == "none" else F.least(weight, F.lit(float(max_weight)))
        return top.only(F.when(is_shadow, capped).otherwise(1.0))

    if estimator == "position":
        gain, move = attention / F.col("served_attention"), F.col("slot") / served_slot
        weight = applied(or_zero(gain))
        others = {name: applied(or_zero(curve(gain, move))) for name, curve in OTHER_CURVES.items()}
        supported = F.when(served_slot.isNotNull(), attention)
        weighting = Weighting(weight, top.only(supported), top.only(attention), others)
    else:
        chances = F.coalesce("target_propensity", F.lit(1.0)) / F.col("served_propensity")
        weight = applied(F.when(served_slot == F.col("slot"), chances).otherwise(0.0))
        weighting = Weighting(weight, weight, top.only(1.0), dict.fromkeys(OTHER_CURVES, F.lit(None)))
    mean_weight = or_zero(ratio(F.sum(weight), F.count_if(top.holds & F.col("slot_was_served"))))
    x = F.when(F.max(is_shadow), mean_weight).otherwise(1.0) if estimator == "snips" else None
    return Value(or_zero(F.sum(F.col("grade") * weight)), x, highest=math.inf, weighting=weighting)
