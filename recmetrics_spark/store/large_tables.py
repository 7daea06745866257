"""Writes and reads the large tables' files with Spark."""

import io
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from recmetrics_spark.names import identifier, name_key
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.failures import NoConnector, explained
from recmetrics_spark.store import files

# A small table is one file, which a rerun replaces in one step. A larger one gets a task for each share of rows,
# and past some tasks its files grow before their number does.
_ROWS_PER_TASK = 500_000
_ENOUGH_TASKS = 16
_MOST_ROWS_PER_FILE = 10_000_000


def file_count(rows: int) -> int:
    return max(min(math.ceil(rows / _ROWS_PER_TASK), _ENOUGH_TASKS), math.ceil(rows / _MOST_ROWS_PER_FILE), 1)


def with_text_ids(frame: DataFrame, unit: Sequence[str]) -> DataFrame:
    """So that a table keeps one schema when a night's logs change type. A table is of items, or of units and users."""
    ids = {name_key(name) for name in (["item_id"] if "item_id" in frame.columns else ["user_id", *unit])}
    columns = {name: F.col(identifier(name)) for name in frame.columns}
    return frame.select(
        [column.cast("string") if name_key(name) in ids else column for name, column in columns.items()]
    )


def write_parquet(frame: DataFrame, rows: int, location: str) -> list[str]:
    """Returns the names of the files that hold the table."""
    stored = frame.coalesce(file_count(rows))
    try:
        with explained("storing results"):
            return _write(stored, files.for_spark(location))
    except NoConnector:
        if not _runs_here(frame.sparkSession):
            raise
        # The pyspark package has no S3 connector, but a local Spark's files are ours to upload.
        with tempfile.TemporaryDirectory() as folder:
            parts = _write(stored, f"file:{folder}/table")
            filesystem, path = files.filesystem_of(location)
            fs.copy_files(f"{folder}/table", path, destination_filesystem=filesystem)
        return parts


def write_empty(columns: dict[str, str], location: str) -> list[str]:
    """Spares Spark a write. `columns` have Arrow's types."""
    content = io.BytesIO()
    pq.write_table(pa.schema(columns.items()).empty_table(), content)
    files.write_bytes(*files.filesystem_of(f"{location}/empty.parquet"), content.getvalue())
    return ["empty.parquet"]


def _write(frame: DataFrame, folder: str) -> list[str]:
    frame.write.parquet(folder)
    # The folder can also hold parts of retried tasks, which on Databricks only Spark can tell from the true ones.
    written = frame.sparkSession.read.schema(frame.schema).parquet(files.without_wildcards(folder))
    return sorted(path.rpartition("/")[2] for path in written.inputFiles())


def read_parquet(spark: SparkSession, locations: Sequence[str], schema: str | None, cache: Cache) -> DataFrame:
    """With no `schema`, the columns of all the files."""
    reader = spark.read.schema(schema) if schema else spark.read.option("mergeSchema", "true")
    try:
        with explained("reading stored results"):
            return reader.parquet(*(files.without_wildcards(files.for_spark(each)) for each in locations))
    except NoConnector:
        if not _runs_here(spark):
            raise
    folder = cache.scratch_folder()
    copies: list[Path] = []
    for location in locations:
        filesystem, path = files.filesystem_of(location)
        copies.append(Path(folder, str(len(copies)), *path.split("/")[-2:]))
        copies[-1].parent.mkdir(parents=True)
        with files.reaching("read", location):
            fs.copy_files(path, str(copies[-1]), source_filesystem=filesystem)
    return reader.parquet(*(f"file:{copy}" for copy in copies))


def _runs_here(spark: SparkSession) -> bool:
    """A Connect server can be `local` on another machine, so Spark must also find a file of ours."""
    try:
        if (spark.conf.get("spark.master", None) or "").partition("[")[0] != "local":
            return False
        with tempfile.TemporaryDirectory() as folder:
            write_empty({"id": "int64"}, folder)
            return bool(spark.read.schema("id long").parquet(f"file:{folder}").inputFiles())
    except PySparkException:  # it finds none, or hides its settings as Databricks serverless does
        return False
