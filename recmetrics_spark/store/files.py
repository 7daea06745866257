"""Single files on any store, through pyarrow and without Spark."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from recmetrics_spark.config.secrets import without_credentials
from recmetrics_spark.errors import DISK_FULL, InputError, UserError, is_disk_full

# pyarrow would retry an unreachable Google Cloud Storage for 15 minutes.
_GCS_RETRY_SECONDS = 60
_NEEDS_LIBHDFS = "For hdfs://, the driver needs libhdfs: set HADOOP_HOME, JAVA_HOME and ARROW_LIBHDFS_DIR."


def local_path(location: str) -> Path | None:
    """The absolute path, if the location is on this machine."""
    location = re.sub(r"^dbfs:(?=/Volumes/)|^file:(//)?(?=/)", "", location)
    return None if re.match(r"\w{2,}:/", location) else Path(location).expanduser().absolute()


def filesystem_of(location: str) -> tuple[fs.FileSystem, str]:
    if path := local_path(location):
        return fs.LocalFileSystem(), path.as_posix()
    # Spark takes the key as it stands, where pyarrow would refuse a space and decode a percent sign.
    if found := re.fullmatch(r"(s3|gs)[an]?://(([^/?@]*)[^?@]*)", location):
        return _from_uri(f"{found[1]}://{found[3]}")[0], found[2].rstrip("/")
    filesystem, inner = _from_uri(location)
    return filesystem, inner.rstrip("/")


def _from_uri(uri: str) -> tuple[fs.FileSystem, str]:
    if uri.startswith(("gs:", "gcs:")) and "retry_limit_seconds=" not in uri:
        uri += f"{'&' if '?' in uri else '?'}retry_limit_seconds={_GCS_RETRY_SECONDS}"
    return fs.FileSystem.from_uri(uri)


@contextmanager
def reaching(action: str, location: str, error_type: type[UserError] = InputError) -> Iterator[None]:
    """Turns a store's refusal into a short error."""
    try:
        yield
    except FileNotFoundError:
        raise error_type(without_credentials(f"cannot {action} {location} as there is no such file.")) from None
    except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        advice = f" {DISK_FULL}" if is_disk_full(error) else ""
        advice += f" {_NEEDS_LIBHDFS}" if re.search("Unable to load lib(hdfs|jvm)", str(error)) else ""
        raise error_type(without_credentials(f"cannot {action} {location} ({str(error)[:400]}).{advice}")) from None


def read_start(location: str, size: int) -> bytes:
    filesystem, path = filesystem_of(location)
    with filesystem.open_input_stream(path) as stream:
        return stream.read(size)


@contextmanager
def unless_gone(filesystem: fs.FileSystem, path: str) -> Iterator[None]:
    """Ignores a failure if another run has moved or deleted the path. S3 reports that as any other error."""
    try:
        yield
    except FileNotFoundError:
        pass
    except OSError:
        if exists(filesystem, path):
            raise


def read_if_there(filesystem: fs.FileSystem, path: str) -> bytes | None:
    with unless_gone(filesystem, path), filesystem.open_input_stream(path) as stream:
        return stream.read()
    return None


def make_folder(filesystem: fs.FileSystem, folder: str) -> None:
    if filesystem.type_name not in ("s3", "gcs"):  # object stores have no folders
        filesystem.create_dir(folder)


def write_bytes(filesystem: fs.FileSystem, path: str, content: bytes) -> None:
    """pyarrow compresses a file whose name ends in .gz, and undoes that when it reads it."""
    make_folder(filesystem, path.rpartition("/")[0])
    # Without its type, a browser downloads a page from an object store. A move keeps it.
    metadata = {"Content-Type": "text/html; charset=utf-8"} if path.endswith(".html") else None
    with filesystem.open_output_stream(path, metadata=metadata) as stream:
        stream.write(content)


def listing(filesystem: fs.FileSystem, folder: str) -> dict[str, fs.FileInfo]:
    """Everything under a folder, by its path from there."""
    selector = fs.FileSelector(folder, allow_not_found=True, recursive=True)
    try:
        entries = filesystem.get_file_info(selector)
    except FileNotFoundError:  # still raised if another run creates a folder just then
        entries = filesystem.get_file_info(selector)
    return {entry.path.removeprefix(folder).lstrip("/"): entry for entry in entries}


def files_in(filesystem: fs.FileSystem, folder: str) -> list[str]:
    return sorted(name for name, entry in listing(filesystem, folder).items() if entry.is_file and "/" not in name)


def exists(filesystem: fs.FileSystem, path: str) -> bool:
    return filesystem.get_file_info(path).type != fs.FileType.NotFound


def for_spark(location: str) -> str:
    """The location as Spark must be told it, so that Spark and pyarrow mean the same place."""
    path = local_path(location)
    if path is None:
        return location.rstrip("/")
    # A bare path would be on the cluster's default file system, except on a Databricks volume.
    return path.as_posix() if path.is_relative_to("/Volumes") else f"file:{path.as_posix()}"


def without_wildcards(path: str) -> str:
    """Spark takes a path that it reads for a pattern."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)
