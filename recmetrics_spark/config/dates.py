"""Run dates, and the placeholders such as `{date-7}` that they fill."""

import datetime
import re
from collections.abc import Collection

from recmetrics_spark import limits
from recmetrics_spark.errors import ConfigError, quoted

_DAY = r" *date *(?:([+-] *[0-9]{1,4}) *)?"
_PLACEHOLDER = re.compile(rf"\{{{_DAY}(\.\.{_DAY})?(?::([^{{}}]+))?\}}", re.IGNORECASE)
_ANY_PLACEHOLDER = re.compile(r"\{ *date\b[^{}]*\}", re.IGNORECASE)
_MOST_SPANS_NAMED = 12


def parse_date(value: str | datetime.date) -> datetime.date:
    if isinstance(value, datetime.date):
        return datetime.date(value.year, value.month, value.day)
    try:
        return datetime.datetime.strptime(str(value).strip(), "%Y-%m-%d").date()
    except ValueError:
        raise ConfigError(f"date: {quoted([value])} is not a date. Write YYYY-MM-DD.") from None


def today() -> datetime.date:
    return datetime.datetime.now(datetime.timezone.utc).date()


def days_between(first: datetime.date, last: datetime.date) -> list[datetime.date]:
    count = (last - first).days + 1
    if count < 1:
        raise ConfigError(f"the dates {first} to {last} run backwards. Put the earlier one first.")
    if count > limits.DAYS:
        raise ConfigError(f"{first} to {last} is more than the limit of {limits.DAYS:,} days.")
    return [first + datetime.timedelta(days=day) for day in range(count)]


def has_placeholder(text: str) -> bool:
    return bool(_ANY_PLACEHOLDER.search(text))


def check_placeholders(text: str, ranges: int = 0) -> str:
    found = _ANY_PLACEHOLDER.findall(text)
    if unknown := [placeholder for placeholder in found if not _PLACEHOLDER.fullmatch(placeholder)]:
        raise ConfigError(
            f"{unknown[0]} is no placeholder. Write {{date}}, {{date-7}}, {{date+1}}, {{date-7..date}} "
            "or {date:%Y/%m/%d}."
        )
    if sum(".." in placeholder for placeholder in found) > ranges:
        raise ConfigError("a range of dates may stand once in a `path`. In SQL, use `between`.")
    fill(text, today())
    return text


def fill(text: str, date: datetime.date) -> list[str]:
    """The text with its dates filled in: once, or once for each day of a range."""
    found = _PLACEHOLDER.search(text)
    if not found:
        return [text]
    first, is_range, last, pattern = found.groups()
    start, end = (date + datetime.timedelta(int((days or "0").replace(" ", ""))) for days in (first, last))
    days = days_between(start, end) if is_range else [start]
    spelt = dict.fromkeys(day.strftime(pattern or "%Y-%m-%d") for day in days)
    return [text[: found.start()] + day + rest for day in spelt for rest in fill(text[found.end() :], date)]


def days_ahead(text: str) -> int:
    """How far past its date the text's placeholders reach."""
    offsets = [found[3] if found[2] else found[1] for found in _PLACEHOLDER.finditer(text)]
    return max((int((days or "0").replace(" ", "")) for days in offsets), default=0)


def spans(dates: Collection[datetime.date]) -> str:
    """As in "2026-03-01, 2026-03-04 to 2026-03-09". Two dates in a row are both named."""
    runs: list[list[datetime.date]] = []
    for date in sorted(dates):
        if runs and (date - runs[-1][-1]).days == 1:
            runs[-1].append(date)
        else:
            runs.append([date])
    named = [f"{run[0]} to {run[-1]}" if run[2:] else ", ".join(map(str, run)) for run in runs[:_MOST_SPANS_NAMED]]
    more = sum(map(len, runs[_MOST_SPANS_NAMED:]))
    return ", ".join(named) + (f" and {more:,} more dates" if more else "")


def those(dates: Collection[datetime.date]) -> str:
    return "those dates" if len(dates) > 1 else "that date"
