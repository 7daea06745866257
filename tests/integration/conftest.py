"""What stands in for the platforms. The demo runs once: its logs are the input, its results the reference."""

import os
import shutil
import sys

import boto3
import pytest
import yaml
from playwright.sync_api import sync_playwright

from tests.integration.support import (
    BAD_NIGHT,
    BUCKET,
    GOOD_NIGHT,
    METRIC,
    SPARK_HOME,
    bare_environment,
    built,
    finished,
    free_port,
    is_listening,
    running,
    wait_for,
)

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder that the demo leaves, when run from a plain install of the wheel."""
    folder = tmp_path_factory.mktemp("anywhere")
    finished(
        [built(".envs/wheel/bin/recmetrics-spark"), "demo"], cwd=folder, env=bare_environment(JAVA_TOOL_OPTIONS="")
    )
    return folder / "demo"


@pytest.fixture
def earlier_results(demo, tmp_path):
    """A copy of the demo's results, up to the night before the two that tests evaluate."""
    later = shutil.ignore_patterns(f"*{GOOD_NIGHT}", f"*{BAD_NIGHT}")
    return shutil.copytree(demo / "results", tmp_path / "results", ignore=later)


@pytest.fixture
def config_for(demo):
    """The demo's config as text, cut down to one metric and a gate on it."""

    def config(output):
        full = yaml.safe_load((demo / "config.yaml").read_text())
        return yaml.safe_dump(
            {
                "inputs": {name: full["inputs"][name] for name in ("recommendations", "interactions")},
                "evaluate": {name: full["evaluate"][name] for name in ("unit", "population", "relevance")}
                | {"metrics": [METRIC]},
                "gates": [{"metric": METRIC, "min_n": 100, "max_drop": 0.15}],
                "output": output,
            }
        )

    return config


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    """The unpacked environment archive: a Python that has neither pyspark nor the package."""
    folder = tmp_path_factory.mktemp("environment")
    finished(["tar", "-xzf", built(".envs/environment.tar.gz"), "-C", folder])
    return folder


@pytest.fixture(scope="session")
def platform(tmp_path_factory):
    """The variables of a machine that has its own Spark."""
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.master.rest.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
    }
    (folder / "spark-defaults.conf").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
    scala = next(SPARK_HOME.glob("jars/spark-core_*")).name.partition("_")[2].partition("-")[0]
    return bare_environment(
        SPARK_HOME=SPARK_HOME, SPARK_CONF_DIR=folder, SPARK_LOCAL_DIRS=folder, SPARK_SCALA_VERSION=scala
    )


@pytest.fixture(scope="session")
def aws_server(tmp_path_factory):
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port]
    with running(command, tmp_path_factory.mktemp("moto") / "moto.log", env=bare_environment()) as server:
        wait_for(lambda: is_listening(port), server)
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def aws(aws_server, monkeypatch):
    """Points every AWS client at moto's server, and returns the variables that do so."""
    variables = {
        "AWS_ENDPOINT_URL": aws_server,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    boto3.client("s3", endpoint_url=aws_server).create_bucket(Bucket=BUCKET)
    return variables


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()
