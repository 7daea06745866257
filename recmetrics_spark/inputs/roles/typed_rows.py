"""One input under the engine's names and types, with its bad rows marked."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql.types import IntegralType

from recmetrics_spark.errors import UserError
from recmetrics_spark.inputs.values.fields import Field

# The check of rows that are left out by the user's wish, and so are not bad.
ANONYMOUS = "anonymous_rows"
# What marks a row: `fault` is null, or a place in `faults`; `example` is the value at fault.
MARKS = ("fault", "example")


@dataclass(frozen=True)
class Fault:
    check: str
    column: str
    # Where the check's usual advice would be wrong.
    fix: str = ""


@dataclass(frozen=True)
class IdColumn:
    """A column of the user's frame whose distinct values are looked at: ids, or the values of a segment."""

    # The engine's name for it, and the user's.
    column: str
    name: str
    source: Field
    is_array: bool = False
    is_segment: bool = False

    @property
    def is_integer(self) -> bool:
        """Such an id raises no question but whether it is null or -1, which the census asks of each row."""
        value = self.source.element if self.is_array else self.source
        return isinstance(value.type, IntegralType) and not self.is_segment


@dataclass(frozen=True, eq=False)
class TypedRows:
    input: str
    # The user's frame.
    source: DataFrame
    ids: list[IdColumn]
    # A row per item, with its MARKS.
    frame: DataFrame
    # What is to be counted of `frame`: aggregates, by the names under which the checks read them.
    tallies: dict[str, Column]
    faults: list[Fault]
    # Faults that cost a value and not its row, each with the column that holds the value at fault.
    losses: dict[Fault, str]
    # What is wrong with its columns. The others are typed even so, so that one run names all the problems.
    problems: list[UserError]
    # Of recommendations whose source names their model.
    model: str | None = None
    # Of a log of arrays: the same with a row per list, in whose `items` a bad entry is null.
    arrays: "TypedRows | None" = None
