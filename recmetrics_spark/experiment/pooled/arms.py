"""Who is in each arm of an A/B test and since when, and what each night brought the arms."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.config.experiment import Experiment
from recmetrics_spark.engine.summary.totals import sums_of
from recmetrics_spark.experiment.night.sums import outcome_sum
from recmetrics_spark.experiment.statistics.sample_ratio import ArmSizes, Traffic
from recmetrics_spark.inference.sums import Sums, mean_of
from recmetrics_spark.names import spellings
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.frames import collect_together, field_of, looked_up, named, or_false
from recmetrics_spark.tables import Row

# No user counts for more lists than this many times this quantile of all users' lists.
_MOST_LISTS = 10
_USUAL_LISTS = 0.99


@dataclass(frozen=True)
class Arms:
    # A row per `cluster`: its `arm`, the date on which it `entered`, and the `weight` of its lists.
    members: DataFrame
    sizes: ArmSizes
    # Of the units that have no user, where others have one. Each is a cluster of its own.
    anonymous: ArmSizes
    # The users who got an arm's lists, and whom the assignments do not know.
    unassigned: int


def is_counted(skip: Collection[datetime.date]) -> Column:
    return ~F.col("run_date").isin(list(skip))


def is_anonymous() -> Column:
    return F.ascii("cluster") == 1


def assigned_arm(plan: Experiment) -> Column:
    """Of a stored assignment. Null for a model that is no arm."""
    return looked_up({name: arm for arm in plan.arms for name in spellings(arm)}, F.col("assigned"))


def assigned_from(plan: Experiment) -> Column:
    return F.when(F.col("assigned").isNotNull(), F.greatest(F.coalesce("assigned_on", "run_date"), F.lit(plan.start)))


def first_entry(is_skipped: Column) -> Column:
    """Of a user's rows with an `arm` and an `entry`, the earliest. A lot that reruns repeat decides between equals."""
    order = {"is_skipped": is_skipped, "entry": F.col("entry"), "time": F.coalesce("assigned_at", F.lit(0))}
    entry = F.struct(*named(order | {"lot": F.xxhash64("cluster", "arm")}), "arm")
    return F.min(F.when(F.col("arm").isNotNull() & F.col("entry").isNotNull(), entry))


def arms_of(
    rows: DataFrame, plan: Experiment, shares: Mapping[str, float], assigned_by: datetime.date | None, cache: Cache
) -> Arms:
    """`shares` are of the arms that are still in the test. With `assigned_by`, the assignments up to then hold."""
    users = cache.keep(_users(rows, plan, assigned_by))
    members, counted = users.dropna(subset="arm"), rows.where(is_counted(plan.skip))
    kinds = users.groupBy("arm", "entered", "entry", "is_skipped", "is_known", "in_several", "is_anonymous")
    served = counted.where(_is_listed(plan) & (F.col("lists") > 0))
    found = collect_together(
        {
            "kinds": kinds.count(),
            "lists": members.where(F.col("lists") > 0).groupBy("is_anonymous", "lists").count(),
            "events": served.groupBy("run_date", "model").agg(sums_of("events", "lists").alias("sums")),
            "outcomes": _outcomes(counted, members, plan),
        }
    )
    groups, entered = [each for each in found["kinds"] if each["arm"]], "entered"
    has_users = not all(each["is_anonymous"] for each in groups)
    if _sizes(groups, shares, not has_users).imbalance():
        # A date may be skipped because it lost an arm's lists. Then the users of only that date cannot be told.
        groups, entered = [each for each in groups if not each["is_skipped"]], "entry"
        members = members.where(~F.col("is_skipped"))

    lists = {each["lists"]: each["count"] for each in found["lists"] if each["is_anonymous"] != has_users}
    enough = _USUAL_LISTS * sum(lists.values())
    so_far = zip(sorted(lists), accumulate(lists[own] for own in sorted(lists)), strict=True)
    most = _MOST_LISTS * next((own for own, n in so_far if n >= enough), 1)
    weight = F.when(F.col("lists") > most, most / F.col("lists")).otherwise(1.0)
    events: dict[datetime.date, dict[str, Sums]] = defaultdict(dict)
    for row in found["events"]:
        events[row["run_date"]][row["model"]] = Sums(**row["sums"])
    crawlers, outcomes = sum(n for own, n in lists.items() if own > most), _per_member(found["outcomes"], groups)
    return Arms(
        members.select("cluster", "arm", F.col(entered).alias("entered"), weight.alias("weight")),
        replace(_sizes(groups, shares, not has_users), events=dict(events), outcomes=outcomes, crawlers=crawlers),
        _sizes(groups if has_users else [], shares, of_anonymous=True),
        unassigned=sum(each["count"] for each in found["kinds"] if not (each["is_known"] or each["is_anonymous"])),
    )


