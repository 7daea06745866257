"""What must not change a value, on seeded random logs."""

import random

import pandas as pd
import pytest

from tests.random_logs import random_logs
from tests.support import evaluated

pytestmark = pytest.mark.usefixtures("spark")


@pytest.mark.slow
def test_no_value_depends_on_the_other_metrics():
    logs = [pd.DataFrame(rows) for rows in random_logs(5, "score", embeddings=True)]
    spare = [
        {"item_id": f"x{n}", "categories": ["p"], "embedding": [float("inf") if n < 1 else 1.0, 0.0]}
        for n in range(100)
    ]
    logs[3] = pd.concat([logs[3], pd.DataFrame(spare)])
    options = dict(references=["popular", "random"], population="served")
    labels = ["recall", "precision", "mrr@1", "ndcg(ideal=listed)@4", "coverage@3", "diversity(distance=cosine)@2"]
    labels += ["coverage", "map@40"]
    random.Random(1).shuffle(labels)

    def found(metrics):
        return evaluated(*logs, metrics=metrics, **options).metrics.set_index(["model", "metric"]).value.to_dict()

    apart = [
        [label for label in labels if "@" not in label],
        [label for label in labels if label[-2:] in ("@1", "@3", "@4")],
    ]
    together = found(labels)
    for some in map(found, apart):
        assert some == pytest.approx({key: together[key] for key in some})
