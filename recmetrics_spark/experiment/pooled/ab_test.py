"""The evidence of an A/B test, from the stored sums of its nights and of those before it."""

import datetime
import math
from collections.abc import Collection
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.config.dates import days_ahead, spans
from recmetrics_spark.config.definition import ASSIGNMENTS, experiment_definitions
from recmetrics_spark.config.experiment import Experiment
from recmetrics_spark.config.job import JobConfig
from recmetrics_spark.errors import InputError, quoted
from recmetrics_spark.experiment.night.sums import STORED_COLUMNS, outcome_sum
from recmetrics_spark.experiment.pooled.arms import Arms, arms_of
from recmetrics_spark.experiment.pooled.users import measures_of, user_totals
from recmetrics_spark.experiment.rules.decision_rules import Progress
from recmetrics_spark.experiment.rules.rows import Evidence, UserTotals
from recmetrics_spark.names import spelt_as_in
from recmetrics_spark.pooling.nights import Wanted, objections_to, read_nights
from recmetrics_spark.pooling.pool import Pool
from recmetrics_spark.spark.frames import or_false, stacked
from recmetrics_spark.tables import Night

# A share of users or lists that is too small to matter.
_FEW = 0.01


def wanted_of_nights(config: JobConfig, plan: Experiment, metrics: Collection[str], is_earlier: bool = False) -> Wanted:
    """What a night must have stored to count for these metrics."""
    digests = experiment_definitions(plan, config.evaluate, config.inputs)
    own = {
        name: digest for name, digest in digests.items() if name in metrics or (name == ASSIGNMENTS and not is_earlier)
    }
    labels = [name for name in metrics if name in plan.labels]
    return Wanted(config, labels, counts_lists=not is_earlier or labels != list(metrics), of_experiment=own)


def evidence_of(
    config: JobConfig, plan: Experiment, pool: Pool, progress: Progress, ended: Collection[str]
) -> tuple[Evidence, list[str]]:
    """Also warnings."""
    baseline = spelt_as_in(plan.arms, config.evaluate.baseline or "")
    plan, warnings = _without_incomplete_metrics(config, plan, pool)
    segments = pool.shared_segments(config.evaluate.segments, plan.skip)
    rows = stored_rows(pool, plan, segments)
    shares = {arm: share for arm, share in plan.arms.items() if arm not in ended}
    assigned_by = plan.start + datetime.timedelta(progress.day - 1) if config.inputs.assignments else None
    arms = arms_of(rows, plan, shares, assigned_by, pool.cache)
    earlier, _ = read_nights(pool.store, plan.earlier_dates)
    untouched = [each for each in earlier if _is_untouched(each.night, plan, baseline)]
    found = totals_of(config, plan, rows, arms, replace(pool, nights=untouched, tonight=None), segments)
    better = {name: config.evaluate.label(name).metric.better for name in plan.labels}
    better |= {name: metric.better for name, metric in plan.user_metrics.items()}
    lower, confidence = [name for name in better if better[name] == "lower"], config.evaluate.confidence
    evidence = Evidence(plan, baseline, confidence, lower, found, arms.sizes, progress, bool(assigned_by))
    return evidence, warnings + _doubts(evidence, arms)


def stored_rows(pool: Pool, plan: Experiment, segments: list[str]) -> DataFrame:
    """The sums that the test reads, without those of lists that nobody saw."""
    outcomes = [f"{outcome_sum(name)} double" for name in plan.user_metrics]
    rows = pool.sums(pool.fields(plan.labels), segments, [*outcomes, STORED_COLUMNS])
    unseen = {pool.model(name) for each in pool.nights for name in (*each.night.shadows, *each.night.references)}
    return rows.where(~or_false(F.col("model").isin(list(unseen - plan.arms.keys()))))


