"""The rows of `experiment`, from the totals of all the test's nights."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from recmetrics_spark.config.experiment import Experiment
from recmetrics_spark.inference.broken_nights import Traffic, lopsided_fault, outage_note
from recmetrics_spark.inference.decision_rules import ArmLifts, Progress, decide, left_out_note
from recmetrics_spark.inference.estimates import Key
from recmetrics_spark.inference.lift import FEWEST_USERS, Lift
from recmetrics_spark.inference.sample_ratio import ArmSizes
from recmetrics_spark.inference.sequential import ConfidenceSequence
from recmetrics_spark.inference.sums import Sums, mean_of
from recmetrics_spark.tables import OVERALL, SCHEMAS, Row

LISTS_PER_USER = "lists_per_user"


@dataclass(frozen=True)
class Evidence:
    """All that is known of a test on one date."""

    plan: Experiment
    baseline: str
    confidence: float
    # By metric: higher or lower.
    better: Mapping[str, str]
    sums: Mapping[Key, Sums]
    # By arm, over all its users: their lists that were not empty.
    lists_per_user: Mapping[str, Sums]
    sizes: ArmSizes
    progress: Progress
    traffic: Traffic = field(default_factory=dict)
    # The arms that have left the test, and are judged no more.
    ended: Collection[str] = ()

    @property
    def shares(self) -> dict[str, float]:
        return {arm: share for arm, share in self.plan.arms.items() if arm not in self.ended}

    @property
    def arms(self) -> list[str]:
        return [arm for arm in self.shares if arm != self.baseline]


def experiment_rows(evidence: Evidence) -> list[Row]:
    rows = []
    split_fault = evidence.sizes.fault(evidence.shares, evidence.baseline)
    split_p_value = evidence.sizes.p_value(evidence.shares)
    for arm in evidence.arms:
        lifts = _lifts(evidence, arm)
        if fault := lopsided_fault(evidence.traffic, evidence.shares, arm, evidence.baseline) or split_fault:
            decision, sentences = "invalid", [fault]
        else:
            decision, reason = decide(lifts, evidence.progress)
            sentences = [reason, *outage_note(evidence.traffic, arm, evidence.baseline)]
        reason = " ".join(sentences + left_out_note(evidence.progress))
        verdict = {"split_p_value": split_p_value, "decision": decision, "reason": reason}
        roles = {"metric": [lifts.metric], "guardrail": lifts.guardrails, "check": [lifts.lists_per_user]}
        rows += [_row(evidence, arm, role, lift) | verdict for role, own in roles.items() for lift in own]
    return rows


def segment_lifts(evidence: Evidence) -> Iterator[tuple[Key, Lift]]:
    """Of the metric and the guardrails. One metric's segment values share the chance of a false alarm."""
    for metric in evidence.plan.metrics:
        keys = [key for key in evidence.sums if key.metric == metric and key.segment != OVERALL]
        keys = sorted(key for key in keys if key.model in evidence.arms)
        tests = sum(_lift(evidence, key, 1).fewest_users >= FEWEST_USERS for key in keys)
        yield from ((key, _lift(evidence, key, max(tests, 1))) for key in keys)


def segment_rows(lifts: Iterable[tuple[Key, Lift]], baseline: str) -> list[Row]:
    """The rows of `experiment_segments`. Too few users have values, but no interval."""
    rows = []
    for key, lift in lifts:
        known = lift.numbers() if lift.fewest_users >= FEWEST_USERS else lift.values()
        known |= key._asdict() | {"baseline": baseline, "role": "metric" if lift.tolerated is None else "guardrail"}
        rows.append({name: known.get(name) for name in SCHEMAS["experiment_segments"]})
    return rows


def segment_losses(lifts: Iterable[tuple[Key, Lift]], baseline: str) -> list[Row]:
    return segment_rows([(key, lift) for key, lift in lifts if lift.is_lost()], baseline)


def _row(evidence: Evidence, arm: str, role: str, lift: Lift) -> Row:
    names = {"model": arm, "baseline": evidence.baseline, "role": role}
    return dict.fromkeys(SCHEMAS["experiment"]) | names | lift.numbers()


def _lifts(evidence: Evidence, arm: str) -> ArmLifts:
    tests = len(evidence.plan.arms) - 1
    lifts = [_lift(evidence, Key(arm, OVERALL, OVERALL, metric), tests) for metric in evidence.plan.metrics]
    ours, theirs = (evidence.lists_per_user[name] for name in (arm, evidence.baseline))
    sequence = _sequence(evidence, ours.clusters + theirs.clusters, tests)
    totals = {
        lift.metric: replace(
            lift,
            arm=mean_of(lift.arm.y, lift.arm.yy, ours.clusters),
            baseline=mean_of(lift.baseline.y, lift.baseline.yy, theirs.clusters),
            sequence=sequence,
        )
        for lift in lifts
    }
    return ArmLifts(lifts[0], lifts[1:], Lift(LISTS_PER_USER, ours, theirs, sequence), totals)


def _lift(evidence: Evidence, key: Key, tests: int) -> Lift:
    ours, theirs = _both_arms(evidence, key)
    # A segment value is as far along its share of the planned users as the whole test is.
    users = sum(arm.clusters for arm in _both_arms(evidence, key._replace(segment=OVERALL, segment_value=OVERALL)))
    sign = 1 if evidence.better[key.metric] == "higher" else -1
    tolerated = evidence.plan.guardrails.get(key.metric)
    return Lift(key.metric, ours, theirs, _sequence(evidence, users, tests), sign, tolerated)


def _both_arms(evidence: Evidence, key: Key) -> list[Sums]:
    return [evidence.sums.get(key._replace(model=model), Sums()) for model in (key.model, evidence.baseline)]


def _sequence(evidence: Evidence, users: float, tests: int) -> ConfidenceSequence:
    return ConfidenceSequence(users, evidence.plan.planned_users, evidence.confidence, tests)
