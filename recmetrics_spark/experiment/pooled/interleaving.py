"""The totals of an interleaving test, from each user's stored credit."""

from pyspark.sql import functions as F

from recmetrics_spark.config.experiment import Experiment
from recmetrics_spark.config.job import JobConfig
from recmetrics_spark.engine.stored.credit import CREDIT_SUMS
from recmetrics_spark.engine.summary.slices import SLICE, Slices
from recmetrics_spark.engine.summary.totals import sums_of
from recmetrics_spark.experiment.pooled.arms import is_counted
from recmetrics_spark.experiment.rules.decision_rules import Progress
from recmetrics_spark.experiment.rules.interleaving import Interleaved
from recmetrics_spark.experiment.statistics.sequential import ConfidenceSequence
from recmetrics_spark.inference.sums import Sums
from recmetrics_spark.pooling.pool import Pool
from recmetrics_spark.tables import OVERALL


def interleaved_of(config: JobConfig, plan: Experiment, pool: Pool, progress: Progress) -> Interleaved:
    assert plan.interleaving
    counted, segments = pool.counted(plan.skip), pool.shared_segments(config.evaluate.segments, plan.skip)
    slices = Slices.of(segments)
    rows = pool.sums({}, segments, [f"{name} double" for name in CREDIT_SUMS])
    rows = rows.where(F.col("lead").isNotNull() & is_counted(plan.skip))
    sums = [F.sum(name).alias(name) for name in CREDIT_SUMS] + [F.min("run_date").alias("run_date")]
    parts = rows.groupBy("cluster", "model", *slices.segments.values()).agg(*sums)
    users = slices.spread(parts).groupBy("cluster", "model", *SLICE).agg(*sums)

    challenger, baseline, lists, lead = CREDIT_SUMS
    on_first_night = F.count_if(F.col("run_date") == F.lit(counted[0].date if counted else plan.start))
    totals = {"credits": sums_of(challenger, baseline), "leads": sums_of(lead, lists), "first": on_first_night}
    collected = (row.asDict(recursive=True) for row in slices.totals(users, totals).collect())
    found = {(row["segment"], row["segment_value"]): row for row in collected}
    credits = {place: Sums(**row["credits"]) for place, row in found.items()}
    overall = found.get((OVERALL, OVERALL), {"leads": {}, "first": 0})
    leads = Sums(**overall["leads"])
    sequence = ConfidenceSequence(leads.clusters, plan.users_planned(overall["first"]), config.evaluate.confidence)
    without_teams = [each.date for each in counted if each.date and not all(each.about_sums["teams"].values())]
    return Interleaved(plan.interleaving, credits, leads, sequence, progress, without_teams)
