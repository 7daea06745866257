"""Replaces a date's results so that a failure, a kill or a second run at any moment loses nothing.

A run stages all its files, commits by writing its manifest, and then moves the files to their places.
Before the commit nothing visible has changed. After it, any later run can finish the moves. Of two
runs for one date the later started wins, and deletes the other's folder so that its moves fail.
"""

import datetime
import io
import json
import logging
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from recmetrics_spark.errors import InputError
from recmetrics_spark.store import files
from recmetrics_spark.store.results import (
    CLUES,
    FORMAT_VERSION,
    MANIFEST,
    NOTES,
    UNFINISHED,
    ResultStore,
    Run,
    report_folder,
    table_folder,
)
from recmetrics_spark.tables import SCHEMAS, Night
from recmetrics_spark.version import __version__

log = logging.getLogger(__name__)

# Writes a large table's Parquet files into the folder at the given location, and returns their names.
TableWriter = Callable[[str], list[str]]

_SUCCESS = "_SUCCESS"
# A fixed name lets a table of one file replace its forerunner in one step.
_FIRST_PART = "part-00000.parquet"
# It has no rows, and sorts before the parts.
_COLUMNS = "columns.parquet"
_REMOVE_ATTEMPTS = 10
# Deleting a folder stops at each file that another run deletes first, so it can take an attempt for every file.
_MOST_COLLISIONS = 1_000


def check_writable(store: ResultStore) -> None:
    """So that a mistyped path or a missing right shows now, and not after the evaluation."""
    path = f"{store.root}/_runs/probe-{uuid.uuid4().hex}"
    with files.reaching("write to", store.location):
        replace_file(store, path, b"")
        store.filesystem.delete_file(path)


def check_replaceable(store: ResultStore, date: datetime.date) -> None:
    """Refuses a date that a newer release stored."""
    with files.reaching("write to", store.location):
        store.last_run(date)


def finish_interrupted(store: ResultStore) -> None:
    with files.reaching("finish an interrupted run in", store.location):
        for date, listed in store.listed_runs().items():
            if listed and UNFINISHED in listed.sizes and (run := store.last_run(date)):
                finish(store, run)


def finish(store: ResultStore, run: Run) -> None:
    if not run.fault and files.exists(store.filesystem, f"{run.folder}/{UNFINISHED}"):
        _publish(store, run)


def store_night(
    store: ResultStore,
    date: datetime.date,
    night: Night,
    report: str,
    large_tables: Mapping[str, TableWriter],
    config: dict[str, Any],
) -> bool:
    """Returns False if a later run of the same date stored its results first."""
    with files.reaching("write to", store.location):
        numbers = [int(folder.rpartition("/")[2].partition("-")[0]) for folder in store.run_folders(date)]
        run_id = uuid.uuid4().hex[:12]
        relative = f"_runs/{date}/{max(numbers, default=0) + 1:06}-{run_id}"
        folder = f"{store.root}/{relative}"
        with _staging(store, date, folder):
            files.write_bytes(store.filesystem, f"{folder}/{UNFINISHED}", b"")
            staged = _stage_small_files(store, f"{folder}/staged", date, night, report)
            if night.clues:
                clues = json.dumps(vars(night.clues)).encode()
                files.write_bytes(store.filesystem, f"{folder}/{CLUES}", clues)
            for table, write in large_tables.items():
                place = table_folder(table, date)
                parts = write(f"{store.location}/{relative}/staged/{place}")
                staged[place] = _staged_parts(store, f"{folder}/staged/{place}", parts, run_id)
            manifest = {"format_version": FORMAT_VERSION, "package_version": __version__, "config": config}
            manifest |= {key: getattr(night, name) for key, name in NOTES.items()} | {"files": staged}
            replace_file(store, f"{folder}/{MANIFEST}", json.dumps(manifest, indent=1).encode())
        run = store.last_run(date)
        if run and run.folder == folder and _publish(store, run):
            for table in (each for each in (*SCHEMAS, *large_tables) if not each.startswith("_")):
                with suppress(OSError, pa.ArrowException):  # the night is stored, and the next one tries again
                    _show_new_columns(store, table, date)
            return True
        _remove(store, folder)
    log.warning("A later run of %s has stored its results, so those of this run are not stored.", date)
    return False


def replace_page(store: ResultStore, relative: str, page: str) -> None:
    with files.reaching("write to", store.location):
        replace_file(store, f"{store.root}/{relative}", page.encode())


def replace_file(store: ResultStore, path: str, content: bytes) -> None:
    folder, _, name = path.rpartition("/")
    temporary = f"{folder}/.{uuid.uuid4().hex}.{name}"  # the ending decides how it is written
    try:
        files.write_bytes(store.filesystem, temporary, content)
        store.filesystem.move(temporary, path)
    except BaseException:
        with suppress(OSError):
            store.filesystem.delete_file(temporary)
        raise


