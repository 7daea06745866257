"""What each stage of some work on Spark read, shuffled and cost."""

import uuid
from collections.abc import Callable
from typing import NamedTuple

from pyspark.sql import SparkSession


class Stage(NamedTuple):
    cpu_seconds: float
    # From files or from the cache, where a batch of rows counts as one.
    rows_read: int
    rows_shuffled: int


def stages_of(spark: SparkSession, work: Callable[[], object]) -> list[Stage]:
    context, group = spark.sparkContext, uuid.uuid4().hex
    context.setJobGroup(group, "counted")
    work()
    context.setLocalProperty("spark.jobGroup.id", None)
    context._jsc.sc().listenerBus().waitUntilEmpty()
    tracker, store = context.statusTracker(), context._jsc.sc().statusStore()
    ids = {stage for job in tracker.getJobIdsForGroup(group) for stage in tracker.getJobInfo(job).stageIds}
    known = filter(tracker.getStageInfo, sorted(ids))  # a long session forgets its skipped stages
    ran = [each for each in map(store.lastStageAttempt, known) if each.numCompleteTasks()]
    return [Stage(each.executorCpuTime() / 1e9, each.inputRecords(), each.shuffleWriteRecords()) for each in ran]


def print_stages(stages: list[Stage]) -> None:
    for number, stage in enumerate(stages):
        if stage.cpu_seconds >= 0.1:
            counts = f"{stage.rows_read:12,} read {stage.rows_shuffled:12,} shuffled"
            print(f"    stage {number:2}: {stage.cpu_seconds:5.1f} s of CPU {counts}")
    print(f"    {len(stages)} stages: {sum(stage.cpu_seconds for stage in stages):.1f} s of CPU", flush=True)
