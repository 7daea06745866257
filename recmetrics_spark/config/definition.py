"""The `definition` digest: equal on two nights only if the metric means the same on both."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from recmetrics_spark.config.experiment import CREDIT, Experiment
from recmetrics_spark.config.options import SHUFFLED, Options
from recmetrics_spark.config.sources import Inputs, Source
from recmetrics_spark.metrics import Label
from recmetrics_spark.names import name_key, short_digest
from recmetrics_spark.tables import Row

ASSIGNMENTS = "inputs.assignments"
_INPUTS_BEHIND = {
    "truth": ["interactions"],
    "history": ["history"],
    "categories": ["catalog"],
    "catalog_columns": ["catalog"],
    "catalog": ["catalog", "history", "interactions"],
}


def add_definitions(metrics: list[Row], options: Options, inputs: Inputs | None) -> None:
    """Fill in the `definition` of each row. `inputs` are the config's, before dates are filled in."""

    @cache
    def digest(model: str, text: str) -> str:
        label, is_shuffled = options.label(text), model == SHUFFLED and model in options.references
        read = [None, model, *options.served_by]
        if is_shuffled or "baseline" in label.needs:
            read.append(options.baseline)
        shuffles_only_model = is_shuffled and options.baseline in (None, *options.references)
        filters: dict[str, list[str]] = {}
        for name, source in inputs.sources() if inputs else []:
            if shuffles_only_model or getattr(source, "model", None) in read:
                filters.setdefault(name, []).extend([source.filter] if source.filter else [])
        return _definition(label, options, filters, is_shuffled)

    for row in metrics:
        row["definition"] = digest(row["model"], row["metric"])


def experiment_definitions(plan: Experiment, options: Options, inputs: Inputs) -> dict[str, str]:
    """A digest for each thing that a night stores only for its test: user metrics, ASSIGNMENTS or the CREDIT."""

    def digest(source: Source, *meaning: object) -> str:
        return short_digest(json.dumps([_spaced(source.filter), options.anonymous, *meaning]))

    if plan.interleaving:
        hits: Row = {"model": None, "metric": "ctr"}  # which stands for what makes a hit, and its grade
        add_definitions([hits], options.model_copy(update={"custom_metrics": {}, "population": "served"}), inputs)
        return {CREDIT: digest(inputs.interactions, hits["definition"], plan.interleaving.model_dump())}
    outcomes = inputs.outcomes or inputs.interactions
    found = {name: digest(outcomes, _spaced(metric.sql)) for name, metric in plan.user_metrics.items()}
    return found | ({ASSIGNMENTS: digest(inputs.assignments)} if inputs.assignments else {})


def _definition(label: Label, options: Options, filters: Mapping[str, Sequence[str]], is_shuffled: bool) -> str:
    needs = label.metric.needs
    unit = sorted(map(name_key, options.unit))
    meaning: dict[str, Any] = {"label": str(label), "unit": unit if unit != ["userid"] else None}
    meaning |= {"anonymous": options.anonymous, "exclude_seen": options.exclude_seen}
    meaning |= {"served_by": sorted(options.served_by), "attention": "attention" in label.needs and options.attention}
    if label.metric.over != "served":
        meaning["population"] = options.population if options.population != "truth" else None
    if custom := options.custom_metrics.get(label.name):
        meaning |= {"sql": _spaced(custom.sql), "per": _spaced(custom.per), "over": custom.over}
    if "baseline" in needs or is_shuffled:
        meaning["baseline"] = options.baseline
    if "truth" in needs:
        meaning["relevance"] = _relevance(options)
        meaning["attribution"] = options.attribution_window and options.attribution_window.total_seconds()
    if "popularity" in needs:
        meaning["popularity_filter"] = _spaced(options.popularity_filter)
    if "categories" in needs:
        meaning["categories"] = sorted(map(name_key, options.categories or []))
    for name in inputs_behind(label, options, has_catalog="catalog" in filters):
        meaning[f"{name}_filter"] = sorted({_spaced(text) for text in filters.get(name, [])})
    # Defaults stay out, so that an option added later leaves old digests as they are.
    text = json.dumps({key: value for key, value in meaning.items() if value}, sort_keys=True)
    return short_digest(text)


def _relevance(options: Options) -> Any:
    relevance = options.relevance
    if relevance and relevance.grades:
        earning = {event: grade for event, grade in relevance.grades_by_key.items() if grade > 0}
        return {"column": name_key(relevance.column), "grades": earning}
    return relevance and _spaced(relevance.expression)


def _spaced(sql: str | None) -> str:
    return " ".join((sql or "").split())


def inputs_behind(label: Label, options: Options, has_catalog: bool) -> set[str]:
    """The inputs whose rows a metric reads."""
    behind = {**_INPUTS_BEHIND, "catalog": ["catalog"]} if has_catalog else _INPUTS_BEHIND
    always = {"recommendations", "history"} if options.exclude_seen else {"recommendations"}
    return always.union(*(behind.get(need, []) for need in label.metric.needs))
