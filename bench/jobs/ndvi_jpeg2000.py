"""NDVI from two JPEG 2000 bands, laid out as ESA's, against decoding them alone"""
from race import Bench, Runner
from report import Report
from runners import NDVI, NDVI_FOR_GDAL, calc, gdal_calc, python_peer

AS_ESA = ("-of JP2OpenJPEG -co CODEC=JP2 -co REVERSIBLE=YES -co QUALITY=100 -co NBITS=15 -co BLOCKXSIZE=1024 "
          "-co BLOCKYSIZE=1024")


def run(bench: Bench) -> Report:
    inputs = {band: bench.scenes.variant(band, "esa.jp2", AS_ESA) for band in ("red", "nir")}
    alone = Runner("decoding alone", [*python_peer("decode_blocks.py"), bench.threads, *inputs.values()],
                   yardstick=True)
    # Like ESA's, the files have no NoData value. Both programs take 0 for it.
    ours, decoding, gdal = results = bench.race(
        calc(bench, NDVI, inputs, "--input-nodata", "0"), alone,
        gdal_calc(f"where((A == 0) | (B == 0), -9999, {NDVI_FOR_GDAL})", inputs))
    report = Report("NDVI from JPEG 2000", results)
    report.at_most(1.15, "NDVI from JPEG 2000: time over that of decoding alone", ours.seconds / decoding.seconds)
    report.at_most(200, "NDVI from JPEG 2000: peak MB", ours.peak_mb)
    report.at_least(1, "NDVI from JPEG 2000: speed over gdal_calc.py's", gdal.seconds / ours.seconds)
    report.chart("NDVI from JPEG 2000", ours, gdal)
    return report
