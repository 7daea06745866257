"""The report's sections, in order. To add one, write `templates/sections/ID.html` and a function, and list them here.

The function gives the template its `content`. When that is empty or None, the section and its menu entry are left out.
Templates also see `night`, `board`, `warnings` and the macros of `parts.html`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from recmetrics_spark.present.report import clicks, panels, plots
from recmetrics_spark.present.report.changes import metric_changes
from recmetrics_spark.present.report.checks import data_checks
from recmetrics_spark.present.report.downloads import downloads
from recmetrics_spark.present.report.experiment import arms
from recmetrics_spark.present.report.scoreboard import Scoreboard
from recmetrics_spark.present.report.segments import segment_tables
from recmetrics_spark.present.report.shadows import shadows, weights
from recmetrics_spark.present.report.trends import trends
from recmetrics_spark.present.report.verdict import verdict


@dataclass(frozen=True)
class Section:
    id: str
    menu: str
    heading: str
    content: Callable[[Scoreboard], object]
    # Whether it must say so under an A/B test, whose own figures are of all its nights.
    is_of_one_night: bool = True


SECTIONS = [
    Section("experiment", "A/B test", "A/B test", arms, is_of_one_night=False),
    Section("shadows", "Shadow", "Shadow", shadows),
    Section("verdict", "Verdict", "Verdict", verdict),
    Section("changes", "Changes", "Against earlier nights", metric_changes, is_of_one_night=False),
    Section("models", "Models", "Models side by side", panels.scores),
    Section("differences", "Differences", "Differences from the baseline", panels.difference_panels),
    Section("lost_items", "Lost hits", "Items on which models lost", clicks.lost_items),
    Section("weights", "Estimates", "What the estimates rest on", weights),
    Section("trends", "Trends", "Trends", trends, is_of_one_night=False),
    Section("cutoffs", "By K", "Metrics against K", plots.cutoff_plots),
    Section("tradeoffs", "Trade-offs", "Accuracy against novelty and diversity", plots.tradeoff_plots),
    Section("segments", "Segments", "Segments", segment_tables),
    Section("slots", "Slots", "Hits down the list", clicks.slot_plots),
    Section("item_groups", "Item groups", "Exposure and hits by group of items", clicks.group_panels),
    Section("long_tail", "Long tail", "Exposure across the long tail", panels.long_tail),
    Section("quality", "Data checks", "Data checks", data_checks),
    Section("downloads", "CSV", "Take the numbers away", downloads, is_of_one_night=False),
    Section("glossary", "Glossary", "What the words mean", Scoreboard.definitions, is_of_one_night=False),
]


def sections_of(board: Scoreboard) -> list[tuple[Section, object]]:
    """Those that have something to show, each with its content."""
    found = [(section, content) for section in SECTIONS if (content := section.content(board))]
    names = {"experiment": "Interleaving"} if board.night.experiment_notes.get("interleaving") else {}
    if found[0][0].id != "verdict":  # the page has its answer, and only the gates are left to that section
        names["verdict"] = "Gates"
    found = [
        (replace(each, menu=names[each.id], heading=names[each.id]) if each.id in names else each, content)
        for each, content in found
    ]
    if any(gate["status"] == "fail" for gate in board.night.gates):  # nothing may stand between on-call and the cause
        found.sort(key=lambda pair: pair[0].id != "verdict")
    return found
