"""Finds the ids that need a check or mending. Items are grouped first, as a log has far fewer of them than rows."""

from itertools import product

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recmetrics_spark.inputs.roles.typed_rows import IdColumn, TypedRows
from recmetrics_spark.inputs.values.fields import Field
from recmetrics_spark.names import PLACEHOLDERS
from recmetrics_spark.quality.census import Ids
from recmetrics_spark.spark.failures import explained
from recmetrics_spark.spark.frames import named, stacked
from recmetrics_spark.tables import Row

_ID = Field("id", T.StringType())
_COUNTS = ("rows", "values", "odd", "padded", "twins", "accented", "accents_apart")


def survey_ids(parts: list[TypedRows]) -> list[Ids]:
    """What was found in each column of ids. A frame that is two inputs is read once."""
    numbers: dict[tuple[int, Field, bool], int] = {}
    wanted, scans = [], []
    for part, is_array in product(parts, (False, True)):
        unread = {}
        for each in (each for each in part.ids if each.is_array == is_array):
            if (key := (id(part.source), each.source, each.is_segment)) not in numbers and not each.is_integer:
                numbers[key] = len(numbers)
                unread[numbers[key]] = each
            wanted.append((part.input, each, numbers.get(key, -1)))
        scans += [_distinct(part.source, unread)] if unread else []
    of_items = [number for _, each, number in wanted if each.column == "item_id"]
    with explained("reading the inputs"):
        found = [row.asDict() for row in _summary(stacked(scans), of_items).collect()] if scans else []
    return [_ids(name, each, [row for row in found if row["source"] == number]) for name, each, number in wanted]


def _ids(input_name: str, column: IdColumn, rows: list[Row]) -> Ids:
    counts = {name: sum(row[name] for row in rows) for name in _COUNTS}
    placeholders = {row["placeholder"]: row["rows"] for row in rows if row["placeholder"]}
    return Ids(input_name, column.column, column.name, column.is_segment, placeholders, **counts)


def _distinct(frame: DataFrame, columns: dict[int, IdColumn]) -> DataFrame:
    """Each `id`, with the number of its `source` and its `count`. The columns are one array, or single values."""
    first, *_ = columns.values()
    if first.is_array:
        entries = frame.select(F.explode(F.expr(first.source.array)).alias("entry"))
        rows = entries.select(F.lit(0).alias("place"), _value(Field("entry", first.source.element.type)).alias("id"))
    else:
        values = [
            _if_odd(each.source)
            if each.source.is_text and not (each.is_segment or each.column == "item_id")
            else _value(each.source)
            for each in columns.values()
        ]
        rows = frame.select(F.posexplode(F.array(*values)).alias("place", "id"))
    return rows.groupBy((F.col("place") + min(columns)).alias("source"), "id").count()


def _value(source: Field) -> Column:
    return F.expr(source.sql if source.is_text else source.label())


def _if_odd(source: Field) -> Column:
    """Users and requests are too many for grouping to pay. So those that raise no question become a stand-in."""
    text = F.expr(source.sql)
    is_usual = F.expr(source.is_plain_id) & (text == F.lower(text)) & ~text.isin(*PLACEHOLDERS)
    is_usual &= F.length(text) == F.octet_length(text)  # ASCII
    return F.when(is_usual, F.when(text.startswith("0"), "0").otherwise("a")).otherwise(text)


def _summary(distinct: DataFrame, of_items: list[int]) -> DataFrame:
    """Item ids are compared across letter cases here. Other ids seldom have a capital, so those are only counted."""
    text, mended, is_item = F.col("id"), F.expr(_ID.as_id), F.col("source").isin(of_items)
    spelling, alike = F.when(is_item, F.xxhash64(mended)), Window.partitionBy(F.xxhash64(F.lower(mended)))
    has_twin = F.when(is_item, F.min(spelling).over(alike) != F.max(spelling).over(alike))
    ids = distinct.withColumn("has_twin", F.coalesce(has_twin, text != F.lower(text)))
    counts = {
        "rows": F.sum("count"),
        "values": F.count("*"),
        "odd": F.count_if(text.isNull() | ~text.eqNullSafe(mended) | F.expr(_ID.lost_digits)),
        "padded": F.count_if(text.startswith("0")),
        "twins": F.count_if("has_twin"),
        "accented": F.count_if(text.rlike("[\u00c0-\u017e]")),
        "accents_apart": F.count_if(text.rlike("[A-Za-z][\u0300-\u036f]")),
    }
    return ids.groupBy("source", F.when(text.isin(*PLACEHOLDERS), text).alias("placeholder")).agg(*named(counts))
