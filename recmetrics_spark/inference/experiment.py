"""The rows of `experiment` and each arm's decision, from the totals of all the test's nights."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from recmetrics_spark.config.experiment import Experiment
from recmetrics_spark.inference import statistics
from recmetrics_spark.inference.estimates import Key
from recmetrics_spark.inference.sample_ratio import ArmSizes
from recmetrics_spark.inference.sequential import MOST_DAYS_AHEAD, ConfidenceSequence
from recmetrics_spark.inference.sums import Shared, Sums
from recmetrics_spark.tables import OVERALL, SCHEMAS, Row

FEWEST_USERS = 100


@dataclass(frozen=True)
class Evidence:
    """All that is known of a test on one date."""

    plan: Experiment
    baseline: str
    confidence: float
    # By metric: higher or lower.
    better: Mapping[str, str]
    sums: Mapping[Key, Sums]
    shared: Mapping[Key, Shared]
    split: ArmSizes
    days: int
    # None if the test has no end.
    days_left: int | None = None

    @property
    def arms(self) -> list[str]:
        return [arm for arm in self.plan.arms if arm != self.baseline]


@dataclass(frozen=True)
class _Test:
    """One arm against the baseline, on one metric in one slice."""

    row: Row
    sequence: ConfidenceSequence
    # How far the difference lies on the better side of the tolerated loss, and the standard error of that.
    margin: float | None = None
    error: float = 0

    @property
    def has_enough_users(self) -> bool:
        return min(self.row["users"], self.row["baseline_users"]) >= FEWEST_USERS

    @property
    def is_lost(self) -> bool:
        return (
            self.has_enough_users
            and self.margin is not None
            and self.margin + self.sequence.critical_value * self.error < 0
        )

    @property
    def is_won(self) -> bool:
        if not self.has_enough_users or self.margin is None:
            return False
        least = self.margin - self.sequence.critical_value * self.error
        # A guardrail may just meet its bound, as when it is 0 in both arms.
        return least > 0 or (least == 0 and self.row["role"] == "guardrail")


def experiment_rows(evidence: Evidence) -> list[Row]:
    plan, rows = evidence.plan, []
    fault, split_p_value = evidence.split.fault(plan.arms, evidence.baseline), evidence.split.p_value(plan.arms)
    for arm in evidence.arms:
        tests = [_test(evidence, Key(arm, OVERALL, OVERALL, metric), len(evidence.arms)) for metric in plan.metrics]
        decision, reason = ("invalid", fault) if fault else _decision(tests[0], tests[1:], evidence)
        rows += [test.row | {"split_p_value": split_p_value, "decision": decision, "reason": reason} for test in tests]
    return rows


def segment_losses(evidence: Evidence) -> list[Row]:
    """The segment values in which an arm would be stopped. One metric's values share the chance of a false alarm."""
    losses = []
    for metric in evidence.plan.metrics:
        keys = [
            key
            for key, sums in evidence.sums.items()
            if key.metric == metric and key.segment != OVERALL and key.model in evidence.arms
            if min(sums.clusters, evidence.sums.get(key._replace(model=evidence.baseline), Sums()).clusters)
            >= FEWEST_USERS
        ]
        tests = {key: _test(evidence, key, len(keys)) for key in keys}
        losses += [test.row | key._asdict() for key, test in tests.items() if test.is_lost]
    return losses


