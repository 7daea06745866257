"""CSV and its kin. Every column is read as text, so that an id keeps its zeros and its digits."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from pyspark.sql import Column
from pyspark.sql import functions as F

from recmetrics_spark.errors import InputError, quoted
from recmetrics_spark.inputs.layout import MALFORMED
from recmetrics_spark.inputs.readers import paths
from recmetrics_spark.inputs.readers.listing import Listing, texts
from recmetrics_spark.inputs.readers.parts import Part, united
from recmetrics_spark.inputs.readers.reading import Parsed
from recmetrics_spark.inputs.readers.scan import SKIPPED, UNDECODED, Scan, in_order, scan
from recmetrics_spark.names import identifier, name_key

_SEPARATORS = (",", ";", "\t", "|")
_USUAL_COLUMNS = ("user_id", "item_id", "items", "session_id")
_HANDLED_HERE = ("header", "sep", "delimiter", "inferschema", "enforceschema")
_SHAPE_LINES = 100
_MOST_HEADERS = 10
_HEADER = "_recmetrics_header"


@dataclass(frozen=True)
class _Shape:
    separator: str
    names: list[str]
    header: list[str] | None
    titles: list[list[str]]


def read_delimited(listing: Listing) -> Parsed:
    """Parts with one header are parsed together, once. Those that turn out to have another are read after them."""
    shape = _shape_of(listing)
    columns = set(map(name_key, shape.names))
    is_unpruned = bool(columns & set(map(name_key, listing.partitions)))  # the file's column hides the folder's
    if is_unpruned:
        listing = listing.unpruned or listing
    parts: list[Part] = []
    filled, warnings = [], []
    while True:
        found = _scan(listing, shape)
        others = set(found.files) - set(found.having("headers")) if shape.header else set()
        own = [file for file in listing.files if file not in others]
        warnings += _rows_above_header(shape, listing)
        if others:
            listing = listing.only(others)
            shape = _shape_of(listing)
            is_header = not listing.reading.source.names and columns & set(map(name_key, shape.names))
            if not is_header or not own or len(parts) >= _MOST_HEADERS:
                raise InputError(
                    f"{listing.reading.where}: the header of {paths.named(listing.files)} differs from the other "
                    "parts' or is missing. Give all parts the same header."
                )
            found = found.only(own)
        parsed = found.checked()
        parts.append(Part([*found.files], parsed.rows.drop(_HEADER)))
        filled += found.having("rows")
        warnings += parsed.warnings
        if not others:
            whole = united(parts, listing.reading)
            return Parsed(whole.rows, [*warnings, *whole.warnings], filled, is_unpruned)


def _rows_above_header(shape: _Shape, listing: Listing) -> list[str]:
    rows = [line for line in shape.titles if len(line) == len(shape.names) > 1 and all(map(str.strip, line))]
    if not rows:
        return []
    return [
        f"{len(rows)} lines above the header of {paths.named(listing.reading.source.path)} are not read, though "
        f"they look like rows, such as {quoted([shape.separator.join(rows[0])])}. Move the header to the top."
    ]


def _scan(listing: Listing, shape: _Shape) -> Scan:
    # Quoted line breaks need a reader that cannot split a file, so it is used only when lines break.
    is_multiline = listing.is_wide or _has_quoted_breaks(listing.head_text, shape)
    found = _scan_as(listing, shape, escape='"', multiline=str(is_multiline))
    for sign, dialect in [("open_quotes", {"escape": '"', "multiline": "true"}), ("backslashes", {"escape": "\\"})]:
        if _malformed(found) and found.total(sign) and not (is_multiline and "multiline" in dialect):
            other = _scan_as(listing, shape, **dialect)
            found = found if _malformed(other) else other
    return found


def _malformed(found: Scan) -> bool:
    """Parts with another header do not count, as they are read again."""
    return bool(set(found.having("malformed")) & set(found.having("headers") or found.files))


def _scan_as(listing: Listing, shape: _Shape, **dialect: str) -> Scan:
    cells = [f"_recmetrics_{number}" for number in range(len(shape.names))]
    options = {
        "sep": shape.separator,
        "columnnameofcorruptrecord": MALFORMED,
        "ignoreleadingwhitespace": "true",
        "ignoretrailingwhitespace": "true",
        **dialect,
        **{key: value for key, value in listing.options.items() if key not in _HANDLED_HERE},
    }
    rows = in_order(listing.load("csv", texts([*cells, MALFORMED]), options))
    text, bad = F.concat_ws("", *cells), F.col(MALFORMED)

    def is_line(line: list[str]) -> Column:
        key = name_key("".join(line[: len(cells)]))
        letters = ["^", *map(re.escape, key), "$"]
        start = text.rlike("(?iu)" + r"[\s_\-\ufeff]*+".join(letters[:12]))  # spares most rows the full test
        return start & (F.lower(F.regexp_replace(text, r"[\s_\-\ufeff]", "")) == key)

    # Headers are read as rows, so that each part's is checked, wherever in the file it stands.
    is_header = is_line(shape.header or shape.names)
    is_skipped = is_header
    for title in shape.titles:
        is_skipped |= is_line(title)
    own = {name_key(name) for name in shape.names}
    others = [identifier(name) for name in rows.columns if name not in cells and name_key(name) not in own]
    rows = rows.where((text != "") | bad.rlike(r"[\p{L}\p{N}]")).select(
        *(F.col(cell).alias(name) for cell, name in zip(cells, shape.names, strict=True)),
        *others,
        is_skipped.alias(SKIPPED),
        (is_header & bad.isNull()).alias(_HEADER),
        text.contains("\ufffd").alias(UNDECODED),
    )
    return scan(
        rows,
        listing,
        headers=F.col(_HEADER),
        open_quotes=F.regexp_count(bad, F.lit('"')) % 2 == 1,
        backslashes=bad.contains('\\"'),
    )


def _has_quoted_breaks(text: str, shape: _Shape) -> bool:
    if len(shape.separator) == 1:
        with suppress(csv.Error):
            rows = csv.reader(io.StringIO(text, newline=None), delimiter=shape.separator, strict=True)
            return any(len(row) == len(shape.names) and "\n" in "".join(row) for row in rows)
    return False


def _shape_of(listing: Listing) -> _Shape:
    options, source, where = listing.options, listing.reading.source, listing.reading.where
    given = options.get("sep") or options.get("delimiter")
    separators = [given.replace("\\t", "\t")] if given else _SEPARATORS
    splits = {separator: _split(listing, separator) for separator in separators}
    if not any(splits.values()):
        raise listing.no_rows()
    has_header = options.get("header", str(source.names is None)).lower() == "true"
    known = {name_key(name) for name in (*_USUAL_COLUMNS, *source.columns.values())} if has_header else set()

    def header_place(lines: list[list[str]]) -> int | None:
        return next((place for place, line in enumerate(lines) if known & set(map(name_key, line))), None)

    def fit(separator: str) -> tuple[bool, bool, int]:
        lines = splits[separator] or [[]]
        width = len(lines[header_place(lines) or 0])
        return width == len(source.names or []), header_place(lines) is not None, width

    separator = max(splits, key=fit)
    lines = splits[separator]
    place = header_place(lines) or 0
    first = lines[place]
    names = source.names or [(has_header and cell.strip()) or f"_c{number}" for number, cell in enumerate(first)]
    if len(names) != len(first):
        raise InputError(
            f"{where}: `names` has {len(names)} entries, but the first line has {len(first)}: "
            f"{quoted([separator.join(first)])}. Check `names` and `options: {{sep: ...}}`."
        )
    is_lone_cell = len(first) == 1 and any(len(others[-1]) > 1 for others in splits.values())
    if has_header and header_place(lines) is None and is_lone_cell:
        raise InputError(
            f"{where} starts with {quoted(first)}, which looks like a title above the header. Name a "
            "column of the header in `columns`, or skip the line with `options: {comment: ITS_FIRST_LETTER}`."
        )
    lowered = [name.lower() for name in names]
    if twice := [name for name in names if lowered.count(name.lower()) > 1]:
        raise InputError(
            f"{where}: the first line has {quoted(twice[:1])} twice. Give each column its own name in "
            "`names`, with `options: {header: true}` if that line is a header."
        )
    return _Shape(separator, names, first if has_header else None, lines[:place])


def _split(listing: Listing, separator: str) -> list[list[str]]:
    comment = listing.options.get("comment")
    lines = [line[:100_000] for line in islice(io.StringIO(listing.head_text, newline=None), _SHAPE_LINES)]
    lines = [line.replace(separator, "\x1f") for line in lines if not (comment and line.startswith(comment))]
    # Line by line, so that a stray quote cannot swallow the rest.
    parsed = (next(csv.reader([line], delimiter="\x1f", skipinitialspace=True), []) for line in lines)
    return [[cell.replace("\x1f", separator) for cell in cells] for cells in parsed if "".join(cells).strip()]
