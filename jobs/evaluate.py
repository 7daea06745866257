"""spark-submit jobs/evaluate.py <the arguments of `recmetrics-spark evaluate`>"""

import sys
from pathlib import Path

# In a clone, the package is found beside this folder; on a cluster, --py-files or an install comes first.
sys.path.append(str(Path(__file__).absolute().parents[1]))

from recmetrics_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
