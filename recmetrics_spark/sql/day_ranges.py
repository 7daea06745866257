"""The days that a condition lets through, where `run_day_0`, `run_day_1` or `run_day_minus_7` stand for dates."""

import math
import re

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from recmetrics_spark.sql import DIALECT

Days = tuple[float, float]
_ANY: Days = (-math.inf, math.inf)
_MARK = re.compile(r"run_day_(minus_)?([0-9]+)")
# For `column OPERATOR day`: what is added to the day to give the first and the last day that pass.
_REACH: dict[type, Days] = {
    exp.EQ: (0, 0),
    exp.GTE: (0, math.inf),
    exp.GT: (1, math.inf),
    exp.LTE: (-math.inf, 0),
    exp.LT: (-math.inf, -1),
}


def day_range(condition: str) -> Days:
    """The first and the last, counted from the run's date. Unbounded where the condition does not say."""
    try:
        return _range(parse_one(condition, dialect=DIALECT))
    except SqlglotError:
        return _ANY


def _range(node: exp.Expr) -> Days:
    if isinstance(node, exp.Paren):
        return _range(node.this)
    if isinstance(node, exp.And | exp.Or):
        firsts, lasts = zip(_range(node.this), _range(node.expression), strict=True)
        return (max(firsts), min(lasts)) if isinstance(node, exp.And) else (min(firsts), max(lasts))
    if isinstance(node, exp.Between | exp.In):
        listed = node.expressions or [node.args.get("low"), node.args.get("high")]
        days = [day for each in listed if each and (day := _day(each)) is not None]
        if len(days) == len(listed):
            return min(days), max(days) - (isinstance(node, exp.Between) and _has_time(node))
        return (-math.inf, max(days)) if days and isinstance(node, exp.Between) else _ANY
    if reach := _REACH.get(type(node)):
        if (day := _day(node.expression)) is not None:
            return day + reach[0], day + reach[1] - (isinstance(node, exp.LTE) and _has_time(node))
        if (day := _day(node.this)) is not None:
            return day - reach[1], day - reach[0]
    return _ANY


def _has_time(node: exp.Expr) -> bool:
    """A range that ends at a time of day takes only part of its last date, as a day in another time zone does."""
    return bool(re.search("[0-9]:[0-9]", node.sql())) and "23:59" not in node.sql()


def _day(node: exp.Expr) -> float | None:
    """Also through date_add, date_sub and intervals of days."""
    mark = _MARK.search(node.sql())
    if not mark:
        return None
    day = int(mark[2]) * (-1 if mark[1] else 1)
    for step in node.find_all(exp.TsOrDsAdd, exp.DateAdd, exp.Add, exp.Sub):
        amount = step.expression
        if isinstance(amount, exp.Interval) and not amount.text("unit").upper().startswith("DAY"):
            continue
        sign = -1 if isinstance(step, exp.Sub) else 1
        numbers = [int(each.name) for each in amount.find_all(exp.Literal) if re.fullmatch("-?[0-9]+", each.name)]
        day += sign * (-1) ** len(list(amount.find_all(exp.Neg))) * math.prod(numbers) if numbers else 0
    return day
