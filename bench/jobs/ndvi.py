"""NDVI from file to file: the C example and the command, against rasterio and GDAL"""
from race import Bench
from report import Report
from runners import NDVI, NDVI_FOR_GDAL, calc, example, gdal_calc, rasterio


def run(bench: Bench) -> Report:
    inputs = bench.scenes.bands("red", "nir")
    in_c, command, windowed, gdal = results = bench.race(
        example(bench, "ndvi", *inputs.values()), calc(bench, NDVI, inputs),
        rasterio(*inputs.values()), gdal_calc(NDVI_FOR_GDAL, inputs))
    report = Report("NDVI from file to file", results)
    report.at_least(2.5, "NDVI in C: speed over rasterio's", windowed.seconds / in_c.seconds)
    report.at_most(64, "NDVI in C: peak MB", in_c.peak_mb)
    report.at_most(1.03, "NDVI in C: file size over rasterio's", in_c.file_mb / windowed.file_mb)
    report.at_most(1.05, "NDVI by the command: time over the C example's", command.seconds / in_c.seconds)
    report.at_least(4, "NDVI by the command: speed over gdal_calc.py's", gdal.seconds / command.seconds)
    return report
