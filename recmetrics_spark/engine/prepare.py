"""Gives every input the engine's columns, refuses what cannot be evaluated, and plans the rest."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from pyspark.sql import DataFrame

from recmetrics_spark.config.base import config_error
from recmetrics_spark.config.needs import chosen_labels, missing_options
from recmetrics_spark.config.options import SHUFFLED, Options
from recmetrics_spark.engine.plan import Plan, partition_count
from recmetrics_spark.errors import ConfigError, InputError, quoted, suggestion
from recmetrics_spark.inputs.catalog import category_fields, typed_catalog, warn_of_joined_categories
from recmetrics_spark.inputs.history import typed_history, typed_users
from recmetrics_spark.inputs.interactions import typed_interactions
from recmetrics_spark.inputs.layout import Frames, Layout, layout_of
from recmetrics_spark.inputs.recommendations import has_other_requests, typed_recommendations
from recmetrics_spark.inputs.typed_rows import TypedRows
from recmetrics_spark.metrics import Label
from recmetrics_spark.names import spelt_as_in
from recmetrics_spark.quality import custom_checks, fairness, id_checks, row_checks
from recmetrics_spark.quality.findings import Findings
from recmetrics_spark.quality.foresight import foresee
from recmetrics_spark.quality.row_counts import RowCounts, count_rows


@dataclass(frozen=True)
class Prepared:
    plan: Plan
    row_counts: RowCounts
    events: DataFrame

    def good(self, input_name: str) -> DataFrame | None:
        """The good rows of an input, if it is given."""
        return self.row_counts.good_rows(input_name) if self.row_counts.parts_of(input_name) else None


def prepare(
    frames: Frames, options: Options, also: Iterable[str], findings: Findings, arms_may_leave: bool = False
) -> Prepared:
    """`also` holds metrics to compute beside those of the options."""
    layout = layout_of(frames, options, findings)
    available = _available(frames, layout, options)
    labels = chosen_labels(options, available, also)
    with findings.noting():
        _check_needs(labels, available, layout, options)
    features = frozenset(_feature(label, available) for label in labels if "categories" in label.needs) & available
    with findings.noting():
        parts = _typed(frames, layout, options, labels, features, findings)
        has_timed_history = any(part.input == "history" and "time" in part.columns for part in parts)
        row_counts = count_rows(parts, layout, timed=has_timed_history or bool(options.attribution_window))
        if options.baseline:
            options = options.model_copy(update={"baseline": spelt_as_in(row_counts.models, options.baseline)})
        options = options.model_copy(
            update={"served_by": [spelt_as_in(row_counts.models, n) for n in options.served_by]}
        )
        checked = options
        if arms_may_leave and options.baseline not in row_counts.models:
            # The night goes on with no comparisons, and with no lists to shuffle.
            options = options.model_copy(update={"references": [n for n in options.references if n != SHUFFLED]})
            checked = options.model_copy(update={"baseline": None})
        if arms_may_leave and (serving := [name for name in options.served_by if name in row_counts.models]):
            options, checked = (each.model_copy(update={"served_by": serving}) for each in (options, checked))
        _check(row_counts, layout, checked, labels, findings)
    findings.stop_if_refused()

    lists = row_counts.parts_of("recommendations")
    plan = Plan(
        options,
        layout,
        labels,
        [*row_counts.models, *options.references],
        available,
        partitions=partition_count(frames.interactions.sparkSession, max(map(row_counts.rows, row_counts.inputs))),
        is_one_table=lists[0].has_events,
        has_item_rows=bool(options.built_references) or not all(part.array for part in lists),
        mean_list_length=row_counts.mean_list_length,
        has_bad_entries=any(part.array and not row_counts.has_plain_entries(part) for part in row_counts.parts),
        checks_requests=any(has_other_requests(fields, layout) for fields in frames.fields("recommendations")),
        events_have_owners=fairness.events_have_owners(row_counts, options.served_by or row_counts.models, findings),
    )
    return Prepared(plan, row_counts, row_counts.good_rows("interactions"))


def _typed(
    frames: Frames, layout: Layout, options: Options, labels: list[Label], features: frozenset[str], findings: Findings
) -> list[TypedRows]:
    lists = [
        typed_recommendations(model, frame, layout, options, labels, findings)
        for model, frame in frames.recommendations
    ]
    events = typed_interactions(frames.interactions, layout, options, labels, findings)
    is_one_table = frames.recommendations[0][1] is frames.interactions and not lists[1:]
    if is_one_table and not lists[0].array and not options.attribution_window:
        lists = [lists[0].with_events(events)]
    parts = [*lists, events]
    if frames.history is not None:
        with findings.noting():
            parts.append(typed_history(frames.history, layout, options, findings))
    if frames.catalog is not None:
        with findings.noting():
            parts.append(typed_catalog(frames.catalog, layout, options, features, labels, findings))
            if "categories" in features:
                warn_of_joined_categories(frames.catalog, options, findings)
    if frames.users is not None and layout.attributes("users"):
        parts.append(typed_users(frames.users, layout, findings))
    return parts


def _check(row_counts: RowCounts, layout: Layout, options: Options, labels: list[Label], findings: Findings) -> None:
    has_all_columns = not findings.is_refused
    row_checks.check_bad_rows(row_counts, options, findings)
    has_good_rows = has_all_columns and not findings.is_refused
    result_rows = (len(row_counts.models) + len(options.references)) * len(labels)
    checks = [
        partial(_check_models, row_counts, options),
        partial(row_checks.check_lost_values, row_counts, options, findings),
        partial(row_checks.check_segment_sizes, row_counts, layout, result_rows),
    ]
    if has_all_columns:
        checks.append(partial(custom_checks.check_custom_sql, row_counts, labels, findings))
    if has_good_rows:
        checks.append(partial(id_checks.check_ids, row_counts, layout, findings))
        checks.append(partial(row_checks.check_values, row_counts, labels, options, findings))
    for check in checks:
        with findings.noting():
            check()
    if findings.is_refused:
        foresee(row_counts, layout, options, any(label.metric.over != "served" for label in labels), findings)


def _available(frames: Frames, layout: Layout, options: Options) -> frozenset[str]:
    found = {"truth"}
    if frames.history is not None:
        found |= {"history", "popularity", "catalog"} | ({"user", "taste"} if layout.has_user else set())
    for fields in frames.fields("catalog"):
        found.add("catalog")
        found |= {"categories"} if category_fields(fields, options) else set()
        found |= {"embedding"} if fields.get("embedding") else set()
    return frozenset(found)


def _feature(label: Label, available: frozenset[str]) -> str:
    return "embedding" if "embedding" in available & label.needs else "categories"


def _check_needs(labels: list[Label], available: frozenset[str], layout: Layout, options: Options) -> None:
    if problems := missing_options(options, map(str, labels)):  # a gate can bring a metric of its own
        raise config_error(problems)
    for label in labels:
        if "categories" in label.needs and _feature(label, available) not in available:
            raise InputError(
                f"{label} needs categories, but the catalog has no column `categories`, `genres` or `genre`. "
                "Name the columns with `categories`; embeddings need diversity(distance=cosine)."
            )
    need_user = [str(label) for label in labels if "user" in label.needs]
    need_user += [segment.name for segment in layout.segments if {"users", "history"} & set(segment.sources)]
    need_user += [name for name in options.references if name == "popular_unseen"]
    need_user += ["exclude_seen"] * options.exclude_seen
    if need_user and not layout.has_user:
        raise InputError(f"{need_user[0]} needs to know each list's user. Add `user_id` to the recommendations.")


def _check_models(row_counts: RowCounts, options: Options) -> None:
    if taken := sorted(set(row_counts.models) & set(options.references)):
        raise ConfigError(f"references: a model is already called {taken[0]!r}. Rename it, or drop the reference.")
    for name in options.served_by:
        if name not in row_counts.models:
            raise InputError(f"served_by: there is no logged model {name!r}. {suggestion(name, row_counts.models)}")
    if SHUFFLED in options.references and row_counts.models[1:] and options.baseline in (None, *options.references):
        raise ConfigError(f"references: {SHUFFLED} needs a `baseline` that is one of {quoted(row_counts.models)}.")
    models = [*row_counts.models, *options.references]
    if options.baseline is not None and options.baseline not in models:
        raise InputError(f"baseline: there is no model {options.baseline!r}. {suggestion(options.baseline, models)}")
