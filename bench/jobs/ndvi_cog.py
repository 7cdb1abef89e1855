"""NDVI to a cloud-optimised GeoTIFF, with averaged overviews"""
import dataclasses

from race import Bench, fastest
from report import Report
from runners import NDVI, NDVI_FOR_GDAL, calc, gdal_calc, rasterio


def run(bench: Bench) -> Report:
    inputs = bench.scenes.bands("red", "nir")
    ours, plain, *peers = results = bench.race(
        calc(bench, NDVI, inputs, "--cog"),
        dataclasses.replace(calc(bench, NDVI, inputs), name="tilealg without --cog"),
        rasterio(*inputs.values(), cog=True),
        gdal_calc(NDVI_FOR_GDAL, inputs, cog=True))
    report = Report("NDVI to a COG", results)
    report.at_least(2, "NDVI to a COG: speed over the fastest peer's", fastest(peers) / ours.seconds)
    report.at_most(1.4, "NDVI to a COG: time over a plain file's", ours.seconds / plain.seconds)
    report.chart("NDVI to a COG", ours, *peers)
    return report
