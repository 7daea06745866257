"""Publishing on an emulator of Google Cloud Storage, where pyarrow lists no folder that lacks a marker."""

import itertools
import sys
from types import SimpleNamespace

import pytest
from pyarrow import fs

from recmetrics_spark.store import files, publishing
from recmetrics_spark.store.results import ResultStore
from tests.integration.support import BUCKET, bare_environment, free_port, is_listening, running, wait_for
from tests.store.test_publishing import BEFORE, DAY, assert_published, fail_at, interrupt_each_step, run


@pytest.fixture(autouse=True)
def emulator(tmp_path, monkeypatch):
    port = free_port()
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", "--host", "127.0.0.1", "--port", port]
    command += ["--in-memory", "--default-bucket", BUCKET]

    def from_uri(uri):
        """Names our server, and does without credentials."""
        assert uri == f"gs://{BUCKET}?retry_limit_seconds=60"
        anonymous = uri.replace("gs://", "gs://anonymous@")
        return fs.FileSystem.from_uri(f"{anonymous}&scheme=http&endpoint_override=127.0.0.1:{port}")

    monkeypatch.setattr(files, "fs", SimpleNamespace(**vars(fs) | {"FileSystem": SimpleNamespace(from_uri=from_uri)}))
    with running(command, tmp_path / "emulator.log", env=bare_environment(), cwd=tmp_path) as server:
        wait_for(lambda: is_listening(port), server)
        yield


def test_a_rerun_replaces_its_date_and_all_dates_are_found():
    store = ResultStore(f"gs://{BUCKET}/nightly results/")
    publishing.check_writable(store)
    for date, name in [(BEFORE, "other"), (DAY, "old"), (DAY, "new")]:
        assert run(store, date, name)
    assert store.started_dates() == [BEFORE, DAY]
    assert len(store.run_folders(DAY)) == 1
    assert_published(store.location, BEFORE, "other")
    assert_published(store.location, DAY, "new")


@pytest.mark.bulk
def test_a_failed_rerun_loses_nothing():
    interrupt_each_step(f"gs://{BUCKET}/failed", fail_at, "old", itertools.count(5, 15))
