"""python conf/emr/submit.py serverless|step

Sends the request of that name to EMR, with each ${NAME} taken from the environment, and prints the run's id.
"""

import json
import os
import sys
from pathlib import Path
from string import Template

import boto3


def main(arguments: list[str]) -> None:
    if arguments not in (["serverless"], ["step"]):
        sys.exit(__doc__)
    template = Template(Path(__file__).with_name(f"{arguments[0]}.json").read_text(encoding="utf-8"))
    try:
        request = json.loads(template.substitute({name: json.dumps(text)[1:-1] for name, text in os.environ.items()}))
    except KeyError as missing:
        sys.exit(f"Set the environment variable {missing}.")
    if arguments == ["serverless"]:
        print(boto3.client("emr-serverless").start_job_run(**request)["jobRunId"])
    else:
        print(*boto3.client("emr").add_job_flow_steps(**request)["StepIds"])


if __name__ == "__main__":
    main(sys.argv[1:])
