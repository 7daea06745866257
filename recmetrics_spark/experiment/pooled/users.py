"""Each user's y and x in an A/B test and on the nights before it, and their totals by arm. Users stay in Spark."""

import datetime
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.config.experiment import Experiment
from recmetrics_spark.config.user_metrics import LISTS_PER_USER
from recmetrics_spark.engine.core.score import Scores, sum_columns
from recmetrics_spark.engine.summary.slices import Slices
from recmetrics_spark.engine.summary.totals import read_totals, totals
from recmetrics_spark.experiment.night.sums import outcome_sum
from recmetrics_spark.experiment.pooled.arms import is_anonymous, is_counted
from recmetrics_spark.experiment.rules.rows import UserTotals, uncapped
from recmetrics_spark.inference.estimates import Key
from recmetrics_spark.inputs.layout import sum_column
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.frames import collect_together, field_of, named, stacked
from recmetrics_spark.tables import OVERALL


@dataclass(frozen=True)
class Measure:
    """One metric of the test, and the stored columns that it is made of."""

    name: str
    # The nights before the start that have it.
    earlier: Collection[datetime.date]
    y: str
    # A metric per user has neither, and counts each user once.
    x: str | None = None
    n: str | None = None
    over_nights: Callable[[Column], Column] = F.sum
    cap: float | None = None

    def column(self, field: str) -> str:
        """Of a user's n, y or x in the test, or their earlier p or q."""
        return sum_column(field, self.name)


def measures_of(
    name: str, plan: Experiment, fields: Sequence[str], earlier: Collection[datetime.date]
) -> list[Measure]:
    """`fields` are those that a metric per list has stored. A metric with a cap is also measured without it."""
    if metric := plan.user_metrics.get(name):
        whole = Measure(name, earlier, outcome_sum(name), over_nights=F.max if metric.nights == "max" else F.sum)
        return [replace(whole, cap=metric.cap), replace(whole, name=uncapped(name))] if metric.cap else [whole]
    if name == LISTS_PER_USER:
        return [Measure(name, earlier, "lists")]
    y, x, n = (sum_column(field if field in fields else "n", name) for field in "yxn")
    return [Measure(name, earlier, y, x, n)]


def user_totals(
    rows: DataFrame, members: DataFrame, plan: Experiment, measures: list[Measure], segments: list[str], cache: Cache
) -> UserTotals:
    """`rows` are the stored sums of the test's nights and of the earlier ones."""
    slices = Slices.of(segments)
    parts = cache.keep(_by_segment_values(rows, members, plan, measures, slices))
    users = _whole_users(parts, measures, slices)
    shares = {each.column(field): each.cap for each in measures if each.cap for field in "yp"}
    quantiles = collect_together({column: _quantile(users, column, share) for column, share in shares.items()})
    caps = {column: row["value"] for column, found in quantiles.items() for row in found}
    for column, cap in caps.items():
        users = users.withColumn(column, F.least(column, F.lit(cap)))
    found = collect_together(
        {
            "totals": totals(_scores(parts, users, measures, slices), ["cluster"], slices, None),
            "covariates": _covariates(users, [each for each in measures if each.earlier]),
        }
    )
    # A user who got no list has no segment value.
    sums, _ = read_totals(row for row in found["totals"] if row["segment_value"] is not None)
    covariates = {
        Key(row["model"], OVERALL, OVERALL, row["metric"]): np.array(row["sums"]) for row in found["covariates"]
    }
    earlier = {date for each in measures for date in each.earlier}
    cuts = {each.name: caps[each.column("y")] for each in measures if each.column("y") in caps}
    return UserTotals(sums, covariates, len(earlier), cuts)


