"""The engine `sail`: a Spark Connect server inside this process, which needs no Java.

PySpark builds the columns of a whole process for one kind of session, so Sail and Spark take turns.
"""

import atexit
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from recmetrics_spark.environment import environment_defaults
from recmetrics_spark.errors import ConfigError, InputError

log = logging.getLogger(__name__)

INSTALL = 'pip install "recmetrics-spark[sail]"'
USE_SPARK = 'Use `--engine spark`, or engine="spark" in Python.'
FILE_NUMBER = "_recmetrics_file_number"
_SCRATCH = "spark.recmetrics.scratch"
_CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"
_ROWS_PER_GROUP = 250_000
_SERVER_SETTINGS = {
    "SAIL_SPARK__SESSION_TIMEOUT_SECS": str(365 * 24 * 3600),  # an open result may wait in a notebook
    # Parquet's statistics leave out NaN. Sail would trust them, and read a column of NaN and 4 as all 4.
    "SAIL_EXECUTION__COLLECT_STATISTICS": "false",
    "SAIL_PARQUET__PRUNING": "false",
    "SAIL_PARQUET__ENABLE_PAGE_INDEX": "false",
}
_SESSION_SETTINGS: dict[str, Any] = {
    "spark.sql.session.timeZone": "UTC",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}

_holds: list["Sail"] = []
_stop = ExitStack()


def is_running() -> bool:
    return bool(_holds)


def refusal(what: str) -> InputError:
    return InputError(f"{what}. {USE_SPARK}")


def complaint(error: str) -> str:
    """One of Sail's errors, in a line."""
    if missing := re.search(r"attribute ObjectName\(\[(.*?)\]\) is missing", error):
        return "there is no column `{}`".format(".".join(re.findall('"(.*?)"', missing[1])))
    if "regex parse error" in error:
        return "Sail cannot read a zone's name, an event name with a hyphen, an odd list in text, or your pattern"
    return "Sail says: " + error.partition("\n")[0][:300]


class Sail:
    """A hold on this process's server and its session, which stop when the last hold is closed, or Python does."""

    def __init__(self, verbose: bool = False) -> None:
        self.spark: SparkSession = _holds[0].spark if _holds else _start(verbose)
        _holds.append(self)

    @property
    def is_closed(self) -> bool:
        return self not in _holds

    def close(self) -> None:
        if not self.is_closed:
            _holds.remove(self)
            if not _holds:
                _stop.close()


def _start(verbose: bool) -> SparkSession:
    if not find_spec("pysail"):
        raise ConfigError(f"the engine `sail` is not installed. Add it with: {INSTALL}")
    if _CONNECT_MODE in os.environ or SparkSession.getActiveSession():
        raise ConfigError(f"Sail cannot run until this process's Spark session is stopped. {USE_SPARK}")
    log.info("Starting Sail")
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="recmetrics_sail_"))
        address = stack.enter_context(_server(scratch, verbose))
        _allow_deep_plans()
        stack.callback(os.environ.pop, _CONNECT_MODE, None)  # which PySpark sets, and would leave
        spark = SparkSession.builder.remote(address).config(map=_SESSION_SETTINGS | {_SCRATCH: scratch}).create()
        stack.callback(spark.stop)  # before the server, or the client retries for minutes
        stack.callback(atexit.unregister, atexit.register(_stop.close))
        _stop.push(stack.pop_all())
    return spark


@contextmanager
def started_for(engine: str | None) -> Iterator[Sail | None]:
    """The Sail that a call needs, if any. It is closed only if the call fails."""
    if engine not in (None, "spark", "sail"):
        raise ConfigError(f"engine: {engine!r} is neither 'spark' nor 'sail'.")
    if engine == "spark" and _holds:
        raise ConfigError("Spark cannot start while a result of Sail is open. Call its close(), or restart Python.")
    if engine != "sail" and not _holds:
        yield None
        return
    sail = Sail()
    try:
        yield sail
    except BaseException:
        sail.close()
        raise


@contextmanager
def _server(scratch: str, verbose: bool) -> Iterator[str]:
    from pysail.spark import SparkConnectServer

    own = {"SAIL_EXECUTION__CHECKPOINT__PATH": Path(scratch).as_uri(), "RUST_LOG": "info" if verbose else "off"}
    with environment_defaults(_SERVER_SETTINGS | own):  # read as it starts
        server = SparkConnectServer("127.0.0.1")
        server.start()
    try:
        yield "sc://{}:{}".format(*server.listening_address)
    finally:
        server.stop()


def _allow_deep_plans() -> None:
    """The client copies a checkpoint's plan by parsing it, which by default fails past some 45 steps."""
    from google._upb._message import SetAllowOversizeProtos

    SetAllowOversizeProtos(True)


def read_parquet(spark: SparkSession, files: Sequence[Path], schema: StructType, scratch: str) -> DataFrame:
    """The rows, each with the FILE_NUMBER of its file, from 0.

    Sail cannot name a row's file, and has patterns of its own for paths. So each file is linked into a numbered
    partition of an empty `scratch` folder.
    """
    for number, file in enumerate(files):
        link = Path(scratch, f"{FILE_NUMBER}={number}", "rows.parquet")
        link.parent.mkdir()
        try:  # Sail would skip a symbolic link whose file is deleted during the run
            link.hardlink_to(file.resolve())
        except OSError:
            shutil.copyfile(file, link)
    rows = spark.read.schema(StructType([*schema]).add(FILE_NUMBER, "string")).parquet(scratch)
    return rows.withColumn(FILE_NUMBER, F.col(FILE_NUMBER).cast("int"))


def frame_of(spark: SparkSession, table: pa.Table) -> DataFrame:
    """By way of a file, as the client would send the rows again with every step of a query."""
    folder = tempfile.mkdtemp(dir=spark.conf.get(_SCRATCH))
    pq.write_table(table, Path(folder, "rows.parquet"), row_group_size=_ROWS_PER_GROUP)
    return spark.read.schema(from_arrow_schema(table.schema)).parquet(folder)


def computed_once(frame: DataFrame) -> DataFrame:
    """For columns of very long SQL, which Sail would copy into each later use, and then take minutes to plan."""
    return frame.localCheckpoint() if _holds else frame


def by_file(values: Sequence[str | None]) -> Column:
    """Of one value for each file of `read_parquet`, that of the row."""
    if len(set(values)) == 1:
        return F.lit(values[0]).cast("string")
    return F.get(F.array(*(F.lit(value).cast("string") for value in values)), F.col(FILE_NUMBER))


def fraction_as_text(number: str) -> str:
    """SQL for a float as text. Where Spark would write an exponent, Sail writes none, and so must stop."""
    if not _holds:
        return f"string({number})"
    stop = f"raise_error(concat('Spark spells this id or name with an exponent: ', string({number})))"
    return f"if(abs({number}) >= 1e-3 and abs({number}) < 1e7, string({number}), {stop})"
