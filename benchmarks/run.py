"""python -m benchmarks.run [SUITE ...]: times contenders in turn, in one warm session, and prints ratios."""

import argparse
import resource
import subprocess
import sys
from functools import cache, partial

from pyspark.sql import SparkSession

from benchmarks import nightly, nightly_logs
from benchmarks.contenders import FULL, NAMES, Values, floor, mllib, ours, plain_job, rectools, replay
from benchmarks.extremes import heavy_user, long_embeddings
from benchmarks.race import check_agreement, print_ratios, race, session
from benchmarks.workload import CANDIDATES, SKEWED, STANDARD, TENFOLD, TEXT_IDS, THOUSAND, TINY


@cache
def ungraded(spark: SparkSession) -> Values:
    """What the peers should find, as they ignore grades."""
    return ours(spark, STANDARD, relevance=1)


def speed(spark: SparkSession) -> None:
    """Nightly logs against a lean job with no checks, and scored ones against MLlib."""
    contenders = {
        "lean": nightly.lean_lists,
        "lists": nightly.lists,
        "lean, plain ids": partial(nightly.lean_lists, ids="plain"),
        "lists, plain ids": nightly.plain_lists,
        "MLlib": partial(mllib, workload=STANDARD),
        "scored": partial(ours, workload=STANDARD),
    }
    for ids in ("real", "plain"):
        nightly_logs.path("lists", ids)
    seconds, found = race({name: partial(each, spark) for name, each in contenders.items()})
    check_agreement("MLlib", found["MLlib"], ungraded(spark))
    pairs = [("lists", "lean"), ("lists, plain ids", "lean, plain ids")]
    for name, yardstick in pairs:
        check_agreement(name, found[name], found[yardstick])
    print_ratios(seconds, *pairs, ("scored", "MLlib"))


def nights(spark: SparkSession) -> None:
    """The other shapes of a night."""
    variants = {"untidy": nightly.untidy_lists, "attributed": nightly.attributed, "stored": nightly.stored}
    contenders = {"lean": nightly.lean_impressions, "impressions": nightly.impressions, "lists": nightly.lists}
    nightly_logs.path("lists")
    seconds, found = race({name: partial(each, spark) for name, each in (contenders | variants).items()})
    for name in ("impressions", *variants):
        # Times are whole seconds, so attribution cannot tell apart a user's few requests within one.
        check_agreement(name, found[name], found["lean"], 1e-4 if name == "attributed" else 1e-9)
    print_ratios(seconds, ("impressions", "lean"), *((name, "lists") for name in variants))


def beyond(spark: SparkSession) -> None:
    """What coverage, novelty, diversity and serendipity add to scored rows."""
    seconds, found = race({"accuracy": partial(ours, spark, STANDARD), "full": partial(ours, spark, STANDARD, FULL)})
    check_agreement("full", found["full"], found["accuracy"])
    print_ratios(seconds, ("full", "accuracy"))


def small(spark: SparkSession) -> None:
    """1,000 users, where planning is most of the work."""
    seconds, found = race({"ours": partial(ours, spark, THOUSAND), "plain": partial(plain_job, spark, THOUSAND)})
    check_agreement("plain", found["plain"], found["ours"])
    print_ratios(seconds, ("ours", "plain"))


def additions(spark: SparkSession) -> None:
    """What custom metrics and `reward` add to a run."""
    custom = {
        "price": "avg(catalog.price)",
        "out_of_stock": {"sql": "count_if(not catalog.in_stock)", "per": "count(*)"},
        "brands": "count(distinct catalog.brand)",
    }
    with_items = partial(nightly.lists, spark, inputs=["history", "catalog"])
    nightly_logs.path("lists")
    seconds, found = race(
        {
            "novelty": partial(with_items, ["novelty@10"]),
            "custom": partial(with_items, [f"{name}@10" for name in custom], custom_metrics=custom),
            "two models": partial(nightly.shadowed, spark),
            "reward": partial(nightly.shadowed, spark, ["reward@10"]),
        }
    )
    check_agreement("custom", found["custom"], found["novelty"])
    check_agreement("reward", found["reward"], found["two models"])
    print_ratios(seconds, ("custom", "novelty"), ("reward", "two models"))


def extremes(spark: SparkSession) -> None:
    """Shapes whose cost could be a product, each at ten times its size too."""
    cases = {"heavy user": heavy_user, "embeddings": long_embeddings}
    sizes = {f"{name} x{times}": partial(case, spark, times) for name, case in cases.items() for times in (1, 10)}
    print_ratios(race(sizes)[0], *((f"{name} x10", f"{name} x1") for name in cases))


def growth(spark: SparkSession) -> None:
    """More metrics, and more models."""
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
    """Text ids, long lists of candidates, and a few giant lists."""
    workloads = [STANDARD, TEXT_IDS, CANDIDATES, SKEWED]
    for workload in workloads:
        workload.path("catalog")
    seconds, found = race({each.name: partial(ours, spark, each) for each in workloads})
    check_agreement(TEXT_IDS.name, found[TEXT_IDS.name], found[STANDARD.name])
    per_row = {f"{each.name} per row": seconds[each.name] / each.rows for each in workloads}
    print_ratios(per_row, *((name, "standard per row") for name in list(per_row)[1:]))


def scale(spark: SparkSession) -> None:
    """Ten times the rows, in the same heap."""
    TENFOLD.path("catalog")
    seconds, _ = race({each.name: partial(ours, spark, each) for each in (STANDARD, TENFOLD)})
    print_ratios(seconds, (TENFOLD.name, STANDARD.name))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"Python driver at its peak: {peak:.0f} MB")


def peers(spark: SparkSession) -> None:
    """What a Python user would pick instead."""
    others = {"MLlib's Python API": partial(mllib, through_python=True), "RecTools": rectools, "RePlay": replay}
    seconds, found = race({name: partial(each, spark, STANDARD) for name, each in ({"ours": ours} | others).items()})
    for name in others:
        check_agreement(name, found[name], ungraded(spark))
    print_ratios(seconds, *((name, "ours") for name in others))


def startup(spark: SparkSession) -> None:
    """Whole commands, from a cold start."""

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


_SUITES = (speed, nights, beyond, small, additions, growth, extremes, shapes, scale, startup, peers)
SUITES = {suite.__name__: suite for suite in _SUITES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    names = parser.parse_args().suites
    spark = session()
    floor(spark, STANDARD)
    ungraded(spark)  # warms the JVM up
    for name in names:
        print(f"\n{name}", flush=True)
        SUITES[name](spark)


if __name__ == "__main__":
    main()
