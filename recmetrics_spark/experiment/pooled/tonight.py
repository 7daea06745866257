"""A test on one date: the stored nights since its start, added up and judged."""

import datetime
import logging
from collections.abc import Collection, Mapping
from functools import partial

from recmetrics_spark.config import dates
from recmetrics_spark.config.base import config_error
from recmetrics_spark.config.definition import experiment_definitions
from recmetrics_spark.config.experiment import CREDIT, Experiment, unknown_arms
from recmetrics_spark.config.job import JobConfig
from recmetrics_spark.engine.evaluation import Evaluation
from recmetrics_spark.engine.stored.credit import rows_by_team
from recmetrics_spark.experiment.pooled.ab_test import evidence_of, wanted_of_nights
from recmetrics_spark.experiment.pooled.final import Verdicts, digest_of_runs, earlier_decisions
from recmetrics_spark.experiment.pooled.interleaving import interleaved_of
from recmetrics_spark.experiment.rules.decision_rules import Progress
from recmetrics_spark.experiment.rules.decisions import other_losses
from recmetrics_spark.experiment.rules.interleaving import credit_by_segment, credit_row
from recmetrics_spark.experiment.rules.notes import Look, Notes
from recmetrics_spark.experiment.rules.rows import experiment_rows, segment_lifts, segment_rows
from recmetrics_spark.names import spelt_as_in
from recmetrics_spark.pooling.nights import Objection, Wanted, explained_dates, objections_to, overlaps, read_nights
from recmetrics_spark.pooling.pool import Pool, despite_reruns
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.store.results import ResultStore
from recmetrics_spark.tables import Night

log = logging.getLogger(__name__)

_MOST_LOSSES_KEPT = 100


def judge_tonight(night: Night, evaluation: Evaluation, config: JobConfig, cache: Cache) -> list[str]:
    """Fills in the night's experiment, if one is running, and returns warnings."""
    plan, date, inputs = config.experiment, night.date, evaluation.inputs
    if not (plan and date and config.output):
        return []
    digests = experiment_definitions(plan, config.evaluate, config.inputs)
    if not plan.runs_on(date):
        night.about_sums["experiment"] = {name: digests[name] for name in plan.user_metrics_on(date)}
        return []
    night.about_sums["experiment"] = digests
    if plan.interleaving:
        night.about_sums["teams"] = rows_by_team(inputs.census, inputs.models.served, plan.interleaving)
    store = ResultStore(config.output.path)
    log.info("Adding up the experiment since %s", plan.start)

    def attempt() -> list[str]:
        stored, unread = read_nights(store, dates.days_between(plan.start, date)[:-1])
        places = list({(row["model"], row["segment"], row["segment_value"]) for row in night.metrics})
        pool = Pool(evaluation.spark, store, stored, night, places, cache, evaluation.stored_sums())
        return pool.unmixed(lambda: add_experiment(night, config, pool, unread))

    return despite_reruns(attempt)


def add_experiment(night: Night, config: JobConfig, pool: Pool, unread: Mapping[datetime.date, Objection]) -> list[str]:
    """Fills in the test's tables and notes, and returns warnings."""
    assert config.experiment and night.date
    plan, warnings = _with_arms(config.experiment, pool, is_whole=not unread), list[str]()
    judge = partial(_judged, config, plan, pool, unread)
    ended = earlier_decisions(config, pool, plan.arms, night.date, lambda date, arms: judge(date, arms)[0])
    if len(ended) < len(plan.arms) - 1:
        said, warnings = judge(night.date, ended)
        said.notes.other_losses = other_losses(said.rows, night)
    else:
        last = max(ended.values(), key=lambda each: each.date)
        said = Verdicts(night.date, [], [], last.notes.model_copy(update={"losses": [], "ended": {}}))
    for arm, then in ended.items():
        said = said.repeating(arm, then)
    night.experiment = sorted(said.rows, key=lambda row: list(plan.arms).index(row["model"]))
    night.experiment_segments = said.segments
    own = {"looks": _looks(plan, pool, night.date), "rests_on": digest_of_runs(pool, night.date)}
    night.experiment_notes = said.notes.model_copy(update=own).model_dump(mode="json", exclude_none=True)
    return warnings


