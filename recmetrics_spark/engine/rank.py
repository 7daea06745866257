"""Stage 3: the log's one shuffle, a window for the slots, and one row of arrays per list."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.engine.cleaner import Cleaned, stacked
from recmetrics_spark.engine.packing import attribute_ranges, best_of_each_item, bounds_of, pack
from recmetrics_spark.engine.plan import Plan
from recmetrics_spark.metrics.registry import Top, let

COUNTERS = ("rows", "duplicate_rows", "repeated_items", "tied_scores", "length")


def logged_rows(parts: list[Cleaned], plan: Plan) -> DataFrame:
    """The good rows of all parts, with models as numbers."""
    frames = []
    for part in parts:
        model = F.lit(plan.models.index(part.model)) if part.model else plan.model_number(F.col("model_name"))
        frame = part.good.where("item_id is not null").withColumn("model", model)
        frames.append(frame.drop("model_name", "error_line"))
    return stacked(frames)


def ranked_lists(rows: DataFrame, plan: Plan, all_have_slots: bool) -> DataFrame:
    """One row per unit and model.

    `items` holds each item once, in no order, and `slots` their first slots, both down to the plan's
    depth. `merged` marks a row that is really several lists.
    """
    layout, columns = plan.layout, rows.columns
    # With one model, leaving it out of the keys makes rows narrower.
    keys = layout.unit_keys + (["model"] if len(plan.models) > 1 else [])
    rows = plan.shuffled(rows if "model" in keys else rows.drop("model"), layout.spread)
    has_slot = "slot is not null" if "slot" in columns else "false"
    rows = rows.selectExpr("*", f"{has_slot} as slot_was_logged")
    if not all_have_slots:
        rows, keys = _nearly_sorted(rows, keys), ["bucket", *keys]
        best_first = Window.partitionBy(*keys).orderBy("order_key", F.col("item_id").cast("string").desc())
        rank = F.dense_rank().over(best_first)  # dense, so that a row delivered twice takes one slot
        rows = rows.withColumn("slot", F.coalesce("slot", rank) if "slot" in columns else rank)

    kept, at_the_edge = Top(plan.depth), Top(plan.depth and plan.depth + 1)
    attributes = list(layout.attributes("recommendations"))
    aggregates = {
        "items": f"collect_list({kept.only('item_id')})",
        "slots": f"collect_list({kept.only('slot')})",
        "rows": "count(1)",
        "length": "max(slot)",
        **attribute_ranges(attributes),
    }
    filled, tied, merged = "length", "0", ["false"]
    if not all_have_slots:
        aggregates["scores"] = f"collect_list({at_the_edge.only('if(slot_was_logged, null, order_key)')})"
        tied = f"if(size(scores) = 0, 0, least(length, {at_the_edge.k or 'length'}) - size(array_distinct(scores)))"
    if "moment" in columns:
        for name, column in {"keys": "order_key", "all_items": "item_id", "moments": "moment"}.items():
            aggregates[name] = f"collect_list(if(moment is null, null, {column}))"
        aggregates["slots_were_logged"] = "max(slot_was_logged)"
        filled = "if(slots_were_logged, size(array_distinct(keys)), length)"
        merged.append(f"if(size(array_distinct(keys)) = size(keys), false, {_two_lists_share_a_place()})")
    if "request" in columns:
        aggregates["requests_differ"] = "coalesce(min(request) != max(request), false)"
        merged.append("requests_differ")
    if "slot" in columns and not all_have_slots:
        aggregates["orders_differ"] = "min(slot_was_logged) != max(slot_was_logged)"
        merged.append("orders_differ")
    if "time" in columns:
        aggregates["time"] = "min(time)"

    lists = pack(rows, keys, aggregates).selectExpr(
        "*", f"{best_of_each_item('slots', lowest=True)} as firsts", *([] if "model" in keys else ["0 as model"])
    )
    return lists.selectExpr(
        *layout.unit_keys,
        "model",
        "coalesce(firsts.items, items) as items",
        "coalesce(firsts.slots, slots) as slots",
        "rows",
        "length",
        f"rows - {filled} as duplicate_rows",
        "if(firsts is null, 0, size(array_distinct(slots)) - size(firsts)) as repeated_items",
        f"{tied} as tied_scores",
        f"{' or '.join(merged)} as merged",
        *bounds_of(attributes),
        *(["time"] if "time" in columns else []),
    )


def _nearly_sorted(rows: DataFrame, keys: list[str]) -> DataFrame:
    """Adds `bucket`, and sorts by one number that holds it and a coarse `order_key`.

    Only speed depends on this: Spark sorts by one number with a radix sort, and the window's own sort,
    which compares whole rows, then finds little to do.
    """
    coarse_order = "bigint((atan(order_key) + 2) * 1e9)"  # below 2^32
    bucketed = rows.selectExpr("*", f"hash({', '.join(keys)}) as bucket")
    return bucketed.sortWithinPartitions(F.expr(f"shiftleft(bigint(bucket), 32) + {coarse_order}"))


def _two_lists_share_a_place() -> str:
    def keys_with_several(values: str) -> str:
        differs = f"e.keys = get(sorted, i + 1).keys and e.{values} != get(sorted, i + 1).{values}"
        return f"filter(sorted, (e, i) -> {differs}).keys"

    overlap = f"arrays_overlap({keys_with_several('all_items')}, {keys_with_several('moments')})"
    return let("sorted", "sort_array(arrays_zip(keys, all_items, moments))", overlap)
