import math

from recmetrics_spark.metrics.attention import Attention
from recmetrics_spark.metrics.cg import GAIN, gain_of
from recmetrics_spark.metrics.parameters import Choice, WholeNumber
from recmetrics_spark.metrics.registry import Top, Value, accuracy_metric, or_zero
from recmetrics_spark.metrics.spark import Column, F

GRID = WholeNumber("1")
DISCOUNT = Choice("log", ("attention",), replaces=("grid", "base"), needs={"attention": ("attention",)})


def discounted(slot: Column, gain: str, grid: str, attention: Attention | None, base: str = "2") -> Column:
    if attention:
        return gain_of(gain) * attention.at(slot)
    block = slot if grid == "1" else F.ceil(slot / int(grid))
    return gain_of(gain) / (F.log2(block + 1.0) if base == "2" else F.log(block + 1.0))


@accuracy_metric(
    range="0 and up",
    formula="sum of gain / log(1 + slot); grid=N counts the slot as ceil(slot / N)",
    parameters={"gain": GAIN, "grid": GRID, "base": Choice("2", ("e",)), "discount": DISCOUNT},
)
def dcg(top: Top, gain: str, grid: str, base: str, discount: str) -> Value:
    """Discounted cumulative gain: the worth of the top K, with later slots counting less.

    Ann has grade 3 in slot 2, and grade 1 in slot 3: 3 / log2(3) + 1 / log2(4) = 2.3928
    """
    attention = top.attention if discount == "attention" else None
    worth = discounted(F.col("slot"), gain, grid, attention, base)
    return Value(or_zero(F.sum(top.only(worth))), highest=math.inf)
