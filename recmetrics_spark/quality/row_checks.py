"""Checks of single rows and values, from their counts."""

import math
import re
import sys
from collections import Counter

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark import limits
from recmetrics_spark.config.options import Options
from recmetrics_spark.errors import InputError, quoted
from recmetrics_spark.inputs.causes import CAUSES, advice
from recmetrics_spark.inputs.layout import Layout
from recmetrics_spark.inputs.typed_rows import ANONYMOUS, Fault
from recmetrics_spark.metrics import Label
from recmetrics_spark.quality.findings import Findings, share_of
from recmetrics_spark.quality.positions import starts_at
from recmetrics_spark.quality.row_counts import RowCounts
from recmetrics_spark.quality.times import warn_of_scales
from recmetrics_spark.spark.frames import stacked

_MOST_EVENT_NAMES = 20


def check_bad_rows(row_counts: RowCounts, options: Options, findings: Findings) -> None:
    for group in row_counts.groups:
        name, model = group["input"], group["model"]
        total = row_counts.rows(name, model)
        is_bad = group["fault"] and group["fault"].check != ANONYMOUS
        findings.count(name, model, "bad_rows", group["rows"] if is_bad else 0, total)
        if group["fault"]:
            findings.count(name, model, group["fault"].check, group["rows"], total)
    names = row_counts.inputs
    times = {name: row_counts.values(name, "first_time") + row_counts.values(name, "last_time") for name in names}
    warn_of_scales(times, bool(options.attribution_window), findings)
    for name in names:
        faults, total = row_counts.faults(name), row_counts.rows(name)
        if name == "recommendations" and not starts_at(row_counts, options.first_position, findings):
            faults = Counter({fault: count for fault, count in faults.items() if fault.check != "early_position"})
        most = min(options.max_bad_share * total, total - 1)
        causes = sorted(faults, key=lambda fault: (faults[fault], fault.check, fault.column), reverse=True)
        if faults.total() > most:
            # Each cause that is too much on its own has a fix of its own.
            grave = {fault: faults[fault] for fault in causes if faults[fault] > most} or {causes[0]: faults.total()}
            for fault, count in grave.items():
                problem = describe_bad_rows(name, count, total, fault)
                findings.refuse(too_many_bad_rows(problem, fault, row_counts.examples(name, fault), options))
        elif faults:
            findings.warn(f"{describe_bad_rows(name, faults.total(), total, causes[0])}. They are left out.")
        if not row_counts.values(name, "rows") and not findings.is_refused:
            fix = "Set `unit` to the session or request, if there is one."
            findings.refuse(InputError(f"{name}: every user is `anonymous`. {fix}"))


def check_lost_values(row_counts: RowCounts, options: Options, findings: Findings) -> None:
    for part in row_counts.parts:
        for fault, column in part.losses.items():
            lost, total = sum(group[column] for group in row_counts.groups_of(part)), row_counts.rows(part.input)
            if not lost:
                continue
            examples = sorted({row[0] for row in part.frame.select(column).dropna().limit(50).collect()})[:3]
            problem = f"{part.input}: in {share_of(lost, total)} rows, {fault.column} {CAUSES[fault.check][0]}"
            if findings.count(part.input, None, fault.check, lost, total) > options.max_bad_share:
                raise too_many_bad_rows(problem, fault, examples, options)
            findings.warn(f"{problem} (for example {quoted(examples)}), and counts as null.")


def describe_bad_rows(input_name: str, bad: int, total: int, worst: Fault) -> str:
    return f"{input_name}: {share_of(bad, total)} rows are bad, most often as {worst.column} {CAUSES[worst.check][0]}"


def too_many_bad_rows(problem: str, worst: Fault, examples: list[str], options: Options) -> InputError:
    fix = advice(worst.check, examples)
    if re.fullmatch(r"`\w+`", worst.column) and worst.column != "`relevance`":
        fix = fix.replace("THE_COLUMN", worst.column.strip("`"))
    return InputError(
        f"{problem} (for example {quoted(examples)}). {fix} "
        f"To go on without these rows, raise `max_bad_share` from {options.max_bad_share:g}."
    )