@contextmanager
def _staging(store: ResultStore, date: datetime.date, folder: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # One look can miss both a run that commits just then, and the one that it replaces.
        run = store.last_run(date) or store.last_run(date)
        if not run or run.folder != folder:
            _remove(store, folder)
        is_overtaken = run and run.folder > folder  # a later run deleted our folder, which is no failure
        if not is_overtaken or not isinstance(error, Exception):
            raise


def _stage_small_files(
    store: ResultStore, staging: str, date: datetime.date, night: Night, report: str
) -> dict[str, dict[str, str]]:
    contents = {report_folder(date): ("report.html", report.encode())}
    for table in SCHEMAS:
        contents[table_folder(table, date)] = (_FIRST_PART, _as_parquet(night.arrow(table)))
    for place, (name, content) in contents.items():
        files.write_bytes(store.filesystem, f"{staging}/{place}/{name}", content)
    return {place: {name: name} for place, (name, _) in contents.items()}


def _as_parquet(table: pa.Table) -> bytes:
    content = io.BytesIO()
    pq.write_table(table, content)
    return content.getvalue()


def _show_new_columns(store: ResultStore, table: str, date: datetime.date) -> None:
    """pandas and Spark take a folder's columns from its first file, so that one must have tonight's too."""
    filesystem, tonight = store.filesystem, f"{store.root}/{table_folder(table, date)}"
    dates = filesystem.get_file_info(fs.FileSelector(f"{store.root}/{table}"))
    oldest = min((each.path for each in dates if each.base_name.startswith("run_date=")), default=tonight)
    if oldest == tonight:
        return
    first = _COLUMNS if files.exists(filesystem, f"{oldest}/{_COLUMNS}") else _FIRST_PART
    with (
        filesystem.open_input_file(f"{oldest}/{first}") as theirs,
        filesystem.open_input_file(f"{tonight}/{_FIRST_PART}") as ours,
    ):
        known, new = pq.read_schema(theirs), pq.read_schema(ours)
    if added := [each for each in new if each.name.lower() not in map(str.lower, known.names)]:
        columns = pa.schema([each.with_nullable(True) for each in (*known, *added)])
        replace_file(store, f"{oldest}/{_COLUMNS}", _as_parquet(columns.empty_table()))


def _staged_parts(store: ResultStore, folder: str, parts: list[str], run_id: str) -> dict[str, str]:
    if not parts or set(parts) - set(files.files_in(store.filesystem, folder)):
        raise InputError(
            "the driver cannot see the files that the executors wrote. On a cluster, `output` must be on "
            "storage that they share, such as s3:// or a volume."
        )
    # The id keeps a run that clears away older parts from ever deleting a later run's.
    return {f"part-{n:05}-{run_id}.parquet" if n else _FIRST_PART: name for n, name in enumerate(parts)}


def _publish(store: ResultStore, run: Run) -> bool:
    """Move a committed run's files into place. Safe to repeat. False if a later run took over."""
    for folder in store.run_folders(run.date):
        if folder < run.folder:
            _stop(store, folder)
    if _move_into_place(store, run):
        _remove(store, f"{run.folder}/staged")
        return True
    later = store.last_run(run.date)
    if later and later.folder > run.folder and not later.fault:
        _publish(store, later)  # we may have deleted its markers
    return False


def _move_into_place(store: ResultStore, run: Run) -> bool:
    filesystem, places = store.filesystem, run.manifest["files"]
    tables = {f"{store.root}/{place}": names for place, names in places.items() if place != report_folder(run.date)}
    # All markers go first and return last, so that the tables that have one are of one run.
    outdated = [f"{table}/{_SUCCESS}" for table in tables]
    for table, names in tables.items():
        outdated += [f"{table}/{name}" for name in files.files_in(filesystem, table) if name not in (*names, _SUCCESS)]
    if not files.exists(filesystem, f"{run.folder}/{MANIFEST}"):  # what was listed may be a later run's
        return False
    for path in outdated:
        with files.unless_gone(filesystem, path):
            filesystem.delete_file(path)
    for place, names in places.items():
        files.make_folder(filesystem, f"{store.root}/{place}")
        for name, staged_name in names.items():
            source = f"{run.folder}/staged/{place}/{staged_name}"
            with files.unless_gone(filesystem, source):
                filesystem.move(source, f"{store.root}/{place}/{name}")
    if not files.exists(filesystem, f"{run.folder}/{MANIFEST}"):
        return False
    for table in tables:
        files.write_bytes(filesystem, f"{table}/{_SUCCESS}", b"")
    return files.exists(filesystem, f"{run.folder}/{MANIFEST}")


def _stop(store: ResultStore, folder: str) -> None:
    """Deletes an earlier run. One that has committed may still be moving files, so nothing of it may stay."""
    filesystem, manifest = store.filesystem, f"{folder}/{MANIFEST}"
    if not files.exists(filesystem, manifest):
        _remove(store, folder)
        return
    with files.unless_gone(filesystem, manifest):
        filesystem.delete_file(manifest)
    collisions = refusals = 0
    while True:
        try:
            filesystem.delete_dir(folder)
            return
        except OSError as error:
            if not files.exists(filesystem, folder):
                return
            if isinstance(error, FileNotFoundError):
                collisions += 1
            else:
                refusals += 1
            if refusals == _REMOVE_ATTEMPTS or collisions == _MOST_COLLISIONS:
                raise


def _remove(store: ResultStore, folder: str) -> None:
    with suppress(OSError):  # another run may be removing or still filling it; the next rerun clears the rest
        store.filesystem.delete_dir(folder)
