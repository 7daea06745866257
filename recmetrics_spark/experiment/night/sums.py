"""The rows that a test adds to a night's stored sums. Each has a `cluster` and no `model`, so periods pass them by.

outcomes      a row per user: the night's y of each user metric, its number of `outcomes`, and whether it `is_timed`,
              which means that those from before the user's assignment are left out already
assignments   a row per user and model: that model as `assigned`, and any time `assigned_at` and date `assigned_on`
"""

import datetime
from collections.abc import Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.config.user_metrics import UserMetric
from recmetrics_spark.experiment.night.inputs import outcome_column
from recmetrics_spark.inputs.layout import USER, cluster_as_text, sum_column
from recmetrics_spark.inputs.values.copies import with_copies_marked
from recmetrics_spark.inputs.values.times import DAY
from recmetrics_spark.spark.frames import named, or_false
from recmetrics_spark.sql.aggregates import restricted

STORED_COLUMNS = "assigned string, assigned_on date, assigned_at long, outcomes long, is_timed boolean"


def outcome_sum(metric: str) -> str:
    return sum_column("outcome", metric)


def stored_outcomes(outcomes: DataFrame, metrics: Mapping[str, UserMetric]) -> DataFrame:
    values = {
        outcome_sum(name): F.nanvl(user_aggregate(name, metric).cast("double"), F.lit(None))
        for name, metric in metrics.items()
    }
    values |= {"outcomes": F.count("*"), "is_timed": F.count("is_early") > 0}
    marked = with_copies_marked(outcomes.dropna(subset=USER), [USER])
    once = marked.where(~F.col("is_copy") & ~or_false(F.col("is_early")))
    return once.groupBy(USER).agg(*named(values)).select(cluster_as_text([USER]).alias("cluster"), *values)


def user_aggregate(name: str, metric: UserMetric) -> Column:
    expression = metric.expression
    columns = {each.span: outcome_column(name, each) for each in expression.references}
    return F.expr(expression.spliced(restricted(expression, "true") | columns))


def stored_assignments(assignments: DataFrame) -> DataFrame:
    day = F.floor(F.min("assigned_at") / DAY).cast("int")
    pairs = assignments.groupBy(cluster_as_text([USER]).alias("cluster"), F.col("owner").alias("assigned"))
    date = F.date_add(F.lit(datetime.date(1970, 1, 1)), day)
    return pairs.agg(date.alias("assigned_on"), F.min("assigned_at").alias("assigned_at"))
