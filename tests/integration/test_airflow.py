"""The DAGs in conf/airflow. Real schedulers run the spark-submit one; the others are loaded and rendered."""

import datetime
import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from databricks.sdk.service.jobs import SubmitTask

from tests.integration.support import (
    BAD_NIGHT,
    CLUSTER_FILES,
    GOOD_NIGHT,
    ROOT,
    SPARK_SUBMIT,
    assert_same_as_demo,
    built,
    finished,
    free_port,
    is_listening,
    running,
    wait_for,
)
from tests.integration.test_databricks import VOLUME, databricks_job, wheel_task
from tests.integration.test_emr import VALUES, emr_request

DAG = "recmetrics_spark_submit"
DAGS = ROOT / "conf" / "airflow"
NO_LOGS = datetime.date(2020, 1, 1)
ONE_DAY = datetime.timedelta(days=1)


class Airflow:
    def __init__(self, version, home, platform):
        self.home, self.port = home, free_port()
        self.program = built(f".envs/airflow{version}/bin/airflow")
        self.variables = platform | {
            "PATH": os.pathsep.join([str(SPARK_SUBMIT.parent), str(self.program.parent), platform["PATH"]]),
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(DAGS),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__PARALLELISM": "2",
            "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{self.port}",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{self.port}/execution/",
            "AIRFLOW__API_AUTH__JWT_SECRET": "only for this test " * 4,
            "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "2",
            "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", "host": "local[2]"}),
            "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "false",
            "SCARF_ANALYTICS": "false",
        }

    def __call__(self, *arguments):
        return finished([self.program, *arguments], env=self.variables, cwd=self.home)

    def serving(self, *arguments):
        return running([self.program, *arguments], self.home / f"{arguments[0]}.log", env=self.variables, cwd=self.home)

    def query(self, sql):
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=60)) as database:
            return database.execute(sql).fetchall()

    def run_ids(self, kind):
        return [run for (run,) in self.query(f"select run_id from dag_run where run_type = '{kind}'")]

    def ended_runs(self):
        return dict(self.query("select run_id, state from dag_run where state in ('success', 'failed')"))

    def load_dags(self):
        self("db", "migrate")
        self("dags", "reserialize")
        assert self.query("select filename, stacktrace from import_error") == []
        assert {name for (name,) in self.query("select dag_id from dag")} == {
            path.stem for path in DAGS.glob("*.py") if path.stem != "recmetrics_nightly"
        }

    def day_of(self, run, column):
        ((time,),) = self.query(f"select {column} from dag_run where run_id = '{run}'")
        return datetime.date.fromisoformat(time[:10])

    def outcome(self, run):
        """The day that spark-submit was given, the run's state, and the exit code of a failure."""
        log = (self.home / f"logs/dag_id={DAG}/run_id={run}/task_id=evaluate/attempt=1.log").read_text()
        day, code = re.search(r"--date ([\d-]+)", log)[1], re.search(r"Error code is: (\d+)", log)
        return datetime.date.fromisoformat(day), self.ended_runs()[run], code and code[1]


@pytest.fixture
def airflow(request, platform, tmp_path):
    (tmp_path / "airflow").mkdir()
    return Airflow(request.param, tmp_path / "airflow", platform)


@pytest.mark.parametrize("airflow", [3], indirect=True)
def test_scheduled_manual_and_backfill_runs_evaluate_the_right_day(
    airflow, demo, earlier_results, config_for, libraries, tmp_path
):
    (tmp_path / "nightly.yaml").write_text(config_for(str(earlier_results)))
    # The demo has logs for the backfill alone. For the other days, a stand-in fails as the job would.
    stand_in = tmp_path / "spark-submit"
    stand_in.write_text(f'#!/bin/sh\ncase "$*" in *{GOOD_NIGHT}*) exec {SPARK_SUBMIT} "$@";; esac\nexit 2\n')
    stand_in.chmod(0o755)
    airflow.variables |= {
        "PATH": os.pathsep.join([str(tmp_path), airflow.variables["PATH"]]),
        "AIRFLOW_VAR_RECMETRICS_CODE": str(CLUSTER_FILES),
        "AIRFLOW_VAR_RECMETRICS_CONFIG": str(tmp_path / "nightly.yaml"),
        "AIRFLOW_VAR_RECMETRICS_PYTHON": str(libraries / "bin/python"),
    }
    airflow.load_dags()
    airflow("backfill", "create", "--dag-id", DAG, "--from-date", GOOD_NIGHT, "--to-date", f"{GOOD_NIGHT}T23:59")
    airflow("dags", "trigger", DAG, "--run-id", "with_date", "--conf", json.dumps({"date": str(NO_LOGS)}))
    airflow("dags", "trigger", DAG, "--run-id", "without_date")
    airflow("dags", "unpause", DAG)

    with airflow.serving("api-server", "--apps", "execution", "--host", "127.0.0.1", "--port", airflow.port) as server:
        wait_for(lambda: is_listening(airflow.port), server)
        with airflow.serving("scheduler", "--skip-serve-logs") as scheduler:
            wait_for(lambda: len(airflow.ended_runs()) >= 4, server, scheduler, pause=1)

    (scheduled,) = airflow.run_ids("scheduled")
    (backfill,) = airflow.run_ids("backfill")
    assert airflow.outcome(backfill) == (GOOD_NIGHT, "success", None)
    assert airflow.outcome("with_date") == (NO_LOGS, "failed", "2")
    for run in (scheduled, "without_date"):
        assert airflow.outcome(run) == (airflow.day_of(run, "run_after") - ONE_DAY, "failed", "2")
    assert_same_as_demo(earlier_results, demo, GOOD_NIGHT)


