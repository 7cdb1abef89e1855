"""NDVI from inputs in strips, compressed with LZW"""
from race import Bench, fastest
from report import Report
from runners import NDVI, NDVI_FOR_GDAL, calc, gdal_calc, rasterio


def run(bench: Bench) -> Report:
    inputs = {band: bench.scenes.variant(band, "strips.tif", "-of GTiff -co COMPRESS=LZW") for band in ("red", "nir")}
    ours, *peers = results = bench.race(
        calc(bench, NDVI, inputs), rasterio(*inputs.values()), gdal_calc(NDVI_FOR_GDAL, inputs))
    report = Report("NDVI from LZW strips", results)
    report.at_least(2, "NDVI from LZW strips: speed over the fastest peer's", fastest(peers) / ours.seconds)
    report.chart("NDVI from LZW strips", ours, *peers)
    return report
