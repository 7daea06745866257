"""Builds dist/: the ordinary wheel and, in dist/cluster/, what a platform with its own Spark needs."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
PACKAGE = "recmetrics_spark"


def build_wheel(project: Path, folder: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, project], check=True)
    return next(folder.glob("*.whl"))


def copy_for_a_cluster(project: Path) -> None:
    """Without pyspark, and with Apprise, so that each recipe can notify as it stands."""
    shutil.copytree(ROOT / PACKAGE, project / PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "README.md", project)
    settings = (ROOT / "pyproject.toml").read_text("utf-8")
    (apprise,) = re.findall(r'"apprise[<>=][^"]*"', settings)
    settings, removed = re.subn(r'(?m)^ *"pyspark[<>=].*', f"{apprise},", settings)
    if removed != 1:
        sys.exit("pyproject.toml must name pyspark once, on a line of its own.")
    (project / "pyproject.toml").write_text(settings, "utf-8")


def main() -> None:
    dist, cluster = ROOT / "dist", ROOT / "dist" / "cluster"
    shutil.rmtree(dist, ignore_errors=True)
    build_wheel(ROOT, dist)
    with tempfile.TemporaryDirectory() as folder:
        copy_for_a_cluster(Path(folder))
        wheel = build_wheel(Path(folder), cluster)
    # A pure wheel is an importable zip, but --py-files goes by the file's ending.
    shutil.copy(wheel, cluster / f"{PACKAGE}.zip")
    for script in ("evaluate.py", "split.py"):
        shutil.copy(ROOT / "jobs" / script, cluster)
    for path in sorted(dist.rglob("*.*")):
        print(path.relative_to(ROOT))


if __name__ == "__main__":
    main()
