"""Writes files, runs the job on them as recommendations, and shows which items it read."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from recmetrics_spark import run


@dataclass
class Read:
    items: dict[str, list[str]]
    warnings: list[str]

    def about(self, word):
        return [warning for warning in self.warnings if word in warning]

    def warned(self, *phrases):
        return any(all(phrase in warning for phrase in phrases) for warning in self.warnings)


def write(folder, files):
    """A mapping of columns is written as Parquet."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), folder / name)
        else:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def columns(item, **others):
    """One shown item."""
    return {"user_id": ["u"], "item_id": [item], "score": [1]} | {name: [each] for name, each in others.items()}


def showing(*sqls, **keys):
    """A source whose items are the values of some SQL, so that the job's result shows them."""
    values = ", ".join(f"coalesce(string({sql}), 'null')" for sql in sqls)
    return {"select": ["'u' as user_id", "1 as score", f"concat_ws(' ', {values}) as item_id"], **keys}


def read_all(sources, **options):
    """One run, in which each source is a model."""
    with tempfile.TemporaryDirectory() as folder:
        events = write(Path(folder), {"events.parquet": {"user_id": ["u"], "item_id": ["a"]}})
        lists = [{"model": model, **source} for model, source in sources.items()]
        inputs = {"recommendations": lists, "interactions": events}
        with run({"inputs": inputs, "evaluate": {"metrics": "mrr", **options}}) as result:
            items = {model: [] for model in sources}
            for model, item in result.item_exposure.where("k is null").select("model", "item_id").collect():
                items[model].append(str(item))
            return Read({model: sorted(each) for model, each in items.items()}, result.warnings)


def read(path, **keys):
    return read_all({"only": {"path": path, **keys}})
