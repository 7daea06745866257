import pytest

from tests.cases.support import CASES, check

pytestmark = pytest.mark.bulk


@pytest.mark.parametrize("name", CASES)
def test_a_real_log_is_read_rightly_or_refused(spark, tmp_path, name):
    check(CASES[name], tmp_path)


def test_the_advice_on_a_shared_position_works(spark, tmp_path):
    case = CASES["links_that_share_a_position"]
    job = case["job"] | {"inputs": {"recommendations": {"columns": {"rank": "position"}}}}
    check({"files": case["files"], "job": job, "values": {"mrr": (1 / 3 + 1) / 2}}, tmp_path)


def test_the_advice_on_letter_case_and_on_event_types_works(spark, tmp_path):
    files = {"r.csv": "user_id,items\nu,A|b\n", "i.csv": "user_id,item_id,event_type\nu,a,order\nu,B,click\n"}
    inputs = {
        "recommendations": {"select": ["*", "lower(items) as items"]},
        "interactions": {"select": ["*", "lower(item_id) as item_id", "int(event_type = 'order') as orders"]},
    }
    options = {"relevance": 1, "custom_metrics": {"orders": "sum(interactions.orders)"}, "metrics": ["orders", "cg"]}
    check({"files": files, "job": {"inputs": inputs, "evaluate": options}, "values": {"orders": 1, "cg": 2}}, tmp_path)
