"""Metrics of a whole model: how it spreads its lists over the catalog."""

from recmetrics_spark.metrics.registry import Top, metric


@metric(rows="exposure", needs=("catalog",), formula="catalog items in some top K / catalog items")
def coverage(top: Top) -> str:
    """The share of the catalog that is shown to anyone. It grows with traffic."""
    return "count_if(in_catalog) / max(catalog_items)"


@metric(
    rows="exposure",
    needs=("catalog",),
    better="lower",
    formula="sum of (2i - n - 1) x(i) / (n * sum of x), with x the n catalog items' exposures, ascending",
)
def gini(top: Top) -> str:
    """How unevenly exposure falls on the catalog: 0 is even, and near 1 a few items take it all."""
    exposure = "if(in_catalog, double(lists), null)"
    weighted = f"sum((catalog_items - 2d * exposure_rank + 1) * {exposure})"
    return f"{weighted} / (max(catalog_items) * sum({exposure}))"


@metric(rows="exposure", formula="1 - mean cosine between all pairs of lists; null with one list")
def personalization(top: Top) -> str:
    """How much lists differ from one another: 0 when everyone sees the same items."""
    lists = "round(sum(weight))"  # each list's weights add up to 1
    mean_cosine = f"(sum(root_weight * root_weight) - {lists}) / ({lists} * ({lists} - 1))"
    return f"if({lists} > 1, least(greatest(1 - {mean_cosine}, 0d), 1d), null)"