def _is_listed(plan: Experiment) -> Column:
    return F.col("had_list").isNotNull() & F.col("model").isin(list(plan.arms))


def _users(rows: DataFrame, plan: Experiment, assigned_by: datetime.date | None) -> DataFrame:
    """A row per cluster. A user enters by an assignment where there are any, and else with their first list."""
    arm, entry, is_skipped = F.col("model"), F.when(_is_listed(plan), F.col("run_date")), ~is_counted(plan.skip)
    if assigned_by:
        arm, is_skipped = F.coalesce(arm, assigned_arm(plan)), F.lit(False)
        entry = F.when(assigned_from(plan) <= assigned_by, assigned_from(plan))
    met = rows.where(_is_listed(plan) | entry.isNotNull()).withColumns({"arm": arm, "entry": entry})
    entered = F.min(F.when(F.col("arm").isNotNull(), F.col("entry"))).over(Window.partitionBy("cluster"))
    is_in_test = F.coalesce("entry", "run_date") >= F.col("entered")
    arms_met = F.when(is_in_test, F.col("arm"))
    facts = {
        "first": first_entry(is_skipped),
        "entered": F.min("entered"),
        "in_several": or_false(F.min(arms_met) != F.max(arms_met)),
        "lists": F.sum(F.when(is_in_test & is_counted(plan.skip), F.col("lists"))),
        "is_known": F.count("entry") > 0,
    }
    users = met.withColumn("entered", entered).groupBy("cluster").agg(*named(facts))
    first = {name: field_of(F.col("first"), name) for name in ("arm", "entry", "is_skipped")}
    return users.withColumns(first | {"is_anonymous": is_anonymous()}).drop("first")


def _outcomes(rows: DataFrame, members: DataFrame, plan: Experiment) -> DataFrame | None:
    """Counts the outcomes of the users who add something to a user metric that decides or guards."""
    if not (values := [F.abs(outcome_sum(name)) for name in plan.user_metrics if name in plan.metrics]):
        return None
    y = F.coalesce("outcomes", F.lit(1)).cast("double")  # release 1.2 stored no count
    own = rows.where(F.greatest(F.lit(0.0), *values) > 0).join(members, "cluster")
    own = own.where(F.col("run_date") >= F.col("entered"))
    return own.groupBy("run_date", "arm").agg(F.sum(y).alias("y"), F.sum(y * y).alias("yy"))


def _per_member(outcomes: list[Row], groups: list[Row]) -> Traffic:
    totals = {(row["run_date"], row["arm"]): (row["y"], row["yy"]) for row in outcomes}
    nights = {}
    for date in sorted({date for date, _ in totals}):
        users = _by_arm([each for each in groups if each["entered"] <= date and not each["is_anonymous"]])
        nights[date] = {arm: mean_of(*totals.get((date, arm), (0, 0)), count) for arm, count in users.items()}
    return nights


def _by_arm(groups: list[Row]) -> Counter[str]:
    return sum((Counter({each["arm"]: each["count"]}) for each in groups), Counter())


def _sizes(groups: list[Row], shares: Mapping[str, float], of_anonymous: bool) -> ArmSizes:
    own = [each for each in groups if each["is_anonymous"] == of_anonymous]
    first_night = min((each["entered"] for each in own), default=None)
    first = [each for each in own if each["entered"] == first_night]
    return ArmSizes(shares, _by_arm(own), _by_arm([each for each in own if each["in_several"]]), _by_arm(first))
