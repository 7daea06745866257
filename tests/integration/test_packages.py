"""The wheels, the zip and the environment archive."""

import shutil
import sys
import zipfile
from importlib import metadata

from packaging.requirements import Requirement

from recmetrics_spark.demo import NIGHTS
from recmetrics_spark.metrics import METRICS
from recmetrics_spark.store.results import ResultStore
from tests.integration.support import (
    BAD_NIGHT,
    CLUSTER_FILES,
    ROOT,
    bare_environment,
    built,
    finished,
    gate_statuses,
    with_pyspark,
)


def wheel_in(folder):
    (wheel,) = built(folder).glob("*.whl")
    return wheel


def requirements(place):
    (distribution,) = metadata.distributions(name="recmetrics-spark", path=[str(place)])
    return {each.name for each in map(Requirement, distribution.requires) if not each.marker}


def package_files(wheel):
    return {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("recmetrics_spark/")}


def test_a_plain_install_runs_the_demo(demo):
    assert ResultStore(str(demo / "results")).started_dates() == NIGHTS
    assert "fail" in gate_statuses(demo / "results", BAD_NIGHT)
    nights = [ResultStore(str(demo / "results")).read(date) for date in NIGHTS]
    assert [night.experiment[0]["decision"] for night in nights] == ["continue", "continue", "ship", "ship"]
    assert [row["metric"] for row in nights[2].experiment if row["role"] == "info"] == ["revenue_per_user"]
    assert {(row["kind"], row["segment_value"]) for row in nights[-1].causes if row["rank"] == 1} == {
        ("events", "phone")
    }
    assert "challenger" in (demo / f"results/reports/{BAD_NIGHT}/report.html").read_text()


def test_the_cluster_wheel_has_apprise_in_place_of_pyspark():
    plain, cluster = wheel_in("dist"), wheel_in("dist/cluster")
    assert requirements(plain) - requirements(cluster) == {"pyspark"}
    assert requirements(cluster) - requirements(plain) == {"apprise"}
    assert package_files(cluster) == package_files(plain)


def test_a_git_url_installs_what_the_wheel_holds(tmp_path):
    repository, site = tmp_path / "repository", tmp_path / "site"
    shutil.copytree(ROOT / "recmetrics_spark", repository / "recmetrics_spark")
    for name in (".gitignore", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, repository)
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Copy"]):
        finished(["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *command], cwd=repository)

    options = ["--no-deps", "--no-compile", "--target", site]
    finished([sys.executable, "-m", "pip", "install", *options, f"git+{repository.as_uri()}"])

    installed = {path.relative_to(site).as_posix() for path in site.glob("recmetrics_spark/**/*") if path.is_file()}
    assert installed == package_files(wheel_in("dist"))
    assert "pyspark" in requirements(site)


def test_the_archive_holds_neither_pyspark_nor_the_package(libraries):
    (site,) = libraries.glob("lib/*/site-packages")
    names = {each.name.lower() for each in metadata.distributions(path=[str(site)])}
    assert {name.lower() for name in requirements(wheel_in("dist/cluster"))} <= names
    assert not {"pyspark", "recmetrics-spark"} & names


def test_the_zip_lists_every_metric(libraries, tmp_path):
    path = with_pyspark(CLUSTER_FILES / "recmetrics_spark.zip")
    command = [libraries / "bin/python", "-m", "recmetrics_spark", "metrics"]
    listed = finished(command, cwd=tmp_path, env=bare_environment(PYTHONPATH=path, COLUMNS=200))
    assert [name for name in METRICS if name not in listed] == []
