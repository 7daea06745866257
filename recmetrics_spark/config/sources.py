"""The `inputs` section of a config: where each input is and how to read it."""

import datetime
import os
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from recmetrics_spark import limits
from recmetrics_spark.config import dates
from recmetrics_spark.config.base import AnyCase, Name, OneOrMore, Section
from recmetrics_spark.config.kinds import Kind


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Location = Annotated[Name, BeforeValidator(_path_as_text)]
_Dated = Annotated[Name, AfterValidator(dates.check_placeholders)]
_DatedPath = Annotated[Location, AfterValidator(lambda text: dates.check_placeholders(text, ranges=1))]
_OptionValue = Annotated[str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)]


class Source(Section):
    main_key = "path"
    path: OneOrMore[_DatedPath] = []
    table: _Dated | None = None
    format: AnyCase[Name] | None = None
    options: dict[str, _OptionValue] = {}
    names: list[Name] | None = None
    select: OneOrMore[_Dated] = []
    columns: dict[Name, Name] = {}
    filter: _Dated | None = None
    types: dict[Name, AnyCase[Kind]] = {}
    epoch_unit: AnyCase[Literal["s", "ms", "us", "ns"]] = "s"
    time_format: Name | None = None
    decimal: Literal[".", ","] = "."
    list_separator: str = Field("|", min_length=1, max_length=20)

    @field_validator("time_format")
    @classmethod
    def _has_a_month(cls, pattern: str | None) -> str | None:
        letters = set(re.sub("'[^']*'", "", pattern or ""))
        if {"d", "m"} <= letters and not letters & {"M", "L"}:
            raise ValueError("mm is the minute, so every date would fall in January. Write the month as MM.")
        return pattern

    @model_validator(mode="after")
    def _one_place(self) -> "Source":
        if bool(self.path) == bool(self.table):
            raise ValueError("give either `path` or `table`.")
        return self

    @property
    def needs_date(self) -> bool:
        texts = [*self.path, *self.select, *self.options.values(), self.table or "", self.filter or ""]
        return any(map(dates.has_placeholder, texts))

    def on(self, date: datetime.date) -> "Source":
        """This source with its placeholders filled in."""

        def one(text: str | None) -> str | None:
            return text and dates.fill(text, date)[0]

        filled = {
            "path": list(dict.fromkeys(path for pattern in self.path for path in dates.fill(pattern, date))),
            "table": one(self.table),
            "filter": one(self.filter),
            "select": [one(expression) for expression in self.select],
            "options": {key: one(value) for key, value in self.options.items()},
        }
        return self.model_copy(update={key: value for key, value in filled.items() if value})


class Renames(Section):
    """The argument `columns` of `evaluate()`."""

    columns: dict[Name, Name]


class ModelSource(Source):
    model: Name | None = None
    order: OneOrMore[Name] = Field([], max_length=10)


class Inputs(Section):
    recommendations: OneOrMore[ModelSource] = Field(min_length=1, max_length=limits.SOURCES)
    interactions: Source
    history: Source | None = None
    catalog: Source | None = None
    users: Source | None = None
    assignments: Source | None = None
    outcomes: Source | None = None

    @field_validator("recommendations")
    @classmethod
    def _few_models(cls, sources: list[ModelSource]) -> list[ModelSource]:
        limits.check_models(len({source.model for source in sources}))
        return sources

    def sources(self) -> list[tuple[str, Source]]:
        """Each given source with the name of its input."""
        single = [(name, source) for name, source in self if isinstance(source, Source)]
        return [*(("recommendations", source) for source in self.recommendations), *single]

    def on(self, date: datetime.date) -> "Inputs":
        filled: dict[str, Any] = {name: source.on(date) for name, source in self.sources()}
        filled["recommendations"] = [source.on(date) for source in self.recommendations]
        return self.model_copy(update=filled)
