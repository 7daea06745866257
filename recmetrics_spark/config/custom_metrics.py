"""The option `custom_metrics`."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from recmetrics_spark.config.base import AnyCase, Name, Section, T
from recmetrics_spark.metrics import Metric
from recmetrics_spark.metrics.custom import custom_metric


class CustomMetric(Section):
    main_key = "sql"
    sql: Name = Field(max_length=10_000)
    per: Name | None = Field(None, max_length=10_000)
    about: Name | None = Field(None, max_length=1_000)
    better: AnyCase[Literal["higher", "lower", "neither"]] = "higher"
    over: AnyCase[Literal["served", "population"]] = "served"


def as_metrics(custom: Mapping[str, CustomMetric]) -> dict[str, Metric]:
    return {name: custom_metric(name, **each.model_dump()) for name, each in custom.items()}


def by_plain_name(metrics: dict[str, T]) -> dict[str, T]:
    named = {name.lower(): each for name, each in metrics.items()}
    if len(named) < len(metrics):
        raise ValueError("two names differ only in case, which labels ignore. Rename one.")
    for name in named:
        if not re.fullmatch(r"[a-z_][\w-]{0,99}", name):
            raise ValueError(
                f"{name[:100]!r} cannot be a metric's name. Start with a letter, and use letters, digits, _ and -."
            )
    return named


def _usable(custom: dict[str, CustomMetric]) -> dict[str, CustomMetric]:
    named = by_plain_name(custom)
    as_metrics(named)
    return named


CustomMetrics = Annotated[dict[Name, CustomMetric], AfterValidator(_usable)]
