import pytest

from recmetrics_spark.config.models import models_of
from recmetrics_spark.config.options import Options


@pytest.mark.parametrize(
    ("baseline", "references"), [(None, ["shuffled"]), ("popular", ["popular", "shuffled"]), ("mixed", ["shuffled"])]
)
def test_a_running_test_keeps_a_baseline_and_references_that_have_not_left(baseline, references):
    models = models_of(["mixed"], Options(baseline=baseline, references=references), arms_may_leave=True)
    assert (models.baseline, models.references) == (baseline, references)


def test_a_baseline_that_has_left_the_logs_takes_its_shuffled_lists_along():
    models = models_of(["new"], Options(baseline="old", references=["shuffled", "ideal"]), arms_may_leave=True)
    assert (models.baseline, models.references) == (None, ["ideal"])
