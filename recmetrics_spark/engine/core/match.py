"""The one join of `lists` and `truth`, on the unit. It gives a row per list and item with an event of that list's.

shown_at       the slot of the item, if the list has it
slot           the same, for a relevant item
is_below       the list has the item below every K
early_events   its relevant events that came before the list, and so earn nothing
side           under interleaving, the item's team

A list with no such item has a row with none. The arrays stay behind, and of the list's other columns, those that
no metric reads come along as one, `facts`. A unit with events and no list has rows of nulls for each model.
"""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.config.models import Models
from recmetrics_spark.engine.core.attributes import with_greatest
from recmetrics_spark.engine.core.lists import ARRAYS, is_of
from recmetrics_spark.engine.core.truth import event_attributes
from recmetrics_spark.engine.core.units import with_facts_of_both_logs
from recmetrics_spark.inputs.layout import Layout
from recmetrics_spark.spark import sail
from recmetrics_spark.spark.frames import beside, looked_up, named, or_false, present

_GREATEST = ("grade", "shown_at", "is_below", "side")
COUNTS = ("relevant_rows", "duplicate_events", "early_events")


def matched(
    lists: DataFrame,
    truth: DataFrame,
    layout: Layout,
    models: Models,
    amounts: list[str],
    population: str,
    is_one_table: bool,
    partitions: int,
) -> DataFrame:
    if layout.compares_times and models.like_served != models.all:
        lists = _with_times_of_served(lists, layout, models)
    of_list = list_columns(layout)
    of_event = set(truth.columns) - set(with_greatest(event_attributes(truth, layout)))

    pairs = lists.join(truth.withColumn("has_events", F.lit(True)), layout.unit_keys, "full")
    every_model = F.when(F.isnull("model"), F.array(*map(F.lit, models.all))).otherwise(F.array("model"))
    pairs = pairs.withColumn("model", F.explode(every_model))
    pairs = with_facts_of_both_logs(pairs, layout, models, population, is_one_table)
    facts = [name for name in pairs.columns if name not in (*of_list, *of_event, *ARRAYS, "below", "server")]
    pairs = pairs.withColumn("facts", F.struct(*facts))
    if sail.is_running():  # which can cache a struct only if its fields are all nullable, as a cast makes them
        pairs = pairs.withColumn("facts", F.col("facts").cast(pairs.schema["facts"].dataType.simpleString()))
    of_item = _of_item(pairs, _is_its_own(models) if "owner" in truth.columns else F.lit(True), amounts)
    # From here on, the rows of a unit stay together, and those of a cluster if the unit names one.
    together = layout.cluster if set(layout.cluster) <= set(layout.unit_keys) else layout.unit_keys
    rows = pairs.select(*of_list, *named(of_item)).repartition(partitions, *together)
    if present(["owner", "moment"], truth):
        # In one table each model's row repeats the item's outcome, and a reference gets them all.
        merged = {name: (F.max if is_one_table else F.sum)(name) for name in amounts}
        merged |= {name: F.max(name) for name in present(_GREATEST, rows)} | {name: F.sum(name) for name in COUNTS}
        rows = rows.groupBy(*of_list, "item_id").agg(*named(merged))
    return rows.withColumn("slot", F.when(F.col("grade").isNotNull(), F.col("shown_at")))


def list_columns(layout: Layout) -> list[str]:
    """Those that are the same in all the rows of a list."""
    return [*layout.list_keys, "length", "filled", "gapped", "facts"]


def _with_times_of_served(lists: DataFrame, layout: Layout, models: Models) -> DataFrame:
    """A list that nobody saw takes the time of the unit's first one that was shown."""
    first = F.min(F.when(is_of(models.served), F.col("time"))).over(Window.partitionBy(*layout.unit_keys))
    return lists.withColumn("time", F.when(is_of(models.like_served), F.col("time")).otherwise(first))


def _is_its_own(models: Models) -> Column:
    """An event with no `owner` counts for every model.

    A list that nobody saw has no events of its own. It takes those of the unit's server or, if that is not known, all.
    """
    source = looked_up({name: models.source_of(name) for name in models.all}, F.col("model"))
    whose = F.when(is_of(models.like_served), source).otherwise(F.col("server") if models.served_by else F.lit(None))
    return F.coalesce(F.col("owner") == whose, F.lit(True))


def _of_item(pairs: DataFrame, is_its_own: Column, amounts: list[str]) -> dict[str, Column]:
    item = F.col("item_id")
    is_early = or_false(F.col("moment") < F.col("time")) if "moment" in pairs.columns else F.lit(False)
    columns = {name: F.when(~is_early, F.col(name)) for name in ("grade", "relevant_rows", *amounts)}
    columns |= {
        "item_id": item,
        "shown_at": beside("slots", "items", item),
        "duplicate_events": F.col("duplicate_events"),
        "early_events": F.when(is_early, F.col("relevant_rows")),
    }
    if "below" in pairs.columns:
        columns["is_below"] = F.array_contains("below", item)
    if "sides" in pairs.columns:
        columns["side"] = beside("sides", "items", item)
    return {name: F.when(is_its_own, value) for name, value in columns.items()}
