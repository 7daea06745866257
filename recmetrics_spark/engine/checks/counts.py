"""Counts the judged lists and their oddities, by model and slice, for the checks."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.config.models import Models
from recmetrics_spark.config.selection import Selection
from recmetrics_spark.engine.core.lists import has_list, is_of, left_out
from recmetrics_spark.engine.summary.slices import Slices
from recmetrics_spark.spark.frames import present

_OF_ROWS = ("rows", "duplicate_rows", "conflicting_rows", "repeated_items", "tied_scores", "spread_ranks")
_OF_EVENTS = ("relevant_items", "relevant_rows", "duplicate_events")
_SIZES = ("length", "filled", "hits", "held", "early_events")
_OF_LIST = ("served", "merged", "is_empty", "in_population", "is_open")
_OF_UNIT = ("stands_for_unit", "was_listed", "listed_by", "shares_unit", "has_events")
_CONFLICTS = ("several_users", "several_segment_values")


def list_counts(
    judged: DataFrame, slices: Slices, models: Models, selection: Selection, last_closed: int | None
) -> DataFrame:
    """Under attribution, a list shown after `last_closed` has a window that runs past the last event."""
    served, length, has_truth = F.col("served"), F.col("length"), F.col("relevant_items") > 0
    unit = F.col("stands_for_unit")
    is_another_arms = F.col("was_listed") & is_of(models.served) & ~F.col("in_population") & ~F.col("is_empty")
    of_lists = {
        "judged_lists": F.lit(True),
        "units": unit,
        **{name: unit & F.col(name) for name in _CONFLICTS},
        "in_shared_units": F.col("shares_unit"),
        "lists": served,
        "empty": F.col("is_empty"),
        "population": F.col("in_population"),
        "with_truth": has_truth & (served | ~is_another_arms),
        "with_events": served & F.col("has_events"),
        "units_without_list": has_truth & ~served & ~is_another_arms,
        "lists_without_relevant": served & ~has_truth,
        "short_lists": length < (selection.largest_divisor or selection.largest_k or 0),
        "never_shown": has_list() & ~served,
        "items": F.col("filled"),
        "whole_length": length,
        "top_rows": _slots_down_to(selection.depth and selection.depth + 1),
        "hits": F.col("hits"),
        "held": F.col("held"),
        "to_hold": F.when(served, F.col("relevant_items")),
        "early_events": F.when(served, F.col("early_events")),
        "list_events": F.when(served, F.col("relevant_rows")),
    }
    for name in _OF_EVENTS:
        of_lists |= {name: F.col(name), f"{name}_of_units": F.when(unit, F.col(name))}
    of_lists |= {reason: F.when(applies, F.col("rows")) for reason, applies in left_out(models).items()}
    of_lists |= {f"slots_{k or 0}": _slots_down_to(k) for k in selection.ks}
    for name in present(_OF_ROWS, judged):
        of_lists[name] = F.when(served, F.col(name))
    if last_closed is not None:
        judged = judged.withColumn("is_open", F.col("time") > last_closed)
        of_lists["open_windows"] = served & F.col("is_open")
    if "listed_by" in judged.columns:
        for number, model in enumerate(models.logged):
            of_lists[f"shared_{number}"] = served & F.array_contains("listed_by", model)

    # Most lists are like many others in all that is read of them here, so each kind of list is looked at once.
    read = present([*_OF_LIST, *_OF_UNIT, *_CONFLICTS, *_SIZES, *_OF_ROWS, *_OF_EVENTS], judged)
    kinds = judged.groupBy("model", *slices.segments.values(), *read).count()
    counts = {name: F.sum(term.cast("long") * F.col("count")) for name, term in of_lists.items()}
    return slices.totals(slices.spread(kinds), counts).fillna(0)


def _slots_down_to(depth: int | None) -> Column:
    return F.when(F.col("served"), F.least("length", F.lit(depth)))
