"""tests/integration/test_catalog.py has the rest."""

from unittest.mock import MagicMock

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


@pytest.mark.parametrize(
    ("table_format", "known", "unit", "mapped_by"),
    [
        ("delta", ["Session Id"], "Session Id", ["create"]),
        ("delta", ["user_id"], "Session Id", ["create", "alter"]),
        ("delta", ["user_id"], "session_id", []),
        ("iceberg", ["user_id"], "Session Id", []),
    ],
)
def test_delta_is_asked_for_column_mapping_only_for_an_odd_name(table_format, known, unit, mapped_by, tmp_path):
    """pyspark has no Delta, so only the statements are checked."""
    spark, output = MagicMock(), Output(path=str(tmp_path), database="d", table_format=table_format)
    spark.read.parquet.return_value.dtypes, spark.table.return_value.columns = [(unit, "string")], known
    database = Database(spark, ResultStore(output.path), output, ["per_unit"])
    database._objection = lambda table: None
    run(tmp_path, DAY, "new")
    database.update(DAY)
    said = [call.args[0] for call in spark.sql.call_args_list]
    assert [each.split()[0] for each in said if "'delta.columnMapping.mode' = 'name'" in each] == mapped_by
