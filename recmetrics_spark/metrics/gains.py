"""Metrics that add up graded gains."""

from recmetrics_spark.metrics.registry import Parameter, Top, metric, ratio

_GAINS = {"linear": "grade", "exp": "(pow(2d, grade) - 1d)"}
_LOGS = {"2": "log2", "e": "ln"}
_GAIN = Parameter("linear", tuple(_GAINS))
_GRID = Parameter("1")


def _discounted_sum(top: Top, slot: str, gain: str, grid: str, base: str = "2") -> str:
    block = slot if grid == "1" else f"ceil({slot} / {grid})"
    return f"sum({top.only(f'{_GAINS[gain]} / {_LOGS[base]}(1d + {block})', slot)})"


@metric(
    rows="judged",
    needs=("truth",),
    range="0 and up",
    formula="sum of the hits' gains; gain=linear is the grade, gain=exp is 2^grade - 1",
    parameters={"gain": _GAIN},
)
def cg(top: Top, gain: str) -> str:
    """Cumulative gain: the worth of the top K, in any order."""
    return f"coalesce(sum({top.only(_GAINS[gain])}), 0d)"


@metric(
    rows="judged",
    needs=("truth",),
    range="0 and up",
    formula="sum of gain / log(1 + slot); grid=N counts the slot as ceil(slot / N)",
    parameters={"gain": _GAIN, "grid": _GRID, "base": Parameter("2", tuple(_LOGS))},
)
def dcg(top: Top, gain: str, grid: str, base: str) -> str:
    """Discounted cumulative gain: the worth of the top K, with later slots counting less."""
    return f"coalesce({_discounted_sum(top, 'slot', gain, grid, base)}, 0d)"


@metric(
    rows="judged",
    needs=("truth",),
    formula="dcg / dcg of the unit's best K relevant items; ideal=listed: of those anywhere in the list",
    parameters={"gain": _GAIN, "grid": _GRID, "ideal": Parameter("all", ("all", "listed"))},
    reads_whole_list=lambda parameters: parameters["ideal"] == "listed",
)
def ndcg(top: Top, gain: str, grid: str, ideal: str) -> str:
    """Normalised discounted cumulative gain: how close the list comes to the best possible one."""
    best_slot = "listed_slot" if ideal == "listed" else "ideal_slot"
    return ratio(_discounted_sum(top, "slot", gain, grid), _discounted_sum(top, best_slot, gain, grid))
