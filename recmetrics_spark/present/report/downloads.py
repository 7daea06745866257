"""The night's small tables as CSV files inside the page."""

from dataclasses import dataclass
from urllib.parse import quote

from recmetrics_spark.present.formats import table_as_csv
from recmetrics_spark.present.report.scoreboard import Scoreboard
from recmetrics_spark.tables import OVERALL, SCHEMAS, Night

# Keeps the page small enough to mail, and to open on a phone.
MOST_ROWS = 5_000


@dataclass(frozen=True)
class Download:
    table: str
    url: str
    rows: int
    all_rows: int


def downloads(board: Scoreboard) -> list[Download]:
    return [_download(board.stored, table) for table in SCHEMAS if getattr(board.stored, table)]


def _download(night: Night, table: str) -> Download:
    rows = all_rows = getattr(night, table)
    if len(rows) > MOST_ROWS:
        rows = sorted(rows, key=lambda row: row.get("segment") != OVERALL)[:MOST_ROWS]
    # Without the byte order mark, Excel misreads every name that is not ASCII.
    text = "\ufeff" + table_as_csv(table, rows)
    return Download(table, "data:text/csv;charset=utf-8," + quote(text, safe=",@()=:"), len(rows), len(all_rows))
