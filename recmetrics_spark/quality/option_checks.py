"""Checks that the inputs have the columns and the models that the options call for."""

from recmetrics_spark.config.models import Models
from recmetrics_spark.config.options import SHUFFLED, Options
from recmetrics_spark.errors import TRY_INIT, ConfigError, InputError, quoted, suggestion
from recmetrics_spark.inputs.layout import Layout
from recmetrics_spark.metrics import Label
from recmetrics_spark.quality.findings import Findings


def columns(layout: Layout, labels: list[Label], options: Options) -> Findings:
    for segment in layout.segments:
        if not segment.sources:
            yield InputError(
                f"segments: there is no column `{segment.name}` in users, recommendations or interactions. {TRY_INIT}"
            )
    need_user = [str(label) for label in labels if "user" in label.needs]
    need_user += [segment.name for segment in layout.segments if {"users", "history"} & set(segment.sources)]
    need_user += [name for name in options.references if name == "popular_unseen"]
    need_user += ["exclude_seen"] * options.exclude_seen
    if need_user and not layout.has_user:
        yield InputError(f"{need_user[0]} needs to know each list's user. Add `user_id` to the recommendations.")


def missing_categories(label: Label) -> InputError:
    return InputError(
        f"{label} needs categories, but the catalog has no column `categories`, `genres` or `genre`. "
        "Name the columns with `categories`; embeddings need diversity(distance=cosine)."
    )


def named_models(models: Models) -> Findings:
    if taken := sorted(set(models.logged) & set(models.references)):
        yield ConfigError(f"references: a model is already called {taken[0]!r}. Rename it, or drop the reference.")
    for name in models.served_by:
        if name not in models.logged:
            yield InputError(f"served_by: there is no logged model {name!r}. {suggestion(name, models.logged)}")
    if SHUFFLED in models.references and models.logged[1:] and models.baseline in (None, *models.references):
        yield ConfigError(f"references: {SHUFFLED} needs a `baseline` that is one of {quoted(models.logged)}.")
    if models.baseline is not None and models.baseline not in models.all:
        yield InputError(f"baseline: there is no model {models.baseline!r}. {suggestion(models.baseline, models.all)}")
