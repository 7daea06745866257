"""The small result tables as plain rows: what the engine makes, and storage, gates and the report read."""

import datetime
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]

OVERALL = "all"
FIRST_SLOT = 0

_SLICE = {"segment": "string", "segment_value": "string", "metric": "string"}
_INTERVAL = {"std_error": "double", "ci_low": "double", "ci_high": "double"}
_RELATIVE_INTERVAL = {"relative_ci_low": "double", "relative_ci_high": "double"}

# Each table's columns, with their Arrow types.
SCHEMAS = {
    "metrics": dict(
        model="string", **_SLICE, value="double", n="int64", clusters="int64", **_INTERVAL,
        definition="string", numerator="double", denominator="double",
    ),
    "comparisons": dict(
        model="string", baseline="string", **_SLICE, difference="double", relative_difference="double",
        **_INTERVAL, p_value="double", p_adjusted="double", wins="int64", ties="int64", losses="int64",
        design="string", **_RELATIVE_INTERVAL,
    ),
    "diagnostics": dict(input="string", model="string", check="string", count="int64", total="int64"),
    "gates": dict(
        model="string", **_SLICE, rule="string", status="string", observed="double", reference="double",
        reason="string",
    ),
    "changes": dict(
        model="string", **_SLICE, value="double", reference="double", difference="double",
        relative_difference="double", z="double",
    ),
    "causes": dict(
        model="string", metric="string", rank="int64", kind="string", segment="string", segment_value="string",
        share="double", reason="string",
    ),
    "experiment": dict(
        model="string", baseline="string", metric="string", role="string", users="int64", baseline_users="int64",
        value="double", baseline_value="double", difference="double", relative_difference="double", **_INTERVAL,
        **_RELATIVE_INTERVAL, p_value="double", detectable="double", split_p_value="double", decision="string",
        reason="string", variance_reduction="double", cap="double", uncapped_relative_difference="double",
    ),
    "experiment_segments": dict(
        model="string", baseline="string", **_SLICE, role="string", users="int64", baseline_users="int64",
        value="double", baseline_value="double", difference="double", relative_difference="double", **_INTERVAL,
        **_RELATIVE_INTERVAL, p_value="double",
    ),
    "slots": dict(model="string", slot="int64", lists="int64", hits="int64", ctr="double"),
    "item_groups": dict(
        model="string", group="string", group_value="string", k="int64", catalog_share="double",
        exposure_share="double", hit_share="double", ctr="double",
    ),
    "weights": dict(
        model="string", metric="string", support="double", effective_n="double", largest="double", flatter="double",
        steeper="double",
    ),
}  # fmt: skip
# What tells one row of `metrics` from another.
METRIC_KEY = ("model", "segment", "segment_value", "metric")
# The tables that Spark writes. Each is a method of the engine's Evaluation.
LARGE_TABLES = ("per_unit", "item_popularity", "item_exposure")
# Large too, but only for adding up nights: each cluster's sums, and the catalog's items.
SUMS, CATALOG = "_sums", "_catalog"


@dataclass
class Clues:
    """What a night keeps, beside its tables, so that a later change can be explained."""

    # By model, segment and segment_value: lists, empty, slots_K (filled in the top K, which is 0 for the whole list),
    # engaged (lists with a relevant item), events (their relevant rows), with_truth (units with a relevant item),
    # and activity: for each band of lists per user, its fewest lists, users, lists and events.
    traffic: list[Row] = field(default_factory=list)
    # Rows of model, k, item_id, count and total, for the leading items: their hits in the top k or, where k is
    # FIRST_SLOT, the lists that they open. `total` is over all items.
    items: list[Row] = field(default_factory=list)
    # Rows of model, segment, segment_value, metric and x: a ratio's summed denominator, where that is not `n`.
    denominators: list[Row] = field(default_factory=list)


@dataclass
class Night:
    """Everything small that one evaluation found. An undefined value in a row is None."""

    date: datetime.date | None = None
    metrics: list[Row] = field(default_factory=list)
    comparisons: list[Row] = field(default_factory=list)
    diagnostics: list[Row] = field(default_factory=list)
    gates: list[Row] = field(default_factory=list)
    changes: list[Row] = field(default_factory=list)
    causes: list[Row] = field(default_factory=list)
    slots: list[Row] = field(default_factory=list)
    item_groups: list[Row] = field(default_factory=list)
    weights: list[Row] = field(default_factory=list)
    # The sums behind `weights`, which merge across dates.
    weight_sums: list[Row] = field(default_factory=list)
    # The logged models whose lists nobody saw.
    shadows: list[str] = field(default_factory=list)
    # The option, as the config gives it.
    attention: dict[str, float] | list[float] | None = None
    clues: Clues | None = None
    experiment: list[Row] = field(default_factory=list)
    experiment_segments: list[Row] = field(default_factory=list)
    # Beside `experiment`; see `experiment.rules.notes`.
    experiment_notes: dict[str, Any] = field(default_factory=dict)
    # What the stored sums hold; see `nightly_sums.note`. Empty for a night that was stored without them.
    about_sums: dict[str, Any] = field(default_factory=dict)
    # The columns of the logs that gave the grade, the order and the unit. Empty for a night of release 1.1 or before.
    measured: dict[str, str] = field(default_factory=dict)
    # Of a period, whose `date` is its last.
    first_date: datetime.date | None = None
    # Rows of model, k, catalog_share, exposure_share: the model's most shown `catalog_share` of the
    # catalog takes `exposure_share` of its top-k slots.
    long_tail: list[Row] = field(default_factory=list)
    # Of an offline comparison, the items on which each model lost hits, the worst first. Rows of model, metric,
    # item_id, title, hits, baseline_hits, lists and baseline_lists.
    lost_items: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Those of `warnings` that are about this night's history, gates, weights or A/B test, and not about its data.
    own_warnings: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    baseline: str | None = None
    confidence: float = 0.95
    title: str | None = None
    # The team's own metrics, by name, each with its keys in the config.
    custom_metrics: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Of a stored night: its config, with dates filled in.
    config: dict[str, Any] = field(default_factory=dict)
    # Overall rows of `metrics` that only an output format asked for. They are neither judged nor stored.
    only_printed: list[Row] = field(default_factory=list)

    @property
    def models(self) -> set[str]:
        return {row["model"] for row in self.metrics}

    def rows_of(self, metric: str) -> list[Row]:
        """A metric's rows, overall and by segment."""
        return [row for row in self.metrics if row["metric"] == metric]

    def measured_otherwise(self, other: "Night") -> str | None:
        """How the two differ, in words."""
        for role, ours in self.measured.items():
            if (theirs := other.measured.get(role, ours)) != ours:
                return f"{role} came from `{ours}`, but on {other.date} from `{theirs}`"
        return None

    def read_clues(self) -> Clues | None:
        return self.clues

    def arrow(self, table: str) -> "pa.Table":
        import pyarrow as pa  # slow to import, and config errors must come fast

        return pa.Table.from_pylist(getattr(self, table), schema=pa.schema(SCHEMAS[table].items()))


def is_overall(row: Row) -> bool:
    return row["segment"] == OVERALL
