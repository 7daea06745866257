"""A few hashes of the lists that a night read, by which a period sees that two nights read the same ones.

The smallest hashes of two logs have some in common if more than about 1% of their rows are the same.
"""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.inputs.identity import row_hash
from recmetrics_spark.inputs.layout import MALFORMED, Frames
from recmetrics_spark.inputs.readers.paths import without_scheme
from recmetrics_spark.names import short_digest
from recmetrics_spark.spark.frames import stacked
from recmetrics_spark.tables import Row

_HASHES = 256


def smallest_hashes(frames: Frames) -> DataFrame:
    hashes = []
    for _, rows in frames.recommendations:
        whole = rows.where(F.isnull(MALFORMED)) if MALFORMED in rows.columns else rows
        hashes.append(whole.select(F.expr(row_hash(rows)).alias("hash")))
    return stacked(hashes).orderBy("hash").limit(_HASHES)


def note(hashes: list[Row], frames: Frames) -> dict[str, Any]:
    """A row with no time may be served again on another day. It is the same list only if it is from the same file."""
    is_timed = all(fields.get("timestamp") for fields in frames.fields("recommendations"))
    places = sorted({short_digest(without_scheme(place)) for place in frames.places_of_lists})
    return {"rows": sorted({row["hash"] for row in hashes}), "places": None if is_timed else places[:_HASHES]}
