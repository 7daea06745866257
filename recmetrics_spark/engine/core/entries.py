"""The rows that metrics beyond accuracy read. Spark drops the columns that no chosen metric does.

A *shown* row is an item of a list, with its `item_id`, `slot`, and `place` (from 1, with no gaps). It has the
columns of the inputs that custom metrics name, and those that each need brings:

truth         grade, hit
seen          seen: the item is in this user's history
baseline      baseline_slot (null if the baseline lacks the item), baseline_length (null if it has no list)
served_list   is_shadow; of the list that the unit saw: served_slot (null if it lacks the item), slot_was_served
attention     attention, of the slot; with the need served_list, also served_attention
propensity    served_propensity, of that list's row for the item; target_propensity, of this list's
popularity    share, self_information; with the need popularity_rank, that and history_items
categories    categories and embedding (of unit length), both null outside the catalog
taste         has_taste: the user has a catalog item in history; familiar: this hit has a liked category
"""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.config.models import Models
from recmetrics_spark.config.selection import Selection
from recmetrics_spark.engine.core.lists import ARRAYS, is_of, joined
from recmetrics_spark.engine.items import histories
from recmetrics_spark.engine.items.item_table import Items, with_popularity_rank
from recmetrics_spark.inputs.layout import USER, Layout
from recmetrics_spark.metrics.attention import Attention
from recmetrics_spark.metrics.registry import Rows, Top, or_zero
from recmetrics_spark.spark.frames import beside, field_of, named, or_false, present, with_columns


def with_arrays(judged: DataFrame, lists: DataFrame, layout: Layout) -> DataFrame:
    return joined(judged, lists.select(*layout.list_keys, *present(ARRAYS, lists)), layout)


def with_outcomes(listed: DataFrame, matches: DataFrame, layout: Layout, selection: Selection) -> DataFrame:
    """Adds `outcomes`: the grade and amounts of the list's items that had any, beside `outcome_slots`."""
    outcome = F.struct("grade", *selection.columns_of("interactions"))
    shown = matches.where(F.col("shown_at").isNotNull()).groupBy(*layout.list_keys)
    arrays = shown.agg(F.collect_list(outcome).alias("outcomes"), F.collect_list("shown_at").alias("outcome_slots"))
    return joined(listed, arrays, layout)


def with_other_lists(listed: DataFrame, layout: Layout, models: Models, selection: Selection) -> DataFrame:
    """Adds the arrays of the unit's `baseline_` list and of the one that it `saw_`, if a metric needs them."""

    def of_any(whose: list[str], name: str) -> Column:
        theirs = F.when(is_of(whose), F.col(name))
        return F.coalesce(theirs, F.first(theirs, ignorenulls=True).over(Window.partitionBy(*layout.unit_keys)))

    names = present([*ARRAYS, "length"], listed)
    columns: dict[str, Column] = {}
    if selection.needs("baseline"):
        columns |= {f"baseline_{name}": of_any([models.baseline or ""], name) for name in names}
    if selection.needs("served_list"):
        columns |= {f"saw_{name}": of_any(models.served, name) for name in names}
    return with_columns(listed, columns)


def with_users(listed: DataFrame, had: DataFrame, items: Items, layout: Layout, selection: Selection) -> DataFrame:
    """Adds `seen` and `liked`, if a metric needs them. `had` are the users' histories."""
    if selection.needs("seen"):
        listed = histories.with_seen(listed, listed, had, layout)
    if selection.needs("taste"):
        listed = listed.join(histories.tastes(had, items), USER, "left")
    return listed


