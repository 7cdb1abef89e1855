"""a composite of ten times the scenes, and of ten times the area"""
from dataclasses import replace

from race import Bench, Runner
from report import Report
from runners import tilealg


def run(bench: Bench) -> Report:
    side = min(2048, bench.scenes.size // 2)

    def composite(name: str, reducer: str, scenes: int, across: int = 1, down: int = 1) -> Runner:
        files = [bench.scenes.repeated(band, side, across, down) for band in ("red", "nir")]
        inputs = (f"A={files[scene % 2]}" for scene in range(scenes))
        return replace(tilealg(bench, "composite", "A", *inputs, "--reduce", reducer), name=name, compared=False)

    results = bench.race(composite("mean of 12", "mean", 12), composite("mean of 120", "mean", 120),
                         composite("median of 12", "median", 12),
                         composite("median of 12, ten times the area", "median", 12, 5, 2))
    report = Report(f"Composites of {side} x {side} cells, and of ten times as much", results)
    for name, (one, ten) in ("scenes", results[:2]), ("area", results[2:]):
        report.at_most(11, f"Composite of ten times the {name}: time ratio", ten.seconds / one.seconds)
        report.at_most(1.1, f"Composite of ten times the {name}: memory ratio", ten.peak_mb / one.peak_mb)
    return report
