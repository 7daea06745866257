"""Finds in two queries which of many Parquet or ORC files can be read with one schema."""

import logging

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recmetrics_spark.inputs.readers.listing import FILE, Listing
from recmetrics_spark.inputs.readers.parts import nested_names
from recmetrics_spark.names import identifier, name_key
from recmetrics_spark.store.files import without_wildcards

log = logging.getLogger(__name__)


def shared_schema(listing: Listing, format: str) -> dict[str, T.StructType]:
    """The merged schema of all the files, by each file that is sure to lack none of its used columns."""
    options = {key: value for key, value in listing.options.items() if key != "basepath"} | {"mergeschema": "true"}
    reader = listing.reading.spark.read.options(**options)
    try:
        schema = reader.load([*map(without_wildcards, listing.files)], format=format).schema
        is_respelled = len(set(map(name_key, schema.names))) < len(schema)
        return {} if is_respelled else dict.fromkeys(_whole_files(listing, format, schema), schema)
    except Exception as error:  # types differ or a file is damaged, and the files' own schemas will say which
        log.debug("%s has no one schema: %s", listing.reading.where, error)
        return {}


def _whole_files(listing: Listing, format: str, schema: T.StructType) -> list[str]:
    """Those with a value in each used column that has one in any file. Merging hides that a file lacks a column."""
    rows = listing.load(format, schema, listing.options)
    kinds = {field.name: field.dataType for field in schema if field.name in rows.columns}
    used = [path for path in nested_names(kinds.items()) if all(map(listing.reading.uses, path))]
    has_values = [F.bool_or(_has_value(F.col(identifier(name)), kinds[name], inner)) for name, *inner in used]
    found: dict[str, list[bool]] = dict(rows.groupBy(FILE).agg(F.array(*has_values)).collect())
    anywhere = [any(column) for column in zip(*found.values(), strict=True)]
    return list(listing.named(uri for uri, own in found.items() if own == anywhere))


def _has_value(column: Column, kind: T.DataType, path: list[str]) -> Column:
    if path and isinstance(kind, T.ArrayType):
        element = kind.elementType
        return F.exists(column, lambda each: _has_value(each, element, path)).eqNullSafe(True)
    if path and isinstance(kind, T.StructType):
        return _has_value(column.getField(path[0]), kind[path[0]].dataType, path[1:])
    return column.isNotNull()
