"""Has Spark plan a team's own metrics on rows of the right types, so that a mistake shows before any list is ranked."""

from collections.abc import Mapping

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recmetrics_spark.config.selection import Selection
from recmetrics_spark.errors import ConfigError
from recmetrics_spark.metrics import Label
from recmetrics_spark.metrics.custom import INPUTS
from recmetrics_spark.spark.failures import explained
from recmetrics_spark.spark.frames import named


def custom_sql_problems(inputs: Mapping[str, DataFrame], selection: Selection) -> list[ConfigError]:
    custom = {label.name: label for label in selection.labels if label.metric.custom_sql}
    if not custom:
        return []
    own = {"slot": F.lit(1), "length": F.lit(1), "grade": F.lit(0.0), "hit": F.lit(True)}
    entries = inputs["interactions"].select("item_id", *named(own))
    for name in INPUTS:
        if columns := selection.columns_of(name):
            entries = entries.crossJoin(inputs[name].select(*columns))
    problems = []
    for label in custom.values():
        try:
            _plan(label, entries)
        except ConfigError as problem:
            problems.append(problem)
    return problems


def _plan(label: Label, entries: DataFrame) -> None:
    key, value = f"custom_metrics.{label.name}", label.value()
    with explained(key, ConfigError):
        planned = entries.groupBy("length").agg(value.y, F.lit(1) if value.x is None else value.x)
        for field in planned.schema.fields[1:]:
            if not isinstance(field.dataType, T.NumericType | T.BooleanType):
                kind = field.dataType.simpleString()[:100]
                raise ConfigError(f"{key}: it gives {kind}, not a number. Count it, or cast it to double.")
