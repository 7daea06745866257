"""Finds the stored nights of some dates, and says which of them cannot be added up and why. It needs no Spark."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import pyarrow.compute as pc

from recmetrics_spark.config.dates import spans, those
from recmetrics_spark.config.definition import add_definitions
from recmetrics_spark.config.job import JobConfig
from recmetrics_spark.errors import quoted
from recmetrics_spark.names import matching, spelt_as_in
from recmetrics_spark.store.results import DamagedResults, ResultStore, Run, StoredFiles
from recmetrics_spark.tables import OVERALL, SUMS, Night

_AGAIN = "Run {them} again with this config"
# The share of a night's rows that may also have been delivered to another date.
_STRAY_COPIES = 0.01


@dataclass(frozen=True)
class StoredNight:
    run: Run
    # Its `metrics` are the overall rows.
    night: Night
    # The model, segment and segment value of its rows of `metrics`.
    places: list[tuple[str, str, str]]
    sums: StoredFiles | None


@dataclass(frozen=True)
class Wanted:
    """What is to be computed from the nights."""

    config: JobConfig
    labels: Sequence[str]
    segments: Sequence[str] = ()
    # Whether wins and losses against the baseline are.
    counts_wins: bool = False
    # Whether each user's lists and events are.
    counts_lists: bool = False
    # What a night stores only for its test, each with its digest.
    of_experiment: Mapping[str, str] = field(default_factory=dict)


# What is wrong with a date, and the fix, in which {them} stands for the dates.
Objection = tuple[str, str]


def read_nights(
    store: ResultStore, dates: Iterable[datetime.date]
) -> tuple[list[StoredNight], dict[datetime.date, Objection]]:
    nights, objections = [], {}
    for date in dates:
        try:
            if found := store.read_with(date, partial(_stored_night, store)):
                nights.append(found)
            else:
                objections[date] = ("no results are stored", "Run {them} with `evaluate --date`")
        except DamagedResults as damage:
            objections[date] = (f"the results are damaged ({damage.fault})", _AGAIN)
    return nights, objections


def _stored_night(store: ResultStore, run: Run) -> StoredNight:
    metrics = store.table(run, "metrics")
    night = Night(run.date, metrics.filter(pc.equal(metrics["segment"], OVERALL)).to_pylist(), **run.notes)
    night.diagnostics = store.table(run, "diagnostics").to_pylist()
    night.experiment = store.table(run, "experiment").to_pylist()
    distinct = metrics.group_by(["model", "segment", "segment_value"], use_threads=False).aggregate([]).to_pylist()
    places = [(row["model"], row["segment"], row["segment_value"]) for row in distinct]
    return StoredNight(run, night, places, store.files_of(run, SUMS) if run.has(SUMS) else None)


def objections_to(nights: Iterable[StoredNight], wanted: Wanted, last: Night) -> dict[datetime.date, Objection]:
    """`last` is the night that the others must be like."""
    return {each.run.date: found for each in nights if (found := _objection_to(each.night, wanted, last))}


def _objection_to(night: Night, wanted: Wanted, last: Night) -> Objection | None:
    config, note = wanted.config, night.about_sums
    if not note:
        return "the results were stored without the sums per user, by an earlier release", _AGAIN
    if wanted.counts_lists and not note.get("counts_lists"):
        return "the results were stored without each user's lists and events, by an earlier release", _AGAIN
    if note.get("several_dates"):  # as release 1.1 noted it
        return _overlap("recommendations")
    if any(date <= str(last.date) for date in note.get("awaited", [])):
        return "the run came before the later logs that its `attribution_window` reaches", "Run {them} again"
    stored = [row for row in night.metrics if row["metric"] in wanted.labels]
    if absent := [label for label in wanted.labels if label not in {row["metric"] for row in stored}]:
        return f"{quoted(absent)} was not computed", _AGAIN
    expected = [dict(row) for row in stored]
    add_definitions(expected, config.evaluate, config.inputs)
    if other := dict.fromkeys(row["metric"] for row, same in zip(stored, expected, strict=True) if row != same):
        return f"{quoted(other)} had another `definition` than in this config", _AGAIN
    if absent := [name for name, same in wanted.of_experiment.items() if note.get("experiment", {}).get(name) != same]:
        return f"{quoted(absent)} was not stored as this config defines it", _AGAIN
    if difference := night.measured_otherwise(last):
        return difference, "Give all dates the same columns, and run those that change again"
    if absent := [name for name in wanted.segments if not matching(name, note["segments"])]:
        return f"there was no segment {quoted(absent)}", _AGAIN + ", or leave that segment out"
    if last.about_sums and note["cluster"] != last.about_sums["cluster"]:
        ours, theirs = (" and ".join(each.about_sums["cluster"]) for each in (night, last))
        return (
            f"units were clustered by {ours}, but on {last.date} by {theirs}",
            "Give all dates the same `unit` and `user_id`, and run those that change again",
        )
    baseline = config.evaluate.baseline
    has_baseline = baseline and spelt_as_in(night.models, baseline) in night.models
    if wanted.counts_wins and has_baseline and note["shares_units"] and note["wins_against"] != baseline:
        return f"wins and losses were not counted against {quoted([baseline])}", _AGAIN
    return None


def overlaps(nights: Sequence[Night], input_name: str = "recommendations") -> dict[datetime.date, Objection]:
    """The dates that read some of the same rows as another. See `engine/stored/fingerprint.py`."""
    notes = {night.date: note for night in nights if (note := night.about_sums.get("rows_read", {}).get(input_name))}
    readers = defaultdict(list)
    for date, note in notes.items():
        for row in note["rows"]:
            readers[row].append(date)
    shared: Counter[datetime.date | None] = Counter()
    for dates, rows in Counter(tuple(dates) for dates in readers.values() if dates[1:]).items():
        places = Counter(place for date in dates for place in notes[date]["places"])
        shared.update({date: rows for date in dates if any(places[place] > 1 for place in notes[date]["places"])})
    most = {date: _STRAY_COPIES * len(note["rows"]) for date, note in notes.items()}
    return {date: _overlap(input_name) for date, rows in shared.items() if date and rows > most[date]}


def _overlap(input_name: str) -> Objection:
    return (
        f"the run read {input_name} that another date read too, which would count more than once",
        f"Make `inputs.{input_name}` read one date, and run {{them}} again. Rows that are new each night need a "
        "`timestamp`, or a path with the date",
    )


def explained_dates(objections: dict[datetime.date, Objection]) -> list[str]:
    """A sentence or two for each kind of objection, which name its dates and its fix."""
    dates_of = defaultdict(list)
    for date, objection in sorted(objections.items()):
        dates_of[objection].append(date)
    return [
        f"For {spans(dates)}, {fault}. {fix.format(them=those(dates))}." for (fault, fix), dates in dates_of.items()
    ]
