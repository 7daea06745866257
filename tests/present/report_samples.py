"""Simulated nights for the report's tests. No number here comes from real data."""

import datetime
import math
import random

from recmetrics_spark.metrics import parse_label
from recmetrics_spark.tables import SCHEMAS, Night

TODAY = datetime.date(2026, 12, 24)
TYPICAL_VALUES = {
    "ndcg": 0.21, "precision": 0.08, "recall": 0.26, "mrr": 0.3, "novelty": 7.4, "diversity": 2.6,
    "serendipity": 0.012, "coverage": 0.42, "gini": 0.7,
}  # fmt: skip
METRICS = [f"{name}@{k}" for name in TYPICAL_VALUES for k in (5, 10, 25)]
REFERENCE_LIFTS = {"popular": 0.6, "random": 0.05, "ideal": 2.8}
AWKWARD_NAMES = [
    "<script>alert(1)</script>",
    "\"double\" & 'single'",
    r"$\broken{ and $5",
    "=SUM(A1:A9)",
    "_hidden",
    "推荐模型 نموذج Модель",
    "very_long_" * 30,
]


def row(table, **values):
    defaults = {"segment": "all", "segment_value": "all", "definition": "first"}
    return {column: (defaults | values).get(column) for column in SCHEMAS[table]}


def score(model, value, metric="ndcg@10", margin=None, **more):
    ends = {} if margin is None else {"ci_low": value - margin, "ci_high": value + margin}
    return row("metrics", model=model, metric=metric, value=value, **ends, **more)


def comparison(model, difference, p_adjusted, metric="ndcg@10", baseline="control", **more):
    found = {"difference": difference, "p_adjusted": p_adjusted}
    return row("comparisons", model=model, baseline=baseline, metric=metric, **found, **more)


def gate(model, status, metric="ndcg@10", **more):
    reasons = {"fail": f"{metric} of {model} fell 9.1% below its 7-night median; the limit is 5%."}
    reason = reasons.get(status, f"{metric} of {model} was checked against its 7-night median.")
    return row("gates", model=model, metric=metric, rule="max_drop", status=status, reason=reason, **more)


def days_ago(days):
    return TODAY - datetime.timedelta(days)


def simulated_night(models=("control", "challenger"), metrics=METRICS, segments=None, references=True):
    """A night with every table filled. The first model is the baseline, if it has a rival."""
    segments = segments or {"country": [f"country {n}" for n in range(11)], "cold_start": ["false", "true"]}
    lifts = _lifts(models) | (REFERENCE_LIFTS if references else {})
    noise = random.Random(0)
    night = Night(TODAY, baseline=models[0] if len(models) > 1 else None, title="Simulated shop: home page")
    night.references = [name for name in lifts if name not in models]
    slices = [("all", "all", 20_000)] + [
        (column, value, 12_000 // (place + 1))
        for column, values in segments.items()
        for place, value in enumerate(values)
    ]
    for column, value, n in slices:
        for metric in metrics:
            where = {"segment": column, "segment_value": value}
            rows = [_score(model, lift, metric, n, noise, **where) for model, lift in lifts.items()]
            night.metrics += rows
            night.comparisons += [_comparison(each, rows[0]) for each in rows[1:] if night.baseline]
    night.gates = [gate(model, "fail" if model == models[0] else "pass") for model in models]
    night.long_tail = [
        {"model": model, "k": 10, "catalog_share": share, "exposure_share": share ** min(0.3 / lift, 0.95)}
        for model, lift in lifts.items()
        for share in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
    ]
    night.warnings = [f"3.1% of the items that {models[-1]} showed are not in the catalog."]
    night.diagnostics = [
        row("diagnostics", input="interactions", check="blank_id", count=12, total=480_000),
        row("diagnostics", input="recommendations", model=models[-1], check="short_lists", count=620, total=20_000),
        row("diagnostics", input="history", check="unreadable_time", count=0, total=900_000),
    ]
    return night


def shadow_night(flatter=0.52, metric="reward@5"):
    """A shadow that wins on `reward`, by 16%, and loses on the metrics that favour the served model."""
    values = {"ndcg@5": (0.7, 0.6), "ctr@5": (0.1, 0.07), metric: (0.5, 0.58)}
    night = Night(TODAY, baseline="live", shadows=["new"], attention={"power": 1})
    for label, (theirs, ours) in values.items():
        night.metrics += [score("live", theirs, label, 0.01, n=5000), score("new", ours, label, 0.01, n=5000)]
        lift = ours / theirs - 1
        ends = {"relative_difference": lift, "relative_ci_low": lift - 0.03, "relative_ci_high": lift + 0.03}
        night.comparisons.append(comparison("new", ours - theirs, 1e-6, label, "live", **ends))
    curves = {"flatter": flatter, "steeper": flatter and 0.7}
    night.weights = [row("weights", model="new", metric=metric, support=1.0, effective_n=9000.0, largest=5.0, **curves)]
    night.slots = [row("slots", model=model, slot=slot, ctr=0.2 / slot) for model in ("live", "new") for slot in (1, 2)]
    return night


def simulated_history(count, models=("control", "challenger"), metrics=METRICS):
    """Earlier nights, oldest first, with a gap and a failed gate now and then."""
    noise = random.Random(1)
    return [
        Night(
            days_ago(age),
            [_score(model, lift, each, 20_000, noise) for model, lift in _lifts(models).items() for each in metrics],
            gates=[gate(models[0], "fail" if age % 90 == 5 else "pass")],
        )
        for age in range(count, 0, -1)
        if age % 60 not in (11, 12)
    ]


def _lifts(models):
    return {model: 1 + 0.11 * math.sin(place * 1.3) for place, model in enumerate(models)}


def _score(model, lift, metric, n, noise, **where):
    label = parse_label(metric)
    effect = lift if "truth" in label.metric.needs else lift**-0.07
    value = TYPICAL_VALUES[label.name] * effect * ((label.k or 10) / 10) ** 0.15 * noise.gauss(1, 1.2 / n**0.5)
    return score(model, value, metric, value * 3 / n**0.5 if label.metric.per_unit else None, n=n, **where)


def _comparison(ours, theirs):
    difference = ours["value"] - theirs["value"]
    found = comparison(ours["model"], difference, None, ours["metric"], theirs["model"])
    found |= {key: ours[key] for key in ("segment", "segment_value")}
    found["relative_difference"] = difference / theirs["value"]
    if ours["ci_low"] is not None:
        margin = 1.4 * (theirs["value"] - theirs["ci_low"])
        found |= {"ci_low": difference - margin, "ci_high": difference + margin, "design": "paired"}
        found |= {"p_adjusted": math.erfc(abs(difference) / margin), "wins": 6200, "ties": 8700, "losses": 5100}
    return found
