"""The earlier nights that gates, changes and trends read. Each is held only in part, and a backfill keeps them."""

import datetime
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from recmetrics_spark.config.job import DETAILED_DATES, Gate, Window
from recmetrics_spark.names import name_key
from recmetrics_spark.store.outlines import Outlines, outline, table_or_empty
from recmetrics_spark.store.results import DamagedResults, ResultStore, Run
from recmetrics_spark.tables import OVERALL, SCHEMAS, Clues, Night, Row

TREND_NIGHTS = 400
_MOST_FAULTS_NAMED = 3
_SEGMENT_COLUMNS = ["model", "segment", "segment_value", "value", "n", "definition"]

# Pairs of a metric and a segment's `name_key`. None stands for every one.
Wanted = frozenset[tuple[str | None, str | None]]


@dataclass
class PastNight(Night):
    """An outline, with the segments that gates and changes need, and the diagnostics that tell what is usual."""

    # By metric, the rows of the segments that are `held`. As dicts they would be ten times the size.
    by_segment: dict[str, pa.Table] = field(default_factory=dict)
    held: Wanted = frozenset()
    faults: list[str] = field(default_factory=list)
    # Clues are fetched only when there is a change to explain.
    fetch_clues: Callable[[], Clues | None] = field(default=lambda: None, compare=False)

    def rows_of(self, metric: str) -> list[Row]:
        packed = self.by_segment.get(metric)
        return super().rows_of(metric) + (packed.to_pylist() if packed else [])

    def read_clues(self) -> Clues | None:
        return self.fetch_clues()

    def holds(self, wanted: Wanted) -> bool:
        return all(self.held & {(None, None), (metric, None), (metric, segment)} for metric, segment in wanted)

    def keep(self, wanted: Wanted) -> None:
        if wanted != self.held:
            kept = {metric: _only(rows, metric, wanted) for metric, rows in self.by_segment.items()}
            self.by_segment, self.held = {metric: rows for metric, rows in kept.items() if rows}, wanted


class History:
    def __init__(self, store: ResultStore, gates: Sequence[Gate] = ()) -> None:
        self._store, self._gates = store, gates
        self._known: dict[datetime.date, PastNight] = {}
        self.outlines = Outlines(store)

    def before(self, date: datetime.date) -> tuple[list[Night], list[str]]:
        """The usable nights, oldest first, and a warning if some are damaged. Ask for dates in rising order.

        Only the nights that a gate or a change looks back on are opened. The others are outlines, for trends.
        """
        known, self._known = self._known, {}
        outlines = self.outlines.nights()
        faults = {each: fault for each, fault in self.outlines.faults.items() if each < date}
        left_out = faults.keys() - outlines.keys()
        nights: list[Night] = []
        filled: Counter[Window] = Counter()
        windows = {gate.window for gate in self._gates}
        for each in reversed([each for each in outlines if each < date]):
            ages = {w: filled[w] for w in windows if w.admits(each, date) and filled[w] < w.lookback}
            is_recent = len(nights) < Window().lookback
            if not ages and not is_recent:
                nights += [outlines[each]] if len(nights) < TREND_NIGHTS else []
                continue
            wanted, night = self._wanted(ages, is_recent), known.get(each)
            if night is None or (night.metrics and not night.holds(wanted)):
                night = self._read(each, wanted, is_checked=bool(ages))
            if night is None:
                continue
            self._known[each] = night
            if night.faults:
                faults[each] = night.faults[0]
            if night.metrics:
                night.keep(wanted)
                nights.append(night)
                filled.update(ages.keys())
            else:
                left_out.add(each)
        return nights[::-1], _damage_warnings(faults, left_out)

    def on(self, date: datetime.date) -> Night | None:
        """What is stored for that date, if it can be read."""
        night = self._read(date, frozenset(), is_checked=False)
        return night if night and night.metrics else None

    def _wanted(self, ages: dict[Window, int], is_recent: bool) -> Wanted:
        """`ages` has the windows that a night is in, each with how many of its nights are later."""
        wanted: set[tuple[str | None, str | None]] = {(None, None)} if is_recent else set()
        for gate in (gate for gate in self._gates if gate.window in ages):
            if gate.segment != OVERALL:
                wanted.add((gate.metric, name_key(gate.segment)))
            if gate.drift_rules and ages[gate.window] < DETAILED_DATES:
                wanted.add((gate.metric, None))
        return frozenset(wanted)

    def _read(self, date: datetime.date, wanted: Wanted, is_checked: bool) -> PastNight | None:
        try:
            return self._store.read_with(date, partial(self._past_night, wanted=wanted, is_checked=is_checked))
        except DamagedResults as damage:
            return PastNight(date, faults=[damage.fault])

    def _past_night(self, run: Run, wanted: Wanted, is_checked: bool) -> PastNight:
        metrics = self._store.table(run, "metrics")
        faults: list[str] = []
        night = PastNight(**vars(outline(self._store, run, metrics, faults)), held=wanted, faults=faults)
        night.fetch_clues = partial(self._store.clues, run.folder)
        is_overall = pc.equal(metrics["segment"], OVERALL)
        names = {row["metric"] for row in night.metrics} if (None, None) in wanted else {name for name, _ in wanted}
        for metric in filter(None, names):
            is_own = pc.and_not(pc.equal(metrics["metric"], metric), is_overall)
            night.by_segment[metric] = _only(metrics.select(_SEGMENT_COLUMNS).filter(is_own), metric, wanted)
        night.diagnostics = table_or_empty(self._store, run, "diagnostics", faults).to_pylist()
        # Gates need only `metrics`. The other tables of their dates are opened so that damage is named early.
        for name in [name for name in SCHEMAS if name not in ("metrics", "gates", "diagnostics") and is_checked]:
            table_or_empty(self._store, run, name, faults)
        return night


def _only(rows: pa.Table, metric: str, wanted: Wanted) -> pa.Table:
    if wanted & {(None, None), (metric, None)}:
        return rows
    names = [name for name in rows["segment"].unique().to_pylist() if (metric, name_key(name)) in wanted]
    return rows.filter(pc.is_in(rows["segment"], pa.array(names, pa.string())))


def _damage_warnings(faults: dict[datetime.date, str], left_out: set[datetime.date]) -> list[str]:
    if not faults:
        return []
    named = [
        f"{date} ({faults[date]}{'; left out of gates and trends' if date in left_out else ''})"
        for date in sorted(faults, reverse=True)[:_MOST_FAULTS_NAMED]
    ]
    more = f" and {len(faults) - len(named):,} more" if len(faults) > len(named) else ""
    return [
        f"Stored results are damaged: {', '.join(named)}{more}. Run such a date again, or delete its folder "
        "in `_runs` to forget it."
    ]
