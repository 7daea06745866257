"""The frames of one evaluation, and the large result tables that are lazily made of them."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from recmetrics_spark.config.options import RESERVED_COLUMNS
from recmetrics_spark.engine.core.lists import is_of
from recmetrics_spark.engine.core.score import Scores
from recmetrics_spark.engine.items import exposure
from recmetrics_spark.engine.items.background import Background
from recmetrics_spark.engine.prepare import Prepared
from recmetrics_spark.engine.stored import credit, nightly_sums
from recmetrics_spark.experiment.night import sums
from recmetrics_spark.metrics.registry import ratio
from recmetrics_spark.names import matching, name_key
from recmetrics_spark.spark.frames import named, stacked
from recmetrics_spark.tables import CATALOG, SUMS


@dataclass(frozen=True)
class Evaluation:
    inputs: Prepared
    background: Background
    lists: DataFrame
    events: DataFrame
    matches: DataFrame
    judged: DataFrame
    scores: list[Scores]
    judged_rows: int = 0
    # The stored sums, where a test reads them too.
    kept_sums: DataFrame | None = None

    @property
    def spark(self) -> SparkSession:
        return self.judged.sparkSession

    def per_unit(self) -> DataFrame:
        no_values = {"metric": F.lit(""), "value": F.lit(0.0), "value_weight": F.lit(0.0)}
        parts = [_row_per_label(each) for each in self.scores] or [self.judged.limit(0).withColumns(no_values)]
        layout = self.inputs.layout
        segments = {
            f"segment_{name}" if name_key(name) in RESERVED_COLUMNS else name: column
            for name, column in layout.segment_columns.items()
            if not matching(name, layout.unit)
        }
        unit, slices = (named({name: F.col(each[name]) for name in each}) for each in (layout.unit, segments))
        rows = stacked(part.select("model", *unit, *no_values, *slices) for part in parts)
        return rows.where(F.col("value").isNotNull())

    def item_popularity(self) -> DataFrame:
        if (items := self.background.items) and items.history_users:
            return items.frame.where(F.col("users") > 0).select("item_id", "users", *named(items.popularity))
        nothing = {"item_id": F.get("items", 0), "users": F.lit(0).cast("long")}
        return self.lists.limit(0).select(*named(nothing | dict.fromkeys(["share", "self_information"], F.lit(0.0))))

    def item_exposure(self) -> DataFrame:
        return exposure.item_exposure(self.lists, self.inputs.selection)

    def stored_sums(self) -> DataFrame:
        if self.kept_sums is not None:
            return self.kept_sums
        inputs = self.inputs
        parts = [nightly_sums.stored_rows(self.scores, self.judged, inputs.layout, inputs.models.logged)]
        if metrics := inputs.selection.user_metrics:
            parts.append(sums.stored_outcomes(inputs.rows["outcomes"], metrics))
        if "assignments" in inputs.rows:
            parts.append(sums.stored_assignments(inputs.rows["assignments"]))
        if interleaved := credit.interleaved_models(inputs.census, inputs.models.served):
            parts.append(credit.stored_rows(self.judged.where(F.col("served") & is_of(interleaved)), inputs.layout))
        return stacked(parts)

    def for_periods(self) -> dict[str, tuple[DataFrame, int]]:
        """The tables that let nights be added up, each with about how many rows it can have."""
        of_a_test = sum(map(self.inputs.census.rows, ("assignments", "outcomes")))
        tables = {SUMS: (self.stored_sums(), self.judged_rows * (len(self.scores) + 1) + of_a_test)}
        if (items := self.background.items) and self.inputs.selection.of_whole_models:
            ids = items.frame.where("in_catalog").select(F.col("item_id").cast("string"))
            tables[CATALOG] = (ids, items.catalog_items)
        return tables

    def most_rows(self, table: str) -> int:
        """About how many rows a table can have, known without counting them."""
        models = len(self.inputs.models.all)
        if table == "per_unit":
            return self.judged_rows * sum(len(each.fields) for each in self.scores)
        items = self.background.items.catalog_items if self.background.items else self.judged_rows // models
        return items * (models * len(self.inputs.selection.ks) if table == "item_exposure" else 1)


def _row_per_label(scores: Scores) -> DataFrame:
    ys, xs = (F.array(*(scores.column(field, label) for label in scores.fields)) for field in "yx")
    rows = scores.frame.withColumn("xs", xs).select("*", F.posexplode(ys).alias("label", "y"))
    label, x = F.col("label"), F.get("xs", F.col("label"))
    metric = F.get(F.array(*map(F.lit, scores.fields)), label)
    return rows.withColumns({"metric": metric, "value": ratio(F.col("y"), x), "value_weight": x})
