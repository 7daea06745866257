"""The command over several nights: backfill, gaps, gates, reruns, formats and the report."""

import contextlib
import csv
import io
import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml

from recmetrics_spark import period, run
from recmetrics_spark.cli import main
from recmetrics_spark.config.dates import today
from recmetrics_spark.store.results import ResultStore
from tests.support import lists, pairs, values, warned
from tests.webhook import TOKEN, webhook

pytestmark = pytest.mark.usefixtures("spark")


def command(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main([str(each) for each in arguments])
    return SimpleNamespace(code=code, out=out.getvalue(), err=err.getvalue())


@pytest.fixture(scope="module")
def shop(spark, tmp_path_factory):
    """Three good nights, a gap on 3 March, and a drop on 5 March."""
    folder = tmp_path_factory.mktemp("shop")
    for day, items in {1: "a b", 2: "a b", 4: "a b", 5: "b a"}.items():
        lists(u=items, v=items).to_parquet(folder / f"2026-03-0{day}.parquet")
    pairs(u="a", v="a").to_parquet(folder / "events.parquet")
    config = {
        "inputs": {"recommendations": f"{folder}/{{date}}.parquet", "interactions": f"{folder}/events.parquet"},
        "evaluate": {"metrics": ["mrr@5"]},
        "gates": [{"metric": "mrr@5", "max_drop": 0.1}],
        "output": f"{folder}/results",
    }
    (folder / "job.yaml").write_text(yaml.safe_dump(config))
    evaluate = ["evaluate", "--config", folder / "job.yaml", "--date"]
    with webhook() as sent:
        backfill = command(*evaluate, "2026-03-01", "2026-03-04", "--format", "json", "--set", "notify=ALERT_URL")
        drop = command(*evaluate, "2026-03-05", "--set", "notify=ALERT_URL")
    return SimpleNamespace(
        folder=folder, results=folder / "results", evaluate=evaluate, backfill=backfill, drop=drop, sent=sent
    )


def stored(shop, table):
    return pd.read_parquet(shop.results / table).astype({"run_date": str}).set_index("run_date")


def test_a_backfill_goes_on_past_a_missing_night_and_says_so(shop):
    rows = json.loads(shop.backfill.out)["metrics"]
    assert [row["run_date"] for row in rows] == ["2026-03-01", "2026-03-02", "2026-03-04"]
    assert shop.backfill.code == 2 and "2026-03-03.parquet does not exist" in shop.backfill.err


def test_a_failed_gate_writes_everything_and_exits_3(shop, spark):
    assert shop.drop.code == 3
    assert "gate max_drop failed on 2026-03-05: mrr@5 of model 'default' is 0.5, 50.0% below" in shop.drop.err
    assert "0.5000" in shop.drop.out
    assert list(stored(shop, "gates").status[:4]) == ["skipped"] * 3 + ["fail"]
    assert spark.read.parquet(str(shop.results / "per_unit")).where("run_date = '2026-03-05'").count() == 2


def test_a_failed_night_is_compared_explained_and_linked(shop):
    assert list(stored(shop, "changes").loc["2026-03-05", ["reference", "relative_difference"]]) == [1, -0.5]
    assert f"why: {stored(shop, 'causes').reason['2026-03-05']}" in shop.drop.err
    assert "50.0% below its median" in (shop.results / "reports/index.html").read_text()
    assert 'href="../2026-03-02/report.html"' in (shop.results / "reports/2026-03-04/report.html").read_text()


def test_the_missing_night_and_the_failed_gate_are_sent_and_the_url_is_kept_nowhere(shop):
    missing, failed = shop.sent
    assert missing["title"].endswith("the run failed on 2026-03-03") and "does not exist" in missing["message"]
    assert f"Why: {stored(shop, 'causes').reason['2026-03-05']}" in failed["message"]
    assert f"Report: {shop.results}/reports/2026-03-05/report.html" in failed["message"].splitlines()
    files = [file.read_bytes() for file in shop.results.rglob("*") if file.is_file()]
    assert not any(TOKEN.encode() in each for each in [*files, (shop.drop.out + shop.drop.err).encode()])


def test_a_rerun_replaces_its_date_and_is_not_its_own_history(shop):
    with run(shop.folder / "job.yaml", date="2026-03-04") as result:
        assert (values(result), list(result.gates.status)) == ({"mrr@5": 1}, ["skipped"])
    assert list(stored(shop, "metrics").value[:4]) == [1, 1, 1, 0.5]


@pytest.mark.bulk
def test_a_changed_definition_starts_a_new_series_and_says_so(shop):
    lists(u="b a").to_parquet(shop.folder / "2026-03-06.parquet")
    changed = command(*shop.evaluate, "2026-03-06", "--set", "evaluate.population=served")
    assert changed.code == 0 and "a new series starts" in changed.err
    assert stored(shop, "metrics").definition.nunique() == 2


@pytest.mark.bulk
def test_a_period_repeats_warnings_about_the_data_and_no_others(shop, tmp_path):
    config = yaml.safe_load((shop.folder / "job.yaml").read_text())
    config["output"] = shutil.copytree(shop.results, tmp_path / "results")
    lists(u="a b c d e", v="b a c d e").assign(model="renamed").to_parquet(shop.folder / "2026-03-07.parquet")
    with run(config, "2026-03-07") as night, period(config, "2026-03-07", "2026-03-07") as pooled:
        assert warned(night, "are missing: 'default'") and pooled.warnings == []
    (file,) = tmp_path.glob("results/_runs/2026-03-07/*/manifest.json")
    manifest = json.loads(file.read_text())
    file.write_text(json.dumps(manifest | {"warnings": [*manifest["warnings"], "Many ids are blank."]}))
    with period(config, "2026-03-07", "2026-03-07") as pooled:
        assert warned(pooled, "2026-03-07", "The latest: Many ids are blank.")


@pytest.mark.bulk
def test_a_rerun_that_would_drop_a_metric_needs_replace(shop, tmp_path):
    results = shutil.copytree(shop.results, tmp_path / "results")
    flags = [*shop.evaluate, "2026-03-01", "--output", results, "--metrics", "map@5", "--set", "gates=[]"]
    refused = command(*flags)
    assert refused.code == 2 and "drop the metric 'mrr@5'" in refused.err and "add --replace" in refused.err
    assert list(pd.read_parquet(results / "metrics/run_date=2026-03-01").metric) == ["mrr@5"]
    assert command(*flags, "--replace").code == 0
    assert list(pd.read_parquet(results / "metrics/run_date=2026-03-01").metric) == ["map@5"]


def test_the_report_is_rebuilt_without_spark(shop):
    page = shop.results / "reports/2026-03-05/report.html"
    page.unlink()
    script = "import sys; sys.modules['pyspark'] = None; from recmetrics_spark.cli import main; sys.exit(main())"
    arguments = ["report", "--output", shop.results, "--date", "2026-03-05"]
    rebuilt = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert rebuilt.stdout.strip() == str(page)
    assert "50.0% below its median" in page.read_text()
    assert command("report", "--output", shop.results, "--date", "2026-03-03").code == 2


@pytest.fixture
def hostile(tmp_path):
    names = ["=1+1", "<b>[red]'$x$\"\x1b[2J"]
    pd.concat([lists(u="a b", v="b a").assign(model=name, country=name) for name in names]).to_parquet(tmp_path / "r")
    pairs(u="a", v="a").to_parquet(tmp_path / "i")
    flags = ["evaluate", "--recommendations", tmp_path / "r", "--interactions", tmp_path / "i", "--metrics", "mrr"]
    return names, [*flags, "--set", "evaluate.segments=country", "--set", f"evaluate.baseline={names[0]}"]


@pytest.mark.bulk
def test_names_stay_text_in_the_terminal_and_in_csv(hostile):
    names, flags = hostile
    assert "<b>[red]'$x$\"\\x1b[2J against =1+1" in command(*flags).out
    rows = list(csv.DictReader(io.StringIO(command(*flags, "--format", "csv").out)))
    assert {row["model"] for row in rows} == {"'=1+1", names[1]}


@pytest.mark.bulk
def test_json_and_personalize_formats(shop, tmp_path):
    flags = ["evaluate", "--recommendations", f"mine={shop.folder}/2026-03-05.parquet", "--metrics", "mrr@5"]
    flags += ["--interactions", shop.folder / "events.parquet", "--format"]
    printed = json.loads(command(*flags, "json").out)
    assert list(printed)[:6] == ["metrics", "comparisons", "diagnostics", "gates", "changes", "causes"]
    assert (printed["metrics"][0]["model"], printed["metrics"][0]["value"]) == ("mine", 0.5)
    assert json.loads(command(*flags, "personalize", "--output", tmp_path).out)["metrics"] == pytest.approx(
        {"coverage": 1, "mean_reciprocal_rank_at_25": 0.5}
        | {f"normalized_discounted_cumulative_gain_at_{k}": 0.6309297536 for k in (5, 10, 25)}
        | {f"precision_at_{k}": 1 / k for k in (5, 10, 25)}
    )
    stored = ResultStore(str(tmp_path)).read(today())
    assert (stored.metrics, stored.diagnostics) == (printed["metrics"], printed["diagnostics"])
    assert set(pd.read_parquet(tmp_path / "per_unit").metric) == {"mrr@5"}
    assert set(pd.read_parquet(tmp_path / "item_exposure").k) == {5}


@pytest.mark.bulk
def test_the_personalize_format_shuffles_the_baselines_lists(tmp_path):
    pd.concat([lists(u="z").assign(model="new"), lists(u="a").assign(model="old")]).to_parquet(tmp_path / "r")
    pairs(u="a").to_parquet(tmp_path / "i")
    flags = ["evaluate", "--recommendations", tmp_path / "r", "--interactions", tmp_path / "i", "--metrics", "mrr@5"]
    done = command(*flags, "--format=personalize", "--set=evaluate.baseline=old", "--set=evaluate.references=shuffled")
    printed = {line["model"]: line["metrics"]["precision_at_5"] for line in map(json.loads, done.out.splitlines())}
    assert (done.code, printed) == (0, {"new": 0, "old": 0.2, "shuffled": 0.2})


def test_the_split_command_never_overwrites_unasked(tmp_path):
    (tmp_path / "log.csv").write_text("user_id,item_id,timestamp\n007,a,1\n007,b,2\n")
    flags = ["split", "--interactions", tmp_path / "log.csv", "--output", tmp_path, "--test-share", "0.5"]
    assert command(*flags).code == 0
    assert pd.read_parquet(tmp_path / "test").to_numpy().tolist() == [["007", "b", "2"]]
    again = command(*flags)
    assert again.code == 2 and "--overwrite" in again.err


def test_help_and_config_errors_load_neither_spark_nor_pandas(tmp_path):
    (tmp_path / "job.yaml").write_text("inputs: {recommendations: r, interactions: i}\nevaluate: {metrics: [ndgc]}")
    script = (
        "import sys; sys.modules.update(pyspark=None, pandas=None, scipy=None, matplotlib=None); "
        "from recmetrics_spark.cli import main; sys.exit(main())"
    )
    for arguments, code, expected in [
        (["--help"], 0, "Exit codes"),
        (["metrics"], 0, "serendipity"),
        (["evaluate", "--config", tmp_path / "job.yaml"], 2, "Did you mean 'ndcg'?"),
        (["evaluate", "--config", tmp_path / "none.yaml"], 2, "no such file"),
    ]:
        done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
        assert done.returncode == code and expected in done.stdout + done.stderr and "Traceback" not in done.stderr
