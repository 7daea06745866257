"""Where a model lost to another, on the units that both have a value for. Only the worst rows reach the driver."""

from collections.abc import Iterable

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.engine.core.lists import is_of
from recmetrics_spark.engine.evaluation import Evaluation
from recmetrics_spark.metrics import Label
from recmetrics_spark.metrics.registry import Top, ratio
from recmetrics_spark.spark.frames import field_of_each, named, stacked
from recmetrics_spark.tables import Row

# Of one unit's shown items, and of its relevant ones.
MOST_LISTED = 100
ITEM_COUNTS = ("hits", "baseline_hits", "lists", "baseline_lists")


def worst_units(evaluation: Evaluation, model: str, against: str, label: Label, n: int) -> list[Row]:
    """Rows of the unit's columns, value, baseline_value, and the lists items, baseline_items and relevant."""
    layout = evaluation.inputs.layout
    keys, gain = layout.unit_keys, F.col("value") - F.col("baseline_value")
    order = [gain.desc() if label.metric.better == "lower" else gain.asc(), *map(F.col, keys)]
    worst = _pairs(evaluation, [model], against, label).orderBy(*order).limit(n)

    in_top = F.size(F.filter("slots", lambda slot: slot <= Top(label.k).depth))
    shown = F.when(F.col("slots").isNotNull(), F.slice("items", 1, F.least(in_top, F.lit(MOST_LISTED))))
    lists = evaluation.lists.join(F.broadcast(worst), keys, "semi")
    truth = evaluation.matches.where(is_of([model]) & F.col("grade").isNotNull()).join(F.broadcast(worst), keys, "semi")
    best_first = F.sort_array(F.collect_list(F.struct((-F.col("grade")).alias("place"), "item_id")))
    relevant = truth.groupBy(*keys).agg(F.slice(best_first, 1, MOST_LISTED).alias("graded"))
    rows = (
        worst.join(lists.where(is_of([model])).select(*keys, shown.alias("items")), keys, "left")
        .join(lists.where(is_of([against])).select(*keys, shown.alias("baseline_items")), keys, "left")
        .join(relevant.select(*keys, field_of_each("graded", "item_id").alias("relevant")), keys, "left")
    )
    unit = named({name: F.col(column) for name, column in layout.unit.items()})
    rows = rows.orderBy(*order).select(*unit, "value", "baseline_value", "items", "baseline_items", "relevant")
    return [row.asDict() for row in rows.collect()]


def worst_items(evaluation: Evaluation, models: list[str], against: str, label: Label, n: int) -> list[Row]:
    """For each model, the `n` items that lost the most hits in the top K: rows of model, item_id and ITEM_COUNTS."""
    layout = evaluation.inputs.layout
    pairs = _pairs(evaluation, models, against, label).select(*layout.list_keys)
    entries = _entries(evaluation, Top(label.k))
    own = entries.join(pairs, layout.list_keys).withColumn("is_own", F.lit(True))
    theirs = entries.where(is_of([against])).drop("model").join(pairs, layout.unit_keys)
    is_own, is_hit = F.col("is_own"), F.col("is_hit")
    kinds = (is_own & is_hit, ~is_own & is_hit, is_own & ~is_hit, ~is_own & ~is_hit)
    both = stacked([own, theirs.withColumn("is_own", F.lit(False))])
    items = both.groupBy("model", "item_id").agg(*named(dict(zip(ITEM_COUNTS, map(F.count_if, kinds), strict=True))))

    order = [F.col("hits") - F.col("baseline_hits"), F.desc("baseline_hits"), F.col("item_id").cast("string")]
    items = items.withColumn("place", F.row_number().over(Window.partitionBy("model").orderBy(*order)))
    return [row.asDict() for row in items.where(F.col("place") <= n).orderBy("model", "place").drop("place").collect()]


def titles(evaluation: Evaluation, item_ids: Iterable[object]) -> dict[object, str]:
    """Of those items that have one in the catalog."""
    catalog, wanted = evaluation.inputs.rows.get("catalog"), list(set(item_ids))
    if catalog is None or "title" not in catalog.columns or not wanted:
        return {}
    titled = catalog.where(F.col("item_id").isin(wanted) & F.col("title").isNotNull())
    return {row[0]: row[1] for row in titled.groupBy("item_id").agg(F.min("title")).collect()}


def _pairs(evaluation: Evaluation, models: list[str], against: str, label: Label) -> DataFrame:
    """A row per unit and model, with its `value` and the `baseline_value`."""
    keys = evaluation.inputs.layout.unit_keys
    (scores,) = (each for each in evaluation.scores if str(label) in each.fields)
    y, x = (F.col(scores.column(field, str(label))) for field in "yx")
    values = scores.frame.select(*keys, "model", ratio(y, x).alias("value")).dropna(subset="value")
    baseline = values.where(is_of([against])).select(*keys, F.col("value").alias("baseline_value"))
    return values.where(is_of(models)).join(baseline, keys)


def _entries(evaluation: Evaluation, top: Top) -> DataFrame:
    """A row for each item in a list's top K, and one more where it `is_hit`."""

    def inside(rows: DataFrame, is_hit: Column) -> DataFrame:
        return rows.where(top.holds).select(*evaluation.inputs.layout.list_keys, "item_id", is_hit.alias("is_hit"))

    shown = evaluation.lists.select(*evaluation.inputs.layout.list_keys, "length", "slots", "items")
    shown = shown.select("*", F.posexplode("items").alias("index", "item_id"))
    shown = shown.withColumn("slot", F.get("slots", F.col("index")))
    return stacked([inside(shown, F.lit(False)), inside(evaluation.matches, F.lit(True))])
