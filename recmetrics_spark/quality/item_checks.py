"""Checks of whether the inputs speak of the same items."""

from recmetrics_spark.errors import quoted
from recmetrics_spark.quality.findings import Caution, Count, Findings
from recmetrics_spark.tables import Row


def common_items(hitless: list[Row]) -> Findings:
    """A model with no hit at all is more likely to spell its ids differently than to be that bad.

    Each has its `items`, those `known` to interactions, and an example of `ours` and of `theirs`.
    """
    for row in sorted(hitless, key=lambda row: row["model"]):
        if not row["known"]:
            yield Count("recommendations", row["model"], "no_item_in_common", row["items"], row["items"])
            yield Caution(
                f"Model {quoted([row['model']])}: no item id is in common with interactions, so accuracy is "
                f"0. It shows {quoted([row['ours']])}; interactions have {quoted([row['theirs']])}."
            )


def catalog_conflicts(conflicts: int, items: int) -> Findings:
    if conflicts:
        count = Count("catalog", None, "conflicting_items", conflicts, items)
        yield count
        yield Caution(
            f"catalog: {count} items have several rows that disagree on a column of a custom "
            "metric, and take the greatest value. Keep one row for each with `filter`."
        )


def known_items(exposure: list[Row], inputs: list[str], needs_catalog: bool) -> Findings:
    """`exposure` has a row for each logged model."""
    consequences = {"outside_catalog": (0.05, "are not in the catalog, and add no coverage or diversity.")}
    if "catalog" not in inputs:
        advice = "are in neither history nor interactions, which stand in for a catalog. Give a `catalog`."
        consequences["outside_catalog"] = (0.2 if needs_catalog else 1.0, advice)
    if "history" in inputs:
        consequences["outside_history"] = (0.5, "are not in history, and count as the most novel. Check their ids.")
    for row in exposure:
        for check, (threshold, text) in consequences.items():
            count = Count("recommendations", row["model"], check, row[check], row["shown"])
            yield count
            if count.share > threshold:
                yield Caution(f"Model {quoted([row['model']])}: {count} shown items {text}")
