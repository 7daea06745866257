"""TREC runs and qrels."""

from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recmetrics_spark.errors import quoted
from recmetrics_spark.inputs.layout import MALFORMED
from recmetrics_spark.inputs.readers.listing import LINE, Listing
from recmetrics_spark.inputs.readers.reading import Parsed
from recmetrics_spark.inputs.readers.scan import SKIPPED, in_order, lines_of, scan

_RANK = "_recmetrics_rank"
_RUN = {"user_id": 0, "item_id": 2, _RANK: 3, "score": 4, "model": 5}
_QRELS = {"user_id": 0, "item_id": 2, "relevance": 3}
_MOST_REVERSED = 0.25


def read_trec(listing: Listing, is_run: bool) -> Parsed:
    """A run has `topic Q0 item rank score tag`, and goes by its scores; qrels have `topic 0 item grade`."""
    text = F.regexp_replace(LINE, r"^[\s\ufeff]+|\s+$", "")
    cells = F.split(text, r"\s+")
    is_whole = F.size(cells) >= 6 if is_run else F.size(cells) == 4
    columns = {name: F.get(cells, place) for name, place in (_RUN if is_run else _QRELS).items()}
    columns |= {MALFORMED: F.when(~is_whole, text), SKIPPED: ~is_whole & F.lit(listing.drops_malformed)}
    lines = in_order(lines_of(listing)).where((text != "") & ~text.startswith("#"))
    parsed = scan(lines.withColumns(columns), listing).checked()
    if not is_run:
        return parsed
    tags = _topics_by_tag(parsed.rows).collect()
    warnings = [
        f"in {tag.against:,} of {tag.topics:,} topics of the run {quoted([tag.model])}, the first rank does "
        "not have the highest score. Scores give the order, as in trec_eval. If they are distances, set "
        '`select: ["*", -score as score]`; if they are right, `select: ["*"]`.'
        for tag in sorted(tags)
        if tag.against > _MOST_REVERSED * tag.topics and not listing.reading.source.select
    ]
    # A run's tag matters only where it tells runs apart.
    rows = parsed.rows.drop(_RANK, *([] if tags[1:] else ["model"]))
    return replace(parsed, rows=rows, warnings=[*parsed.warnings, *warnings])


def _topics_by_tag(run: DataFrame) -> DataFrame:
    rank, cost = F.expr(f"try_cast({_RANK} as double)"), -F.expr("try_cast(score as double)")
    first = F.min(F.struct(rank.alias("rank"), cost.alias("cost")))
    topics = run.where("model is not null").groupBy("model", "user_id")
    verdicts = topics.agg((first["cost"] > F.min(cost)).alias("is_against"))
    return verdicts.groupBy("model").agg(F.count("*").alias("topics"), F.count_if("is_against").alias("against"))
