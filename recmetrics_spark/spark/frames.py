"""The few ways of reshaping frames and arrays that every stage uses."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F


def stacked(frames: Iterable[DataFrame]) -> DataFrame:
    """Halves are stacked on halves, since Spark plans both sides anew for each union."""
    first, *others = frames = list(frames)
    if not others:
        return first
    half = len(frames) // 2
    return stacked(frames[:half]).unionByName(stacked(frames[half:]), allowMissingColumns=True)


def named(columns: Mapping[str, Column]) -> list[Column]:
    return [column.alias(name) for name, column in columns.items()]


def present(names: Iterable[str], frame: DataFrame) -> list[str]:
    columns = set(frame.columns)
    return [name for name in names if name in columns]


def or_false(condition: Column) -> Column:
    return F.coalesce(condition, F.lit(False))


def looked_up(table: Mapping[Any, Any], key: Column) -> Column:
    return F.try_element_at(F.create_map(*(F.lit(part) for pair in table.items() for part in pair)), key)


def field_of_each(structs: Column | str, name: str) -> Column:
    return F.transform(structs, lambda each: each[name])


def place_in(array: Column | str, value: Column) -> Column:
    """Where the value first stands, counted from 0; -1 if nowhere."""
    # Spark 3.5's own wrapper takes no column for the value.
    return F.call_function("array_position", array, value).cast("int") - 1


def beside(values: Column | str, keys: Column | str, key: Column) -> Column:
    """Of two parallel arrays, the value that stands beside the key."""
    return F.get(values, place_in(keys, key))


def collect_together(queries: Mapping[Any, DataFrame | None]) -> defaultdict[Any, list[dict[str, Any]]]:
    """The rows of several small queries, from one action. A query that is absent, or None, has none."""
    given = [(name, query) for name, query in queries.items() if query is not None]
    packed = [query.select(F.struct("*").alias(f"query_{number}")) for number, (_, query) in enumerate(given)]
    found = defaultdict(list)
    for row in stacked(packed).collect() if packed else []:
        ((name, fields),) = ((name, fields) for (name, _), fields in zip(given, row, strict=True) if fields)
        found[name].append(fields.asDict(recursive=True))
    return found
