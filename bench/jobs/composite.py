"""the maximum and the median NDVI of twelve dates, against rasterio"""
from dataclasses import replace

from race import Bench
from report import Report
from runners import NDVI, rasterio, tilealg
from scenes import Scenes


def run(bench: Bench) -> Report:
    scenes = bench.scenes
    if not scenes.given:
        scenes = Scenes(bench.work, scenes.generator, min(scenes.size, 4096), None)
    pairs = [(name, scenes.band(name, date)) for date in scenes.dates(12) for name in ("red", "nir")]
    report = Report(f"Composites of {len(pairs) // 2} dates of {scenes.size} x {scenes.size} cells", [])
    for reducer, target in ("max", 2), ("median", 3):
        ours = tilealg(bench, "composite", NDVI, *(f"{name}={path}" for name, path in pairs), "--reduce", reducer)
        # The peer takes the median of NDVI that it has rounded to float32.
        peer = replace(rasterio(*(path for _, path in pairs), median=reducer == "median"), name=f"rasterio, {reducer}",
                       tolerance=1e-7 * (reducer == "median"))
        mine, theirs = results = bench.race(replace(ours, name=f"tilealg composite, {reducer}"), peer)
        report.results += results
        report.at_least(target, f"Composite {reducer}: speed over rasterio's", theirs.seconds / mine.seconds)
        report.chart(f"Composite {reducer}", mine, theirs)
        report.at_most(1.03, f"Composite {reducer}: file size over rasterio's", mine.file_mb / theirs.file_mb)
    report.at_most(240, "Composite median: peak MB", mine.peak_mb)
    return report
