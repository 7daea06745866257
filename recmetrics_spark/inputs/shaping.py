"""A source's `decimal`, `select`, `columns`, `filter`, time and list settings, applied in that order."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.config.sources import Source
from recmetrics_spark.errors import ConfigError, InputError, quoted
from recmetrics_spark.inputs.causes import advice
from recmetrics_spark.inputs.decimals import with_decimal_points
from recmetrics_spark.inputs.expressions import Typed, Typing
from recmetrics_spark.inputs.fields import SEPARATOR, Fields
from recmetrics_spark.inputs.layout import ERROR_LINE, MALFORMED
from recmetrics_spark.inputs.normalising import with_our_names
from recmetrics_spark.inputs.times import UNCLEAR_ZONE, TimeSpelling
from recmetrics_spark.quality.findings import Findings
from recmetrics_spark.spark.failures import explained
from recmetrics_spark.sql import parsed

_MOST_UNREADABLE = 0.01


def shaped(rows: DataFrame, source: Source, where: str, findings: Findings) -> DataFrame:
    if MALFORMED in rows.columns:
        # Lines that did not parse skip these steps, so that no filter can hide them from the count.
        malformed = rows.where(f"{MALFORMED} is not null").select(MALFORMED)
        whole = shaped(rows.where(f"{MALFORMED} is null").drop(MALFORMED), source, where, findings)
        return whole.unionByName(malformed, allowMissingColumns=True)
    if source.decimal == ",":
        rows = with_decimal_points(rows, source, where)
    if source.select:
        rows = _selected(rows, source, where, findings)
    rows, old_names = with_our_names(rows, source.columns, where)
    if source.filter:
        rows = filtered(rows, source, where, findings)
    rows = rows.drop(*old_names)
    if source.time_format or source.epoch_unit != "s":
        rows = _with_times(rows, source, where)
    return rows if source.list_separator == "|" else _with_separator(rows, source.list_separator, where)


def filtered(rows: DataFrame, source: Source, where: str, findings: Findings) -> DataFrame:
    what = f"{where}: `filter`"
    typed = _typing(rows, source, where).typed(parsed(source.filter or "true", what, "truth"))
    _check_losses(rows, typed, what, findings)
    with explained(what, ConfigError):
        return _analyzed(rows.where(typed.sql))


def _selected(rows: DataFrame, source: Source, where: str, findings: Findings) -> DataFrame:
    what, typing = f"{where}: `select`", _typing(rows, source, where)
    sqls = []
    for expression in (parsed(sql, what, "raw") for sql in source.select):
        typed = typing.typed(expression)
        _check_losses(rows, typed, what, findings)
        sqls.append(typed.sql)
    if ERROR_LINE in rows.columns and "*" not in sqls:
        sqls.append(ERROR_LINE)
    with explained(what, ConfigError):
        return _analyzed(rows.selectExpr(*sqls))


def _typing(rows: DataFrame, source: Source, where: str) -> Typing:
    return Typing(rows, where, TimeSpelling(source.time_format, source.epoch_unit), is_table=bool(source.table))


def _analyzed(rows: DataFrame) -> DataFrame:
    _ = rows.schema  # Spark Connect finds a mistake only when asked
    return rows


def _check_losses(rows: DataFrame, typed: Typed, what: str, findings: Findings) -> None:
    for field, value in typed.losses.items():
        bad, total, example = rows.selectExpr(
            f"count_if({value.lost})", "count(1)", f"min(if({value.lost}, string({field.sql}), null))"
        ).collect()[0]
        if not bad:
            continue
        kind = "time" if value.check == "bad_time" else "number"
        problem = f"{what} reads `{field.name}` as a {kind}, but {bad:,} values are not, such as {quoted([example])}."
        if bad > _MOST_UNREADABLE * total:
            as_text = " To compare it as text, put the other side in quotes." if kind == "number" else ""
            raise InputError(f"{problem} {advice(value.check, [example])}{as_text}")
        findings.warn(f"{problem} They count as null.")


def _with_times(rows: DataFrame, source: Source, where: str) -> DataFrame:
    field = Fields(rows, where).scalar(
        "timestamp", "`epoch_unit` and `time_format` describe it. Name it with `columns`."
    )
    spelling = TimeSpelling(source.time_format, source.epoch_unit)
    if not spelling.format:
        time = f"timestamp_micros(coalesce({spelling.from_number(field.sql)}, {field.micros}))"
        return rows.withColumn(field.name, F.expr(time))
    if "z" in spelling.letters:
        for (example,) in rows.where(f"{field.label()} rlike '{UNCLEAR_ZONE}'").select(field.sql).limit(1).collect():
            raise InputError(f"{where}: `{field.name}` has {quoted([example])}. {advice('bad_time', [example])}")
    return rows.withColumn(field.name, F.expr(spelling.from_format(field.label(), in_utc=True)))


def _with_separator(rows: DataFrame, separator: str, where: str) -> DataFrame:
    """Marks every text column, as only the options say which of them hold categories."""
    columns = [
        F.col(field.sql).alias(field.name, metadata={SEPARATOR: separator}) if field.is_text else F.col(field.sql)
        for field in Fields(rows, where)
    ]
    return rows.select(*columns)
