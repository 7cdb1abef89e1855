"""ordinary kriging from 1,023 samples, with its variance, against gstat"""
from race import Bench
from report import Report
from soil import race_gstat


def run(bench: Bench) -> Report:
    _, both, peer = results = race_gstat(bench, "kriging")
    report = Report("Kriging from all of 1,023 samples, on one thread", results)
    report.at_least(5, "Kriging with its variance: speed over gstat's", peer.seconds / both.seconds)
    report.chart("Kriging with its variance", both, peer)
    return report
