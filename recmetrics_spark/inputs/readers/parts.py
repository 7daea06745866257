"""Joins the parts of one input whose columns have drifted apart in spelling, type or presence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recmetrics_spark.errors import InputError
from recmetrics_spark.inputs.readers import paths
from recmetrics_spark.inputs.readers.reading import Parsed, Reading
from recmetrics_spark.names import identifier, name_key
from recmetrics_spark.spark.frames import stacked

_INTEGERS = (T.ByteType(), T.ShortType(), T.IntegerType(), T.LongType())
_TIMES = (T.TimestampType, T.TimestampNTZType)
_EARLIEST_NANOSECOND = 10**17


@dataclass(frozen=True)
class Part:
    files: list[str]
    rows: DataFrame


def united(parts: Sequence[Part], reading: Reading) -> Parsed:
    if len(parts) == 1:
        return Parsed(parts[0].rows)
    schemas = [part.rows.schema for part in parts]
    names = _common_names(schemas, reading)
    types = [{names[field.name]: field.dataType for field in schema} for schema in schemas]
    wanted = {}
    for name in dict.fromkeys(names.values()):
        kinds = {own[name]: part.files for part, own in zip(parts, types, strict=True) if name in own}
        if kind := common_type(list(kinds)):
            wanted[name] = kind
        elif reading.uses(name):
            found = ", but ".join(f"{k.simpleString()[:80]} in {paths.named(f[:1])}" for k, f in [*kinds.items()][:3])
            raise InputError(f"{reading.where}: `{name}` is {found}. Write the parts alike.")
    present = [set(nested_names(own.items())) for own in types]
    warnings = []
    for path in sorted(set().union(*present)):
        lacking = [file for part, own in zip(parts, present, strict=True) if path not in own for file in part.files]
        if lacking and path[0] in wanted and all(map(reading.uses, path)) and not path[0].startswith("_recmetrics"):
            warnings.append(lack_warning(".".join(path), lacking))
    alike = []
    for part, schema in zip(parts, schemas, strict=True):
        kept = {names[each.name]: each for each in schema if names[each.name] in wanted}
        alike.append(part.rows.select(*(converted(each, wanted[name]).alias(name) for name, each in kept.items())))
    return Parsed(stacked(alike), warnings)


def lack_warning(column: str, files: list[str]) -> str:
    return (
        f"`{column}` is missing from {paths.named(sorted(files))}, though other parts have it, and counts as empty "
        "there. Add it to those files, or leave them out."
    )


def preferred(spellings: Iterable[str], reading: Reading) -> str:
    """The spelling that the config has, else the first."""
    return min(spellings, key=lambda name: name not in (reading.used or ()))


def common_type(kinds: list[T.DataType]) -> T.DataType | None:
    """A type that holds the values of all these. Of structs it is the first, as a union merges their fields."""
    kinds = list(dict.fromkeys(kind for kind in kinds if kind != T.NullType())) or [T.NullType()]
    if len({kind.simpleString() for kind in kinds}) == 1:
        return kinds[0]
    if all(kind in _INTEGERS for kind in kinds):
        return max(kinds, key=_INTEGERS.index)
    if all(isinstance(kind, T.NumericType) for kind in kinds):
        if any(isinstance(kind, T.FloatType | T.DoubleType) for kind in kinds):
            return T.DoubleType()
        return T.DecimalType(38, max(getattr(kind, "scale", 0) for kind in kinds))
    if all(isinstance(kind, (T.StringType, *map(type, _INTEGERS))) for kind in kinds):
        return T.StringType()
    if all(isinstance(kind, (*_TIMES, T.LongType)) for kind in kinds):
        return T.TimestampType()
    if len(arrays := [kind for kind in kinds if isinstance(kind, T.ArrayType)]) == len(kinds):
        element = common_type([array.elementType for array in arrays])
        return T.ArrayType(element) if element and not isinstance(element, _TIMES) else None
    if len(structs := [kind for kind in kinds if isinstance(kind, T.StructType)]) == len(kinds):
        fields = [field for struct in structs for field in struct]
        alike = [[other.dataType for other in fields if other.name == field.name] for field in fields]
        # A union itself widens numbers, but would read text as a number, or a time in the session's zone.
        is_safe = all(len(set(map(type, each))) == 1 or common_type(each) in _INTEGERS for each in alike)
        return kinds[0] if is_safe and all(map(common_type, alike)) else None
    return None


def converted(field: T.StructField, kind: T.DataType) -> Column:
    column, own = F.col(identifier(field.name)), field.dataType
    if own == kind or "struct<" in own.simpleString():
        return column
    if kind == T.TimestampType() and own == T.TimestampNTZType():
        return F.concat(column.cast("string"), F.lit("Z")).cast(kind)
    if kind == T.TimestampType() and own == T.LongType():  # how Spark reads nanosecond times
        refusal = F.raise_error(f"`{field.name}` holds times in some parts and numbers in others. Write them alike.")
        micros = F.expr(f"timestamp_micros({identifier(field.name)} div 1000)")
        return F.when(column < _EARLIEST_NANOSECOND, refusal).otherwise(micros)
    return column.cast(kind)


def _common_names(schemas: list[T.StructType], reading: Reading) -> dict[str, str]:
    """One name for each column's spellings, unless a part has two of them: those are two columns."""
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for schema in schemas for name in schema.names):
        spellings.setdefault(name_key(name), []).append(name)
    names: dict[str, str] = {}
    for alike in spellings.values():
        are_apart = any(len(set(alike) & set(schema.names)) > 1 for schema in schemas)
        names |= {name: name if are_apart else preferred(alike, reading) for name in alike}
    return names


def nested_names(fields: Iterable[tuple[str, T.DataType]]) -> Iterator[tuple[str, ...]]:
    for name, kind in fields:
        yield (name,)
        while isinstance(kind, T.ArrayType):
            kind = kind.elementType
        if isinstance(kind, T.StructType):
            yield from ((name, *inner) for inner in nested_names((each.name, each.dataType) for each in kind))
