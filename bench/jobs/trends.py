"""slope, sen and geomedian of 36 cloudy dates, against numpy and numba"""
from dataclasses import replace

from dates import BANDS, COUNT, SIDE, cloudy_dates
from race import OUT, Bench, Runner, fastest
from report import Report
from runners import python_peer, tilealg


def run(bench: Bench) -> Report:
    side = min(SIDE, bench.scenes.size)
    files = {band: cloudy_dates(bench.work, band, side) for band in BANDS}

    def ours(reducer: str, *bands: str) -> Runner:
        inputs = (f"{band}={path}" for band in bands for path in files[band])
        return replace(tilealg(bench, "composite", f"[{', '.join(bands)}]", *inputs, "--reduce", reducer),
                       name=f"tilealg composite, {reducer}", compared=reducer != "mean")

    def peer(method: str, *bands: str, tolerance: float = 1e-3, strays: float = 0) -> Runner:
        library = "numpy" if method.startswith("numpy") else "numba"
        paths = (path for band in bands for path in files[band])
        return Runner(f"{library}, {method.removeprefix('numpy-')}",
                      ["env", "OPENBLAS_NUM_THREADS=1", *python_peer("trends.py"), method, OUT, len(bands), *paths],
                      needs=("rasterio", library), tolerance=tolerance, strays=strays)

    slope, mean, *peers = results = bench.race(ours("slope", "nir"), ours("mean", "nir"), peer("slope", "nir"),
                                               peer("numpy-slope", "nir"))
    report = Report(f"Trends of {COUNT} dates of {side} x {side} cells, 30% cloudy", list(results))
    report.at_least(3, "slope: speed over the fastest peer's", fastest(peers) / slope.seconds)
    report.at_most(1.2, "slope: time over that of mean", slope.seconds / mean.seconds)
    # Plain Weiszfeld steps stop short where they crawl.
    for reducer, bands, tolerance, strays in ("sen", ["nir"], 1e-3, 0), ("geomedian", list(BANDS), 0.05, 1e-3):
        mine, theirs = results = bench.race(ours(reducer, *bands),
                                            peer(reducer, *bands, tolerance=tolerance, strays=strays))
        report.results += results
        report.at_least(2, f"{reducer}: speed over numba's", theirs.seconds / mine.seconds)
    return report
