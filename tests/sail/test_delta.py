"""Real Delta tables, which the pyspark package has no connector to read."""

import pyarrow as pa
import pytest

from recmetrics_spark import evaluate
from recmetrics_spark.tables import LARGE_TABLES
from tests.inputs.readers.support import read
from tests.support import table

deltalake = pytest.importorskip("deltalake", reason="it needs Python 3.11")


def test_updated_and_deleted_rows_are_not_read(spark, tmp_path):
    rows = pa.table({"user_id": ["u"] * 4, "item_id": list("abcd"), "score": [4, 3, 2, 1], "dt": list("1112")})
    deltalake.write_deltalake(tmp_path, rows, partition_by="dt")
    made = deltalake.DeltaTable(tmp_path)
    made.update(new_values={"item_id": "z"}, predicate="item_id = 'a'")
    made.create_checkpoint()
    made.delete("item_id = 'b'")
    assert read(tmp_path, filter="dt = '1'").items == {"only": ["c", "z"]}


def test_our_large_tables_keep_their_names_in_delta(spark, tmp_path):
    shown = table("Session user_id item_id score", ("s", "u", "a", 1)).rename(columns={"Session": "Session Id"})
    options = dict(unit="Session Id", metrics=["ndcg(gain=exp)@3", "coverage@3"], history=shown, catalog=shown)
    with evaluate(shown, shown.drop(columns="score"), **options) as result:
        frames = {name: getattr(result, name) for name in LARGE_TABLES}
        for name, rows in frames.items():
            rows.write.format("delta").option("delta.columnMapping.mode", "name").save((tmp_path / name).as_uri())
            stored = spark.read.format("delta").load((tmp_path / name).as_uri())
            assert (stored.columns, stored.count()) == (rows.columns, rows.count())
    assert "Session Id" in frames["per_unit"].columns
