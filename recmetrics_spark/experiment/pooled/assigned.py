"""Tells a night's logs what the assignments know: each list its user's arm, and each outcome when its user entered."""

import datetime
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.config.dates import days_between
from recmetrics_spark.config.job import JobConfig
from recmetrics_spark.errors import InputError, quoted
from recmetrics_spark.experiment.night.inputs import ASSIGNED_AT
from recmetrics_spark.experiment.night.sums import STORED_COLUMNS, stored_assignments
from recmetrics_spark.experiment.pooled.arms import assigned_arm, assigned_from, first_entry
from recmetrics_spark.inputs.layout import USER, Frames
from recmetrics_spark.inputs.roles.recommendations import DEFAULT_MODEL
from recmetrics_spark.inputs.values.fields import Fields
from recmetrics_spark.pooling.nights import read_nights
from recmetrics_spark.pooling.pool import Pool
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.frames import field_of, stacked
from recmetrics_spark.store.results import ResultStore

_NAMES_OF_TESTS = "experiment experiment_id experiment_name experiment_key exp_id test_id test_name flag_key"
_USER = "_recmetrics_user"


def with_assignments(frames: Frames, config: JobConfig, date: datetime.date, cache: Cache) -> Frames:
    if frames.assignments is None:
        return frames
    _refuse_several_tests(frames.assignments)
    has_arms = any(model or Fields(logs, "recommendations").get("model") for model, logs in frames.recommendations)
    if has_arms and frames.outcomes is None:
        return frames
    users = cache.keep(_first_assignments(frames.assignments, config, date, cache))
    if frames.outcomes is not None:
        frames = replace(frames, outcomes=_joined(frames.outcomes, "outcomes", users.select(_USER, ASSIGNED_AT)))
    if has_arms:
        return frames
    arms = users.where(F.col("entry") <= date).select(_USER, "model")

    def with_arms(logs: DataFrame) -> DataFrame:
        return _joined(logs, "recommendations", arms).withColumn("model", F.coalesce("model", F.lit(DEFAULT_MODEL)))

    labelled = {id(logs): with_arms(logs) for _, logs in frames.recommendations}
    return replace(
        frames,
        recommendations=[(None, labelled[id(logs)]) for _, logs in frames.recommendations],
        interactions=labelled.get(id(frames.interactions), frames.interactions),  # one table may be both
        neighbours=frames.neighbours and [(None, with_arms(logs)) for _, logs in frames.neighbours],
    )


def _refuse_several_tests(assignments: DataFrame) -> None:
    for field in filter(None, map(Fields(assignments, "assignments").get, _NAMES_OF_TESTS.split())):
        found = assignments.selectExpr(field.title).dropna().distinct().limit(10).collect()
        if (names := sorted(name for (name,) in found))[1:]:
            raise InputError(
                f"assignments: `{field.name}` has {quoted(names)}, so they are of several experiments. Keep this one's "
                f"rows, with a `filter` such as {field.name} = {quoted(names[:1])}."
            )


def _first_assignments(assignments: DataFrame, config: JobConfig, date: datetime.date, cache: Cache) -> DataFrame:
    """A row per user of an arm. Assignments that are read by date are completed by those of the earlier nights."""
    plan, fields = config.experiment, Fields(assignments, "assignments")
    assert plan and config.output and config.inputs.assignments
    time = fields.scalar("timestamp").micros if fields.get("timestamp") else "bigint(null)"
    typed = [f"{fields.scalar(USER).label()} as {USER}", f"{fields.scalar('model').title} as owner"]
    tonight = stored_assignments(assignments.selectExpr(*typed, f"{time} as assigned_at"))
    rows = tonight.withColumn("run_date", F.lit(date))
    store = ResultStore(config.output.path)
    if config.inputs.assignments.needs_date and (nights := read_nights(store, days_between(plan.start, date)[:-1])[0]):
        stored = Pool(rows.sparkSession, store, nights, nights[-1].night, [], cache).sums({}, [], [STORED_COLUMNS])
        rows = stacked([rows, stored.select(rows.columns)])
    rows = rows.withColumns({"arm": assigned_arm(plan), "entry": assigned_from(plan)}).dropna(subset=["arm", "cluster"])
    users = rows.groupBy(F.col("cluster").alias(_USER)).agg(first_entry(F.lit(False)).alias("first"))
    arm, entry, micros = (field_of(F.col("first"), name) for name in ("arm", "entry", "time"))
    return users.select(_USER, arm.alias("model"), entry.alias("entry"), F.when(micros != 0, micros).alias(ASSIGNED_AT))


def _joined(rows: DataFrame, name: str, users: DataFrame) -> DataFrame:
    user = Fields(rows, name).scalar(USER, "Assignments belong to users. Name the column with `columns`.")
    return rows.withColumn(_USER, F.expr(user.label())).join(users, _USER, "left").drop(_USER)
