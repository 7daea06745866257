"""Each shape of log runs from a config alone."""

import json

import pytest

from recmetrics_spark import ConfigError, InputError, evaluate, run
from tests.support import counts, table, values, warned

pytestmark = pytest.mark.usefixtures("spark")


def job(options, **inputs):
    with run({"inputs": inputs, "evaluate": options}) as result:
        return result


def json_lines(path, *rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_one_impression_table_from_the_catalog_serves_as_both_inputs(spark):
    rows = [("s1", "a", 1, False, 1), ("s1", "b", 2, True, 1), ("s2", "a", 1, False, 1), ("s3", "a", 1, True, 2)]
    spark.createDataFrame(rows, ["session_id", "sku", "position", "click", "day"]).createOrReplaceTempView(
        "impressions"
    )
    source = {"table": "impressions", "columns": {"item_id": "sku"}, "filter": "day = 1"}
    options = {"unit": "session_id", "relevance": "click", "population": "served", "metrics": "mrr"}
    assert values(job(options, recommendations=source, interactions=source)) == {"mrr": 0.25}


@pytest.mark.parametrize(
    ("select", "revenue"),
    [
        pytest.param(["*", "inline(lines)"], 25, marks=pytest.mark.oldest),
        pytest.param(["user_id", "order_id", "explode(skus) as item_id", "10 as amount"], 30, marks=pytest.mark.bulk),
        pytest.param(["user_id", "inline(events)"], 17, marks=pytest.mark.bulk),
        pytest.param(["user_id", "order_id", "posexplode(skus) as (amount, item_id)"], 3, marks=pytest.mark.bulk),
    ],
)
def test_the_events_that_a_select_makes_of_one_row_are_no_copies_of_each_other(tmp_path, select, revenue):
    def bought(*amounts):
        return [{"item_id": "a", "amount": amount} for amount in amounts]

    order = {"user_id": "u", "order_id": 1, "skus": ["a"] * 3, "lines": bought(10, 10, 5)}
    order["events"] = [event | {"ts": 1_772_366_400} for event in bought(10, 10, 7)]
    result = job(
        {"population": "served", "custom_metrics": {"revenue": "sum(interactions.amount)"}, "metrics": "revenue"},
        recommendations=json_lines(tmp_path / "lists.jsonl", {"user_id": "u", "items": ["a"]}),
        interactions={"path": json_lines(tmp_path / "twice.jsonl", order, order), "select": select},
    )
    assert values(result) == {"revenue": revenue}


@pytest.mark.oldest
def test_nested_events_with_their_own_time_spellings(tmp_path):
    served = tmp_path / "served.csv"
    served.write_text(
        "user_id,request_id,items,shown\nu,1,a|b|c,01/03/2026 12:00\nu,2,\"['c', 'b']\",01/03/2026 12:10\n"
    )
    minute = {"sku": "b", "at": 1_772_366_460_000}
    events = json_lines(tmp_path / "events.jsonl", {"who": {"id": "u"}, "events": [minute]})
    result = job(
        {"unit": ["user_id", "request_id"], "attribution_window": "30m", "population": "served", "metrics": "mrr"},
        recommendations={"path": served, "columns": {"timestamp": "shown"}, "time_format": "dd/MM/yyyy HH:mm"},
        interactions={
            "path": events,
            "select": ["who.id as user_id", "inline(events)"],
            "columns": {"item_id": "sku", "timestamp": "at"},
            "epoch_unit": "ms",
        },
    )
    assert values(result) == {"mrr": 0.25}


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        ({"columns": {"sku": "item_id"}}, InputError, "our name comes first"),
        ({"filter": "nothing = 1"}, ConfigError, "`filter`.*nothing"),
        (
            {"filter": "user_id = 'nobody'", "select": ["user_id", "sku as item_id", "1 as score"]},
            InputError,
            "no rows.*`filter`",
        ),
        ({"select": ["nothing"]}, ConfigError, "`select`.*nothing"),
        ({"format": "parqet"}, InputError, "Check `format`"),
        ({"path": None, "table": "nowhere"}, InputError, "nowhere"),
    ],
)
def test_a_source_that_does_not_fit_its_file_is_refused(tmp_path, keys, error, message):
    source = {"path": json_lines(tmp_path / "a.jsonl", {"user_id": "u", "sku": "a"}), **keys}
    with pytest.raises(error, match=message):
        job({}, recommendations=source, interactions=source)


def test_personalize_batch_output_with_its_own_csv_files(tmp_path):
    json_lines(
        tmp_path / "batch/users.json.out",
        {"input": {"userId": "u"}, "output": {"recommendedItems": ["a", "b"], "scores": [0.1, 0.9]}, "error": None},
        {"input": {"userId": "v"}, "output": None, "error": "no such user"},
    )
    (tmp_path / "batch/_CHECK").write_text("ok")
    json_lines(tmp_path / "batch/users.json", {"userId": "u"})
    (tmp_path / "events.csv").write_text("USER_ID,ITEM_ID,TIMESTAMP\nu,b,1772366400\nv,a,1772366400\n")
    (tmp_path / "items.csv").write_text("ITEM_ID,GENRES\na,Drama|War\nb,Drama\n")
    result = job(
        {"metrics": ["mrr", "diversity"]},
        recommendations={"path": tmp_path / "batch", "format": "personalize"},
        interactions=tmp_path / "events.csv",
        catalog=tmp_path / "items.csv",
    )
    assert values(result) == {"mrr": 0.25, "diversity": 1}
    assert counts(result)["error_lines"] == 1
    assert warned(result, "report an error")


def test_related_items_are_not_clustered_by_the_users_who_met_them():
    related = table("source_item_id items", ("a", ["b", "c"]), ("b", ["a"]))
    clicks = table("source_item_id user_id item_id", ("a", "u", "b"), ("a", "v", "c"), ("b", "u", "c"))
    with evaluate(related, clicks, unit="source_item_id", metrics="precision") as result:
        assert (values(result), values(result, column="clusters")) == ({"precision": 0.5}, {"precision": 2})


def test_trec_files_with_mixed_whitespace_and_hashes(tmp_path):
    (tmp_path / "run").write_text("1 Q0\tdoc#1  2 0.1 tag\n 1\tQ0 doc#2 1\t0.9 tag\r\n\n")
    (tmp_path / "qrels").write_text("1  0\tdoc#1 2\n1 0 doc#2 0\n")
    recommendations, interactions = ({"path": tmp_path / name, "format": "trec"} for name in ("run", "qrels"))
    result = job({"metrics": ["mrr", "cg"]}, recommendations=recommendations, interactions=interactions)
    assert values(result, "default") == {"mrr": 0.5, "cg": 2}
