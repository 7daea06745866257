"""Steps that take `lists` and give `lists`: what is left of each to judge, and whether it counts."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.config.models import Models
from recmetrics_spark.inputs.layout import Layout
from recmetrics_spark.spark.frames import named, or_false, place_in, present

# The arrays that have a value for each entry of a list.
ARRAYS = ("items", "slots", "details", "sides")
# How long a drawn reference list is for a label with no K.
LENGTH_WITHOUT_K = 25
# Studies sample up to 1,000 negatives, beside a few relevant items.
_MOST_SAMPLED = 1_100


def is_of(models: list[str]) -> Column:
    return F.col("model").isin(models)


def has_list() -> Column:
    return or_false((F.col("rows") > 0) & ~F.col("merged"))


def left_out(models: Models) -> dict[str, Column]:
    """The reasons for which the rows of a logged list are bad, once it is known whether it is `served`."""
    return {
        "merged_lists": F.col("merged") & is_of(models.logged),
        "served_twice": has_list() & ~F.col("served") & is_of(models.served),
    }


def joined(ours: DataFrame, theirs: DataFrame, layout: Layout) -> DataFrame:
    """Both have a row per list, and are partitioned by unit. With `model` as a key too, Spark would shuffle them."""
    theirs = theirs.withColumnsRenamed({key: f"their_{key}" for key in layout.list_keys})
    same = [F.col(key) == F.col(f"their_{key}") for key in layout.unit_keys]
    same.append(F.col("model").between(F.col("their_model"), F.col("their_model")))
    return ours.join(theirs, same, "left").drop(*(f"their_{key}" for key in layout.list_keys))


def with_only(lists: DataFrame, places: Column, arrays: Sequence[str] = ARRAYS) -> DataFrame:
    """Keeps the entries at `places`, which count from 0, in that order. Where that is null, a list stays as it is."""

    def picked(array: str) -> Column:
        return F.coalesce(F.transform("places", lambda place: F.get(array, place)), F.col(array))

    return lists.withColumn("places", places).withColumns({array: picked(array) for array in present(arrays, lists)})


def without_seen(lists: DataFrame) -> DataFrame:
    """Drops the items that are `seen`. Those below them move up, and other gaps stay."""
    unseen = F.transform("items", lambda item, place: F.when(~F.array_contains("seen", item), place))
    lists = with_only(lists, F.when(F.size("seen") > 0, F.array_compact(unseen)))
    moved_up = F.transform("places", lambda old, new: F.get("slots", new) - (old - new))
    lists = lists.withColumn("slots", F.coalesce(moved_up, "slots"))
    return lists.withColumn("length", F.coalesce(F.array_max("slots"), F.lit(0))).drop("seen", "places")


def with_each_item_once(lists: DataFrame, depth: int | None, keeps_rest: bool) -> DataFrame:
    """Cuts each list at `depth`. An item that returns keeps its first slot, and counts among `repeated_items`.

    If it `keeps_rest`, `below` has the items that were cut off a list that could be a sample of candidates.
    """
    if depth:
        counted, is_longer = F.size(F.filter("slots", lambda slot: slot <= depth)), F.col("length") > depth
        in_top = F.when(F.size("slots") == F.col("length"), depth).otherwise(counted)  # few lists have gaps
        cut = {name: F.when(is_longer, F.slice(name, 1, in_top)).otherwise(F.col(name)) for name in ARRAYS}
        cut["below"] = F.when(
            is_longer & (F.size("items") <= _MOST_SAMPLED), F.slice("items", in_top + 1, _MOST_SAMPLED)
        )
        lists = lists.withColumns({name: cut[name] for name in present(ARRAYS, lists) + ["below"] * keeps_rest})
    lists = lists.withColumn("repeated_items", F.size("items") - F.size(F.array_distinct("items")))
    firsts = F.transform(F.array_distinct("items"), lambda item: place_in("items", item))
    return with_only(lists, F.when(F.col("repeated_items") > 0, firsts)).drop("places")


def with_served(lists: DataFrame, layout: Layout, models: Models) -> DataFrame:
    """Adds `served`: whether the row is a list that counts. Any other loses its items and its length.

    Under `served_by`, `server` is the one model that showed the unit its list. Where there is none, no list counts.
    """
    served = has_list()
    if models.served_by:
        unit, server = Window.partitionBy(*layout.unit_keys), F.when(has_list() & is_of(models.served), F.col("model"))
        lists = lists.withColumn("server", F.when(F.count(server).over(unit) == 1, F.max(server).over(unit)))
        served &= F.col("server").isNotNull()
    length = F.when(is_of(models.drawn), F.least("length", F.lit(LENGTH_WITHOUT_K))).otherwise(F.col("length"))
    kept = {array: F.col(array) for array in present([*ARRAYS, "below"], lists)} | {"length": length}
    columns = {"served": served} | {name: F.when(served, value) for name, value in kept.items()}
    return lists.withColumns(columns)


def with_shape(lists: DataFrame) -> DataFrame:
    """What steps that have no arrays need of them: the number of slots `filled` and, if there are gaps, which."""
    gapped = F.when(F.size("slots") < F.try_element_at("slots", F.lit(-1)), F.col("slots"))
    columns = {"filled": F.array_size("slots"), "gapped": gapped}
    if "sides" in lists.columns:
        columns["leading_side"] = F.get(F.array_remove("sides", 0), 0)
    return lists.withColumns(columns)


def with_missing_lists(lists: DataFrame, layout: Layout, expected: list[str]) -> DataFrame:
    """Adds a row of nulls where one of the `expected` models lacks a unit, so that it can score 0 there."""
    unit, model = Window.partitionBy(*layout.unit_keys), F.col("model")
    lists = lists.withColumn("models", F.when(model == F.min("model").over(unit), F.collect_list("model").over(unit)))
    lacking = [F.when(~F.array_contains("models", name), name) for name in expected]
    rows = lists.withColumn("for_model", F.explode(F.array(model, *lacking))).dropna(subset="for_model")
    facts = [name for name in lists.columns if name not in (*layout.list_keys, "models")]
    copies = {name: F.when(F.col("for_model") == model, F.col(name)) for name in facts}
    return rows.select(*layout.unit_keys, F.col("for_model").alias("model"), *named(copies))
