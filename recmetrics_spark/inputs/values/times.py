"""SQL that reads times from text and from numbers. `value` and `text` are SQL too."""

import re
from dataclasses import dataclass

from recmetrics_spark.sql import literal

MICROS = 1_000_000
SECOND, MINUTE, DAY = MICROS, 60 * MICROS, 86_400 * MICROS
# As seconds this is the year 5138, as milliseconds 1973.
LATEST_EPOCH_SECOND = "1e11"
# Only nanoseconds are this large, which is how Parquet from pandas arrives.
EARLIEST_EPOCH_NANOSECOND = "1e17"
COMPACT_DATE = "(19|20)[0-9]{2}(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])"
_COMPACT_FORMATS = {8: "yyyyMMdd", 10: "yyyyMMddHH", 12: "yyyyMMddHHmm", 14: "yyyyMMddHHmmss"}
_YEAR_1971 = 365 * 86_400 * MICROS
_MICROS_PER = {"ms": "* 1000", "us": "", "ns": "/ 1000"}
_DATE = "[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}"
_CLOCK = "[T ]+[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
# The zone names that have one usual meaning. Java would take BST for Bangladesh, and PST in July for PDT.
_ZONES = {
    "+00:00": "UTC GMT WET",
    "+01:00": "CET WEST",
    "+02:00": "CEST EET SAST",
    "+03:00": "EEST MSK",
    "+08:00": "HKT SGT AWST",
    "+09:00": "JST KST",
    "+10:00": "AEST",
    "+11:00": "AEDT",
    "+12:00": "NZST",
    "+13:00": "NZDT",
    "-03:00": "BRT",
    "-04:00": "EDT",
    "-05:00": "EST",
    "-06:00": "MDT",
    "-07:00": "MST PDT",
    "-08:00": "PST",
    "-10:00": "HST",
}
_OFFSETS = {name: offset for offset, names in _ZONES.items() for name in names.split()}
# Finds the name of any other zone, in Python and in Spark.
UNCLEAR_ZONE = f"(?<=[0-9 ])(?!(?:{'|'.join(_OFFSETS)})(?: |$))[A-Z]{{2,4}}T(?= |$)"


def compact_format(digits: str) -> str | None:
    """The `time_format` of a date that is written as a number, such as 20260301."""
    is_date = re.fullmatch(f"{COMPACT_DATE}(([01][0-9]|2[0-3])([0-5][0-9]){{0,2}})?", digits)
    return _COMPACT_FORMATS[len(digits)] if is_date else None


def from_epoch(value: str) -> str:
    """Microseconds, from seconds or nanoseconds. Spark's `round` would print and parse each number."""
    epoch = f"try_cast({value} as double)"
    return (
        f"case when abs({epoch}) < {LATEST_EPOCH_SECOND} then bigint(rint({epoch} * {MICROS})) "
        f"when {epoch} >= {EARLIEST_EPOCH_NANOSECOND} then try_cast({value} as bigint) div 1000 end"
    )


def from_iso(text: str, zone: str) -> str:
    """A timestamp, from text that has the year first. `zone` is for text with none: "Z", or "" for the session's."""
    dashed = f"regexp_replace({text}, '^([0-9]+)/([0-9]+)/', '$1-$2-')"
    with_seconds = f"regexp_replace({dashed}, '^([^:]+:[0-9]{{2}})( *[-+A-Z])', '$1:00$2')"
    offsets = ", ".join(f"'{part}'" for pair in _OFFSETS.items() for part in pair)
    offset = f"try_element_at(map({offsets}), regexp_extract({text}, '[A-Z]+$', 0))"
    zoned = (
        f"case when {text} rlike '^{_DATE}$' then {dashed} || ' 00:00:00{zone}' "
        f"when {text} rlike '^{_DATE}{_CLOCK} *[A-Z]{{3,5}}$' "
        f"then regexp_replace({with_seconds}, ' *[A-Z]+$', '') || {offset} "
        f"when {text} rlike '^{_DATE}{_CLOCK} *[-+A-Z]' then {with_seconds} "
        f"when {text} rlike '^{_DATE}[T ]+[0-9]{{1,2}}:[0-9]{{2}}$' then {dashed} || ':00{zone}' "
        f"when {text} rlike '^{_DATE}{_CLOCK}$' then {dashed} || '{zone}' end"
    )
    return f"try_cast({zoned} as timestamp)"


@dataclass(frozen=True)
class TimeSpelling:
    """A source's `time_format` and `epoch_unit`."""

    format: str | None = None
    unit: str = "s"

    @property
    def letters(self) -> set[str]:
        return set(re.sub("'[^']*'", "", self.format or ""))

    def from_text(self, text: str, in_utc: bool) -> str:
        """A timestamp. Text with no zone is in UTC, or else in the session's zone."""
        iso = from_iso(text, zone="Z" if in_utc else "")
        if not self.format:
            return iso
        pattern, zoned = self.format, text
        if in_utc and not self.letters & set("VzOXxZ"):
            pattern, zoned = f"{pattern} X", f"{text} || ' Z'"
        time = f"try_to_timestamp({zoned}, {literal(pattern)})"
        if "z" in self.letters:
            time = f"if({text} rlike '{UNCLEAR_ZONE}', null, {time})"
        # Beside yyyy-dd-MM, an ISO date would be a misreading.
        return time if re.match("y+[-/]d", pattern) else f"coalesce({time}, {iso})"

    def on_calendar(self, text: str, may_be_written: bool) -> str:
        """A timestamp for users' SQL, where one with no zone meets the SQL's own times as written."""
        compact = f"if({text} rlike '^{COMPACT_DATE}$', try_to_timestamp({text}, 'yyyyMMdd'), null)"
        micros = self.from_number(text)
        # On a calendar, 1970 is a mistake of scale.
        epoch = f"timestamp_micros(if({micros} between 1 and {_YEAR_1971}, null, {micros}))"
        written = [self.from_text(text, in_utc=False)] if may_be_written or self.format else []
        return f"coalesce({', '.join([*written, compact, epoch])})"

    def from_number(self, value: str) -> str:
        """Microseconds."""
        if self.unit == "s":
            return from_epoch(value)
        forms = (f"string({value})", f"try_cast(string({value}) as double)")  # Sail reads an exponent only as a double
        number = ", ".join(f"try_cast({form} as decimal(25, 3))" for form in forms)
        return f"try_cast(coalesce({number}) {_MICROS_PER[self.unit]} as bigint)"


USUAL_SPELLING = TimeSpelling()
