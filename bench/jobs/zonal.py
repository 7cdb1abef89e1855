"""zonal means over fields, against numpy's bincount over rasterio"""
from dataclasses import replace

import numpy as np
from osgeo import gdal

from race import OUT, Bench, Result, Runner, cell_count
from report import Report
from runners import python_peer
from scenes import SENTINEL, WRITING, translate

LIMIT_MIB, PROGRAM_MB = 256, 15


def scattered(bench: Bench) -> list[Result]:
    """A million zones, each spread over the whole raster, under a limit that just holds their table."""
    values, zones = (bench.scenes.derived / f"scattered_{name}.tif" for name in ("values", "zones"))
    side, random = 2048, np.random.default_rng(1)
    for path, cells in (values, random.integers(1, 10000, side * side)), (zones, random.permutation(side * side)):
        if not path.exists():
            raster = gdal.GetDriverByName("MEM").Create("", side, side, 1, gdal.GDT_Int32)
            raster.GetRasterBand(1).WriteArray(cells.reshape(side, side) % 10 ** 6)
            translate(raster, path, f"{WRITING} {SENTINEL}")
    command = [str(bench.build / "bin/tilealg"), "zonal", str(values), "--zones", str(zones), "--stats", "mean",
               "--memory", f"{LIMIT_MIB}M", "-o", OUT]
    results = bench.race(*(Runner(f"a million scattered zones in {side} x {side} cells, {threads} threads",
                                  [*command, "--threads", threads], table=True) for threads in (2, 64)))
    return [replace(result, cells=side * side) for result in results]


def run(bench: Bench) -> Report:
    nir, zones = bench.scenes.band("nir"), bench.scenes.derived / "fields.tif"
    if not zones.exists():
        fields = gdal.Translate("", str(nir), format="MEM", noData="none")
        cols, side = np.arange(fields.RasterXSize), max(60, fields.RasterXSize // 180)
        for row in range(fields.RasterYSize):
            ids = (row + cols // 7) // side * 256 + (cols + row // 5) // side
            fields.GetRasterBand(1).WriteArray(ids[np.newaxis], 0, row)
        translate(fields, zones, f"{WRITING} {SENTINEL}")
    command = [str(bench.build / "bin/tilealg"), "zonal", str(nir), "--zones", str(zones), "--stats", "mean", "-o", OUT]
    ours, theirs = results = bench.race(
        Runner("tilealg zonal", command, table=True),
        Runner("numpy, rasterio", [*python_peer("zonal_means.py"), nir, zones, OUT], needs="rasterio", table=True,
               tolerance=1e-9))
    crowded = scattered(bench)
    report = Report("Zonal means of a uint16 band, over slanted fields of about 60 x 60 cells",
                    [replace(result, cells=cell_count(nir)) for result in results] + crowded)
    report.at_most(round(LIMIT_MIB * 2 ** 20 / 1e6 + PROGRAM_MB),
                   f"A million scattered zones under --memory {LIMIT_MIB}M: peak MB",
                   max(result.peak_mb for result in crowded))
    report.at_least(3, "Zonal means: speed over numpy's", theirs.seconds / ours.seconds)
    report.chart("Zonal means", ours, theirs)
    return report
