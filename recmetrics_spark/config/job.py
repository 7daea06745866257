"""A whole job config, and the checks that span its sections."""

import datetime
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, ValidationError, model_validator

from recmetrics_spark import limits
from recmetrics_spark.config import dates
from recmetrics_spark.config.base import AnyCase, Name, OneOrMore, Section, config_error, problems_of
from recmetrics_spark.config.needs import missing_inputs
from recmetrics_spark.config.options import MetricLabel, Options
from recmetrics_spark.config.sources import Inputs, Location
from recmetrics_spark.errors import ConfigError, suggestion
from recmetrics_spark.metrics import parse_label
from recmetrics_spark.names import matching
from recmetrics_spark.tables import OVERALL

RULES = ("min", "max", "min_n", "max_drop", "max_rise", "not_worse_than")
FEWEST_EARLIER_DATES = 3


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
    lookback: int = Field(7, ge=FEWEST_EARLIER_DATES, le=limits.DAYS)
    not_worse_than: Name | None = None
    severity: AnyCase[Literal["fail", "warn"]] = "fail"

    @property
    def rules(self) -> list[str]:
        return [rule for rule in RULES if getattr(self, rule) is not None]

    @model_validator(mode="after")
    def _can_be_checked(self) -> "Gate":
        metric = parse_label(self.metric).metric
        if not self.rules:
            raise ValueError(f"give at least one rule: {', '.join(RULES)}.")
        if self.segment_value not in (None, OVERALL) and self.segment == OVERALL:
            raise ValueError("`segment_value` needs `segment`, the column that holds it.")
        if self.not_worse_than and (not metric.per_unit or metric.better == "neither"):
            raise ValueError(f"`not_worse_than` cannot test {metric.name}. Use `min` or `max`.")
        if self.not_worse_than and self.not_worse_than == self.model:
            raise ValueError("`not_worse_than` must name another model.")
        return self


class Output(Section):
    path: Location
    database: Annotated[str, StringConstraints(pattern=r"^[\w-]+(\.[\w-]+)?$")] | None = None
    table_format: Annotated[str, StringConstraints(pattern=r"^\w+$", to_lower=True)] = "parquet"

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | cls) else {"path": value}

    @model_validator(mode="after")
    def _one_folder_for_all_dates(self) -> "Output":
        if re.search(r"\{ *date", self.path):
            raise ValueError("leave {date} out of `path`: results are kept by date inside it.")
        return self


class JobConfig(Section):
    title: Name | None = None
    inputs: Inputs
    evaluate: Options = Options()
    gates: OneOrMore[Gate] = Field([], max_length=limits.GATES)
    output: Output | None = None

    def run_date(self, given: str | datetime.date | None) -> datetime.date:
        if given is not None:
            return dates.parse_date(given)
        for name, source in self.inputs.sources():
            if source.needs_date:
                raise ConfigError(
                    f"inputs.{name} has a {{date}} to fill in. Give the date, as in --date {dates.today()}."
                )
        return dates.today()


def job_config(values: Mapping[str, Any]) -> JobConfig:
    """The validated config, or a ConfigError with all its problems."""
    try:
        config = JobConfig.model_validate(values)
    except ValidationError as error:
        raise config_error(problems_of(error, JobConfig) + _problems_beside_errors(values)) from None
    given = [name for name, _ in config.inputs.sources()]
    if problems := _problems_across_sections(config.evaluate, given, config.gates) + _unknown_baseline(config):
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
    problems = [f"evaluate.{problem}" for problem in missing_inputs(options, given)]
    for number, gate in enumerate(gates):
        if options.metrics is None:
            needs = missing_inputs(Options(metrics=[gate.metric]), given)
            problems += [f"gates[{number}].{problem.replace('metrics:', 'metric:', 1)}" for problem in needs]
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
