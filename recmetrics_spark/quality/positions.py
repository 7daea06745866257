"""Checks that each model counts its positions from `first_position`."""

from collections import Counter

from recmetrics_spark.errors import InputError, quoted
from recmetrics_spark.quality.census import Census
from recmetrics_spark.quality.findings import Caution, Findings

# Below this share of a model's rows in the top slot, those above it are strays.
_MOST_STRAYS = 0.1


def first_positions(census: Census, first: int) -> Findings:
    early: Counter[str] = Counter()
    top: Counter[str] = Counter()
    second: Counter[str] = Counter()
    for group in census.groups:
        if group["input"] == "recommendations" and group["model"]:
            early[group["model"]] += group["rows"] if group["fault"] and group["fault"].check == "early_position" else 0
            top[group["model"]] += group.get("in_first_slot") or 0
            second[group["model"]] += group.get("in_second_slot") or 0
    shift = 'give each its own source, and shift one with `select: ["*", position + 1 as slot]` and `columns`'
    if lower := [model for model in census.models if early[model] > _MOST_STRAYS * top[model]]:
        found = f"recommendations: {sum(early[model] for model in lower):,} rows have `position` {first - 1}"
        problem = f"{found}, below `first_position`. Set `first_position: {first - 1}` if that is the top slot."
        if others := [model for model in census.models if top[model] and model not in lower]:
            problem = (
                f"{found}: {quoted(lower)} counts from {first - 1}, but {quoted(others)} from {first}, and one "
                f"`first_position` cannot fit both. Call the column `rank` if it has no gaps, or else {shift}."
            )
        yield InputError(problem)
    elif first == 0 and (higher := [model for model in census.models if second[model] and not top[model]]):
        fix = f"If it counts from 1, {shift}." if top.total() else "If positions count from 1, drop `first_position`."
        yield Caution(f"No list of {quoted(higher)} has `position` 0, so its top slot counts as empty. {fix}")
