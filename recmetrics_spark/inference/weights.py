"""How much an estimate for a model that nobody saw rests on, and what to say when that is little."""

from collections.abc import Iterable

from recmetrics_spark.errors import quoted
from recmetrics_spark.inference.labels import label_in
from recmetrics_spark.metrics.attention import OTHER_CURVES
from recmetrics_spark.tables import Night, Row

LEAST_KNOWN_SUPPORT = 0.99
LIKELY_SUPPORT = (0.9, 1.5)
FEWEST_EFFECTIVE_ROWS = 100


def weight_rows(sums: Iterable[Row]) -> list[Row]:
    """The table `weights`, from the sums of one night or of several."""
    parts: dict[tuple[str, str], list[Row]] = {}
    for row in sums:
        parts.setdefault((row["model"], row["metric"]), []).append(row)
    rows = []
    for (model, metric), own in parts.items():
        total, squares, supported, wanted = (
            sum(row[name] for row in own) for name in ("total", "squares", "supported", "wanted")
        )
        figures = {
            "support": supported / wanted if wanted else None,
            "effective_n": total * total / squares if squares else 0.0,
            "largest": max(row["largest"] for row in own),
        }
        figures |= {curve: _value_under(curve, own) for curve in OTHER_CURVES}
        rows.append({"model": model, "metric": metric, **figures})
    return rows


def _value_under(curve: str, sums: list[Row]) -> float | None:
    """None for an estimator that needs no curve, and if a night was stored without that sum."""
    counted = [row for row in sums if row.get("n") != 0]
    if not counted or any(row.get(curve) is None for row in counted):
        return None
    return sum(row[curve] for row in counted) / sum(row["n"] for row in counted)


def doubts(night: Night, first: str | None = None) -> list[str]:
    """Why the values of the night's shadows must not be read as measurements; those on the metric `first` first."""
    found = []
    for row in sorted(night.weights, key=lambda row: row["metric"] != first):
        label, support = label_in(night, row["metric"]), row["support"]
        if not label or support is None:
            continue
        is_exact = "propensity" not in label.needs  # else the support is itself an estimate, of 1 on average
        whose = f"Model {quoted([row['model']])}: {row['metric']}"
        if is_exact and support < LEAST_KNOWN_SUPPORT:
            higher = (
                f" If they earn as the others do, it would be about {1 / support - 1:.0%} higher." if support else ""
            )
            found.append(
                f"{whose} is a lower bound, as {1 - support:.1%} of its attention falls on items that were never "
                f"shown.{higher}"
            )
        elif not is_exact and not LIKELY_SUPPORT[0] <= support <= LIKELY_SUPPORT[1]:
            cause = "The served model seldom showed what this one would" if support < 1 else "A few rows weigh a lot"
            found.append(f"{whose} has a support of {support:.2f}, not near 1. {cause}, or `propensity` is wrong.")
        if row["effective_n"] < FEWEST_EFFECTIVE_ROWS:
            found.append(f"{whose} rests on few rows, in effect {row['effective_n']:.0f}. Its interval is unsure too.")
    return found + _bias(night)


def biased_metrics(night: Night) -> list[str]:
    """Those that judge the night's shadows by events that another list drew."""
    texts = dict.fromkeys(row["metric"] for row in night.metrics) if night.shadows else {}
    return [text for text in texts if (label := label_in(night, text)) and label.metric.favours_served]


def _bias(night: Night) -> list[str]:
    if not (biased := biased_metrics(night)):
        return []
    return [
        f"Nobody saw the lists of {quoted(night.shadows, 3)}, and people click what is on top, so "
        f"{quoted(biased, 3)} can favour the served model. Compare by `reward`."
    ]
