import os
import random
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pandas as pd
import pytest

from jobs.movielens.data import read_movielens
from jobs.movielens.study import METRICS, study
from tests.oracle import accuracy
from tests.support import by_model, values

ROOT = Path(__file__).parents[1]


def test_the_study_runs_on_a_made_up_folder_in_the_100k_layout(spark, tmp_path):
    draw = random.Random(1)
    flags = {film: ["1" if genre in (film % 19, film % 3) else "0" for genre in range(19)] for film in range(1, 61)}
    films = [f"{film}|Café {film}|01-Jan-1995||url|{'|'.join(each)}\n" for film, each in flags.items()]
    (tmp_path / "u.item").write_text("".join(films), encoding="ISO-8859-1")
    ratings = [
        f"{user}\t{film}\t{draw.randint(1, 5)}\t{880_000_000 + draw.randrange(10**6)}\n"
        for user in range(1, 31)
        for film in draw.sample([film for film in flags if film % 3 == user % 3], 15)
    ]
    (tmp_path / "u.data").write_text("".join(ratings))
    assert read_movielens(tmp_path)[1].genres[3] == "1|4"

    result = study(tmp_path, "time", spark)
    ndcg = by_model(result, "ndcg@10")
    assert list(ndcg) == ["baseline", "normalised", "profiles", "popular", "popular_unseen"]
    assert min(ndcg["baseline"], ndcg["profiles"]) > ndcg["popular_unseen"], "users keep to their own third of films"
    assert [label for label, value in values(result, "normalised").items() if value is not None] == METRICS


def test_spark_submit_evaluates_most_popular_lists_straight_from_the_csv(shared_data, tmp_path):
    (tmp_path / "ml-latest-small").symlink_to(shared_data / "ml-latest-small")
    liked = pd.read_csv(tmp_path / "ml-latest-small/ratings.csv").query("rating > 3")
    best = list(liked.query("timestamp < 1451606400").movieId.value_counts().index[:25])
    truth = liked.query("timestamp >= 1451606400").groupby("userId").movieId.agg(list)
    pd.DataFrame({"user_id": truth.index, "items": "|".join(map(str, best))}).to_csv(tmp_path / "lists.csv")
    done = subprocess.run(
        [
            *(shutil.which("spark-submit", path=Path(sys.executable).parent), "--master", "local[2]"),
            *(ROOT / "jobs/evaluate.py", "--config", ROOT / "conf/movielens.yaml", "--output", "results"),
        ],
        cwd=tmp_path,
        env=os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-2000:]
    found = pd.read_parquet(tmp_path / "results/metrics").set_index("metric").value
    for label in ("ndcg@10", "precision@10", "mrr@25"):
        expected = fmean(accuracy(label, list(enumerate(best, 1)), dict.fromkeys(films, 1)) for films in truth)
        assert found[label] == pytest.approx(expected, abs=1e-9)
    assert found["coverage@25"] == 25 / 9742
