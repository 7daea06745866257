"""Publishing, interrupted at every step by a failure, a kill or another run. No Spark is needed."""

import contextlib
import datetime
import errno
import io
import itertools
import json
import multiprocessing
import os
import signal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

from recmetrics_spark import InputError
from recmetrics_spark.store import files, publishing
from recmetrics_spark.store.history import History
from recmetrics_spark.store.results import FORMAT_VERSION, ResultStore
from recmetrics_spark.tables import SCHEMAS, Night

BEFORE, DAY, AFTER = (datetime.date(2026, 3, day) for day in (1, 2, 3))
# The files of each run's large table: a rerun may have fewer or more than its forerunner.
PARTS = {"old": 2, "new": 1, "rival": 3, "other": 1}
TABLES = [*SCHEMAS, "per_unit"]
WRITES = ("open_output_stream", "move", "delete_file", "delete_dir")


class Watched:
    """A file system that calls `action` before the `step`-th of the operations named."""

    def __init__(self, filesystem, step, action, operations):
        self.filesystem, self.left, self.action, self.operations = filesystem, step, action, operations

    def __getattr__(self, name):
        if name in self.operations:
            self.left -= 1
            if self.left == -1:
                self.action()
        return getattr(self.filesystem, name)


def watched(location, step, action, operations=WRITES):
    store = ResultStore(str(location))
    store.filesystem = Watched(store.filesystem, step, action, operations)
    return store


def was_reached(store):
    return store.filesystem.left < 0


def night_of(name, date):
    rows = {table: [dict.fromkeys(columns) | {"model": name}] for table, columns in SCHEMAS.items()}
    return Night(date, **rows, title=name)


def run(store, date, name, config=None):
    """What the job does with its output. Every row and the report carry the run's name."""
    store = store if isinstance(store, ResultStore) else ResultStore(str(store))

    def write_parts(location):
        parts = [f"part-{part}-{name}.snappy.parquet" for part in range(PARTS[name])]
        for part in [*parts, "part-0-of-a-retried-task.snappy.parquet"]:
            content = io.BytesIO()
            pq.write_table(pa.table({"model": [name]}), content)
            files.write_bytes(store.filesystem, f"{location.rpartition('://')[2]}/{part}", content.getvalue())
        return parts

    publishing.check_replaceable(store, date)
    publishing.finish_interrupted(store)
    return publishing.store_night(store, date, night_of(name, date), name, {"per_unit": write_parts}, config or {})


def contents(location, date):
    """The date's files, as a reader without this package finds them."""
    filesystem, root = files.filesystem_of(str(location))
    entries = filesystem.get_file_info(fs.FileSelector(root, recursive=True))
    paths = [entry.path for entry in entries if entry.is_file and str(date) in entry.path]
    return {path.removeprefix(f"{root}/"): filesystem.open_input_stream(path).read() for path in paths}


def rows_in(found, table):
    parts = [content for path, content in found.items() if path.startswith(f"{table}/") and path.endswith(".parquet")]
    return [name for part in parts for name in pq.ParquetFile(io.BytesIO(part)).read()["model"].to_pylist()]


def assert_published(location, date, name):
    found = contents(location, date)
    assert {table: rows_in(found, table) for table in TABLES} == {
        table: [name] * (PARTS[name] if table == "per_unit" else 1) for table in TABLES
    }
    assert found[f"reports/{date}/report.html"] == name.encode()
    assert all(f"{table}/run_date={date}/_SUCCESS" in found for table in TABLES)
    assert ResultStore(str(location)).read(date) == night_of(name, date)


