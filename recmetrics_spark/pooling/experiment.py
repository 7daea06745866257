"""An A/B test on one date: the stored nights since its start, added up and judged."""

import datetime
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.config import dates
from recmetrics_spark.config.base import config_error
from recmetrics_spark.config.experiment import Experiment, unknown_arms
from recmetrics_spark.config.job import JobConfig
from recmetrics_spark.engine import nightly_sums
from recmetrics_spark.engine.details import Details
from recmetrics_spark.engine.score import Fields
from recmetrics_spark.engine.totals import read_totals
from recmetrics_spark.inference.decision_rules import Progress
from recmetrics_spark.inference.experiment import Evidence, experiment_rows, segment_lifts, segment_losses, segment_rows
from recmetrics_spark.inference.labels import better_in
from recmetrics_spark.inference.launch import Launch, Morning, launches
from recmetrics_spark.names import matching, spelt_as_in
from recmetrics_spark.pooling.arms import is_counted, presence_in
from recmetrics_spark.pooling.nights import Objection, Wanted, explained_dates, objection_to, read_nights
from recmetrics_spark.pooling.pool import Pool, despite_reruns
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.frames import stacked
from recmetrics_spark.store.results import ResultStore
from recmetrics_spark.tables import LIFT, Night, Row, is_overall

log = logging.getLogger(__name__)

_MOST_LOSSES_KEPT = 100


def judge_tonight(night: Night, details: Details, config: JobConfig, cache: Cache) -> list[str]:
    """Fills in the night's experiment, if one is running, and returns warnings."""
    plan, date = config.experiment, night.date
    if not (plan and date and config.output and plan.runs_on(date)):
        return []
    store = ResultStore(config.output.path)
    log.info("Adding up the experiment since %s", plan.start)

    def attempt() -> list[str]:
        stored, unread = read_nights(store, dates.days_between(plan.start, date)[:-1])
        places = [(row["model"], row["segment"], row["segment_value"]) for row in night.rows_of(plan.metric)]
        pool = Pool(details.spark, store, stored, night, places, cache)
        return pool.unmixed(lambda: add_experiment(night, config, pool, details, unread))

    return despite_reruns(attempt)


def add_experiment(
    night: Night,
    config: JobConfig,
    pool: Pool,
    tonight: Details | None = None,
    unread: Mapping[datetime.date, Objection] | None = None,
) -> list[str]:
    """Fills in `experiment` and its notes, and returns warnings. `tonight` is the last night, if not yet stored.

    A date that cannot be used is left out and named. An error would lose tonight too.
    """
    assert config.experiment and night.date and night.baseline
    arms = _arms(config.experiment, pool, is_whole=not unread)
    plan, baseline = config.experiment.model_copy(update={"arms": arms}), spelt_as_in(arms, night.baseline)
    before = {each.run.date: each.night for each in pool.nights if each.run.date < night.date}
    mornings = [_morning(each, plan, pool, is_past=True) for each in before.values()]
    ended = launches([*mornings, _morning(pool.last, plan, pool, is_past=False)], arms, baseline)
    warnings: list[str] = []
    night.experiment, night.experiment_segments = [], []
    night.experiment_notes = {
        "start": str(plan.start),
        "days": 0,
        "guardrails": plan.guardrails,
        "min_days": plan.min_days,
        "skipped": [str(date) for date in sorted(set(plan.skip)) if plan.start <= date <= night.date],
        "losses": [],
        "looks": [look for each in before.values() for look in _looks(each, plan, pool)],
    }
    if len(ended) < len(arms) - 1:
        objections = {**(unread or {}), **_objections(config, plan, pool)}
        usable = replace(pool, nights=[each for each in pool.nights if each.run.date not in objections])
        left_out = {date: objection for date, objection in objections.items() if date not in plan.skip}
        evidence, warnings = _evidence(night, config, plan, usable, tonight, list(left_out), list(ended))
        night.experiment = experiment_rows(evidence)
        night.experiment_notes["days"] = evidence.progress.days
        lifts = list(segment_lifts(evidence))
        night.experiment_segments = segment_rows(lifts, baseline)
        night.experiment_notes["losses"] = segment_losses(lifts, baseline)[:_MOST_LOSSES_KEPT]
        if left_out:
            warnings.append(" ".join(["The experiment leaves out some dates.", *explained_dates(left_out)]))
    for arm, launch in ended.items():
        _repeat(arm, launch, before[launch.decided_on], night, pool)
    night.experiment.sort(key=lambda row: list(arms).index(row["model"]))
    return warnings


def _objections(config: JobConfig, plan: Experiment, pool: Pool) -> dict[datetime.date, Objection]:
    """A skipped date only has to say who was in which arm."""
    of_counted, of_skipped = Wanted(config, plan.metrics, counts_lists=True), Wanted(config, [])
    return {
        each.run.date: found
        for each in pool.nights
        if (found := objection_to(each.night, of_skipped if each.run.date in plan.skip else of_counted, pool.last))
    }


