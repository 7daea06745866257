import csv
import io
import re
from urllib.parse import unquote

import pytest

from recmetrics_spark.present.formats import as_csv
from recmetrics_spark.present.report import render_report
from recmetrics_spark.tables import Night
from tests.present.report_samples import TODAY, score

VALUES = ["web\r=1+1", "web\r\n=1+1", "web\n=1+1", "end\r", 'a "b", c', "plain"]


def printed(night):
    return as_csv([night], False)


def downloaded(night):
    return unquote(re.search(r'href="data:text/csv;charset=utf-8,([^"]*)"', render_report(night, []))[1])


@pytest.mark.parametrize("text_of", [printed, downloaded])
def test_a_line_break_in_a_value_stays_in_its_cell(text_of):
    rows = [score("a", -0.5, n=1, segment="device", segment_value=value) for value in [*VALUES, "\r=1+1"]]
    read = csv.DictReader(io.StringIO(text_of(Night(TODAY, rows)), newline=""))
    assert [(row["segment_value"], row["value"], row["ci_low"]) for row in read] == [
        (value, "-0.5", "") for value in [*VALUES, "'\r=1+1"]
    ]
