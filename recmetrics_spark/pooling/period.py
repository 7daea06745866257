"""Several stored dates as one result: all their units pooled, with a returning user as one cluster."""

import datetime
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from recmetrics_spark.config import dates
from recmetrics_spark.config.dates import spans
from recmetrics_spark.config.definition import add_definitions
from recmetrics_spark.config.job import JobConfig
from recmetrics_spark.config.options import Options
from recmetrics_spark.engine.items import exposure
from recmetrics_spark.engine.stored import nightly_sums
from recmetrics_spark.engine.summary.slices import Slices
from recmetrics_spark.engine.summary.totals import read_totals
from recmetrics_spark.errors import ConfigError, InputError, quoted, suggestion
from recmetrics_spark.experiment.pooled.tonight import add_experiment
from recmetrics_spark.inference.estimates import Key, comparison_rows, metric_row
from recmetrics_spark.inference.statistics import Bounds, estimate
from recmetrics_spark.inference.sums import Sums
from recmetrics_spark.inference.weights import doubts, weight_rows
from recmetrics_spark.metrics import Label
from recmetrics_spark.monitoring.continuity import gate_warnings
from recmetrics_spark.names import matching, spelt_as_in
from recmetrics_spark.pooling.nights import StoredNight, Wanted, explained_dates, objections_to, overlaps, read_nights
from recmetrics_spark.pooling.pool import Pool, despite_reruns
from recmetrics_spark.present.report import Neighbours, render_index, render_report
from recmetrics_spark.spark.caching import Cache
from recmetrics_spark.spark.frames import collect_together
from recmetrics_spark.store import publishing
from recmetrics_spark.store.history import History
from recmetrics_spark.store.index import NightIndex
from recmetrics_spark.store.results import ResultStore, report_folder
from recmetrics_spark.tables import CATALOG, OVERALL, Night, Row, is_overall

log = logging.getLogger(__name__)


def checked_nights(config: JobConfig, first: datetime.date, last: datetime.date) -> list[StoredNight]:
    """The period's nights, or an error that names each date that cannot be used. It is quick, and starts no Spark."""
    nights, objections = read_nights(_store_of(config), dates.days_between(first, last))
    if nights:
        wanted = Wanted(config, _labels(config, nights), config.evaluate.segments, counts_wins=True)
        objections |= overlaps([each.night for each in nights]) | objections_to(nights, wanted, nights[-1].night)
    usable = [each for each in nights if each.run.date not in objections]
    if usable and config.experiment:  # a date that the test skips need not be run
        objections = {date: found for date, found in objections.items() if date not in config.experiment.skip}
    if objections:
        problems = [f"cannot add up {first} to {last}.", *explained_dates(objections), "Or choose other dates."]
        raise InputError(" ".join(problems))
    return usable


def run_period(config: JobConfig, nights: list[StoredNight], spark: SparkSession) -> tuple[Night, Pool, Cache]:
    """Also writes the period's report, and lists it in the index. `nights` come from `checked_nights`."""
    store, first, last = _store_of(config), nights[0].run.date, nights[-1].run.date
    ready = [nights]

    def attempt() -> tuple[Night, Pool]:
        stored = ready.pop() if ready else checked_nights(config, first, last)
        pool = Pool(spark, store, stored, stored[-1].night, stored[-1].places, cache)
        return pool.unmixed(partial(_pooled_night, config, pool)), pool

    log.info("Adding up %s to %s", first, last)
    with Cache.closed_on_failure(config.scratch_database) as cache:
        night, pool = despite_reruns(attempt)
        page = render_report(night, [], Neighbours())
        publishing.replace_page(store, f"{report_folder(last, first)}/report.html", page)
        NightIndex(store, History(store)).update(last, render_index)
    for warning in night.warnings:
        log.warning("%s", warning)
    return night, pool, cache


def _store_of(config: JobConfig) -> ResultStore:
    if config.output is None:
        raise ConfigError("a period is added up from stored nights, and the config has no `output` that holds them.")
    return ResultStore(config.output.path)


def _labels(config: JobConfig, nights: list[StoredNight]) -> list[str]:
    usual = [row["metric"] for row in nights[-1].night.metrics]
    deciding = config.experiment.labels if config.experiment and _is_the_experiment(config, nights) else []
    return config.evaluate.metrics or list(dict.fromkeys([*usual, *deciding]))


