"""NDVI in memory: each way to pass a formula, against plain loops and array libraries"""
from race import Bench
from report import Report
from runners import in_memory

METHODS = {"TA_FORMULA_FLOAT": "float", "TA_FORMULA_DOUBLE": "double", "ta_expr_run": "text",
           "ta_combine_runs_double": "runs", "ta_combine_double": "cells",
           "ta_combine_double2": "exported", "a loop that only adds": "add", "dispatch for each cell": "dispatch",
           "numexpr": "numexpr.ndvi", "numba": "numba.ndvi", "numpy": "numpy.ndvi"}


def run(bench: Bench) -> Report:
    results = bench.race(*(in_memory(bench, name, method, ["red", "nir"], compared=method != "add")
                           for name, method in METHODS.items()))
    seconds = {method: result.seconds for method, result in zip(METHODS.values(), results)}
    report = Report("NDVI in memory, one thread", results)
    report.at_least(4, "ta_combine_double: speed over dispatch's", seconds["dispatch"] / seconds["cells"])
    report.at_least(2, "ta_combine_double: speed over the exported function's", seconds["exported"] / seconds["cells"])
    report.at_least(0.6, "TA_FORMULA_DOUBLE: speed over adding's", seconds["add"] / seconds["double"])
    report.at_least(0.85, "TA_FORMULA_FLOAT: speed over adding's", seconds["add"] / seconds["float"])
    report.at_least(4, "NDVI as text: speed over numexpr's", seconds["numexpr.ndvi"] / seconds["text"])
    report.at_most(1.15, "TA_FORMULA_FLOAT: time over numba's", seconds["float"] / seconds["numba.ndvi"])
    report.at_least(0.7, "NDVI as text: speed over TA_FORMULA_FLOAT's", seconds["float"] / seconds["text"])
    for form, ours in ("float macro", results[0]), ("text", results[2]), ("callback", results[4]):
        report.chart(f"NDVI in memory, {form}", ours, *results[-3:])
    return report
