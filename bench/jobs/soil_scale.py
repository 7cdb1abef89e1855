"""LASWR on 2 and on 20 million cells"""
from dataclasses import replace

from race import Bench
from report import Report
from soil import ours, survey


def run(bench: Bench) -> Report:
    small, large = results = bench.race(*(
        replace(ours(bench, survey(bench, cells), "laswr"), name=name, threads=0, compared=False)
        for name, cells in (("one map", 2e6), ("ten times the cells", 2e7))))
    report = Report("LASWR on ten times the cells", results)
    report.at_most(11, "LASWR on ten times the cells: time ratio", large.seconds / small.seconds)
    report.at_most(1.1, "LASWR on ten times the cells: memory ratio", large.peak_mb / small.peak_mb)
    return report
