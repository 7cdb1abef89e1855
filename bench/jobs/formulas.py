"""A suite of formulas in memory: as text, against plain C loops and numpy"""
import dataclasses
import os
import pathlib
import re
import statistics
import subprocess
import tempfile

import numpy as np

import numpy_blocks
from race import Bench, Failure
from report import Lead, Report, table

SIDE = 2048
SUITE = pathlib.Path(__file__).resolve().parent.parent / "formulas/suite.c"


@dataclasses.dataclass(frozen=True)
class Speeds:
    """In million cells a second."""
    formula: str
    path: str
    ours: float
    peer: str
    theirs: float

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


@dataclasses.dataclass
class SuiteReport(Report):
    speeds: list[Speeds] = dataclasses.field(default_factory=list)

    def markdown(self) -> str:
        heads = ["", "CPU path", "Mcell/s", "Yardstick", "Its Mcell/s", "Speed ratio"]
        rows = ([s.formula, s.path, f"{s.ours:.0f}", s.peer, f"{s.theirs:.0f}", f"{s.ratio:.2f}"] for s in self.speeds)
        return f"### {self.title}\n\n{table(heads, rows)}"


def require_vectorised(report: pathlib.Path) -> None:
    loops = {number for number, line in enumerate(SUITE.read_text().splitlines(), 1) if "for (" in line}
    done = re.findall(r"suite\.c:(\d+):\d+: .*(?:loop vectorized|vectorized loop)", report.read_text())
    if not loops or (missed := loops - set(map(int, done))):
        raise Failure(f"{report} does not show every loop of {SUITE} as vectorised"
                      + (f": see line {min(missed)}" if loops else ""))


def numpy_speed(saved: pathlib.Path, formula: str) -> float:
    text = (saved / f"{formula}.txt").read_text()
    name = numpy_blocks.band_name(text)
    band = np.fromfile(saved / f"{name}.in", np.float32 if name.endswith("32") else np.uint16)
    seconds, cells = numpy_blocks.run(text, band)
    if not np.allclose(np.fromfile(saved / f"{formula}.out", np.float32), cells, 2e-7, 1e-12, equal_nan=True):
        raise Failure(f"{formula} differs from numpy's by more than rounding")
    return band.size / seconds / 1e6


def measure(bench: Bench, environment: dict[str, str]) -> list[Speeds]:
    side = min(SIDE, bench.scenes.size)
    start = int(0.15 * (bench.scenes.size - side))  # so that the NoData corner takes its usual share
    window = f"-of ENVI -srcwin {start} {start} {side} {side}"
    bands = [bench.scenes.variant(name, "suite.raw", window) for name in ("blue", "red", "nir")]
    with tempfile.TemporaryDirectory(dir=bench.work) as saved:
        done = subprocess.run([bench.build / "bench/formulas", "--bands", *bands, "--save", str(side)],
                              capture_output=True, text=True, cwd=saved, env={**os.environ, **environment})
        if done.returncode != 0:
            raise Failure(f"formulas failed:\n{done.stderr}")
        heading, *lines, _ = map(str.split, done.stdout.splitlines())
        path = heading[-2]
        return [Speeds(name, path, float(ours), "numpy", numpy_speed(pathlib.Path(saved), name)) if loop == "-"
                else Speeds(name, path, float(ours), "C loop", float(loop)) for name, ours, loop, _ in lines]


def add_targets(report: SuiteReport, speeds: list[Speeds]) -> float:
    """Returns the mean speed over the loops'."""
    ratios = [s.ratio for s in speeds if s.peer == "C loop"]
    mean, path = statistics.geometric_mean(ratios), speeds[0].path
    report.speeds += speeds
    report.at_least(0.5, f"Formulas, {path}: geometric mean of speed over a C loop's", mean)
    report.at_least(0.35, f"Formulas, {path}: least speed over a C loop's", min(ratios))
    for s in speeds:
        if s.peer == "numpy":
            report.at_least(1, f"{s.formula}, {path}: speed over numpy's", s.ratio)
    return mean


def run(bench: Bench) -> Report:
    require_vectorised(bench.build / "bench/vectorised-native.txt")
    report = SuiteReport("Formulas in memory, one thread", [])
    speeds = measure(bench, {})
    mean = add_targets(report, speeds)
    report.leads.append(Lead(f"Formulas in memory, mean of {sum(s.peer == 'C loop' for s in speeds)}", "C loop", mean))
    if speeds[0].path == "avx512":
        require_vectorised(bench.build / "bench/vectorised-avx2.txt")
        add_targets(report, measure(bench, {"TILEALG_CPU": "avx2"}))
    return report
