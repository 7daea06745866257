"""Runs the checks of `quality` that need no ranked list, in the order in which their findings are told."""

from recmetrics_spark.engine.checks import follow_up
from recmetrics_spark.engine.checks.custom_sql import custom_metric_problems, user_metric_problems
from recmetrics_spark.engine.prepare import JobNeeds, Prepared
from recmetrics_spark.errors import UserError
from recmetrics_spark.experiment.night import experiment_checks
from recmetrics_spark.inputs.layout import Frames
from recmetrics_spark.inputs.roles.catalog import category_fields
from recmetrics_spark.quality import event_checks, id_checks, option_checks, row_checks, sample_checks, times
from recmetrics_spark.quality.findings import Finding, Findings, refusals


def input_findings(frames: Frames, inputs: Prepared, job_needs: JobNeeds, problems: list[UserError]) -> list[Finding]:
    """`problems` are those that `prepare` met."""
    census, options = inputs.census, inputs.options
    findings: list[Finding] = [*problems, *event_checks.unused_grades(census, frames.interactions.columns, options)]
    names = [each.name for fields in frames.fields("catalog") for each in category_fields(fields, options)]
    if names and not problems:
        findings += row_checks.flags(census, names)
    findings += [problem for part in inputs.neighbours for problem in part.problems]
    findings += _checks(inputs, has_all_columns=not problems)
    findings += experiment_checks.users(census, inputs.layout, is_running=bool(job_needs.experiment))
    if not refusals(findings):
        findings += _checks_of_a_test(frames, inputs, job_needs)
    if job_needs.experiment:  # also beside other refusals, as it can be why the baseline has no lists
        findings += experiment_checks.assignments(census, job_needs.experiment.arms)
    if refusals(findings):
        findings += findings_of_a_sample(inputs, knows_of_merged_lists=False)
    return findings


def findings_of_a_sample(inputs: Prepared, knows_of_merged_lists: bool) -> Findings:
    """What else is wrong, for a run that stops anyway."""
    options = inputs.options
    sample = follow_up.sampled_lists(inputs.parts, inputs.census, inputs.layout)
    if not knows_of_merged_lists:
        yield from sample_checks.merged_lists(sample, options.unit, options.max_bad_share)
    if options.judged_population == "truth" and inputs.selection.uses_population:
        yield from sample_checks.arms(sample, inputs.models.logged)


def _checks(inputs: Prepared, has_all_columns: bool) -> Findings:
    options, census, models, labels = inputs.options, inputs.census, inputs.models, inputs.selection.labels
    found = follow_up.looked_into(inputs.parts, census, inputs.layout)
    yield from times.scales(census, bool(options.attribution_window))
    bad_rows = list(row_checks.bad_rows(census, found, options))
    yield from bad_rows
    yield from option_checks.named_models(models)
    yield from row_checks.lost_values(census, found, options.max_bad_share)
    yield from row_checks.segment_sizes(census, len(models.all) * len(labels))
    if has_all_columns:
        yield from custom_metric_problems(inputs.rows, inputs.selection)
    if not has_all_columns or refusals(bad_rows):
        return
    yield from id_checks.placeholders(census, options)
    yield from id_checks.lost_zeros(found)
    yield from id_checks.other_cases(found)
    yield from id_checks.accents_apart(census)
    yield from id_checks.joined_lists(found)
    yield from row_checks.overflowing_grades(census, labels)
    yield from row_checks.currencies(census)
    yield from row_checks.empty_lists(census)
    yield from row_checks.history(census, found, bool(options.popularity_filter))
    yield from row_checks.catalog(census)
    yield from event_checks.ungraded_events(census)
    if inputs.events_have_owners:
        yield from event_checks.owners(census, models)


def _checks_of_a_test(frames: Frames, inputs: Prepared, job_needs: JobNeeds) -> Findings:
    census, plan = inputs.census, job_needs.experiment
    if job_needs.user_metrics:
        yield from experiment_checks.outcomes(census)
        yield from user_metric_problems(inputs.rows["outcomes"], job_needs.user_metrics)
    if plan and plan.interleaving and not job_needs.arms_may_leave:
        yield from experiment_checks.teams(frames, census, plan.interleaving)