def _test(evidence: Evidence, key: Key, tests: int) -> _Test:
    def arms_in(key: Key) -> list[Sums]:
        return [evidence.sums.get(key._replace(model=model), Sums()) for model in (key.model, evidence.baseline)]

    ours, theirs = arms_in(key)
    # A segment value is as far along its share of the planned users as the whole test is.
    users = sum(arm.clusters for arm in arms_in(key._replace(segment=OVERALL, segment_value=OVERALL)))
    sequence = ConfidenceSequence(users, evidence.plan.planned_users, evidence.confidence, tests)
    tolerated = evidence.plan.guardrails.get(key.metric)
    row: Row = dict.fromkeys(SCHEMAS["experiment"]) | {
        "model": key.model,
        "baseline": evidence.baseline,
        "metric": key.metric,
        "role": "metric" if tolerated is None else "guardrail",
        "users": int(ours.clusters),
        "baseline_users": int(theirs.clusters),
        "value": ours.value,
        "baseline_value": theirs.value,
    }
    test = _Test(row, sequence)
    if ours.value is None or theirs.value is None:
        return test
    row["difference"] = ours.value - theirs.value
    row["relative_difference"] = row["difference"] / abs(theirs.value) if theirs.value else None
    found = statistics.difference(ours, theirs, evidence.shared.get(key, Shared()))
    # Among a few users, an interval of no width is chance.
    if found is None or not (found.variance or test.has_enough_users):
        return test
    error, sign = math.sqrt(found.variance), 1 if evidence.better[key.metric] == "higher" else -1
    row |= {
        "std_error": error,
        "p_value": sequence.p_value(found.size, error),
        "detectable": sequence.detectable * error,
    }
    row |= {
        "ci_low": found.size - sequence.critical_value * error,
        "ci_high": found.size + sequence.critical_value * error,
    }
    if change := statistics.relative(found, ours, theirs):
        spread = math.sqrt(change.variance)
        row["relative_ci_low"], row["relative_ci_high"] = (
            change.size + side * sequence.critical_value * spread for side in (-1, 1)
        )
        if tolerated is not None:
            return replace(test, margin=sign * change.size + tolerated, error=spread)
    # Also for a guardrail whose baseline is 0, as any share of that is 0.
    return replace(test, margin=sign * found.size, error=error)


def _decision(main: _Test, guardrails: list[_Test], evidence: Evidence) -> tuple[str, str]:
    metric = main.row["metric"]
    if not main.has_enough_users:
        fewest = min(main.row["users"], main.row["baseline_users"])
        return "continue", f"An arm has {fewest:,} of the {FEWEST_USERS} users that any decision needs."
    if main.is_lost:
        return "stop", f"{metric} is significantly worse."
    if broken := [_guardrail(each, evidence) for each in guardrails if each.is_lost]:
        return "stop", " ".join(
            f"The guardrail {name} is worse by more than its tolerated {loss}." for name, loss in broken
        )
    open_ones = [each for each in guardrails if not each.is_won]
    if main.is_won and not open_ones:
        return "ship", f"{metric} is significantly better{', and every guardrail holds' if guardrails else ''}."
    if main.is_won:
        name, loss = _guardrail(open_ones[0], evidence)
        state = (
            f"{metric} is significantly better, but the guardrail {name} may still lose more than its tolerated {loss}."
        )
    else:
        state = f"{metric} shows no clear difference yet."
    waiting = open_ones[0] if main.is_won else main
    return "continue", " ".join([state, *_detectable(waiting.row), _outlook(waiting, evidence)])


def _guardrail(test: _Test, evidence: Evidence) -> tuple[str, str]:
    return test.row["metric"], f"{100 * evidence.plan.guardrails[test.row['metric']]:g}%"


def _detectable(row: Row) -> list[str]:
    size, base = row["detectable"], row["baseline_value"]
    if not size:
        return []
    return [f"A difference of {f'{size / abs(base):.1%}' if base else f'{size:.3g}'} is detectable now."]


def _outlook(test: _Test, evidence: Evidence) -> str:
    if evidence.days_left == 0:
        return "The test has reached its end with no decision."
    if test.margin is None or not test.has_enough_users:
        return f"Too few users have a value of {test.row['metric']} to say how long that will take."
    days = test.sequence.days_to_detect(test.margin, test.error, evidence.days) if test.margin else None
    if days is None:
        return f"The difference seen so far would need over {MOST_DAYS_AHEAD} more days."
    late = ", which is past the test's end" if days > (evidence.days_left or days) else ""
    return f"The difference seen so far needs about {days} more day{'s' * (days > 1)}{late}."
