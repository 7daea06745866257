"""A real Delta table, with an updated and a deleted row. The pyspark package has no connector to read it."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from recmetrics_spark import InputError
from tests.inputs.readers.support import read

deltalake = pytest.importorskip("deltalake", reason="it needs Python 3.11")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake") / "lists"
    rows = pa.table({"user_id": ["u"] * 3, "item_id": ["a", "b", "c"], "score": [3, 2, 1], "dt": ["1"] * 3})
    deltalake.write_deltalake(folder, rows, partition_by="dt")
    made = deltalake.DeltaTable(folder)
    made.update(new_values={"item_id": "z"}, predicate="item_id = 'a'")
    made.delete("item_id = 'b'")
    made.create_checkpoint()
    assert {"a", "b"} <= set(pq.read_table(folder / "dt=1")["item_id"].to_pylist())  # what a plain read would count
    return folder


@pytest.mark.parametrize(("path", "keys"), [("dt=1", {}), ("dt=*/*.parquet", {}), ("", {"format": "parquet"})])
def test_its_files_are_never_read_as_plain_parquet(spark, table, path, keys):
    with pytest.raises(InputError, match=r"the Delta table at .*/lists, which keeps replaced and deleted rows"):
        read(table / path, **keys)


def test_its_folder_is_known_for_delta_and_the_missing_connector_is_named(spark, table):
    with pytest.raises(InputError, match=r"data source: delta.*add its connector"):
        read(table)
