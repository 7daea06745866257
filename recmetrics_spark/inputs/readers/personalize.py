"""The output of an Amazon Personalize batch inference job."""

from pyspark.sql import functions as F
from pyspark.sql import types as T

from recmetrics_spark.errors import InputError
from recmetrics_spark.inputs.layout import ERROR_LINE
from recmetrics_spark.inputs.readers import paths
from recmetrics_spark.inputs.readers.json_records import scan_records
from recmetrics_spark.inputs.readers.listing import Listing, texts
from recmetrics_spark.inputs.readers.reading import Parsed

_FIELDS = [
    T.StructField("input", T.StructType(texts(["userId", "itemId"]))),
    T.StructField("output", T.StructType([T.StructField("recommendedItems", T.ArrayType(T.StringType()))])),
    *texts(["error"]),
]


def read_personalize(listing: Listing) -> Parsed:
    """The order is that of `recommendedItems`: promoted items stand out of score order."""
    outputs = [file for file in listing.files if paths.format_by_name(file) == "personalize"] or listing.files
    warnings = []
    if others := sorted(set(listing.files) - set(outputs)):
        warnings.append(f"not read, being no .out file: {paths.named(others)}. End the path with /*.out.")
    user, item, items, error = map(F.col, ["input.userId", "input.itemId", "output.recommendedItems", "error"])
    counted = {"users": user.isNotNull(), "related": item.isNotNull(), "answers": items.isNotNull() | error.isNotNull()}
    found = scan_records(listing.only(outputs), T.StructType(_FIELDS), counted)
    parsed = found.checked()
    if not found.total("answers"):
        raise InputError(
            f"{listing.reading.where} has no `output.recommendedItems`. Point it at a batch inference job's output."
        )
    columns = {"source_item_id": item} if found.total("related") else {"user_id": user}
    columns |= {"items": F.when(error.isNull(), items), ERROR_LINE: error.isNotNull()}
    if found.total("users"):
        columns["user_id"] = user
    rows = parsed.rows.withColumns(columns).drop("input", "output", "error")
    return Parsed(rows, [*warnings, *parsed.warnings], parsed.filled)
