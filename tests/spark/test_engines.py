"""Choosing an engine. What runs on Sail is in tests/sail."""

import pytest

from recmetrics_spark import ConfigError, evaluate
from recmetrics_spark.spark import sail
from tests.support import lists, pairs


@pytest.mark.parametrize(
    ("engine", "message"), [("sail", r'pip install "recmetrics-spark\[sail\]"'), ("duck", "neither")]
)
def test_an_engine_that_is_not_there(monkeypatch, engine, message):
    monkeypatch.setattr(sail, "find_spec", lambda name: None)
    monkeypatch.setattr(sail, "_holds", [])
    with pytest.raises(ConfigError, match=message):
        evaluate(lists(u="a"), pairs(u="a"), engine=engine)
