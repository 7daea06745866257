"""A few hashes of the rows that a night read, by which a period sees that two nights read the same ones.

The smallest hashes of two logs have about as great a share in common as their rows do.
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


def smallest_hashes(frames: Frames) -> dict[str, DataFrame]:
    """For each input whose rows are added up over nights."""
    queries = {}
    for name in filter(frames.parts, ("recommendations", "outcomes")):
        parts = [rows.where(F.isnull(MALFORMED)) if MALFORMED in rows.columns else rows for rows in frames.parts(name)]
        hashes = stacked(rows.select(F.expr(row_hash(rows)).alias("hash")) for rows in parts)
        queries[name] = hashes.orderBy("hash").limit(_HASHES)
    return queries


def note(name: str, hashes: list[Row], frames: Frames) -> dict[str, Any]:
    """A row with no time may come again on another day. It is the same row only if it is from the same file."""
    is_timed = all(fields.get("timestamp") for fields in frames.fields(name))
    places = sorted({short_digest(without_scheme(place)) for place in frames.places[name]})
    return {"rows": sorted({row["hash"] for row in hashes}), "places": ["any"] if is_timed else places[:_HASHES]}
