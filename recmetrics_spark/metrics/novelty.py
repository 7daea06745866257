"""Metrics of how well known the shown items are, to everyone or to this user."""

from recmetrics_spark.metrics.registry import Top, metric


@metric(
    rows="shown",
    needs=("history", "popularity"),
    range="0 to log2(users)",
    formula="mean over R of -log2 p(i); an item nobody has counts as one user",
)
def novelty(top: Top) -> str:
    """How little known the shown items are, in bits. One more bit means half as many users."""
    return f"avg({top.only('self_information')})"


@metric(
    rows="shown",
    needs=("history", "popularity"),
    better="neither",
    formula="mean over R of p(i); an item nobody has counts 0",
)
def popularity(top: Top) -> str:
    """The share of users who already had a shown item, on average. High means leaning on best-sellers."""
    return f"avg({top.only('share')})"


@metric(rows="shown", needs=("history", "user"), formula="share of R that is not in this user's history")
def unseen(top: Top) -> str:
    """The share of the shown items that are new to this user."""
    return f"avg({top.only('if(seen, 0d, 1d)')})"
