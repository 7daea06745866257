import random

import pandas as pd
import pytest

from recmetrics_spark import InputError, evaluate
from tests.support import counts, evaluated, table, values

pytestmark = pytest.mark.usefixtures("spark")

WINDOW = 10
OPTIONS = dict(unit=["user_id", "request_id"], attribution_window=f"{WINDOW}s")


def naive_list_of(event, served):
    time = event["timestamp"]
    latest = time + (59 if time % 60 == 0 else 0)
    own = [each for each in served if each["user_id"] == event["user_id"]]
    open_lists = [each for each in own if time - WINDOW < each["timestamp"] <= latest]
    showing = [each for each in open_lists if event["item_id"] in each["items"]]
    return max(showing or open_lists, key=lambda each: each["timestamp"], default=None)


@pytest.mark.parametrize("seed", [pytest.param(1, marks=pytest.mark.oldest), 2])
def test_random_streams_match_a_naive_oracle(seed):
    draw = random.Random(seed)

    def moment():  # on a coarse grid, so that many events fall exactly on a window's edge
        return {"user_id": draw.randrange(6), "timestamp": 1_700_000_000 + 5 * draw.randrange(25)}

    served = [
        moment() | {"model": draw.choice("ab"), "request_id": number, "items": draw.sample("pqrstuvw", 3)}
        for number in range(120)
    ]
    served = list({(each["user_id"], each["model"], each["timestamp"]): each for each in served}.values())
    events = [moment() | {"item_id": draw.choice("pqrstuvwx")} for _ in range(400)]
    with evaluate(pd.DataFrame(served), pd.DataFrame(events), metrics="recall@2", **OPTIONS) as result:
        found = {(row.model, int(row.request_id)): row.value for row in result.per_unit.collect()}

    expected = {}
    for model in "ab":
        own = [each for each in served if each["model"] == model]
        targets = [naive_list_of(event, own) for event in events]
        for each in own:
            if relevant := {event["item_id"] for event, target in zip(events, targets, strict=True) if target is each}:
                expected[model, each["request_id"]] = len(relevant & set(each["items"][:2])) / len(relevant)
        assert counts(result, "interactions", model)["unattributed_events"] == targets.count(None)
        last = max(event["timestamp"] for event in events)
        assert counts(result, model=model)["open_windows"] == sum(each["timestamp"] + WINDOW > last for each in own)
    assert found == pytest.approx(expected)


@pytest.mark.bulk
def test_of_lists_shown_at_one_time_the_higher_slot_wins_and_never_a_name():
    users = range(200)
    shelves = {"a": ["x", "y"], "b": ["y", "x"], "c": ["z"], "d": ["z"]}
    served = table("user_id request_id items", *((user, *shelf) for user in users for shelf in shelves.items()))
    events = table("user_id item_id", *((user, item) for user in users for item in "xyz"))
    logs = (log.assign(timestamp=1_700_000_001) for log in (served, events))
    result = evaluated(*logs, metrics="mrr", population="served", segments="request_id", **OPTIONS)
    a, b, c, d = (values(result, segment=("request_id", name))["mrr"] for name in shelves)
    assert (a, b, c + d) == (1, 1, pytest.approx(1)) and 0.35 < c < 0.65


@pytest.mark.bulk
def test_a_bot_with_100000_events_and_10000_lists(spark):
    served = spark.range(10_000).selectExpr("0 user_id", "id request_id", "array(-1, id) items", "60 * id timestamp")
    events = spark.range(100_000).selectExpr("0 user_id", "id div 10 item_id", "6 * id timestamp")
    result = evaluated(served, events, metrics="mrr", unit=OPTIONS["unit"], attribution_window="1d")
    assert (values(result), values(result, column="n")) == ({"mrr": 0.5}, {"mrr": 10_000})


def test_times_are_utc_unless_they_carry_a_zone():
    spellings = [
        "2026-03-01T12:00:05Z",
        "2026-03-01 12:00:05",
        "2026-03-01T13:00:05+01:00",
        "2026-03-01 07:00:05.250 -0500",
        "2026/03/01 12:00",
        "2026-03-01T13:00+01:00",
        "2026-03-01 12:00:05 UTC",
        "1772366405",
    ]
    noon = pd.Timestamp("2026-03-01 12:00")
    served = table("user_id request_id items timestamp", *((text, 1, ["a"], noon) for text in spellings))
    events = table("user_id item_id timestamp", *((text, "a", text) for text in spellings))
    assert values(evaluated(served, events, metrics="mrr", population="served", **OPTIONS)) == {"mrr": 1}


@pytest.mark.parametrize(
    ("time", "options", "message"),
    [
        ("01/03/2026 12:00", OPTIONS, "day-first.*time_format"),
        (1_772_366_405_000, OPTIONS, "epoch_unit: ms"),
        (1_000, OPTIONS, "no event falls within"),
        (1_772_366_405, {"unit": OPTIONS["unit"]}, "set `attribution_window`"),
    ],
)
@pytest.mark.bulk
def test_events_that_cannot_be_attributed_are_refused(time, options, message):
    served = table("user_id request_id items timestamp", ("u", 1, ["a"], 1_772_366_400))
    with pytest.raises(InputError, match=message):
        evaluated(served, table("user_id item_id timestamp", ("u", "a", time)), **options)
