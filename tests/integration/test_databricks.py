"""The jobs in conf/databricks, with their tasks run from the cluster wheel."""

import json
import sys
from pathlib import Path

import pytest
from databricks.sdk.service.jobs import JobSettings

from recmetrics_spark.demo import NIGHTS
from tests.integration.support import (
    BAD_NIGHT,
    CLUSTER_FILES,
    GOOD_NIGHT,
    ROOT,
    assert_same_as_demo,
    finished,
    with_pyspark,
)

VOLUME = "/Volumes/main/recmetrics/files"


def databricks_job(name):
    return json.loads((ROOT / f"conf/databricks/{name}.json").read_text())


def wheel_task(name, volume, triggered, date=None):
    """The task, with its references filled in as Databricks would."""
    job = databricks_job(name)
    (parameter,) = job["parameters"]
    value = str(date or parameter["default"]).replace("{{job.trigger.time.iso_date}}", str(triggered))
    task = json.dumps(job["tasks"][0]["python_wheel_task"]).replace(VOLUME, str(volume))
    return json.loads(task.replace("{{job.parameters.NAME}}".replace("NAME", parameter["name"]), value))


@pytest.mark.parametrize("name", ["serverless", "cluster"])
def test_jobs_fit_the_sdk_and_name_the_wheel_that_is_built(name):
    job = databricks_job(name)
    assert JobSettings.from_dict(job).as_dict() == job  # it drops the keys that it does not know
    (task,) = job["tasks"]
    environments = {each["environment_key"]: each["spec"]["dependencies"] for each in job.get("environments", [])}
    wheels = environments[task["environment_key"]] if environments else [each["whl"] for each in task["libraries"]]
    assert wheels == [f"{VOLUME}/{wheel.name}" for wheel in CLUSTER_FILES.glob("*.whl")]


def test_tasks_return_or_raise_and_leave_the_session_alone(
    demo, earlier_results, config_for, libraries, platform, tmp_path
):
    site, tasks, outcomes = tmp_path / "site", tmp_path / "tasks.json", tmp_path / "outcomes.json"
    finished([sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, *CLUSTER_FILES.glob("*.whl")])
    (tmp_path / "nightly.yaml").write_text(config_for({"path": str(earlier_results), "database": "default"}))
    scheduled = wheel_task("serverless", tmp_path, triggered=BAD_NIGHT)
    by_hand = wheel_task("cluster", tmp_path, triggered="2026-12-24", date=BAD_NIGHT)
    no_logs = wheel_task("cluster", tmp_path, triggered="2020-01-01")
    tasks.write_text(json.dumps([scheduled, by_hand, no_logs]))

    command = [libraries / "bin/python", Path(__file__).with_name("wheel_task.py"), tasks, outcomes]
    finished(command, cwd=tmp_path, env=platform | {"PYTHONPATH": with_pyspark(site)})

    found = json.loads(outcomes.read_text())
    passed, gate_failed, bad_input = found["outcomes"]
    assert passed == "returned None"
    assert gate_failed.startswith("RuntimeError") and "a gate failed" in gate_failed
    assert bad_input.startswith("MissingLogs") and "dt=2019-12-31" in bad_input
    assert found["changed_settings"] == []
    assert found["dates_in_table"] == list(map(str, NIGHTS))
    for date in (GOOD_NIGHT, BAD_NIGHT):
        assert_same_as_demo(earlier_results, demo, date)
