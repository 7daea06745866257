"""Checks that only a test needs."""

from collections.abc import Collection

from recmetrics_spark.config.experiment import Interleaving
from recmetrics_spark.errors import InputError, quoted, suggestion
from recmetrics_spark.inputs.layout import Frames, Layout
from recmetrics_spark.inputs.roles.teams import HAS_SIDE
from recmetrics_spark.inputs.values.times import MICROS
from recmetrics_spark.names import spellings
from recmetrics_spark.quality.census import Census
from recmetrics_spark.quality.findings import Findings

_HOUR = 3600 * MICROS
_HOURS_OF_THE_LONGEST_DATE = 25


def users(census: Census, layout: Layout, is_running: bool) -> Findings:
    needs_users = (is_running and layout.has_user) or {"assignments", "outcomes"} & set(census.inputs)
    if needs_users and not layout.lists_name_user:
        yield InputError(
            "experiment: a test counts users, and by the other inputs alone an arm with more clicks would seem to "
            "have more. Add `user_id` to the recommendations."
        )


def assignments(census: Census, arms: Collection[str]) -> Findings:
    models = set(census.values("assignments", "owner"))
    if models and not any(name in models for arm in arms for name in spellings(arm)):
        yield InputError(
            f"assignments: `model` has {quoted(sorted(models))}, and none of the arms {quoted(arms)}. "
            "Give the arms' names with `select`, or pick another column with `columns`."
        )


def outcomes(census: Census) -> Findings:
    """A few rows may come late, so the earliest and the latest twentieth do not count."""
    timed = [group for group in census.groups_of("outcomes") if None not in group["usual_times"]]
    if timed:
        first, last = max(timed, key=lambda group: group["rows"])["usual_times"]
        if (hours := (last - first) / _HOUR) > _HOURS_OF_THE_LONGEST_DATE:
            yield InputError(
                f"outcomes: their `timestamp` spans over {hours:,.0f} hours, so other nights would count them again. "
                "Give `inputs.outcomes` a `filter` such as timestamp >= '{date}' and timestamp < '{date+1}'."
            )


def teams(frames: Frames, census: Census, plan: Interleaving) -> Findings:
    """For the first night. Later, a log with no teams is a launch or a broken night, and keeps its other results."""
    logs = frames.fields("recommendations")
    if not any(fields.get(plan.column) for fields in logs):
        near = suggestion(plan.column, logs[0].names)
        yield InputError(f"experiment.interleaving: recommendations have no column `{plan.column}`. {near}")
    elif not any(census.total("recommendations", name) for name in HAS_SIDE.values()):
        yield InputError(
            f"experiment.interleaving: no item has the team {plan.baseline!r} or {plan.challenger!r} in "
            f"`{plan.column}`. Name the teams as the log does, or move `start`."
        )
