"""What is timed. Each contender reads the Parquet logs, and returns its values under our labels."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from benchmarks import plain
from benchmarks.workload import Workload
from recmetrics_spark import evaluate

Values = dict[str, float]

KS = (5, 10, 25)
NAMES = ("precision", "recall", "ndcg", "map", "mrr", "hit_rate")
ACCURACY = [f"{name}@{k}" for name in NAMES for k in KS]
FULL = ACCURACY + [f"{name}@{k}" for name in ("coverage", "novelty", "diversity", "serendipity") for k in KS]


def _logs(spark: SparkSession, workload: Workload) -> list[DataFrame]:
    return [spark.read.parquet(workload.path(name)) for name in ("recommendations", "interactions")]


def floor(spark: SparkSession, workload: Workload) -> Values:
    """Reads both logs, shuffles them once by user, and keeps nothing."""
    for log in _logs(spark, workload):
        log.repartition("user_id").write.format("noop").mode("overwrite").save()
    return {}


def ours(
    spark: SparkSession, workload: Workload, metrics: Sequence[str] = ACCURACY, models: int = 1, **options: Any
) -> Values:
    lists, events = _logs(spark, workload)
    if metrics is FULL:
        options |= {name: spark.read.parquet(workload.path(name)) for name in ("history", "catalog")}
    named = {f"m{n}": lists.withColumn("score", F.col("score") + n) for n in range(models)}
    with evaluate(named if models > 1 else lists, events, metrics=metrics, **options) as result:
        return dict(zip(result.metrics.metric, result.metrics.value, strict=True))


def plain_job(spark: SparkSession, workload: Workload) -> Values:
    return plain.from_scores(*_logs(spark, workload))


def mllib(spark: SparkSession, workload: Workload, through_python: bool = False) -> Values:
    """RankingMetrics on a cached frame. Its Python API passes each list through Python. It has no MRR or hit rate."""
    from pyspark.mllib.common import JavaModelWrapper, callMLlibFunc
    from pyspark.mllib.evaluation import RankingMetrics

    # Fed at its best: sorted arrays, and far fewer partitions than Spark's 200.
    lists, events = (log.repartition(8, "user_id").groupBy("user_id") for log in _logs(spark, workload))
    best_first = F.sort_array(F.collect_list(F.struct("score", "item_id")), asc=False)
    shown = lists.agg(best_first["item_id"].alias("shown"))
    truth = events.agg(F.collect_list("item_id").alias("truth"))
    pairs = shown.join(truth, "user_id").select("shown", "truth").cache()
    if through_python:
        scorer = RankingMetrics(pairs.rdd.map(tuple))
    else:
        scorer = JavaModelWrapper(callMLlibFunc("newRankingMetrics", pairs))
    methods = {"precision": "precisionAt", "recall": "recallAt", "ndcg": "ndcgAt", "map": "meanAveragePrecisionAt"}
    found = {f"{name}@{k}": scorer.call(method, k) for name, method in methods.items() for k in KS}
    pairs.unpersist()
    return found


def replay(spark: SparkSession, workload: Workload) -> Values:
    from replay.metrics import MAP, MRR, NDCG, HitRate, OfflineMetrics, Precision, Recall

    kinds = dict(zip(NAMES, (Precision, Recall, NDCG, MAP, MRR, HitRate), strict=True))
    scorer = OfflineMetrics([kind(list(KS)) for kind in kinds.values()], query_column="user_id", rating_column="score")
    found = scorer(*_logs(spark, workload))
    spark.catalog.clearCache()
    return {f"{name}@{k}": found[f"{kind.__name__}@{k}"] for name, kind in kinds.items() for k in KS}


def rectools(spark: SparkSession, workload: Workload) -> Values:
    """One machine, with both logs in pandas. Its MAP divides by all relevant items, so it is not compared."""
    import pandas as pd
    from rectools.metrics import MAP, MRR, NDCG, HitRate, Precision, Recall, calc_metrics

    lists, events = (pd.read_parquet(workload.path(name)) for name in ("recommendations", "interactions"))
    lists["rank"] = lists.groupby("user_id")["score"].rank(method="first", ascending=False).astype(int)
    metrics = {}
    for k in KS:
        scorers = [Precision(k), Recall(k), NDCG(k, divide_by_achievable=True), MAP(k), MRR(k), HitRate(k)]
        metrics |= {f"{name}@{k}": scorer for name, scorer in zip(NAMES, scorers, strict=True)}
    found = calc_metrics(metrics, lists, events)
    return {label: value for label, value in found.items() if not label.startswith("map")}
