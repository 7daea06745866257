"""Each list's y and x for every per-unit metric and K, from one aggregation for each kind of row that they read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import and_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.config.models import Models
from recmetrics_spark.config.selection import Selection
from recmetrics_spark.engine.core import entries
from recmetrics_spark.engine.core.lists import is_of
from recmetrics_spark.inputs.layout import Layout, sum_column
from recmetrics_spark.metrics import Label
from recmetrics_spark.metrics.attention import OTHER_CURVES
from recmetrics_spark.metrics.registry import Rows, Top, Value
from recmetrics_spark.spark.frames import named, stacked

Values = Mapping[Label, Value]
# For each label, which it has of n (1 for a list that counts), y and x. With no x, n stands for it.
Fields = Mapping[str, list[str]]

_WEIGHT_SUMS = ("n", "total", "squares", "largest", "supported", "wanted")
# What `_is_taken_over` reads of a list.
_FLAGS = {
    "served": ["served", "was_listed"],
    "population": ["in_population"],
    "asked": ["in_population", "is_empty", "was_listed"],
}


@dataclass(frozen=True)
class Scores:
    """Rows of a cluster, a `model` and segment values, with a `sum_column` for each label and field. They add up."""

    frame: DataFrame
    fields: Fields
    # For each label, the first that is known to be taken over the same lists. Their n need be added up only once.
    counted_like: Mapping[str, str] | None = None

    def column(self, field: str, label: str) -> str:
        if field != "n" and field in self.fields[label]:
            return sum_column(field, label)
        return sum_column("n", self.counted_like[label] if self.counted_like else label)


def sum_columns(fields: Fields) -> list[str]:
    return [sum_column(field, label) for label, own in fields.items() for field in own]


def by_rows(values: Values) -> dict[Rows, dict[Label, Value]]:
    """The per-unit labels, by the kind of row that they read."""
    found: dict[Rows, dict[Label, Value]] = {}
    for label, value in values.items():
        if label.metric.per_unit:
            found.setdefault(value.rows or label.metric.rows, {})[label] = value
    return found


def terms_of(values: Values) -> dict[str, Column]:
    """The aggregates over a list's rows that the labels need, by the column that each gives."""
    return {sum_column(field, label): term for label, value in values.items() for field, term in _terms(value).items()}


def scores_of_shown(shown: DataFrame, kind: Rows, values: Values, layout: Layout, models: Models) -> Scores:
    flags = dict.fromkeys(flag for label in values for flag in _FLAGS[label.metric.over])
    per_list = [*_keys(layout), "length", "relevant_items", *flags]
    rows = entries.of_kind(shown, kind, per_list, [Top(label.k) for label in values], layout)
    return scores_of(rows.groupBy(*per_list).agg(*named(terms_of(values))), values, layout, models)


def scores_of(lists: DataFrame, values: Values, layout: Layout, models: Models) -> Scores:
    """`lists` have the labels' terms. A list that a label is not taken over gets nulls for it."""
    nullable = {each.name for each in lists.schema if each.nullable}
    columns, fields, counted_like = {}, {}, {}
    first_with: dict[frozenset[str], str] = {}
    for label, value in values.items():
        own = ["y"] if value.x is None else ["y", "x"]
        conditions = _is_taken_over(label, models)
        conditions |= {name: F.isnotnull(name) for field in own if (name := sum_column(field, label)) in nullable}
        fields[str(label)] = ["n", *own]
        counted_like[str(label)] = first_with.setdefault(frozenset(conditions), str(label))
        counts = reduce(and_, conditions.values())
        columns[sum_column("n", label)] = F.when(counts, 1.0)
        own += [*_WEIGHT_SUMS[1:], *OTHER_CURVES] if value.weighting else []
        columns |= {sum_column(field, label): F.when(counts, F.col(sum_column(field, label))) for field in own}
    return Scores(lists.select(*_keys(layout), *named(columns)), fields, counted_like)


def scored(lists: DataFrame) -> DataFrame:
    """Those that some metric can be taken over."""
    return lists.where(F.col("served") | F.col("is_empty") | F.col("in_population"))


def _keys(layout: Layout) -> list[str]:
    return [*layout.keys, "model", *layout.segment_columns.values(), "shares_unit"]


def _terms(value: Value) -> dict[str, Column]:
    terms = {"y": value.y} if value.x is None else {"y": value.y, "x": value.x}
    terms = {field: term.cast("double") for field, term in terms.items()}
    if math.isinf(value.highest):  # a value with bounds is kept within them, and so is never NaN
        terms = {field: F.nanvl(term, F.lit(None)) for field, term in terms.items()}
    if weighting := value.weighting:
        weight = weighting.weight
        terms |= {"total": F.sum(weight), "squares": F.sum(weight * weight), "largest": F.max(weight)}
        terms |= {"supported": F.sum(weighting.supported), "wanted": F.sum(weighting.wanted)}
        terms |= {curve: F.sum(F.col("grade") * each) for curve, each in weighting.by_curve.items()}
    return terms


def could_draw_events() -> Column:
    """A served list, but not a reference's for a unit that is known only because it had an event."""
    return F.col("served") & F.col("was_listed")


def _is_taken_over(label: Label, models: Models) -> dict[str, Column]:
    """What a list must be. Each condition has a name, by which labels are compared."""
    if label.metric.over == "served":
        conditions = {"drew": could_draw_events()} if "truth" in label.needs else {"served": F.col("served")}
    elif label.metric.over == "asked":
        was_asked = F.col("is_empty") & (is_of(models.like_served) | F.col("was_listed"))
        conditions = {"asked": F.col("in_population") | was_asked}
    else:
        conditions = {"population": F.col("in_population")}
    if Selection([label]).columns_of("recommendations"):  # a built list has no such row, and its sums would pass as 0
        conditions["not_built"] = ~is_of(models.built)
    return conditions


def weight_sums(scores: list[Scores], values: Values, models: Models) -> DataFrame | None:
    """What each estimate from weighted rows rests on, for each model that nobody saw."""
    queries = []
    for label in (label for label, value in values.items() if value.weighting):
        (frame,) = (each.frame for each in scores if str(label) in each.fields)
        sums = {name: (F.max if name == "largest" else F.sum)(sum_column(name, label)) for name in _WEIGHT_SUMS}
        sums = {name: F.coalesce(total, F.lit(0.0)) for name, total in sums.items()}
        sums |= {curve: F.sum(sum_column(curve, label)) for curve in OTHER_CURVES}
        unseen = frame.where(is_of(models.unseen)).groupBy("model")
        queries.append(unseen.agg(F.lit(str(label)).alias("metric"), *named(sums)))
    return stacked(queries) if queries else None
