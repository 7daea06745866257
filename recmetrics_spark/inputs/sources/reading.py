"""Reads configured sources into frames. What several of them share is read once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from recmetrics_spark.config.options import Options
from recmetrics_spark.config.secrets import without_credentials
from recmetrics_spark.config.sources import Inputs, Source
from recmetrics_spark.errors import MissingLogs
from recmetrics_spark.inputs.layout import Frames
from recmetrics_spark.inputs.readers import for_sail, paths
from recmetrics_spark.inputs.readers.columnar import read_columnar
from recmetrics_spark.inputs.readers.delimited import read_delimited
from recmetrics_spark.inputs.readers.formats import FILE_FORMATS, format_of
from recmetrics_spark.inputs.readers.json_files import read_json
from recmetrics_spark.inputs.readers.lakehouse import is_delta_folder
from recmetrics_spark.inputs.readers.listing import FILE, Listing, list_files
from recmetrics_spark.inputs.readers.parts import Part, united
from recmetrics_spark.inputs.readers.personalize import read_personalize
from recmetrics_spark.inputs.readers.pruning import pruned
from recmetrics_spark.inputs.readers.reading import Parsed, Reading, used_names
from recmetrics_spark.inputs.readers.trec import read_trec
from recmetrics_spark.inputs.sources.objects import order_warnings, with_plain_items
from recmetrics_spark.inputs.sources.shaping import shaped, untyped
from recmetrics_spark.inputs.values.identity import CARRIED
from recmetrics_spark.spark import sail
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.failures import explained

SAMPLED_FILES = 8
_PLACE_KEYS = {"path", "table", "format", "options", "names", "model"}


def read_inputs(
    spark: SparkSession, inputs: Inputs, options: Options, cache: Cache, more_sql: Sequence[str] = ()
) -> Frames:
    """Sources that give the same rows and columns give the very same DataFrame. Dates are filled in."""
    used: dict[Hashable, frozenset[str]] = {}
    for name, source in inputs.sources():
        used[_place(source)] = used.get(_place(source), frozenset()) | used_names(name, source, options, more_sql)
    reader = SourceReader()
    plain: dict[int, DataFrame] = {}
    parts, warnings = [], []
    others: dict[str, Any] = {}
    places: dict[str, list[str]] = {}
    for name, source in inputs.sources():
        reading = Reading(spark, name, source, cache, used[_place(source)])
        read = reader.read(reading)
        places[name] = [*places.get(name, []), *read.places]
        if id(read) not in plain:
            with explained(reading.where):
                plain[id(read)] = with_plain_items(read.rows, source.columns, name)
                is_lists = name == "recommendations"
                doubts = order_warnings(read.rows, name, read.prints_objects) if is_lists else []
            warnings += [(name, _place(source), text) for text in (*read.warnings, *doubts)]
        if name == "recommendations":
            parts.append((getattr(source, "model", None), plain[id(read)]))
        else:
            others[name] = plain[id(read)]
    once = {(place, text): f"{name}: {text}" for name, place, text in reversed(warnings)}
    return Frames(parts, **others, places=places, warnings=tuple(reversed(once.values())))


def read_source(spark: SparkSession, source: Source, input_name: str, cache: Cache) -> Parsed:
    """One source, all of whose columns matter unless its `select` picks some."""
    picks = source.select and not any("*" in expression for expression in source.select)
    used = used_names(input_name, source, None) if picks else None
    read = SourceReader().read(Reading(spark, input_name, source, cache, used))
    return replace(read, rows=read.rows.drop(*CARRIED))


@dataclass
class SourceReader:
    """Lists, parses and shapes. Each step's result serves every later source that asks the same."""

    _listings: dict[Hashable, Listing] = field(default_factory=dict)
    _parsed: dict[Hashable, Parsed] = field(default_factory=dict)
    _shaped: dict[Hashable, Parsed] = field(default_factory=dict)

    def read(self, reading: Reading) -> Parsed:
        source = reading.source
        with explained(reading.where):
            loaded, row_filter = self._load(reading)
            key = loaded, source.model_dump_json(exclude=_PLACE_KEYS, exclude_defaults=True)
            if key not in self._shaped:
                parsed = self._parsed[loaded]
                rest = source if parsed.is_unpruned else source.model_copy(update={"filter": row_filter})
                rows, warnings = shaped(parsed.rows.drop(FILE), replace(reading, source=rest))
                self._shaped[key] = replace(parsed, rows=rows, warnings=[*parsed.warnings, *warnings])
        return self._shaped[key]

    def _load(self, reading: Reading) -> tuple[Hashable, str | None]:
        """Parses the source unless that is done. Returns its key, and the filter that is left for rows."""
        source = reading.source
        options = frozenset((key.lower(), value) for key, value in source.options.items())
        place = _place(source), options
        format = source.format
        if sail.is_running():
            format = for_sail.table_format(reading)
        elif not source.table and not format and place not in self._listings:
            format = "delta" if is_delta_folder(reading, source.path[0]) else None
        if source.table or format not in (None, *FILE_FORMATS):
            key: Hashable = place, None if source.table else format
            if key not in self._parsed:
                self._parsed[key] = replace(_read_table(reading, format), places=source.path or [source.table or ""])
            return key, source.filter
        if place not in self._listings:
            self._listings[place] = (for_sail.list_files if sail.is_running() else list_files)(reading)
        listing = self._listings[place]
        listing, row_filter = pruned(listing if listing.reading is reading else replace(listing, reading=reading))
        if reading.most_rows:
            listing = replace(listing.only(paths.spread(listing.files, SAMPLED_FILES)), by_path={}, unpruned=None)
        format = format_of(listing)
        is_run = format == "trec" and reading.input == "recommendations"
        key = tuple(listing.files), tuple(listing.partitions), options, format, is_run, tuple(source.names or ())
        if key not in self._parsed:
            self._parsed[key] = _read_files(listing, format, is_run)
        return key, row_filter


