"""A whole job config, and the checks that span its sections."""

import datetime
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from recmetrics_spark import limits
from recmetrics_spark.config import dates
from recmetrics_spark.config.base import AnyCase, Name, OneOrMore, Section, config_error, problems_of
from recmetrics_spark.config.dated_sql import bad_placeholders, dated_options, with_dates
from recmetrics_spark.config.experiment import Experiment, experiment_problems
from recmetrics_spark.config.needs import missing_for, missing_inputs
from recmetrics_spark.config.notify import UrlPlaces
from recmetrics_spark.config.options import MetricLabel, Options, knowing_metrics_of, label_while_validating
from recmetrics_spark.config.secrets import redacted
from recmetrics_spark.config.sources import Inputs, Location
from recmetrics_spark.errors import ConfigError, suggestion
from recmetrics_spark.names import matching
from recmetrics_spark.tables import OVERALL

RULES = ("min", "max", "min_n", "max_drop", "max_rise", "max_z", "not_worse_than")
DRIFT_RULES = ("max_drop", "max_rise", "max_z")
FEWEST_EARLIER_DATES = 3
# Of a long lookback, the latest dates whose every segment is read to explain a change.
DETAILED_DATES = 28


class Gate(Section):
    metric: MetricLabel
    model: Name | None = None
    segment: Name = OVERALL
    segment_value: Name | None = None
    min: float | None = None
    max: float | None = None
    min_n: int | None = Field(None, ge=0)
    max_drop: float | None = Field(None, ge=0, lt=1)
    max_rise: float | None = Field(None, ge=0)
    lookback: int | None = Field(None, ge=FEWEST_EARLIER_DATES, le=limits.DAYS)
    not_worse_than: Name | None = None
    margin: float | None = Field(None, ge=0, lt=1)
    severity: AnyCase[Literal["fail", "warn"]] = "fail"
    max_z: float | None = Field(None, gt=0)
    same_weekday: bool | None = None
    since: Annotated[datetime.date, BeforeValidator(dates.parse_date)] | None = None

    @property
    def rules(self) -> list[str]:
        return [rule for rule in RULES if getattr(self, rule) is not None]

    @property
    def drift_rules(self) -> list[str]:
        return [rule for rule in self.rules if rule in DRIFT_RULES]

    @model_validator(mode="after")
    def _can_be_checked(self) -> "Gate":
        metric = (label := label_while_validating(self.metric)) and label.metric
        if not self.rules:
            raise ValueError(f"give at least one rule: {', '.join(RULES)}.")
        if (self.same_weekday or self.since) and not self.drift_rules:
            key = "since" if self.since else "same_weekday"
            raise ValueError(f"`{key}` needs a rule that looks back: {', '.join(DRIFT_RULES)}.")
        if self.segment_value not in (None, OVERALL) and self.segment == OVERALL:
            raise ValueError("`segment_value` needs `segment`, the column that holds it.")
        if self.not_worse_than and metric and (not metric.per_unit or metric.better == "neither"):
            raise ValueError(f"`not_worse_than` cannot test {metric.name}. Use `min` or `max`.")
        if self.margin is not None and not self.not_worse_than:
            raise ValueError("`margin` needs `not_worse_than`, the model to compare with.")
        if self.not_worse_than and self.not_worse_than == self.model:
            raise ValueError("`not_worse_than` must name another model.")
        return self


_DatabaseName = Annotated[str, StringConstraints(pattern=r"^[\w-]+(\.[\w-]+)?$")]


class Output(Section):
    main_key = "path"
    path: Location
    database: _DatabaseName | None = None
    table_format: Annotated[str, StringConstraints(pattern=r"^\w+$", to_lower=True)] = "parquet"
    scratch_database: _DatabaseName | None = None
    mlflow: Name | None = None
    replace: bool = False

    @model_validator(mode="after")
    def _one_folder_for_all_dates(self) -> "Output":
        if found := re.search(r"\$?\{+[^{}]*\}+|\{ *date", self.path):
            raise ValueError(
                f"leave {found[0]} out of `path`: it is not filled in, and results are kept by date inside it."
            )
        return self

    @model_validator(mode="after")
    def _on_a_store_that_works(self) -> "Output":
        # pyarrow knows nothing of Spark's credentials for Azure, and cannot move a file in most kinds of account.
        if found := re.match(r"(?i)(abfss?|wasbs?|adl)://", self.path):
            raise ValueError(
                f"results cannot be stored under {found[0]}. Use a Databricks volume (/Volumes/...), or a folder "
                "that is mounted on the driver and the executors."
            )
        return self


