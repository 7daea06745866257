"""A job's `output`, over the nights of one command."""

import datetime
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from recmetrics_spark.config.job import Gate, Output
from recmetrics_spark.spark import sail
from recmetrics_spark.store import large_tables, publishing, tracking
from recmetrics_spark.store.database import Database
from recmetrics_spark.store.files import local_path
from recmetrics_spark.store.history import History
from recmetrics_spark.store.index import NightIndex
from recmetrics_spark.store.results import ResultStore
from recmetrics_spark.tables import LARGE_TABLES, SCHEMAS, Night

_POPULARITY_COLUMNS = {"item_id": "string", "users": "int64", "share": "double", "self_information": "double"}


class Destination:
    def __init__(self, spark: SparkSession, output: Output, gates: Sequence[Gate]) -> None:
        if sail.is_running() and (output.database or not local_path(output.path)):
            raise sail.refusal("output: Sail stores results only in a folder on this machine, with no `database`")
        self._store, self._experiment = ResultStore(output.path), output.mlflow
        tables = [*SCHEMAS, *LARGE_TABLES]
        self._database = Database(spark, self._store, output, tables) if output.database else None
        self.history = History(self._store, gates)
        self.index = NightIndex(self._store, self.history)
        self._is_checked = False

    def prepare(self, date: datetime.date) -> None:
        """Fail now, not after the evaluation, if results cannot be stored."""
        publishing.check_replaceable(self._store, date)
        if not self._is_checked:
            publishing.check_writable(self._store)
            if self._database:
                self._database.check()
            self._is_checked = True
        publishing.finish_interrupted(self._store)

    def store(
        self,
        date: datetime.date,
        night: Night,
        report: str,
        large: Mapping[str, tuple[DataFrame, int]],
        config: dict[str, Any],
    ) -> None:
        """`large` has each large table, and about how many rows it can have. It may lack `item_popularity`."""
        writers = {name: partial(large_tables.write_parquet, *table) for name, table in large.items()}
        writers.setdefault("item_popularity", partial(large_tables.write_empty, _POPULARITY_COLUMNS))
        if publishing.store_night(self._store, date, night, report, writers, config):
            if self._database:
                self._database.update(date)
            if self._experiment:
                tracking.log_night(self._experiment, self._store.root, date, night, report, config)
