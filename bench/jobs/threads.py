"""the C example on two threads, against one"""
from dataclasses import replace

from race import Bench
from report import Report
from runners import example


def run(bench: Bench) -> Report:
    ndvi = example(bench, "ndvi", *bench.scenes.bands("red", "nir").values())
    two, one = results = bench.race(
        replace(ndvi, name="two threads", threads=2), replace(ndvi, name="one thread", threads=1))
    report = Report("NDVI in C, by thread count", results)
    report.at_least(1.7, "Two threads: speed over one's", one.seconds / two.seconds)
    return report
