"""What a metric is: a description, and a SQL aggregate over one of the engine's three kinds of row.

judged    One row per relevant item of a unit; a unit with none has one row of nulls. Columns: grade,
          slot (null if not shown), ideal_slot, listed_slot (the ideal slot among shown items),
          hits_so_far, list_length.
shown     One row per distinct item of a list; a unit with no list has one row with a null slot.
          Columns: slot, relevant, and as the inputs allow: seen, share, self_information, categories
          and embedding (unit length; both null outside the catalog), familiar, has_taste.
exposure  One row per item in some top K of a model. Columns: lists, in_catalog, catalog_items,
          exposure_rank (1 is the most shown catalog item), and over those lists, with r items in each:
          root_weight (the sum of 1 / sqrt(r)) and weight (the sum of 1 / r).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Expression = Callable[..., str]


@dataclass(frozen=True)
class Top:
    """The part of a list that a metric looks at, and what the inputs say about its items."""

    k: int | None
    available: frozenset[str] = frozenset()

    def holds(self, slot: str = "slot") -> str:
        return f"{slot} is not null" if self.k is None else f"{slot} <= {self.k}"

    def only(self, value: str, slot: str = "slot") -> str:
        """`value` inside the top K, and null, which aggregates skip, outside it."""
        return f"if({self.holds(slot)}, {value}, null)"

    @property
    def count(self) -> str:
        return f"count({self.only('1')})"


@dataclass(frozen=True)
class Parameter:
    """A label's parameter: one of `choices`, or with none, a positive whole number."""

    default: str
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Metric:
    name: str
    expression: Expression
    summary: str
    formula: str
    rows: Literal["judged", "shown", "exposure"]
    range: str = "0 to 1"
    better: Literal["higher", "lower", "neither"] = "higher"
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    # Of: truth, history, popularity, user (of each list), taste (liked categories), categories, catalog.
    # A metric that needs truth is averaged over the population; the others over every served list.
    needs: tuple[str, ...] = ()
    # Under which parameters the metric reads the list below K.
    reads_whole_list: Callable[[Mapping[str, str]], bool] = lambda parameters: False
    # Under which parameters an embedding can stand in for categories.
    reads_embedding: Callable[[Mapping[str, str]], bool] = lambda parameters: False

    @property
    def per_unit(self) -> bool:
        return self.rows != "exposure"

    @property
    def inputs(self) -> list[str]:
        """The optional inputs without which the metric cannot be computed."""
        return [name for need, name in (("history", "history"), ("categories", "catalog")) if need in self.needs]


METRICS: dict[str, Metric] = {}


def metric(**description: Any) -> Callable[[Expression], Expression]:
    """Register a function as a metric. Its docstring is the summary that users read."""

    def register(expression: Expression) -> Expression:
        name = expression.__name__.rstrip("_")
        summary = " ".join((expression.__doc__ or "").split())
        METRICS[name] = Metric(name, expression, summary, **description)
        return expression

    return register


def ratio(part: str, whole: str) -> str:
    """A share that is 0 when there is nothing to divide, and that rounding cannot lift above 1."""
    return f"least(coalesce(try_divide(double({part}), {whole}), 0d), 1d)"


def let(name: str, value: str, body: str) -> str:
    """Name a value so that Spark computes it once, however often `body` reads it."""
    return f"transform(array({value}), {name} -> {body})[0]"
