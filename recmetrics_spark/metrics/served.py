from recmetrics_spark.metrics.registry import Top, metric
from recmetrics_spark.metrics.spark import Column, F


@metric(
    rows="relevant",
    over="asked",
    needs=("truth",),
    takes_k=False,
    formula="1 if the unit has a list; over the population and the model's empty lists; takes no K",
)
def served(top: Top) -> Column:
    """How often the model has a list at all. It falls with outages and empty answers.

    Ann has a list, and no list is empty: 1 / 1 = 1.0000
    """
    return F.col("length").isNotNull()
