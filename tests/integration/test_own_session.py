"""The session that the package starts when there is none. It needs a JVM of its own."""

import subprocess
import sys

PROGRAM = """
import pandas as pd
from recmetrics_spark import evaluate

rows = pd.DataFrame({"user_id": ["u"], "items": [["a"]]})
result = evaluate(rows, rows, metrics="mrr")
print(result.metrics.value.item(), result.per_unit.sparkSession.conf.get("spark.authenticate"))
"""


def test_a_local_session_of_ours_authenticates_its_connections(tmp_path):
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["1.0", "true"]
