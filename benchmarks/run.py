"""python -m benchmarks.run [SUITE ...]: times contenders in turn, in one warm session, and prints ratios."""

import argparse
import math
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache, partial

from pyspark.sql import SparkSession

from benchmarks.contenders import FULL, NAMES, Values, floor, mllib, ours, rectools, replay
from benchmarks.shuffles import shuffles_of
from benchmarks.workload import CANDIDATES, SKEWED, STANDARD, TENFOLD, TEXT_IDS, TINY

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
    for name, taken in seconds.items():
        print(f"  {name}: {', '.join(f'{each:.1f}' for each in taken)} s", flush=True)
    return {name: statistics.median(taken) for name, taken in seconds.items()}, found


def print_ratios(seconds: dict[str, float], *pairs: tuple[str, str]) -> None:
    for part, whole in pairs:
        print(f"{part} / {whole}: {seconds[part] / seconds[whole]:.2f}", flush=True)


def check_agreement(name: str, theirs: Values, expected: Values) -> None:
    for label in theirs.keys() & expected.keys():
        if not math.isclose(theirs[label], expected[label], abs_tol=1e-9):
            sys.exit(f"{name} gives {label} = {theirs[label]}, not {expected[label]}")


@cache
def ungraded(spark: SparkSession) -> Values:
    """What the peers should find, as they ignore grades."""
    return ours(spark, STANDARD, relevance=1)


def speed(spark: SparkSession) -> None:
    seconds, found = race(
        {
            "floor": partial(floor, spark, STANDARD),
            "accuracy": partial(ours, spark, STANDARD),
            "MLlib": partial(mllib, spark, STANDARD),
            "full": partial(ours, spark, STANDARD, FULL),
        }
    )
    check_agreement("MLlib", found["MLlib"], ungraded(spark))
    check_agreement("full", found["full"], found["accuracy"])
    print_ratios(seconds, ("accuracy", "floor"), ("MLlib", "floor"), ("accuracy", "MLlib"), ("full", "floor"))
    shuffled = sum(size for _, size in shuffles_of(spark, partial(ours, spark, STANDARD)))
    print(f"accuracy: {shuffled / STANDARD.rows:.1f} shuffled bytes per recommendation row")


def growth(spark: SparkSession) -> None:
    seconds, found = race(
        {
            "3 metrics": partial(ours, spark, STANDARD, ["ndcg@10", "mrr@25", "precision@5"]),
            "30 metrics": partial(ours, spark, STANDARD, [f"{name}@{k}" for name in NAMES for k in (1, 3, 5, 10, 25)]),
            "1 model": partial(ours, spark, STANDARD),
            "5 models": partial(ours, spark, STANDARD, models=5),
        }
    )
    for name, values in found.items():
        check_agreement(name, values, found["1 model"])
    print_ratios(seconds, ("30 metrics", "3 metrics"), ("5 models", "1 model"))


def shapes(spark: SparkSession) -> None:
    workloads = [STANDARD, TEXT_IDS, CANDIDATES, SKEWED]
    for workload in workloads:
        workload.path("catalog")
    seconds, found = race({each.name: partial(ours, spark, each) for each in workloads})
    check_agreement(TEXT_IDS.name, found[TEXT_IDS.name], found[STANDARD.name])
    per_row = {f"{each.name} per row": seconds[each.name] / each.rows for each in workloads}
    print_ratios(per_row, *((name, "standard per row") for name in list(per_row)[1:]))


def scale(spark: SparkSession) -> None:
    TENFOLD.path("catalog")
    seconds, _ = race({each.name: partial(ours, spark, each) for each in (STANDARD, TENFOLD)})
    print_ratios(seconds, (TENFOLD.name, STANDARD.name))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"Python driver at its peak: {peak:.0f} MB")


def peers(spark: SparkSession) -> None:
    contenders = {"floor": floor, "accuracy": ours, "MLlib": mllib, "RecTools": rectools, "RePlay": replay}
    seconds, found = race({name: partial(each, spark, STANDARD) for name, each in contenders.items()})
    for name in ("MLlib", "RecTools", "RePlay"):
        check_agreement(name, found[name], ungraded(spark))
    print_ratios(seconds, *((name, "floor") for name in list(contenders)[1:]), ("RePlay", "accuracy"))


def startup(spark: SparkSession) -> None:
    def command(code: int, *arguments: str) -> Values:
        done = subprocess.run([sys.executable, "-m", "recmetrics_spark", *arguments], capture_output=True, text=True)
        if done.returncode != code:
            sys.exit(done.stderr)
        return {}

    tiny = ["evaluate", "--recommendations", TINY.path("recommendations"), "--interactions", TINY.path("interactions")]
    race(
        {
            "--help": partial(command, 0, "--help"),
            "config error": partial(command, 2, *tiny, "--metrics", "ndgc"),
            "tiny input": partial(command, 0, *tiny),
        }
    )


SUITES = {suite.__name__: suite for suite in (speed, growth, shapes, scale, startup, peers)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    names = parser.parse_args().suites
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {"spark.driver.memory": "4g", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    spark = SparkSession.builder.master("local[2]").config(map={**settings, "spark.log.level": "ERROR"}).getOrCreate()
    print(f"Spark {spark.version}, local[2], a heap of 4 GB, simulated logs")
    floor(spark, STANDARD)
    ungraded(spark)  # warms the JVM up
    for name in names:
        print(f"\n{name}", flush=True)
        SUITES[name](spark)


if __name__ == "__main__":
    main()
