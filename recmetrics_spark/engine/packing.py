"""Packs a unit's rows into one row of parallel arrays, which later stages read without a shuffle."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.metrics.registry import let


def pack(rows: DataFrame, keys: list[str], aggregates: dict[str, str]) -> DataFrame:
    return rows.groupBy(*keys).agg(*(F.expr(f"{sql} as {name}") for name, sql in aggregates.items()))


def attribute_ranges(columns: list[str]) -> dict[str, str]:
    """Aggregates for each column's least value, which a unit takes, and its greatest, which shows a conflict."""
    return {name: sql for c in columns for name, sql in ((c, f"min({c})"), (f"{c}_greatest", f"max({c})"))}


def bounds_of(columns: list[str]) -> list[str]:
    return list(attribute_ranges(columns))


def best_of_each_item(values: str, lowest: bool) -> str:
    """Each of `items` once, zipped with its best of `values`; null, at little cost, if none repeats."""
    firsts = "filter(sorted, (entry, i) -> not entry.items <=> get(sorted, i - 1).items)"
    best = let("sorted", f"sort_array(arrays_zip(items, {values}), {lowest})", firsts)
    return f"if(size(array_distinct(items)) < size(items), {best}, null)"