def shown_rows(listed: DataFrame, models: Models, selection: Selection, attention: Attention) -> DataFrame:
    """A unit with no list keeps one row, of nulls."""
    rows = listed.select("*", F.posexplode_outer("slots").alias("index", "slot"))
    rows = rows.withColumn("item_id", F.get("items", F.col("index")))
    slot, item = F.col("slot"), F.col("item_id")
    details, facts = F.get("details", F.col("index")), {"place": F.col("index") + 1}
    if "outcomes" in rows.columns:
        outcome = beside("outcomes", "outcome_slots", slot)
        facts |= {"hit": field_of(outcome, "grade").isNotNull(), "grade": or_zero(field_of(outcome, "grade"))}
        facts |= {name: field_of(outcome, name) for name in selection.columns_of("interactions")}
    facts |= {name: field_of(details, name) for name in selection.columns_of("recommendations")}
    if selection.needs("seen"):
        facts["seen"] = or_false(F.array_contains("seen", item))
    if selection.needs("baseline"):
        facts["baseline_slot"] = beside("baseline_slots", "baseline_items", item)
    if selection.needs("served_list"):
        facts["is_shadow"] = ~is_of(models.served)
        facts["served_slot"] = F.when(facts["is_shadow"], beside("saw_slots", "saw_items", item)).otherwise(slot)
        facts["slot_was_served"] = F.array_contains("saw_slots", slot)
    if selection.needs("propensity"):
        facts["served_propensity"] = field_of(beside("saw_details", "saw_items", item), "propensity")
        facts["target_propensity"] = F.nanvl(field_of(details, "target_propensity"), F.lit(None))
    rows = rows.withColumns(facts)
    if selection.needs("attention"):
        rows = rows.withColumn("attention", attention.at(slot))
    if selection.needs("attention") and selection.needs("served_list"):
        rows = rows.withColumn("served_attention", attention.at(F.col("served_slot")))
    return rows


def with_item_facts(rows: DataFrame, items: Items, selection: Selection) -> DataFrame:
    wanted = present(["categories", "embedding", *selection.columns_of("catalog")], items.frame)
    facts: dict[str, Column] = {}
    if selection.needs("popularity"):
        wanted.append("users")
        facts |= items.popularity
    if selection.needs("taste"):
        facts["has_taste"] = F.col("liked").isNotNull()
        facts["familiar"] = F.col("hit") & or_false(F.arrays_overlap("categories", "liked"))
    rows = items.look_up(rows, *wanted) if wanted else rows
    rows = with_columns(rows, facts)
    return with_popularity_rank(rows, items.frame) if selection.needs("popularity_rank") else rows


def of_kind(shown: DataFrame, kind: Rows, per_list: list[str], tops: list[Top], layout: Layout) -> DataFrame:
    """The rows that the labels of one kind read. `per_list` are the columns that stay."""
    if all(top.k for top in tops):  # other labels may have kept more of each list; one row stays, so that the list does
        deepest = max(top.k or 0 for top in tops)
        shown = shown.where((F.col("slot") <= deepest) | (F.coalesce("place", F.lit(1)) == 1))
    if kind == "categories":
        return _category_rows(shown, per_list, tops)
    if kind == "dimensions":
        return _dimension_rows(shown, per_list, tops)
    return _pair_rows(shown, layout) if kind == "pairs" else shown


def _category_rows(shown: DataFrame, per_list: list[str], tops: list[Top]) -> DataFrame:
    """A row per list and category. As a vector, an item has 1 / sqrt(n) in each of its n categories."""
    rows = shown.select("*", F.posexplode_outer("categories").alias("number", "feature"))
    weight = 1 / F.sqrt(F.when(F.col("feature").isNotNull(), F.size("categories")))
    return _by_feature(rows.where(F.col("categories").isNotNull()).withColumn("weight", weight), per_list, tops)


def _dimension_rows(shown: DataFrame, per_list: list[str], tops: list[Top]) -> DataFrame:
    """A row per list and dimension of the embeddings."""
    rows = shown.select("*", F.posexplode("embedding").alias("number", "weight"))
    return _by_feature(rows.withColumn("feature", F.col("number")), per_list, tops)


def _by_feature(rows: DataFrame, per_list: list[str], tops: list[Top]) -> DataFrame:
    """For each K: the `holders` of the feature and the `total` of their weights.

    Each item is counted under its first feature, among `items` and, unless it has none, `vectors`.
    """
    number, sums = F.col("number"), {}
    for top in tops:
        sums[top.name("holders")] = F.count(top.only(F.col("feature")))
        sums[top.name("total")] = F.sum(top.only(F.col("weight")))
        sums[top.name("items")] = F.count_if(top.holds & (number.isNull() | (number == 0)))
        sums[top.name("vectors")] = F.count_if(top.holds & (number == 0))
    return rows.groupBy(*per_list, "feature").agg(*named(sums))


def _pair_rows(shown: DataFrame, layout: Layout) -> DataFrame:
    """A row per pair of a list's catalog items: the lower one, with the `other_categories` of the higher."""
    above = Window.partitionBy(*layout.list_keys).orderBy("slot").rowsBetween(Window.unboundedPreceding, -1)
    rows = shown.where(F.col("categories").isNotNull()).withColumn("above", F.collect_list("categories").over(above))
    return rows.withColumn("other_categories", F.explode("above"))
