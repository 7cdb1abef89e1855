"""What the jobs that involve Spark share. They leave it out unless spark-submit is on the PATH."""
import os
import pathlib
import shutil
import sys
from typing import Callable

from race import Bench, Result, Runner

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"


def local(bench: Bench) -> list[str]:
    return ["--master", f"local[{bench.threads}]", "--conf", "spark.ui.enabled=false"]


def with_own_python() -> list[str]:
    """To put before a command. A spark-submit from conda or pip needs the Python and Java that lie beside it."""
    folder = os.path.dirname(shutil.which("spark-submit") or "")
    return ["env", f"PATH={folder}{os.pathsep}{os.environ['PATH']}"]


def installed() -> bool:
    return bool(shutil.which("spark-submit"))


def race_once(bench: Bench, items: float, contents: Callable[[pathlib.Path], object], *runners: Runner) -> list[Result]:
    """One run of each, as they take minutes. Stops if the `contents` of their outputs differ."""
    results: list[Result] = []
    output, wanted = bench.work / "out", None
    for runner in runners:
        if not runner.installed():
            results.append(Result(runner))
            continue
        seconds, peak_mb = bench.time(runner, output)
        wanted = wanted if results else contents(output)
        if contents(output) != wanted:
            sys.exit(f"bench/run: {runners[0].name} and {runner.name} differ: see {output}")
        results.append(Result(runner, seconds, seconds, peak_mb, output.stat().st_size / 1e6, items,
                              results[0].seconds if results else seconds))
    output.unlink()
    return results
