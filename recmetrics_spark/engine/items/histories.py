"""What each user had before the evaluated period."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from recmetrics_spark.engine.core.lists import joined
from recmetrics_spark.engine.items.item_table import Items
from recmetrics_spark.inputs.layout import USER, Layout


def user_histories(history: DataFrame, is_filtered: bool, partitions: int) -> DataFrame:
    """A row per user: the items `seen`, and those of them that are `counted` toward popularity."""
    arrays = {"seen": F.col("item_id")}
    if is_filtered:
        arrays["counted"] = F.when(F.col("counted"), F.col("item_id"))
    users = history.where(F.col("item_id").isNotNull()).repartition(partitions, USER).groupBy(USER)
    histories = users.agg(*(F.array_distinct(F.collect_list(item)).alias(name) for name, item in arrays.items()))
    return histories if is_filtered else histories.withColumn("counted", F.col("seen"))


def seen_items(histories: DataFrame) -> DataFrame:
    return histories.select(USER, F.explode("seen").alias("item_id"))


def seen_before(rows: DataFrame, histories: DataFrame) -> DataFrame:
    """The rows whose user had their `item_id`. A join, as a long history must not be copied to each of its units."""
    return rows.join(seen_items(histories), [USER, "item_id"], "semi")


def with_seen(lists: DataFrame, owners: DataFrame, histories: DataFrame, layout: Layout) -> DataFrame:
    """Adds `seen`, the list's items that its user had. `owners` are the same lists, with their users."""
    shown = owners.select(*dict.fromkeys([*layout.list_keys, USER]), F.explode("items").alias("item_id"))
    seen = seen_before(shown, histories).groupBy(*layout.list_keys).agg(F.collect_set("item_id").alias("seen"))
    return joined(lists, seen, layout)


def relevant_in_history(matches: DataFrame, counts: Column, histories: DataFrame) -> DataFrame:
    """For each model, the relevant items that their user already had, of the lists for which `counts` holds."""
    relevant = matches.select("*", "facts.*").where(F.col("grade").isNotNull() & counts)
    return seen_before(relevant, histories).groupBy("model").count()


def tastes(histories: DataFrame, items: Items) -> DataFrame:
    """For each user with a catalog item: `liked`, the categories that they have more often than the mean one."""
    had = items.look_up(seen_items(histories), "categories")
    tags = had.where(F.col("categories").isNotNull()).select(USER, F.explode_outer("categories").alias("tag"))
    counts = tags.groupBy(USER, "tag").agg(F.count("tag").alias("times"))
    mean = F.sum("times").over(Window.partitionBy(USER)) / max(items.categories, 1)
    liked = counts.withColumn("tag", F.when(F.col("times") > mean, F.col("tag")))
    return liked.groupBy(USER).agg(F.collect_list("tag").alias("liked"))
