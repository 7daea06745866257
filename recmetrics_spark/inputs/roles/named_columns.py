"""The columns of an input that custom metrics name, typed as their SQL uses them."""

from dataclasses import replace

from recmetrics_spark.errors import ConfigError, suggestion
from recmetrics_spark.inputs.roles.row_typer import RowTyper
from recmetrics_spark.inputs.values.expressions import Typing, field_at
from recmetrics_spark.inputs.values.fields import Field
from recmetrics_spark.metrics import Label
from recmetrics_spark.metrics.custom import entry_column, input_of


def named_field(typer: RowTyper, parts: tuple[str, ...], key: str) -> Field:
    """The column that the SQL of a config's key mentions."""
    if field := field_at(typer.fields, parts):
        return field
    near = suggestion(parts[0], typer.fields.own)
    raise ConfigError(f"{key}: {typer.fields.input} has no column `{'.'.join(parts)}`. {near}")


def add_named_columns(typer: RowTyper, labels: list[Label]) -> None:
    name, fields = typer.fields.input, {}
    for metric in {label.name: label.metric for label in labels}.values():
        for each in (each for sql in metric.custom_sql for each in sql.references if input_of(each) == name):
            with typer.going_on():
                field = named_field(typer, each.parts[1:], f"custom_metrics.{metric.name}")
                fields[replace(each, use="number", is_lenient=False) if name == "interactions" else each] = field
    typer.watch_currency(fields.values())
    for mention, value in Typing(typer.frame, name).values(fields).items():
        field = fields[mention]
        if name == "interactions" and not field.is_text and field.number == "double(null)":
            problem = f"interactions.{field.name} holds {field.type.simpleString()[:100]}, and cannot be added up."
            with typer.going_on():
                raise ConfigError(f"custom_metrics: {problem} Make it a number with `select`.")
            continue
        typer.columns[entry_column(mention)] = f"double({value.sql})" if name == "interactions" else value.sql
        if value.lost:
            typer.lose(value.check, field, value.lost)
