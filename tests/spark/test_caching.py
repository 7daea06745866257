"""Scratch tables, on a platform that forbids caching."""

import re
import time
from contextlib import closing

import pytest
from pyspark.errors import PySparkException

from recmetrics_spark import InputError
from recmetrics_spark.spark.caching import Cache

pytestmark = pytest.mark.portable


@pytest.fixture(autouse=True)
def serverless(spark, monkeypatch):
    def refuse(*arguments):
        raise PySparkException("[NOT_SUPPORTED_WITH_SERVERLESS] not supported on serverless compute.")

    monkeypatch.setattr(type(spark.range(1)), "persist", refuse)


def test_scratch_tables_go_to_the_chosen_schema_and_only_abandoned_ones_are_dropped(spark):
    def tables():
        return {row.tableName for row in spark.sql("show tables in scratch").collect() if not row.isTemporary}

    abandoned, running = (f"recmetrics_scratch_{int(time.time()) - days * 86400}_{'0' * 32}" for days in (8, 6))
    kept = {running, "recmetrics_scratch_1_notes"}
    spark.sql("create database scratch")
    try:
        for name in (abandoned, *kept):
            spark.sql(f"create table scratch.{name} (id int) using parquet")
        with closing(Cache("spark_catalog.scratch")) as cache:
            inner = "named_struct('Session Id', id, 'f(x)=', cast(null as struct<`a,b`: int>))"
            frame = spark.range(1).selectExpr("id as `a b`", f"array({inner}) as `a.b`", f"map('k', {inner}) as m")
            reread = cache.keep(frame)
            assert (reread.dtypes, reread.collect()) == (frame.dtypes, frame.collect())
            (made,) = tables() - kept
            assert set(re.findall('"name":"(.*?)"', spark.table(f"scratch.{made}").schema.json())) == {"c0", "c1", "c2"}
        assert tables() == kept
    finally:
        spark.sql("drop database scratch cascade")


def test_a_missing_schema_is_named(spark):
    with (
        pytest.raises(InputError, match=r"made in absent.*scratch_database"),
        Cache.closed_on_failure("absent") as cache,
    ):
        cache.keep(spark.range(1))
