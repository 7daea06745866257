"""Each arm's decision as a product manager would say it. The terminal, the report and notifications read it here."""

from dataclasses import dataclass

from recmetrics_spark.errors import quoted
from recmetrics_spark.tables import Night, Row

_MOST_NAMED = 3
_HEADLINES = {
    "ship": "Ship {model}: it beats {baseline}.",
    "stop": "Stop {model}, and keep {baseline}.",
    "continue": "No decision yet on {model} against {baseline}.",
    "invalid": "The test of {model} against {baseline} is invalid.",
}


@dataclass(frozen=True)
class Decision:
    model: str
    decision: str
    headline: str
    # Sentences: the lift with its users and days, the reason, the guardrails, and any segments that lose.
    details: list[str]
    # Whether the night before said otherwise.
    is_new: bool


def decisions(night: Night) -> list[Decision]:
    return [_decision(row, night) for row in night.experiment if row["role"] == "metric"]


def _decision(row: Row, night: Night) -> Decision:
    notes, model = night.experiment_notes, row["model"]
    headline = _HEADLINES[row["decision"]].format(model=quoted([model]), baseline=quoted([row["baseline"]]))
    launch = notes.get("ended", {}).get(model)
    days = (launch or notes)["days"]
    size = f"{row['users'] + row['baseline_users']:,} users in {days:,} day{'s' * (days != 1)}"
    if row["decision"] == "invalid":  # a lift would be quoted, whatever stood beside it
        details = [row["reason"], f"Its numbers, from {size}, cannot be trusted."]
    else:
        losses = [loss for loss in notes["losses"] if loss["model"] == model]
        details = [f"{_lift(row, night.confidence)}, from {size}.", row["reason"], *_guardrails(model, night)]
        details += _losses(losses, night.confidence)
    before = [look["decision"] for look in notes["looks"] if look["model"] == model]
    if row["decision"] == "invalid" and before[-1:] in (["ship"], ["stop"]):
        details.append(f"If you began to move users on this date, the last `{before[-1]}` returns with the next night.")
    return Decision(model, row["decision"], headline, details, before[-1:] != [row["decision"]])


def _guardrails(model: str, night: Night) -> list[str]:
    rows = [row for row in night.experiment if (row["model"], row["role"]) == (model, "guardrail")]
    return [f"The guardrail {_lift(row, night.confidence)}." for row in rows[:_MOST_NAMED]]


def _lift(row: Row, confidence: float) -> str:
    if row["difference"] is None:
        return f"{row['metric']} has no value to compare"
    is_relative = row["relative_difference"] is not None
    names = [f"{'relative_' * is_relative}{name}" for name in ("difference", "ci_low", "ci_high")]
    size, low, high = (row[name] if row[name] is None else _signed(row[name], is_relative) for name in names)
    interval = f" ({100 * confidence:g}% interval {low} to {high})" if low else ""
    return f"{row['metric']} changes by {size}{interval}"


def _signed(number: float, is_share: bool) -> str:
    if not is_share:
        return f"{number:+.3g}"
    return f"{100 * number:+.1g}%" if 0 < abs(number) < 0.001 else f"{number:+,.1%}"


def _losses(losses: list[Row], confidence: float) -> list[str]:
    named = [
        f"It loses significantly where {loss['segment']} is {quoted([loss['segment_value']])}: "
        f"{_lift(loss, confidence)}."
        for loss in losses[:_MOST_NAMED]
    ]
    more = len(losses) - len(named)
    return named + [f"It has {more:,} more such loss{'es' * (more > 1)} in segments."] * bool(more)
