"""Counts the shuffles that a piece of code makes Spark run."""

import uuid
from collections.abc import Callable

from pyspark.sql import SparkSession


def shuffles_of(spark: SparkSession, work: Callable[[], object]) -> list[tuple[int, int]]:
    """The records and the bytes that each shuffle of `work()` wrote."""
    context, group = spark.sparkContext, uuid.uuid4().hex
    context.setJobGroup(group, "counted")
    work()
    context.setLocalProperty("spark.jobGroup.id", None)
    context._jsc.sc().listenerBus().waitUntilEmpty()
    tracker, store = context.statusTracker(), context._jsc.sc().statusStore()
    ids = {stage for job in tracker.getJobIdsForGroup(group) for stage in tracker.getJobInfo(job).stageIds}
    stages = [store.lastStageAttempt(each) for each in sorted(ids)]
    return [(each.shuffleWriteRecords(), each.shuffleWriteBytes()) for each in stages if each.shuffleWriteRecords()]
