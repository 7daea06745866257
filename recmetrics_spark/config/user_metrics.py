"""The key `experiment.user_metrics`: SQL aggregates over one user's outcomes of one night."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from recmetrics_spark.config import dates
from recmetrics_spark.config.base import AnyCase, Name, Section
from recmetrics_spark.config.custom_metrics import by_plain_name
from recmetrics_spark.errors import quoted
from recmetrics_spark.sql import Expression, parsed
from recmetrics_spark.sql.aggregates import aggregates_of, left_to_chance, outside_aggregates

LISTS_PER_USER = "lists_per_user"


class UserMetric(Section):
    main_key = "sql"
    sql: Name = Field(max_length=10_000)
    nights: AnyCase[Literal["sum", "max"]] = "sum"
    cap: float | None = Field(None, ge=0.5, lt=1)
    about: Name | None = Field(None, max_length=1_000)
    better: AnyCase[Literal["higher", "lower", "neither"]] = "higher"

    @field_validator("sql")
    @classmethod
    def _is_an_aggregate(cls, sql: str) -> str:
        expression = _parsed(dates.fill(dates.check_placeholders(sql), dates.today())[0])
        aggregates, loose = aggregates_of(expression), outside_aggregates(expression)
        if loose or not aggregates:
            why = f": {'.'.join(loose[0].parts)} has a value for each of a user's rows" if loose else ""
            raise ValueError(f"{quoted([sql])} is no aggregate{why}. Use sum(), max(), count_if() or the like.")
        if unsteady := left_to_chance(_parsed(sql)):
            raise ValueError(f"{unsteady}() depends on chance or on the rows' order. Use min_by(VALUE, timestamp).")
        return sql

    @property
    def expression(self) -> Expression:
        """Once its dates are filled in."""
        return _parsed(self.sql)


def _parsed(sql: str) -> Expression:
    # The closing line keeps a comment at the end from swallowing what follows.
    return parsed(f"({sql}\n)" if "--" in sql else sql, "the SQL")


def _usable(metrics: dict[str, UserMetric]) -> dict[str, UserMetric]:
    named = by_plain_name(metrics)
    if LISTS_PER_USER in named:
        raise ValueError(f"{LISTS_PER_USER} is built in. Name it in `metric` or `guardrails`, and leave it out here.")
    return named


UserMetrics = Annotated[dict[Name, UserMetric], AfterValidator(_usable)]
