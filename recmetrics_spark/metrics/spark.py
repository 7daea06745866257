"""PySpark's functions, loaded on first use: a config is checked, and a report rebuilt, without Spark."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import Column
    from pyspark.sql import functions as F
else:

    class _Functions:
        def __getattr__(self, name: str) -> Any:
            return getattr(importlib.import_module("pyspark.sql.functions"), name)

    Column, F = Any, _Functions()

__all__ = ["Column", "F"]
