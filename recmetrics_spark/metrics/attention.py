"""The chance that a slot is looked at, as the option `attention` gives it."""

from dataclasses import dataclass

from recmetrics_spark.metrics.spark import Column, F


@dataclass(frozen=True)
class Attention:
    power: float = 0
    # If given, it stands in place of 1 / slot^power. Past its end, the last value holds.
    curve: tuple[float, ...] = ()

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
