from recmetrics_spark.metrics.parameters import Fraction
from recmetrics_spark.metrics.registry import Top, metric, ratio
from recmetrics_spark.metrics.spark import Column, F

HEAD = Fraction("0.2")


def is_in_head(head: str = HEAD.default) -> Column:
    # As a decimal, 0.07 of 100 items is 7; as a double it is a hair more.
    head_items = F.ceil(F.lit(head).cast("decimal(10, 9)") * F.col("history_items"))
    return F.coalesce(F.col("popularity_rank") <= head_items, F.lit(False))


@metric(
    rows="shown",
    needs=("history", "popularity", "popularity_rank"),
    formula="share of R outside the head: the items with as many users as the one ranked ceil(head * items of history)",
    parameters={"head": HEAD},
)
def tail_share(top: Top, head: str) -> Column:
    """The share of the shown items that are not among the most popular.

    The head of history's three items is a alone, and each list has two others: 2 / 3 = 0.6667
    """
    return ratio(F.count_if(top.holds & ~is_in_head(head)), top.count)
