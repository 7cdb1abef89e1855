"""linear filling and Whittaker smoothing of 36 cloudy dates, against numba"""
from dataclasses import replace

from dates import COUNT, SIDE, cloudy_dates
from race import OUT, Bench, Runner
from report import Report
from runners import python_peer, tilealg


def run(bench: Bench) -> Report:
    side = min(SIDE, bench.scenes.size)
    paths = cloudy_dates(bench.work, side=side)
    report = Report(f"Every tenth day, from {COUNT} cloudy dates of {side} x {side} cells", [])
    for name, stiffness, target in ("linear filling", 0, 3), ("Whittaker", 10, 2):
        ours = tilealg(bench, "series", "A", *(f"A={path}" for path in paths), "--every", "10d",
                       *[f"--smooth=whittaker:{stiffness}"] * (stiffness > 0))
        # After the first run numba has its loops compiled. The two solvers may round to neighbouring floats.
        script = ["env", f"NUMBA_CACHE_DIR={bench.work / 'numba'}", *python_peer("regular_dates.py")]
        peer = Runner(f"numba, {name}", [*script, 10, stiffness, OUT, *paths], needs=("rasterio", "numba"),
                      tolerance=1e-3 * (stiffness > 0))
        mine, theirs = results = bench.race(replace(ours, name=f"tilealg series, {name}"), peer)
        report.results += results
        report.at_least(target, f"Series, {name}: speed over numba's", theirs.seconds / mine.seconds)
        report.at_most(1.03, f"Series, {name}: file size over numba's", mine.file_mb / theirs.file_mb)
    return report