def check_values(row_counts: RowCounts, labels: list[Label], options: Options, findings: Findings) -> None:
    top_grade = max(row_counts.values("interactions", "top_grade"))
    for label in labels:
        top_exponent = top_grade if "small_grades" in label.needs else math.log2(max(top_grade, 1))
        if top_exponent + math.log2(row_counts.rows("interactions")) + 1 >= sys.float_info.max_exp:
            raise InputError(f"{label} overflows on a grade of {top_grade:g}. Cap it: `relevance: least(grade, 10)`.")
    if row_counts.rows("history") and not sum(row_counts.values("history", "counted")):
        raise InputError(f"history has no item{' after `popularity_filter`' if options.popularity_filter else ''}.")
    lengths = {*row_counts.values("catalog", "shortest"), *row_counts.values("catalog", "longest")}
    if len(lengths) > 1:
        raise InputError(f"catalog: embeddings have from {min(lengths)} to {max(lengths)} numbers. Make them alike.")
    _report_empty_lists(row_counts, findings)
    _report_ungraded_events(row_counts, findings)
    _report_late_history(row_counts, findings)


def _report_empty_lists(row_counts: RowCounts, findings: Findings) -> None:
    for model in row_counts.models:
        groups = [each for each in row_counts.groups if each["model"] == model and not each["fault"]]
        empty, errors = (sum(group.get(tally) or 0 for group in groups) for tally in ("empty", "error_lines"))
        if empty:
            total = row_counts.rows("recommendations", model)
            findings.count("recommendations", model, "error_lines", errors, total)
            findings.count("recommendations", model, "empty_lists", empty - errors, total)
        if empty and errors:
            findings.warn(f"Model {quoted([model])}: {errors:,} lines report an error, and count as no list.")


def _report_ungraded_events(row_counts: RowCounts, findings: Findings) -> None:
    ungraded, total = sum(row_counts.values("interactions", "ungraded")), row_counts.rows("interactions")
    if not ungraded:
        return
    findings.count("interactions", None, "ungraded_events", ungraded, total)
    counts = row_counts.good_rows("interactions").where("ungraded is not null").groupBy("ungraded").count()
    names = counts.orderBy(F.desc("count"), "ungraded").limit(_MOST_EVENT_NAMES).collect()
    for name, count in names:
        findings.count("interactions", None, f"ungraded_event:{name[:100]}", count, total)
    findings.warn(
        f"{share_of(ungraded, total)} events have no grade and count 0: {quoted(name for name, _ in names)}. "
        "Add them to `relevance.grades`."
    )


def _report_late_history(row_counts: RowCounts, findings: Findings) -> None:
    starts, ends = row_counts.values("interactions", "first_time"), row_counts.values("history", "last_time")
    if not starts or not ends:
        return
    late = row_counts.good_rows("history").where(f"time > {min(starts)}").count() if max(ends) > min(starts) else 0
    if findings.count("history", None, "later_than_interactions", late, row_counts.rows("history")):
        findings.warn(
            f"Possible leak: {share_of(late, row_counts.rows('history'))} history rows are later than the first "
            "interaction. A model trained on them has seen the future; split at one time for all users."
        )


def check_segment_sizes(row_counts: RowCounts, layout: Layout, rows_per_slice: int) -> None:
    """Values are counted exactly only if the first scan's estimate, doubled, passes a limit."""
    most = [2 * sum(group.get(segment.column) or 0 for group in row_counts.groups) for segment in layout.segments]
    if max(most, default=0) <= limits.SEGMENT_VALUES and rows_per_slice * sum(most) <= limits.RESULT_ROWS:
        return
    values: list[DataFrame] = [
        row_counts.good(part).selectExpr(f"{number} as segment", f"{segment.sources[part.input]} as value")
        for number, segment in enumerate(layout.segments)
        for part in row_counts.parts
        if segment.sources.get(part.input) in part.columns
    ]
    sizes = stacked(values).groupBy("segment").agg(F.count_distinct("value")).collect()
    for number, size in sizes:
        if size > limits.SEGMENT_VALUES:
            raise InputError(
                f"segments: `{layout.segments[number].name}` has {size:,} values; the limit is "
                f"{limits.SEGMENT_VALUES:,}. Group them first, or read single units from the per_unit table."
            )
    if rows_per_slice * sum(size for _, size in sizes) > limits.RESULT_ROWS:
        raise InputError(
            f"models, metrics and segment values multiply to more than the limit of {limits.RESULT_ROWS:,} "
            "result rows. Use fewer `segments` or `metrics`."
        )
