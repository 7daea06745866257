"""A bounded sample of a source, for looking at its columns and values without reading the log."""

import datetime
from contextlib import closing
from typing import Any

import pandas as pd
from pyspark.sql import SparkSession

from recmetrics_spark.config.sources import Source
from recmetrics_spark.errors import InputError
from recmetrics_spark.inputs.layout import ERROR_LINE, MALFORMED
from recmetrics_spark.inputs.readers.reading import Reading, used_names
from recmetrics_spark.inputs.sources.reading import SAMPLED_FILES, SourceReader
from recmetrics_spark.inputs.values.identity import CARRIED
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.failures import explained


def sample_source(spark: SparkSession, source: Source, input_name: str, most_rows: int = 50_000) -> pd.DataFrame:
    """The first rows of a few files from all over the source, whose dates are filled in.

    Columns hold Python objects, so that an id keeps its digits beside a null. Those of a CSV are text.
    The frame's `attrs` say whether it `is_whole`.
    """
    with closing(Cache()) as cache:
        reading = Reading(spark, input_name, source, cache, used_names(input_name, source, None), most_rows)
        read = SourceReader().read(reading)
        rows, files = read.rows, len(read.places)
        if MALFORMED in rows.columns:
            rows = rows.where(f"{MALFORMED} is null")
        rows = rows.drop(MALFORMED, ERROR_LINE, *CARRIED)
        with explained(reading.where):
            records = [row.asDict(recursive=True) for row in rows.limit(most_rows).collect()]
    if not records:
        raise InputError(f"{reading.where} has no rows. Check its path, date and `filter`.")
    zoned = [name for name, kind in rows.dtypes if kind == "timestamp"]
    for record in records:
        record.update({name: _in_utc(record[name]) for name in zoned})
    sample = pd.DataFrame(records, columns=rows.columns, dtype=object)
    # Each file has its share of the rows, and is cut before a filter drops any.
    sample.attrs["is_whole"] = files < SAMPLED_FILES and len(records) < most_rows // files and not source.filter
    return sample


def _in_utc(time: Any) -> Any:
    """Spark hands over a time in this machine's zone."""
    return time and time.astimezone(datetime.timezone.utc)
