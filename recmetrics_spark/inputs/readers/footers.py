"""Spark's schema for a Parquet file, from its footer. That takes no job, and allows nanosecond times."""

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

_AS_SPARK_READS = {
    pa.uint8(): T.ShortType(), pa.uint16(): T.IntegerType(), pa.uint32(): T.LongType(),
    pa.uint64(): T.DecimalType(20, 0), pa.large_string(): T.StringType(), 
    pa.large_binary(): T.BinaryType(), pa.null(): T.IntegerType(),
    pa.date64(): T.DateType(), pa.timestamp("s"): T.TimestampType(),
}  # fmt: skip


def read_footer(file: object) -> tuple[T.StructType, int]:
    """The schema and the number of rows, of a path or of a buffer with the file's end."""
    # Parquet has no times in seconds, so that unit marks the old INT96 ones, which Spark takes for instants.
    with pq.ParquetFile(file, coerce_int96_timestamp_unit="s") as parquet:
        return _struct(list(parquet.schema_arrow)), parquet.metadata.num_rows


def _struct(fields: list[pa.Field]) -> T.StructType:
    """Leaves out the fields that Spark has no type for, such as times of day."""
    return T.StructType([T.StructField(field.name, kind) for field in fields if (kind := _type(field.type))])


def _type(kind: pa.DataType) -> T.DataType | None:
    if isinstance(kind, pa.BaseExtensionType):
        return _type(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _type(kind.value_type)
    if pa.types.is_duration(kind) or (pa.types.is_timestamp(kind) and kind.unit == "ns"):
        return T.LongType()
    if pa.types.is_struct(kind):
        return _struct(list(kind))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        element = _type(kind.value_type)
        return element and T.ArrayType(element)
    if pa.types.is_map(kind):
        key, item = _type(kind.key_type), _type(kind.item_type)
        return T.MapType(key, item) if key and item else None
    if str(kind) == "string_view":  # by name, as an older pyarrow lacks the views
        return T.StringType()
    if pa.types.is_fixed_size_binary(kind) or str(kind) == "binary_view":
        return T.BinaryType()
    if pa.types.is_time(kind):
        return None
    try:
        return _AS_SPARK_READS.get(kind) or from_arrow_type(kind, prefer_timestamp_ntz=True)
    except TypeError:
        return None
