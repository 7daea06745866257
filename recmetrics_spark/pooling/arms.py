"""Who was in each arm of an A/B test, and what each night brought them, from the stored rows of presence."""

import datetime
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.inference.broken_nights import Traffic
from recmetrics_spark.inference.sample_ratio import ArmSizes
from recmetrics_spark.inference.sums import Sums, mean_of
from recmetrics_spark.spark.frames import collect_together
from recmetrics_spark.tables import Row


@dataclass(frozen=True)
class Presence:
    users: ArmSizes
    # Each unit that has no user is a cluster of its own.
    anonymous: ArmSizes
    lists_per_user: dict[str, Sums]
    traffic: Traffic


def is_counted(skip: Collection[datetime.date]) -> Column:
    return ~F.col("run_date").isin(list(skip))


def presence_in(rows: DataFrame, arms: list[str], shares: Mapping[str, float], counted: Column) -> Presence:
    """`shares` are those of the arms that are still in the test."""
    present = rows.where(F.col("had_list").isNotNull() & F.col("model").isin(arms))
    found = collect_together({"groups": _groups(present, counted), "nights": _nights(present.where(counted))})
    everyone = groups = found["groups"]
    users, anonymous = _sizes(groups, everyone, arms)
    if (users if users.distinct_users else anonymous).is_uneven(shares):
        # A date may be skipped because it lost an arm's lists. Then the users of only that date cannot be told.
        groups = [group for group in everyone if group["is_counted"]]
        users, anonymous = _sizes(groups, everyone, arms)
    traffic: dict[datetime.date, dict[str, Sums]] = defaultdict(dict)
    for row in found["nights"]:
        date, arm = row.pop("run_date"), row.pop("model")
        traffic[date][arm] = Sums(**row)
    lists = {arm: mean_of(*(_total(groups, name, arm) for name in ("lists", "squares", "users"))) for arm in arms}
    return Presence(users, anonymous, lists, dict(traffic))


def _groups(present: DataFrame, counted: Column) -> DataFrame:
    """Counts of users by arm, by whether they are anonymous, and by whether they came on a date that counts."""
    users = present.groupBy("cluster", "model").agg(
        F.max(F.when(counted, F.col("had_list"))).alias("had_list"),
        F.sum(F.when(counted, F.col("lists")).otherwise(0)).cast("double").alias("lists"),
    )
    same_user = Window.partitionBy("cluster")
    users = users.withColumns(
        {
            "is_anonymous": F.ascii("cluster") == 1,
            "is_counted": F.col("had_list").isNotNull(),
            "is_first_arm": F.col("model") == F.min("model").over(same_user),
            "arms": F.count("model").over(same_user),
        }
    )
    return users.groupBy("model", "is_anonymous", "is_counted").agg(
        F.count("model").alias("users"),
        F.count_if(~F.col("had_list")).alias("only_empty"),
        F.count_if("is_first_arm").alias("distinct"),
        F.count_if(F.col("is_first_arm") & (F.col("arms") > 1)).alias("in_several"),
        F.sum("lists").alias("lists"),
        F.sum(F.col("lists") * F.col("lists")).alias("squares"),
    )


def _nights(present: DataFrame) -> DataFrame:
    y, x = F.col("events").cast("double"), F.col("lists").cast("double")
    terms = {"clusters": F.lit(1), "y": y, "x": x, "yy": y * y, "xy": x * y, "xx": x * x}
    totals = [F.sum(term).alias(name) for name, term in terms.items()]
    return present.where(x > 0).groupBy("run_date", "model").agg(*totals)


def _sizes(groups: list[Row], everyone: list[Row], arms: list[str]) -> list[ArmSizes]:
    """Of the users, and of the anonymous units. Whoever saw two arms is no longer untouched, on whatever date."""
    sizes = []
    for is_anonymous in (False, True):
        own, whole = ([row for row in rows if row["is_anonymous"] == is_anonymous] for rows in (groups, everyone))
        users, only_empty = ({arm: _total(own, name, arm) for arm in arms} for name in ("users", "only_empty"))
        sizes.append(ArmSizes(users, only_empty, _total(whole, "in_several"), _total(whole, "distinct")))
    return sizes


def _total(groups: list[Row], name: str, arm: str | None = None) -> int:
    return int(sum(group[name] for group in groups if arm in (None, group["model"])))
