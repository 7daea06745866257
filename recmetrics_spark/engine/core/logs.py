"""The two logs as the engine takes them: the `lists` of the logged models, and the events."""

from collections.abc import Mapping

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.config.selection import Selection
from recmetrics_spark.engine.checks.census import good_rows
from recmetrics_spark.engine.core import rank
from recmetrics_spark.inputs.layout import Layout
from recmetrics_spark.inputs.roles.propensities import PROPENSITIES
from recmetrics_spark.inputs.roles.row_typer import ENTRY
from recmetrics_spark.inputs.roles.typed_rows import TypedRows
from recmetrics_spark.quality.census import Census
from recmetrics_spark.spark.frames import looked_up, stacked, with_columns


def logged_lists(
    parts: list[TypedRows], census: Census, layout: Layout, selection: Selection, partitions: int
) -> DataFrame:
    parts = [part for part in parts if part.input == "recommendations"]
    details = [*selection.columns_of("recommendations"), *(PROPENSITIES if selection.needs("propensity") else ())]
    arrays = [good_rows(part, census, part.arrays.frame) for part in parts if part.arrays]
    if len(arrays) == len(parts) and not details:
        has_bad_entries = any(fault.column == ENTRY for fault in census.faults("recommendations"))
        return rank.lists_of_arrays(stacked(arrays).repartition(partitions, *layout.unit_keys), layout, has_bad_entries)
    rows = _stacked_logs([good_rows(part, census, part.frame) for part in parts])
    only_model = {"model": F.lit(census.models[0])} if len(census.models) == 1 else {}
    rows = rows.drop(*only_model).repartition(partitions, *layout.unit_keys)  # one key fewer to sort each row by
    return with_columns(rank.lists_of_rows(rows, layout, details, selection.depth), only_model)


def neighbouring_rows(parts: list[TypedRows]) -> DataFrame:
    """The good rows of other dates."""
    return _stacked_logs([part.frame.where(F.isnull("fault") & F.col("has_unit")) for part in parts])


def neighbouring_lists(rows: DataFrame, layout: Layout, partitions: int) -> DataFrame:
    return rank.lists_of_rows(rows.repartition(partitions, *layout.unit_keys), layout)


def _stacked_logs(logs: list[DataFrame]) -> DataFrame:
    shapes = [_shape(log) for log in logs]
    if len(set(shapes)) > 1:  # rows that are ordered in different ways cannot be one list
        logs = [log.withColumn("shape", F.lit(shape)) for log, shape in zip(logs, shapes, strict=True)]
    return stacked(logs)


def logged_events(rows: DataFrame, owner_names: Mapping[str, str]) -> DataFrame:
    """`owner` is the logged model whose event it is, if any event names one. Those of other models are left out."""
    events = rows.where(F.col("item_id").isNotNull())
    if not owner_names:
        return events.drop("owner")
    owner = looked_up(owner_names, F.col("owner"))
    return events.where(F.isnull("owner") | owner.isNotNull()).withColumn("owner", owner)


def _shape(log: DataFrame) -> int:
    return next(number for number, column in enumerate(["slot", "moment", "order_key"]) if column in log.columns)
