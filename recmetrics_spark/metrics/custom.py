"""A team's own metric: SQL aggregates over the items of one list, made into a `Metric` like any other."""

import math
from functools import cache
from typing import Any

from recmetrics_spark.errors import ConfigError, quoted, suggestion
from recmetrics_spark.metrics.registry import Metric, Top, Value
from recmetrics_spark.metrics.spark import F
from recmetrics_spark.names import identifier
from recmetrics_spark.sql import Expression, Reference, Span, literal, parsed
from recmetrics_spark.sql.aggregates import aggregates_of, left_to_chance, outside_aggregates, restricted

OWN_COLUMNS = ("item_id", "slot", "grade", "hit")
INPUTS = ("catalog", "recommendations", "interactions")


def input_of(reference: Reference) -> str | None:
    return reference.parts[0].lower() if reference.parts[1:] and reference.parts[0].lower() in INPUTS else None


def entry_column(reference: Reference) -> str:
    """The column of a list's entries that stands for a mention. Text is typed by its use, so that is in the name."""
    name = input_of(reference)
    use = "number" if name == "interactions" else reference.use
    return f"{name}_{use}_{'.'.join(reference.parts[1:]).encode().hex()}"


@cache
def custom_metric(
    name: str, sql: str, per: str | None = None, about: str | None = None, better: Any = "higher", over: Any = "served"
) -> Metric:
    expressions = [_checked(text, f"{key} of {name}") for key, text in (("sql", sql), ("per", per)) if text]
    mentions = [each for expression in expressions for each in expression.references]
    inputs = {input_of(each) or each.parts[0].lower() for each in mentions}
    needs = ["truth"] if over == "population" or inputs & {"grade", "hit", "interactions"} else []

    def value(top: Top) -> Value:
        in_top = f"slot <= {top.k or 'length'}"
        y, *x = (F.expr(each.spliced(restricted(each, in_top) | _columns(each))) for each in expressions)
        return Value(y, x[0] if x else None, -math.inf, math.inf)

    return Metric(
        name,
        value,
        summary=about or "A metric of your own.",
        example="",
        formula=f"{sql}, per {per}" if per else sql,
        rows="shown",
        over=over,
        range="not known",
        better=better,
        needs=(*needs, *(["catalog_columns"] if "catalog" in inputs else [])),
        custom_sql=tuple(expressions),
    )


def _checked(sql: str, what: str) -> Expression:
    # The closing line keeps a comment at the end from swallowing what follows.
    expression = parsed(f"({sql}\n)" if "--" in sql else sql, what, "number")
    for each in expression.references:
        written = ".".join(each.parts)
        if not input_of(each) and written.lower() not in OWN_COLUMNS:
            near = suggestion(each.parts[0], INPUTS if each.parts[1:] else OWN_COLUMNS)
            raise ConfigError(
                f"{what}: there is no column {quoted([written])}. {near} A column of your own is written "
                "catalog.NAME, recommendations.NAME or interactions.NAME."
            )
    if loose := outside_aggregates(expression):
        raise ConfigError(
            f"{what}: {quoted([sql])} is no aggregate: {'.'.join(loose[0].parts)} has a value for each item of a "
            "list. Put it inside sum(), avg(), count_if() or the like."
        )
    if unsteady := left_to_chance(expression):
        raise ConfigError(
            f"{what}: a list's rows have no order, and with {unsteady}() the value could differ from run to run. "
            "Use min_by(VALUE, slot) for the top item, sort_array() on an array, or xxhash64(item_id) for a lot."
        )
    if texts := [each for each in expression.references if input_of(each) == "interactions" and each.use == "text"]:
        column = ".".join(texts[0].parts[1:])
        raise ConfigError(
            f"{what}: interactions.{column} is added up over an item's events, so it must be a number. Make one in "
            f"""that source, as in `select: ["*", "int({column} = 'order') as orders"]`, and use interactions.orders."""
        )
    if not aggregates_of(expression) and what.startswith("sql"):
        raise ConfigError(f"{what}: {quoted([sql])} is no aggregate. Use sum(), avg(), count_if() or the like.")
    return expression


def _columns(expression: Expression) -> dict[Span, str]:
    # As a field, the column keeps the user's name for it inside struct().
    return {
        each.span: f"named_struct({literal(each.parts[-1])}, {entry_column(each)}).{identifier(each.parts[-1])}"
        for each in expression.references
        if input_of(each)
    }
