"""The few ways of reshaping a frame that every stage uses."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def aggregated(rows: DataFrame, keys: list[str], aggregates: dict[str, str]) -> DataFrame:
    return rows.groupBy(*keys).agg(*(F.expr(f"{sql} as {name}") for name, sql in aggregates.items()))


def selected(rows: DataFrame, columns: dict[str, str]) -> DataFrame:
    """A column that stays as it is gets no alias: each would double what Spark's optimiser infers about it."""
    return rows.selectExpr(*(name if sql == name else f"{sql} as {name}" for name, sql in columns.items()))


def stacked(frames: list[DataFrame]) -> DataFrame:
    return reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), frames)


def attribute_ranges(columns: list[str]) -> dict[str, str]:
    """Aggregates for each column's least value, which a unit takes, and its greatest, which shows a conflict."""
    return {name: sql for c in columns for name, sql in ((c, f"min({c})"), (f"{c}_greatest", f"max({c})"))}


def bounds_of(columns: list[str]) -> list[str]:
    return list(attribute_ranges(columns))


def own_bounds(columns: list[str]) -> list[str]:
    """A single row's value is also its greatest."""
    return [f"{column} as {column}_greatest" for column in columns]


def collect_together(queries: Mapping[str, DataFrame]) -> dict[str, list[dict[str, Any]]]:
    """The rows of several small queries, from one action."""
    columns = {name: f"query_{number}" for number, name in enumerate(queries)}
    packed = [query.select(F.struct("*").alias(columns[name])) for name, query in queries.items()]
    rows = [row.asDict(recursive=True) for row in stacked(packed).collect()] if packed else []
    return {name: [row[column] for row in rows if row[column]] for name, column in columns.items()}
