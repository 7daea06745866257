"""Edits that make a user's aggregates read only some rows, and mean the same with ANSI mode on and off."""

from collections import defaultdict

from recmetrics_spark.sql import Call, Expression, Reference, Span

_UNSTEADY = (
    "any_value first first_value last last_value listagg string_agg rand randn random randstr uniform uuid shuffle "
    "monotonically_increasing_id spark_partition_id"
)
# These give an array in the order of the rows, which is harmless if one of _ORDER_FREE reads it.
_COLLECTORS = "array_agg collect_list collect_set"
_KEEP_ORDER = (
    "array_compact array_distinct array_except array_intersect array_remove array_union concat filter flatten transform"
)
_ORDER_FREE = (
    "array_contains array_max array_min array_size array_sort arrays_overlap cardinality exists forall size sort_array"
)
_SUMS = ("sum", "try_sum")
_AGGREGATES = (
    "any any_value approx_count_distinct approx_percentile array_agg avg bit_and bit_or bit_xor bool_and bool_or "
    "collect_list collect_set corr count count_if covar_pop covar_samp every first first_value kurtosis last "
    "last_value max max_by mean median min min_by mode percentile percentile_approx regr_avgx regr_avgy regr_count "
    "regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy skewness some std stddev stddev_pop stddev_samp "
    "sum try_avg try_sum var_pop var_samp variance"
)


def aggregates_of(expression: Expression) -> list[Call]:
    return [call for call in expression.calls if call.name in _AGGREGATES.split()]


def left_to_chance(expression: Expression) -> str | None:
    """The name of a function that makes the value depend on the order of the rows, or on chance."""
    for call in expression.calls:
        if call.name in _UNSTEADY.split() or (call.name in _COLLECTORS.split() and _order_shows(call, expression)):
            return call.name
    return None


def _order_shows(collector: Call, expression: Expression) -> bool:
    start, end = collector.span
    around = [call for call in expression.calls if call.span[0] <= start and end <= call.span[1]]
    for call in sorted(around, key=lambda call: -call.span[0]):
        if call.name in _ORDER_FREE.split():
            return False
        after = expression.sql[call.condition[1] + 1 if call.condition else call.span[1] :]
        if after.lstrip().startswith("[") or (call is not collector and call.name not in _KEEP_ORDER.split()):
            return True
    return True


def outside_aggregates(expression: Expression) -> list[Reference]:
    spans = [(call.span[0], (call.condition or call.span)[1]) for call in aggregates_of(expression)]
    return [each for each in expression.references if not any(start <= each.span[0] < end for start, end in spans)]


def restricted(expression: Expression, condition: str) -> dict[Span, str]:
    """Each aggregate reads only the rows that meet `condition`. A sum of nothing is 0, and a division by 0 null."""
    edits: dict[Span, str] = defaultdict(str)

    def wrap(start: int, end: int, before: str, after: str) -> None:  # called from the outside in
        edits[start, start] += before
        edits[end, end] = after + edits[end, end]

    for start, end in expression.divisors:
        wrap(start, end, "nullif(", ", 0)")
    for call in aggregates_of(expression):
        start, end = call.span[0], call.condition[1] + 1 if call.condition else call.span[1]
        if call.name in _SUMS:
            wrap(start, end, "coalesce(", ", 0)")
        elif call.name == "count" and call.distinct_value:  # Spark would shuffle every entry to count them
            wrap(start, end, "size(", ")")
            edits[start, call.distinct_value] = "collect_set("
        if call.condition:
            wrap(*call.condition, f" {condition} and (", ")")
        else:
            wrap(start, end, "", f" filter (where {condition})")
    return dict(edits)
