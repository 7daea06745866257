"""Spark's failures become short errors that name their cause and its fix."""

import pytest

from recmetrics_spark import InputError, evaluate
from recmetrics_spark.spark.failures import explained
from tests.inputs.readers.support import read, write

READ = "[FAILED_READ_FILE.NO_HINT] Encountered error while reading file s3a://b/a.csv.  SQLSTATE: KD001\n\tat x.y(Z)\n"


@pytest.mark.oldest
def test_an_input_that_is_deleted_during_the_run(spark, tmp_path):
    write(tmp_path, {"a.parquet": {"user_id": ["u"], "item_id": ["a"], "score": [1.0]}})
    rows = spark.read.parquet(str(tmp_path))
    (tmp_path / "a.parquet").unlink()
    with pytest.raises(InputError, match=r"a\.parquet.*deleted or replaced during the run"):
        evaluate(rows, rows, metrics="mrr")


def test_a_file_that_was_edited_beside_its_checksum(spark, tmp_path):
    checksum = b"crc\x00" + (512).to_bytes(4, "big") + bytes(4)
    with pytest.raises(InputError, match=r"a\.csv.*delete its hidden \.crc file"):
        read(write(tmp_path, {"a.csv": "item_id\na\n", ".a.csv.crc": checksum}))


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("Job aborted: java.io.IOException: No space left on device\n\tat x.y(Z)", "disk is full.*SPARK_LOCAL_DIRS"),
        ("[TASK_WRITE_FAILED] Task failed\nCaused by: FSError: java.io.IOException: Disk quota exceeded", "is full"),
        ("org.apache.spark.SparkFileNotFoundException: File file:/a.csv does not exist\nIt is", "a.csv.*deleted"),
        (READ + "Caused by: java.io.FileNotFoundException: /a.csv (Permission denied)", "denied.*access"),
        (READ + "Caused by: java.io.EOFException: Unexpected end of input stream", "s3a://b/a.csv .*cut off"),
        (READ + "Caused by: IOException: can not read class org.apache.parquet.format.FileMetaData: x", "damaged"),
        (
            READ + "Caused by: java.io.IOException: retries\nCaused by: java.net.SocketTimeoutException: timed out\n",
            r"^cannot read s3a://b/a.csv \(SocketTimeoutException: timed out\).$",
        ),
    ],
)
def test_the_real_cause_is_named(failure, message):
    with pytest.raises(InputError, match=message) as raised, explained():
        raise RuntimeError(failure)
    assert "\n" not in str(raised.value)


def test_another_failure_stays_a_crash():
    lost_shuffle = "java.io.FileNotFoundException: /tmp/blockmgr-1/shuffle_0 (No such file or directory)"
    with pytest.raises(RuntimeError), explained():
        raise RuntimeError(lost_shuffle)


def test_our_working_columns_are_never_named():
    with pytest.raises(InputError) as raised, explained():
        raise InputError("my_recmetrics_logs: `_recmetrics_items` is odd; it has 'a', '_recmetrics_malformed', 'b'.")
    assert str(raised.value) == "my_recmetrics_logs: `items` is odd; it has 'a', 'b'."
