"""The Python package from file to file: NDVI by operators on layers, against the command"""
from race import OUT, Bench, Runner
from report import Report
from runners import NDVI, calc, python_peer


def run(bench: Bench) -> Report:
    inputs = bench.scenes.bands("red", "nir")
    script = ["env", f"PYTHONPATH={bench.build / 'python'}", *python_peer("python_layers.py"), *inputs.values(), OUT]
    command, _, imported = results = bench.race(
        calc(bench, NDVI, inputs), Runner("Python, with its start and the import", script),
        Runner("Python, after the import", script, yardstick=True))
    report = Report("Python from file to file", results)
    report.at_most(1.05, "NDVI in Python, after the import: time over the command's",
                   imported.seconds / command.seconds)
    return report
