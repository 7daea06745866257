"""The gates, and a few plain sentences on the models. They claim no more than the statistics show."""

from collections import Counter
from dataclasses import dataclass, replace

from recmetrics_spark.experiment.rules.decisions import Decision, decisions
from recmetrics_spark.inference.labels import better_in
from recmetrics_spark.inference.weights import doubts
from recmetrics_spark.monitoring.alerts import Alert, alerts, status_of
from recmetrics_spark.present.claims import undecided
from recmetrics_spark.present.report.scoreboard import Scoreboard
from recmetrics_spark.present.report.wording import (
    STATUSES,
    counted,
    interval,
    level,
    listed,
    number,
    percent,
    short,
    signed,
)
from recmetrics_spark.present.shadows import estimates
from recmetrics_spark.tables import Row, is_overall

MOST_MODELS_DESCRIBED = 2
MOST_DOUBTS = 4
# How each outcome is said of one model, and of several.
_CLAIMS = {
    "better": ("is better than", "are better than"),
    "worse": ("is worse than", "are worse than"),
    "higher": ("scores higher than", "score higher than"),
    "lower": ("scores lower than", "score lower than"),
    "unclear": ("shows no clear difference from", "show no clear difference from"),
    "untested": ("was not tested against", "were not tested against"),
}


@dataclass(frozen=True)
class Verdict:
    # Sentences on the models, the main one first. None where an A/B test or a shadow has the word.
    findings: list[str]
    status: str | None
    gate_summary: str
    alerts: list[Alert]
    # Every gate's row, worst first.
    gates: list[Row]
    decisions: list[Decision]


def verdict(board: Scoreboard) -> Verdict | None:
    night = board.night
    findings = [] if board.arms or estimates(night) else _findings(board)
    if sentence := undecided(night):
        findings = [sentence]
    if findings and board.headline in {row["metric"] for row in night.weights}:
        findings.append(f"For lists that nobody saw, {board.headline} is an estimate, not a measurement.")
        findings += doubts(night, board.headline)[:MOST_DOUBTS]
    gates = sorted(night.gates, key=lambda gate: list(STATUSES).index(gate["status"]))
    if not findings and not gates:
        return None
    of_gates = replace(night, experiment=[])  # the experiment has its own section
    return Verdict(
        findings,
        status_of(of_gates),
        _gate_summary(Counter(gate["status"] for gate in gates)),
        alerts(of_gates),
        [_without_a_winner(board, gate) for gate in gates],
        decisions(night),
    )


def _without_a_winner(board: Scoreboard, gate: Row) -> Row:
    if (gate["rule"], gate["status"]) == ("not_worse_than", "pass") and gate["model"] in board.arms:
        return gate | {"reason": "This night alone shows no loss that would fail it."}
    return gate


def _gate_summary(tally: Counter[str]) -> str:
    if tally["pass"] == tally.total() > 1:
        return f"All {tally.total():,} gates passed."
    numbers = [f"{count:,}" if place else counted(count, "gate") for place, count in enumerate(tally.values())]
    parts = [f"{number} {STATUSES[status]}" for number, status in zip(numbers, tally, strict=True)]
    return ", ".join(parts) + "." if parts else ""


def _findings(board: Scoreboard) -> list[str]:
    metric = board.headline
    if metric is None or not board.models:
        return ["There are no model scores to judge."]
    values = {model: value for model in board.models if (value := board.value(model, metric)) is not None}
    ranked = sorted(values, key=values.__getitem__, reverse=better_in(board.night, metric) != "lower")
    if not ranked:
        return [f"No model has a value for {metric}."]
    compared = [board.comparisons[model, metric] for model in ranked if (model, metric) in board.comparisons]
    if any(board.outcome(row) != "untested" for row in compared):
        sentences = _against_baseline(board, metric, compared)
    else:
        sentences = _standings(board, metric, ranked)
    if unscored := [model for model in board.models if model not in ranked]:
        sentences.append(f"There is no {metric} value for {listed(unscored)}.")
    return sentences


