"""The small result tables as plain rows: what the engine makes, and storage, gates and the report read."""

import datetime
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]

OVERALL = "all"

_SLICE = {"segment": "string", "segment_value": "string", "metric": "string"}
_INTERVAL = {"std_error": "double", "ci_low": "double", "ci_high": "double"}

# Each table's columns, with their Arrow types.
SCHEMAS = {
    "metrics": dict(
        model="string", **_SLICE, value="double", n="int64", clusters="int64", **_INTERVAL,
        definition="string",
    ),
    "comparisons": dict(
        model="string", baseline="string", **_SLICE, difference="double", relative_difference="double",
        **_INTERVAL, p_value="double", p_adjusted="double", wins="int64", ties="int64", losses="int64",
        design="string",
    ),
    "diagnostics": dict(input="string", model="string", check="string", count="int64", total="int64"),
    "gates": dict(
        model="string", **_SLICE, rule="string", status="string", observed="double", reference="double",
        reason="string",
    ),
}  # fmt: skip


@dataclass
class Night:
    """Everything small that one evaluation found. An undefined value in a row is None."""

    date: datetime.date | None = None
    metrics: list[Row] = field(default_factory=list)
    comparisons: list[Row] = field(default_factory=list)
    diagnostics: list[Row] = field(default_factory=list)
    gates: list[Row] = field(default_factory=list)
    # Rows of model, k, catalog_share, exposure_share: the model's most shown `catalog_share` of the
    # catalog takes `exposure_share` of its top-k slots.
    long_tail: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    baseline: str | None = None
    confidence: float = 0.95
    title: str | None = None

    def arrow(self, table: str) -> "pa.Table":
        import pyarrow as pa  # slow to import, and config errors must come fast

        return pa.Table.from_pylist(getattr(self, table), schema=pa.schema(SCHEMAS[table].items()))


def is_overall(row: Row) -> bool:
    return row["segment"] == OVERALL
