"""What only a test reads: who is in which arm, and what users did."""

from collections.abc import Mapping

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.config.user_metrics import UserMetric
from recmetrics_spark.inputs.layout import USER, Layout
from recmetrics_spark.inputs.roles.named_columns import named_field
from recmetrics_spark.inputs.roles.row_typer import RowTyper
from recmetrics_spark.inputs.roles.typed_rows import TypedRows
from recmetrics_spark.inputs.values.expressions import Typing
from recmetrics_spark.inputs.values.times import DAY
from recmetrics_spark.names import short_digest
from recmetrics_spark.sql import Reference

# The column of the outcomes that holds the moment of their user's assignment, where there are assignments.
ASSIGNED_AT = "_recmetrics_assigned_at"


def typed_assignments(frame: DataFrame, layout: Layout) -> TypedRows:
    """The user, their model as `owner`, and `assigned_at`, which is null without a `timestamp`."""
    typer = RowTyper("assignments", frame, layout)
    typer.ids({USER: USER})
    with typer.going_on():
        model = typer.fields.scalar("model")
        typer.columns["owner"] = model.title
        typer.reject("blank_id", model, f"({typer.columns['owner']}) is null")
    typer.time(required=bool(typer.fields.get("timestamp")))
    typer.columns["assigned_at"] = typer.columns.pop("time", "bigint(null)")
    return typer.done()


def outcome_column(metric: str, mention: Reference) -> str:
    """Text is typed by its use, so each mention has a column of its own."""
    return f"outcome_{short_digest(metric)}_{mention.span[0]}"


def typed_outcomes(frame: DataFrame, layout: Layout, metrics: Mapping[str, UserMetric]) -> TypedRows:
    """The user, any `outcome_time`, and the columns that the metrics name. A row with no user is not bad."""
    typer = RowTyper("outcomes", frame, layout)
    with typer.going_on():
        fix = "User metrics need it. Name it with `columns`, or give `inputs.outcomes` that have it."
        typer.id(USER, USER, typer.fields.scalar(USER, fix), unless="true")
    typer.identity()
    typer.time(required=False)
    time = typer.columns["outcome_time"] = typer.columns.pop("time", "bigint(null)")
    since = ASSIGNED_AT if ASSIGNED_AT in frame.columns else "bigint(null)"
    # A date with no time reads as midnight, and counts from the date of the assignment.
    typer.columns["is_early"] = f"({time}) + if(({time}) % {DAY} = 0, {DAY - 1}, 0) < {since}"
    typer.tallies["usual_times"] = F.array(
        *(F.percentile_approx("outcome_time", share, 1000) for share in (0.05, 0.95))
    )
    for name, metric in metrics.items():
        with typer.going_on():
            key = f"experiment.user_metrics.{name}"
            fields = {each: named_field(typer, each.parts, key) for each in metric.expression.references}
            typer.watch_currency(fields.values())
            for mention, value in Typing(frame, "outcomes").values(fields).items():
                typer.columns[outcome_column(name, mention)] = value.sql
                if value.lost:
                    typer.lose(value.check, fields[mention], value.lost)
    return typer.done()
