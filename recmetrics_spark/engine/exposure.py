"""Stage 5 for whole models: how often each item is shown, and the metrics that follow from that."""

from pyspark.sql import DataFrame

from recmetrics_spark.engine.items import Items
from recmetrics_spark.engine.packing import pack
from recmetrics_spark.engine.plan import Plan
from recmetrics_spark.engine.slices import SLICE, WHOLE, in_slices
from recmetrics_spark.metrics.registry import Top
from recmetrics_spark.tables import Row

CATALOG_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


def exposures(cells: DataFrame, plan: Plan) -> DataFrame:
    """One row per model, slice, item and K. Units with no list leave a row with a null item."""
    tops = dict(enumerate(map(Top, plan.ks)))
    sizes = [f"size(filter(slots, slot -> {top.holds()})) as size_{n}" for n, top in tops.items()]
    shown = in_slices(cells.selectExpr("*", *sizes), plan).selectExpr(
        "model", *SLICE, *(f"size_{n}" for n in tops), "inline_outer(arrays_zip(items, slots)) as (item_id, slot)"
    )
    # Spark cannot prune the fields of an exploded struct, so weights are added only when they are read.
    sums = {"lists": "1L"}
    if any("weight" in label.sql(plan.available) for label in plan.labels_over("exposure")):
        sums |= {"weight": "1 / size_{n}", "root_weight": "1 / sqrt(size_{n})"}
    aggregates = {
        f"{name}_{n}": f"sum(if({top.holds()}, {term.format(n=n)}, 0))"
        for n, top in tops.items()
        for name, term in sums.items()
    }
    per_k = ", ".join(
        f"struct(int({top.k or 'null'}) as k, {', '.join(f'{name}_{n} as {name}' for name in sums)})"
        for n, top in tops.items()
    )
    keys = ["model", *SLICE, "item_id"]
    return pack(shown, keys, aggregates).selectExpr(*keys, f"inline(array({per_k}))")


def item_exposure(exposure: DataFrame, plan: Plan) -> DataFrame:
    return exposure.where(f"segment = {WHOLE} and lists > 0").select(plan.model_name(), "item_id", "k", "lists")


def exposure_summary(exposure: DataFrame, items: Items, plan: Plan) -> list[Row]:
    """For each model, slice and K: every exposure metric by its family, and counts for diagnostics."""
    keys = ["model", *SLICE, "k"]
    known = items.look_up(exposure, "in_catalog", "in_history").withColumnRenamed("in_catalog", "listed")
    rows = known.selectExpr("*", "coalesce(listed, false) and lists > 0 as in_catalog").selectExpr(
        "*",
        f"{items.catalog_items}L as catalog_items",
        f"row_number() over (partition by {', '.join(keys)} order by in_catalog desc, lists desc) as exposure_rank",
    )
    families = {label.family: label.sql(plan.available) for label in plan.labels_over("exposure")}
    heads = [
        # The item that straddles a share counts in part, so a small catalog gives a true curve too.
        f"sum(if(in_catalog, lists * least(greatest({share}d * catalog_items - exposure_rank + 1, 0), 1), 0))"
        for share in CATALOG_SHARES
    ]
    aggregates = {
        "values": f"array({', '.join(f'double({sql})' for sql in families.values())})" if families else "array(0)",
        "heads": f"array({', '.join(heads)})",
        "shown": "sum(lists)",
        "outside_catalog": "sum(if(in_catalog, 0, lists))",
        "outside_history": "sum(if(in_history, 0, lists))",
    }
    summary = [row.asDict() for row in pack(rows, keys, aggregates).collect()]
    return [row | {"values": dict(zip(families, row["values"], strict=False))} for row in summary]


def long_tail(summary: list[Row], plan: Plan) -> list[Row]:
    overall = [row for row in summary if row["segment"] == WHOLE and row["heads"][-1]]
    return [
        {"model": plan.models[row["model"]], "k": row["k"], "catalog_share": share,
         "exposure_share": head / row["heads"][-1]}
        for row in sorted(overall, key=lambda row: (row["model"], plan.ks.index(row["k"])))
        for share, head in zip(CATALOG_SHARES, row["heads"], strict=True)
    ]  # fmt: skip
