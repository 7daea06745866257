"""The large tables of several stored nights as Spark frames, under one spelling of each name."""

import datetime
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from recmetrics_spark.engine.core.score import Fields
from recmetrics_spark.engine.stored import nightly_sums
from recmetrics_spark.errors import InputError
from recmetrics_spark.inputs.layout import segment_column
from recmetrics_spark.names import matching, name_key, respelt
from recmetrics_spark.pooling.nights import StoredNight
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.failures import explained
from recmetrics_spark.spark.frames import present, stacked
from recmetrics_spark.spark.partitions import partition_count
from recmetrics_spark.store import files, large_tables
from recmetrics_spark.store.results import ResultStore
from recmetrics_spark.tables import Night

Found = TypeVar("Found")
_ATTEMPTS = 3


class _Replaced(InputError):
    """A rerun replaced a night while Spark read it."""


@dataclass(frozen=True)
class Pool:
    spark: SparkSession
    store: ResultStore
    nights: Sequence[StoredNight]
    # The night whose spelling of models and segment values holds, as one log's 2.0 is another's 2.
    last: Night
    last_places: Sequence[tuple[str, str, str]]
    cache: Cache
    # The sums of the last night, if that is not stored yet.
    tonight: DataFrame | None = None

    @cached_property
    def model_names(self) -> dict[str, str]:
        return _respellings([each.night.models for each in self.nights], self.last.models)

    def model(self, stored_name: str) -> str:
        return self.model_names.get(stored_name, stored_name)

    def value_names(self, segment: str) -> dict[str, str]:
        def values(places: Sequence[tuple[str, str, str]]) -> set[str]:
            return {value for _, name, value in places if name_key(name) == name_key(segment)}

        return _respellings([values(each.places) for each in self.nights], values(self.last_places))

    @property
    def partitions(self) -> int:
        return partition_count(self.spark, sum(each.sums.rows for each in self.nights if each.sums))

    def within(self, dates: Collection[datetime.date]) -> "Pool":
        nights = [each for each in self.nights if each.run.date in dates]
        return replace(self, nights=nights, tonight=self.tonight if self.last.date in dates else None)

    def counted(self, skip: Collection[datetime.date]) -> list[Night]:
        """The nights that are not skipped, with tonight."""
        nights = [each.night for each in self.nights] + ([] if self.tonight is None else [self.last])
        return [night for night in nights if night.date not in skip]

    def shared_segments(self, segments: Sequence[str], skip: Collection[datetime.date]) -> list[str]:
        """Those that every night has, but for the skipped ones."""
        notes = [each.night.about_sums for each in self.nights if each.run.date not in skip]
        return [name for name in segments if all(matching(name, note["segments"]) for note in notes)]

    def fields(self, labels: Sequence[str]) -> Fields:
        notes = self.last.about_sums["labels"]
        return {label: [field for field in ("n", "y", "x") if field in notes[label]["fields"]] for label in labels}

    def sums(self, fields: Fields, segments: Sequence[str], more: Sequence[str] = ()) -> DataFrame:
        """Of all nights, each row with its `run_date`. `more` are further columns, with their types."""
        schema = ", ".join([nightly_sums.schema(fields, segments), *more])
        if locations := [location for each in self.nights if each.sums for location in each.sums.locations]:
            rows = large_tables.read_parquet(self.spark, locations, schema, self.cache)
        else:
            rows = self.spark.createDataFrame([], f"{schema}, run_date date").limit(0)
        for segment in segments:
            rows = _renamed(rows, segment_column(segment), self.value_names(segment))
        rows = _renamed(rows, "model", self.model_names)
        if self.tonight is None:
            return rows
        tonight = self.tonight.withColumn("run_date", F.lit(self.last.date))
        return stacked([rows, tonight.select(present(rows.columns, tonight))])

    def table(self, name: str, nights: Sequence[StoredNight], schema: str | None = None) -> DataFrame:
        locations = [location for each in nights for location in self.store.files_of(each.run, name).locations]
        return large_tables.read_parquet(self.spark, locations, schema, self.cache)

    def per_unit(self) -> DataFrame:
        return _renamed(self.table("per_unit", self.nights), "model", self.model_names)

    def item_popularity(self) -> DataFrame:
        return self.table("item_popularity", self.nights[-1:]).drop("run_date")

    def item_exposure(self) -> DataFrame:
        """For the values of K that every night has."""
        rows = self.table("item_exposure", self.nights, "model string, item_id string, k int, lists long")
        ks = set.intersection(*({k or 0 for k in each.night.about_sums["ks"]} for each in self.nights))
        rows = _renamed(rows.where(F.coalesce("k", F.lit(0)).isin(list(ks))), "model", self.model_names)
        return rows.groupBy("model", "item_id", "k").agg(F.sum("lists").alias("lists"))

    def unmixed(self, compute: Callable[[], Found]) -> Found:
        """What `compute` finds, unless a rerun has meanwhile replaced files that it reads."""
        try:
            with explained("reading stored results"):
                found = compute()
        except Exception:
            self._refuse_replaced()
            raise
        self._refuse_replaced()
        return found

    def _refuse_replaced(self) -> None:
        for each in self.nights:
            with files.reaching("read the results in", self.store.location):
                run = self.store.last_run(each.run.date)
            if run != each.run:
                raise _Replaced(f"the results of {each.run.date} were replaced while they were read. Run this again.")


def despite_reruns(attempt: Callable[[], Found]) -> Found:
    for _ in range(_ATTEMPTS - 1):
        with suppress(_Replaced):
            return attempt()
    return attempt()


def _respellings(earlier: list[set[str]], last: set[str]) -> dict[str, str]:
    return {old: new for names in earlier for old, new in respelt(names, last).items()}


def _renamed(rows: DataFrame, column: str, names: dict[str, str]) -> DataFrame:
    return rows.replace(list(names), list(names.values()), [column]) if names else rows
