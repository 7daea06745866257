"""What a page or the terminal may claim, so that it gives one answer. The stored tables keep everything."""

from dataclasses import replace

from recmetrics_spark.tables import Night, Row


def arms_of(night: Night) -> set[str]:
    """The models of the A/B test, the baseline among them."""
    judged = {row[side] for row in night.experiment for side in ("model", "baseline")}
    return judged | set(night.experiment_notes.get("arms", []))


def as_shown(night: Night) -> Night:
    """The night without the comparisons that the A/B test's own would contradict."""
    arms, decided = arms_of(night), {(row["model"], row["metric"]) for row in night.experiment}
    is_whole_test = bool(night.first_date and night.experiment)
    sound = {row["model"] for row in night.experiment if row["decision"] != "invalid" and is_whole_test}

    def is_claimed(row: Row) -> bool:
        if {row["model"], row["baseline"]} <= arms:
            return row["model"] in sound and (row["model"], row["metric"]) not in decided
        return True

    return replace(night, comparisons=list(filter(is_claimed, night.comparisons)))


def undecided(night: Night) -> str | None:
    """What a period of freely chosen dates says in place of a winner."""
    if night.experiment or not arms_of(night):
        return None
    return (
        "These dates name no winner, as any arm can win among chosen dates. For the A/B test's decision, ask for a "
        f"period that begins on {night.experiment_notes['start']} and ends within the test."
    )
