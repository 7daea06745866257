"""From scores to sums per cluster, and on to the few totals from which `inference` makes intervals and tests."""

from collections.abc import Iterable
from dataclasses import replace

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.engine.core.score import Scores, sum_columns
from recmetrics_spark.engine.summary.slices import SLICE, Slices
from recmetrics_spark.inference.estimates import Key
from recmetrics_spark.inference.sums import TIE, Shared, Sums
from recmetrics_spark.inputs.layout import sum_column
from recmetrics_spark.metrics.registry import ratio
from recmetrics_spark.spark.frames import named
from recmetrics_spark.tables import Row

Totals = tuple[dict[Key, Sums], dict[Key, Shared]]


def by_cluster(scores: Scores, cluster: list[str], slices: Slices) -> DataFrame:
    """A row per cluster, model and combination of segment values."""
    sums = (F.sum(name).alias(name) for name in sum_columns(scores.fields))
    return scores.frame.groupBy(*cluster, "model", *slices.segments.values()).agg(*sums)


def totals(scores: Scores, cluster: list[str], slices: Slices, baseline: str | None) -> DataFrame:
    """A row per model, slice and metric: its `own` Sums and, with a baseline, what is `shared` with that."""
    each_label = {field: F.array(*(F.sum(scores.column(field, label)) for label in scores.fields)) for field in "nyx"}
    # A first aggregation only pays where many segments would multiply the rows.
    spread = slices.spread(by_cluster(scores, cluster, slices) if len(slices.segments) > 2 else scores.frame)
    clusters = spread.groupBy(*cluster, "model", *SLICE).agg(*named(each_label))
    value = ratio(F.col("y"), F.col("x"))
    aggregates = {"own": sums_of("y", "x", n=F.sum("units"), lowest=F.min(value), highest=F.max(value))}
    if baseline:
        within = [*cluster, *SLICE]
        clusters = clusters.withColumns({f"other_{field}": _of(baseline, field, within) for field in ("y", "x")})
        aggregates["shared"] = F.struct(*named(_shared()))

    # A row per label keeps the query small, however many labels there are.
    picked = {
        field: F.get(field, F.col("label")) for field in ["y", "x", *(["other_y", "other_x"] if baseline else [])]
    }
    rows = clusters.select("*", F.posexplode("n").alias("label", "units")).where(F.col("units") > 0).withColumns(picked)
    if baseline:  # release 1.1 stored an n of 0 where there is no y
        rows = rows.withColumn("other_x", F.when(F.col("other_y").isNotNull(), F.col("other_x")))
    return _with_metric(slices.totals(rows, aggregates, "label"), scores)


def sums_of(y_column: str, x_column: str, **more: Column) -> Column:
    """Adds up rows that are a cluster each, into a struct with the fields of `Sums`."""
    y, x = F.col(y_column).cast("double"), F.col(x_column).cast("double")
    terms = {"clusters": F.lit(1), "y": y, "x": x, "yy": y * y, "xy": x * y, "xx": x * x}
    return F.struct(*named({name: F.sum(term) for name, term in terms.items()} | more))


def wins(scores: Scores, unit: list[str], slices: Slices, baseline: str) -> DataFrame:
    """A row per other model, slice and metric: its `wins`, `ties` and `losses` on the baseline's units."""
    values = []
    for label, fields in scores.fields.items():
        y, x = (F.col(sum_column(field, label)) for field in ("y", "x"))
        values.append(F.coalesce(ratio(y, x), 0 * y) if "x" in fields else y)
    units = (
        scores.frame.where("shares_unit")
        .withColumn("values", F.array(*values))
        .withColumn("theirs", _of(baseline, "values", unit))
    )
    units = slices.spread(units.where(F.col("theirs").isNotNull()))
    rows = units.select("*", F.posexplode("values").alias("label", "value"))
    rows = rows.withColumn("lead", _lead(F.col("value"), F.get("theirs", F.col("label"))))
    lead = F.col("lead")
    counts = {"wins": F.count_if(lead > 0), "ties": F.count_if(lead == 0), "losses": F.count_if(lead < 0)}
    return _with_metric(slices.totals(rows, counts, "label"), scores)


def read_totals(rows: Iterable[Row], outcomes: Iterable[Row] = ()) -> Totals:
    """From the rows of `totals`, and rows that have `wins`, `ties` and `losses`."""
    own, shared = {}, {}
    for row in rows:
        own[_key(row)] = Sums(**{name: total or 0 for name, total in row["own"].items()})
        shared[_key(row)] = Shared(**{name: total or 0 for name, total in (row.get("shared") or {}).items()})
    for row in outcomes:
        if so_far := shared.get(_key(row)):
            shared[_key(row)] = replace(
                so_far,
                units=so_far.units + row["wins"] + row["ties"] + row["losses"],
                wins=so_far.wins + row["wins"],
                losses=so_far.losses + row["losses"],
            )
    return own, shared


def _key(row: Row) -> Key:
    return Key(*(row[name] for name in Key._fields))


def _with_metric(rows: DataFrame, scores: Scores) -> DataFrame:
    return rows.withColumn("metric", F.get(F.array(*map(F.lit, scores.fields)), F.col("label"))).drop("label")


def _of(model: str, column: str, within: list[str]) -> Column:
    """That model's value, on the rows of the others."""
    is_its_own = F.col("model") == model
    theirs = F.first(F.when(is_its_own, F.col(column)), ignorenulls=True).over(Window.partitionBy(*within))
    return F.when(~is_its_own, theirs)


def _lead(ours: Column, theirs: Column) -> Column:
    """A difference, which is 0 for a tie."""
    return F.when(F.abs(ours - theirs) <= TIE * F.abs(ours), 0.0).otherwise(ours - theirs)


def _shared() -> dict[str, Column]:
    y, x, other_y, other_x = map(F.col, ("y", "x", "other_y", "other_x"))
    lead, lead_in_value = F.when(x == other_x, _lead(y, other_y)), _lead(ratio(y, x), ratio(other_y, other_x))
    return {
        "clusters": F.count(other_y),
        "clusters_ahead": F.count_if(lead_in_value > 0),
        "clusters_behind": F.count_if(lead_in_value < 0),
        "yy": F.sum(y * other_y),
        "yx": F.sum(y * other_x),
        "xy": F.sum(x * other_y),
        "xx": F.sum(x * other_x),
        "matched": F.count_if(x == other_x),
        "lead": F.sum(lead),
        "lead_squares": F.sum(lead * lead),
        "lead_x": F.sum(lead * x),
    }
