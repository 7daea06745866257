"""Runs the stages in order. Read this file first to follow a row from its input to the results."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame

from recmetrics_spark.config.options import Options
from recmetrics_spark.engine import aggregate, attribution, exposure, histories, item_groups, logs, nightly_sums, units
from recmetrics_spark.engine.aggregate import ClusterSums
from recmetrics_spark.engine.clues import clues
from recmetrics_spark.engine.details import Details
from recmetrics_spark.engine.items import Items, describe_items
from recmetrics_spark.engine.judge import judged_lists
from recmetrics_spark.engine.plan import Plan
from recmetrics_spark.engine.prepare import Prepared, prepare
from recmetrics_spark.engine.rank import ranked_lists
from recmetrics_spark.engine.score import Scores, score, weight_sums
from recmetrics_spark.engine.slots import slot_rows
from recmetrics_spark.inference.estimates import Key, comparison_rows, metric_row
from recmetrics_spark.inference.statistics import Bounds, estimate
from recmetrics_spark.inference.sums import Shared, Sums
from recmetrics_spark.inference.weights import doubts, weight_rows
from recmetrics_spark.inputs.layout import Frames
from recmetrics_spark.names import spelt_as_in
from recmetrics_spark.quality import custom_checks, fairness, item_checks, list_checks
from recmetrics_spark.quality.findings import Findings
from recmetrics_spark.quality.list_counts import ListCounts, count_lists
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.tables import Night, Row

log = logging.getLogger(__name__)

Totals = tuple[dict[Key, Sums], dict[Key, Shared]]


@dataclass(frozen=True)
class Extras:
    """What the job needs beyond the options: more metrics, more models to compare with, and `per_unit`."""

    metrics: Sequence[str] = ()
    baselines: Sequence[str] = ()
    stores_per_unit: bool = False
    is_experiment: bool = False
    # Once a test has begun, a launch can take any arm out of the logs, even the baseline.
    arms_may_leave: bool = False
    # For a night that is stored: the metrics whose changes may have to be explained.
    watched: Sequence[str] | None = None


def run_pipeline(
    frames: Frames, options: Options, extras: Extras, cache: Cache, findings: Findings
) -> tuple[Night, Details]:
    log.info("Checking the inputs")
    prepared = prepare(frames, options, extras.metrics, findings, extras.arms_may_leave)
    plan, options = prepared.plan, prepared.plan.options
    if extras.is_experiment:
        fairness.check_users_can_be_split(plan)
    seen, items = _background(prepared, cache)
    groups = item_groups.catalog_sizes(items, plan) if items and options.item_groups else {}

    log.info("Ranking and judging %s rows", f"{prepared.row_counts.rows('recommendations'):,}")
    judged = cache.keep(_judged(prepared, seen, items, cache, findings))
    counts = count_lists(judged, prepared.row_counts, plan)
    list_checks.check_lists(judged, counts, prepared.row_counts, plan, findings)
    fairness.check_what_events_decide(counts, plan, findings)
    item_checks.check_common_items(judged, prepared.events, counts, findings)

    log.info("Computing the metrics")
    wanted = dict.fromkeys([options.baseline, *(spelt_as_in(plan.models, name) for name in extras.baselines)])
    baselines: list[str | None] = [name for name in wanted if name in plan.models]
    scores = score(judged, items, plan)
    are_read_again = extras.stores_per_unit or baselines[1:]
    scores = [
        replace(each, frame=cache.keep(each.frame)) if are_read_again or each.weights else each for each in scores
    ]
    sums = {name: _cluster_sums(scores, counts, name, plan) for name in baselines or [None]}
    first = next(iter(sums))
    if extras.stores_per_unit:
        sums[first] = _kept_for_storing(sums[first], cache)
    totals = {name: _totals(parts, name, plan) for name, parts in sums.items()}
    shown = exposure.exposure_summary(judged, items, plan) if items else []
    if items:
        item_checks.check_catalog_conflicts(items.conflicts, items.catalog_items, findings)
    item_checks.check_known_items(shown, frames.catalog is not None, plan, findings)

    bounds = _bounds(items, plan)
    metrics, comparisons = _estimates(totals, counts, shown, bounds, plan)
    custom_checks.report_undefined(metrics, counts, plan, findings)
    fairness.check_comparisons(comparisons, counts, plan, findings)
    night = Night(
        metrics=metrics,
        comparisons=comparisons,
        diagnostics=findings.diagnostics,
        slots=slot_rows(judged, plan),
        item_groups=item_groups.group_rows(judged, groups, items, plan) if items and groups else [],
        weight_sums=weight_sums(scores, plan),
        shadows=plan.shadows,
        long_tail=exposure.long_tail(shown, plan.models),
        warnings=findings.warnings,
        references=list(options.references),
        baseline=options.baseline,
        confidence=options.confidence,
        sums=nightly_sums.note(sums[first], bounds, counts.models_share_units, first, items, plan),
        custom_metrics={name: each.model_dump() for name, each in options.custom_metrics.items()},
    )
    night.weights = weight_rows(night.weight_sums)
    for doubt in doubts(night):
        findings.warn(doubt)
    if extras.watched is not None:
        night.clues = clues(judged, counts, next(iter(totals.values()))[0], extras.watched, plan)
    return night, Details(judged, scores, items, plan, counts.total("model_rows"), sums[first])


def _background(prepared: Prepared, cache: Cache) -> tuple[DataFrame | None, Items | None]:
    """Each user's history and each item's facts, if anything is given or asked for that needs them."""
    plan, history, catalog = prepared.plan, prepared.good("history"), prepared.good("catalog")
    if history is None and catalog is None and not (plan.labels_over("exposure") or plan.options.built_references):
        return None, None
    log.info("Describing items and users")
    seen = None if history is None else cache.keep(histories.user_histories(history, plan))
    return seen, describe_items(catalog, seen, prepared.events, plan, cache)


def _judged(
    prepared: Prepared, seen: DataFrame | None, items: Items | None, cache: Cache, findings: Findings
) -> DataFrame:
    plan, events = prepared.plan, logs.event_rows(prepared)
    lists = ranked_lists(logs.list_rows(prepared, seen, items), plan)
    if plan.options.attribution_window and events is not None:
        lists = cache.keep(attribution.without_copies(lists, plan))
        events = cache.keep(attribution.attributed_events(events, lists, plan))
        list_checks.check_attribution(events, plan, findings)
        events = events.where(f"{plan.layout.unit_keys[0]} is not null")
    rows = units.gathered(lists, events, plan)
    if seen is not None and items and plan.knows_users:
        rows = histories.with_histories(rows, seen, items, plan, cache)
    return judged_lists(units.with_segments(rows, prepared.good("users"), plan), plan)


def _cluster_sums(scores: list[Scores], counts: ListCounts, baseline: str | None, plan: Plan) -> list[ClusterSums]:
    return [aggregate.cluster_sums(each, plan, baseline if counts.models_share_units else None) for each in scores]


def _kept_for_storing(sums: list[ClusterSums], cache: Cache) -> list[ClusterSums]:
    return [replace(each, frame=cache.keep(each.frame)) for each in sums]


def _totals(parts: list[ClusterSums], baseline: str | None, plan: Plan) -> Totals:
    own: dict[Key, Sums] = {}
    shared: dict[Key, Shared] = {}
    for sums in parts:
        found = aggregate.totals(sums, plan.slices, baseline if plan.models[1:] else None)
        own, shared = own | found[0], shared | found[1]
    return own, shared


def _bounds(items: Items | None, plan: Plan) -> dict[str, Bounds]:
    values = {label: plan.value(label, (items and items.history_users) or math.inf) for label in plan.labels}
    return {str(label): (value.lowest, value.highest) for label, value in values.items()}


def _estimates(
    totals: dict[str | None, Totals], counts: ListCounts, shown: list[Row], bounds: dict[str, Bounds], plan: Plan
) -> tuple[list[Row], list[Row]]:
    """A metric row for each label, model and slice in which that model has units; and the comparisons."""
    confidence, (sums, _) = plan.options.confidence, next(iter(totals.values()))
    by_k = {(row["model"], row["segment"], row["segment_value"], row["k"]): row["values"] for row in shown}
    metrics = {}
    for place, lists in counts.lists_by_slice().items():
        for label in (label for label in plan.labels if lists is not None or label.metric.over == "asked"):
            key = Key(*place, str(label))
            if label.metric.per_unit:
                numbers = estimate(sums.get(key, Sums()), confidence, bounds[key.metric])
            else:
                numbers = {"value": by_k.get((*place, label.k), {}).get(label.family), "n": lists}
            metrics[key] = metric_row(key, numbers)
    comparisons = [
        row
        for baseline, (sums, shared) in totals.items()
        if baseline
        for row in comparison_rows(metrics, sums, shared, baseline, confidence, bounds)
    ]
    return list(metrics.values()), comparisons