def _is_the_experiment(config: JobConfig, nights: list[StoredNight]) -> bool:
    """Only a period from its start decides: among chosen dates, any arm can win."""
    plan, first, last = config.experiment, nights[0].run.date, nights[-1].run.date
    if not (plan and plan.runs_on(first) and plan.runs_on(last)):
        return False
    return set(dates.days_between(plan.start, first)[:-1]) <= set(plan.skip)


def _pooled_night(config: JobConfig, pool: Pool) -> Night:
    options, nights = config.evaluate, list(pool.nights)
    references = list(dict.fromkeys(name for each in nights[::-1] for name in each.night.references))
    night = Night(nights[-1].run.date, references=references, baseline=options.baseline, title=config.title)
    night.first_date, night.confidence = nights[0].run.date, options.confidence
    night.custom_metrics = {name: each.model_dump() for name, each in options.custom_metrics.items()}
    night.about_sums = {"cluster": pool.last.about_sums["cluster"]}
    places = _places(pool, options.segments, references)
    models = list(dict.fromkeys(model for model, _, _ in places))
    if options.baseline and options.baseline not in models:
        if not config.experiment:  # outside a test's dates, its baseline need not be in the logs
            raise InputError(
                f"baseline: there is no model {options.baseline!r}. {suggestion(options.baseline, models)}"
            )
        options, night.baseline = options.model_copy(update={"baseline": None}), None

    labels = [options.label(text) for text in _labels(config, nights)]
    lost = [label for label in labels if "list_weights" in label.needs]
    of_models = [label for label in labels if not label.metric.per_unit and label not in lost]
    fields = pool.fields([str(label) for label in labels if label.metric.per_unit])
    bounds = {label: _bounds(label, nights) for label in fields}
    queries = {"exposure": _exposure(pool, of_models)}
    if fields:
        rows, baseline = pool.sums(fields, options.segments), options.baseline if models[1:] else None
        queries["totals"] = nightly_sums.pooled_totals(
            rows, fields, models, options.segments, baseline, pool.partitions
        )
    found = collect_together(queries)
    sums, shared = read_totals(found["totals"], _wins(pool, options))
    whole = _of_whole_models(pool, found["exposure"], of_models, models)
    night.long_tail = exposure.long_tail(found["exposure"], models)

    metrics = {}
    for key in (Key(*place, str(label)) for place in places for label in labels):
        if key.metric in fields:
            metrics[key] = metric_row(key, estimate(sums.get(key, Sums()), options.confidence, bounds[key.metric]))
        elif key in whole:
            metrics[key] = metric_row(key, whole[key])
    if not metrics:
        raise InputError(f"{quoted(lost)} cannot be added up over dates. Ask for other metrics too.")
    night.metrics = list(metrics.values())
    add_definitions(night.metrics, config.evaluate, config.inputs)
    if options.baseline:
        night.comparisons = comparison_rows(
            metrics, sums, shared, options.baseline, options.confidence, bounds, options.references
        )
    night.diagnostics, night.warnings = _diagnostics(pool), list(_warnings(pool, models, lost))
    night.shadows = [model for model in models if any(model in each.night.shadows for each in nights)]
    night.attention = options.attention
    weight_sums = (row | {"model": pool.model(row["model"])} for each in nights for row in each.night.weight_sums)
    night.weights = weight_rows(row for row in weight_sums if row["metric"] in fields)
    night.warnings += doubts(night)
    if _is_the_experiment(config, nights):
        night.warnings += add_experiment(night, config, pool, {})
    elif (plan := config.experiment) and any(plan.runs_on(each.run.date) for each in nights):
        night.experiment_notes = {"start": str(plan.start), "arms": [spelt_as_in(models, arm) for arm in plan.arms]}
    return night


