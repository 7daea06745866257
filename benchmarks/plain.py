"""The yardstick for small logs: 18 accuracy metrics of one model's scored rows, with no checks, in one action."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F


def from_scores(scores: DataFrame, ratings: DataFrame) -> dict[str, float]:
    of_user = Window.partitionBy("user_id")
    slot = F.dense_rank().over(of_user.orderBy(F.desc("score"), F.col("item_id").cast("string").desc()))
    shown = scores.select("user_id", "item_id", slot.alias("slot"))
    truth = ratings.where("relevance > 0").groupBy("user_id", "item_id").agg(F.max("relevance").alias("grade"))
    judged = truth.join(shown, ["user_id", "item_id"], "left").withColumns(
        {
            "ideal_slot": F.row_number().over(of_user.orderBy(F.desc("grade"))),
            "hits_so_far": F.count("slot").over(of_user.orderBy("slot")),
        }
    )
    metrics = {f"{name}@{k}": value for k in (5, 10, 25) for name, value in _metrics_at(k).items()}
    users = judged.groupBy("user_id").agg(*(F.coalesce(each, F.lit(0.0)).alias(name) for name, each in metrics.items()))
    moments = [*(F.avg(name).alias(name) for name in metrics), *(F.stddev(name) for name in metrics)]
    (found,) = users.agg(*moments).collect()
    return {name: found[name] for name in metrics}


def _metrics_at(k: int) -> dict[str, Column]:
    def dcg(slot: Column) -> Column:
        return F.sum(F.when(slot <= k, F.col("grade") / F.log2(1 + slot)))

    slot = F.col("slot")
    hits, relevant = F.count_if(slot <= k), F.count("grade")
    return {
        "precision": hits / k,
        "recall": hits / relevant,
        "ndcg": dcg(slot) / dcg(F.col("ideal_slot")),
        "map": F.sum(F.when(slot <= k, F.col("hits_so_far") / slot)) / F.least(relevant, F.lit(k)),
        "mrr": 1 / F.min(F.when(slot <= k, slot)),
        "hit_rate": (hits > 0).cast("double"),
    }
