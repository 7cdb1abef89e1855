"""EVI in memory: as text and compiled, against numexpr"""
from race import Bench
from report import Report
from runners import in_memory

METHODS = {"ta_expr_run": "evi_text", "TA_FORMULA_DOUBLE": "evi_double", "numexpr": "numexpr.evi"}


def run(bench: Bench) -> Report:
    text, _, numexpr = results = bench.race(
        *(in_memory(bench, name, method, ["red", "nir", "blue"]) for name, method in METHODS.items()))
    report = Report("EVI in memory, one thread", results)
    report.at_least(4, "EVI as text: speed over numexpr's", numexpr.seconds / text.seconds)
    report.chart("EVI in memory, text", text, numexpr)
    return report
