from recmetrics_spark.metrics.registry import Top, metric, ratio
from recmetrics_spark.metrics.spark import Column, F


@metric(rows="exposure", needs=("catalog", "equal_traffic"), formula="catalog items in some top K / catalog items")
def coverage(top: Top) -> Column:
    """The share of the catalog that is shown to anyone. It grows with traffic.

    Of the five items, only e is in no list: 4 / 5 = 0.8000
    """
    return ratio(F.count_if("in_catalog"), F.max("catalog_items"))
