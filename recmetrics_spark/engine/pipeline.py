"""The outline of one evaluation. Read this file first to follow a row from its input to the results.

prepare        types the inputs, grades the events, and counts the distinct ids and the rows
input_checks   refuses bad inputs, by those counts
background     describes users and items, given a history or a catalog
rank, lists    a row per unit and model, with its items in the order shown
truth          a row per unit and item with an event, with its grade
match          joins the two on the unit, which gives each such item its slot
judge, units   back to a row per list, with its metrics of accuracy and the facts of its unit
score          each list's part in every metric; some read its shown items
gather         sums the scores, and counts what the checks need
conclude       checks the counts, and infers values, intervals and comparisons

A unit is what one list is for, such as a user or a request. A slot is a place in a list, counted from 1.
"""

import logging
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.config.options import SHUFFLED, Options
from recmetrics_spark.engine.checks.input_checks import input_findings
from recmetrics_spark.engine.core import (
    attribution,
    entries,
    judge,
    match,
    rank,
    references,
    score,
    timing,
    truth,
    units,
)
from recmetrics_spark.engine.core.lists import (
    has_list,
    is_of,
    with_each_item_once,
    with_missing_lists,
    with_served,
    with_shape,
    without_seen,
)
from recmetrics_spark.engine.core.logs import (
    logged_events,
    logged_lists,
    neighbouring_lists,
    neighbouring_rows,
)
from recmetrics_spark.engine.core.score import Values
from recmetrics_spark.engine.evaluation import Evaluation
from recmetrics_spark.engine.items.background import Background, background_of
from recmetrics_spark.engine.items.histories import with_seen
from recmetrics_spark.engine.prepare import JobNeeds, Prepared, prepare
from recmetrics_spark.engine.stored import fingerprint
from recmetrics_spark.engine.summary import conclude
from recmetrics_spark.engine.summary.gather import gather
from recmetrics_spark.inputs.layout import USER, Frames
from recmetrics_spark.inputs.values.copies import without_copies_of
from recmetrics_spark.inputs.values.times import MINUTE
from recmetrics_spark.quality.findings import Finding, diagnostics, stop_if_refused, warnings
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.frames import stacked
from recmetrics_spark.tables import Night

log = logging.getLogger(__name__)


def run_pipeline(frames: Frames, options: Options, job_needs: JobNeeds, cache: Cache) -> tuple[Night, Evaluation]:
    log.info("Checking the inputs")
    inputs, problems = prepare(frames, options, job_needs)
    findings = _warn_or_stop(input_findings(frames, inputs, job_needs, problems))
    background = background_of(inputs, cache)
    values = background.values(inputs)  # each metric as Spark aggregates; nothing is computed yet

    log.info("Judging %s rows", f"{inputs.census.rows('recommendations'):,}")
    logged, events = _logs(inputs, cache)
    lists = _lists(logged, events, inputs, background)
    by_rows = score.by_rows(values)
    relevant = by_rows.pop("relevant", {})  # the other metrics read shown items
    if job_needs.is_stored or background.items or by_rows:  # only then are the arrays of items read a second time
        lists = cache.keep(lists)
    matches = _matches(lists, events, inputs)
    reads_grades = any("truth" in label.needs for own in by_rows.values() for label in own)
    if reads_grades or job_needs.watched or inputs.knows_users or options.item_groups:
        matches = cache.keep(matches)
    judged = cache.keep_wide(_judged(matches, relevant, inputs, background), inputs.layout.unit_keys)

    scores = [score.scores_of(score.scored(judged), relevant, inputs.layout, inputs.models)] if relevant else []
    if by_rows:
        shown = _shown(judged, lists, matches if reads_grades else None, inputs, background)
        for kind, own in by_rows.items():
            each = score.scores_of_shown(shown, kind, own, inputs.layout, inputs.models)
            is_read_again = job_needs.is_stored or options.served_by or any(inputs.baselines)
            scores.append(replace(each, frame=cache.keep(each.frame)) if is_read_again else each)

    evaluation = Evaluation(inputs, background, lists, events, matches, judged, scores)
    found = gather(
        evaluation, values, job_needs.watched, fingerprint.smallest_hashes(frames, judged, inputs.models.logged)
    )
    findings += _warn_or_stop(conclude.list_findings(found, evaluation))
    night = conclude.night_of(found, values, evaluation, job_needs.watched)
    findings += _warn_or_stop(conclude.result_findings(night, found, evaluation))
    night.diagnostics, night.warnings = diagnostics(findings), [*frames.warnings, *warnings(findings)]
    night.about_sums["rows_read"] = {name: fingerprint.note(name, rows, frames) for name, rows in found.hashes.items()}
    if job_needs.experiment:
        evaluation = replace(evaluation, kept_sums=cache.keep_apart(evaluation.stored_sums()))
    return night, replace(evaluation, judged_rows=found.counts.total("judged_lists"))


def _logs(inputs: Prepared, cache: Cache) -> tuple[DataFrame, DataFrame]:
    """The logged lists, and the events, each with the unit that it belongs to."""
    layout, options, models = inputs.layout, inputs.options, inputs.models
    lists = logged_lists(inputs.parts, inputs.census, layout, inputs.selection, inputs.partitions)
    events = logged_events(inputs.rows["interactions"], inputs.owner_names)
    if options.attribution_window or options.exclude_seen or models.built:
        lists = cache.keep(lists)
    if window := options.attribution_window:
        events = cache.keep(_attributed(events, lists, window, inputs))
    return lists, events


