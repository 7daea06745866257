"""Users' SQL: the columns it mentions and how it uses them. It is spliced, never rewritten, so Spark judges it.

Also the few helpers with which we write our own.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from recmetrics_spark.errors import ConfigError

# sqlglot's widest dialect of Spark.
DIALECT = "databricks"

Span = tuple[int, int]
# What the SQL around a column takes it for.
Use = Literal[
    "raw",  # nothing may change, not even NaN
    "text",
    "number",
    "exact",  # a number that must keep every digit
    "whole",  # an integer
    "truth",
    "time",
    "day",  # a time, for which an ISO date in text would serve
    "date",  # a time that is compared with dates in quotes
    # These fit every type.
    "order",  # it is sorted
    "presence",  # it is null or not
    "any",
]


class UnknownSyntax(ConfigError):
    """sqlglot cannot parse it. That is a mistake, or else syntax that is newer than sqlglot."""


@dataclass(frozen=True)
class Reference:
    """One mention of a column. `parts` is ("catalog", "price") for catalog.price."""

    parts: tuple[str, ...]
    span: Span
    use: Use
    # Whether the SQL expects values that cannot be read, as try_cast does.
    is_lenient: bool
    # The other columns that it is compared or merged with.
    peers: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Call:
    name: str
    span: Span
    # That of a `filter (where ...)` after it.
    condition: Span | None = None
    # Where the value starts, in a call such as count(distinct value).
    distinct_value: int | None = None


@dataclass(frozen=True)
class Expression:
    sql: str
    references: list[Reference]
    calls: list[Call]
    texts: list[str]
    divisors: list[Span]

    def spliced(self, replacements: Mapping[Span, str]) -> str:
        """The SQL with each span replaced. The spans must not overlap; an empty one inserts."""
        sql = self.sql
        for (start, end), replacement in sorted(replacements.items(), reverse=True):
            sql = sql[:start] + replacement + sql[end:]
        return sql


def parsed(sql: str, what: str, result: Use = "number", judge: Callable[[str], bool] | None = None) -> Expression:
    """`what` names the SQL in a ConfigError, and `result` is what its value is taken for.

    `judge` says whether Spark parses what sqlglot cannot. If so, some references may be mere words.
    """
    from recmetrics_spark.sql.parsing import parse, scan  # sqlglot is slow to import

    try:
        return parse(sql, what, result)
    except UnknownSyntax:
        if judge and judge(sql):
            return scan(sql)
        raise


def literal(text: str) -> str:
    """Text as SQL. What quotes and backslashes mean there depends on settings, so they go in as bytes."""
    return f"string(x'{text.encode().hex()}')" if set(text) & set("'\\$") else f"'{text}'"
