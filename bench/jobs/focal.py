"""a 9 x 9 mean against scipy and GRASS, large radii against small, and ten times the cells"""
import shlex
from dataclasses import replace

from race import OUT, Bench, Runner, fastest
from report import Report
from runners import GDAL_DEFLATE, GDAL_TILES, python_peer, tilealg


def run(bench: Bench) -> Report:
    nir = bench.scenes.band("nir")

    def ours(operation: str, radius: int, *options: str) -> Runner:
        runner = tilealg(bench, "focal", operation, nir, "--radius", str(radius), *options)
        return replace(runner, name=f"{operation}, radius {radius}", compared=False)

    steps = [["r.external", f"input={nir}", "output=in"],
             ["r.neighbors", "input=in", "output=out", "size=9", "method=average", f"nprocs={bench.threads}"],
             ["r.out.gdal", "-fcm", "input=out", f"output={OUT}", "type=Float32",
              f"createopt={','.join(GDAL_TILES + GDAL_DEFLATE)}"]]
    # GRASS always gives NoData centres a result.
    mean, *peers = results = bench.race(
        replace(ours("mean", 4, "--fill-nodata"), name="tilealg focal"),
        Runner("scipy", [*python_peer("focal_mean.py"), nir, 4, OUT], needs=("scipy", "rasterio"), tolerance=0.02),
        Runner("GRASS r.neighbors", ["grass", "--tmp-location", nir, "--exec", "sh", "-c",
                                     " && ".join(map(shlex.join, steps))], needs="grass", tolerance=0.001))
    report = Report("Focal operations on a uint16 band, from a 9 x 9 mean on", list(results))
    report.at_least(3, "9 x 9 mean: speed over the faster of scipy and GRASS", fastest(peers) / mean.seconds)
    for operation in "sum", "mean", "min", "max":
        small, large = results = bench.race(ours(operation, 1), ours(operation, 32))
        report.results += results
        report.at_most(1.5, f"Focal {operation}: time at radius 32 over radius 1", large.seconds / small.seconds)

    side = int(bench.scenes.size / 10**0.5)
    one, ten = results = bench.race(*(
        replace(tilealg(bench, "focal", "mean", bench.scenes.repeated("nir", side, across, down), "--radius", "4"),
                name=name, compared=False) for name, across, down in (("one copy", 1, 1), ("ten copies", 5, 2))))
    report.results += results
    report.at_most(1.1, "Focal mean of ten times the cells: memory ratio", ten.peak_mb / one.peak_mb)
    report.chart("9 x 9 mean", mean, *peers)
    return report