def assert_recovers(location, earlier, untouched):
    """After an interrupted run called "new". Returns the name of the run that counts."""
    night = ResultStore(str(location)).read(DAY)
    name = night and night.title
    assert name in (earlier, "new")
    assert night is None or night == night_of(name, DAY)
    found = contents(location, DAY)
    marked = [table for table in TABLES if f"{table}/run_date={DAY}/_SUCCESS" in found]
    assert len({model for table in marked for model in rows_in(found, table)}) <= 1
    assert "per_unit" not in marked or len(rows := rows_in(found, "per_unit")) == PARTS[rows[0]]
    assert not earlier or all(rows_in(found, table) for table in TABLES)

    assert run(location, AFTER, "other")
    if name:
        assert_published(location, DAY, name)
    else:
        assert [path for path in contents(location, DAY) if not path.startswith("_runs/")] == []
    assert run(location, DAY, "rival")
    assert_published(location, DAY, "rival")
    assert [path.rpartition("/")[2] for path in contents(location, DAY) if "_runs/" in path] == ["manifest.json"]
    assert contents(location, BEFORE) == untouched
    return name


def fail_at(location, step):
    def refuse():
        raise OSError(errno.ENOSPC, "No space left on device")

    store = watched(location, step, refuse)
    try:
        run(store, DAY, "new")
    except InputError as error:
        assert "No space left" in str(error) and "Free some space" in str(error)
    else:
        assert_published(location, DAY, "new")
    return was_reached(store)


def press_ctrl_c_at(location, step):
    store = watched(location, step, lambda: signal.default_int_handler(signal.SIGINT, None))
    with contextlib.suppress(KeyboardInterrupt):
        run(store, DAY, "new")
        assert not was_reached(store)
    return was_reached(store)


def run_until_killed(location, step):
    run(watched(location, step, lambda: os.kill(os.getpid(), signal.SIGKILL)), DAY, "new")


def processes():
    context = multiprocessing.get_context("forkserver")  # imports once for all the children
    context.set_forkserver_preload(["pandas", "pytest", publishing.__name__])
    return context


def kill_at(location, step):
    child = processes().Process(target=run_until_killed, args=(location, step))
    child.start()
    child.join()
    assert child.exitcode in (0, -signal.SIGKILL)
    return child.exitcode != 0


def interrupt_each_step(folder, interrupt, earlier, steps):
    outcomes = []
    for step in steps:
        location = f"{folder}/{step}"
        run(location, BEFORE, "other")
        if earlier:
            run(location, DAY, earlier)
        untouched = contents(location, BEFORE)
        if not interrupt(location, step):
            break
        outcomes.append(assert_recovers(location, earlier, untouched))
    # One step commits the run: none before it counts, and none after it is lost.
    assert [name for name, _ in itertools.groupby(outcomes)] == [earlier, "new"]


def overlap_at_each_step(folder, rival_date, steps, operations):
    """Pauses a run while a rival runs from start to end. Returns what the paused runs returned."""
    outcomes = set()
    for step in steps:
        location = f"{folder}/{step}"
        run(location, DAY, "old")
        store = watched(location, step, lambda location=location: run(location, rival_date, "rival"), operations)
        is_stored = run(store, DAY, "new")
        if not was_reached(store):
            break
        winner = ResultStore(location).read(DAY).title
        assert is_stored if winner == "new" else (winner, rival_date) == ("rival", DAY)
        assert_published(location, DAY, winner)
        if rival_date != DAY:
            assert_published(location, rival_date, "rival")
        outcomes.add(is_stored)
    return outcomes


@pytest.mark.bulk
@pytest.mark.parametrize("earlier", [None, "old"], ids=["first run", "rerun"])
@pytest.mark.parametrize("interrupt", [fail_at, press_ctrl_c_at, kill_at])
def test_an_interrupted_run_loses_nothing(tmp_path, interrupt, earlier):
    interrupt_each_step(tmp_path, interrupt, earlier, itertools.count())


@pytest.mark.bulk
@pytest.mark.parametrize(("rival_date", "outcomes"), [(DAY, {True, False}), (AFTER, {True})])
def test_a_rival_at_any_step_corrupts_nothing(tmp_path, rival_date, outcomes):
    operations = (*WRITES, "get_file_info", "open_input_stream")
    assert overlap_at_each_step(tmp_path, rival_date, itertools.count(), operations) == outcomes


