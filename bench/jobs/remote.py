"""the median NDVI of twelve dates on a slow server, whole and in one window, against rasterio"""
import math
import os
import pathlib
import sys
from dataclasses import replace
from typing import Sequence
from unittest import mock

from osgeo import gdal

from race import OUT, Bench, Runner
from report import Report
from runners import NDVI, python_peer, tilealg
from scenes import Scenes

sys.path.append(str(pathlib.Path(__file__).resolve().parents[2] / "tests/support"))
from mock_server import MockServer, offline_environment  # noqa: E402

DELAY_MS, RATE_MB = 50, 20


def bytes_needed(path: pathlib.Path, start: int, side: int) -> int:
    """Of the blocks under a square on the diagonal."""
    file = gdal.Open(str(path))
    band = file.GetRasterBand(1)
    cols, rows = (range(start // size, math.ceil((start + side) / size)) for size in band.GetBlockSize())
    return sum(int(band.GetMetadataItem(f"BLOCK_SIZE_{col}_{row}", "TIFF") or 0) for col in cols for row in rows)


def median(bench: Bench, name: str, sources: Sequence[str | pathlib.Path], *options: str) -> Runner:
    inputs = (f"{('red', 'nir')[i % 2]}={source}" for i, source in enumerate(sources))
    return replace(tilealg(bench, "composite", NDVI, *inputs, "--reduce", "median", *options), name=name)


def run(bench: Bench) -> Report:
    scenes = bench.scenes
    if not scenes.given:
        scenes = Scenes(bench.work, scenes.generator, min(scenes.size, 4096), None)
    paths = [scenes.band(name, date) for date in scenes.dates(12) for name in ("red", "nir")]
    report = Report(f"Median of {len(paths) // 2} dates of {scenes.size} x {scenes.size} cells, on a server that adds "
                    f"{DELAY_MS} ms and allows {RATE_MB} MB/s a connection", [])
    left, cell, _, top, _, _ = gdal.Open(str(paths[0])).GetGeoTransform()
    with MockServer(paths[0].parent, DELAY_MS, RATE_MB) as server, \
            mock.patch.dict(os.environ, offline_environment(bench.work), clear=True):
        urls = [f"{server.url}/{path.name}" for path in paths]
        for work, start, side, target in (("Remote median", 0, scenes.size, 2),
                                          ("Remote window", scenes.size // 2, min(512, scenes.size // 2), 2.5)):
            near, far = start * cell, (start + side) * cell
            bounds = f"--bounds={left + near},{top - far},{left + far},{top - near}"
            ours = median(bench, f"tilealg composite, {work.lower()}", urls, bounds)
            # The peer takes the median of NDVI that it has rounded to float32.
            peer = Runner(f"rasterio, {work.lower()}", needs="rasterio", tolerance=1e-7,
                          command=[*python_peer("urls.py"), *urls, OUT, "--window", start, start, side, side])
            local = median(bench, f"tilealg composite, {work.lower()} on local files", paths, bounds)
            mine, theirs, nearby = results = bench.race(ours, peer, local)
            report.results += results
            report.at_least(target, f"{work}: speed over rasterio's", theirs.seconds / mine.seconds)
            report.chart(work, mine, theirs)
            if start == 0:
                report.at_most(300, f"{work}: peak MB", mine.peak_mb)
                report.at_most(1.6, f"{work}: time over that on local files", mine.seconds / nearby.seconds)
            server.reset()
            bench.race(ours)
            report.at_most(1.05, f"{work}: bytes fetched over those of the blocks needed",
                           server.counts["bytes"] / bench.repeats / sum(bytes_needed(p, start, side) for p in paths))
    return report
