"""a composite of ten times the scenes, of ten times the area, and of scenes that lie far apart"""
from dataclasses import replace

from race import Bench, Runner
from report import Report
from runners import tilealg


def run(bench: Bench) -> Report:
    side = min(2048, bench.scenes.size // 2)

    def composite(name: str, reducer: str, scenes: int, across: int = 1, down: int = 1, side: int = side,
                  spread: int = 0) -> Runner:
        inputs = (f"A={path}" for path in bench.scenes.different("nir", side, scenes, across, down, spread))
        options = ["--reduce", reducer, *(["--sparse"] if spread else [])]
        return replace(tilealg(bench, "composite", "A", *inputs, *options), name=name, compared=False)

    results = bench.race(composite("mean of 12", "mean", 12), composite("mean of 120", "mean", 120),
                         composite("median of 12", "median", 12),
                         composite("median of 12, ten times the area", "median", 12, 5, 2))
    report = Report(f"Composites of {side} x {side} cells, and of ten times as much", results)
    for name, (one, ten) in ("scenes", results[:2]), ("area", results[2:]):
        report.at_most(11, f"Composite of ten times the {name}: time ratio", ten.seconds / one.seconds)
        report.at_most(1.1, f"Composite of ten times the {name}: memory ratio", ten.peak_mb / one.peak_mb)

    def add_cpu_ratio(bound: float, name: str, *runners: Runner) -> None:
        one, ten = pair = bench.race(*(replace(runner, name=f"{runner.name} (CPU)", by_cpu=True) for runner in runners))
        report.results += pair
        report.at_most(bound, f"{name}: CPU ratio", ten.seconds / one.seconds)

    small = max(16, side // 4)
    add_cpu_ratio(12, "Median of 1,000 dates over 100",
                  *(composite(f"median of {dates}, {small} x {small}", "median", dates, side=small)
                    for dates in (100, 1000)))
    # The first area is about that of all its scenes together.
    small = max(16, side // 8)
    add_cpu_ratio(2, "1,000 small scenes over ten times the area",
                  *(composite(f"mean of 1000, {small} x {small}, within {spread}", "mean", 1000, side=small,
                              spread=spread) for spread in (32 * small, int(32 * small * 10**0.5))))
    return report
