"""Times contenders in turn, in one warm session, and checks that their values agree."""

import math
import os
import statistics
import sys
import time
from collections.abc import Callable

from pyspark.sql import SparkSession

from benchmarks.contenders import Values

ROUNDS = int(os.environ.get("ROUNDS", "3"))

Contenders = dict[str, Callable[[], Values]]


def race(contenders: Contenders) -> tuple[dict[str, float], dict[str, Values]]:
    """Each contender's median seconds, and its values."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    found = {}
    for _ in range(ROUNDS):
        for name, contender in contenders.items():
            start = time.perf_counter()
            found[name] = contender()
            seconds[name].append(time.perf_counter() - start)
            print(f"  {name}: {seconds[name][-1]:.1f} s", flush=True)
    return {name: statistics.median(taken) for name, taken in seconds.items()}, found


def print_ratios(seconds: dict[str, float], *pairs: tuple[str, str]) -> None:
    for part, whole in pairs:
        print(f"{part} / {whole}: {seconds[part] / seconds[whole]:.2f}", flush=True)


def check_agreement(name: str, theirs: Values, expected: Values, tolerance: float = 1e-9) -> None:
    if not theirs.keys() & expected.keys():
        sys.exit(f"{name} gives none of the expected values")
    for label in theirs.keys() & expected.keys():
        if not math.isclose(theirs[label], expected[label], abs_tol=tolerance):
            sys.exit(f"{name} gives {label} = {theirs[label]}, not {expected[label]}")


def session() -> SparkSession:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {"spark.driver.memory": "4g", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    settings |= {"spark.log.level": "ERROR", "spark.python.sql.dataFrameDebugging.enabled": "false"}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    print(f"Spark {spark.version}, local[2], a heap of 4 GB, simulated logs")
    return spark
