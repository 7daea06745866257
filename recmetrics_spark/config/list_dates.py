"""Whether a run reads the lists of several dates, as far as its config shows. Such runs overlap, and do not add up."""

import datetime
import math
import re
from collections.abc import Sequence

from recmetrics_spark.config import dates
from recmetrics_spark.config.sources import Source

_DAY = datetime.timedelta(days=1)
_PLACEHOLDER = re.compile(r"\{ *date *([+-] *[0-9]+)?[^{}]*\}", re.IGNORECASE)
_WRITTEN_DATE = re.compile(r".*(20[0-9]{2}-[01][0-9]-[0-3][0-9])")


def reads_several_dates(sources: Sequence[Source], date: datetime.date) -> bool:
    """`sources` are those of one input, before dates are filled in."""
    by_model: dict[str | None, list[str]] = {}
    for source in sources:
        days = _days_in_filter(source.filter or "")
        if days is not None and days <= 1:
            continue
        if days and not any(map(dates.has_placeholder, [*source.path, source.table or ""])):
            return True
        by_model.setdefault(getattr(source, "model", None), []).extend(source.path or [source.table or ""])
    return any(_span_dates(places, date) for places in by_model.values())


def _span_dates(places: list[str], date: datetime.date) -> bool:
    dated = list(filter(dates.has_placeholder, places))
    before, today, after = ({each for text in dated for each in dates.fill(text, date + n * _DAY)} for n in (-1, 0, 1))
    # A scheduler may write each night's dates into the paths.
    written = {found[1] for text in places if text not in dated and (found := _WRITTEN_DATE.match(text))}
    return bool(today & (before | after)) or len(written) > 1


def _days_in_filter(condition: str) -> float | None:
    """None if the filter does not choose by date."""
    if not dates.has_placeholder(condition):
        return None
    from recmetrics_spark.sql.day_ranges import day_range  # sqlglot is slow to import

    first, last = day_range(_PLACEHOLDER.sub(_marked, condition))
    return None if (first, last) == (-math.inf, math.inf) else last - first + 1


def _marked(placeholder: re.Match[str]) -> str:
    return f"run_day_{(placeholder[1] or '0').replace(' ', '').replace('+', '').replace('-', 'minus_')}"
