"""python -m benchmarks.desk PYTHON: whole commands on Sail, against RecTools and against our command on Spark.

PYTHON is that of an environment with the extra `sail`. RecTools needs older libraries, and runs warm in this process.
"""

import json
import os
import subprocess
import sys
from functools import partial

from benchmarks.contenders import ACCURACY, Values, rectools
from benchmarks.race import check_agreement, print_ratios, race
from benchmarks.workload import STANDARD, THOUSAND, Workload


def command(python: str, engine: str, workload: Workload) -> Values:
    """With no grades, as RecTools has none."""
    flags = ["--engine", engine, "--format", "json", "--set", "evaluate.relevance=1", "--metrics", *ACCURACY]
    flags += [f"--{name}={workload.path(name)}" for name in ("recommendations", "interactions")]
    with subprocess.Popen([python, "-m", "recmetrics_spark", "evaluate", *flags], stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the command failed on {engine}")
    if engine == "sail":  # Spark's JVM is a process of its own
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"  Sail on {workload.rows:,} rows: {peak:,.0f} MB at its peak", flush=True)
    return {row["metric"]: row["value"] for row in json.loads(printed)["metrics"]}


def main(python: str) -> None:
    on_sail = partial(command, python, "sail")
    for workload in (STANDARD, THOUSAND):
        workload.path("catalog")
    rectools(None, THOUSAND)  # pays for its imports
    for workload, name, rival in [
        (STANDARD, "RecTools", partial(rectools, None)),
        (THOUSAND, "Spark", partial(command, python, "spark")),
    ]:
        seconds, found = race({"Sail": partial(on_sail, workload), name: partial(rival, workload)})
        check_agreement(name, found[name], found["Sail"])
        print_ratios(seconds, ("Sail", name))


if __name__ == "__main__":
    main(sys.argv[1])
