"""zonal means over fields, against numpy's bincount over rasterio"""
from dataclasses import replace

import numpy as np
from osgeo import gdal

from race import OUT, Bench, Runner, cell_count
from report import Report
from runners import python_peer
from scenes import SENTINEL, WRITING, translate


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
    report = Report("Zonal means of a uint16 band, over slanted fields of about 60 x 60 cells",
                    [replace(result, cells=cell_count(nir)) for result in results])
    report.at_least(3, "Zonal means: speed over numpy's", theirs.seconds / ours.seconds)
    report.chart("Zonal means", ours, theirs)
    return report
