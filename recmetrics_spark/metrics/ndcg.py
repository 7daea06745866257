from recmetrics_spark.metrics.cg import GAIN
from recmetrics_spark.metrics.dcg import DISCOUNT, GRID, discounted
from recmetrics_spark.metrics.parameters import Choice
from recmetrics_spark.metrics.registry import Top, accuracy_metric, share
from recmetrics_spark.metrics.spark import Column, F


@accuracy_metric(
    formula="dcg / dcg of the unit's best K relevant items; ideal=listed: of those anywhere in the list",
    parameters={
        "gain": GAIN,
        "grid": GRID,
        "ideal": Choice("all", ("listed",), needs={"listed": ("whole_list", "listed_slot")}),
        "discount": DISCOUNT,
    },
)
def ndcg(top: Top, gain: str, grid: str, ideal: str, discount: str) -> Column:
    """Normalised discounted cumulative gain: how close the list comes to the best possible one.

    Ann's best list is b, e, c: (3 / log2(3) + 1 / log2(4)) / (3 + 2 / log2(3) + 1 / log2(4)) = 0.5025
    """
    attention = top.attention if discount == "attention" else None
    worth = top.only(discounted(F.col("slot"), gain, grid, attention))
    best_slot = top.column("listed_slot") if ideal == "listed" else F.col("ideal_slot")
    best_worth = discounted(best_slot, gain, grid, attention and attention.best_first(top.k))
    return share(F.sum(worth), F.sum(F.when(best_slot <= top.k, best_worth) if top.k else best_worth))
