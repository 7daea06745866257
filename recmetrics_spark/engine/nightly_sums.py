"""A night's sums per cluster in the shape that is stored, and the totals of several such nights.

Every row has `cluster` as text and `model` by name. A row of sums also has its segment values and, for some labels,
the columns of `ClusterSums`. Those are named by digests, so that nights with other options read together.

There is a row of presence for each cluster that a logged model was asked about. It has `had_list`, which is false if
all its lists were empty; `lists`, which counts the others; and `events`, the relevant events of those.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.engine import aggregate
from recmetrics_spark.engine.aggregate import ClusterSums
from recmetrics_spark.engine.items import Items
from recmetrics_spark.engine.plan import Plan
from recmetrics_spark.engine.slices import Slices
from recmetrics_spark.inference.estimates import Key
from recmetrics_spark.inference.statistics import Bounds
from recmetrics_spark.inference.sums import Shared, Sums
from recmetrics_spark.inputs.layout import USER
from recmetrics_spark.names import name_key, short_digest
from recmetrics_spark.spark.frames import aggregated, stacked

# For each label, which of n, y, x, shared, wins and losses it has.
Fields = Mapping[str, Sequence[str]]
_PRESENCE = {
    "had_list": "max(not is_empty)",
    "lists": "count_if(served)",
    "events": "sum(if(served, coalesce(relevant_rows, 0), 0))",
}


def segment_column(name: str) -> str:
    return _column("segment", name_key(name))


def _column(field: str, label: str) -> str:
    return f"{field}_{short_digest(label)}"


def stored_rows(sums: Sequence[ClusterSums], judged: DataFrame, plan: Plan) -> DataFrame:
    """The parts are stacked and not merged, which spares the night a shuffle."""
    layout = plan.layout
    ids = [f"string({column})" for column in layout.cluster]
    keys = [F.expr(f"to_json(array({', '.join(ids)}))" if ids[1:] else ids[0]).alias("cluster"), plan.model_name()]
    segments = [F.col(each.column).alias(segment_column(each.name)) for each in layout.segments]
    logged = judged.where(f"model < {len(plan.logged_models)} and (served or is_empty or merged_rows > 0)")
    presence = aggregated(logged, [*layout.cluster, "model"], _PRESENCE)
    parts = [each.frame.select(*keys, *segments, *_stored_columns(each)) for each in sums]
    return stacked([presence.select(*keys, *_PRESENCE), *parts])


def _stored_columns(sums: ClusterSums) -> list[Column]:
    return [F.col(name).alias(_column(f, label)) for label, own in sums.columns.items() for f, name in own.items()]


def note(
    sums: Sequence[ClusterSums],
    bounds: Mapping[str, Bounds],
    shares_units: bool,
    baseline: str | None,
    items: Items | None,
    plan: Plan,
) -> dict[str, Any]:
    """What a later reader must know of the rows. It is kept in the night's manifest."""

    def finite_bounds(label: str) -> dict[str, float]:
        return {name: end for name, end in zip(("lowest", "highest"), bounds[label], strict=True) if math.isfinite(end)}

    columns = {label: own for each in sums for label, own in each.columns.items()}
    return {
        "cluster": [USER] if plan.layout.has_user else [name_key(name) for name in plan.layout.unit],
        "segments": [segment.name for segment in plan.layout.segments],
        "labels": {label: {"fields": list(own), **finite_bounds(label)} for label, own in columns.items()},
        "counts_lists": True,  # release 1.1 stored no `lists` and `events`
        "shares_units": shares_units,
        "wins_against": baseline,
        "ks": plan.ks,
        "catalog_items": items and items.catalog_items,
    }


def schema(fields: Fields, segments: Sequence[str]) -> str:
    """Of the columns that a reader wants. One that a night lacks reads as null."""
    texts = [f"{name} string" for name in ("cluster", "model", *map(segment_column, segments))]
    numbers = [f"{_column(field, label)} double" for label, own in fields.items() for field in own]
    return ", ".join([*texts, "had_list boolean", "lists long", "events long", *numbers])


def pooled_totals(
    rows: DataFrame, fields: Fields, models: list[str], segments: Sequence[str], baseline: str | None, partitions: int
) -> tuple[dict[Key, Sums], dict[Key, Shared]]:
    """As `aggregate.totals`, with each cluster's rows of all nights added up. It shuffles them once."""
    slices = Slices(models, {name: segment_column(name) for name in segments})
    columns = {label: {field: _column(field, label) for field in own} for label, own in fields.items()}
    numbered = with_model_numbers(rows.where("had_list is null"), models).repartition(partitions, "cluster")
    added = {name: f"sum({name})" for own in columns.values() for name in own.values()}
    merged = aggregated(numbered, ["cluster", "model", *slices.segments.values()], added)
    return aggregate.totals(ClusterSums(merged, ["cluster"], columns, repeats=bool(segments)), slices, baseline)


def with_model_numbers(rows: DataFrame, models: list[str]) -> DataFrame:
    """The rows of these models alone."""
    place = F.call_function("array_position", F.array(*map(F.lit, models)), F.col("model"))  # 3.5 wraps only literals
    return rows.withColumn("model", (place - 1).cast("int")).where("model >= 0")
