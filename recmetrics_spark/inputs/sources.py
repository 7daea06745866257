"""Reads configured sources into frames. What several of them share is read once."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from pyspark.sql import DataFrame, SparkSession

from recmetrics_spark.config.options import Options
from recmetrics_spark.config.secrets import without_credentials
from recmetrics_spark.config.sources import Inputs, Source
from recmetrics_spark.errors import InputError
from recmetrics_spark.inputs.layout import Frames
from recmetrics_spark.inputs.normalising import with_plain_items
from recmetrics_spark.inputs.readers import paths
from recmetrics_spark.inputs.readers.columnar import read_columnar
from recmetrics_spark.inputs.readers.delimited import read_delimited
from recmetrics_spark.inputs.readers.formats import FILE_FORMATS, format_of
from recmetrics_spark.inputs.readers.json_files import read_json
from recmetrics_spark.inputs.readers.lakehouse import is_delta_folder
from recmetrics_spark.inputs.readers.listing import FILE, Listing, list_files
from recmetrics_spark.inputs.readers.parts import Part, united
from recmetrics_spark.inputs.readers.personalize import read_personalize
from recmetrics_spark.inputs.readers.pruning import pruned
from recmetrics_spark.inputs.readers.reading import Reading, used_names
from recmetrics_spark.inputs.readers.scan import Parsed
from recmetrics_spark.inputs.readers.trec import read_trec
from recmetrics_spark.inputs.shaping import shaped
from recmetrics_spark.quality.findings import Findings
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.failures import explained

_SAMPLED_FILES = 8
_PLACE_KEYS = {"path", "table", "format", "options", "names", "model"}


def read_inputs(spark: SparkSession, inputs: Inputs, options: Options, cache: Cache) -> Frames:
    """Sources that give the same rows and columns give the very same DataFrame. Dates are filled in already."""
    used: dict[Hashable, frozenset[str]] = {}
    for name, source in inputs.sources():
        used[_place(source)] = used.get(_place(source), frozenset()) | used_names(name, source, options)
    reader, findings = SourceReader(), Findings()
    read = [
        (name, source, reader.read(Reading(spark, name, source, cache, findings, used[_place(source)])))
        for name, source in inputs.sources()
    ]
    distinct = {id(frame): (frame, source.columns, name) for name, source, frame in read}
    plain = {key: with_plain_items(*arguments) for key, arguments in distinct.items()}
    read = [(name, source, plain[id(frame)]) for name, source, frame in read]
    parts = [(getattr(source, "model", None), frame) for name, source, frame in read if name == "recommendations"]
    others = {name: frame for name, _, frame in read if name != "recommendations"}
    return Frames(parts, **others, warnings=tuple(findings.warnings))


def read_source(spark: SparkSession, source: Source, input_name: str, cache: Cache, findings: Findings) -> DataFrame:
    """One source, all of whose columns matter unless its `select` picks some."""
    picks = source.select and not any("*" in expression for expression in source.select)
    used = used_names(input_name, source, None) if picks else None
    return SourceReader().read(Reading(spark, input_name, source, cache, findings, used))


@dataclass
class SourceReader:
    _listings: dict[Hashable, Listing] = field(default_factory=dict)
    _parsed: dict[Hashable, Parsed] = field(default_factory=dict)
    _shaped: dict[Hashable, DataFrame] = field(default_factory=dict)

    def read(self, reading: Reading) -> DataFrame:
        source = reading.source
        with explained(reading.where):
            loaded = self._load(reading)
            key = loaded, source.model_dump_json(exclude=_PLACE_KEYS)
            if key not in self._shaped:
                parsed = self._parsed[loaded]
                rows = shaped(parsed.rows.drop(FILE), source, reading.where, reading.findings)
                is_known = parsed.filled is not None and not source.filter and not source.select
                if not parsed.filled if is_known else rows.isEmpty():
                    after = f" after `filter: {source.filter}`" if source.filter else ""
                    raise InputError(f"{reading.where} has no rows{after}. Check the path and the date.")
                self._shaped[key] = rows
        return self._shaped[key]

    def _load(self, reading: Reading) -> Hashable:
        """Parses the source unless that is done, and returns its key."""
        source = reading.source
        options = frozenset((key.lower(), value) for key, value in source.options.items())
        place = _place(source), options
        format = source.format
        if not source.table and not format and place not in self._listings:
            format = "delta" if is_delta_folder(reading, source.path[0]) else None
        if source.table or format not in (None, *FILE_FORMATS):
            key: Hashable = place, None if source.table else format
            if key not in self._parsed:
                self._parsed[key] = Parsed(_read_table(reading, format))
            return key
        if place not in self._listings:
            self._listings[place] = list_files(reading)
        listing = self._listings[place]
        listing = pruned(listing if listing.reading is reading else replace(listing, reading=reading))
        if reading.most_rows:
            listing = replace(listing.only(paths.spread(listing.files, _SAMPLED_FILES)), by_path={}, unpruned=None)
        format = format_of(listing)
        is_run = format == "trec" and reading.input == "recommendations"
        key = tuple(listing.files), tuple(listing.partitions), options, format, is_run, tuple(source.names or ())
        if key not in self._parsed:
            self._parsed[key] = _read_files(listing, format, is_run)
        return key


def _place(source: Source) -> Hashable:
    return source.table or tuple(path.rstrip("/") for path in source.path)


def _read_table(reading: Reading, format: str | None) -> DataFrame:
    source = reading.source
    reader = reading.spark.read.options(**source.options)
    if source.table:
        return reader.table(source.table)
    # Delta, like most connectors, takes one path at a time.
    parts = [Part([path], reader.load(path, format=format)) for path in source.path]
    if parts[1:] and (empty := next((part.files for part in parts if part.rows.isEmpty()), None)):
        raise _empty_night(reading, empty[0])
    return united(parts, reading)


def _read_files(listing: Listing, format: str, is_run: bool) -> Parsed:
    if format == "csv":
        parsed = read_delimited(listing)
    elif format == "json":
        parsed = read_json(listing)
    elif format == "personalize":
        parsed = read_personalize(listing)
    elif format == "trec":
        parsed = read_trec(listing, is_run)
    else:
        parsed = Parsed(read_columnar(listing, format))
    if len(listing.by_path) > 1:
        if parsed.filled is None:
            parsed = Parsed(parsed.rows, list(listing.by_file(parsed.rows.select(FILE).distinct().collect())))
        chosen, filled = set(listing.files), set(parsed.filled or ())
        for path, files in listing.by_path.items():
            if chosen.intersection(files) and not filled.intersection(files):
                raise _empty_night(listing.reading, path)
    return parsed


def _empty_night(reading: Reading, path: str) -> InputError:
    return InputError(without_credentials(f"{reading.input}: {path} has no rows. Check that night's logs."))
