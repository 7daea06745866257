"""python -m benchmarks.desk PYTHON: whole commands on Sail, against RecTools and against our command on Spark.

PYTHON is that of an environment with the extra `sail`. RecTools needs older libraries, and runs warm in this process.
"""

import json
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.contenders import ACCURACY, Values, rectools
from benchmarks.race import check_agreement, print_ratios, race
from benchmarks.workload import STANDARD, THOUSAND, Workload


def command(python: str, engine: str, workload: Workload) -> Values:
    """With no grades, as RecTools has none."""
    flags = ["--engine", engine, "--format", "json", "--set", "evaluate.relevance=1", "--metrics", *ACCURACY]
    flags += [f"--{name}={workload.path(name)}" for name in ("recommendations", "interactions")]
    printed = subprocess.check_output([python, "-m", "recmetrics_spark", "evaluate", *flags])
    return {row["metric"]: row["value"] for row in json.loads(printed)["metrics"]}


def peak_megabytes(python: str, workload: Workload) -> float:
    workload.path("catalog")
    with ProcessPoolExecutor(1) as pool:  # whose only child is the command
        pool.submit(command, python, "sail", workload).result()
        usage = pool.submit(resource.getrusage, resource.RUSAGE_CHILDREN).result()
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main(python: str) -> None:
    on_sail = partial(command, python, "sail")
    for workload in (THOUSAND, STANDARD):  # before RecTools runs, as a child starts with its parent's peak
        print(f"Sail on {workload.rows:,} rows: {peak_megabytes(python, workload):,.0f} MB at its peak", flush=True)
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
