"""LASWR at tables of 200,000 and of 2 million scattered points, in 64 MiB"""
import pathlib
from dataclasses import replace

import numpy as np
from osgeo import gdal

from race import Bench, Runner
from report import Report
from soil import ours, survey


def table(folder: pathlib.Path, count: int) -> pathlib.Path:
    path = folder / f"points-{count}.csv"
    if not path.exists():
        raster = gdal.Open(str(folder / "dem.tif"))
        left, width, _, top, _, height = raster.GetGeoTransform()
        cells = np.random.default_rng(1).random((count, 2)) * (raster.RasterXSize - 1, raster.RasterYSize - 1)
        np.savetxt(path, cells * (width, height) + (left, top), "%.2f", ",", header="x,y", comments="")
    return path


def run(bench: Bench) -> Report:
    folder = survey(bench, 1e6)
    count = round(2e5 * (bench.scenes.size / 10980) ** 2)

    def runner(name: str, points: int) -> Runner:
        return replace(ours(bench, folder, "laswr", "--memory", "64M", "--at", str(table(folder, points))),
                       name=name, threads=0, table=True, compared=False)

    small, large = results = bench.race(runner("one table", count), runner("ten times the points", 10 * count))
    report = Report("LASWR at ten times the points of a table", results)
    report.at_most(11, "LASWR at ten times the points: time ratio", large.seconds / small.seconds)
    report.at_most(1.1, "LASWR at ten times the points: memory ratio", large.peak_mb / small.peak_mb)
    return report
