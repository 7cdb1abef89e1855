"""ordinary kriging from 1,023 samples, with its variance, against gstat"""
from dataclasses import replace

from race import Bench
from report import Report
from soil import gstat, ours, survey


def run(bench: Bench) -> Report:
    folder = survey(bench, 1e4)
    # gstat always computes the variance.
    _, both, peer = results = bench.race(
        ours(bench, folder, "kriging"),
        replace(ours(bench, folder, "kriging", "--variance"), name="the same with the variance", compared=False),
        gstat(folder, "kriging"))
    report = Report("Kriging from all of 1,023 samples, on one thread", results)
    report.at_least(5, "Kriging with its variance: speed over gstat's", peer.seconds / both.seconds)
    report.chart("Kriging with its variance", both, peer)
    return report
