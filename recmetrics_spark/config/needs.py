"""Which inputs each option needs, and which metrics the inputs allow."""

from collections.abc import Collection, Iterable

from recmetrics_spark.config.options import COLD_START, Options
from recmetrics_spark.metrics import Label, parse_label

_DEFAULT_METRICS = "precision recall ndcg map mrr hit_rate coverage novelty diversity serendipity"
_DEFAULT_KS = (5, 10, 25)


def missing_inputs(options: Options, given: Collection[str]) -> list[str]:
    """One problem for each option whose input is not among the `given` input names."""
    needed = [(f"metrics: {text}", parse_label(text).metric.inputs) for text in options.metrics or []]
    needed += [(f"references: {name}", ["history"]) for name in options.references if "popular" in name]
    needed += [(f"segments: {COLD_START}", ["history"])] * (COLD_START in options.segments)
    needed += [("popularity_filter: it", ["history"])] * bool(options.popularity_filter)
    needed += [("categories: it", ["catalog"])] * bool(options.categories)
    return [
        f"{option} needs the `{name}` input, which is not given."
        for option, inputs in needed
        for name in inputs
        if name not in given
    ]


def chosen_labels(options: Options, available: Collection[str], also: Iterable[str] = ()) -> list[Label]:
    """The metrics asked for, or else the usual ones whose needs are `available`; then those in `also`."""
    usual = [
        f"{name}@{k}"
        for name in _DEFAULT_METRICS.split()
        for k in _DEFAULT_KS
        if set(parse_label(name).metric.needs) <= set(available)
    ]
    return [parse_label(text) for text in dict.fromkeys([*(options.metrics or usual), *also])]
