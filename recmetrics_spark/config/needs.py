"""Which inputs each option needs, and which metrics the inputs allow."""

from collections.abc import Collection, Iterable

from recmetrics_spark.config.options import COLD_START, POPULARITY, Options
from recmetrics_spark.metrics import Label

_DEFAULT_METRICS = "precision recall ndcg map mrr hit_rate coverage novelty diversity serendipity"
_DEFAULT_KS = (5, 10, 25)
_FROM_INPUTS = {"history", "popularity", "catalog", "user", "taste", "categories"}


def missing_inputs(options: Options, given: Collection[str]) -> list[str]:
    """One problem for each option whose input is not among the `given` input names."""
    needed = [
        (f"metrics: {text}", options.label(text).metric.inputs) for text in options.metrics or options.custom_metrics
    ]
    needed += [(f"references: {name}", ["history"]) for name in options.references if "popular" in name]
    needed += [(f"segments: {COLD_START}", ["history"])] * (COLD_START in options.segments)
    needed += [("popularity_filter: it", ["history"])] * bool(options.popularity_filter)
    needed += [("exclude_seen: it", ["history"])] * options.exclude_seen
    needed += [(f"item_groups: {n}", ["history" if n == POPULARITY else "catalog"]) for n in options.item_groups]
    needed += [("categories: it", ["catalog"])] * bool(options.categories)
    return missing_options(options, options.metrics or []) + _not_given(needed, given)


def missing_for(metric: str, options: Options, given: Collection[str]) -> list[str]:
    """What a gate's or an experiment's own metric lacks. The problems name no key."""
    return _unmet_needs(metric, options) + _not_given([(metric, options.label(metric).metric.inputs)], given)


def missing_options(options: Options, metrics: Iterable[str]) -> list[str]:
    """One problem for each metric that the other options cannot give."""
    return [f"metrics: {problem}" for text in metrics for problem in _unmet_needs(text, options)]


def _not_given(needed: Iterable[tuple[str, Iterable[str]]], given: Collection[str]) -> list[str]:
    return [
        f"{option} needs the `{name}` input, which is not given."
        for option, inputs in needed
        for name in inputs
        if name not in given
    ]


def _unmet_needs(metric: str, options: Options) -> list[str]:
    rules = [
        ("baseline", options.baseline, "needs a `baseline` to compare the lists with."),
        ("served_list", options.served_by, "needs `served_by`, the model whose lists people saw."),
        ("served_list", not options.exclude_seen, "cannot go with `exclude_seen`, which moves the shown items."),
        ("attention", options.attention, "needs `attention`, such as {power: 1} or [1, 0.6, 0.45]."),
    ]
    needs = options.label(metric).needs
    return [f"{metric} {problem}" for need, is_met, problem in rules if need in needs and not is_met]


def chosen_labels(options: Options, available: Collection[str], also: Iterable[str] = ()) -> list[Label]:
    """The metrics asked for, or else the usual and custom ones whose needs are `available`; then those in `also`."""
    names = dict.fromkeys([*_DEFAULT_METRICS.split(), *options.custom_metrics])
    usual = [
        f"{name}@{k}"
        for name in names
        for k in _DEFAULT_KS
        if _FROM_INPUTS & options.label(name).needs <= set(available)
    ]
    return [options.label(text) for text in dict.fromkeys([*(options.metrics or usual), *also])]
