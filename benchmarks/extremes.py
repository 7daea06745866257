"""Simulated logs whose cost would grow with the square of `times`, if two of their sizes multiplied."""

from pyspark.sql import SparkSession

from benchmarks.contenders import Values
from benchmarks.nightly import overall
from recmetrics_spark import evaluate


def heavy_user(spark: SparkSession, times: int) -> Values:
    """One user with 2,000 sessions and 5,000 items of history, both times `times`."""
    items, user = 10_000 * times, "id div 1000000000 as user_id"  # Spark would plan otherwise for a constant
    sessions = spark.range(2_000 * times).selectExpr(user, "id as session_id")
    lists = sessions.selectExpr("*", f"transform(sequence(0, 24), i -> (7 * session_id + 13 * i) % {items}) as items")
    events = lists.selectExpr("user_id", "session_id", "items[3] as item_id")
    history = spark.range(0, items, 2).selectExpr(user, "id as item_id")
    catalog = spark.range(items).selectExpr("id as item_id", "string(id % 19) as genre")
    metrics = ["ndcg@10", "unseen@10", "serendipity@10"]
    return overall(evaluate(lists, events, history, catalog, unit="session_id", metrics=metrics))


def long_embeddings(spark: SparkSession, times: int) -> Values:
    """Cosine diversity of 768 numbers an item, on 2,000 lists of 10 items times `times`."""
    shown = f"transform(sequence(1, {10 * times}), i -> (7 * id + 13 * i) % 5000) as items"
    lists = spark.range(2_000).selectExpr("id as user_id", shown)
    embedding = "transform(sequence(1, 768), i -> sin(i * (id + 1d))) as embedding"
    catalog = spark.range(5_000).selectExpr("id as item_id", embedding)
    events = lists.selectExpr("user_id", "items[3] as item_id")
    return overall(evaluate(lists, events, catalog=catalog, metrics="diversity(distance=cosine)"))
