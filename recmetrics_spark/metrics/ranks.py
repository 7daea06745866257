"""Metrics that reward early hits and ignore grades."""

from recmetrics_spark.metrics.registry import Parameter, Top, metric, ratio


@metric(rows="judged", needs=("truth",), formula="1 / slot of the first hit, else 0")
def mrr(top: Top) -> str:
    """Mean reciprocal rank: how early the first relevant item comes."""
    return f"if({top.holds('min(slot)')}, 1d / min(slot), 0d)"


@metric(
    rows="judged",
    needs=("truth",),
    formula="sum over hits of (hits so far / slot), over min(K, T); norm=relevant: over T",
    parameters={"norm": Parameter("min", ("min", "relevant"))},
)
def map_(top: Top, norm: str) -> str:
    """Mean average precision: how early all the relevant items come."""
    reachable = f"least(count(grade), {top.k})" if top.k and norm == "min" else "count(grade)"
    return ratio(f"sum({top.only('hits_so_far / slot')})", reachable)
