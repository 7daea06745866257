"""Validated options. Nothing here imports Spark, so a mistake is reported before Spark starts."""
