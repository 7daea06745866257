"""Metrics that count hits and ignore their order within the top K."""

from recmetrics_spark.metrics.registry import Top, metric, ratio


@metric(rows="judged", needs=("truth",), formula="hits / K, also for a shorter list; with no K, hits / length")
def precision(top: Top) -> str:
    """The share of the top K slots that hold a relevant item."""
    return ratio(top.count, str(top.k or "max(list_length)"))


@metric(rows="judged", needs=("truth",), formula="hits / T")
def recall(top: Top) -> str:
    """The share of the relevant items that reach the top K."""
    return ratio(top.count, "count(grade)")


@metric(rows="judged", needs=("truth",), formula="grades of the hits / all the unit's grades")
def weighted_recall(top: Top) -> str:
    """Recall in which each item counts as much as its grade."""
    return ratio(f"sum({top.only('grade')})", "sum(grade)")


@metric(rows="judged", needs=("truth",), formula="1 if there is a hit, else 0")
def hit_rate(top: Top) -> str:
    """How often the top K holds at least one relevant item."""
    return f"if({top.count} > 0, 1d, 0d)"
