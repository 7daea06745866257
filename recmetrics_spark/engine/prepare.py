"""Gives every input the engine's columns, and counts its rows. `input_checks` then judges the counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.config.base import config_error
from recmetrics_spark.config.experiment import Experiment
from recmetrics_spark.config.models import Models, models_of
from recmetrics_spark.config.needs import chosen_labels, missing_options
from recmetrics_spark.config.options import Options
from recmetrics_spark.config.selection import Selection
from recmetrics_spark.config.user_metrics import UserMetrics
from recmetrics_spark.engine.checks.census import good_input, take_census
from recmetrics_spark.engine.checks.ids import survey_ids
from recmetrics_spark.errors import UserError
from recmetrics_spark.experiment.night.inputs import typed_assignments, typed_outcomes
from recmetrics_spark.inputs.layout import Frames, Layout, layout_of
from recmetrics_spark.inputs.roles.catalog import category_fields, typed_catalog
from recmetrics_spark.inputs.roles.history import typed_history, typed_users
from recmetrics_spark.inputs.roles.interactions import typed_interactions
from recmetrics_spark.inputs.roles.recommendations import typed_recommendations
from recmetrics_spark.inputs.roles.typed_rows import TypedRows
from recmetrics_spark.metrics import Label
from recmetrics_spark.names import spelt_as_in
from recmetrics_spark.quality import (
    event_checks,
    option_checks,
)
from recmetrics_spark.quality.census import Census
from recmetrics_spark.quality.findings import Findings, refusals, stop_if_refused
from recmetrics_spark.spark.partitions import partition_count


@dataclass(frozen=True)
class JobNeeds:
    """What the job needs beyond the options."""

    metrics: Sequence[str] = ()
    # More models to compare with.
    baselines: Sequence[str] = ()
    is_stored: bool = False
    # The test that runs on this date, and the user metrics that the night stores for it, also before its start.
    experiment: Experiment | None = None
    user_metrics: UserMetrics = field(default_factory=dict)
    # Once a test has begun, a launch can take any arm out of the logs, even the baseline.
    arms_may_leave: bool = False
    # The metrics whose changes may have to be explained.
    watched: Sequence[str] = ()


@dataclass(frozen=True)
class Prepared:
    """What the pipeline hands out to the stages, each of which takes only what it needs."""

    options: Options
    layout: Layout
    models: Models
    selection: Selection
    # The models that the others are compared with; only None if there is none.
    baselines: list[str | None]
    parts: list[TypedRows]
    census: Census
    # The good rows of each input that is given.
    rows: dict[str, DataFrame]
    partitions: int
    # One table is both the recommendations and the interactions.
    is_one_table: bool
    # As in `Frames`.
    neighbours: list[TypedRows]
    earlier_events: DataFrame | None

    @property
    def events_have_owners(self) -> bool:
        is_one_models_table = self.is_one_table and not self.models.logged[1:]
        return bool(self.census.values("interactions", "owner")) and not is_one_models_table

    @property
    def owner_names(self) -> dict[str, str]:
        return event_checks.owner_names(self.census, self.models.logged) if self.events_have_owners else {}

    @property
    def truth_differs_by_model(self) -> bool:
        return self.events_have_owners or bool(self.options.attribution_window)

    @property
    def judged_on_every_unit(self) -> list[str]:
        """The models that can score 0 on a unit for which only others have a list. Not so the arms of a test."""
        models = self.models
        is_offline = self.options.judged_population == "truth" or models.like_served != models.all
        return models.all if is_offline and models.all[1:] else []

    @property
    def knows_users(self) -> bool:
        return "history" in self.rows and self.layout.has_user


def prepare(frames: Frames, options: Options, job_needs: JobNeeds) -> tuple[Prepared, list[UserError]]:
    """Also the problems with the inputs' columns. It raises only if the rows cannot even be counted."""
    layout = layout_of(frames, options)
    available = _available(frames, layout, options)
    teams = job_needs.experiment.interleaving if job_needs.experiment else None
    selection = Selection(
        chosen_labels(options, available, job_needs.metrics), job_needs.user_metrics, teams, job_needs.is_stored
    )
    problems = refusals(_needs(selection.labels, available, layout, options))
    features = available & {_feature(label, available) for label in selection.labels if "categories" in label.needs}
    try:
        parts = _typed(frames, replace(layout, odd_ids=frozenset()), options, selection, features)
        ids = survey_ids(parts)
        if odd := frozenset((each.input, each.column) for each in ids if each.odd and not each.is_segment):
            parts = _typed(frames, replace(layout, odd_ids=odd), options, selection, features)
        categories = _categories_in_text(frames, options) if "categories" in features else {}
        has_timed_history = any(part.input == "history" and "time" in part.frame.columns for part in parts)
        census = take_census(parts, ids, categories, has_timed_history or bool(options.attribution_window))
    except UserError as problem:
        stop_if_refused([*problems, problem])
    problems += [problem for part in parts for problem in part.problems]

    models = models_of(census.models, options, job_needs.arms_may_leave)
    wanted = dict.fromkeys([models.baseline, *(spelt_as_in(models.all, name) for name in job_needs.baselines)])
    (_, first_log), *other_logs = frames.recommendations
    are_arrays = all(part.arrays for part in parts if part.input == "recommendations")
    inputs = Prepared(
        options,
        layout,
        models,
        selection,
        baselines=[name for name in wanted if name in models.all] or [None],
        parts=parts,
        census=census,
        rows={name: good_input(name, parts, census) for name in census.inputs},
        partitions=partition_count(first_log.sparkSession, max(map(census.rows, census.inputs)), are_arrays),
        is_one_table=first_log is frames.interactions
        and not other_logs
        and "entries" not in parts[0].frame.columns
        and not options.attribution_window,
        neighbours=_typed_neighbours(frames, layout, options),
        earlier_events=frames.earlier_events and typed_interactions(frames.earlier_events, layout, options, []).frame,
    )
    return inputs, problems


