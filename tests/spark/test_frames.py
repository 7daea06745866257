import pytest

from recmetrics_spark.spark.frames import collect_together


@pytest.mark.portable
def test_queries_of_unlike_shapes_keep_their_own_rows(spark):
    queries = {"numbers": spark.range(2), "none": spark.range(0), "null": spark.sql("select string(null) as id")}
    found = collect_together(queries)
    assert [found[name] for name in queries] == [[{"id": 0}, {"id": 1}], [], [{"id": None}]]
