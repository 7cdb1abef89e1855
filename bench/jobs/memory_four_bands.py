"""A callback of four bands in memory: inlined by the macro, against a call for each cell"""
from race import Bench
from report import Report
from runners import in_memory

# The scenes have no shortwave infrared, so green stands in for it.
BANDS = ["red", "nir", "blue", "green"]


def run(bench: Bench) -> Report:
    inlined, called = results = bench.race(in_memory(bench, "ta_combine_double", "bsi_cells", BANDS),
                                           in_memory(bench, "ta_combine_double4", "bsi_exported", BANDS))
    report = Report("The bare soil index in memory, one thread", results)
    report.at_least(2, "ta_combine_double, four bands: speed over the exported function's",
                    called.seconds / inlined.seconds)
    return report
