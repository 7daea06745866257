"""JSON Lines, arrays and indented objects. One pass finds the schema, and one parses."""

import json
import re
from collections.abc import Iterator
from functools import reduce
from itertools import combinations
from operator import or_
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recmetrics_spark.errors import InputError, quoted
from recmetrics_spark.inputs.layout import MALFORMED
from recmetrics_spark.inputs.readers import paths
from recmetrics_spark.inputs.readers.json_records import (
    RECORDS,
    first_records,
    is_whole_files,
    json_lines,
    other_case,
    other_key,
    parser_options,
    scan_records,
)
from recmetrics_spark.inputs.readers.listing import LINE, Listing, wrong_encoding
from recmetrics_spark.inputs.readers.parts import common_type, converted, lack_warning, preferred
from recmetrics_spark.inputs.readers.reading import Parsed
from recmetrics_spark.inputs.readers.scan import Scan
from recmetrics_spark.names import identifier, name_key

# A file lacks a key by more than chance if the other files' rate would have put this many in it.
_EXPECTED_VALUES = 10
_SAMPLED_LINES = 5_000


def read_json(listing: Listing) -> Parsed:
    is_whole = is_whole_files(listing)
    records = first_records(listing.head_text) if is_whole else []
    is_array = listing.head_text.lstrip().startswith("[")
    # Spark infers a schema from only the first of a file's indented objects.
    schema = _schema_of(records, listing) if records[1:] and not is_array else _inferred(listing)
    schema = _checked(schema, listing)
    keys = _used_keys(schema, listing)
    names, line = set(_names(schema)), F.col(LINE)
    # Of two keys that differ only in case, Spark may infer and read just one.
    has_odd_key = line.rlike(other_case(set(filter(listing.reading.uses, names)), names))
    is_exact = not is_whole or (is_array and len(listing.files) == 1)
    if not is_whole:  # the pattern is slow, and matters only where a key seems to be missing
        is_full = [_has_value(spellings[0], inner, f"get({RECORDS}, 0).") for spellings, inner in keys]
        has_odd_key = _any([~each for each in is_full]) & has_odd_key
    elif not is_exact:
        has_odd_key = line.rlike(other_key(names))
    found = scan_records(listing, schema, _key_counts(keys), has_odd_key)
    if is_exact and found.total("odd_keys"):
        raise _two_cases(listing, "a key")
    if is_whole and (bad := found.having("malformed") + found.having("odd_keys")):
        raise InputError(
            f"{listing.reading.where}: {paths.named(bad)} is cut off or no valid JSON, or its later objects have "
            "keys or types that its first lack. Save it as one array, or as JSON Lines with `jq -c`."
        )
    return _reconciled(found, schema)


def _schema_of(records: list[dict[str, Any]], listing: Listing) -> T.StructType:
    sample = F.schema_of_json(F.lit(json.dumps(records)), parser_options(listing) or None)  # Connect refuses {}
    array = listing.reading.spark.range(0).select(F.from_json(F.lit("[]"), sample)).schema[0].dataType
    return array.elementType  # type: ignore[attr-defined]


def _inferred(listing: Listing) -> T.StructType:
    is_whole = is_whole_files(listing)
    if listing.reading.most_rows and not is_whole:
        lines = paths.spread(json_lines(listing).select(LINE).collect(), _SAMPLED_LINES)
        records = [record for (line,) in lines for record in first_records(line)]
        return _schema_of(records, listing) if records else T.StructType()
    options = listing.options | {"multiline": str(is_whole), "columnnameofcorruptrecord": MALFORMED}
    try:
        return listing.reading.spark.read.options(**options).json(listing.patterns).schema
    except AnalysisException as error:
        if not (twice := re.search(r"COLUMN_ALREADY_EXISTS\] The column (`.*?`)", str(error))):
            raise
        raise _two_cases(listing, f"the key {twice[1]}") from None


def _two_cases(listing: Listing, key: str) -> InputError:
    return InputError(
        f"{listing.reading.where}: {key} is written in two ways that differ only in case, as `userId` and `userid` "
        "do. Write it alike in all records."
    )