def _by_segment_values(
    rows: DataFrame, members: DataFrame, plan: Experiment, measures: list[Measure], slices: Slices
) -> DataFrame:
    """A row per user and combination of segment values. What belongs to no list is in a row with no values."""
    date = F.col("run_date")
    has_entered = (date >= F.col("entered")) | (F.col("is_timed") & (date >= plan.start))
    # A user's lists count for their first arm, whichever arm served them.
    during = is_counted(plan.skip) & has_entered & (F.isnull("model") | F.col("model").isin(list(plan.arms)))
    sums = {"first_night": F.min(F.when(during, date))}
    for each in measures:
        before = date.isin(list(each.earlier))
        weight = F.col("weight") if each.n or each.name == LISTS_PER_USER else F.lit(1.0)
        y, x = F.col(each.y) * weight, F.col(each.x or "lists") * F.col("weight")
        if each.n:
            sums |= {each.column("n"): F.sum(F.when(during, F.col(each.n))), each.column("x"): F.sum(F.when(during, x))}
        sums[each.column("y")] = each.over_nights(F.when(during, y))
        sums[each.column("p")] = each.over_nights(F.when(before, y))
        sums[each.column("q")] = F.sum(F.when(before, x))
    # Each member has a row of presence or an assignment, and so is there even if they did nothing.
    grouped = rows.join(members, "cluster").groupBy("cluster", "arm", *slices.segments.values())
    return grouped.agg(*named(sums)).withColumnRenamed("arm", "model")


def _whole_users(parts: DataFrame, measures: list[Measure], slices: Slices) -> DataFrame:
    """A row per user, with the segment values of their first night, and 0 for what they did not do."""
    sums: dict[str, Column] = {}
    for each in measures:
        for field in "ypqx" if each.x else "ypq":
            over_nights = each.over_nights if field in "yp" else F.sum
            sums[each.column(field)] = F.coalesce(over_nights(F.col(each.column(field))), F.lit(0.0))
        if not each.x:  # a unit with no user has no outcomes to look for
            counts = F.when(~is_anonymous() | F.lit(each.name == LISTS_PER_USER), 1.0)
            sums |= dict.fromkeys([each.column("n"), each.column("x")], F.max(counts))
    values = list(slices.segments.values())
    if values:
        in_order = F.struct("first_night", F.xxhash64("cluster", *values).alias("lot"), *values)
        first = F.min(F.when(F.col("first_night").isNotNull() & F.col(values[0]).isNotNull(), in_order))
        sums |= {name: field_of(first, name) for name in values}
    return parts.groupBy("cluster", "model").agg(*named(sums))


def _quantile(users: DataFrame, column: str, share: float) -> DataFrame:
    """Of the positive values, if there are any. It is exact, as an approximate one would differ between reruns."""
    values = users.where(F.col(column) > 0).groupBy(F.col(column).alias("value")).count()
    every = Window.partitionBy(F.col("count") > 0)  # without a partition, Spark warns that the window has none
    is_enough = F.sum("count").over(every.orderBy("value")) >= share * F.sum("count").over(every)
    return values.withColumn("is_enough", is_enough).where("is_enough").orderBy("value").limit(1)


def _scores(parts: DataFrame, users: DataFrame, measures: list[Measure], slices: Slices) -> Scores:
    """A metric per list is in the segments of each list, and one per user in those of the user."""
    of_lists = {each.name: ["n", "y", "x"] for each in measures if each.n}
    of_users = {each.name: ["n", "y"] for each in measures if not each.n}
    keys = ["cluster", "model", *slices.segments.values()]
    rows = stacked([parts.select(*keys, *sum_columns(of_lists)), users.select(*keys, *sum_columns(of_users))])
    return Scores(rows, of_lists | of_users)


def _covariates(users: DataFrame, measures: list[Measure]) -> DataFrame | None:
    if not measures:
        return None
    entries = (
        F.struct(F.lit(each.name).alias("metric"), *(F.col(each.column(name)).alias(name) for name in "yxpq"))
        for each in measures
    )
    rows = users.select("model", F.explode(F.array(*entries)).alias("entry")).select("model", "entry.*")
    y, x, p, q = map(F.col, "yxpq")
    sums = (F.array(*(F.sum(earlier * other) for other in (F.lit(1), y, x, p, q))) for earlier in (p, q))
    return rows.dropna(subset="x").groupBy("model", "metric").agg(F.array(*sums).alias("sums"))
