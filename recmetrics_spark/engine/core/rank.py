"""From the rows of a log to `lists`: a row per unit and model.

items, slots   parallel arrays, from the top down. So are `details`, if metrics read more of a row than its item,
               and `sides`, under interleaving.
length         the last slot
rows           the rows of the log that it was made from; 0 for an empty list
merged         whether those rows are really several lists
time           where times matter, that of its earliest row
row_hash       of a stored night, the least of its rows'

It also has the ranges of its attributes, and what the checks count: duplicate_rows and, where the log can have
them, conflicting_rows, tied_scores and spread_ranks.
"""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.engine.core.attributes import ranges
from recmetrics_spark.engine.core.lists import ARRAYS, with_only
from recmetrics_spark.inputs.layout import Layout
from recmetrics_spark.inputs.values.fields import Fields
from recmetrics_spark.inputs.values.identity import hash_of
from recmetrics_spark.spark.frames import field_of_each, named, or_false, present

_HIGHEST_LIKELY_POSITION = 10_000_000


def lists_of_rows(rows: DataFrame, layout: Layout, details: Sequence[str] = (), depth: int | None = None) -> DataFrame:
    """From a row per item. Ties are counted down to `depth`, below which they change nothing."""
    rows = _with_slots(rows, layout)
    has_item = F.col("item_id").isNotNull()  # an empty array leaves a row with neither an item nor a slot
    arrays = {"items": F.col("item_id"), "slots": F.col("slot")}
    if details:
        arrays["details"] = F.when(has_item, F.struct(*details))
    if "side" in rows.columns:
        arrays["sides"] = F.when(has_item, F.coalesce("side", F.lit(0).cast("byte")))
    if read := [each for each in Fields(rows, "") if each.name in (*details, "side")]:
        arrays["versions"] = F.when(has_item, F.expr(hash_of(read)))
    # These are parallel only in a list that has them.
    arrays |= {f"{name}s": F.col(name) for name in present(["order_key", "moment"], rows)}
    packed = rows.groupBy(*present(layout.list_keys, rows)).agg(
        *(F.collect_list(entry).alias(name) for name, entry in arrays.items()),
        *_of_whole_list(rows, has_item, layout),
    )

    size, filled = F.size("slots"), F.col("filled")
    # Most lists arrive in order, with no gap or copy, and need no closer look.
    lists = packed.withColumn("is_plain", F.col("slots") == F.sequence(F.lit(1), size))
    lists = lists.withColumn("filled", F.when(F.col("is_plain"), size).otherwise(F.size(F.array_distinct("slots"))))
    is_merged = F.col("merged") | ((filled < size) & (_distinct("slots", "items") > filled))
    lists = lists.withColumns(
        {
            "rows": size,
            "length": F.coalesce(F.array_max("slots"), F.lit(0)),
            "duplicate_rows": size - filled,
            "merged": is_merged | _two_lists_share_a_rank() if "moments" in arrays else is_merged,
        }
    )
    if "versions" in arrays:
        lists = lists.withColumn("conflicting_rows", _distinct("slots", "versions") - filled)
    if "moments" in arrays:
        lists = lists.withColumn("spread_ranks", _ranks_are_spread())
    lists = _top_down(lists, [name for name in arrays if name not in ("moments", "versions")])
    if "order_keys" in arrays:
        lists = lists.withColumn("tied_scores", _ties(depth))
    return lists.drop("is_plain", "filled", "order_keys", "moments", "versions")


def lists_of_arrays(rows: DataFrame, layout: Layout, has_bad_entries: bool) -> DataFrame:
    """From a row per list, which needs no ranking. Only its copies must be found. A bad entry leaves its slot empty."""
    rows = rows.withColumn("content", F.xxhash64("items"))
    if has_bad_entries:
        places = F.array_compact(F.transform("items", lambda item, place: F.when(item.isNotNull(), place)))
        rows = with_only(rows, places).withColumn("slots", F.transform("places", lambda place: place + 1))
    size = F.coalesce(F.array_size("items"), F.lit(0))
    lists = rows.groupBy(*layout.list_keys).agg(
        *(F.max(name).alias(name) for name in present(ARRAYS, rows)),
        F.sum(size).cast("int").alias("rows"),
        *_of_whole_list(rows, size > 0, layout),
    )
    ends = {"length": size, "slots": F.when(size > 0, F.sequence(F.lit(1), size))}
    if has_bad_entries:
        ends = {"length": F.coalesce(F.array_max("slots"), F.lit(0))}
    return lists.withColumns(ends | {"duplicate_rows": F.col("rows") - size})


