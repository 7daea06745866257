#!/bin/sh
# Packs the libraries that the driver needs. It holds neither pyspark nor this package, nor Python itself:
# run it after `make dist`, on the system that the cluster runs, with a Python that the nodes have.
#
#   sh conf/emr/pack_environment.sh ARCHIVE [options for pip install]
set -eu
archive=${1:?Name the archive, such as dist/cluster/environment.tar.gz}
shift
python=${PYTHON:-/usr/bin/python3.11}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$python" -m venv "$work/environment"
"$work/environment/bin/pip" install --quiet --no-compile "$@" "$(dirname "$0")"/../../dist/cluster/*.whl venv-pack==0.2.0
"$work/environment/bin/pip" uninstall --quiet --yes recmetrics-spark
"$work/environment/bin/venv-pack" --quiet --force --compress-level 1 --prefix "$work/environment" --output "$archive"
