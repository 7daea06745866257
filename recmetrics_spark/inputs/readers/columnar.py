"""Parquet, ORC and Avro. Files are read in groups of one schema, so that no part's columns are taken for another's."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
from pyspark.sql import types as T

from recmetrics_spark.inputs.readers import paths
from recmetrics_spark.inputs.readers.footers import read_footer
from recmetrics_spark.inputs.readers.listing import BLOCK, FILE, Listing
from recmetrics_spark.inputs.readers.parts import Part, united
from recmetrics_spark.inputs.readers.reading import Parsed
from recmetrics_spark.inputs.readers.shared_schema import shared_schema
from recmetrics_spark.spark import sail
from recmetrics_spark.store.files import without_wildcards

_SPARK_PART = re.compile(r"/part-\d+-(?:tid-\d+-)?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})[^/]*$")
_FOOTERS_AT_ONCE = 8
_FOOTER_BYTES = 16_000_000
# A file's schema costs a job. Many small files are read sooner than they are asked one by one.
_FEW_FILES, _SMALL_FILE_BYTES = 32, 32_000_000
_BINARY_FILE = [
    T.StructField("path", T.StringType()),
    T.StructField("modificationTime", T.TimestampType()),
    T.StructField("length", T.LongType()),
    T.StructField("content", T.BinaryType()),
]


def read_columnar(listing: Listing, format: str) -> Parsed:
    local = {file: path for file in listing.files if (path := paths.on_this_machine(file))}
    filled = None
    if format == "parquet" and len(local) == len(listing.files):
        footers = _local_footers(local, listing)
        schemas = {file: schema for file, (schema, _) in footers.items()}
        filled = [file for file, (_, rows) in footers.items() if rows]
    else:
        schemas = _schemas_by_spark(listing, format)
    groups: dict[tuple[T.StructField, ...], list[str]] = {}
    for file, schema in schemas.items():
        if schema:
            groups.setdefault(tuple(schema), []).append(file)
    warnings = listing.empty_files(file for files in groups.values() for file in files)
    parts = [
        Part(files, listing.only(files).load(format, fields, listing.options).drop(BLOCK))
        for fields, files in groups.items()
    ]
    whole = united(parts, listing.reading)
    return Parsed(whole.rows, [*warnings, *whole.warnings], filled)


def _local_footers(files: dict[str, Path], listing: Listing) -> dict[str, tuple[T.StructType, int]]:
    footers = {}
    for file, path in files.items():
        try:
            footers[file] = read_footer(path) if path.stat().st_size else (T.StructType(), 0)
        except (pa.ArrowException, OSError):  # Spark says what is wrong with it, or has the key to it
            if sail.is_running():  # which would take it for an empty file
                raise sail.refusal(f"{listing.reading.where}: {paths.named([file])} is cut off or encrypted") from None
            footers[file] = _schema_of(file, listing, "parquet"), 1
    return footers


def _schemas_by_spark(listing: Listing, format: str) -> dict[str, T.StructType]:
    """The parts of one write of Spark's have one schema, so one of them is asked."""
    # This format gives a row for each file that is not empty, and opens none.
    sizes: dict[str, int] = dict(listing.load("binaryFile", _BINARY_FILE, {}).select(FILE, "length").collect())
    uris = listing.named(sizes)
    writes: dict[str, list[str]] = {}
    for file in uris:
        write = _SPARK_PART.search(file)
        writes.setdefault(write[1] if write else file, []).append(file)
    small = [first for first, *_ in writes.values() if sizes[uris[first]] < _SMALL_FILE_BYTES]
    schemas = shared_schema(listing.only(small), format) if len(small) > _FEW_FILES and format != "avro" else {}
    rest = [first for first, *_ in writes.values() if first not in schemas]
    with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
        schemas |= zip(rest, pool.map(lambda file: _schema_of(file, listing, format), rest), strict=True)
    return {file: schemas[files[0]] for files in writes.values() for file in files}


def _schema_of(file: str, listing: Listing, format: str) -> T.StructType:
    options = {key: value for key, value in listing.options.items() if key != "basepath"}
    reader = listing.reading.spark.read.options(**options)
    try:
        return reader.load(without_wildcards(file), format=format).schema
    except Exception as error:
        if "TIMESTAMP(NANOS" in str(error):  # which Spark reads as numbers, but refuses to infer
            content = reader.load(without_wildcards(file), format="binaryFile")
            (end,) = content.selectExpr(f"substring(content, -int(least(length, {_FOOTER_BYTES})))").collect()[0]
            return read_footer(pa.BufferReader(bytes(end)))[0]
        if "UNABLE_TO_INFER_SCHEMA" in str(error):  # a file of no columns, or one that `ignoreCorruptFiles` skips
            return T.StructType()
        raise
