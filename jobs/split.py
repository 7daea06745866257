"""spark-submit jobs/split.py <the arguments of `recmetrics-spark split`>"""

import sys
from pathlib import Path

# In a clone, the package is found beside this folder; on a cluster, --py-files or an install comes first.
sys.path.append(str(Path(__file__).absolute().parents[1]))

from recmetrics_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["split", *sys.argv[1:]]))
