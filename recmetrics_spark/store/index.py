"""What links the stored reports: `reports/index.html`, and each night's neighbours."""

import datetime
import logging
from collections.abc import Callable

from recmetrics_spark.errors import InputError
from recmetrics_spark.store import publishing
from recmetrics_spark.store.history import History
from recmetrics_spark.store.results import ResultStore
from recmetrics_spark.tables import Night

log = logging.getLogger(__name__)


class NightIndex:
    def __init__(self, store: ResultStore, history: History) -> None:
        self._store, self._outlines = store, history.outlines

    def neighbours(self, date: datetime.date) -> tuple[datetime.date | None, datetime.date | None]:
        """The nearest dates before and after that have results."""
        dates = self._outlines.nights()
        before, after = [each for each in dates if each < date], [each for each in dates if each > date]
        return max(before, default=None), min(after, default=None)

    def update(self, changed: datetime.date, render: Callable[[list[Night]], str]) -> None:
        """The index is made anew from what is stored, so a failure here loses nothing."""
        try:
            publishing.replace_page(self._store, "reports/index.html", render(list(self._outlines.nights().values())))
            self._outlines.save()
        except InputError as error:
            log.warning("The index of nights may lack %s: %s", changed, error)
