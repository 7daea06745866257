"""Finds data files whose names Spark hides. It lists none of them, so only this machine's can be found."""

import glob
import os
import re
from pathlib import Path

from recmetrics_spark.inputs.readers.paths import format_by_name, named

# What Spark, table formats, notebooks and macOS keep beside the data.
_BOOKKEEPING = re.compile(r"/(_spark_metadata/|_delta_log/|\.hoodie/|\.ipynb_checkpoints/|\._|_manifest|_metadata\.)")
_HIDDEN = re.compile(r"/(\.|_[^/=]*(/|$))")


def hidden_warnings(paths: list[str]) -> list[str]:
    hidden = hidden_files(paths)
    return [f"not read, as Spark hides such names: {named(hidden)}. Rename them if they are whole."] if hidden else []


def hidden_files(paths: list[str]) -> list[str]:
    found = set()
    for path in (re.sub(r"^file:(//)?(?=/)", "", each).rstrip("/") for each in paths):
        for top in [Path(path)] if os.access(path, os.F_OK) else map(Path, glob.glob(path)):  # noqa: PTH207
            under = [f"{folder}/{name}" for folder, _, names in os.walk(top) for name in names]
            inner = {str(top): f"/{top.name}"} if top.is_file() else {file: file[len(str(top)) :] for file in under}
            found |= {file for file, name in inner.items() if _is_hidden_data(name)}
    return sorted(found)


def _is_hidden_data(name: str) -> bool:
    if name.endswith("._COPYING_"):
        return True
    return bool(_HIDDEN.search(name) and not _BOOKKEEPING.search(name) and format_by_name(name))
