"""Finds and loads files for Sail, whose own readers know nothing of malformed lines or of a row's file.

Text is parsed strictly and copied to Parquet. Whatever Spark would mend, skip or count is refused.
"""

import glob
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from recmetrics_spark.errors import MissingLogs
from recmetrics_spark.inputs.readers import paths, well_formed
from recmetrics_spark.inputs.readers.hidden import hidden_warnings
from recmetrics_spark.inputs.readers.lakehouse import MARKS, SINK_LOG, files_of_table
from recmetrics_spark.inputs.readers.listing import BLOCK, FILE, HEAD_BYTES, Listing, no_such_path
from recmetrics_spark.inputs.readers.reading import Parsed, Reading
from recmetrics_spark.names import identifier, name_key
from recmetrics_spark.spark import sail
from recmetrics_spark.spark.frames import stacked, with_columns
from recmetrics_spark.store.files import local_path, reaching

_FORMATS = ("parquet", "csv", "json", "trec", "delta", "iceberg")
_OPTIONS = {"sep", "delimiter", "header", "inferschema", "versionasof"}
_HADOOP_TABLE = "metadata/version-hint.text"


def table_format(reading: Reading) -> str | None:
    """The source's `format`, or that of a Delta folder. Refuses what is no plain path on this machine."""
    source = reading.source
    if source.table or not all(map(local_path, source.path)):
        raise sail.refusal(f"{reading.where}: Sail reads only files on this machine")
    if others := [key for key in reading.options if key not in _OPTIONS]:
        raise sail.refusal(f"{reading.where}: Sail lacks the option `{others[0]}`")
    format = source.format or ("delta" if Path(_local(source.path[0]), "_delta_log").is_dir() else None)
    if format not in (None, "tsv", "jsonl"):
        check_format(format, reading)
    # Sail would take the newest metadata file, where only a catalog knows whether that was committed.
    if format == "iceberg" and not all((_local(path) / _HADOOP_TABLE).exists() for path in source.path):
        raise sail.refusal(f"{reading.where} is no Hadoop table. Give an Iceberg table of a catalog in `table`")
    return format


def check_format(format: str | None, reading: Reading) -> None:
    if format not in _FORMATS:
        raise sail.refusal(f"{reading.where}: Sail does not read the format `{format}`")


def read_table(reading: Reading, path: str, format: str | None) -> DataFrame:
    """A Delta log's bounds leave out NaN. Sail would trust them, and read a column of NaN and 1 as all 1."""
    rows = reading.spark.read.options(**reading.source.options, metadataAsDataRead=True).load(path, format=format)
    floats = [name for name, kind in rows.dtypes if kind in ("float", "double")]
    # No filter is moved past a random number, so none skips files by those bounds.
    return with_columns(rows, {name: F.when(F.rand() >= 0, rows[identifier(name)]) for name in floats})