def _checked(schema: T.StructType, listing: Listing) -> T.StructType:
    """The fields that are the records' own."""
    reading, taken = listing.reading, {name.lower() for name in (*listing.partitions, MALFORMED)}
    schema = T.StructType([field for field in schema if field.name.lower() not in taken])
    if not schema and "\ufffd" in listing.head_text:
        raise wrong_encoding(reading.where)
    if not schema:
        raise InputError(
            f"{reading.where} has no rows of JSON; it starts with {quoted([listing.head_text])}. "
            "Check the path, the date and `format`, and that the file is not cut off."
        )
    is_nested = all(isinstance(field.dataType, T.StructType | T.ArrayType) for field in schema)
    # A sample is taken before any column is named, so there only a lone object shows it.
    may_be_unnamed = reading.most_rows and first_records(listing.head_text)[1:]
    if is_nested and not may_be_unnamed and not any(map(reading.uses, schema.names)):
        raise InputError(
            f"{reading.where} seems keyed by ids, such as {quoted(schema.names[:3])}. Write JSON Lines, with "
            'one object for each row: {"user_id": "u1", "item_id": "a", "score": 0.7}. If these are columns, '
            "name the fields inside them, as in `columns: {user_id: user.id}`."
        )
    return schema


def _key_counts(keys: list[tuple[list[str], list[str]]]) -> dict[str, Column]:
    counted = {}
    for number, (spellings, inner) in enumerate(keys):
        filled = [_has_value(name, inner) for name in spellings]
        counted[f"filled_{number}"] = _any(filled)
        counted[f"twice_{number}"] = _any([one & other for one, other in combinations(filled, 2)])
    return counted


def _any(conditions: list[Column]) -> Column:
    return reduce(or_, conditions, F.lit(False))


def _used_keys(schema: T.StructType, listing: Listing) -> list[tuple[list[str], list[str]]]:
    """The spellings of each key that the job uses, and the way down to a used key inside it."""
    spellings: dict[str, list[str]] = {}
    for name in filter(listing.reading.uses, schema.names):
        spellings.setdefault(name_key(name), []).append(name)

    def inside(kind: T.DataType) -> Iterator[list[str]]:
        for field in kind if isinstance(kind, T.StructType) else []:
            if listing.reading.uses(field.name):
                yield from ([field.name, *rest] for rest in [[], *inside(field.dataType)])

    nested = [
        ([name], inner) for names in spellings.values() for name in names for inner in inside(schema[name].dataType)
    ]
    return [*nested, *((names, []) for names in spellings.values())]


def _has_value(name: str, inner: list[str], record: str = "") -> Column:
    return F.expr(record + ".".join(map(identifier, [name, *inner]))).isNotNull()


def _reconciled(found: Scan, schema: T.StructType) -> Parsed:
    """Joins the spellings of a key that never meet in one record, and names the files that lack a key."""
    reading, parsed = found.listing.reading, found.checked()
    rows, warnings = parsed.rows, list(parsed.warnings)
    sizes = {file: found.files[file].counts["rows"] for file in found.having("rows")}
    for number, (spellings, inner) in enumerate(_used_keys(schema, found.listing)):
        name, filled = preferred(spellings, reading), f"filled_{number}"
        if spellings[1:] and not found.total(f"twice_{number}"):
            if not (kind := common_type([schema[each].dataType for each in spellings])):
                raise InputError(f"{reading.where}: the keys {quoted(spellings)} differ in type. Write them alike.")
            rows = rows.withColumn(name, F.coalesce(*(converted(schema[each], kind) for each in spellings)))
            rows = rows.drop(*set(spellings) - {name})
        # Writers leave out null values, so a rare key may well be absent from a small file.
        having = set(found.having(filled))
        rate = found.total(filled) / max(sum(sizes[file] for file in having), 1)
        expected = [file for file, size in sizes.items() if rate > 0.5 or rate * size >= _EXPECTED_VALUES]
        if lacking := [file for file in expected if file not in having]:
            warnings.append(lack_warning(".".join([name, *inner]), lacking))
    return Parsed(rows, warnings, parsed.filled)


def _names(kind: T.DataType) -> Iterator[str]:
    if isinstance(kind, T.ArrayType):
        yield from _names(kind.elementType)
    for field in kind if isinstance(kind, T.StructType) else []:
        yield from (field.name, *_names(field.dataType))
