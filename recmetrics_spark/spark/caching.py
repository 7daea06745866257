"""The one place that caches, so that platforms which forbid caching need no other code."""

import logging
import re
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import (
    ArrayType,
    BooleanType,
    DataType,
    IntegralType,
    MapType,
    StringType,
    StructField,
    StructType,
)

from recmetrics_spark.errors import InputError
from recmetrics_spark.names import dotted_identifier
from recmetrics_spark.spark import sail
from recmetrics_spark.spark.session import has_local_master

log = logging.getLogger(__name__)

_COMPRESSED = (BooleanType, IntegralType, StringType)
_SCRATCH = "recmetrics_scratch_"
# No run on Databricks serverless lasts longer, so an older scratch table is that of a killed one.
_LONGEST_RUN_SECONDS = 7 * 24 * 3600


class Cache:
    def __init__(self, scratch_database: str | None = None) -> None:
        self._database = scratch_database
        self._releases: list[Callable[[], Any]] = []
        self._may_persist = True

    @classmethod
    @contextmanager
    def closed_on_failure(cls, scratch_database: str | None = None) -> Iterator["Cache"]:
        cache = cls(scratch_database)
        try:
            yield cache
        except BaseException:
            with suppress(Exception):  # the session may be what failed
                cache.close()
            raise

    def keep(self, frame: DataFrame) -> DataFrame:
        """The same rows, computed once: in Spark's cache or, where that raises, in a scratch table."""
        if sail.is_running():  # which takes `persist` and does nothing
            return sail.computed_once(frame)
        name = f"{_SCRATCH}{int(time.time())}_{uuid.uuid4().hex}"
        if self._may_persist:
            # Spark shares a cache between equal plans, even after their files have changed. This
            # filter, which the optimizer drops, makes the plan unlike any other.
            unique = frame.where(F.lit(name).isNotNull())
            try:
                unique.persist()
            except PySparkException as refusal:
                log.debug("caching is not allowed here, so scratch tables are used: %s", refusal)
                self._may_persist = False
                self._drop_abandoned(frame.sparkSession)
            else:
                self._releases.append(unique.unpersist)
                return unique
        return self._write_and_reread(frame, name)

    def keep_wide(self, frame: DataFrame, keys: list[str]) -> DataFrame:
        """As `keep`, for a frame with many counts, flags and texts. It stays partitioned by `keys`.

        Spark's cache tries several compressions on each such column. As one struct they take more room, and less time.
        """
        if sail.is_running():
            return self.keep(frame)
        small = [each.name for each in frame.schema if isinstance(each.dataType, _COMPRESSED) and each.name not in keys]
        packed = frame.withColumn("small", F.struct(*small)).drop(*small)
        return self.keep(packed).select("*", "small.*").drop("small")

    def keep_apart(self, frame: DataFrame) -> DataFrame:
        """As `keep`, for the end of a long plan, which Spark would analyse again for each query on it.

        A checkpoint forgets the plan, so it is safe only where no executor can be lost.
        """
        with suppress(PySparkException):  # Spark Connect 3.5 has no checkpoints
            if has_local_master(frame.sparkSession):
                return frame.localCheckpoint()
        return self.keep(frame)

    def _write_and_reread(self, frame: DataFrame, name: str) -> DataFrame:
        spark, schema, table = frame.sparkSession, frame.schema, self._qualified(name)
        self._releases.append(lambda: spark.sql(f"drop table if exists {table}"))
        try:
            # Delta refuses some of the characters that users' names hold, at any depth.
            _renamed(frame, schema, is_numbered=True).write.saveAsTable(table)
        except PySparkException as error:
            if not re.search("PERMISSION|SCHEMA_NOT_FOUND|CATALOG_NOT_FOUND|NO_SUCH_CATALOG", str(error)):
                raise
            raise InputError(
                f"this platform forbids caching, and no scratch table can be made in "
                f"{self._database or 'the current schema'}. Name a schema that exists and grants CREATE TABLE, in "
                "`output.scratch_database` or by USE SCHEMA."
            ) from None
        return _renamed(spark.table(table), schema, is_numbered=False)

    def _drop_abandoned(self, spark: SparkSession) -> None:
        place = f"in {dotted_identifier(self._database)}" if self._database else ""
        with suppress(PySparkException):  # writing to the schema says what is wrong with it
            for row in spark.sql(f"show tables {place} like '{_SCRATCH}*'").collect():
                made = re.fullmatch(rf"{_SCRATCH}([0-9]+)_[0-9a-f]{{32}}", row.tableName)
                if made and time.time() - int(made[1]) > _LONGEST_RUN_SECONDS:
                    with suppress(PySparkException):  # it may be another user's
                        spark.sql(f"drop table if exists {self._qualified(row.tableName)}")

    def _qualified(self, name: str) -> str:
        return dotted_identifier(f"{self._database}.{name}") if self._database else name

    def scratch_folder(self) -> str:
        """A folder on this machine that lasts until `close`."""
        folder = tempfile.TemporaryDirectory(dir=sail.scratch())
        self._releases.append(folder.cleanup)
        return folder.name

    def close(self) -> None:
        while self._releases:
            self._releases.pop()()


def _renamed(frame: DataFrame, schema: StructType, is_numbered: bool) -> DataFrame:
    """With the names of `schema`, or else with numbers in their place. A cast matches fields by position."""
    fields = _fields(schema, is_numbered)
    numbered = frame.toDF(*(f"c{number}" for number in range(len(fields))))
    return numbered.select([F.col(f"c{n}").cast(each.dataType).alias(each.name) for n, each in enumerate(fields)])


def _fields(struct: StructType, is_numbered: bool) -> list[StructField]:
    return [
        StructField(f"c{number}" if is_numbered else field.name, _type(field.dataType, is_numbered))
        for number, field in enumerate(struct.fields)
    ]


def _type(kind: DataType, is_numbered: bool) -> DataType:
    """Nullable throughout, as a table's columns are."""
    if isinstance(kind, StructType):
        return StructType(_fields(kind, is_numbered))
    if isinstance(kind, ArrayType):
        return ArrayType(_type(kind.elementType, is_numbered))
    if isinstance(kind, MapType):
        return MapType(_type(kind.keyType, is_numbered), _type(kind.valueType, is_numbered))
    return kind
