"""Stage 5: every per-unit metric, for every K and model, in one aggregation per kind of row."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from recmetrics_spark.engine.items import Items
from recmetrics_spark.engine.packing import pack
from recmetrics_spark.engine.plan import Plan
from recmetrics_spark.metrics import Label


@dataclass(frozen=True)
class Sheet:
    """One row per unit and model, with a column of values for each label (null where undefined)."""

    frame: DataFrame
    labels: list[Label]

    @property
    def columns(self) -> list[str]:
        return [f"value_{number}" for number in range(len(self.labels))]


def accuracy_sheet(cells: DataFrame, plan: Plan) -> Sheet:
    keys = _cell_keys(plan)
    cell = f"partition by {', '.join([*plan.layout.keys, 'model'])}"
    so_far = "rows between unbounded preceding and current row"
    relevant = cells.where("in_population").selectExpr(
        *keys, "length as list_length", "items", "slots", "inline_outer(arrays_zip(relevant, grades))"
    )
    slotted = relevant.selectExpr(
        *keys, "list_length", "grades as grade", "get(slots, int(array_position(items, relevant)) - 1) as slot"
    )
    # Spark drops the windows that no chosen metric reads.
    judged = slotted.selectExpr(
        "*",
        f"row_number() over ({cell} order by grade desc) as ideal_slot",
        f"if(slot is null, null, count(slot) over ({cell} order by grade desc {so_far})) as listed_slot",
        f"count(slot) over ({cell} order by slot {so_far}) as hits_so_far",
    )
    labels = plan.labels_over("judged")
    return _sheet(judged, plan, {label: label.sql(plan.available) for label in labels})


def list_sheet(cells: DataFrame, items: Items, plan: Plan) -> Sheet:
    keys, known = _cell_keys(plan), cells.columns
    entries = cells.where("served or in_population").selectExpr(
        "*", "inline_outer(arrays_zip(items, slots)) as (item_id, slot)"
    )
    facts = ["coalesce(array_contains(relevant, item_id), false) as relevant"]
    if "seen" in known:
        facts.append("coalesce(array_contains(seen, item_id), false) as seen")
    if "liked" in known:
        facts += ["liked is not null as has_taste", "if(array_contains(relevant, item_id), liked, null) as liked"]
    shown = entries.selectExpr(*keys, "served", "in_population", "item_id", "slot", *facts)

    features: list[str] = [name for name in ("categories", "embedding") if name in items.frame.columns]
    looked_up = ["*"]
    if plan.needs("popularity"):
        features.append("users")
        looked_up += items.popularity
    if "liked" in known:
        looked_up.append("coalesce(arrays_overlap(categories, liked), false) as familiar")
    if features:
        shown = items.look_up(shown, *features).selectExpr(*looked_up)

    def counted(label: Label) -> str:
        counts = "in_population" if "truth" in label.metric.needs else "served"
        return f"if(max({counts}), {label.sql(plan.available)}, null)"

    return _sheet(shown, plan, {label: counted(label) for label in plan.labels_over("shown")})


def _cell_keys(plan: Plan) -> list[str]:
    return [*plan.layout.keys, "model", *plan.layout.segment_columns]


def _sheet(rows: DataFrame, plan: Plan, values: dict[Label, str]) -> Sheet:
    aggregates = {f"value_{number}": f"double({sql})" for number, sql in enumerate(values.values())}
    return Sheet(pack(rows, _cell_keys(plan), aggregates), list(values))
