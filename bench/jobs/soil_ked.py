"""regression kriging from 1,023 samples and four covariates, with its variance, against gstat"""
from dataclasses import replace

from race import Bench
from report import Report
from soil import gstat, ours, survey


def run(bench: Bench) -> Report:
    folder = survey(bench, 1e4)
    # gstat always computes the variance.
    _, both, peer = results = bench.race(
        ours(bench, folder, "ked"),
        replace(ours(bench, folder, "ked", "--variance"), name="the same with the variance", compared=False),
        gstat(folder, "ked"))
    report = Report("Regression kriging from all of 1,023 samples, on one thread", results)
    report.at_least(5, "Regression kriging with its variance: speed over gstat's", peer.seconds / both.seconds)
    report.chart("Regression kriging", both, peer)
    return report