def _places(pool: Pool, segments: list[str], references: list[str]) -> list[tuple[str, str, str]]:
    """Each model's slices on any night, in the order that one night has."""
    names = [OVERALL, *segments]
    values = {name: pool.value_names(name) for name in names}
    found = {
        (pool.model(model), name, values[name].get(value, value))
        for model, segment, value in {place for each in pool.nights for place in each.places}
        for name in ([OVERALL] if segment == OVERALL else matching(segment, segments))
    }
    logged = [pool.model(row["model"]) for each in pool.nights[::-1] for row in each.night.metrics]
    order = [*dict.fromkeys(model for model in logged if model not in references), *references]
    return sorted(found, key=lambda place: (order.index(place[0]), names.index(place[1]), place[2]))


def _bounds(label: str, nights: list[StoredNight]) -> Bounds:
    notes = [each.night.about_sums["labels"][label] for each in nights]
    return min(note.get("lowest", -math.inf) for note in notes), max(note.get("highest", math.inf) for note in notes)


def _wins(pool: Pool, options: Options) -> Iterator[Row]:
    """Each night's wins, ties and losses against the baseline, under the period's names."""
    values = {name: pool.value_names(name) for name in [OVERALL, *options.segments]}
    for each in pool.nights:
        for row in pool.store.table(each.run, "comparisons").to_pylist():
            if pool.model(row["baseline"]) == options.baseline and row["wins"] is not None:
                for segment in [OVERALL] if is_overall(row) else matching(row["segment"], options.segments):
                    value = values[segment].get(row["segment_value"], row["segment_value"])
                    yield row | {"model": pool.model(row["model"]), "segment": segment, "segment_value": value}


def _exposure(pool: Pool, labels: list[Label]) -> DataFrame | None:
    if not labels:
        return None
    catalog = pool.table(CATALOG, pool.nights[-1:], "item_id string").withColumn("in_catalog", F.lit(True))
    known = pool.item_exposure().join(catalog, "item_id", "left").withColumn("in_history", F.lit(True))
    return exposure.summary(Slices().spread(known), pool.last.about_sums["catalog_items"], labels, Slices())


def _of_whole_models(pool: Pool, summary: list[Row], labels: list[Label], models: list[str]) -> dict[Key, Row]:
    """The value and n of metrics such as coverage, overall."""
    values = exposure.values_of(summary, labels)
    lists: Counter[tuple[str, str]] = Counter()
    for row in (row for each in pool.nights for row in each.night.metrics):
        lists[pool.model(row["model"]), row["metric"]] += row["n"]
    keys = [Key(model, OVERALL, OVERALL, str(label)) for model in models for label in labels]
    return {key: {"value": values.get(key), "n": lists[key.model, key.metric]} for key in keys}


def _diagnostics(pool: Pool) -> list[Row]:
    added: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for row in (row for each in pool.nights for row in each.night.diagnostics):
        model = pool.model(row["model"]) or ""
        added[row["input"], model, row["check"]].update(count=row["count"], total=row["total"])
    return [
        {"input": name, "model": model or None, "check": check, "count": sums["count"], "total": sums["total"]}
        for (name, model, check), sums in sorted(added.items())
    ]


def _data_warnings(store: ResultStore, stored: StoredNight) -> list[str]:
    night, own = stored.night, stored.night.own_warnings
    if "own_warnings" not in stored.run.manifest:  # 1.1.0 kept none apart, but its tables give these again
        night = replace(night, weights=weight_rows(night.weight_sums))
        night.gates = store.table(stored.run, "gates").to_pylist()
        own = doubts(night) + gate_warnings(night)
    return [warning for warning in night.warnings if warning not in own]


def _warnings(pool: Pool, models: list[str], lost: list[Label]) -> Iterable[str]:
    if lost:
        yield f"{quoted(lost)} cannot be added up over dates, and is left out. Each night has its own value."
    present = {each.run.date: {pool.model(name) for name in each.night.models} for each in pool.nights}
    if skipped := set(dates.days_between(min(present), max(present))) - set(present):
        yield f"This period leaves out {spans(skipped)}, which the experiment skips and which cannot be added up."
    for model in models:
        if absent := [date for date, names in present.items() if model not in names]:
            yield f"Model {quoted([model])} has no results for {spans(absent)}, so it is judged on fewer days."
    said = {each.run.date: found for each in pool.nights if (found := _data_warnings(pool.store, each))}
    if said:
        latest = " ".join(said[max(said)])
        yield f"The reports of {spans(said)} have warnings that bear on this period. The latest: {latest}"
