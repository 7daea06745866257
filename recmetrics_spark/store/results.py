"""The results folder, and reading from it. `publishing` writes to it.

    <table>/run_date=DATE/part-*.parquet    what Spark, pandas and Athena read
    <table>/run_date=OLDEST/columns.parquet no rows, but the columns that later dates brought
    _sums/ and _catalog/run_date=DATE/      what periods and experiments add up
    reports/DATE/report.html                and reports/FIRST..LAST/ for a period
    reports/index.html
    _runs/DATE/RUN/manifest.json            written last: a run without one does not count
    _runs/DATE/RUN/clues.json.gz            figures that explain a later change; a run may lack them
    _runs/DATE/RUN/staged/                  the run's files, until they are moved to their places
    _runs/DATE/RUN/in_*                     there once the run is in the tables of `output.database`
    _runs/outlines.cache                    a few rows of every night; see `outlines`

A date's results are those of its last run with a manifest.
"""

import datetime
import gzip
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from types import NoneType
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from recmetrics_spark.errors import InputError
from recmetrics_spark.store import files
from recmetrics_spark.tables import SCHEMAS, Clues, Night

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CLUES = "clues.json.gz"
UNFINISHED = "staged/unfinished"
# The fields of a Night that are no table, by their keys in the manifest. One that a manifest lacks has its default.
_NOT_NOTES = (*SCHEMAS, "date", "first_date", "clues", "config", "only_printed")
NOTES = {each.name.removeprefix("about_"): each.name for each in fields(Night) if each.name not in _NOT_NOTES}
# What every stored night has, whichever release stored it: its manifest's keys, and its tables' columns.
_MANIFEST_KEYS: dict[str, type | tuple[type, ...]] = {
    "files": dict, "config": dict, "long_tail": list, "warnings": list, "references": list,
    "baseline": (str, NoneType), "confidence": float, "title": (str, NoneType),
}  # fmt: skip
FIRST_COLUMNS = {
    "metrics": "model segment segment_value metric value n clusters std_error ci_low ci_high definition",
    "comparisons": "model baseline segment segment_value metric difference relative_difference std_error ci_low "
    "ci_high p_value p_adjusted wins ties losses design",
    "diagnostics": "input model check count total",
    "gates": "model segment segment_value metric rule status observed reference reason",
    "per_unit": "model metric value",
    "item_popularity": "item_id users share self_information",
    "item_exposure": "model item_id k lists",
}
_READ_ATTEMPTS = 3
_RUN_NAME = r"[0-9]+-\w+"

Read = TypeVar("Read")


class DamagedResults(InputError):
    def __init__(self, date: datetime.date, fault: str) -> None:
        super().__init__(f"the results of {date} are damaged: {fault}. Run that date again.")
        self.fault = fault


@dataclass(frozen=True)
class Run:
    date: datetime.date
    folder: str
    # Its `files` maps each folder that the run fills to its files' names there and when staged.
    manifest: dict[str, Any]
    # Why the manifest cannot be used. Such a run still counts as the date's last, until a rerun replaces it.
    fault: str | None = None

    def has(self, table: str) -> bool:
        """False for a table that came with a later release than this run's."""
        return table_folder(table, self.date) in self.manifest["files"]

    @property
    def notes(self) -> dict[str, Any]:
        return {NOTES.get(key, key): self.manifest[key] for key in (*NOTES, "config") if key in self.manifest}


@dataclass(frozen=True)
class ListedRun:
    """A date's last run, as far as a listing shows it."""

    name: str
    # Of the files in its folder, by their path from there.
    sizes: dict[str, int]


@dataclass(frozen=True)
class StoredFiles:
    locations: list[str]
    rows: int


def table_folder(table: str, date: datetime.date) -> str:
    return f"{table}/run_date={date}"


def report_folder(date: datetime.date, first: datetime.date | None = None) -> str:
    return f"reports/{first}..{date}" if first else f"reports/{date}"