def _available(frames: Frames, layout: Layout, options: Options) -> frozenset[str]:
    """The needs of metrics that the inputs can meet."""
    found = {"truth"}
    if frames.history is not None:
        found |= {"history", "popularity", "catalog"}
        found |= {"user", "taste"} if layout.has_user else set()
    for fields in frames.fields("catalog"):
        found.add("catalog")
        found |= {"categories"} if category_fields(fields, options) else set()
        found |= {"embedding"} if fields.get("embedding") else set()
    return frozenset(found)


def _feature(label: Label, available: frozenset[str]) -> str:
    return "embedding" if "embedding" in available & label.needs else "categories"


def _needs(labels: list[Label], available: frozenset[str], layout: Layout, options: Options) -> Findings:
    if problems := missing_options(options, map(str, labels)):  # a gate can bring a metric of its own
        yield config_error(problems)
    lacking = [label for label in labels if "categories" in label.needs and _feature(label, available) not in available]
    yield from map(option_checks.missing_categories, lacking[:1])
    yield from option_checks.columns(layout, labels, options)


def _typed(
    frames: Frames, layout: Layout, options: Options, selection: Selection, features: frozenset[str]
) -> list[TypedRows]:
    labels = selection.labels
    typers: dict[str, Callable[[DataFrame], TypedRows]] = {
        "interactions": lambda frame: typed_interactions(frame, layout, options, labels),
        "history": lambda frame: typed_history(frame, layout, options),
        "catalog": lambda frame: typed_catalog(frame, layout, options, features, labels),
        "assignments": lambda frame: typed_assignments(frame, layout),
        "outcomes": lambda frame: typed_outcomes(frame, layout, selection.user_metrics),
    }
    if layout.attributes("users"):
        typers["users"] = lambda frame: typed_users(frame, layout)
    parts = [typed_recommendations(model, frame, layout, options, selection) for model, frame in frames.recommendations]
    return parts + [typer(frame) for name, typer in typers.items() if (frame := getattr(frames, name)) is not None]


def _typed_neighbours(frames: Frames, layout: Layout, options: Options) -> list[TypedRows]:
    """Their own nights count and check their rows, so here every id is mended unasked."""
    layout = replace(layout, segments=[])
    return [typed_recommendations(model, frame, layout, options, Selection([])) for model, frame in frames.neighbours]


def _categories_in_text(frames: Frames, options: Options) -> dict[str, DataFrame]:
    assert frames.catalog is not None
    return {
        field.name: frames.catalog.select(F.substring(field.sql, 1, 1000).alias("text")).dropna()
        for field in category_fields(frames.fields("catalog")[0], options)
        if field.is_text and field.separator == "|"
    }
