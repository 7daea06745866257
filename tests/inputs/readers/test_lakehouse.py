"""The folders of Delta, Iceberg and Hudi tables, and of streaming sinks, are never read as plain files."""

import pytest
from pyspark.errors import AnalysisException

from recmetrics_spark import InputError
from tests.inputs.readers.support import columns, read, read_all, write

ROWS = columns("a")
DELTA = {"t/_delta_log/00000000000000000000.json": "{}", "t/dt=1/a.parquet": ROWS}
ICEBERG = {"t/metadata/v1.metadata.json": "{}", "t/metadata/snap-1.avro": "x", "t/data/dt=1/a.parquet": ROWS}
HUDI = {"t/.hoodie/hoodie.properties": "x", "t/2026/03/a.parquet": ROWS}


@pytest.mark.parametrize(
    ("kind", "files", "path", "keys"),
    [
        ("Delta", DELTA, "t/dt=1", {}),
        ("Delta", DELTA, "t", {"format": "parquet"}),
        ("Delta", DELTA, "", {"options": {"recursiveFileLookup": True}}),
        ("Iceberg", ICEBERG, "t", {}),
        ("Iceberg", ICEBERG, "t/data/*", {}),
        ("Hudi", HUDI, "t", {}),
        ("Hudi", HUDI, "t/2026/03/a.parquet", {}),
    ],
)
def test_files_of_a_table_are_refused(spark, tmp_path, kind, files, path, keys):
    with pytest.raises(InputError, match=f"the {kind} table at .*/t, which keeps") as raised:
        read(write(tmp_path / "lake [1, 2]", files) / path, **keys)
    assert ("Only if it is in no catalog" in str(raised.value)) == (kind == "Iceberg")


def test_a_streaming_sink_is_read_by_its_log_or_refused(spark, tmp_path):
    source = write(tmp_path / "source", {"a.csv": "u,a,1,1\nu,b,1,2\n"})
    stream = spark.readStream.schema("user_id string, item_id string, score int, dt int").csv(str(source))
    writer = stream.writeStream.partitionBy("dt").option("checkpointLocation", str(tmp_path / "checkpoint"))
    writer.trigger(availableNow=True).start(str(tmp_path / "sink"), "json").awaitTermination()
    write(tmp_path, {"sink/dt=1/part-retry.json": '{"user_id": "u", "item_id": "uncommitted", "score": 1}'})
    for path in ("sink/dt=1", "sink/dt=*"):
        with pytest.raises(InputError, match=r"streaming sink at .*/sink, .*`filter`"):
            read(tmp_path / path)
    beside = write(tmp_path, ICEBERG | {"t/export/a.parquet": ROWS}) / "t/export"
    found = read_all({"sink": {"path": tmp_path / "sink", "filter": "dt = 1"}, "beside a table": {"path": beside}})
    assert found.items == {"sink": ["a"], "beside a table": ["a"]}


def test_each_delta_path_is_read_as_delta_where_listing_it_is_refused(spark, tmp_path, monkeypatch):
    """The reader stands in for Databricks, which has Delta and refuses its folders in any other format."""
    reader = type(spark.read)
    load = reader.load

    def as_on_databricks(self, path=None, format=None):
        if str(tmp_path) not in str(path):
            return load(self, path, format=format)
        if format != "delta":
            raise AnalysisException("[DELTA_INVALID_FORMAT] Incompatible format detected.")
        return load(self, f"{path}/current.parquet", format="parquet")

    for table in "ab":
        files = {"_delta_log/0.json": "{}", "current.parquet": columns(table), "replaced.parquet": ROWS}
        write(tmp_path / table, files)
    monkeypatch.setattr(reader, "load", as_on_databricks)
    assert read([tmp_path / "a", tmp_path / "b"]).items["only"] == ["a", "b"]
