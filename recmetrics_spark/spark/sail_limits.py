"""What a config may ask of Sail. It is refused the rest, on which Sail is not known to agree with Spark."""

import re
from collections.abc import Iterable

from pyspark.sql import types as T

from recmetrics_spark.config.job import JobConfig
from recmetrics_spark.config.options import Options
from recmetrics_spark.errors import quoted
from recmetrics_spark.spark.sail import refusal

# tests/sail runs each on both engines. Of the others, round, isnan, split and array_contains are known to differ.
FUNCTIONS = frozenset(
    """
    abs array array_size avg bigint cast ceil coalesce concat concat_ws contains count count_if date date_add date_sub
    datediff day double element_at endswith exp explode floor get greatest hour if ifnull inline int least length ln
    log10 log1p log2 lower max max_by min min_by month nullif nvl posexplode pow power replace size sqrt startswith
    string substr substring sum timestamp to_date trim try_cast upper year
    """.split()  # noqa: SIM905
)
# A bracket may follow these too.
_KEYWORDS = frozenset("and as between case distinct else filter in not or then when where".split())  # noqa: SIM905
_TEXT = re.compile("'[^']*'|\"[^\"]*\"")
_DECIMAL = r"(?<![\w.])(\d+\.\d*|\.\d+)(?![\ded])"
# Patterns for SQL whose texts are emptied, each with what Sail would do.
_DIFFERENCES = {
    "'{4}": "drops a doubled quote",
    r"(\)|\bend)\s*(\.[a-z_`]|\[\s*')": "may give a field of a struct that SQL made null",
    r"\bas\s+(dec|decimal|numeric)\b": "rounds decimals otherwise than Spark",
    f"(?s)^(?=.*/).*{_DECIMAL}": "cuts off digits when it divides decimals, unless you write 2.5 as 2.5e0",
}


def check_job(config: JobConfig) -> None:
    """Once its dates are filled in."""
    sources = [source for _, source in config.inputs.sources()]
    _check_sql(sql for source in sources for sql in (*source.select, source.filter))
    _check_sql(config.experiment.sql if config.experiment else [])
    check_options(config.evaluate)


def check_options(options: Options) -> None:
    relevance = options.relevance.expression if options.relevance else None
    custom = [sql for each in options.custom_metrics.values() for sql in (each.sql, each.per)]
    _check_sql([relevance, options.popularity_filter, *custom])


def check_as_text(column: str, kind: T.DataType) -> None:
    """For a column that users' SQL reads as text."""
    if isinstance(kind, T.FloatType | T.DoubleType | T.TimestampType | T.TimestampNTZType):
        raise refusal(f"SQL reads `{column}` as text, and Sail spells a {kind.simpleString()} otherwise than Spark")


def _check_sql(expressions: Iterable[str | None]) -> None:
    for sql in filter(None, expressions):
        from recmetrics_spark.sql.parsing import scan  # sqlglot is slow to import

        if "\\" in sql:
            raise refusal(f"Sail's patterns and escapes differ from Spark's, and {quoted([sql])} has a backslash")
        for pattern, difference in _DIFFERENCES.items():
            if re.search(pattern, _TEXT.sub("''", sql.lower())):
                raise refusal(f"in {quoted([sql])}, Sail {difference}")
        if others := sorted({call.name for call in scan(sql).calls} - FUNCTIONS - _KEYWORDS):
            raise refusal(f"Sail is not known to agree with Spark on {others[0]}(), in {quoted([sql])}")
