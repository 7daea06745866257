"""What sources share is read once, and a sample reads little."""

from contextlib import closing

import pytest

from recmetrics_spark.config.options import Options
from recmetrics_spark.config.sources import Inputs, Source
from recmetrics_spark.inputs.sources.reading import read_inputs
from recmetrics_spark.inputs.sources.sample import sample_source
from recmetrics_spark.spark.caching import Cache
from tests.inputs.readers.support import write

pytestmark = pytest.mark.portable
BIG = 2**53 + 1


class CountingCache(Cache):
    kept = 0

    def keep(self, frame):
        self.kept += 1
        return super().keep(frame)


@pytest.mark.parametrize(("format", "text"), [("csv", "user_id,item_id\nu,a\n"), ("json", '{"item_id": "a"}\n')])
def test_equal_sources_are_one_frame_and_a_file_is_parsed_once(spark, tmp_path, format, text):
    write(tmp_path, {f"a.{format}": text})
    inputs = Inputs(
        recommendations={"path": tmp_path, "model": "m"},
        interactions={"path": f"{tmp_path}/", "format": format},
        history={"path": tmp_path, "columns": {"sku": "item_id"}},
    )
    with closing(CountingCache()) as cache:
        frames = read_inputs(spark, inputs, Options(), cache)
    assert frames.recommendations[0][1] is frames.interactions
    assert ("sku" in frames.history.columns, "sku" in frames.interactions.columns, cache.kept) == (True, False, 1)


@pytest.mark.parametrize(("format", "jobs"), [("parquet", 0), ("csv", 3), ("json", 4)])
def test_reading_a_night_takes_few_jobs(spark, tmp_path, format, jobs):
    """The one query that checks and caches text is three jobs, and JSON's schema another."""
    if not hasattr(spark, "_jsc"):
        pytest.skip("Spark Connect does not count jobs")
    content = {"parquet": {"items": ["a|b"]}, "csv": "user_id,items\nu,a|b\n", "json": '{"items": ["a"]}'}[format]
    write(tmp_path, {f"dt=2026-03-0{day}/a.{format}": content for day in (1, 2)})
    source = {"path": tmp_path, "filter": "dt = '2026-03-01'"}
    before = spark.sparkContext._jsc.sc().dagScheduler().numTotalJobs()
    with closing(Cache()) as cache:
        read_inputs(spark, Inputs(recommendations=source, interactions=source), Options(), cache)
    assert spark.sparkContext._jsc.sc().dagScheduler().numTotalJobs() - before <= jobs


@pytest.mark.parametrize(
    ("format", "content", "first"),
    [
        ("csv", "item_id,n\n" + f"{BIG},1\n" * 50 + "cut off", str(BIG)),
        ("json", f'{{"item_id": {BIG}, "n": {{"a": 1}}}}\n' * 50 + "cut off", BIG),
        ("parquet", {"item_id": [BIG, None] * 25, "n": [1] * 50}, BIG),
    ],
    ids=["csv", "json", "parquet"],
)
def test_a_sample_is_the_start_of_files_from_the_first_to_the_last(
    spark, tmp_path, monkeypatch, format, content, first
):
    monkeypatch.setattr("recmetrics_spark.inputs.sources.reading.SAMPLED_FILES", 2)
    write(tmp_path, {f"dt={day}/a.{format}": content for day in range(4)})
    sample = sample_source(spark, Source(path=tmp_path), "interactions", most_rows=10)
    assert (list(sample.columns), set(sample.dt), sample.item_id[0]) == (["item_id", "n", "dt"], {"0", "3"}, first)
    assert 8 <= len(sample) <= 10
