"""A config is checked before Spark starts, with all its problems at once."""

import datetime
import json

import pytest

from recmetrics_spark import ConfigError, run
from recmetrics_spark.config.job import job_config
from recmetrics_spark.config.parsing import override, parse_config
from recmetrics_spark.metrics import parse_label

INPUTS = "inputs: {recommendations: r, interactions: i}\n"


def config(text, name="job.yaml"):
    return job_config(parse_config(text.encode(), name))


@pytest.fixture
def run_text(tmp_path):
    def run_it(text):
        (tmp_path / "job.yaml").write_text(text)
        run(tmp_path / "job.yaml")

    return run_it


def test_all_problems_come_at_once_each_with_its_key(run_text):
    with pytest.raises(ConfigError) as raised:
        run_text("""
inputs: {recommendations: {pth: r}, interactions: i}
evaluate: {metrics: [ndgc@10], populaton: served, confidence: 95}
gates: [{metric: ndcg@10}]
""")
    for expected in [
        "inputs.recommendations[0].pth: unknown key. Did you mean 'path'?",
        "evaluate.metrics[0]: unknown metric 'ndgc'. Did you mean 'ndcg'?",
        "evaluate.populaton: unknown key. Did you mean 'population'?",
        "evaluate.confidence: should be less than 1",
        "gates[0]: give at least one rule",
    ]:
        assert expected in str(raised.value)


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join(['*' + last] * 9)}]\n" for last, name in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (INPUTS + "output: abfss://logs@shop.dfs.core.windows.net/out", "cannot be stored under abfss://. Use a"),
        (INPUTS + "baseline: old", "Or move it to evaluate.baseline"),
        (INPUTS + "evaluate: {metric: mrr}", "Did you mean 'metrics'. Or move it to gates.metric"),
        (INPUTS + "evaluate: {metrics: [novelty@5]}", "needs the `history` input"),
        (INPUTS + "evaluate: {metrics: [ndcg@10001]}", "limit of 10,000"),
        (INPUTS + f"evaluate: {{metrics: {[f'mrr@{k}' for k in range(1, 202)]}}}", "the limit is 200"),
        (INPUTS + "evaluate: {metrics: [ndcg(gain=exp,grid=2)@5]}", "quote a label that has a comma"),
        (INPUTS + "evaluate: {metrics: [ndcg(gian=exp)]}", "Did you mean 'gain'"),
        (INPUTS + "evaluate: {attribution_window: 30}", "with its unit"),
        (INPUTS + "evaluate: {metrics: [mrr]}\ngates: [{metric: ndcg, min: 0}]", "ndcg is not computed"),
        (INPUTS + "gates: [{metric: novelty, min: 0}]", r"gates\[0\].metric: novelty needs the `history` input"),
        (INPUTS + "gates: [{metric: overlap, min: 0}]", r"gates\[0\].metric: overlap needs a `baseline`"),
        ("inputs: {recommendations: 'r/{date}', interactions: i}", "Give the date, as in --date"),
        (INPUTS + "gates: [{metric: ndcg, max_drop: 5}]", "max_drop"),
        (INPUTS + "output: results/{date}", "leave {date} out"),
        (INPUTS + INPUTS, "stands twice"),
        ("inputs: {recommendations: 'r/{date-x}', interactions: i}", "is no placeholder"),
        ("inputs:\n\trecommendations: r", "line 2"),
        ("just text", "should hold `key: value` pairs"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested deeper"),
        (BOMB, "50,000 values"),
        ("#" * 1_000_001, "1,000,000 bytes"),
    ],
    ids=lambda value: value[-30:],
)
def test_refusals_name_their_cause(run_text, text, message):
    with pytest.raises(ConfigError, match=message):
        run_text(text)


def test_yaml_leaves_names_as_they_are_typed():
    job = config(INPUTS + "evaluate: {baseline: 007, segments: [on]}\ngates: {metric: mrr, model: NO, min: 1e-3}")
    assert (job.evaluate.baseline, job.evaluate.segments) == ("007", ["on"])
    assert (job.gates[0].model, job.gates[0].min) == ("NO", 0.001)


def test_keywords_match_in_any_case():
    job = config(
        INPUTS + "evaluate: {population: SERVED, references: Ideal}\ngates: {metric: mrr, min: 0, severity: Warn}"
    )
    assert (job.evaluate.population, job.evaluate.references, job.gates[0].severity) == ("served", ["ideal"], "warn")


def test_json_means_the_same_as_yaml():
    values = {"inputs": {"recommendations": "r", "interactions": "i"}, "evaluate": {"relevance": 1, "seed": 3}}
    assert config(json.dumps(values), "job.json") == config(INPUTS + "evaluate: {relevance: 1, seed: 3}")


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("NDCG @ 10", "ndcg@10"),
        ("dcg(grid=05, GAIN=exp, base=2)@3", "dcg(gain=exp,grid=5)@3"),
        ("map(norm=min)", "map"),
    ],
)
def test_labels_are_stored_in_one_spelling(typed, stored):
    assert str(parse_label(typed)) == stored


def test_set_reaches_any_key():
    values = parse_config(INPUTS.encode(), "job.yaml")
    for each in ["inputs.interactions.filter=a = 'b: c'", "evaluate.unit=[user_id, page]", "output=here"]:
        override(values, each)
    job = job_config(values)
    assert (job.inputs.interactions.path, job.inputs.interactions.filter) == (["i"], "a = 'b: c'")
    assert (job.evaluate.unit, job.output.path) == (["user_id", "page"], "here")


def test_credentials_are_never_kept():
    source = {
        "path": ["s3a://key:secret@bucket/a", "https://host/a?sig=secret"],
        "options": {"pw": "secret", "sep": ";"},
    }
    job = job_config({"inputs": {"recommendations": "r", "interactions": source}})
    kept = json.dumps(job.as_stored(datetime.date(2026, 3, 1)))
    assert "secret" not in kept and "bucket/a" in kept and '";"' in kept


def test_only_a_job_with_tables_uses_the_catalog():
    assert not config(INPUTS + "output: results").uses_catalog
    assert config(INPUTS + "output: {path: results, database: shop}").uses_catalog
    assert config("inputs: {recommendations: r, interactions: {table: shop.events}}").uses_catalog
