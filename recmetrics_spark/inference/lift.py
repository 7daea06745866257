"""One arm against the baseline on one metric, from plain sums, with bounds that hold however often one looks."""

import math
from dataclasses import dataclass
from functools import cached_property

from recmetrics_spark.inference.sequential import ConfidenceSequence
from recmetrics_spark.inference.statistics import variance_inflation
from recmetrics_spark.inference.sums import TIE, Sums
from recmetrics_spark.tables import Row

FEWEST_USERS = 100


@dataclass(frozen=True)
class Lift:
    """The two arms share no users."""

    metric: str
    arm: Sums
    baseline: Sums
    sequence: ConfidenceSequence
    # 1 if higher is better, else -1.
    sign: int = 1
    # Of a guardrail: the loss that it may take, as a share of the baseline's value.
    tolerated: float | None = None

    @property
    def fewest_users(self) -> int:
        return int(min(self.arm.clusters, self.baseline.clusters))

    @cached_property
    def _variances(self) -> tuple[float, float] | None:
        """The arm's and the baseline's."""
        ours, theirs = self.arm.variance, self.baseline.variance
        # Among a few users, an interval of no width is chance.
        if ours is None or theirs is None or not (ours or theirs or self.fewest_users >= FEWEST_USERS):
            return None
        inflation = variance_inflation(self.arm, self.baseline)
        return inflation * ours, inflation * theirs

    def margin(self, loss: float | None = None) -> tuple[float, float] | None:
        """The arm's lead over a loss of this share (by default the tolerated one), and its standard error.

        None if there are too few users to judge.
        """
        ours, theirs = self.arm.value, self.baseline.value
        if ours is None or theirs is None or self._variances is None or self.fewest_users < FEWEST_USERS:
            return None
        share = (self.tolerated or 0) if loss is None else loss
        kept = 1 - self.sign * math.copysign(share, theirs)
        lead = 0.0 if math.isclose(ours, kept * theirs, rel_tol=TIE) else self.sign * (ours - kept * theirs)
        return lead, math.sqrt(self._variances[0] + kept * kept * self._variances[1])

    def is_lost(self, loss: float | None = None) -> bool:
        margin = self.margin(loss)
        return margin is not None and margin[0] + self.sequence.critical_value * margin[1] < 0

    def is_won(self) -> bool:
        if (margin := self.margin()) is None:
            return False
        least = margin[0] - self.sequence.critical_value * margin[1]
        # A guardrail may just meet its bound, as when it is 0 in both arms.
        return least > 0 or (least == 0 and self.tolerated is not None)

    def values(self) -> Row:
        """Those of its columns in `experiment` that are defined, and need no error."""
        ours, theirs = self.arm.value, self.baseline.value
        row: Row = {"metric": self.metric, "value": ours, "baseline_value": theirs}
        row |= {"users": int(self.arm.clusters), "baseline_users": int(self.baseline.clusters)}
        if ours is None or theirs is None:
            return row
        difference = 0.0 if math.isclose(ours, theirs, rel_tol=TIE) else ours - theirs
        return row | {"difference": difference, "relative_difference": difference / abs(theirs) if theirs else None}

    def numbers(self) -> Row:
        """Its values, with their intervals."""
        row = self.values()
        if self._variances is None:
            return row
        ours, theirs, difference = row["value"], row["baseline_value"], row["difference"]
        error, critical_value = math.sqrt(sum(self._variances)), self.sequence.critical_value
        return row | {
            "std_error": error,
            "ci_low": difference - critical_value * error,
            "ci_high": difference + critical_value * error,
            "p_value": self.sequence.p_value(difference, error),
            "detectable": self.sequence.detectable * error,
            **_fieller_interval(ours, theirs, *self._variances, critical_value),
        }


def _fieller_interval(ours: float, theirs: float, our_variance: float, their_variance: float, critical: float) -> Row:
    """Of the relative difference. It has no bounds while the baseline's value may be 0."""
    if critical * math.sqrt(their_variance) >= abs(theirs):
        return {}
    ratio = ours / theirs
    our_noise, their_noise = (variance / theirs / theirs for variance in (our_variance, their_variance))
    firmness = 1 - critical * critical * their_noise
    half_width = critical * math.sqrt(ratio * ratio * their_noise + firmness * our_noise)
    ends = (math.copysign(1, theirs) * ((ratio + side * half_width) / firmness - 1) for side in (-1, 1))
    return dict(zip(("relative_ci_low", "relative_ci_high"), sorted(ends), strict=True))