def _judged(
    config: JobConfig,
    plan: Experiment,
    pool: Pool,
    unread: Mapping[datetime.date, Objection],
    last: datetime.date,
    ended: Collection[str],
) -> tuple[Verdicts, list[str]]:
    """On the dates up to `last`. One that cannot be used is left out and named, as an error would lose tonight too."""
    dated = dates.days_between(plan.start, last)
    pool = pool.within(dated)
    objections = {**unread, **_objections(config, plan, pool)}
    pool = pool.within(set(dated) - objections.keys())
    left_out = {date: objections[date] for date in dated if date in objections and date not in plan.skip}
    counted = pool.counted(plan.skip)
    days = sum(bool(plan.interleaving or plan.arms.keys() & map(pool.model, each.models)) for each in counted)
    progress = Progress(days, plan.min_days, len(dated), (plan.end - last).days if plan.end else None, list(left_out))
    skipped = [date for date in dated if date in plan.skip]
    notes = Notes(start=plan.start, days=days, skipped=skipped, guardrails=plan.guardrails)
    warnings: list[str] = []
    if plan.interleaving:
        test = interleaved_of(config, plan, pool, progress)
        rows, lifts, notes.interleaving = [credit_row(test)], list(credit_by_segment(test)), plan.interleaving
    else:
        evidence, warnings = evidence_of(config, plan, pool, progress, ended)
        rows, lifts = experiment_rows(evidence), list(segment_lifts(evidence))
        notes.pre_days = evidence.totals.earlier_nights if plan.pre_days else None
        notes.user_metrics = {name: each.model_dump() for name, each in evidence.plan.user_metrics.items()}
    if left_out:
        warnings.append(" ".join(["The experiment leaves out some dates.", *explained_dates(left_out)]))
    baseline = rows[0]["baseline"]
    notes.losses = segment_rows([each for each in lifts if each[1].is_lost()][:_MOST_LOSSES_KEPT], baseline)
    return Verdicts(last, rows, segment_rows(lifts, baseline), notes), warnings


def _objections(config: JobConfig, plan: Experiment, pool: Pool) -> dict[datetime.date, Objection]:
    """A skipped date only has to say who was in which arm."""
    counted, stored = pool.counted(plan.skip), [each for each in pool.nights if each.run.date not in plan.skip]
    read_twice = overlaps(counted, "outcomes") | overlaps(counted)
    found = {each.run.date: read_twice[each.run.date] for each in stored if each.run.date in read_twice}
    found |= objections_to(stored, wanted_of_nights(config, plan, plan.metrics), pool.last)
    return found | objections_to(pool.within(plan.skip).nights, Wanted(config, []), pool.last)


def _with_arms(plan: Experiment, pool: Pool, is_whole: bool) -> Experiment:
    """The plan, with its arms as the logs spell them. An arm may miss a night, but not all. Two teams are as arms."""
    if teams := plan.interleaving:
        return plan.model_copy(update={"arms": {teams.baseline: 0.5, teams.challenger: 0.5}, "metric": CREDIT})
    stored = {pool.model(name) for each in pool.nights for name in each.night.models}
    models = sorted((stored | pool.last.models) - set(pool.last.references))
    arms = {spelt_as_in(models, arm): share for arm, share in plan.arms.items()}
    if is_whole and (problems := unknown_arms(arms, models)):
        raise config_error([f"{problem} If it begins later, move `start`." for problem in problems])
    return plan.model_copy(update={"arms": arms})


def _looks(plan: Experiment, pool: Pool, date: datetime.date) -> list[Look]:
    """What the earlier nights of this same test said, but for what they only repeated."""
    nights = [(each.night, Notes.of(each.night)) for each in pool.nights if each.run.date < date]
    return [
        Look(**row | {"date": night.date, "model": spelt_as_in(plan.arms, row["model"])})
        for night, notes in nights
        for row in night.experiment
        if (notes.start, row["metric"], row["role"]) == (plan.start, plan.metric, "metric")
        if row["model"] not in notes.ended
    ]
