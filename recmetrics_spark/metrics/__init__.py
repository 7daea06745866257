"""The metrics. Every module in this folder is imported, so a new file registers itself."""

import importlib
import pkgutil

from recmetrics_spark.metrics.labels import Label, parse_label
from recmetrics_spark.metrics.registry import METRICS, Metric

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["METRICS", "Label", "Metric", "parse_label"]
