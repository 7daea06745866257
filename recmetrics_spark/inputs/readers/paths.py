"""Paths as users write them, as Hadoop's patterns want them, and as Spark reports them. No Spark."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import TypeVar
from urllib.parse import unquote

from recmetrics_spark.config.secrets import without_credentials
from recmetrics_spark.store.files import without_wildcards

COLUMNAR = ("parquet", "orc", "avro")
_COMPRESSIONS = (".gz", ".bz2", ".zst", ".zstd", ".gzip", ".snappy", ".lz4", ".deflate")
_FORMATS = {
    ".parquet": "parquet", ".pq": "parquet", ".orc": "orc", ".avro": "avro", ".csv": "csv", ".tsv": "csv",
    ".json": "json", ".jsonl": "json", ".ndjson": "json", ".out": "personalize",
    ".xlsx": "workbook", ".xls": "workbook", ".ods": "workbook", ".zip": "workbook",
}  # fmt: skip
_Each = TypeVar("_Each")


def format_by_name(file: str) -> str | None:
    name = PurePosixPath(file.lower())
    return _FORMATS.get((name.with_suffix("") if name.suffix in _COMPRESSIONS else name).suffix)


def is_compressed(file: str) -> bool:
    return file.lower().endswith(_COMPRESSIONS)


def is_pattern(path: str) -> bool:
    return bool(re.search(r"[*?\[{]", re.sub(r"\\.", "", path)))


def readings(path: str) -> list[str]:
    """The patterns that a user's path can stand for, from the most literal."""
    return list(dict.fromkeys([without_wildcards(path), re.sub(r"([\[\]{}])", r"\\\1", path), path]))


def from_uri(uri: str) -> str:
    return re.sub(r"^(\w+):///", r"\1:/", unquote(uri))


def without_scheme(file: str) -> str:
    """Platforms report one file under several schemes."""
    return re.sub(r"^\w+:/*", "", file)


def on_this_machine(file: str) -> Path | None:
    path = Path(re.sub(r"^file:|^dbfs:(?=/Volumes/)", "", file))
    return path if path.is_absolute() and path.exists() else None


def folder_of(file: str) -> str:
    return file.rpartition("/")[0]


def partition_values(file: str) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in folder_of(file).split("/") if "=" in name)
    return {unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


def partition_root(patterns: list[str]) -> str | None:
    """The folder above the key=value folders that a pattern or several paths pick, which keeps their keys."""
    splits = [re.fullmatch(r"(.*?)((?:(?:^|/)[^/=]+=[^/]*)+)(/[^/=]*)?", pattern) for pattern in patterns]
    roots = {split[1] if split else None for split in splits}
    picks_many = len(patterns) > 1 or bool(splits[0] and is_pattern(splits[0][2]))
    root = roots.pop()
    if not picks_many or roots or root is None or is_pattern(root):
        return None
    return re.sub(r"\\(.)", r"\1", root) or "."


def spread(things: Sequence[_Each], most: int) -> list[_Each]:
    """Up to `most` of them, evenly from the first to the last."""
    count = min(most, len(things))
    return [things[place * (len(things) - 1) // max(count - 1, 1)] for place in range(count)]


def named(files: Sequence[str]) -> str:
    shown = ", ".join(without_credentials(file.removeprefix("file:")) for file in files[:3])
    return shown + (f" and {len(files) - 3:,} more" if files[3:] else "")
