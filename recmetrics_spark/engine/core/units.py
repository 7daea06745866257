"""What a list learns from the others of its unit: its user, its segments, and which averages it enters."""

from collections.abc import Callable

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.config.models import Models
from recmetrics_spark.engine.core.attributes import greatest, over_unit, ranges, with_greatest
from recmetrics_spark.engine.core.lists import is_of
from recmetrics_spark.engine.core.truth import EVENTS_USER
from recmetrics_spark.inputs.layout import SESSION, USER, Layout
from recmetrics_spark.spark.frames import named, or_false, present, stacked

NO_SEGMENT = "(none)"


def with_unit_facts(lists: DataFrame, layout: Layout, models: Models, population: str) -> DataFrame:
    """For `lists`, while they are still sorted by unit. Widens their attributes to the unit's, and adds:

    was_listed    some logged model has a list that counts
    is_first      among the unit's logged models, by name
    has_rows      some model's list is not empty
    shares_unit   the unit may be judged for other models too
    listed_by     under the population `truth`, the logged models whose lists count
    """
    unit = Window.partitionBy(*layout.unit_keys)

    def among_lists(aggregate: Callable[[Column], Column], of_list: Column) -> Column:
        """With one model, a unit has one list, which spares the window."""
        return aggregate(of_list).over(unit) if models.all[1:] else of_list

    counts, is_logged = F.col("served") & is_of(models.logged), is_of(models.logged)
    facts = {
        "was_listed": among_lists(F.max, counts),
        "is_first": F.col("model") == among_lists(F.min, F.when(is_logged, F.col("model"))),
        "has_rows": among_lists(F.max, F.col("rows") > 0),
        "shares_unit": among_lists(F.sum, F.lit(1)) > 1,
    }
    if population == "truth" and models.logged[1:]:
        facts["listed_by"] = F.collect_set(F.when(counts, F.col("model"))).over(unit)
    if models.all[1:]:
        facts |= over_unit(present(layout.attributes("recommendations"), lists), unit)
    return lists.withColumns(facts)


def with_facts_of_both_logs(
    pairs: DataFrame, layout: Layout, models: Models, population: str, is_one_table: bool
) -> DataFrame:
    """For lists that have met their events. Fills in the facts of units that have only events. Adds the cluster, and:

    has_events        the unit has an event, for whichever model
    stands_for_unit   true for one list of each unit that is in a log, so that units can be counted
    is_empty          this model was asked, and gave an empty list
    """
    has_rows = or_false(F.col("has_rows"))
    has_events = or_false(F.col("has_events")) | (has_rows & F.lit(is_one_table))
    facts = {name: or_false(F.col(name)) for name in ("served", "was_listed")} | {
        "shares_unit": F.coalesce("shares_unit", F.lit(population == "truth" and len(models.all) > 1)),
        "has_events": has_events,
        "stands_for_unit": F.coalesce("is_first", is_of(models.logged[:1])) & (has_events | has_rows),
        "is_empty": or_false(F.col("rows") == 0),
    }
    used_up = ["is_first", "has_rows", greatest(USER), *with_greatest([EVENTS_USER])]
    return pairs.withColumns(facts | _cluster(pairs, layout)).drop(*used_up)


def with_population(judged: DataFrame, models: Models, population: str) -> DataFrame:
    """Adds `in_population`: whether this list enters the averages of accuracy."""
    # What nobody saw is judged on the units that were served, even where it has no list.
    was_served = F.when(is_of(models.like_served), F.col("served")).otherwise(F.col("was_listed"))
    has_truth = F.col("relevant_items") > 0
    populations = {"truth": has_truth, "served": was_served, "matched": has_truth & was_served}
    return judged.withColumn("in_population", populations[population])


def _cluster(pairs: DataFrame, layout: Layout) -> dict[str, Column]:
    """A unit with no user belongs to its session or, with none, is a cluster of its own."""
    own = F.to_json(F.struct(*(F.col(key).cast("string").alias(key) for key in layout.unit_keys)))
    if layout.session == SESSION:
        own = F.coalesce(SESSION, own)
    elif layout.session:
        own = F.to_json(F.struct(F.col(layout.session).cast("string").alias(layout.session)))
    if not layout.has_user or USER in layout.unit_keys:
        return {"several_users": F.lit(False)} | ({SESSION: own} if layout.session == SESSION else {})
    sources, nobody = present([USER, EVENTS_USER], pairs), F.lit(None).cast("string")
    least = F.least(*sources, nobody)
    most = F.greatest(*map(greatest, sources), nobody)
    return {USER: F.coalesce(least, F.concat(F.lit("\x01"), own)), "several_users": or_false(least != most)}


def with_segments(judged: DataFrame, users: DataFrame | None, histories: DataFrame | None, layout: Layout) -> DataFrame:
    """Adds each segment's column, and `several_segment_values`."""
    if users is not None:
        judged = judged.join(users.groupBy(USER).agg(*ranges(layout.attributes("users"))), USER, "left")
    values, has_conflict = {}, F.lit(False)
    for segment in layout.segments:
        if histories is not None and "history" in segment.sources:
            judged = judged.join(histories.select(USER, F.lit(True).alias("has_history")), USER, "left")
            values[segment.column] = F.isnull("has_history").cast("string")
        else:
            sources = present(segment.sources.values(), judged)
            values[segment.column] = F.coalesce(*sources, F.lit(NO_SEGMENT))
            has_conflict |= or_false(F.coalesce(*(F.col(name) != F.col(greatest(name)) for name in sources)))
    used_up = with_greatest(name for segment in layout.segments for name in segment.sources.values())
    return judged.withColumns(values | {"several_segment_values": has_conflict}).drop(*used_up)


def units_of(lists: DataFrame, events: DataFrame, layout: Layout) -> DataFrame:
    """For the steps that come before judging: each unit's user, and whether it `is_logged` and `has_truth`."""
    rows = stacked(
        [
            lists.select(*present(layout.keys, lists), "rows", F.lit(0.0).alias("grade")),
            events.select(*present(layout.keys, events), F.lit(0).alias("rows"), "grade"),
        ]
    )
    facts = {"is_logged": F.max("rows") > 0, "has_truth": F.max("grade") > 0}
    facts |= {key: F.min(key) for key in layout.keys if key not in layout.unit_keys}
    return rows.groupBy(*layout.unit_keys).agg(*named(facts))
