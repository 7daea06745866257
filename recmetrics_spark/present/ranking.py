"""The order in which people are shown the models."""

from recmetrics_spark.inference.labels import better_in
from recmetrics_spark.tables import Night, is_overall


def best_first(night: Night, metric: str | None) -> list[str]:
    """Those with no value follow, and references come last. In a test the baseline leads, as one night ranks no arm."""
    values = {row["model"]: row["value"] for row in night.rows_of(metric or "") if is_overall(row)}
    sign = 1 if metric and better_in(night, metric) == "lower" else -1

    def place(model: str) -> tuple[bool, bool, bool, float, bool, str]:
        value, is_baseline = values.get(model), model == night.baseline
        leads = is_baseline and bool(night.experiment or night.experiment_notes)
        return model in night.references, not leads, value is None, sign * (value or 0), not is_baseline, model

    return sorted({row["model"] for row in night.metrics if is_overall(row)}, key=place)


def leading_metric(night: Night) -> str:
    """The one that decides a test or judges a shadow, else ndcg@10, else the first."""
    labels = [row["metric"] for row in night.metrics if is_overall(row)]
    preferred = [*(row["metric"] for row in [*night.experiment, *night.weights]), "ndcg@10", labels[0]]
    return next(label for label in preferred if label in labels)
