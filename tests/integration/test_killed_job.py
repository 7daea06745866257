"""The whole job, killed while Spark writes. tests/store kills the publishing at each step."""

import shutil
import signal

import recmetrics_spark
from recmetrics_spark.store.results import ResultStore
from tests.integration.support import GOOD_NIGHT, assert_same_as_demo, bare_environment, built, running, wait_for


def visible_files(results):
    paths = [path for path in results.rglob("*") if path.is_file() and "_runs" not in path.parts]
    return {path.relative_to(results).as_posix(): path.read_bytes() for path in paths}


def test_a_killed_rerun_changes_nothing_and_the_next_one_clears_up(demo, config_for, spark, tmp_path):
    results, config = shutil.copytree(demo / "results", tmp_path / "results"), tmp_path / "nightly.yaml"
    config.write_text(config_for({"path": str(results), "replace": True}))  # it has fewer metrics than the demo
    runs, store = results / "_runs" / str(GOOD_NIGHT), ResultStore(str(results))
    before, night = visible_files(results), store.read(GOOD_NIGHT)

    command = [built(".envs/wheel/bin/recmetrics-spark"), "evaluate", "--config", config, "--date", GOOD_NIGHT]
    with running(command, tmp_path / "job.log", env=bare_environment(), cwd=tmp_path) as job:
        wait_for(lambda: list(runs.glob("*/staged/per_unit")), job, pause=0.02)
    assert job.returncode == -signal.SIGKILL
    assert visible_files(results) == before
    assert store.read(GOOD_NIGHT) == night

    recmetrics_spark.run(config, GOOD_NIGHT, spark).close()
    after = visible_files(results)
    changed = [path for path in before | after if before.get(path) != after.get(path)]
    assert changed and {path for path in changed if str(GOOD_NIGHT) not in path} <= {"reports/index.html"}
    assert sorted(path.name for path in runs.glob("*/*")) == ["clues.json.gz", "manifest.json"]
    assert_same_as_demo(results, demo, GOOD_NIGHT)
