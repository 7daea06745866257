"""The keyword arguments of `evaluate()`, which are also the `evaluate` section of a config."""

import datetime
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator, model_validator

from recmetrics_spark import limits
from recmetrics_spark.config.base import AnyCase, Name, OneOrMore, Section
from recmetrics_spark.metrics import parse_label
from recmetrics_spark.names import name_key
from recmetrics_spark.tables import OVERALL

MetricLabel = Annotated[Name, AfterValidator(lambda text: str(parse_label(text)))]
Reference = Literal["popular", "popular_unseen", "random", "ideal"]

COLD_START = "cold_start"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = r"([0-9]{1,9}(?:\.[0-9]+)?) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)"
_NOT_UNITS = ("model", "itemid", "items", "metric", "value", "rundate")


class Relevance(Section):
    """A SQL expression, which a config gives as plain text, or a column of events and their grades."""

    expression: Name | None = None
    column: Name = "event_type"
    grades: dict[str, float] | None = Field(None, min_length=1, max_length=limits.GRADES)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | cls) else {"expression": str(value)}

    @field_validator("grades", mode="before")
    @classmethod
    def _events_as_text(cls, grades: Any) -> Any:
        return {str(event): grade for event, grade in grades.items()} if isinstance(grades, Mapping) else grades

    @model_validator(mode="after")
    def _one_form(self) -> "Relevance":
        if (self.expression is None) == (self.grades is None):
            raise ValueError("give a SQL expression, or `column` and `grades`.")
        for event, grade in (self.grades or {}).items():
            if self.grades_by_key[name_key(event)] != grade:
                raise ValueError(f"the event {event!r} has two grades: case and spaces do not tell events apart.")
        return self

    @property
    def grades_by_key(self) -> dict[str, float]:
        return {name_key(event): grade for event, grade in (self.grades or {}).items()}


class Options(Section):
    metrics: OneOrMore[MetricLabel] | None = Field(None, min_length=1, max_length=limits.METRICS)
    unit: OneOrMore[Name] = Field(["user_id"], min_length=1, max_length=10)
    relevance: Relevance | None = None
    population: AnyCase[Literal["truth", "served", "matched"]] = "truth"
    first_position: int = Field(1, ge=0, le=1_000_000)
    attribution_window: datetime.timedelta | None = None
    popularity_filter: Name | None = None
    categories: OneOrMore[Name] | None = Field(None, min_length=1, max_length=1_000)
    segments: OneOrMore[Name] = Field([], max_length=limits.SEGMENTS)
    baseline: Name | None = None
    references: OneOrMore[AnyCase[Reference]] = []
    seed: int = Field(0, ge=0, lt=2**31)
    confidence: float = Field(0.95, gt=0, lt=1)
    max_bad_share: float = Field(0.01, ge=0, le=1)

    @field_validator("metrics", "references")
    @classmethod
    def _once_each(cls, values: list[str] | None) -> list[str] | None:
        return values and list(dict.fromkeys(values))

    @field_validator("unit", "segments", "categories")
    @classmethod
    def _columns_once_each(cls, names: list[str] | None) -> list[str] | None:
        known = {name_key(name): name for name in ("user_id", COLD_START)}
        return names and list({name_key(name): known.get(name_key(name), name) for name in names}.values())

    @field_validator("unit")
    @classmethod
    def _unit_is_no_other_column(cls, names: list[str]) -> list[str]:
        if taken := [name for name in names if name_key(name) in _NOT_UNITS]:
            raise ValueError(f"{taken[0]!r} cannot be a unit. Related-item lists use `source_item_id`.")
        return names

    @field_validator("segments")
    @classmethod
    def _segment_is_not_overall(cls, names: list[str]) -> list[str]:
        if OVERALL in names:
            raise ValueError(f"{OVERALL!r} names the overall rows, which are always there. Leave it out.")
        return names

    @field_validator("attribution_window", mode="before")
    @classmethod
    def _duration(cls, value: Any) -> datetime.timedelta | None:
        if parts := re.fullmatch(_DURATION, str(value).strip().lower()):
            seconds = float(parts[1]) * _SECONDS[parts[2][0]]
            value = datetime.timedelta(seconds=min(seconds, (limits.DAYS + 1) * _SECONDS["d"]))
        is_duration = isinstance(value, datetime.timedelta)
        if value is None or (is_duration and 0 < value.total_seconds() <= limits.DAYS * _SECONDS["d"]):
            return value
        raise ValueError(f"give a time with its unit, such as 90s, 30m, 12h or 7d, up to {limits.DAYS}d.")

    @model_validator(mode="after")
    def _references_were_never_shown(self) -> "Options":
        if self.references and self.attribution_window:
            raise ValueError(
                "`references` cannot go with `attribution_window`: no event can follow a list that was "
                "never shown. Leave one out."
            )
        return self
