"""the greatest NDVI of three dates, against rasterio"""
from race import Bench
from report import Report
from runners import example, rasterio


def run(bench: Bench) -> Report:
    dates = bench.scenes.dates(3)
    inputs = [bench.scenes.band(name, date) for date in dates for name in ("red", "nir")]
    return Report(f"The greatest NDVI of {len(dates)} date(s)",
                  bench.race(example(bench, "max_ndvi", *inputs), rasterio(*inputs)))