class JobConfig(Section):
    title: Name | None = None
    inputs: Inputs
    evaluate: Options = Options()
    gates: OneOrMore[Gate] = Field([], max_length=limits.GATES)
    output: Output | None = None
    experiment: Experiment | None = None
    notify: UrlPlaces = []

    @property
    def uses_catalog(self) -> bool:
        return any(source.table for _, source in self.inputs.sources()) or bool(self.output and self.output.database)

    @model_validator(mode="wrap")
    @classmethod
    def _with_custom_metrics(cls, values: Any, validate: Callable[[Any], "JobConfig"]) -> "JobConfig":
        with knowing_metrics_of(values.get("evaluate") if isinstance(values, Mapping) else None):
            return validate(values)

    @property
    def scratch_database(self) -> str | None:
        return self.output.scratch_database if self.output else None

    def run_date(self, given: str | datetime.date | None) -> datetime.date:
        if given is not None:
            return dates.parse_date(given)
        dated = [f"inputs.{name}" for name, source in self.inputs.sources() if source.needs_date]
        dated += [f"evaluate.{key}" for key in dated_options(self.evaluate)]
        if dated:
            raise ConfigError(f"{dated[0]} has a {{date}} to fill in. Give the date, as in --date {dates.today()}.")
        return dates.today()

    def on(self, date: datetime.date) -> "JobConfig":
        """This config with its placeholders filled in, and only the inputs that the night reads."""
        plan, inputs = self.experiment, self.inputs
        of_the_test = {
            "assignments": inputs.assignments if plan and plan.arms and plan.runs_on(date) else None,
            "outcomes": (inputs.outcomes or inputs.interactions) if plan and plan.user_metrics_on(date) else None,
        }
        inputs = inputs.model_copy(update=of_the_test).on(date)
        return self.model_copy(update={"inputs": inputs, "evaluate": with_dates(self.evaluate, date)})

    def as_stored(self, date: datetime.date) -> dict[str, Any]:
        """What a manifest keeps of it."""
        return redacted(self.on(date).model_dump(mode="json", exclude_none=True))


def job_config(values: Mapping[str, Any]) -> JobConfig:
    """The validated config, or a ConfigError with all its problems."""
    try:
        config = JobConfig.model_validate(values)
    except ValidationError as error:
        raise config_error(problems_of(error, JobConfig) + _problems_beside_errors(values)) from None
    given = [name for name, _ in config.inputs.sources()]
    problems = _problems_across_sections(config.evaluate, given, config.gates) + _unknown_baseline(config)
    if config.experiment:
        problems += experiment_problems(config.experiment, config.evaluate, config.inputs, bool(config.output))
    if problems:
        raise config_error(problems)
    return config


def _problems_beside_errors(values: Mapping[str, Any]) -> list[str]:
    """What can still be said across sections when some other part is invalid."""
    try:
        options = Options.model_validate(values.get("evaluate", {}))
    except ValidationError:
        return []
    inputs = values.get("inputs")
    return _problems_across_sections(options, list(inputs) if isinstance(inputs, Mapping) else [], [])


def _problems_across_sections(options: Options, given: list[str], gates: list[Gate]) -> list[str]:
    problems = [f"evaluate.{problem}" for problem in missing_inputs(options, given) + bad_placeholders(options)]
    for number, gate in enumerate(gates):
        if options.metrics is None:
            problems += [f"gates[{number}].metric: {each}" for each in missing_for(gate.metric, options, given)]
        elif gate.metric not in options.metrics:
            problems.append(f"gates[{number}].metric: {gate.metric} is not computed. Add it to evaluate.metrics.")
        if gate.segment != OVERALL and not matching(gate.segment, options.segments):
            problems.append(f"gates[{number}].segment: add {gate.segment!r} to evaluate.segments.")
    return problems


def _unknown_baseline(config: JobConfig) -> list[str]:
    baseline = config.evaluate.baseline
    models = [source.model for source in config.inputs.recommendations if source.model]
    known = [*models, *config.evaluate.references]
    if baseline is None or baseline in known or len(models) < len(config.inputs.recommendations):
        return []
    return [f"evaluate.baseline: there is no model {baseline!r}. {suggestion(baseline, known)}"]
