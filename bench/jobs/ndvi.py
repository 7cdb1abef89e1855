"""NDVI from file to file: the C example and the command, against rasterio, GDAL and the codecs alone"""
from race import Bench, Runner
from report import Report
from runners import NDVI, NDVI_FOR_GDAL, calc, current_gdal, example, gdal_calc, rasterio


def run(bench: Bench) -> Report:
    inputs = bench.scenes.bands("red", "nir")
    ours, result = calc(bench, NDVI, inputs), bench.work / "ndvi.tif"
    bench.time(ours, result)
    alone = Runner("the codecs alone", [bench.build / "bench/codecs", bench.threads, result, *inputs.values()],
                   yardstick=True)
    command, in_c, codecs, windowed, gdal, *newer = results = bench.race(
        ours, example(bench, "ndvi", *inputs.values()), alone, rasterio(*inputs.values()),
        gdal_calc(NDVI_FOR_GDAL, inputs), *current_gdal(bench, inputs))
    result.unlink()
    report = Report("NDVI from file to file", results)
    report.at_least(2.5, "NDVI in C: speed over rasterio's", windowed.seconds / in_c.seconds)
    report.at_most(64, "NDVI in C: peak MB", in_c.peak_mb)
    report.at_most(1.03, "NDVI in C: file size over rasterio's", in_c.file_mb / windowed.file_mb)
    report.at_most(1.25, "NDVI in C: time over the codecs' alone", in_c.seconds / codecs.seconds)
    report.at_most(1.05, "NDVI by the command: time over the C example's", command.seconds / in_c.seconds)
    report.at_least(4, "NDVI by the command: speed over gdal_calc.py's", gdal.seconds / command.seconds)
    report.at_least(3.2, "NDVI by the command: speed over rasterio's", windowed.seconds / command.seconds)
    report.at_most(48, "NDVI by the command: peak MB", command.peak_mb)
    report.at_most(1.15, "NDVI by the command: time over the codecs' alone", command.seconds / codecs.seconds)
    report.chart("NDVI, file to file", command, windowed, gdal, *newer)
    return report
