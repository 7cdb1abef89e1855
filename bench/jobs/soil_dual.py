"""kriging's estimates alone, against the dual form in scipy and numpy"""
from race import Bench
from report import Report
from soil import ours, scipy, survey


def run(bench: Bench) -> Report:
    folder = survey(bench, 1e6)
    command, peer = results = bench.race(ours(bench, folder, "kriging"), scipy(folder, "kriging"))
    report = Report("Kriging from all of 1,023 samples with no variance, on one thread", results)
    report.at_least(5, "Kriging with no variance: speed over scipy's", peer.seconds / command.seconds)
    report.chart("Kriging", command, peer)
    return report
