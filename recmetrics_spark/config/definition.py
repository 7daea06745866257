"""The `definition` digest: equal on two nights only if the metric means the same on both."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from recmetrics_spark.config.options import Options
from recmetrics_spark.config.sources import Inputs
from recmetrics_spark.metrics import Label, parse_label
from recmetrics_spark.names import name_key
from recmetrics_spark.tables import Row

_INPUTS_BEHIND = {
    "truth": ["interactions"],
    "history": ["history"],
    "categories": ["catalog"],
    "catalog": ["catalog", "history", "interactions"],
}


def add_definitions(metrics: list[Row], options: Options, inputs: Inputs | None) -> None:
    """Fill in the `definition` of each row. `inputs` are the config's, before dates are filled in."""

    @cache
    def digest(model: str, label: str) -> str:
        filters: dict[str, list[str]] = {}
        for name, source in inputs.sources() if inputs else []:
            if getattr(source, "model", None) in (None, model):
                filters.setdefault(name, []).extend([source.filter] if source.filter else [])
        return _definition(parse_label(label), options, filters)

    for row in metrics:
        row["definition"] = digest(row["model"], row["metric"])


def _definition(label: Label, options: Options, filters: Mapping[str, Sequence[str]]) -> str:
    needs = label.metric.needs
    unit = sorted(map(name_key, options.unit))
    meaning: dict[str, Any] = {"label": str(label), "unit": unit if unit != ["userid"] else None}
    if "truth" in needs:
        meaning["population"] = options.population if options.population != "truth" else None
        meaning["relevance"] = _relevance(options)
        meaning["attribution"] = options.attribution_window and options.attribution_window.total_seconds()
    if "popularity" in needs:
        meaning["popularity_filter"] = _spaced(options.popularity_filter)
    if "categories" in needs:
        meaning["categories"] = sorted(map(name_key, options.categories or []))
    behind = {**_INPUTS_BEHIND, "catalog": ["catalog"]} if "catalog" in filters else _INPUTS_BEHIND
    for name in ["recommendations", *(name for need in needs for name in behind.get(need, []))]:
        meaning[f"{name}_filter"] = sorted({_spaced(text) for text in filters.get(name, [])})
    # Defaults stay out, so that an option added later leaves old digests as they are.
    text = json.dumps({key: value for key, value in meaning.items() if value}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _relevance(options: Options) -> Any:
    relevance = options.relevance
    if relevance and relevance.grades:
        earning = {event: grade for event, grade in relevance.grades_by_key.items() if grade > 0}
        return {"column": name_key(relevance.column), "grades": earning}
    return relevance and _spaced(relevance.expression)


def _spaced(sql: str | None) -> str:
    return " ".join((sql or "").split())
