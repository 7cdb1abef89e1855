"""the memory of a focal mean, a slope and a reprojection, and the same on ten times the width"""
import pathlib
from dataclasses import replace

from osgeo import gdal

from race import Bench, Runner
from report import Report
from runners import calc, tilealg


def run(bench: Bench) -> Report:
    nir, dem = bench.scenes.band("nir"), bench.scenes.heights()
    crs = f"EPSG:{int(gdal.Open(str(nir)).GetSpatialRef().GetAuthorityCode(None)) + 1}"

    def focal(path: pathlib.Path) -> Runner:
        return tilealg(bench, "focal", "mean", path, "--radius", "4")

    def slope(path: pathlib.Path) -> Runner:
        return tilealg(bench, "terrain", "slope", path)

    def reproject(path: pathlib.Path) -> Runner:
        return calc(bench, "A", {"A": path}, "--crs", crs, "--resample", "bilinear")

    # Four rows of the largest blocks are enough to reach the memory of any height.
    rows = min(4096, bench.scenes.size)
    report = Report(f"Memory with default options: the scene, and {rows} rows of it ten times side by side", [])
    for name, job, path in ("Focal mean", focal, nir), ("Slope", slope, dem), ("Bilinear reprojection", reproject, nir):
        one, ten = results = bench.race(
            replace(job(path), name=name.lower()),
            replace(job(bench.scenes.widened(path, rows, 10)), name=f"{name.lower()}, wide", compared=False))
        report.results += results
        report.at_most(96, f"{name}: peak MB", one.peak_mb)
        report.at_most(1.2, f"{name} of ten times the width: memory ratio", ten.peak_mb / one.peak_mb)
    return report