def _attributed(events: DataFrame, lists: DataFrame, window: timedelta, inputs: Prepared) -> DataFrame:
    layout, models, partitions = inputs.layout, inputs.models, inputs.partitions
    rivals, is_tonights = lists.withColumn("is_neighbours", F.lit(False)), F.lit(True)
    if inputs.neighbours:
        first, last = inputs.census.span("recommendations")
        margin = 2 * (attribution.micros(window) + MINUTE)  # a window from a list to its event, and one on to a rival
        rows = neighbouring_rows(inputs.neighbours)
        theirs = neighbouring_lists(
            rows.where(F.col("time").between(first - margin, last + margin)), layout, partitions
        )
        rivals = stacked([rivals, theirs.withColumn("is_neighbours", F.lit(True))])
        is_tonights = attribution.is_tonights(rows, first, last)
    if inputs.earlier_events:
        events = without_copies_of(inputs.earlier_events, events)
    # Another date can have a served model that this one lacks.
    rivals = rivals.where(has_list() & (is_of(models.served_by) if models.served_by else F.lit(True)))
    links = sorted(set(inputs.census.values("interactions", "link")))
    events = attribution.attributed(events, rivals, links, layout, window, inputs.options.seed, partitions)
    return events.where(F.col("owner").isNotNull() | is_tonights)


def _lists(logged: DataFrame, events: DataFrame, inputs: Prepared, background: Background) -> DataFrame:
    """The logged lists and the references', as they are judged."""
    layout, options, models, selection = inputs.layout, inputs.options, inputs.models, inputs.selection
    lists = logged
    if background.items and models.built:
        sources = references.Sources(background.items, background.histories, selection.ks)
        in_time = (
            timing.in_time(events, logged.where(is_of(models.served)), layout.unit_keys)
            if layout.compares_times
            else events
        )
        rows = references.built_rows(units.units_of(logged, events, layout), in_time, sources, layout, options)
        lists = stacked([lists, rank.lists_of_rows(rows.repartition(inputs.partitions, *layout.unit_keys), layout)])
    if background.histories and options.exclude_seen:
        owned = lists
        if USER not in layout.unit_keys:
            owned = lists.drop(USER).join(units.units_of(logged, events, layout), layout.unit_keys)
        lists = without_seen(with_seen(lists, owned, background.histories, layout))
    is_shuffled = SHUFFLED in models.references
    is_offline_comparison = options.judged_population == "truth" and bool(models.logged[1:])
    lists = with_each_item_once(lists, None if is_shuffled else selection.depth, keeps_rest=is_offline_comparison)
    if is_shuffled:
        lists = references.with_shuffled(lists, layout, models, options.seed)
    if models.built:  # whose lists have undone the partitions
        lists = lists.repartition(inputs.partitions, *layout.unit_keys)
    if inputs.judged_on_every_unit:
        lists = with_missing_lists(lists, layout, inputs.judged_on_every_unit)
    return units.with_unit_facts(
        with_shape(with_served(lists, layout, models)), layout, models, options.judged_population
    )


def _matches(lists: DataFrame, events: DataFrame, inputs: Prepared) -> DataFrame:
    layout, amounts, partitions = inputs.layout, inputs.selection.amounts, inputs.partitions
    if inputs.selection.needs("every_event"):
        events = events.withColumn("events", F.lit(1))
    if inputs.options.attribution_window:
        events = events.dropna(subset=layout.unit_keys)
    if inputs.is_one_table:  # the lists know the units, so the many rows with no outcome need no shuffle
        events = events.where(truth.counts_for_something(amounts)).drop(*layout.attributes("interactions"))
    relevant = truth.truth_of(events, layout, amounts, partitions)
    population = inputs.options.judged_population
    return match.matched(lists, relevant, layout, inputs.models, amounts, population, inputs.is_one_table, partitions)


def _judged(matches: DataFrame, values: Values, inputs: Prepared, background: Background) -> DataFrame:
    layout, models = inputs.layout, inputs.models
    judged = judge.judged_lists(matches, score.terms_of(values), layout, models, inputs.selection)
    judged = units.with_population(judged, models, inputs.options.judged_population)
    return units.with_segments(judged, inputs.rows.get("users"), background.histories, layout)


def _shown(
    judged: DataFrame, lists: DataFrame, matches: DataFrame | None, inputs: Prepared, background: Background
) -> DataFrame:
    layout, models, selection = inputs.layout, inputs.models, inputs.selection
    listed = entries.with_arrays(score.scored(judged), lists, layout)
    if background.histories and background.items:
        listed = entries.with_users(listed, background.histories, background.items, layout, selection)
    if matches is not None:
        listed = entries.with_outcomes(listed, matches, layout, selection)
    listed = entries.with_other_lists(listed, layout, models, selection)
    shown = entries.shown_rows(listed, models, selection, inputs.options.attention_by_slot)
    return entries.with_item_facts(shown, background.items, selection) if background.items else shown


def _warn_or_stop(findings: Iterable[Finding]) -> list[Finding]:
    findings = list(findings)
    for warning in warnings(findings):
        log.warning("%s", warning)
    stop_if_refused(findings)
    return findings
