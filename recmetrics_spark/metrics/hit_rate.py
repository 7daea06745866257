from recmetrics_spark.metrics.registry import Top, accuracy_metric
from recmetrics_spark.metrics.spark import Column


@accuracy_metric(formula="1 if there is a hit, else 0")
def hit_rate(top: Top) -> Column:
    """How often the top K holds at least one relevant item.

    Ann has a hit, and is the whole population: 1 / 1 = 1.0000
    """
    return top.count > 0
