"""python -m benchmarks.periods: periods of 7 and 90 dates against one night.

The night is the nightly benchmark's. Every date is a copy of it, so every user returns every day.
"""

import datetime
import json
import shutil
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pyspark.sql import SparkSession

from benchmarks import nightly
from benchmarks.contenders import ACCURACY, Values
from benchmarks.nightly_logs import path
from benchmarks.race import check_agreement, print_ratios, race, session
from recmetrics_spark import period, run
from recmetrics_spark.tables import SUMS

FIRST = datetime.date(2026, 3, 1)


def copy_night(output: Path, date: datetime.date | str, to: datetime.date | str) -> None:
    """Makes another date of a stored night."""
    for manifest in output.glob(f"_runs/{date}/*/manifest.json"):
        notes = json.loads(manifest.read_text())
        notes["sums"].pop("rows_read", None)  # else a period would see the same lists twice
        manifest.write_text(json.dumps(notes))
    for folder in [*output.glob(f"*/run_date={date}"), *output.glob(f"*/{date}")]:
        if folder.parent.name != "per_unit":  # the largest by far, and no period reads it unasked
            shutil.copytree(folder, folder.with_name(folder.name.replace(str(date), str(to))))
    for manifest in output.glob(f"_runs/{to}/*/manifest.json"):
        manifest.write_text(manifest.read_text().replace(str(date), str(to)))


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def measure(spark: SparkSession, output: Path, lengths: Sequence[int] = (7, 90)) -> None:
    inputs = {"recommendations": path("lists"), "interactions": path("events")}
    config = {"inputs": inputs, "evaluate": {"metrics": ACCURACY, **nightly.OPTIONS}, "output": str(output)}
    run(config, FIRST, spark).close()  # also warms the JVM up
    print(f"The sums take {megabytes(output / SUMS):.1f} MB of a night's {megabytes(output):.1f} MB")
    for day in range(1, max(lengths)):
        copy_night(output, FIRST, FIRST + datetime.timedelta(day))

    def added_up(days: int) -> Values:
        return nightly.overall(period(config, FIRST, FIRST + datetime.timedelta(days - 1), spark))

    nights = {"night": partial(nightly.stored, spark)}
    periods = {f"{days} dates": partial(added_up, days) for days in lengths}
    seconds, found = race({**nights, **periods})
    for name, values in found.items():
        check_agreement(name, values, found["night"])
    print_ratios(seconds, *((name, "night") for name in periods))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(session(), Path(folder))
