"""regression kriging from 1,023 samples and four covariates, with its variance, against gstat"""
from race import Bench
from report import Report
from soil import race_gstat


def run(bench: Bench) -> Report:
    _, both, peer = results = race_gstat(bench, "ked")
    report = Report("Regression kriging from all of 1,023 samples, on one thread", results)
    report.at_least(5, "Regression kriging with its variance: speed over gstat's", peer.seconds / both.seconds)
    report.chart("Regression kriging", both, peer)
    return report
