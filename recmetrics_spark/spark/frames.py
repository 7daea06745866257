"""The few ways of reshaping frames and arrays that every stage uses."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NullType

from recmetrics_spark.spark import sail


def stacked(frames: Iterable[DataFrame]) -> DataFrame:
    """Halves are stacked on halves, since Spark plans both sides anew for each union."""
    first, *others = frames = list(frames)
    if not others:
        return first
    half = len(frames) // 2
    upper, lower = stacked(frames[:half]), stacked(frames[half:])
    if sail.is_running():
        upper, lower = _with_columns_of(lower, upper), _with_columns_of(upper, lower)
    return upper.unionByName(lower, allowMissingColumns=True)


def _with_columns_of(other: DataFrame, frame: DataFrame) -> DataFrame:
    """Sail's union gives a missing column no type, and matches the fields of structs by their places."""
    own = {field.name: field.dataType for field in frame.schema if field.dataType != NullType()}
    for field in other.schema:
        kinds = {own.get(field.name, field.dataType).simpleString(), field.dataType.simpleString()} - {"void"}
        if len(kinds) > 1 and "struct<" in "".join(kinds):
            raise sail.refusal(f"the parts of an input differ in the fields of `{field.name}`")
    missing = {field.name: F.lit(None).cast(field.dataType) for field in other.schema if field.name not in own}
    return with_columns(frame, missing)


def with_columns(frame: DataFrame, columns: dict[str, Column]) -> DataFrame:
    """For columns of which there may be none, as Spark Connect refuses an empty `withColumns`."""
    return frame.withColumns(columns) if columns else frame


def named(columns: Mapping[str, Column]) -> list[Column]:
    return [column.alias(name) for name, column in columns.items()]


def present(names: Iterable[str], frame: DataFrame) -> list[str]:
    columns = set(frame.columns)
    return [name for name in names if name in columns]


def or_false(condition: Column) -> Column:
    return F.coalesce(condition, F.lit(False))


def looked_up(table: Mapping[Any, Any], key: Column) -> Column:
    return F.try_element_at(F.create_map(*(F.lit(part) for pair in table.items() for part in pair)), key)


def field_of(struct: Column, name: str) -> Column:
    """Null if the struct is. Sail would give whatever was in it before."""
    return F.when(struct.isNotNull(), struct[name])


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
    found: defaultdict[Any, list[dict[str, Any]]] = defaultdict(list)
    if sail.is_running():  # where an action is cheap, and a wide union is not
        found.update({name: [row.asDict(recursive=True) for row in query.collect()] for name, query in given})
        return found
    packed = [query.select(F.struct("*").alias(f"query_{number}")) for number, (_, query) in enumerate(given)]
    for row in stacked(packed).collect() if packed else []:
        ((name, fields),) = ((name, fields) for (name, _), fields in zip(given, row, strict=True) if fields)
        found[name].append(fields.asDict(recursive=True))
    return found