def test_a_run_that_cannot_stop_its_forerunner_moves_nothing(tmp_path):
    def refuse(_):
        raise OSError("Directory not empty")

    run(tmp_path, DAY, "old")
    store = watched(tmp_path, 0, None, ())
    store.filesystem.delete_dir = refuse
    with pytest.raises(InputError, match="Directory not empty"):
        run(store, DAY, "new")
    assert rows_in(contents(tmp_path, DAY), "metrics") == ["old"]
    assert ResultStore(str(tmp_path)).read(DAY).title == "new"


def test_a_run_outlasts_a_rival_that_deletes_the_same_forerunner(tmp_path):
    run(tmp_path, DAY, "old")
    store = watched(tmp_path, 0, None, ())
    (forerunner,) = store.run_folders(DAY)
    left = [f"{forerunner}/staged/part-{number}" for number in range(50)]
    for path in left:
        files.write_bytes(store.filesystem, path, b"")

    def delete_just_too_late(folder):
        if folder == forerunner and left:
            fs.LocalFileSystem().delete_file(left.pop())
            raise FileNotFoundError(errno.ENOENT, "Cannot delete directory entry")
        fs.LocalFileSystem().delete_dir(folder)

    store.filesystem.delete_dir = delete_just_too_late
    assert run(store, DAY, "new")
    assert_published(tmp_path, DAY, "new")
    assert forerunner not in store.run_folders(DAY)


@pytest.mark.bulk
@pytest.mark.parametrize("dates", [[DAY, DAY, DAY], [BEFORE, DAY, AFTER]], ids=["one date", "three dates"])
def test_racing_processes_leave_whole_results(tmp_path, dates):
    with processes().Pool(3) as pool:
        for attempt in range(25):
            location = tmp_path / str(attempt)
            runs = [(location, date, name) for date, name in zip(dates, PARTS, strict=False)]
            stored = [each for each, is_stored in zip(runs, pool.starmap(run, runs, 1), strict=True) if is_stored]
            for date in set(dates):
                winner = ResultStore(str(location)).read(date).title
                assert (location, date, winner) in stored
                assert_published(location, date, winner)


def test_a_reader_never_mixes_two_runs(tmp_path):
    run(tmp_path, DAY, "old")
    for step in itertools.count():
        name = ("new", "old")[step % 2]
        store = watched(tmp_path, step, lambda name=name: run(tmp_path, DAY, name), ["open_input_stream"])
        night = store.read(DAY)
        if not was_reached(store):
            break
        assert night == night_of(name, DAY)
    assert step > len(SCHEMAS)


def test_results_of_a_newer_format_are_refused_and_kept(tmp_path):
    run(tmp_path, DAY, "old")
    next(tmp_path.rglob("manifest.json")).write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    message = f"{DAY}.* format version {FORMAT_VERSION + 1}.* Upgrade"
    before = contents(tmp_path, DAY)
    with pytest.raises(InputError, match=message):
        ResultStore(str(tmp_path)).read(DAY)
    with pytest.raises(InputError, match=message):
        run(tmp_path, DAY, "new")
    for date in (BEFORE, AFTER):
        with pytest.raises(InputError, match=message):
            History(ResultStore(str(tmp_path))).before(date)
    assert contents(tmp_path, DAY) == before


@pytest.mark.parametrize("operation", ["open_output_stream", "move", "delete_file"])
def test_the_early_check_finds_each_missing_right(tmp_path, operation):
    def deny():
        raise PermissionError("Access Denied")

    with pytest.raises(InputError, match=r"cannot write to .*Access Denied"):
        publishing.check_writable(watched(tmp_path, 0, deny, [operation]))
    assert operation == "delete_file" or list(tmp_path.glob("_runs/*")) == []


def test_files_that_the_driver_cannot_see_are_an_error(tmp_path):
    run(tmp_path, DAY, "old")
    with pytest.raises(InputError, match="storage that they share"):
        publishing.store_night(ResultStore(str(tmp_path)), DAY, Night(DAY), "", {"per_unit": lambda _: ["part-0"]}, {})
    assert_published(tmp_path, DAY, "old")
