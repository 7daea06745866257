"""Airflow DAG: the nightly evaluation through spark-submit, on the master of the connection `spark_default`.

Variables: recmetrics_code (a copy of dist/cluster), recmetrics_config, and recmetrics_python (the driver's
Python, which has the package's libraries).
"""

import datetime

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from recmetrics_nightly import DAY, LONGEST_WAIT_MINUTES, nightly_dag

with nightly_dag("recmetrics_spark_submit") as dag:
    SparkSubmitOperator(
        task_id="evaluate",
        name="recmetrics-spark",
        application="{{ var.value.recmetrics_code }}/evaluate.py",
        py_files="{{ var.value.recmetrics_code }}/recmetrics_spark.zip",
        conf={"spark.pyspark.driver.python": "{{ var.value.recmetrics_python }}"},
        application_args=["--config", "{{ var.value.recmetrics_config }}", "--date", DAY],
        execution_timeout=datetime.timedelta(minutes=LONGEST_WAIT_MINUTES),
    )
