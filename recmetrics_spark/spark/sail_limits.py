"""What a config may ask of Sail. It is refused the rest, on which Sail is not known to agree with Spark."""

from collections.abc import Iterable

from recmetrics_spark.config.job import JobConfig
from recmetrics_spark.config.options import Options
from recmetrics_spark.errors import quoted
from recmetrics_spark.spark.sail import refusal

# tests/spark/test_sail.py runs each on both engines.
FUNCTIONS = frozenset(
    """
    abs array array_contains array_size avg bigint cast ceil coalesce concat concat_ws contains count count_if
    date date_add date_sub datediff double element_at endswith exp explode floor get greatest hour if ifnull inline int
    isnan least length ln log10 log1p log2 lower max max_by min min_by month nullif nvl posexplode pow power replace
    round size split sqrt startswith substr substring sum timestamp to_date trim try_cast upper year
    """.split()  # noqa: SIM905
)
# A bracket may follow these too.
_KEYWORDS = frozenset(
    ["and", "as", "between", "case", "distinct", "else", "filter", "in", "not", "or", "then", "when", "where"]
)


def check_job(config: JobConfig) -> None:
    """Once its dates are filled in."""
    sources = [source for _, source in config.inputs.sources()]
    _check_sql(sql for source in sources for sql in (*source.select, source.filter))
    _check_sql(config.experiment.sql if config.experiment else [])
    check_options(config.evaluate)


def check_options(options: Options) -> None:
    relevance = options.relevance.expression if options.relevance else None
    _check_sql([relevance, options.popularity_filter, *(each.sql for each in options.custom_metrics.values())])


def _check_sql(expressions: Iterable[str | None]) -> None:
    for sql in filter(None, expressions):
        from recmetrics_spark.sql.parsing import scan  # sqlglot is slow to import

        if "\\" in sql:
            raise refusal(f"Sail's patterns and escapes differ from Spark's, and {quoted([sql])} has a backslash")
        if others := sorted({call.name for call in scan(sql).calls} - FUNCTIONS - _KEYWORDS):
            raise refusal(f"Sail is not known to agree with Spark on {others[0]}(), in {quoted([sql])}")
