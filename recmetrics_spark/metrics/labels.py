"""The grammar of labels such as `ndcg(gain=exp)@10`: parsed in many spellings, printed in one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from recmetrics_spark.errors import ConfigError, quoted, suggestion
from recmetrics_spark.metrics.parameters import Choice, whole_number
from recmetrics_spark.metrics.registry import METRICS, Metric, Top, Value

_GRAMMAR = re.compile(r"(?P<name>[a-z_][\w-]*)(?:\((?P<parameters>[^()]*)\))?(?:@(?P<k>[^@()]*))?")


@dataclass(frozen=True)
class Label:
    name: str
    changed: tuple[tuple[str, str], ...]
    k: int | None
    metric: Metric = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.family + ("" if self.k is None else f"@{self.k}")

    @property
    def family(self) -> str:
        """The label without its K."""
        parameters = ",".join(f"{name}={value}" for name, value in self.changed)
        return f"{self.name}({parameters})" if parameters else self.name

    @property
    def parameters(self) -> dict[str, str]:
        return {name: known.default for name, known in self.metric.parameters.items()} | dict(self.changed)

    @property
    def needs(self) -> set[str]:
        chosen = (self.metric.parameters[name].needs.get(value, ()) for name, value in self.parameters.items())
        return set(self.metric.needs).union(*chosen)

    def value(self, **known: Any) -> Value:
        """`known` holds the fields of `Top` that describe the inputs."""
        found = self.metric.expression(Top(self.k, **known), **self.parameters)
        return found if isinstance(found, Value) else Value(found)


def parse_label(text: str, custom: Mapping[str, Metric] | None = None) -> Label:
    """A `custom` metric hides a built-in of its name, so that a new built-in breaks no one's config."""
    known = {**METRICS, **(custom or {})}
    parts = _GRAMMAR.fullmatch("".join(text.lower().split()))
    if not parts:
        raise ConfigError(
            f"{quoted([text])} is not a metric label. Write name(parameter=value)@K, such as ndcg@10; "
            "in YAML, quote a label that has a comma."
        )
    name = parts["name"]
    if name not in known:
        raise ConfigError(f"unknown metric {quoted([name])}. {suggestion(name, known)}")
    k = None if parts["k"] is None else whole_number(parts["k"], f"K in {quoted([text])}")
    if k and not known[name].takes_k:
        raise ConfigError(f"{name} takes no K. Write it without @{k}.")
    return Label(name, _changed_parameters(known[name], parts["parameters"] or ""), k, known[name])


def _changed_parameters(metric: Metric, text: str) -> tuple[tuple[str, str], ...]:
    given: dict[str, str] = {}
    for pair in filter(None, text.split(",")):
        name, _, value = pair.partition("=")
        known = metric.parameters.get(name)
        if known is None:
            raise ConfigError(f"{metric.name} has no parameter {name!r}. {suggestion(name, metric.parameters)}")
        if name in given:
            raise ConfigError(f"{metric.name} is given {name!r} twice. Keep one.")
        given[name] = known.read(value, name, metric.name)
    changed = {name: value for name, value in given.items() if value != metric.parameters[name].default}
    for name, value in changed.items():
        known = metric.parameters[name]
        if isinstance(known, Choice) and (clashing := [other for other in known.replaces if other in changed]):
            raise ConfigError(f"{metric.name} with {name}={value} has no use for `{clashing[0]}`. Leave one out.")
    return tuple(sorted(changed.items()))
