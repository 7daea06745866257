from recmetrics_spark.metrics.parameters import Choice
from recmetrics_spark.metrics.recall import reachable
from recmetrics_spark.metrics.registry import Top, accuracy_metric, share
from recmetrics_spark.metrics.spark import Column, F


@accuracy_metric(
    formula="sum over hits of (hits so far / slot), over min(K, T); norm=relevant: over T",
    parameters={"norm": Choice("min", ("relevant",))},
)
def map_(top: Top, norm: str) -> Column:
    """Mean average precision: how early all the relevant items come.

    Ann has three relevant items, and hits in slots 2 and 3: (1 / 2 + 2 / 3) / 3 = 0.3889
    """
    precisions = F.sum(top.only(F.col("hits_so_far") / F.col("slot")))
    return share(precisions, reachable(top) if norm == "min" else F.col("relevant_items"))
