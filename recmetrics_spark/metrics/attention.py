"""The chance that a slot is looked at, as the option `attention` gives it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from recmetrics_spark.metrics.spark import Column, F

# The curves that show how much an estimate owes to the stated one, from a slot's stated chance and its number.
# For 1 / slot they are 1 / slot^0.5 and 1 / slot^1.5. They take numbers or Columns, and also ratios of two slots.
OTHER_CURVES: dict[str, Callable[[Any, Any], Any]] = {
    "flatter": lambda chance, slot: chance**0.5,
    "steeper": lambda chance, slot: chance / slot**0.5,
}


@dataclass(frozen=True)
class Attention:
    power: float = 0
    # If given, it stands in place of 1 / slot^power. Past its end, the last value holds.
    curve: tuple[float, ...] = ()

    @classmethod
    def of(cls, option: dict[str, float] | list[float] | None) -> "Attention":
        return cls(curve=tuple(option)) if isinstance(option, list) else cls((option or {}).get("power", 0))

    def first(self, slots: int) -> list[float]:
        if not self.curve:
            return [slot**-self.power for slot in range(1, slots + 1)]
        return [*self.curve, *[self.curve[-1]] * slots][:slots]

    def at(self, slot: Column) -> Column:
        if not self.curve:
            return F.pow(slot, -self.power)
        place = F.when(slot > len(self.curve), len(self.curve)).otherwise(slot)
        return F.get(F.array(*map(F.lit, self.curve)), place.cast("int") - 1)

    def best_first(self, k: int | None) -> "Attention":
        """The slots of the top K by falling attention, as the best list would fill them."""
        if list(self.curve) == sorted(self.curve, reverse=True):
            return self
        last = self.curve[-1]
        chances = [*self.curve, *[last] * k][:k] if k else [*(each for each in self.curve if each > last), last]
        return Attention(curve=tuple(sorted(chances, reverse=True)))
