"""Calls wheel tasks as Databricks does: in a process that has a session, with `sys.argv` set, and no arguments.

python wheel_task.py TASKS.json OUTCOMES.json
"""

import json
import sys
from importlib import metadata
from pathlib import Path

from pyspark.sql import SparkSession


def outcome_of(task):
    (entry,) = metadata.distribution(task["package_name"]).entry_points.select(name=task["entry_point"])
    sys.argv = [task["package_name"], *(f"--{key}={value}" for key, value in task["named_parameters"].items())]
    try:
        return f"returned {entry.load()()}"
    except BaseException as error:  # an exit must show too
        return f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    tasks, outcomes = map(Path, sys.argv[1:])
    spark = SparkSession.builder.getOrCreate()
    before = spark.conf.getAll
    found = {"outcomes": [outcome_of(task) for task in json.loads(tasks.read_text())]}
    found["changed_settings"] = sorted(spark.conf.getAll.items() - before.items())
    found["dates_in_table"] = sorted({str(row.run_date) for row in spark.table("default.metrics").collect()})
    outcomes.write_text(json.dumps(found))
