"""The large result tables, as lazy frames over what the pipeline has cached."""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.engine import exposure
from recmetrics_spark.engine.cleaner import stacked
from recmetrics_spark.engine.items import Items
from recmetrics_spark.engine.plan import Plan
from recmetrics_spark.engine.score import Sheet


@dataclass(frozen=True)
class Details:
    cells: DataFrame
    sheets: list[Sheet]
    items: Items | None
    plan: Plan
    units: int

    def per_unit(self) -> DataFrame:
        unit = [F.col(column).alias(name) for name, column in self.plan.layout.unit.items()]
        parts = []
        for sheet in self.sheets:
            pairs = zip(sheet.labels, sheet.columns, strict=True)
            values = ", ".join(f"'{label}', {column}" for label, column in pairs)
            parts.append(sheet.frame.selectExpr("*", f"stack({len(sheet.labels)}, {values}) as (metric, value)"))
        nothing = self.cells.limit(0).selectExpr("*", "string(null) as metric", "double(null) as value")
        rows = stacked(
            [part.select("model", *self.plan.layout.unit_keys, "metric", "value") for part in parts or [nothing]]
        )
        return rows.where("value is not null").select(self.plan.model_name(), *unit, "metric", "value")

    def item_popularity(self) -> DataFrame:
        if self.items and self.items.history_users:
            return self.items.frame.where("users > 0").selectExpr("item_id", "users", *self.items.popularity)
        nothing = ["get(items, 0) as item_id", "0L as users", "0d as share", "0d as self_information"]
        return self.cells.limit(0).selectExpr(*nothing)

    def item_exposure(self) -> DataFrame:
        return exposure.item_exposure(exposure.exposures(self.cells, self.plan), self.plan)

    def most_rows(self, table: str) -> int:
        """About how many rows a table can have, known without counting them."""
        plan = self.plan
        if table == "per_unit":
            return self.units * len(plan.models) * sum(len(sheet.labels) for sheet in self.sheets)
        items = self.items.catalog_items if self.items else self.units
        return items * (len(plan.models) * len(plan.ks) if table == "item_exposure" else 1)
