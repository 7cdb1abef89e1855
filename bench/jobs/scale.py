"""the C example on ten times the cells"""
from dataclasses import replace

from race import Bench, Runner
from report import Report
from runners import example


def run(bench: Bench) -> Report:
    side = int(bench.scenes.size / 10**0.5)

    def copies(name: str, across: int, down: int) -> Runner:
        inputs = [bench.scenes.repeated(band, side, across, down) for band in ("red", "nir")]
        return replace(example(bench, "ndvi", *inputs), name=name, compared=False)

    one, ten = results = bench.race(copies("one copy", 1, 1), copies("ten copies", 5, 2))
    report = Report(f"NDVI in C of {side} x {side} cells, and of ten copies in one file", results)
    report.at_most(11, "Ten times the cells: time ratio", ten.seconds / one.seconds)
    report.at_most(1.1, "Ten times the cells: memory ratio", ten.peak_mb / one.peak_mb)
    return report
