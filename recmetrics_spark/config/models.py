"""The models of one evaluation, by the part that each plays."""

from collections.abc import Sequence
from dataclasses import dataclass

from recmetrics_spark.config.options import SHUFFLED, Options
from recmetrics_spark.names import spelt_as_in

_DRAWN = ("popular", "popular_unseen", "random")


@dataclass(frozen=True)
class Models:
    logged: list[str]
    references: list[str]
    # Empty if every logged model was served.
    served_by: list[str]
    baseline: str | None

    @property
    def all(self) -> list[str]:
        return [*self.logged, *self.references]

    @property
    def served(self) -> list[str]:
        """Those whose lists people saw."""
        return [name for name in self.logged if name in (self.served_by or self.logged)]

    @property
    def shadows(self) -> list[str]:
        return [name for name in self.logged if name not in self.served]

    @property
    def unseen(self) -> list[str]:
        return [*self.shadows, *self.references]

    @property
    def built(self) -> list[str]:
        """The references whose lists come from the other inputs, and not from a logged list."""
        return [name for name in self.references if name != SHUFFLED]

    @property
    def drawn(self) -> list[str]:
        """The references whose lists have no end of their own."""
        return [name for name in self.references if name in _DRAWN]

    def source_of(self, model: str) -> str:
        """The model whose lists and events this one takes: its own, or those that it shuffles."""
        if model != SHUFFLED or model not in self.references:
            return model
        return self.baseline if self.baseline in self.logged else self.logged[0]

    @property
    def like_served(self) -> list[str]:
        """The served models, and a reference that shuffles one."""
        return [name for name in self.all if self.source_of(name) in self.served]


def models_of(logged: Sequence[str], options: Options, arms_may_leave: bool) -> Models:
    """Names are spelt as in the logs. Once a test has begun, a launch can take any arm out of them."""
    baseline = options.baseline and spelt_as_in(logged, options.baseline)
    served_by = [spelt_as_in(logged, name) for name in options.served_by]
    references: list[str] = list(options.references)
    if arms_may_leave:
        served_by = [name for name in served_by if name in logged] or served_by
        if baseline and baseline not in [*logged, *references]:  # there is nothing to compare with, or to shuffle
            baseline, references = None, options.built_references
    return Models(list(logged), references, served_by, baseline)