def totals_of(
    config: JobConfig, plan: Experiment, rows: DataFrame, arms: Arms, earlier: Pool, segments: list[str]
) -> UserTotals:
    """`earlier` has the nights that CUPED may use, with the lists of whichever model served a user then."""
    fields, measures = earlier.fields(plan.labels), []
    for name in [*plan.labels, *plan.per_user]:
        wanted = wanted_of_nights(config, plan, [name], is_earlier=True)
        reach = _reach_of_events(config) if name in plan.labels else datetime.timedelta()
        usable = {each.run.date for each in earlier.nights} - objections_to(earlier.nights, wanted, earlier.last).keys()
        dates = frozenset(date for date in usable if plan.start - date >= reach + datetime.timedelta(days=1))
        measures += measures_of(name, plan, fields.get(name, []), dates)
    earlier = earlier.within({date for each in measures for date in each.earlier})
    if earlier.nights:
        rows = stacked([rows, stored_rows(earlier, plan, []).withColumn("model", F.lit(None).cast("string"))])
    found = earlier.unmixed(lambda: user_totals(rows, arms.members, plan, measures, segments, earlier.cache))
    if huge := {key.metric for key, sums in found.sums.items() if not math.isfinite(sums.yy)} & set(plan.user_metrics):
        raise InputError(
            f"experiment.user_metrics: {quoted(sorted(huge))} is infinite or overflows for some user. Leave such "
            "outcomes out with a `filter`, and run the dates from `start` again."
        )
    return found


def _without_incomplete_metrics(config: JobConfig, plan: Experiment, pool: Pool) -> tuple[Experiment, list[str]]:
    """A user metric that only informs may be added to a running test, and holds back no decision."""
    kept, lacking = dict(plan.user_metrics), set()
    for name in plan.user_metrics:
        if dates := objections_to(pool.nights, wanted_of_nights(config, plan, [name]), pool.last).keys() - plan.skip:
            lacking |= dates
            del kept[name]
    if not lacking:
        return plan, []
    names = quoted(name for name in plan.user_metrics if name not in kept)
    warning = f"The experiment leaves out {names}, which was not stored as it is now defined for {spans(lacking)}."
    return plan.model_copy(update={"user_metrics": kept}), [f"{warning} Run those dates again with this config."]


def _is_untouched(night: Night, plan: Experiment, baseline: str) -> bool:
    """But for a few testers. Leaving out only another arm's lists would give its users less of a past, a bias."""
    unseen = {*night.shadows, *night.references}
    lists = {row["model"]: row["n"] for row in night.metrics if row["model"] not in unseen}
    treated = sum(n for model, n in lists.items() if spelt_as_in(plan.arms, model) in plan.arms.keys() - {baseline})
    return treated <= _FEW * sum(lists.values())


def _reach_of_events(config: JobConfig) -> datetime.timedelta:
    """How far past its date a list is judged by events, which from the test's start on the arms have caused."""
    source = config.inputs.interactions
    ahead = max(map(days_ahead, [*source.path, source.table or "", source.filter or ""]))
    return config.evaluate.attribution_window or datetime.timedelta(days=max(ahead, 0))


def _doubts(evidence: Evidence, arms: Arms) -> list[str]:
    doubts = []
    if imbalance := arms.anonymous.imbalance():
        doubts.append(
            f"Units with no user are not split as the experiment plans: {imbalance}. "
            "They count in its metrics, and can favour an arm. Leave them out with a `filter` on the recommendations."
        )
    if arms.unassigned > _FEW * sum(arms.sizes.users.values()):
        doubts.append(
            f"{arms.unassigned:,} users got an arm's lists but have no assignment, and are outside the experiment. "
            "Check that `inputs.assignments` is complete, and spells `user_id` as the recommendations do."
        )
    metrics = evidence.plan.user_metrics
    if metrics and not any(sums.yy for key, sums in evidence.totals.sums.items() if key.metric in metrics):
        doubts.append(
            "Every user metric is 0 for every user of the experiment. Check their SQL, and that the outcomes spell "
            "`user_id` as the recommendations do."
        )
    return doubts
