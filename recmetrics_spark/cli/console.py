"""What a command says while it works: progress, warnings and errors, all on stderr."""

import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from recmetrics_spark.present.terminal import printable

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

DONE, BAD_INPUT, GATE_FAILED, INTERRUPTED = 0, 2, 3, 130

_PREFIXES = {logging.WARNING: ("warning: ", "yellow"), logging.ERROR: ("error: ", "bold red")}
# PySpark logs each failed query as a line of JSON, beside the exception that it raises.
_PYSPARK_LOGGERS = ("DataFrameQueryContextLogger", "SQLQueryContextLogger")


class _Handler(logging.Handler):
    """Steps go to a spinner on a terminal, and to plain lines in a log."""

    def __init__(self, console: Console) -> None:
        super().__init__(logging.INFO)
        self.console = console
        columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
        self.progress = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        self.task = self.progress.add_task("")

    def emit(self, record: logging.LogRecord) -> None:
        text = "\n".join(map(printable, record.getMessage().split("\n")))
        is_step = record.levelno == logging.INFO and not hasattr(record, "lasting")
        if is_step and self.console.is_terminal:
            self.progress.update(self.task, description=text)
            self.progress.start()
        else:
            self.console.print(Text.assemble(_PREFIXES.get(record.levelno, ""), text), soft_wrap=True)

    def flush(self) -> None:
        if self.progress.live.is_started:
            self.progress.stop()


@contextmanager
def messages() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not lose the results
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("recmetrics_spark")
    # A stream of its own keeps the spinner on the terminal while the JVM's stderr is led away.
    stream = os.fdopen(os.dup(sys.stderr.fileno()), "w") if sys.stderr.isatty() else sys.stderr
    handler, level, propagate = (
        _Handler(Console(file=stream, highlight=False, force_jupyter=False)),
        logger.level,
        logger.propagate,
    )
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        handler.flush()
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


def announce(text: str) -> None:
    """Say something that stays on the screen."""
    logging.getLogger(__name__).info("%s", text, extra={"lasting": True})


def end_progress() -> None:
    """Clear the spinner, before results go to stdout."""
    for handler in logging.getLogger("recmetrics_spark").handlers:
        handler.flush()


@contextmanager
def command_session(verbose: bool, uses_catalog: bool = False, engine: str = "spark") -> Iterator["SparkSession"]:
    from recmetrics_spark.spark.sail import Sail
    from recmetrics_spark.spark.session import spark_session

    if engine == "sail":
        with closing(Sail(verbose)) as server:
            yield server.spark
        return
    spark, is_ours = spark_session(verbose, uses_catalog)
    if is_ours and not verbose:
        _silence_pyspark()
    try:
        with _quiet_interrupts() if is_ours else nullcontext():
            yield spark
    finally:
        if is_ours:
            spark.stop()


@contextmanager
def _quiet_interrupts() -> Iterator[None]:
    """PySpark's Ctrl-C handler calls the JVM on a socket that is in use, and Py4J logs each interrupt's stack trace."""

    def is_no_interrupt(record: logging.LogRecord) -> bool:
        return not (record.exc_info and record.exc_info[0] is KeyboardInterrupt)

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.default_int_handler)  # stopping the session cancels its jobs
    logging.root.addFilter(is_no_interrupt)
    try:
        yield
    finally:
        logging.root.removeFilter(is_no_interrupt)


def _silence_pyspark() -> None:
    with suppress(ImportError):  # Spark 3.5 has no such loggers
        from pyspark.logger import PySparkLogger

        for name in _PYSPARK_LOGGERS:
            PySparkLogger.getLogger(name).disabled = True
