"""Parses JSON of a known schema. Spark's own reader drops whatever follows the first value of a line or a file."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recmetrics_spark.inputs.layout import MALFORMED
from recmetrics_spark.inputs.readers.listing import LINE, Listing, texts
from recmetrics_spark.inputs.readers.scan import SKIPPED, Scan, in_order, lines_of, scan
from recmetrics_spark.names import identifier

_ODD_KEY = "_recmetrics_odd_key"
_PARSED = "_recmetrics_parsed"
RECORDS = f"{_PARSED}.records"
_STRING = r'"(?:[^"\\]++|\\.)*+"'
# From the last match up to a brace, outside strings, that another object follows.
_UP_TO_NEXT_OBJECT = rf'\G((?:[^"}}]++|{_STRING}|\}}(?!\s*\{{))*+\}})'
_SAMPLE_CHARACTERS = 1_000_000


def first_records(text: str) -> list[dict[str, Any]]:
    """The objects at the start of JSON that may be cut off anywhere."""
    text, records, end = text[:_SAMPLE_CHARACTERS], [], 0
    decoder, next_object = json.JSONDecoder(), re.compile(r"[\s,\[\]]*(?=\{)")
    with suppress(ValueError, RecursionError):
        while gap := next_object.match(text, end):
            record, end = decoder.raw_decode(text, gap.end())
            records.append(record)
    return records


def is_whole_files(listing: Listing) -> bool:
    """Whether records do not keep to a line each, as in an array, indented objects or objects run together."""
    if listing.options.get("multiline", "").lower() == "true" or listing.is_wide:
        return True
    text = listing.head_text.lstrip()
    with suppress(ValueError, RecursionError):
        end = json.JSONDecoder().raw_decode(text)[1]
        return text[0] == "[" or "\n" in text[:end] or text[end:].lstrip(" \t").startswith("{")
    return bool(re.match(r"\[|\{\s*\n", text))


def parser_options(listing: Listing) -> dict[str, str]:
    handled_here = {*listing.finding_options, "multiline", "encoding", "charset", "linesep"}
    options = {key: value for key, value in listing.options.items() if key not in handled_here}
    return options | {"mode": "PERMISSIVE"} if listing.drops_malformed else options


def json_lines(listing: Listing) -> DataFrame:
    """A LINE, or a whole file, in each row, with nothing around its values."""
    line = F.col(LINE)
    is_bare = line.startswith("{") & line.endswith("}")
    trimmed = F.when(is_bare, line).otherwise(F.btrim(line, F.lit(" \t\r\n,\ufeff")))
    return in_order(lines_of(listing, is_whole_files(listing)).withColumn(LINE, trimmed)).where(line != "")


def scan_records(
    listing: Listing, schema: T.StructType, counted: dict[str, Column], has_odd_key: Column | None = None
) -> Scan:
    """`has_odd_key` may read the LINE and its RECORDS. The lines that meet it are counted as `odd_keys`."""
    line = F.col(LINE)
    objects = F.regexp_replace(line, _UP_TO_NEXT_OBJECT, "$1,") if is_whole_files(listing) else line
    # As an array inside an object, all values are read, and anything else on the line is a syntax error.
    array = F.when(line.startswith("["), line).otherwise(F.concat(F.lit("["), objects, F.lit("\n]")))
    wrapped = F.concat(F.lit('{"records":'), array, F.lit("\n}"))
    outer = T.StructType([T.StructField("records", T.ArrayType(schema)), *texts([MALFORMED])])
    options = parser_options(listing) | {"columnnameofcorruptrecord": MALFORMED}
    lines = json_lines(listing).withColumn(_PARSED, F.from_json(wrapped, outer, options))
    is_bad, records = F.col(_PARSED)[MALFORMED].isNotNull(), F.expr(RECORDS)
    marks = {
        MALFORMED: F.when(is_bad & F.lit(not listing.drops_malformed), F.substring(line, 1, 1000)),
        SKIPPED: F.when(is_bad, listing.drops_malformed).otherwise(F.size(records) == 0),
        _ODD_KEY: F.lit(False) if has_odd_key is None else ~is_bad & has_odd_key,
        _PARSED: F.when(~is_bad, records),
    }
    marked = lines.withColumns(marks).drop(LINE)
    rows = marked.select(F.inline_outer(_PARSED), *(identifier(name) for name in marked.columns if name != _PARSED))
    found = scan(rows, listing, odd_keys=F.col(_ODD_KEY), **counted)
    return replace(found, rows=found.rows.drop(_ODD_KEY))


def other_key(keys: set[str]) -> str:
    """The pattern for a key that has a value and is not among these."""
    return rf"[{{,]\s*+(?!{_any_of(keys)}){_STRING}\s*+:\s*+(?!null)"


def other_case(keys: set[str], spelled: set[str]) -> str:
    """The pattern for one of `keys` in a case that is not among `spelled`."""
    return rf'(?="[^"]*+"\s*+:)(?!{_any_of(spelled)})(?i:{_any_of(keys)})'


def _any_of(keys: set[str]) -> str:
    spellings = {json.dumps(key, ensure_ascii=escaped) for key in keys for escaped in (True, False)}
    return "|".join(map(re.escape, sorted(spellings))) or "(?!)"
