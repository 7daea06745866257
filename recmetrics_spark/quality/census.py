"""What was counted of the inputs, before any list is ranked."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from recmetrics_spark.inputs.roles.typed_rows import ANONYMOUS, Fault
from recmetrics_spark.tables import Row


@dataclass(frozen=True)
class Ids:
    """Of one column of an input: a column of ids, or a segment's."""

    input: str
    # The engine's name for it, and the user's.
    column: str
    name: str
    is_segment: bool
    # Values such as NA, with their rows.
    placeholders: dict[str, int]
    # In a log of arrays, a user has one for each list. Integer ids are not looked at, and have 0 of everything.
    rows: int
    # Its distinct values. Of those: the blank ones and those to mend; those that start with 0; and those that some
    # input may also have in another letter case. For ids, only whether they are 0 is exact.
    values: int
    odd: int
    padded: int
    twins: int
    # Those with an accented letter as one character, and those with a letter and its accent as two.
    accented: int
    accents_apart: int


@dataclass(frozen=True)
class Census:
    # Tallies of the rows that share an `input`, a `part` of it, a `model`, an `owner`, a `link` and a `fault`.
    groups: list[Row]
    ids: list[Ids]
    # The commonest events that have no grade, with their rows.
    ungraded_events: dict[str, int]
    # Some values of each column of categories that is text.
    category_samples: dict[str, list[str]]

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(group["input"] for group in self.groups))

    @property
    def models(self) -> list[str]:
        return sorted({group["model"] for group in self.groups} - {None})

    @property
    def segment_sizes(self) -> dict[str, int]:
        """The most values that one input has of each."""
        return {each.name: each.values for each in sorted(self.ids, key=lambda each: each.values) if each.is_segment}

    def ids_of(self, column: str) -> list[Ids]:
        return [each for each in self.ids if each.column == column]

    def groups_of(self, input_name: str) -> list[Row]:
        return [group for group in self.groups if group["input"] == input_name]

    def rows(self, input_name: str, model: str | None = None) -> int:
        return sum(group["rows"] for group in self.groups_of(input_name) if model in (None, group["model"]))

    def values(self, input_name: str, tally: str) -> list[Any]:
        """A tally's values over the good rows of an input."""
        good = [group for group in self.groups_of(input_name) if not group["fault"]]
        return [group[tally] for group in good if group.get(tally) is not None]

    def total(self, input_name: str, tally: str) -> int:
        return sum(self.values(input_name, tally))

    def span(self, input_name: str) -> tuple[int, int]:
        """The first and the last time, where they were counted."""
        firsts, lasts = (self.values(input_name, tally) for tally in ("first_time", "last_time"))
        return min(firsts, default=0), max(lasts, default=0)

    def faults(self, input_name: str) -> Counter[Fault]:
        """The bad rows of an input, by cause."""
        counts: Counter[Fault] = Counter()
        for group in self.groups_of(input_name):
            if group["fault"] and group["fault"].check != ANONYMOUS:
                counts[group["fault"]] += group["rows"]
        return counts

    def losses(self, input_name: str) -> Counter[Fault]:
        """The values of an input that could not be read, by cause."""
        return sum((Counter(group["losses"]) for group in self.groups_of(input_name)), Counter())


@dataclass(frozen=True)
class FollowUp:
    """What was looked up because the census gave cause. On clean logs, nothing."""

    # Some values at fault, by input and cause.
    examples: dict[tuple[str, Fault], list[str]]
    # Rows of name, padded_input, padded, bare_input and bare: an id that has lost its zeros in one input.
    lost_zeros: list[Row]
    # Rows of an id's `name`, any `spellings` of one id that differ in letter case, and whether `case_matters`.
    other_cases: list[Row]
    # By input, for entries such as "a b": rows of `entry`, and whether another input knows it `whole`, or a `piece`.
    joined_entries: dict[str, list[Row]]
    # The rows of history that are later than the first interaction.
    late_history: int