class ResultStore:
    def __init__(self, location: str) -> None:
        self.location = location.rstrip("/") or "/"
        with files.reaching("open the output", location):
            self.filesystem, self.root = files.filesystem_of(location)

    def report_location(self, date: datetime.date, first: datetime.date | None = None) -> str:
        return f"{files.local_path(self.location) or self.location}/{report_folder(date, first)}/report.html"

    def listed_runs(self) -> dict[datetime.date, ListedRun | None]:
        """Every date for which a run began, oldest first, from one listing.

        None where it shows no manifest: the date has no results, or a rerun replaced them just then.
        """
        with files.reaching("read the results in", self.location):
            entries = files.listing(self.filesystem, f"{self.root}/_runs")
        by_date: dict[datetime.date, dict[str, dict[str, int]]] = defaultdict(dict)
        for path, entry in entries.items():
            if found := re.fullmatch(rf"([0-9-]{{10}})/({_RUN_NAME})/(.+)", path):
                with suppress(ValueError):
                    by_date[datetime.date.fromisoformat(found[1])].setdefault(found[2], {})[found[3]] = entry.size
        last_runs = {}
        for date, runs in sorted(by_date.items()):
            name = max((name for name, sizes in runs.items() if MANIFEST in sizes), default=None)
            last_runs[date] = ListedRun(name, runs[name]) if name else None
        return last_runs

    def started_dates(self) -> list[datetime.date]:
        """Oldest first. Not all of them have results."""
        return list(self.listed_runs())

    def run_folders(self, date: datetime.date) -> list[str]:
        folder = f"{self.root}/_runs/{date}"
        names = {path.partition("/")[0] for path in files.listing(self.filesystem, folder)}
        return [f"{folder}/{name}" for name in sorted(names) if re.fullmatch(_RUN_NAME, name)]

    def last_run(self, date: datetime.date) -> Run | None:
        for folder in reversed(self.run_folders(date)):
            content = files.read_if_there(self.filesystem, f"{folder}/{MANIFEST}")
            if content is not None:
                return _parsed_run(date, folder, content)
        return None

    def read(self, date: datetime.date) -> Night | None:
        """A date's results, or None if it has none."""

        def whole(run: Run) -> Night:
            return Night(date, **{name: self.table(run, name).to_pylist() for name in SCHEMAS}, **run.notes)

        return self.read_with(date, whole)

    def read_with(self, date: datetime.date, reader: Callable[[Run], Read]) -> Read | None:
        """What `reader` makes of the date's last run, and never of a mix of two."""
        with files.reaching(f"read the results of {date} in", self.location):
            for _ in range(_READ_ATTEMPTS):
                run = self.last_run(date)
                if run is None:  # also when a rerun took the place of the one that we had listed
                    continue
                if run.fault:
                    raise DamagedResults(date, run.fault)
                try:
                    found = reader(run)
                except (OSError, DamagedResults):
                    if self.last_run(date) == run:
                        raise
                    continue
                if self.last_run(date) == run:  # else a rerun replaced it while we read
                    return found
        return None

    def table(self, run: Run, name: str) -> pa.Table:
        """A small table with today's columns. What came after the run is empty or null."""
        schema, folder = pa.schema(SCHEMAS[name].items()), table_folder(name, run.date)
        if not run.has(name) and name not in FIRST_COLUMNS:
            return schema.empty_table()
        content = self._content(run, folder)
        if content is None:
            raise DamagedResults(run.date, f"the file in {folder} is missing")
        try:
            stored = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
            present = {*stored.column_names, *FIRST_COLUMNS.get(name, "").split()}
            columns = [stored[each.name] if each.name in present else pa.nulls(len(stored)) for each in schema]
            return pa.table(columns, schema.names).cast(schema)
        except (OSError, KeyError, pa.ArrowException):
            raise DamagedResults(run.date, f"the file in {folder} is cut off or overwritten") from None

    def clues(self, run_folder: str) -> Clues | None:
        """None if they are absent or unreadable: an explanation then makes do with the tables."""
        with suppress(OSError, EOFError, zlib.error, ValueError, TypeError):
            if content := files.read_if_there(self.filesystem, f"{run_folder}/{CLUES}"):
                is_packed_twice = content.startswith(b"\x1f\x8b")  # by release 1.1.0
                return Clues(**json.loads(gzip.decompress(content) if is_packed_twice else content))
        return None

    def files_of(self, run: Run, name: str) -> StoredFiles:
        """Where a large table's files are just now. It reads only their footers."""
        folder, locations, rows = table_folder(name, run.date), [], 0
        for final, staged_name in run.manifest["files"].get(folder, {}).items():
            staged = f"{run.folder}/staged/{folder}/{staged_name}"
            path = staged if files.exists(self.filesystem, staged) else f"{self.root}/{folder}/{final}"
            if not files.exists(self.filesystem, path):
                raise DamagedResults(run.date, f"a file in {folder} is missing")
            try:
                rows += pq.read_metadata(path, filesystem=self.filesystem).num_rows
            except pa.ArrowInvalid:
                raise DamagedResults(run.date, f"a file in {folder} is cut off or overwritten") from None
            locations.append(f"{self.location}/{path.removeprefix(self.root).lstrip('/')}")
        return StoredFiles(locations, rows)

    def _content(self, run: Run, folder: str) -> bytes | None:
        for name, staged_name in run.manifest["files"].get(folder, {}).items():
            # A file only ever moves from the first of these places to the second.
            for path in (f"{run.folder}/staged/{folder}/{staged_name}", f"{self.root}/{folder}/{name}"):
                content = files.read_if_there(self.filesystem, path)
                if content is not None:
                    return content
        return None


def _parsed_run(date: datetime.date, folder: str, content: bytes) -> Run:
    path = f"_runs/{date}/{folder.rpartition('/')[2]}/{MANIFEST}"
    try:
        manifest = json.loads(content)
        version = int(manifest["format_version"])
    except (ValueError, KeyError, TypeError):
        return Run(date, folder, {}, f"{path} is cut off or overwritten")
    if version > FORMAT_VERSION:
        raise InputError(
            f"the results of {date} ({folder}) are in format version {version}, and this release reads up to "
            f"version {FORMAT_VERSION}. Upgrade recmetrics-spark."
        )
    lacking = [key for key, kind in _MANIFEST_KEYS.items() if not isinstance(manifest.get(key, ...), kind)]
    if lacking or not all(isinstance(names, dict) for names in manifest["files"].values()):
        return Run(date, folder, {}, f"{path} lacks `{[*lacking, 'files'][0]}`")
    return Run(date, folder, manifest)
