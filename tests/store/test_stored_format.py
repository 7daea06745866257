"""What a release stored must open for good. Never regenerate these folders: add one for each release.

Each holds two nights of simulated logs. results_v1 is of release 1.0, from the demo's shop. The later ones are of an
A/B test, without their reports, with their config, and with the metrics that the release gave for the period.
"""

import datetime
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from recmetrics_spark import period, run
from recmetrics_spark.cli import main
from recmetrics_spark.store.results import ResultStore
from recmetrics_spark.tables import SCHEMAS
from tests.support import lists, pairs, warned

DATA = Path(__file__).parents[1] / "data"
STORED, STORED_1_1, STORED_1_2 = (DATA / f"results_v1{minor}" for minor in ("", "_1", "_2"))
FIRST, LAST = datetime.date(2026, 3, 1), datetime.date(2026, 3, 2)
RELEASES = pytest.mark.parametrize("folder", [STORED, STORED_1_1, STORED_1_2], ids=["1.0", "1.1.0", "1.2.0"])


def copied(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "results")


@RELEASES
@pytest.mark.parametrize("date", [FIRST, LAST])
def test_it_opens_whole(folder, date):
    night = ResultStore(str(folder)).read(date)
    assert night.models == {"current", "challenger"} and night.gates
    for table in SCHEMAS:
        place = folder / table / f"run_date={date}"
        stored = pd.read_parquet(place) if place.exists() else pd.DataFrame()
        opened = night.arrow(table).to_pandas()
        assert opened.drop(columns=stored.columns).isna().all(axis=None)
        assert opened[stored.columns].to_json(orient="records") == stored.to_json(orient="records")
    manifest = json.loads(next(folder.glob(f"_runs/{date}/*/manifest.json")).read_text())
    notes = manifest.keys() - {"format_version", "package_version", "files"}
    opened_notes = vars(night) | {"sums": night.about_sums}
    assert {name: opened_notes[name] for name in notes} == {name: manifest[name] for name in notes}


@pytest.mark.parametrize(("folder", "count"), [(STORED_1_1, 30), (STORED_1_2, 36)], ids=["1.1.0", "1.2.0"])
def test_its_clues_open(folder, count):
    store = ResultStore(str(folder))
    traffic = store.clues(store.last_run(LAST).folder).traffic
    assert sum(row["lists"] for row in traffic if row["segment"] == "all") == count


@RELEASES
def test_its_report_is_rebuilt_with_trends_and_an_index(folder, tmp_path):
    said = "Simulated shop" if folder == STORED else "No decision yet"
    results = copied(folder, tmp_path)
    shutil.rmtree(results / "reports", ignore_errors=True)
    for _ in ("from each night's files", "from the cache of outlines"):
        assert main(["report", "--output", str(results)]) == 0
        page = (results / f"reports/{LAST}/report.html").read_text(encoding="utf-8")
        assert said in page and '<section id="trends">' in page and "Gate skipped: " not in page
        assert re.findall('<li id="(.*)"', (results / "reports/index.html").read_text()) == [str(LAST), str(FIRST)]


@pytest.mark.parametrize(
    "folder", [pytest.param(STORED_1_1, marks=pytest.mark.bulk), STORED_1_2], ids=["1.1.0", "1.2.0"]
)
def test_its_nights_add_up_as_they_did(spark, folder, tmp_path):
    config = yaml.safe_load((folder / "config.yaml").read_text()) | {"output": copied(folder, tmp_path)}
    with period(config, FIRST, LAST) as result:
        assert result.per_unit.select("run_date").distinct().count() == 2
        expected = pd.read_csv(folder / "period.csv")
        pd.testing.assert_frame_equal(result.metrics[expected.columns], expected, check_dtype=False)
        assert warned(result, "bear on this period") == (folder == STORED_1_2)  # its nights warned of a leak


def test_this_release_adds_a_night_to_those_of_1_0(spark, tmp_path, request):
    results = copied(STORED, tmp_path)
    lists(u="a b").assign(shelf="top").to_parquet(tmp_path / "r")
    pairs(u="a").assign(shelf="top").to_parquet(tmp_path / "i")
    inputs = {"recommendations": tmp_path / "r", "interactions": tmp_path / "i"}
    options, output = {"metrics": "mrr@2", "unit": ["user_id", "shelf"]}, {"path": results, "database": "upgraded"}
    spark.sql("create database upgraded")
    request.addfinalizer(lambda: spark.sql("drop database upgraded cascade"))
    with run({"inputs": inputs, "evaluate": options, "output": output}, "2026-03-03") as result:
        assert warned(result, "Models with results on 2026-03-02 are missing") and not warned(result, "damaged")
    for table, column in [("metrics", "numerator"), ("per_unit", "shelf")]:
        frames = (spark.read.parquet(f"{results}/{table}"), spark.table(f"upgraded.{table}"))
        for whole in (pd.read_parquet(results / table), *(frame.toPandas() for frame in frames)):
            assert list(whole.groupby(whole.run_date.astype(str))[column].count() > 0) == [False, False, True]
    assert ResultStore(str(results)).read(FIRST) == ResultStore(str(STORED)).read(FIRST)
    # With no history, tonight's table is empty, and has the same columns as the others.
    tonight, before = (spark.read.parquet(f"{results}/item_popularity/run_date=2026-03-0{day}") for day in (3, 2))
    assert tonight.dtypes == before.dtypes and pd.read_parquet(results / "item_popularity/run_date=2026-03-03").empty
