"""From what was gathered to the night's small tables, and the checks on both."""

from collections.abc import Sequence

from recmetrics_spark.engine.checks import follow_up
from recmetrics_spark.engine.checks.input_checks import findings_of_a_sample
from recmetrics_spark.engine.core.score import Values
from recmetrics_spark.engine.evaluation import Evaluation
from recmetrics_spark.engine.items import exposure, item_groups
from recmetrics_spark.engine.stored import nightly_sums
from recmetrics_spark.engine.summary import slots
from recmetrics_spark.engine.summary.clues import clues
from recmetrics_spark.engine.summary.gather import Gathered
from recmetrics_spark.inference.estimates import Key, comparison_rows, metric_row
from recmetrics_spark.inference.statistics import estimate
from recmetrics_spark.inference.sums import Sums
from recmetrics_spark.inference.weights import doubts, weight_rows
from recmetrics_spark.quality import event_checks, fairness, item_checks, list_checks
from recmetrics_spark.quality.findings import Caution, Findings, refusals
from recmetrics_spark.tables import Night, Row, is_overall


def list_findings(found: Gathered, evaluation: Evaluation) -> Findings:
    inputs, counts = evaluation.inputs, found.counts
    options, uses_population = inputs.options, inputs.selection.uses_population
    examples = follow_up.unit_examples(evaluation.judged, counts, inputs.layout)
    merged = list(list_checks.lists_that_share_a_unit(counts, examples, inputs.census, options))
    yield from merged
    if refusals(merged):
        yield from findings_of_a_sample(inputs, knows_of_merged_lists=True)
        return
    if nothing := list(list_checks.nothing_to_judge(counts, examples, options, uses_population)):
        yield from nothing
        return
    for row in found.attribution:
        yield from event_checks.attribution(row, inputs.models.served)
    yield from event_checks.early_events(counts)
    yield from list_checks.oddities(counts, options, inputs.selection)
    yield from list_checks.conflicts(counts, options.unit)
    yield from list_checks.repeats(counts, found.in_history, inputs.truth_differs_by_model)
    yield from list_checks.shadows(counts)
    yield from fairness.lists_that_cannot_lose(counts, inputs.selection, options, inputs.census.rows("interactions"))
    if pair := fairness.uneven_pair(counts, options.judged_population):
        candidates = follow_up.candidates_of(inputs.rows["recommendations"], *pair, inputs.layout)
        yield from fairness.sampled_negatives(pair, candidates, counts)
    yield from fairness.what_events_decide(counts, inputs.layout, inputs.selection, options)
    hitless = follow_up.items_of_hitless_models(inputs.rows["recommendations"], inputs.rows["interactions"], counts)
    yield from item_checks.common_items(hitless)


def night_of(found: Gathered, values: Values, evaluation: Evaluation, watched: Sequence[str]) -> Night:
    inputs, items = evaluation.inputs, evaluation.background.items
    options, models, ks = inputs.options, inputs.models, inputs.selection.ks
    first_baseline, (sums, _) = next(iter(found.totals.items()))
    metrics = _metrics(found, sums, values, options.confidence)
    bounds = {str(label): (value.lowest, value.highest) for label, value in values.items()}
    return Night(
        metrics=list(metrics.values()),
        comparisons=[
            row
            for baseline, (own, shared) in found.totals.items()
            if baseline
            for row in comparison_rows(metrics, own, shared, baseline, options.confidence, bounds, models.references)
        ],
        slots=slots.slot_rows(found.slots, models.all),
        item_groups=item_groups.group_rows(
            found.item_groups, evaluation.background.group_sizes, options.item_groups, models.all, ks
        ),
        weights=weight_rows(found.weight_sums),
        weight_sums=found.weight_sums,
        long_tail=exposure.long_tail(found.exposure, models.all),
        clues=clues(found.counts, found.leading_items, sums, watched, found.activity),
        shadows=models.shadows,
        attention=options.attention,
        references=models.references,
        baseline=models.baseline or options.baseline,
        confidence=options.confidence,
        custom_metrics={name: each.model_dump() for name, each in options.custom_metrics.items()},
        about_sums=nightly_sums.note(evaluation.scores, values, inputs.layout)
        | {
            "shares_units": found.counts.total("in_shared_units") > 0,
            "wins_against": first_baseline,
            "ks": ks,
            "catalog_items": items and items.catalog_items,
        },
    )


def _metrics(found: Gathered, sums: dict[Key, Sums], values: Values, confidence: float) -> dict[Key, Row]:
    """A row for each label, model and slice in which that model has units."""
    of_whole_models = exposure.values_of(found.exposure, [label for label in values if not label.metric.per_unit])
    rows = {}
    for place, lists in found.counts.lists_by_slice().items():
        for label, value in values.items():
            key = Key(*place, str(label))
            if lists is None and label.metric.over != "asked":
                continue
            if label.metric.per_unit:
                numbers = estimate(sums.get(key, Sums()), confidence, (value.lowest, value.highest))
            else:
                numbers = {"value": of_whole_models.get(key), "n": lists}
            rows[key] = metric_row(key, numbers)
    return rows


def result_findings(night: Night, found: Gathered, evaluation: Evaluation) -> Findings:
    inputs, selection = evaluation.inputs, evaluation.inputs.selection
    if items := evaluation.background.items:
        yield from item_checks.catalog_conflicts(items.conflicts, items.catalog_items)
        deepest = {row["model"]: row for row in found.exposure if is_overall(row) and row["k"] == selection.ks[-1]}
        logged = [deepest[model] for model in inputs.models.logged if model in deepest]
        yield from item_checks.known_items(logged, inputs.census.inputs, selection.needs("catalog"))
    yield from list_checks.undefined_values(night.metrics, found.counts, selection.labels)
    yield from fairness.comparisons(night.comparisons, found.counts, selection, inputs.options.judged_population)
    yield from map(Caution, doubts(night))
