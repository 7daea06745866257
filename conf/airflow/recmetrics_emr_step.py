"""Airflow DAG: the nightly evaluation as a step of a running EMR cluster, through the connection `aws_default`.

Variables: recmetrics_prefix (s3://BUCKET/FOLDER) and recmetrics_cluster_id.
"""

from airflow.providers.amazon.aws.operators.emr import EmrAddStepsOperator
from recmetrics_nightly import DAY, LONGEST_WAIT_MINUTES, nightly_dag

PREFIX = "{{ var.value.recmetrics_prefix }}"
COMMAND = [
    "spark-submit",
    *("--deploy-mode", "cluster"),
    *("--py-files", f"{PREFIX}/code/recmetrics_spark.zip"),
    *("--archives", f"{PREFIX}/code/environment.tar.gz#environment"),
    *("--conf", "spark.pyspark.python=./environment/bin/python"),
    *("--conf", "spark.yarn.maxAppAttempts=1"),  # or YARN runs the job again after a failed gate
    f"{PREFIX}/code/evaluate.py",
    *("--config", f"{PREFIX}/nightly.yaml"),  # the operator would take a name ending in .json for a template
    *("--date", DAY),
]

with nightly_dag("recmetrics_emr_step") as dag:
    EmrAddStepsOperator(
        task_id="evaluate",
        job_flow_id="{{ var.value.recmetrics_cluster_id }}",
        steps=[
            {
                "Name": f"recmetrics-{DAY}",
                "ActionOnFailure": "CONTINUE",
                "HadoopJarStep": {"Jar": "command-runner.jar", "Args": COMMAND},
            }
        ],
        # By default the task succeeds as soon as the step is queued.
        wait_for_completion=True,
        waiter_delay=60,
        waiter_max_attempts=LONGEST_WAIT_MINUTES,
    )
