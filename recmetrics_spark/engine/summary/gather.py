"""Everything small that the main pass gives, from two actions.

The first fills the caches. Spark plans a query anew whenever a stage of it ends, so the wide one comes after that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.engine.checks.counts import list_counts
from recmetrics_spark.engine.core import attribution, entries
from recmetrics_spark.engine.core.judge import counted_slots
from recmetrics_spark.engine.core.lists import is_of
from recmetrics_spark.engine.core.score import Values, scored, weight_sums
from recmetrics_spark.engine.evaluation import Evaluation
from recmetrics_spark.engine.items import exposure, histories, item_groups
from recmetrics_spark.engine.summary import clues, slots, totals
from recmetrics_spark.engine.summary.slices import Slices
from recmetrics_spark.engine.summary.totals import Totals
from recmetrics_spark.inputs.layout import USER
from recmetrics_spark.quality.list_counts import ListCounts
from recmetrics_spark.spark.frames import collect_together, place_in, stacked
from recmetrics_spark.tables import OVERALL, Row


@dataclass(frozen=True)
class Gathered:
    counts: ListCounts
    # By baseline; with none, under None.
    totals: dict[str | None, Totals]
    weight_sums: list[Row]
    slots: list[Row]
    exposure: list[Row]
    item_groups: list[Row]
    leading_items: list[Row]
    activity: list[Row]
    attribution: list[Row]
    hashes: dict[str, list[Row]]
    # By model, the relevant items that their user already had. None if users are not known.
    in_history: dict[str, int] | None


def gather(evaluation: Evaluation, values: Values, watched: Sequence[str], hashes: dict[str, DataFrame]) -> Gathered:
    """`hashes` are those of each input's fingerprint, if the night is stored."""
    inputs, judged = evaluation.inputs, evaluation.judged
    models, selection, window = inputs.models, inputs.selection, inputs.options.attribution_window
    slices = Slices(inputs.layout.segment_columns)
    _, last_event = inputs.census.span("interactions")
    last_closed = last_event - attribution.micros(window) if window else None
    may_be_apart = any(inputs.baselines) and models.all[1:] and not inputs.judged_on_every_unit
    first = collect_together(
        {
            "counts": list_counts(judged, slices, models, selection, last_closed),
            "shared": _shared_clusters(judged, inputs.layout.cluster, models.all) if may_be_apart else None,
        }
    )
    is_paired = bool(inputs.judged_on_every_unit) or any(row["count"] for row in first["shared"])
    queries: dict[object, DataFrame | None] = {
        "weights": weight_sums(evaluation.scores, values, models),
        "slots": slots.slot_counts(judged, counted_slots(selection)),
        **{("hashes", name): query for name, query in hashes.items()},
        **_of_scores(evaluation, slices, is_paired),
        **_of_items(evaluation, slices),
    }
    if watched:
        gated = [label for label in selection.labels if str(label) in watched]
        queries["leaders"] = clues.leading_items(evaluation.lists, evaluation.matches, models.logged, gated)
        if inputs.layout.has_user and inputs.layout.unit_keys != [USER]:
            queries["activity"] = clues.user_activity(judged.where(is_of(models.logged)), slices)
    if window:
        queries["attribution"] = attribution.attribution_counts(evaluation.events, inputs.layout)
    if (had := evaluation.background.histories) and inputs.knows_users:
        counted = is_of(models.logged) if inputs.truth_differs_by_model else F.col("stands_for_unit")
        queries["in_history"] = histories.relevant_in_history(evaluation.matches, counted, had)
    found = collect_together(queries)

    segments, labels = [OVERALL, *slices.segments], [str(label) for label in values]
    counts = sorted(first["counts"], key=lambda row: (segments.index(row["segment"]), row["segment_value"]))
    return Gathered(
        counts=ListCounts(sorted(counts, key=lambda row: models.all.index(row["model"])), models),
        totals={name: totals.read_totals(found["totals", name], found["wins", name]) for name in inputs.baselines},
        weight_sums=sorted(
            found["weights"], key=lambda row: (models.all.index(row["model"]), labels.index(row["metric"]))
        ),
        slots=found["slots"],
        exposure=found["exposure"],
        item_groups=found["groups"],
        leading_items=found["leaders"],
        activity=found["activity"],
        attribution=found["attribution"],
        hashes={name: found["hashes", name] for name in hashes},
        in_history={row["model"]: row["count"] for row in found["in_history"]} if inputs.knows_users else None,
    )


def _of_scores(evaluation: Evaluation, slices: Slices, is_paired: bool) -> dict[object, DataFrame]:
    inputs, layout = evaluation.inputs, evaluation.inputs.layout
    queries: dict[object, DataFrame] = {}
    for name in inputs.baselines if evaluation.scores else []:
        other = name if is_paired else None
        queries["totals", name] = stacked(
            totals.totals(each, layout.cluster, slices, other) for each in evaluation.scores
        )
        if other:
            queries["wins", name] = stacked(
                totals.wins(each, layout.unit_keys, slices, other) for each in evaluation.scores
            )
    return queries


def _shared_clusters(judged: DataFrame, cluster: list[str], models: list[str]) -> DataFrame:
    """The arms of an A/B test may share no user, which spares them the paired sums and the wins."""
    # The least of a text would take the aggregation off generated code.
    model = place_in(F.array(*map(F.lit, models)), F.col("model"))
    clusters = scored(judged).groupBy(*cluster).agg((F.min(model) != F.max(model)).alias("is_shared"))
    return clusters.where("is_shared").groupBy().count()


def _of_items(evaluation: Evaluation, slices: Slices) -> dict[object, DataFrame]:
    inputs, items, selection = evaluation.inputs, evaluation.background.items, evaluation.inputs.selection
    if not items:
        return {}
    slices = slices if selection.of_whole_models else Slices()
    listed = entries.with_arrays(evaluation.judged, evaluation.lists, inputs.layout)
    shown = exposure.exposures(listed if slices.segments else evaluation.lists, slices, selection)
    known = items.look_up(shown, "in_catalog", "in_history")
    queries: dict[object, DataFrame] = {
        "exposure": exposure.summary(known, items.catalog_items, selection.of_whole_models, slices)
    }
    if evaluation.background.group_sizes:
        listed = entries.with_outcomes(listed, evaluation.matches, inputs.layout, selection)
        queries["groups"] = item_groups.group_counts(listed, items, inputs.options, selection.ks)
    return queries
