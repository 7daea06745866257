"""Real data: trec_eval's own expected output, Personalize's samples and OTTO's sessions."""

import json
from pathlib import Path
from statistics import fmean

import pandas as pd
import pytest

from recmetrics_spark import run
from tests.oracle import accuracy
from tests.support import by_model, values

pytestmark = pytest.mark.usefixtures("spark")

CUTS = (5, 10, 30, 100, 1000)
BINARY = {
    "map": "map",
    "recip_rank": "mrr",
    "set_P": "precision",
    "set_recall": "recall",
    **{f"success_{k}": f"hit_rate@{k}" for k in (1, 5, 10)},
    **{f"P_{k}": f"precision@{k}" for k in CUTS},
    **{f"recall_{k}": f"recall@{k}" for k in CUTS},
    **{f"map_cut_{k}": f"map(norm=relevant)@{k}" for k in CUTS},
}
GRADED = {"ndcg": "ndcg", **{f"ndcg_cut_{k}": f"ndcg@{k}" for k in CUTS}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("output", "qrels", "results", "relevance", "measures"),
    [
        ("out.test.aq", "qrels.test", "results.test", "relevance", BINARY | GRADED),
        ("out.test.aqc", "qrels.test", "results.trunc", "relevance", BINARY | GRADED),
        ("out.test.aql", "qrels.rel_level", "results.test", "relevance >= 2", BINARY),
        ("out.test.aql", "qrels.rel_level", "results.test", "relevance", GRADED),
    ],
)
def test_topics_match_trec_eval(shared_data, output, qrels, results, relevance, measures):
    folder = shared_data / "trec_eval"
    inputs = {
        "recommendations": {"path": folder / results, "format": "trec"},
        "interactions": {"path": folder / qrels, "format": "trec"},
    }
    with run({"inputs": inputs, "evaluate": {"metrics": list(measures.values()), "relevance": relevance}}) as result:
        ours = {(row.metric, row.user_id): row.value for row in result.per_unit.collect()}
    ours |= {(label, "all"): value for label, value in values(result).items()}
    lines = [line.split() for line in (folder / output).read_text().splitlines()]
    theirs = {(measures[name], topic): float(value) for name, topic, value, *_ in lines if name in measures}
    assert len(theirs) >= 3 * len(measures)
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=5.1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("key", "unit"), [("userId", "user_id"), ("itemId", "source_item_id")])
def test_personalize_samples_keep_the_order_of_their_arrays(shared_data, tmp_path, key, unit):
    samples = {
        path: [json.loads(line) for line in path.read_text().splitlines() if line.strip()]
        for path in (shared_data / "personalize").glob("*.out")
    }
    samples = {path: lines for path, lines in samples.items() if key in lines[0]["input"]}
    shown = {
        path.name: {line["input"][key]: line["output"]["recommendedItems"] for line in lines}
        for path, lines in samples.items()
    }
    relevant = {(owner, items[1]) for lists in shown.values() for owner, items in lists.items()}
    pd.DataFrame(sorted(relevant), columns=[unit, "item_id"]).to_csv(tmp_path / "events.csv", index=False)
    inputs = {
        "recommendations": [{"model": path.name, "path": path} for path in samples],
        "interactions": tmp_path / "events.csv",
    }
    with run({"inputs": inputs, "evaluate": {"unit": unit, "metrics": "mrr", "population": "served"}}) as result:
        found = by_model(result, "mrr")
    for model, lists in shown.items():
        firsts = [[(owner, item) in relevant for item in items].index(True) + 1 for owner, items in lists.items()]
        assert found[model] == pytest.approx(sum(1 / slot for slot in firsts) / len(firsts))


@pytest.mark.slow
def test_otto_sessions_run_from_config_alone(shared_data):
    path = shared_data / "otto-sample/train.jsonl"
    grades = {"orders": 4, "carts": 3, "clicks": 1}
    inputs = {
        "recommendations": {"path": path, "select": ["session", "slice(events, 1, 5).aid as items"]},
        "interactions": {
            "path": path,
            "select": ["session", "inline(slice(events, 6, size(events)))"],
            "columns": {"item_id": "aid", "event_type": "type", "timestamp": "ts"},
            "epoch_unit": "ms",
        },
    }
    options = {"unit": "session", "metrics": "ndcg@5", "relevance": {"grades": grades}}
    with run({"inputs": inputs, "evaluate": options}) as result:
        found = values(result)["ndcg@5"]
    expected = []
    for line in path.read_text().splitlines():
        events = json.loads(line)["events"]
        later = {event["aid"]: grades[event["type"]] for event in sorted(events[5:], key=lambda e: grades[e["type"]])}
        if later:
            expected.append(accuracy("ndcg@5", list(enumerate((event["aid"] for event in events[:5]), 1)), later))
    assert 0 < found == pytest.approx(sum(expected) / len(expected))


@pytest.mark.slow
def test_the_movielens_config_evaluates_most_popular_lists_straight_from_the_csv(shared_data, tmp_path):
    config = (Path(__file__).parents[1] / "conf/movielens.yaml").read_text()
    config = config.replace("path: ml-", f"path: {shared_data}/ml-").replace("lists.csv", f"{tmp_path}/lists.csv")
    (tmp_path / "job.yaml").write_text(config)
    liked = pd.read_csv(shared_data / "ml-latest-small/ratings.csv").query("rating > 3")
    best = list(liked.query("timestamp < 1451606400").movieId.value_counts().index[:25])
    truth = liked.query("timestamp >= 1451606400").groupby("userId").movieId.agg(list)
    pd.DataFrame({"user_id": truth.index, "items": "|".join(map(str, best))}).to_csv(tmp_path / "lists.csv")
    with run(tmp_path / "job.yaml") as result:
        found = values(result)
    for label in ("ndcg@10", "precision@10", "mrr@25"):
        expected = fmean(accuracy(label, list(enumerate(best, 1)), dict.fromkeys(films, 1)) for films in truth)
        assert found[label] == pytest.approx(expected, abs=1e-9)
    assert found["coverage@25"] == 25 / 9742
