"""Runs programs in turn on the same work, measures them, and checks that their cells agree."""
import dataclasses
import importlib.util
import math
import os
import pathlib
import resource
import shutil
import signal
import subprocess
import tempfile
from time import perf_counter
from typing import Any, Iterable, Iterator, Sequence

import numpy as np
from osgeo import gdal

from scenes import Scenes

OUT = "out.tif"  # what a command writes, in a scratch folder that is its working directory


class Failure(Exception):
    """Ends a job. The others still run."""


@dataclasses.dataclass(frozen=True)
class Runner:
    name: str
    command: Sequence[str | int | pathlib.Path]
    needs: str | tuple[str, ...] = ()  # Python modules or programs, without which it is left out
    threads: int = 0  # 0: those of the run
    in_memory: bool = False  # it prints its own seconds, and writes bare float32 cells
    yardstick: bool = False  # it prints its own seconds, and writes nothing
    by_cpu: bool = False  # its seconds are those of all its threads, and not the clock's
    table: bool = False  # it writes CSV, whose first and last columns are compared
    compared: bool = True  # whether it should give the first runner's cells
    tolerance: float = 0  # for a peer whose arithmetic differs
    strays: float = 0  # the share of cells that may differ more, where positions are approximated

    def installed(self) -> bool:
        return all(not name or shutil.which(name) or (name.isidentifier() and importlib.util.find_spec(name))
                   for name in ([self.needs] if isinstance(self.needs, str) else self.needs))


@dataclasses.dataclass(frozen=True)
class Result:
    """The figures are NaN for a peer that is not installed."""
    runner: Runner
    seconds: float = math.nan  # the least of the repeats
    slowest: float = math.nan
    peak_mb: float = math.nan  # the most of the repeats
    file_mb: float = math.nan
    cells: float = math.nan
    baseline: float = math.nan  # the seconds of the first in its race


def fastest(results: Iterable[Result]) -> float:
    """In seconds. It is NaN unless all ran, since a missing peer may be the one to beat."""
    return float(np.min([result.seconds for result in results]))


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_to_the_end(command: Sequence[str], folder: pathlib.Path, cores: Sequence[int]) -> str:
    """Returns its standard output. If the wait is cut short, all that it started is killed."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=folder,
                          start_new_session=True, preexec_fn=lambda: os.sched_setaffinity(0, cores)) as process:
        try:
            output, messages = process.communicate()
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode != 0:
        raise Failure(f"{' '.join(command)} failed:\n{messages}")
    return output


def cell_count(path: pathlib.Path) -> int:
    if path.suffix == ".csv":
        return int(next(pieces(path)).size)
    if path.suffix == ".raw":
        return path.stat().st_size // 4
    dataset = gdal.Open(str(path))
    return int(dataset.RasterXSize * dataset.RasterYSize * dataset.RasterCount)


def pieces(path: pathlib.Path) -> Iterator[Any]:
    """A file's cells, a few million at a time, with NaN for NoData."""
    if path.suffix == ".csv":
        yield np.genfromtxt(path, delimiter=",", skip_header=1, ndmin=2)[:, [0, -1]]
        return
    if path.suffix == ".raw":
        yield from np.array_split(np.memmap(path, np.float32, "r"), 16)
        return
    dataset = gdal.Open(str(path))
    for band in map(dataset.GetRasterBand, range(1, dataset.RasterCount + 1)):
        for top in range(0, band.YSize, 512):
            cells = band.ReadAsArray(0, top, band.XSize, min(512, band.YSize - top))
            yield np.where(cells == band.GetNoDataValue(), np.nan, cells)


def differing_cells(a: pathlib.Path, b: pathlib.Path, tolerance: float) -> int:
    return sum(int(np.count_nonzero(~((x == y) | (abs(x - y) <= tolerance) | (np.isnan(x) & np.isnan(y)))))
               for x, y in zip(pieces(a), pieces(b), strict=True))


@dataclasses.dataclass(frozen=True)
class Bench:
    """What a job has to work with."""
    build: pathlib.Path
    work: pathlib.Path
    scenes: Scenes
    threads: int
    repeats: int

    def time(self, runner: Runner, output: pathlib.Path) -> tuple[float, float]:
        """Returns the seconds and peak megabytes of one run."""
        output.unlink(missing_ok=True)
        os.sync()  # so that no one waits for the disk to take the output of the runner before
        cores = sorted(os.sched_getaffinity(0))[:runner.threads or self.threads]
        command = list(map(str, runner.command))
        with tempfile.TemporaryDirectory(dir=self.work) as name:
            scratch = pathlib.Path(name)
            # A child of this process would inherit its peak memory. A child of `time` does not.
            clock = children_cpu_seconds if runner.by_cpu else perf_counter
            start = clock()
            said = run_to_the_end(["time", "-f", "%M", "-o", "usage", *command], scratch, cores)
            seconds = clock() - start
            if runner.yardstick:
                (scratch / OUT).touch()
            (scratch / OUT).rename(output)
            peak_mb = int((scratch / "usage").read_text()) * 1024 / 1e6
        return float(said) if runner.in_memory or runner.yardstick else seconds, peak_mb

    def race(self, *entered: Runner) -> list[Result]:
        """The results in the same order. Fails if cells differ."""
        runners = [runner for runner in entered if runner.installed()]
        outputs = [self.work / f"out{i}.{'raw' if r.in_memory else 'csv' if r.table else 'tif'}"
                   for i, r in enumerate(runners)]
        # Taking turns spreads a slow spell of the machine over all the runners.
        rounds = [[self.time(*pair) for pair in zip(runners, outputs)] for _ in range(self.repeats)]

        results = {runner.name: Result(runner) for runner in entered}
        for runner, output, runs in zip(runners, outputs, zip(*rounds)):
            if runner.compared and not runner.yardstick and output != outputs[0]:
                wrong = differing_cells(outputs[0], output, runner.tolerance)
                if wrong > runner.strays * cell_count(output):
                    raise Failure(f"{runners[0].name} and {runner.name} differ in {wrong} cells: "
                                  f"see {outputs[0]} and {output}")
            seconds, peaks = zip(*runs)
            results[runner.name] = Result(runner, min(seconds), max(seconds), max(peaks),
                                          output.stat().st_size / 1e6,
                                          cell_count(outputs[0] if runner.yardstick else output),
                                          min(turn[0][0] for turn in rounds))
        for output in outputs:
            output.unlink()
        return list(results.values())
