"""The Python package on arrays: NDVI, a masked and scaled EVI, and the cost of a call"""
import dataclasses

from race import OUT, Bench, Runner, fastest
from report import Report
from runners import python_peer


def runner(bench: Bench, name: str, method: str, side: int, needs: str = "") -> Runner:
    side = min(side, bench.scenes.size)
    inputs = [bench.scenes.raw(band, side) for band in ("red", "nir")]
    if method.endswith("evi"):
        inputs += [bench.scenes.raw("blue", side), bench.scenes.classes()]
    return Runner(name, ["env", f"PYTHONPATH={bench.build / 'python'}", *python_peer("python_arrays.py"), method, side,
                         OUT, *inputs], needs=needs, threads=1, in_memory=True)


def in_float32(peer: Runner) -> Runner:
    """Its rounding shows where the denominator is nearly 0."""
    return dataclasses.replace(peer, tolerance=1e-4, strays=0.01)


def run(bench: Bench) -> Report:
    ndvi, numpy, numexpr, _ = ndvis = bench.race(
        runner(bench, "NDVI: tilealg.calc", "tilealg.ndvi", 8000), runner(bench, "numpy, NDVI", "numpy.ndvi", 8000),
        runner(bench, "numexpr, NDVI", "numexpr.ndvi", 8000, "numexpr"),
        runner(bench, "tilealg.combine, a cfunc of cells", "tilealg.cfunc", 8000, "numba"))
    evi, *peers = bench.race(
        runner(bench, "EVI: tilealg.calc", "tilealg.evi", 8000),
        in_float32(runner(bench, "numpy, EVI", "numpy.evi", 8000)),
        in_float32(runner(bench, "numexpr, EVI", "numexpr.evi", 8000, "numexpr")))
    call, bare = bench.race(runner(bench, "256 x 256 cells: tilealg.calc", "tilealg.ndvi", 256),
                            runner(bench, "ta_expr_run alone", "tilealg.bare", 256))
    report = Report("Python on arrays, one thread", [*ndvis, evi, *peers, call, bare])
    report.at_least(5, "NDVI in Python: speed over numpy's", numpy.seconds / ndvi.seconds)
    report.at_least(10, "NDVI in Python: speed over numexpr's", numexpr.seconds / ndvi.seconds)
    report.at_least(4, "Masked EVI in Python: speed over the faster peer's", fastest(peers) / evi.seconds)
    report.at_most(50, "A call in Python: microseconds more than in C", (call.seconds - bare.seconds) * 1e6)
    report.chart("NDVI in Python", ndvi, numpy, numexpr)
    report.chart("Masked EVI in Python", evi, *peers)
    return report
