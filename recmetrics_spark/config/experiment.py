"""The `experiment` section of a config: an A/B test, as it was planned."""

import datetime
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator, model_validator

from recmetrics_spark import limits
from recmetrics_spark.config import dates
from recmetrics_spark.config.base import Name, Section
from recmetrics_spark.config.list_dates import reads_several_dates
from recmetrics_spark.config.needs import missing_for
from recmetrics_spark.config.options import MetricLabel, Options
from recmetrics_spark.config.sources import Inputs
from recmetrics_spark.errors import quoted, suggestion

_Date = Annotated[datetime.date, BeforeValidator(dates.parse_date)]
_THIRDS = 0.0011  # three arms may have 0.333 each


class Experiment(Section):
    start: _Date
    end: _Date | None = None
    arms: dict[Name, Annotated[float, Field(gt=0)]] = Field(max_length=limits.MODELS)
    metric: MetricLabel
    guardrails: dict[MetricLabel, Annotated[float, Field(ge=0, lt=1)]] = {}
    planned_users: int = Field(10_000, gt=0, le=10**12)
    min_days: int = Field(7, ge=1, le=limits.DAYS)
    skip: list[_Date] = []

    @field_validator("skip", mode="before")
    @classmethod
    def _one_or_more(cls, skip: object) -> object:
        return [skip] if isinstance(skip, str | datetime.date) else skip or []

    @field_validator("arms")
    @classmethod
    def _shares_add_up(cls, arms: dict[str, float]) -> dict[str, float]:
        if len(arms) < 2:
            raise ValueError("give the baseline and at least one other model, such as {control: 0.5, treatment: 0.5}.")
        if abs(sum(arms.values()) - 1) > _THIRDS:
            raise ValueError(
                f"the shares add up to {sum(arms.values()):g}, not 1. Give each arm's share of the users in the test."
            )
        return arms

    @model_validator(mode="after")
    def _is_consistent(self) -> "Experiment":
        if self.end:
            dates.days_between(self.start, self.end)
        if self.metric in self.guardrails:
            raise ValueError(f"{self.metric} is both the `metric` and one of the `guardrails`. Keep one.")
        return self

    @property
    def metrics(self) -> list[str]:
        return [self.metric, *self.guardrails]

    def runs_on(self, date: datetime.date) -> bool:
        return self.start <= date <= (self.end or date)


def experiment_problems(experiment: Experiment, options: Options, inputs: Inputs, has_output: bool) -> list[str]:
    """What the rest of the config lacks for it."""
    problems, given = [], [name for name, _ in inputs.sources()]
    if reads_several_dates(inputs.recommendations, experiment.start):
        problems.append(
            "experiment: it adds up nights, so make `inputs.recommendations` read the lists of one date. "
            "A `filter` on times ends that date with < '{date+1}'."
        )
    if options.population != "served":
        problems.append("experiment: set `evaluate.population: served`, so that lists with no click count.")
    if not has_output:
        problems.append("experiment: it adds up stored nights, and so needs an `output`.")
    if options.baseline not in experiment.arms:
        problems.append(f"experiment: set `evaluate.baseline` to the control arm, one of {quoted(experiment.arms)}.")
    if unseen := [arm for arm in experiment.arms if arm in options.references]:
        problems.append(f"experiment.arms: {unseen[0]!r} is a reference, which no user saw. Name logged models.")
    elif shadows := [arm for arm in experiment.arms if arm not in (options.served_by or [arm])]:
        problems.append(f"experiment.arms: {shadows[0]!r} is a shadow, which no user saw. Add it to `served_by`.")
    elif all(source.model for source in inputs.recommendations):
        problems += unknown_arms(experiment.arms, [source.model or "" for source in inputs.recommendations])
    for label in experiment.metrics:
        key = f"experiment.{'metric' if label == experiment.metric else 'guardrails'}"
        metric = options.label(label).metric
        if not metric.per_unit or metric.better == "neither":
            problems.append(f"{key}: {label} cannot decide a test. Choose a per-unit metric with a better direction.")
        elif options.metrics is None:
            problems += [f"{key}: {each}" for each in missing_for(label, options, given)]
        elif label not in options.metrics:
            problems.append(f"{key}: {label} is not computed. Add it to evaluate.metrics.")
    return problems


def unknown_arms(arms: dict[str, float], models: list[str]) -> list[str]:
    return [
        f"experiment.arms: there is no model {quoted([arm])}. {suggestion(arm, models)}"
        for arm in arms
        if arm not in models
    ]