def _evidence(
    night: Night,
    config: JobConfig,
    plan: Experiment,
    pool: Pool,
    tonight: Details | None,
    left_out: Sequence[datetime.date],
    ended: Sequence[str],
) -> tuple[Evidence, list[str]]:
    assert night.date
    labels = pool.last.sums["labels"]
    fields = {name: [field for field in labels[name]["fields"] if field in ("n", "y", "x")] for name in plan.metrics}
    counted_nights = [each.night for each in pool.nights if each.run.date not in plan.skip]
    segments = [
        name
        for name in config.evaluate.segments
        if all(matching(name, each.sums["segments"]) for each in counted_nights)
    ]
    rows, counted = _rows(pool, tonight, fields, segments), is_counted(plan.skip)
    partitions = max(pool.partitions, tonight.inputs.partitions if tonight else 1)
    totals = nightly_sums.pooled_totals(rows.where(counted), fields, list(plan.arms), segments, None, partitions)
    sums, _ = read_totals(row.asDict(recursive=True) for row in totals.collect())
    shares = {arm: share for arm, share in plan.arms.items() if arm not in ended}
    presence = presence_in(rows.repartition(partitions, "cluster"), list(plan.arms), shares, counted)
    days = set(dates.days_between(plan.start, night.date)) - {*plan.skip, *left_out}
    evidence = Evidence(
        plan,
        spelt_as_in(plan.arms, night.baseline or ""),
        night.confidence,
        {metric: better_in(night, metric) for metric in plan.metrics},
        sums,
        presence.lists_per_user,
        presence.users if presence.users.distinct_users else presence.anonymous,
        Progress(len(days), plan.min_days, (plan.end - night.date).days if plan.end else None, left_out),
        presence.traffic,
        ended,
    )
    if presence.users.distinct_users and presence.anonymous.is_uneven(shares):
        return evidence, [
            f"Units with no user are not split as the experiment plans: {presence.anonymous.against_plan(shares)}. "
            "They count in its metrics, and can favour an arm. Leave them out with a `filter` on the recommendations."
        ]
    return evidence, []


def _rows(pool: Pool, tonight: Details | None, fields: Fields, segments: list[str]) -> DataFrame:
    """The sums of all nights, each row with its `run_date`."""
    if tonight is None:
        return pool.sums(fields, segments)
    rows = tonight.stored_sums().withColumn("run_date", F.lit(pool.last.date))
    if not pool.nights:
        return rows
    earlier = pool.sums(fields, segments)
    return stacked([earlier, rows.select(earlier.columns)])


def _arms(plan: Experiment, pool: Pool, is_whole: bool) -> dict[str, float]:
    """The planned shares, under the models' own spelling. An arm may miss a night, but not all of them."""
    stored = {pool.model(name) for each in pool.nights for name in each.night.models}
    models = sorted((stored | pool.last.models) - set(pool.last.references))
    arms = {spelt_as_in(models, arm): share for arm, share in plan.arms.items()}
    if is_whole and (problems := unknown_arms(arms, models)):
        raise config_error([f"{problem} If it begins later, move `start`." for problem in problems])
    return arms


def _said(night: Night, plan: Experiment, pool: Pool) -> list[Row]:
    """Each arm's deciding row on an earlier night, if that was of this same test."""
    if night.experiment_notes.get("start") != str(plan.start):
        return []
    rows = [row for row in night.experiment if (row["metric"], row["role"]) == (plan.metric, "metric")]
    return [row | {"model": spelt_as_in(plan.arms, pool.model(row["model"]))} for row in rows]


def _looks(night: Night, plan: Experiment, pool: Pool) -> list[Row]:
    kept = ("model", "decision", *LIFT)
    return [{"date": str(night.date)} | {name: row[name] for name in kept} for row in _said(night, plan, pool)]


def _morning(night: Night, plan: Experiment, pool: Pool, is_past: bool) -> Morning:
    assert night.date
    users: dict[str, int] = {}
    for row in filter(is_overall, night.metrics):
        arm = spelt_as_in(plan.arms, pool.model(row["model"]))
        users[arm] = max(users.get(arm, 0), row["clusters"] or 0)
    # What a night only repeated is no decision of its own.
    repeated = night.experiment_notes.get("ended", {})
    said = [row for row in _said(night, plan, pool) if is_past and row["model"] not in repeated]
    return Morning(night.date, None if night.date in plan.skip else users, {r["model"]: r["decision"] for r in said})


def _repeat(arm: str, launch: Launch, decided: Night, night: Night, pool: Pool) -> None:
    """Gives the night what was said of this arm before its launch."""

    def own(rows: list[Row]) -> list[Row]:
        return [row | {"model": arm} for row in rows if spelt_as_in([arm], pool.model(row["model"])) == arm]

    notes, then = night.experiment_notes, decided.experiment_notes
    night.experiment += map(launch.repeated, own(decided.experiment))
    (run,) = (each.run for each in pool.nights if each.night is decided)
    night.experiment_segments += own(pool.store.table(run, "experiment_segments").to_pylist())
    notes["losses"] += own(then["losses"])
    notes["guardrails"] = then["guardrails"] | notes["guardrails"]
    notes["days"] = max(notes["days"], then["days"])
    notes.setdefault("ended", {})[arm] = {"days": then["days"], "losers": list(launch.losers)}
