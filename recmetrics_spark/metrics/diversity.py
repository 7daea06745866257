"""Diversity within a list. Only Jaccard, which has no closed form, visits a list's pairs."""

import math

from recmetrics_spark.metrics.parameters import Choice
from recmetrics_spark.metrics.registry import Top, Value, clipped, metric, or_zero, ratio
from recmetrics_spark.metrics.spark import Column, F


@metric(
    rows="categories",
    needs=("categories",),
    range="0 and up (manhattan), 0 to 1 (jaccard), 0 to 2 (cosine)",
    formula="mean distance over the pairs of R's catalog items; null with fewer than two",
    parameters={"distance": Choice("manhattan", ("jaccard", "cosine"), needs={"cosine": ("embedding",)})},
)
def diversity(top: Top, distance: str) -> Value:
    """How unlike each other the items of one list are.

    Ann's pairs differ in 1, 2 and 3 categories, and Bob's in 2, 1 and 1: (6 / 3 + 4 / 3) / 2 = 1.6667
    """
    if distance == "jaccard":
        return Value(F.avg(top.only(_jaccard(F.col("categories"), F.col("other_categories")))), rows="pairs")
    items = F.sum(top.column("items")).cast("double")
    pairs = items * (items - 1) / 2
    if distance == "manhattan":
        # A category that c of n items have sets c (n - c) pairs apart.
        holders = top.column("holders")
        return Value(ratio(items * F.sum(holders) - F.sum(holders * holders), pairs), highest=math.inf)
    # For n unit vectors, the pairs' cosines add up to (|sum|^2 - n) / 2.
    vectors = F.sum(top.column("vectors")).cast("double")
    cosines = (F.sum(F.pow(top.column("total"), 2)) - vectors) / 2
    mean = 1 - ratio(cosines, vectors * (vectors - 1) / 2)
    if top.has_embeddings:
        return Value(clipped(mean, 2.0), highest=2, rows="dimensions")
    return Value(clipped(mean, 1.0))


def _jaccard(ours: Column, theirs: Column) -> Column:
    """Two empty sets are equal."""
    return or_zero(1 - ratio(F.size(F.array_intersect(ours, theirs)), F.size(F.array_union(ours, theirs))))
