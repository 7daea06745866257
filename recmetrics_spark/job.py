"""One night of the job: read, evaluate, check the gates, store."""

import datetime
import logging
from collections.abc import Sequence

from pyspark.sql import SparkSession

from recmetrics_spark.config.definition import add_definitions
from recmetrics_spark.config.job import JobConfig
from recmetrics_spark.config.options import SHUFFLED, Options
from recmetrics_spark.engine.evaluation import Evaluation
from recmetrics_spark.engine.pipeline import run_pipeline
from recmetrics_spark.engine.prepare import JobNeeds
from recmetrics_spark.experiment.pooled.assigned import with_assignments
from recmetrics_spark.experiment.pooled.tonight import judge_tonight
from recmetrics_spark.explaining import lost_items
from recmetrics_spark.inference.weights import doubts
from recmetrics_spark.inputs.roles.recommendations import DEFAULT_MODEL
from recmetrics_spark.inputs.sources.measured import what_was_measured
from recmetrics_spark.inputs.sources.neighbours import read_night
from recmetrics_spark.monitoring.causes import causes
from recmetrics_spark.monitoring.changes import changes
from recmetrics_spark.monitoring.continuity import (
    awaited_warnings,
    check_nothing_is_dropped,
    history_warnings,
    meaning_warnings,
    measured_alike,
    replacement_warnings,
)
from recmetrics_spark.monitoring.gates import check_gates
from recmetrics_spark.present.report import Neighbours, render_index, render_next, render_report
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.failures import explained
from recmetrics_spark.store.destination import Destination
from recmetrics_spark.store.large_tables import with_text_ids
from recmetrics_spark.tables import LARGE_TABLES, Night

log = logging.getLogger(__name__)


def destination_of(config: JobConfig, spark: SparkSession) -> Destination | None:
    return Destination(spark, config.output, config.gates) if config.output else None


def run_night(
    config: JobConfig,
    date: datetime.date,
    spark: SparkSession,
    printed: Sequence[str] = (),
    destination: Destination | None = None,
) -> tuple[Night, Evaluation, Cache, list[Night]]:
    """`printed` are the metrics that an output format needs. The nights of a backfill share one `destination`."""
    earlier: list[Night] = []
    warnings: list[str] = []
    if destination := destination or destination_of(config, spark):
        destination.prepare(date)
        earlier, warnings = destination.history.before(date)
    dated, plan = config.on(date), config.experiment
    job_needs = JobNeeds(
        metrics=[gate.metric for gate in config.gates] + (plan.labels if plan else []),
        baselines=[gate.not_worse_than for gate in config.gates if gate.not_worse_than],
        is_stored=destination is not None,
        experiment=plan if plan and plan.runs_on(date) else None,
        user_metrics=plan.user_metrics_on(date) if plan else {},
        arms_may_leave=bool(plan and plan.start != date),
        watched=[gate.metric for gate in config.gates if gate.drift_rules] if destination else [],
    )
    with explained(), Cache.closed_on_failure(config.scratch_database) as cache:
        log.info("Reading the inputs")
        frames, awaited = read_night(spark, config, date, cache, plan.sql if plan else [])
        frames = with_assignments(frames, config, date, cache)
        with explained(hints=list(frames.warnings)):
            night, evaluation = run_pipeline(frames, dated.evaluate, job_needs, cache)
        computed = {row["metric"] for row in night.metrics}
        if missing := [label for label in printed if label not in computed]:
            # In an evaluation of their own, they cannot reach Holm's correction, the checks or a stored table.
            options = _only_values_of(missing, dated.evaluate)
            night.only_printed = run_pipeline(frames, options, JobNeeds(), cache)[0].metrics
        night.date, night.title = date, config.title
        add_definitions(night.metrics, config.evaluate, config.inputs)
        night.about_sums["awaited"] = list(map(str, awaited))
        _warn(night, awaited_warnings(date, awaited))
        night.measured = what_was_measured(frames, dated)
        earlier, changed = measured_alike(night, earlier)
        warnings += changed
        replaced = destination.history.on(date) if destination else None
        check_nothing_is_dropped(config, night, replaced)
        warnings += judge_tonight(night, evaluation, config, cache)
        night.gates = check_gates(config.gates, night, earlier, _idle_models(config, date))
        night.changes = changes(config.gates, night, earlier)
        night.causes = causes(config.gates, night, earlier)
        warnings += history_warnings(night, earlier, _idle_models(config, date))
        warnings += meaning_warnings(config, night, earlier) + replacement_warnings(config, night, replaced)
        night.own_warnings = doubts(night) + warnings
        _warn(night, warnings)
        if destination:
            log.info("Storing the results")
            night.lost_items = lost_items(night, evaluation)
            large = {
                table: (with_text_ids(getattr(evaluation, table)(), config.evaluate.unit), evaluation.most_rows(table))
                for table in LARGE_TABLES
                if config.inputs.history or table != "item_popularity"
            } | evaluation.for_periods()
            report = render_report(night, earlier, Neighbours(destination.index.neighbours(date)[0]))
            destination.store(date, night, report, large, config.as_stored(date))
            destination.index.update(date, render_index)
            destination.index.link(date, render_next)
    return night, evaluation, cache, earlier


def _idle_models(config: JobConfig, date: datetime.date) -> list[str]:
    """The arms before their test. Lists that take their arm from `assignments` have none outside it."""
    plan, is_assigned = config.experiment, bool(config.inputs.assignments)
    if plan and plan.runs_on(date):
        return [DEFAULT_MODEL] if is_assigned else []
    return list(plan.arms) if plan and (date < plan.start or is_assigned) else []


def _warn(night: Night, warnings: list[str]) -> None:
    night.warnings += warnings
    for warning in warnings:
        log.warning("%s", warning)


def _only_values_of(metrics: list[str], options: Options) -> Options:
    baseline = options.baseline if SHUFFLED in options.references else None  # it says whose lists are shuffled
    return options.model_copy(update={"metrics": metrics, "segments": [], "item_groups": [], "baseline": baseline})
