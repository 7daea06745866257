"""Stores that cannot be reached. The port is ours, and refuses every connection."""

import socket

import pytest

from recmetrics_spark import InputError
from recmetrics_spark.store import files


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_an_unreachable_gcs_is_given_up(closed_port, monkeypatch):
    monkeypatch.setattr(files, "_GCS_RETRY_SECONDS", 0.1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    location = f"gs://anonymous@bucket/a.yaml?scheme=http&endpoint_override=127.0.0.1:{closed_port}"
    with pytest.raises(InputError, match="Retry policy exhausted"), files.reaching("read", location):
        files.read_start(location, 1)


def test_a_missing_libhdfs_is_named(closed_port, monkeypatch, tmp_path):
    for name in ("HADOOP_HOME", "JAVA_HOME", "ARROW_LIBHDFS_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    location = f"hdfs://127.0.0.1:{closed_port}/results"
    with pytest.raises(InputError, match="needs libhdfs"), files.reaching("write to", location):
        files.filesystem_of(location)
