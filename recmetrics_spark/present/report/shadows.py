"""The shadows at the top of the report, and what their estimates rest on."""

from dataclasses import dataclass

from recmetrics_spark.inference.weights import doubts
from recmetrics_spark.present.report.scoreboard import Scoreboard
from recmetrics_spark.present.report.verdict import MOST_DOUBTS, hidden_losses
from recmetrics_spark.present.shadows import Estimate, estimates
from recmetrics_spark.tables import Row


@dataclass(frozen=True)
class Shadows:
    # Each with a sentence or two on where it loses.
    estimates: list[tuple[Estimate, str]]
    doubts: list[str]


@dataclass(frozen=True)
class Weights:
    rows: list[Row]
    # Those for which the top of the page had no room.
    doubts: list[str]


def shadows(board: Scoreboard) -> Shadows | None:
    found = [
        (each, hidden_losses(board, row) if (row := board.comparisons.get((each.model, each.metric))) else "")
        for each in estimates(board.night)
    ]
    return Shadows(found, doubts(board.night, board.headline)[:MOST_DOUBTS]) if found else None


def weights(board: Scoreboard) -> Weights | None:
    night = board.night
    said = MOST_DOUBTS if estimates(night) or not board.arms else 0
    return Weights(night.weights, doubts(night, board.headline)[said:]) if night.weights else None