@pytest.mark.bulk
@pytest.mark.parametrize("airflow", [2], indirect=True)
def test_airflow_2_submits_the_same_days(airflow, tmp_path):
    """Only the choice of day differs from Airflow 3, so `true` stands in for spark-submit."""
    (tmp_path / "spark-submit").symlink_to(shutil.which("true"))
    airflow.variables |= {f"AIRFLOW_VAR_RECMETRICS_{name}": name for name in ("CODE", "CONFIG", "PYTHON")}
    airflow.variables["PATH"] = os.pathsep.join([str(tmp_path), airflow.variables["PATH"]])
    airflow.load_dags()
    airflow("dags", "backfill", DAG, "--start-date", GOOD_NIGHT, "--end-date", f"{GOOD_NIGHT}T23:59")
    airflow("dags", "trigger", DAG, "--run-id", "with_date", "--conf", json.dumps({"date": str(NO_LOGS)}))
    airflow("dags", "trigger", DAG, "--run-id", "without_date")
    airflow("dags", "unpause", DAG)

    with airflow.serving("scheduler", "--skip-serve-logs") as scheduler:
        wait_for(lambda: len(airflow.ended_runs()) >= 4, scheduler, pause=1)

    (scheduled,) = airflow.run_ids("scheduled")
    (backfill,) = airflow.run_ids("backfill")
    days = {
        backfill: GOOD_NIGHT,
        scheduled: airflow.day_of(scheduled, "data_interval_start"),
        "with_date": NO_LOGS,
        "without_date": airflow.day_of("without_date", "execution_date") - ONE_DAY,
    }
    assert {run: airflow.outcome(run) for run in days} == {run: (day, "success", None) for run, day in days.items()}


@pytest.mark.bulk
@pytest.mark.parametrize("airflow", [2, 3], indirect=True)
def test_the_remote_dags_send_the_tested_requests_and_wait_for_them(airflow):
    databricks = databricks_job("serverless")
    variables = {f"recmetrics_{name.lower()}": value for name, value in VALUES.items()}
    variables["recmetrics_config"] = f"{VOLUME}/nightly.yaml"
    (variables["recmetrics_wheel"],) = databricks["environments"][0]["spec"]["dependencies"]
    script = [airflow.program.with_name("python"), Path(__file__).with_name("render_dags.py")]
    printed = finished([*script, json.dumps(variables), GOOD_NIGHT], env=airflow.variables | {"PYTHONPATH": str(DAGS)})
    tasks = json.loads(printed.splitlines()[-1])

    serverless, step, submit = tasks["emr_serverless"], tasks["emr_step"], tasks["databricks"]["json"]
    assert emr_request("serverless") == serverless["config"] | {
        "name": serverless["name"],
        "applicationId": serverless["application_id"],
        "executionRoleArn": serverless["execution_role_arn"],
        "jobDriver": serverless["job_driver"],
        "configurationOverrides": serverless["configuration_overrides"],
    }
    assert emr_request("step") == {"JobFlowId": step["job_flow_id"], "Steps": step["steps"]}
    for task in (serverless, step):
        assert task["wait_for_completion"]
        assert task["waiter_delay"] * task["waiter_max_attempts"] > 60 * serverless["config"]["executionTimeoutMinutes"]
    assert submit["tasks"][0]["python_wheel_task"] == wheel_task(
        "serverless", VOLUME, triggered=BAD_NIGHT, date=GOOD_NIGHT
    )
    assert [SubmitTask.from_dict(task).as_dict() for task in submit["tasks"]] == submit["tasks"]
    assert submit["environments"] == databricks["environments"]
    assert submit["timeout_seconds"] == databricks["timeout_seconds"]
    assert submit["tasks"][0]["disable_auto_optimization"] and tasks["databricks"]["wait_for_termination"]
