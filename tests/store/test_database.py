"""tests/integration/test_catalog.py has the rest."""

import pytest

from recmetrics_spark.config.job import Output
from recmetrics_spark.store.database import Database
from recmetrics_spark.store.results import ResultStore
from tests.store.test_publishing import DAY, run


@pytest.mark.portable
def test_a_copy_works_on_each_kind_of_session_and_leaves_no_view(spark, tmp_path):
    output = Output(path=str(tmp_path), database="copies", table_format="orc")
    database = Database(spark, ResultStore(output.path), output, ["per_unit"])
    before = spark.sql("show tables").collect()
    spark.sql("create database copies")
    try:
        database.check()
        run(tmp_path, DAY, "new")
        database.update(DAY)
        assert list(map(tuple, spark.table("copies.per_unit").collect())) == [("new", DAY)]
        assert spark.sql("show tables").collect() == before
    finally:
        spark.sql("drop database copies cascade")