class SailListing(Listing):
    def load(self, format: str, fields: Iterable[T.StructField], options: dict[str, str]) -> DataFrame:
        """CSV has a last field for the malformed line, and text has one field."""
        taken = {name.lower() for name in self.partitions}
        schema = T.StructType([each for each in fields if each.name.lower() not in taken])
        if format == "parquet":
            return self._rows(schema, {file: self._readable(_local(file), schema) for file in self.files})
        copies = {}
        for file in self.files:
            batches = well_formed.lines(_local(file), self._about(file))
            if format == "csv":
                cells = (
                    well_formed.cells(each, options["sep"], len(schema) - 1, self._about(file)) for each in batches
                )
                tables = (pa.table([*each, pa.nulls(len(each[0]), pa.string())], schema.names) for each in cells)
            else:
                tables = (pa.table([each], schema.names) for each in batches)
            copies[file] = self._copy(tables, pa.schema(dict.fromkeys(schema.names, pa.string())))
        return self._rows(schema, copies)

    def read_json(self) -> Parsed:
        tables = {file: well_formed.records(_local(file), self._about(file)) for file in self.files}
        filled = {file: table for file, table in tables.items() if table}
        warnings = self.empty_files(filled)
        first, *others = (table.schema for table in filled.values())
        names = [*first.names, *self.partitions]
        if any(schema != first for schema in others) or len(set(map(name_key, names))) < len(names):
            raise sail.refusal(
                f"{self.reading.where}: Sail needs the same keys and types in all files, each spelt once"
            )
        if not self.reading.most_rows and not any(map(self.reading.uses, first.names)):
            raise sail.refusal(f"{self.reading.where} has no key that is a known column")
        copies = {file: self._copy([table], first) for file, table in filled.items()}
        return Parsed(self._rows(from_arrow_schema(first), copies).drop(BLOCK), warnings, list(filled))

    @cached_property
    def head(self) -> bytes:
        for file in self.files:
            with well_formed.refusing(self._about(file)), pa.input_stream(_local(file)) as stream:
                if (start := stream.read(HEAD_BYTES)).strip():
                    return start
        return b""

    def _readable(self, parquet: Path, schema: T.StructType) -> Path:
        """The file, or a copy with Spark's types: numbers for times in nanoseconds, and plain values for categories."""
        own = pq.read_schema(parquet)
        if odd := [each.name for each in own if self.reading.uses(each.name) and _hides_nulls(each)]:
            raise sail.refusal(f"{self.reading.where}: `{odd[0]}` can be null around fields that cannot")
        numbers = [each.name for each in schema if each.dataType == T.LongType()]
        has_nanos = any(each.name in numbers and pa.types.is_temporal(each.type) for each in own)
        if not has_nanos and not any("dictionary<" in str(kind) for kind in own.types):
            return parquet
        wanted = to_arrow_schema(schema, timezone="UTC")
        batches = pq.ParquetFile(parquet).iter_batches(columns=schema.names)
        return self._copy((pa.table(batch).cast(wanted) for batch in batches), wanted)

    def _about(self, file: str) -> str:
        return f"{self.reading.input}: {paths.named([file])}"

    def _copy(self, tables: Iterable[pa.Table], schema: pa.Schema) -> Path:
        copy, rows = Path(self.reading.cache.scratch_folder(), "rows.parquet"), 0
        with pq.ParquetWriter(copy, schema) as writer:
            for table in tables:
                writer.write_table(table)
                rows += len(table)
                if rows >= (self.reading.most_rows or float("inf")):
                    break
        return copy

    def _rows(self, schema: T.StructType, parquet: dict[str, Path]) -> DataFrame:
        """`parquet` has, for some of the files, where their rows are."""
        reading = self.reading
        rows = sail.read_parquet(reading.spark, list(parquet.values()), schema, reading.cache.scratch_folder())
        if reading.most_rows:
            share = max(reading.most_rows // len(parquet), 2)
            rows = stacked(rows.where(F.col(sail.FILE_NUMBER) == n).limit(share) for n in range(len(parquet)))
        values = [paths.partition_values(file) for file in parquet]
        columns = {name: sail.by_file([each[name] for each in values]) for name in self.partitions}
        columns |= {FILE: sail.by_file([quote(file) for file in parquet]), BLOCK: F.lit(0)}
        return rows.withColumns(columns).drop(sail.FILE_NUMBER)


def list_files(reading: Reading) -> SailListing:
    """Only for folders in which Spark would read every file, and all are equally deep in key=value folders."""
    given = [str(_local(path)) for path in reading.source.path]
    base = paths.partition_root(given)
    by_path, layouts = {}, set()
    for path, pattern in zip(reading.source.path, given, strict=True):
        with reaching("read", path):
            found = [(file, top) for top in _tops(pattern, path, reading) for file in _files_under(top)]
        if not found:
            raise MissingLogs(f"{reading.input}: {path} holds no files to read. Check the date.")
        by_path[path] = [f"file:{file}" for file, _ in found]
        for file, top in found:
            folders = file.relative_to(base or top).parts[:-1]
            layouts.add(tuple(unquote(name.partition("=")[0]) if "=" in name else "" for name in folders))
    partitions, *others = layouts
    if others or "" in partitions:
        raise sail.refusal(f"{reading.where}: Sail needs all files equally deep, in folders that are named key=value")
    files = sorted({file for under in by_path.values() for file in under})
    if len(files) < sum(map(len, by_path.values())):
        raise sail.refusal(f"{reading.where}: the paths overlap")
    for folder in {above for file in files for above in _local(file).parents}:
        if (folder / SINK_LOG).exists():
            raise sail.refusal(f"{reading.where} holds files of the streaming sink at {folder}")
        for kind, mark in MARKS.items():
            if any(folder.glob(mark)):
                raise files_of_table(reading, kind, str(folder))
    warnings = hidden_warnings(reading.source.path)
    return SailListing(reading, given, reading.options, files, list(partitions), by_path, warnings=warnings)


def _tops(pattern: str, path: str, reading: Reading) -> list[Path]:
    if Path(pattern).exists():
        return [Path(pattern)]
    if set(pattern) & set("{[\\"):
        raise sail.refusal(f"{reading.input}: {path} does not exist, and Sail knows only the wildcards * and ?")
    if not (found := sorted(glob.glob(pattern))):  # noqa: PTH207
        raise no_such_path(reading, path)
    return [Path(each) for each in found]


def _files_under(top: Path) -> Iterator[Path]:
    if top.is_file():
        yield from [top] * _is_seen(top.name)
    elif top.is_dir():
        for name in sorted(filter(_is_seen, os.listdir(top))):  # noqa: PTH208
            yield from _files_under(top / name)


def _hides_nulls(field: pa.Field) -> bool:
    """Sail reads a required field of a null struct as 0, or as empty text."""
    inner = [field.type.field(place) for place in range(field.type.num_fields)]
    is_odd = pa.types.is_struct(field.type) and field.nullable and not all(each.nullable for each in inner)
    return is_odd or any(map(_hides_nulls, inner))


def _is_seen(name: str) -> bool:
    is_hidden = name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("._COPYING_")
    return not is_hidden


def _local(file: str) -> Path:
    path = local_path(file)
    assert path
    return path
