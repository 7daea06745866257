"""python -m benchmarks.experiments: what a test adds to a stored night, on its 28th night and with 14 earlier ones.

The night is the nightly benchmark's. Every stored date is a copy of it, so every user returns every day.
"""

import datetime
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from benchmarks import nightly
from benchmarks.contenders import ACCURACY, Values
from benchmarks.nightly_logs import path
from benchmarks.periods import FIRST, copy_night
from benchmarks.race import check_agreement, print_ratios, race, session
from recmetrics_spark import run

EARLIER_NIGHTS, NIGHTS = 14, 28
AB_TEST = {"start": FIRST, "arms": {"control": 0.5, "treatment": 0.5}, "metric": "ndcg@10", "pre_days": 0}
BY_USERS = AB_TEST | {
    "user_metrics": {
        "revenue_per_user": {"sql": "sum(length(item_id))", "cap": 0.99},
        "converted": {"sql": "max(item_id = 'item-1')", "nights": "max"},
    },
    "metric": "revenue_per_user",
    "guardrails": {"ndcg@10": 0.02},
    "pre_days": EARLIER_NIGHTS,
}
INTERLEAVING = {"start": FIRST, "interleaving": {"column": "teams", "baseline": "old", "challenger": "new"}}


def write_with_teams(folder: Path) -> str:
    """The same lists, whose slots go to two teams in turn, from a fair coin."""
    folder.mkdir()
    random = np.random.default_rng(1)
    for file in sorted(Path(path("lists")).iterdir()):
        lists = pq.read_table(file)
        ends = lists["items"].combine_chunks().offsets
        turns = random.integers(2, size=(len(lists), 1)) + np.arange(ends[1].as_py())
        teams = pa.ListArray.from_arrays(ends, pa.array(["old", "new"]).take(turns.ravel() % 2))
        pq.write_table(lists.append_column("teams", teams), folder / file.name)
    return str(folder)


def config(output: Path, plan: dict[str, Any] | None, lists: Any) -> dict[str, Any]:
    inputs = {"recommendations": lists, "interactions": path("events")}
    return {
        "inputs": inputs,
        "evaluate": {"metrics": ACCURACY, **nightly.OPTIONS},
        "experiment": plan,
        "output": output,
    }


def store(spark: SparkSession, job: dict[str, Any], days: range) -> None:
    first, *others = (FIRST + datetime.timedelta(day) for day in days)
    run(job, first, spark).close()
    for date in others:
        copy_night(job["output"], first, date)


def last_night(spark: SparkSession, job: dict[str, Any]) -> Values:
    result = run(job, FIRST + datetime.timedelta(NIGHTS - 1), spark)
    if job["experiment"] and result.experiment.reason.str.contains("leaves out|was the decision").any():
        raise SystemExit(f"the test did not add up its nights: {result.experiment.reason[0]}")
    return nightly.overall(result)


def measure(spark: SparkSession, folder: Path) -> None:
    lists, of_users = path("lists"), folder / "users"
    jobs = {
        "night": config(folder / "plain", None, lists),
        "A/B test": config(of_users, AB_TEST, lists),
        "user metrics and CUPED": config(of_users, BY_USERS, lists),
        "interleaving": config(folder / "teams", INTERLEAVING, write_with_teams(folder / "lists with teams")),
    }
    before = config(of_users, BY_USERS, {"path": lists, "select": ["*", "'control' as model"]})
    store(spark, before, range(-EARLIER_NIGHTS, 0))  # also warms the JVM up
    for name in ("user metrics and CUPED", "interleaving"):
        store(spark, jobs[name], range(NIGHTS - 1))
    seconds, found = race({name: partial(last_night, spark, job) for name, job in jobs.items()})
    for name, values in found.items():
        check_agreement(name, values, found["night"])
    added = list(jobs)[1:]
    print_ratios(seconds, *((name, "night") for name in added), *((name, "A/B test") for name in added[1:]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(session(), Path(folder))
