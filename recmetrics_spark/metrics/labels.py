"""The grammar of labels such as `ndcg(gain=exp)@10`: parsed in many spellings, printed in one."""

import re
from dataclasses import dataclass

from recmetrics_spark import limits
from recmetrics_spark.errors import ConfigError, quoted, suggestion
from recmetrics_spark.metrics.registry import METRICS, Metric, Top

_GRAMMAR = re.compile(r"(?P<name>[a-z_][\w-]*)(?:\((?P<parameters>[^()]*)\))?(?:@(?P<k>[^@()]*))?")


@dataclass(frozen=True)
class Label:
    name: str
    changed: tuple[tuple[str, str], ...] = ()
    k: int | None = None

    def __str__(self) -> str:
        return self.family + ("" if self.k is None else f"@{self.k}")

    @property
    def family(self) -> str:
        """The label without its K."""
        parameters = ",".join(f"{name}={value}" for name, value in self.changed)
        return f"{self.name}({parameters})" if parameters else self.name

    @property
    def metric(self) -> Metric:
        return METRICS[self.name]

    @property
    def parameters(self) -> dict[str, str]:
        return {name: known.default for name, known in self.metric.parameters.items()} | dict(self.changed)

    def sql(self, available: frozenset[str]) -> str:
        return self.metric.expression(Top(self.k, available), **self.parameters)


def parse_label(text: str) -> Label:
    parts = _GRAMMAR.fullmatch("".join(text.lower().split()))
    if not parts:
        raise ConfigError(
            f"{quoted([text])} is not a metric label. Write name(parameter=value)@K, such as ndcg@10; "
            "in YAML, quote a label that has a comma."
        )
    name = parts["name"]
    if name not in METRICS:
        raise ConfigError(f"unknown metric {quoted([name])}. {suggestion(name, METRICS)}")
    k = None if parts["k"] is None else _whole_number(parts["k"], f"K in {quoted([text])}")
    return Label(name, _changed_parameters(METRICS[name], parts["parameters"] or ""), k)


def _changed_parameters(metric: Metric, text: str) -> tuple[tuple[str, str], ...]:
    given: dict[str, str] = {}
    for pair in filter(None, text.split(",")):
        name, _, value = pair.partition("=")
        known = metric.parameters.get(name)
        if known is None:
            raise ConfigError(f"{metric.name} has no parameter {name!r}. {suggestion(name, metric.parameters)}")
        if name in given:
            raise ConfigError(f"{metric.name} is given {name!r} twice. Keep one.")
        if known.choices and value not in known.choices:
            raise ConfigError(f"{metric.name} has no {name}={value}. {suggestion(value, known.choices)}")
        given[name] = value if known.choices else str(_whole_number(value, f"{name} of {metric.name}"))
    return tuple(sorted(pair for pair in given.items() if pair[1] != metric.parameters[pair[0]].default))


def _whole_number(text: str, what: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or not 1 <= int(text) <= limits.K:
        raise ConfigError(f"{what} must be a whole number from 1 to the limit of {limits.K:,}.")
    return int(text)
