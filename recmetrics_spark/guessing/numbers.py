"""Decimal commas."""

from recmetrics_spark.config.kinds import role_of
from recmetrics_spark.errors import quoted
from recmetrics_spark.guessing.draft import Guess
from recmetrics_spark.guessing.log import Log

_NUMBERS = ("position", "rank", "score", "relevance", "click", "rating")


def guess_decimal(log: Log) -> None:
    for column in (log.found[ours] for ours in _NUMBERS if ours in log.found):
        values = log.values(column)
        with_comma = values[values.str.fullmatch(r"[-+]?[0-9.]*,[0-9]+(?:[eE][-+]?[0-9]+)?")]
        if not with_comma.empty:
            may_be_thousands = bool(with_comma.str.fullmatch(r"-?[1-9][0-9]{0,2},[0-9]{3}").all())
            evidence = (
                f"{quoted([column])} has {quoted(with_comma[:1])}" + ", which may be thousands" * may_be_thousands
            )
            log.keys["decimal"] = Guess(",", evidence, not may_be_thousands)
            _guess_points(log)
            return


def _guess_points(log: Log) -> None:
    """Beside 0.95, 1.200 may be 1.2 or 1200, and the job would ask."""
    for column in log.rows.columns:
        if not isinstance(log.first(column), str) or role_of(column) == "text":
            continue
        values = log.rows[column].dropna().str.strip()
        is_grouped = values.str.fullmatch(r"[-+]?[1-9][0-9]{0,2}([.][0-9]{3})+")
        decimals = values[values.str.fullmatch(r"[-+]?[0-9]*[.][0-9]+") & ~is_grouped]
        if is_grouped.any() and not decimals.empty:
            kind = "number" if values.str.contains(",").any() else "text"
            evidence = (
                f"it has {quoted(decimals[:1])} and {quoted(values[is_grouped][:1])}. "
                "With `number` the latter is thousands; with `text` it stays as written"
            )
            log.types[column] = Guess(kind, evidence, is_sure=False)
