"""LASWR from 1,023 samples with four covariates, against scipy's k-d tree and numpy"""
from race import Bench
from report import Report
from soil import ours, scipy, survey


def run(bench: Bench) -> Report:
    folder = survey(bench, 2e6)
    command, peer = results = bench.race(ours(bench, folder, "laswr"), scipy(folder, "laswr"))
    report = Report("LASWR from 1,023 samples with four covariates and k = 32, on one thread", results)
    report.at_least(200, "LASWR: thousands of cells a second on one core", command.cells / command.seconds / 1e3)
    report.at_least(5, "LASWR: speed over scipy's", peer.seconds / command.seconds)
    report.chart("LASWR", command, peer)
    return report
