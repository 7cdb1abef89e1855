"""a scaled index under a cloud mask of 20 m cells, packed in int16, against rasterio"""
from race import OUT, Bench, Runner
from report import Report
from runners import calc, python_peer

EVI2 = "2.5 * (nir - red) / (nir + 2.4 * red + 1)"


def run(bench: Bench) -> Report:
    inputs = {**bench.scenes.bands("red", "nir"), "scl": bench.scenes.classes()}
    ours = calc(bench, EVI2, inputs, "--mask", "isin(scl, [4, 5, 6])", "--input-scale", "red=0.0001,-0.01",
                "--input-scale", "nir=0.0001,-0.01", "--type", "int16", "--pack", "0.0001")
    # The peer computes in float32, so a few of its cells round to the next step.
    peer = Runner("rasterio", [*python_peer("masked.py"), *inputs.values(), OUT], needs="rasterio", tolerance=1)
    mine, theirs = results = bench.race(ours, peer)
    report = Report("A masked, scaled and packed index from file to file", results)
    report.at_least(2.7, "Masked index: speed over rasterio's", theirs.seconds / mine.seconds)
    report.at_most(48, "Masked index: peak MB", mine.peak_mb)
    report.chart("Masked index, file to file", mine, theirs)
    return report
