"""Limits that keep the driver and the query plan small. All are set well above real use."""

from recmetrics_spark.errors import InputError

MODELS = 50
METRICS = 200
K = 10_000
SEGMENTS = 20
SEGMENT_VALUES = 1_000
ITEM_GROUP_VALUES = 20_000
RESULT_ROWS = 1_000_000
GRADES = 1_000
GATES = 500
SOURCES = 200
DAYS = 1_000
CONFIG_BYTES = 1_000_000
CONFIG_DEPTH = 20
CONFIG_VALUES = 50_000


def check_models(count: int) -> None:
    if count > MODELS:
        raise InputError(
            f"recommendations hold more than {MODELS} models, the limit for one run. "
            "Check that `model` is the right column, or keep fewer with `filter`."
        )
