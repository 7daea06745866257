"""Trends and the index show what is stored now, whatever has happened to the file that caches them."""

import datetime
import random
import re
import shutil

import pytest

from recmetrics_spark.present.report import render_index
from recmetrics_spark.store import publishing
from recmetrics_spark.store.history import History
from recmetrics_spark.store.index import NightIndex
from recmetrics_spark.store.results import ResultStore
from recmetrics_spark.tables import Night
from tests.present.report_samples import gate, score

DATES = [datetime.date(2026, 3, day) for day in range(1, 15)]
LATER = datetime.date(2026, 4, 1)


def store_night(store, date, value):
    night = Night(date, [score("a", value)], gates=[gate("a", "fail" if value < 0.5 else "pass")])
    publishing.store_night(store, date, night, "", {}, {})


def trend(history):
    nights, warnings = history.before(LATER)
    return {night.date: night.metrics[0]["value"] for night in nights}, warnings


@pytest.mark.parametrize("seed", range(3))
def test_runs_in_any_order_with_kills_and_rivals(tmp_path, seed):
    chance, store, values = random.Random(seed), ResultStore(str(tmp_path)), {}
    cache, older_caches = tmp_path / "_runs/outlines.cache", [b"", b"not gzip"]
    backfill = NightIndex(store, History(store))  # a long command, beside which others run
    for date in [*chance.sample(DATES, len(DATES)), *chance.choices(DATES, k=20)]:
        values[date] = chance.random()
        store_night(store, date, values[date])
        event = chance.choice(["done", "done", "killed", "rival saves last", "forgotten"])
        if event == "done":
            chance.choice([backfill, NightIndex(store, History(store))]).update(date, render_index)
            older_caches.append(cache.read_bytes())
            shown = re.findall(r'<li id="(.*?)">.*?badge (\w+)', (tmp_path / "reports/index.html").read_text(), re.S)
            assert dict(shown) == {str(each): "fail" if value < 0.5 else "pass" for each, value in values.items()}
        elif event == "rival saves last":
            cache.write_bytes(chance.choice(older_caches))
        elif event == "forgotten":
            shutil.rmtree(tmp_path / f"_runs/{date}")
            del values[date]
        assert trend(History(store)) == (values, [])


def test_a_damaged_old_night_is_named_until_it_is_run_again(tmp_path):
    store = ResultStore(str(tmp_path))
    for date in DATES:
        store_night(store, date, 1.0)
    NightIndex(store, History(store)).update(LATER, render_index)
    next(tmp_path.glob(f"_runs/{DATES[0]}/*/manifest.json")).write_text("{")
    for _ in range(2):
        values, (warning,) = trend(History(store))
        assert list(values) == DATES[1:] and f"{DATES[0]} (" in warning and "left out" in warning
        NightIndex(store, History(store)).update(LATER, render_index)
    store_night(store, DATES[0], 1.0)
    assert trend(History(store)) == (dict.fromkeys(DATES, 1.0), [])
