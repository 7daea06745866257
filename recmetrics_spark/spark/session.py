"""Finds or starts the Spark session. One that we did not start is neither configured nor stopped."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from recmetrics_spark.errors import ConfigError
from recmetrics_spark.spark import sail

log = logging.getLogger(__name__)

_DEFAULTS = {
    "spark.app.name": "recmetrics-spark",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.parquet.nanosAsLong": "true",  # pandas writes times that Spark otherwise refuses
    "spark.ui.showConsoleProgress": "false",
    # Else each step of building a Column makes several calls to the JVM, only to note our line of code.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}
_LOCAL_DEFAULTS = {
    "spark.ui.enabled": "false",
    "spark.sql.ui.explainMode": "simple",  # each stage of a query describes the whole plan anew, even with no UI
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.authenticate": "true",  # other users of the machine can reach those ports; Spark makes up the secret
}
# Spark's 200 partitions cost more than the work itself in the many small aggregations.
_FEW_PARTITIONS = {"spark.sql.adaptive.coalescePartitions.initialPartitionNum": str(4 * (os.cpu_count() or 1))}
_LOCAL_MEMORY = "4g"
_PROVIDED_BY_PLATFORM = ("DATABRICKS_RUNTIME_VERSION", "SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED")


def spark_session(verbose: bool = False, uses_catalog: bool = False) -> tuple[SparkSession, bool]:
    """The session, and whether this call started it."""
    with suppress(PySparkException):
        return SparkSession.active(), False
    if any(name in os.environ for name in _PROVIDED_BY_PLATFORM):
        return SparkSession.builder.getOrCreate(), False
    log.info("Starting Spark")
    from pyspark import SparkConf, SparkContext  # absent from Connect-only installs

    is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    is_installed = is_submitted or bool({"SPARK_HOME", "SPARK_CONF_DIR"} & set(os.environ))
    launch = SparkConf(loadDefaults=False)
    if not is_installed:
        launch.set("spark.driver.memory", os.environ.get("SPARK_DRIVER_MEMORY", _LOCAL_MEMORY))
    with nullcontext() if verbose or is_submitted else _jvm_output_hidden():
        SparkContext._ensure_initialized(conf=launch)  # the submitted settings can be read once the JVM is up
    conf = SparkConf()
    defaults = _DEFAULTS | ({} if verbose else {"spark.log.level": "ERROR"})
    if uses_catalog and is_installed:  # without Hive support, a session sees neither a metastore nor Glue
        defaults |= {"spark.sql.catalogImplementation": "hive"}
    if _is_local(conf.get("spark.master", "local")):
        defaults |= _LOCAL_DEFAULTS | ({} if conf.contains("spark.sql.shuffle.partitions") else _FEW_PARTITIONS)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    for key, value in defaults.items():
        conf.setIfMissing(key, value)
    return SparkSession.builder.config(conf=conf).getOrCreate(), True


def has_local_master(spark: SparkSession) -> bool:
    try:
        return _is_local(spark.conf.get("spark.master", None) or "")
    except PySparkException:  # Databricks serverless hides its settings
        return False


def _is_local(master: str) -> bool:
    return master.partition("[")[0] == "local"


@contextmanager
def _jvm_output_hidden() -> Iterator[None]:
    """The JVM inherits a scratch file as its stderr, and so stays silent for good."""
    with tempfile.TemporaryFile() as scratch:
        sys.stderr.flush()
        ours = os.dup(2)
        os.dup2(scratch.fileno(), 2)
        try:
            yield
        except PySparkException:
            scratch.seek(0)
            said = " ".join(scratch.read().decode(errors="replace").split())[-300:]
            raise ConfigError(
                f"Spark could not start Java ({said}). Install Java 17 or 21 and set JAVA_HOME, for example "
                "with `conda install -c conda-forge openjdk=17`. Or do without Java: run "
                f"`{sail.INSTALL}`, and add `--engine sail`."
            ) from None
        finally:
            os.dup2(ours, 2)
            os.close(ours)
