"""A *slice* is the overall population, or the units with one value of one segment."""

from pyspark.sql import DataFrame

from recmetrics_spark.engine.plan import Plan
from recmetrics_spark.tables import OVERALL, Row

SLICE = ["segment", "segment_value"]
WHOLE = -1


def in_slices(frame: DataFrame, plan: Plan) -> DataFrame:
    """Each row once for every slice that it is in. `segment` is the segment's number, or WHOLE."""
    if not plan.layout.segments:
        return frame.selectExpr("*", f"{WHOLE} as segment", f"'{OVERALL}' as segment_value")
    values = [(WHOLE, f"'{OVERALL}'"), *enumerate(plan.layout.segment_columns)]
    slices = ", ".join(f"struct({number} as segment, {value} as segment_value)" for number, value in values)
    return frame.selectExpr("*", f"inline(array({slices}))")


def collected(frame: DataFrame) -> dict[tuple[int, int, str], Row]:
    """The rows of a frame that has one for each model and slice."""
    return {(row["model"], row["segment"], row["segment_value"]): row.asDict() for row in frame.collect()}