def _with_slots(rows: DataFrame, layout: Layout) -> DataFrame:
    """Turns scores and ranks into slots. Ties go to the greater item id, and a row that came twice takes one slot."""
    if "order_key" not in rows.columns:
        return rows
    has_item = F.col("item_id").isNotNull()  # an empty page leaves a row with no item, which takes no slot
    one_list = Window.partitionBy(*present(layout.list_keys, rows))
    if pages := sorted(name for name in rows.columns if name.startswith("page_")):
        rank = F.dense_rank().over(one_list.orderBy(has_item.desc(), *pages, "order_key")).cast("double")
        ranked = {"order_key": rank, "moment": F.col("moment")}
        rows = rows.withColumns({name: F.when(F.col("order_key").isNotNull(), each) for name, each in ranked.items()})
    best_first = one_list.orderBy(F.asc_nulls_last("order_key"), F.col("item_id").cast("string").desc())
    slot = F.when(has_item, F.dense_rank().over(best_first))
    return rows.withColumn("slot", F.coalesce(*present(["slot"], rows), slot))


def _top_down(lists: DataFrame, arrays: list[str]) -> DataFrame:
    """Sorts the arrays by slot, and keeps one row of each. Most lists were collected so, and are left alone."""

    def lot(slot: Column, place: Column) -> Column:
        """Between rows that differ, their content decides, and not the order in which they came."""
        version = F.get("versions", place) if "versions" in lists.columns else F.lit(0)
        return F.struct(slot.alias("slot"), version.alias("version"), place.alias("place"))

    lots = F.transform("slots", lot)
    is_in_order = F.col("is_plain") | ((F.col("duplicate_rows") == 0) & (F.sort_array("slots") == F.col("slots")))
    lists = lists.withColumn("lots", F.when(~is_in_order, F.sort_array(lots)))
    firsts = F.filter("lots", lambda lot, i: ~lot["slot"].eqNullSafe(F.get("lots", i - 1)["slot"]))
    return with_only(lists, field_of_each(firsts, "place"), arrays).drop("lots", "places")


def _of_whole_list(rows: DataFrame, is_filled: Column, layout: Layout) -> list[Column]:
    """An empty list beside a filled one is no second list, and does not give its time."""
    columns = {"merged": F.lit(False)}
    for name in present(["request", "shape", "content"], rows):
        value = F.when(is_filled, F.col(name))
        columns["merged"] |= or_false(F.min(value) != F.max(value))
    if "time" in rows.columns:
        columns["time"] = F.min(F.when(is_filled, F.col("time")))
    if "row_hash" in rows.columns:
        columns["row_hash"] = F.min("row_hash")
    return [*named(columns), *ranges(present(layout.attributes("recommendations"), rows))]


def _distinct(*arrays: str) -> Column:
    return F.size(F.array_distinct(F.arrays_zip(*arrays)))


def _ties(depth: int | None) -> Column:
    """The entries that have the key of the one above. The first below `depth` could have been in the top."""
    keys = F.slice("order_keys", 1, depth + 1) if depth else F.col("order_keys")
    return F.when(F.get(keys, 0).isNotNull(), F.size(keys) - F.size(F.array_distinct(keys)))


def _two_lists_share_a_rank() -> Column:
    """Items may tie, but not different items at different moments."""
    ranks = F.size(F.array_distinct("order_keys"))
    has_ties = (ranks < F.size("moments")) & (_distinct("order_keys", "items") > ranks)
    return has_ties & (_distinct("order_keys", "moments") > ranks)


def _ranks_are_spread() -> Column:
    """Whole numbers that reach far past the list's length, and not in even steps such as 10, 20, 30."""
    first, last, count = F.array_min("order_keys"), F.array_max("order_keys"), F.size("moments")
    total = F.aggregate("order_keys", F.lit(0.0), lambda so_far, rank: so_far + rank)
    are_two_even = (last == first + 1) | (last == 2 * first) | (first == 0)
    is_even = F.when(count == 2, are_two_even).otherwise((count > 2) & (2 * total == count * (first + last)))
    is_far = (count > 0) & (last > 2 * count) & (last <= _HIGHEST_LIKELY_POSITION)
    return or_false(is_far & (first >= 0) & (total % 1 == 0) & ~is_even)