def _place(source: Source) -> Hashable:
    return source.table or tuple(path.rstrip("/") for path in source.path)


def _read_table(reading: Reading, format: str | None) -> Parsed:
    source = reading.source
    reader = reading.spark.read.options(**source.options)
    if source.table:
        return Parsed(reader.table(source.table))
    # Delta, like most connectors, takes one path at a time.
    load = partial(for_sail.read_table, reading) if sail.is_running() else reader.load
    parts = [Part([path], load(path, format)) for path in source.path]
    if parts[1:] and (empty := next((part.files for part in parts if part.rows.isEmpty()), None)):
        raise _empty_night(reading, empty[0])
    return united(parts, reading)


def _read_files(listing: Listing, format: str, is_run: bool) -> Parsed:
    if isinstance(listing, for_sail.SailListing):
        for_sail.check_format(format, listing.reading)
    if format == "csv":
        parsed = read_delimited(listing)
    elif format == "json":
        parsed = listing.read_json() if isinstance(listing, for_sail.SailListing) else read_json(listing)
    elif format == "personalize":
        parsed = read_personalize(listing)
    elif format == "trec":
        parsed = read_trec(listing, is_run)
    else:
        parsed = read_columnar(listing, format)
    _refuse_empty_nights(listing, parsed)
    rows = untyped(parsed.rows, parsed.rows.columns if format in ("csv", "trec") else listing.partitions)
    return replace(
        parsed,
        rows=rows,
        places=listing.files,
        warnings=[*listing.warnings, *parsed.warnings],
        prints_objects=format in ("csv", "json") and "[{" in listing.head_text,
    )


def _refuse_empty_nights(listing: Listing, parsed: Parsed) -> None:
    """The engine would notice only a source that has no rows at all."""
    filled = parsed.filled
    if filled is None:
        if len(listing.by_path) < 2:
            return
        filled = list(listing.named(row[FILE] for row in parsed.rows.select(FILE).distinct().collect()))
    if not filled:
        raise listing.no_rows()
    chosen, with_rows = set(listing.files), set(filled)
    for path, files in listing.by_path.items():
        if chosen.intersection(files) and not with_rows.intersection(files):
            raise _empty_night(listing.reading, path)


def _empty_night(reading: Reading, path: str) -> MissingLogs:
    return MissingLogs(without_credentials(f"{reading.input}: {path} has no rows. Check that night's logs."))
