"""What only the large shuffle would show, found on a sample of units. A run that fails anyway can then say it too."""

from pyspark.sql import functions as F

from recmetrics_spark.config.options import Options
from recmetrics_spark.errors import InputError, quoted
from recmetrics_spark.inputs.causes import CAUSES
from recmetrics_spark.inputs.layout import Layout
from recmetrics_spark.quality.findings import Findings
from recmetrics_spark.quality.row_counts import RowCounts
from recmetrics_spark.spark.frames import aggregated, stacked

_SAMPLED_ROWS = 20_000


def foresee(row_counts: RowCounts, layout: Layout, options: Options, uses_population: bool, findings: Findings) -> None:
    unit, samples = ", ".join(layout.unit_keys), []
    for part in row_counts.parts_of("recommendations"):
        place = "slot" if "slot" in part.columns else "0"
        content = "xxhash64(items)" if part.array else "xxhash64(item_id)" if "slot" in part.columns else "0L"
        model = F.lit(part.model) if part.model else F.col("model_name")
        rows = part.frame.withColumn("model", model).dropna(subset=[*layout.unit_keys, "model"])
        samples.append(
            rows.selectExpr(
                f"xxhash64({unit}) as unit", "model", "request", f"{place} as place", f"{content} as content"
            )
        )
    sample = stacked(samples).where(f"pmod(unit, {max(row_counts.rows('recommendations') // _SAMPLED_ROWS, 1)}) = 0")
    is_merged = "count(distinct place, content) > count(distinct place) or count(distinct request) > 1"
    lists = aggregated(sample, ["unit", "model"], {"is_merged": is_merged}).limit(5 * _SAMPLED_ROWS).collect()

    if sum(row["is_merged"] for row in lists) > max(options.max_bad_share, 0.1) * len(lists):
        cause, fix = CAUSES["merged_lists"]
        findings.refuse(InputError(f"recommendations: `{', '.join(layout.unit)}` {cause}. {fix}"), topic="unit")
    units = sorted(({row["unit"] for row in lists if row["model"] == model} for model in row_counts.models), key=len)
    has_arms = len(units) > 1 and 2 * len(units[0] & units[-1]) < len(units[0])
    if has_arms and uses_population and options.population == "truth" and not options.attribution_window:
        findings.refuse(
            InputError(
                f"the models {quoted(row_counts.models)} share few units, like the arms of an A/B test. "
                "Each would score 0 on the others' units. Set `population: served`."
            ),
            topic="population",
        )
