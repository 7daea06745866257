"""What releases have promised. Add to these lists; never change or remove an entry."""

import inspect

import pytest

import recmetrics_spark
from recmetrics_spark.cli import console
from recmetrics_spark.cli.arguments import parser
from recmetrics_spark.config.definition import add_definitions
from recmetrics_spark.config.job import Gate, JobConfig, Output, job_config
from recmetrics_spark.config.options import Options, Relevance
from recmetrics_spark.config.sources import Inputs, ModelSource
from recmetrics_spark.metrics import METRICS, parse_label
from recmetrics_spark.tables import SCHEMAS

OPTIONS = (
    "metrics=None unit='user_id' relevance=None population='truth' first_position=1 attribution_window=None "
    "popularity_filter=None categories=None segments=() baseline=None references=() seed=0 confidence=0.95 "
    "max_bad_share=0.01"
)


def test_public_names():
    assert recmetrics_spark.__all__ == [
        "ConfigError",
        "InputError",
        "Result",
        "__version__",
        "evaluate",
        "run",
        "split",
    ]
    members = "close comparisons diagnostics gates item_exposure item_popularity metrics per_unit warnings"
    assert [name for name in dir(recmetrics_spark.Result) if name[0] != "_"] == members.split()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("evaluate", f"recommendations interactions history=None catalog=None users=None * {OPTIONS} spark=None"),
        ("run", "config date=None spark=None"),
        ("split", "interactions method='time' * test_share=None cutoff=None newest=None seed=0 spark=None"),
    ],
)
def test_signatures(name, expected):
    parameters = inspect.signature(getattr(recmetrics_spark, name)).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    assert str(bare)[1:-1].replace(",", "") == expected


def test_a_config_has_the_defaults_of_evaluate():
    parameters = inspect.signature(recmetrics_spark.evaluate).parameters
    assert Options(**{name: parameters[name].default for name in Options.model_fields}) == Options()


@pytest.mark.parametrize(
    ("section", "keys"),
    [
        (JobConfig, "title inputs evaluate gates output"),
        (Inputs, "recommendations interactions history catalog users"),
        (ModelSource, "path table format options names select columns filter epoch_unit time_format decimal model"),
        (Options, " ".join(option.partition("=")[0] for option in OPTIONS.split())),
        (Relevance, "expression column grades"),
        (Gate, "metric model segment segment_value min max min_n max_drop max_rise lookback not_worse_than severity"),
        (Output, "path database table_format"),
    ],
)
def test_config_keys(section, keys):
    assert list(section.model_fields) == keys.split()


@pytest.mark.parametrize(
    "line",
    [
        "evaluate --config c --date 1 2 --output o --recommendations a=r --recommendations r --interactions i "
        "--history h --catalog c --users u --metrics a b --set a=b --format table --verbose",
        *(f"evaluate --format {name}" for name in ("json", "csv", "personalize")),
        "split --interactions i --output o --method time --test-share 1 --cutoff 1 --newest 1 --seed 1 --set a=b "
        "--overwrite",
        "report --output o --date d",
        "report --config c",
        "demo --output o",
        "metrics",
    ],
)
def test_flags(line):
    assert parser().parse_args(line.split()).command == line.split()[0]


def test_exit_codes():
    assert (console.DONE, console.BAD_INPUT, console.GATE_FAILED) == (0, 2, 3)


def test_labels():
    names = (
        "cg coverage dcg diversity gini hit_rate map mrr ndcg novelty personalization popularity precision recall "
        "serendipity unseen weighted_recall"
    )
    assert sorted(METRICS) == names.split()
    labels = (
        "cg(gain=exp) dcg(base=e,gain=exp,grid=2)@5 ndcg(gain=exp,grid=2,ideal=listed)@5 map(norm=relevant) "
        "diversity(distance=jaccard) diversity(distance=cosine)"
    )
    assert [str(parse_label(label)) for label in labels.split()] == labels.split()


def test_columns_of_the_small_tables():
    within = "segment segment_value metric"
    assert {name: " ".join(columns) for name, columns in SCHEMAS.items()} == {
        "metrics": f"model {within} value n clusters std_error ci_low ci_high definition",
        "comparisons": f"model baseline {within} difference relative_difference std_error ci_low ci_high p_value "
        "p_adjusted wins ties losses design",
        "diagnostics": "input model check count total",
        "gates": f"model {within} rule status observed reference reason",
    }


def digests(options, **source):
    inputs = {name: {"path": "p", **source} for name in ("recommendations", "interactions", "history", "catalog")}
    config = job_config({"inputs": inputs, "evaluate": options})
    rows = [{"model": "m", "metric": f"{name}@10"} for name in ("ndcg", "novelty", "serendipity", "coverage")]
    add_definitions(rows, config.evaluate, config.inputs)
    return [row["definition"] for row in rows]


def test_definition_digests():
    plain = ["3b0a325c6763", "1ca3cf1c0eef", "91e7a8a6c653", "8ccaaab0c07d"]
    assert digests({}) == digests({"unit": "USER_ID", "segments": "country", "confidence": 0.9}) == plain
    options = {
        "unit": ["user_id", "request_id"],
        "population": "served",
        "relevance": {"grades": {"order": 4, "click": 1}},
        "attribution_window": "30m",
        "popularity_filter": "rating > 3",
        "categories": ["genre"],
    }
    assert digests(options, filter="dt = '{date}'") == ["0f852c1d5965", "a7856606b5dd", "5279e65a6e23", "1d8f4bd126b3"]
    assert [new == old for new, old in zip(digests({"relevance": 1}), plain, strict=True)] == [False, True, False, True]
