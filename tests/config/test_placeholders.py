import datetime
import re

import pytest

from recmetrics_spark import ConfigError, evaluate, run
from recmetrics_spark.config.job import job_config
from tests.support import lists, pairs

INPUTS = {"recommendations": "r", "interactions": "i", "history": "h"}
SQL_OPTIONS = pytest.mark.parametrize("key", ["relevance", "popularity_filter"])


def config(**options):
    return job_config({"inputs": INPUTS, "evaluate": options})


@SQL_OPTIONS
def test_sql_options_are_filled_in_and_need_a_date(key):
    options = {key: "dt between '{date-1}' and '{DATE:%Y%m%d}' and id rlike 'a{2}'"}
    filled = config(**{key: "dt between '2026-02-28' and '20260301' and id rlike 'a{2}'"})
    assert config(**options).on(datetime.date(2026, 3, 1)) == filled
    with pytest.raises(ConfigError, match=f"evaluate.{key} has a {{date}} to fill in"):
        run({"inputs": INPUTS, "evaluate": options})
    with pytest.raises(ConfigError, match=f"{key}: evaluate.. has no date"):
        evaluate(lists(u="a"), pairs(u="a"), pairs(u="b"), **options)


@SQL_OPTIONS
@pytest.mark.parametrize(("sql", "message"), [("{date-x}", "is no placeholder"), ("{date-7..date}", "use `between`")])
def test_bad_placeholders_are_refused(key, sql, message):
    with pytest.raises(ConfigError, match=f"evaluate.{key}: .*{message}"):
        run({"inputs": INPUTS, "evaluate": {key: f"dt = '{sql}'"}})


@pytest.mark.parametrize("placeholder", ["{DATE}", "{date-1}", "{run_date}", "{{ ds }}", "${DAY}"])
def test_the_output_path_takes_no_placeholder(placeholder):
    with pytest.raises(ConfigError, match=re.escape(f"leave {placeholder} out")):
        run({"inputs": INPUTS, "output": f"results/{placeholder}"})