def _standings(board: Scoreboard, metric: str, ranked: list[str]) -> list[str]:
    top = board.rows[ranked[0], metric]
    details = [f"Its {level(board.night.confidence)} interval is {interval(top)}."] if interval(top) else []
    if len(ranked) == 1:
        return [f"{short(ranked[0])} scores {number(top['value'])} on {metric}.", *details]
    leaders = [model for model in ranked if board.value(model, metric) == top["value"]]
    end = "lowest" if better_in(board.night, metric) == "lower" else "highest"
    score = f"the {end} {metric}, at {number(top['value'])}"
    if len(leaders) > 1:
        return [f"{listed(leaders)} share {score}."]
    caveat = "The models were not tested against a baseline on this metric, so their order may be chance."
    return [f"{short(ranked[0])} has {score}.", *details, caveat]


def _against_baseline(board: Scoreboard, metric: str, compared: list[Row]) -> list[str]:
    described = compared if len(compared) <= MOST_MODELS_DESCRIBED else compared[:1]
    sentences = []
    for outcome, claims in _CLAIMS.items():
        rows = [row for row in compared if board.outcome(row) == outcome]
        if not rows:
            continue
        names = listed([row["model"] for row in rows])
        baseline = short(rows[0]["baseline"])
        sentences.append(f"{names} {claims[len(rows) > 1]} the baseline, {baseline}, on {metric}.")
        parts = (_size_of_difference, _traffic, hidden_losses)
        sentences += ["".join(part(board, row) for part in parts) for row in rows if row in described]
    return sentences


def _size_of_difference(board: Scoreboard, row: Row) -> str:
    ours, theirs = (number(board.value(row[side], row["metric"])) for side in ("model", "baseline"))
    relative = "" if row["relative_difference"] is None else f" ({percent(row['relative_difference'], '+')})"
    spread = interval(row, "+") and f", with a {level(board.night.confidence)} interval of {interval(row, '+')}"
    difference = f"a difference of {signed(row['difference'])}{relative}{spread}"
    return f"{short(row['model'])} scores {ours} against {theirs}: {difference}."


def hidden_losses(board: Scoreboard, headline_row: Row) -> str:
    return _losses(board, headline_row) + _losing_segments(board, headline_row)


def _losses(board: Scoreboard, headline_row: Row) -> str:
    """What the headline hides: the other metrics on which this model is significantly worse."""
    others = [
        board.comparisons.get((headline_row["model"], metric))
        for metric in dict.fromkeys(board.featured[1:] + board.metrics)
        if metric != headline_row["metric"]
    ]
    worse = [row["metric"] for row in others if row and board.outcome(row) == "worse"]
    return f" It is significantly worse than the baseline on {listed(worse)}." if worse else ""


def _traffic(board: Scoreboard, row: Row) -> str:
    night = board.night
    if night.about_sums.get("cluster") != ["user_id"]:
        return ""
    ours, theirs = (board.rows[row[side], row["metric"]]["clusters"] for side in ("model", "baseline"))
    users = f"the same {counted(ours, 'user')}" if row["design"] == "paired" else f"{ours:,} and {theirs:,} users"
    days = (night.date - (night.first_date or night.date)).days + 1 if night.date else None
    return f" That rests on {users}{' in ' + counted(days, 'day') if days else ''}."


def _losing_segments(board: Scoreboard, headline_row: Row) -> str:
    """What an overall result hides, unless that is a loss too."""
    worse = [
        f"{row['segment']} is {row['segment_value']}"
        for row in board.night.comparisons
        if all(row[name] == headline_row[name] for name in ("model", "baseline", "metric"))
        if not is_overall(row) and board.outcome(row) == "worse"
    ]
    is_hidden = worse and board.outcome(headline_row) != "worse"
    return f" On {headline_row['metric']} it loses significantly where {listed(worse)}." if is_hidden else ""
