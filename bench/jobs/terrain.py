"""slope and hillshade, against gdaldem"""
from dataclasses import replace

from race import OUT, Bench, Runner
from report import Report
from runners import GDAL_DEFLATE, GDAL_TILES, tilealg


def run(bench: Bench) -> Report:
    dem = bench.scenes.heights()
    report = Report("Slope and hillshade of float32 heights", [])
    for name, predictor, tolerance in ("slope", 3, 0.002), ("hillshade", 2, 1):
        layout = [*GDAL_TILES, *GDAL_DEFLATE[:2], f"PREDICTOR={predictor}"]
        command = ["gdaldem", name, str(dem), OUT, "-q", "-compute_edges",
                   *(word for option in layout for word in ("-co", option))]
        ours, theirs = results = bench.race(replace(tilealg(bench, "terrain", name, dem), name=f"tilealg, {name}"),
                                            Runner(f"gdaldem {name}", command, needs="gdaldem", tolerance=tolerance))
        report.results += results
        report.at_least(3, f"{name.capitalize()}: speed over gdaldem's", theirs.seconds / ours.seconds)
        report.chart(name.capitalize(), ours, theirs)
    return report
