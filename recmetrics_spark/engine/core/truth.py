"""From events to `truth`: a row per unit and item. Where they can matter, also per `owner` and `moment`.

grade              the item's best
relevant_rows      the events that made it relevant
duplicate_events   the copies of its events

An item that is not relevant has a row, with no grade, only for the amounts that some metrics add up. A unit's other
events leave a row with no item, which says that the unit had events. Each row has the attributes of all of them.
"""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.engine.core.attributes import over_unit, ranges
from recmetrics_spark.engine.core.timing import latest_moment
from recmetrics_spark.inputs.layout import USER, Layout
from recmetrics_spark.inputs.values.copies import with_copies_marked
from recmetrics_spark.inputs.values.times import DAY, MINUTE, SECOND
from recmetrics_spark.spark.frames import named, present, with_columns

# The lists may name a user too, and the two meet in one row.
EVENTS_USER = "events_user"


def counts_for_something(amounts: list[str]) -> Column:
    is_relevant = F.col("grade") > 0
    return is_relevant | F.coalesce(*amounts).isNotNull() if amounts else is_relevant


def event_attributes(frame: DataFrame, layout: Layout) -> list[str]:
    return present([EVENTS_USER if name == USER else name for name in layout.attributes("interactions")], frame)


def truth_of(events: DataFrame, layout: Layout, amounts: list[str], partitions: int) -> DataFrame:
    if USER not in layout.unit_keys:
        events = events.withColumnRenamed(USER, EVENTS_USER)
    keys, attributes = [*layout.unit_keys, "item_id"], event_attributes(events, layout)
    kept = {"item_id": F.col("item_id")}
    if layout.compares_times:
        kept["moment"] = latest_moment(DAY, MINUTE, SECOND)
    events = events.withColumns({name: F.when(counts_for_something(amounts), each) for name, each in kept.items()})
    events = with_copies_marked(events.repartition(partitions, *layout.unit_keys), keys)
    counts = ~F.col("is_copy")
    grade = F.when(counts & (F.col("grade") > 0), F.col("grade"))
    items = events.groupBy(*keys, *present(["owner", "moment"], events)).agg(
        F.max(grade).alias("grade"),
        F.count(grade).alias("relevant_rows"),
        F.count_if(~counts & F.col("item_id").isNotNull()).alias("duplicate_events"),
        *named({name: F.sum(F.when(counts, F.col(name))) for name in amounts}),
        *ranges(attributes),
    )
    return with_columns(items, over_unit(attributes, Window.partitionBy(*layout.unit_keys)))
