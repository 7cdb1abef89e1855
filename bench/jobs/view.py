"""the map viewer on a pair of COGs: its first screen, an edit, its rate of tiles, and its memory"""
import math
import pathlib
import subprocess
import sys
from typing import Any

from osgeo import gdal

from race import OUT, Bench, Runner
from report import Report
from runners import python_peer

EQUATOR, SCREEN = 2 * math.pi * 6378137, (1552, 1000)  # the map in a window of 1920 x 1000 pixels
MEMORY_MIB = 128


def tiles_over(zoom: int, box: Any) -> list[str]:
    """`box` is left, top, right and bottom, within the tile of zoom 0."""
    left, top, right, bottom = (int(edge * 2**zoom) for edge in box)
    return [f"{zoom}/{col}/{row}" for row in range(top, bottom + 1) for col in range(left, right + 1)]


def run(bench: Bench) -> Report:
    cogs = [bench.scenes.variant(band, "cog.tif", "-of COG -co COMPRESS=DEFLATE -co RESAMPLING=AVERAGE")
            for band in ("red", "nir")]
    warped = gdal.Warp("", str(cogs[0]), format="VRT", dstSRS="EPSG:3857")
    west, cell, _, north, _, _ = warped.GetGeoTransform()
    width, height = warped.RasterXSize * cell / EQUATOR, warped.RasterYSize * cell / EQUATOR
    x, y = 0.5 + west / EQUATOR + width / 2, 0.5 - north / EQUATOR + height / 2

    def around(across: float, down: float) -> Any:
        return x - across / 2, y - down / 2, x + across / 2, y + down / 2

    def screen(zoom: int) -> list[str]:
        return tiles_over(zoom, around(*(side / 256 / 2**zoom for side in SCREEN)))

    whole, native = int(math.log2(SCREEN[1] / 256 / height)), math.ceil(math.log2(EQUATOR / cell / 256))
    # Inside the scene, since rio-tiler refuses a tile that misses it.
    tour = [tile for zoom in range(native - 3, native + 1)
            for tile in tiles_over(zoom, around(*(min(0.8 * side, 8 / 2**zoom) for side in (width, height))))]
    client = [sys.executable, "-B", str(pathlib.Path(__file__).resolve().parents[1] / "viewer_client.py")]
    program = bench.build / "bin/tilealg"

    def ours(name: str, what: str, tiles: list[str]) -> Runner:
        return Runner(name, [*client, what, program, *cogs, OUT, *tiles], in_memory=True, compared=what == "rate")

    def peer(name: str, library: str, python: str, needs: str | tuple[str, ...]) -> Runner:
        # They choose overviews by other rules, so only the tiles' mean colours are compared.
        return Runner(name, [python, *python_peer("tiles.py")[1:], library, *cogs, OUT, *tour], needs=needs,
                      in_memory=True, tolerance=3)

    conda = str(bench.build / "conda/tiler/bin/python")
    own, tiler, rasterio = rates = bench.race(
        ours(f"tilealg view, {len(tour)} tiles over HTTP", "rate", tour),
        peer("rio-tiler, with no server", "rio-tiler", conda, conda),
        peer("rasterio and Pillow, with no server", "rasterio", sys.executable, ("rasterio", "PIL")))
    first, edit, close = screens = bench.race(ours("the first screen, from the start", "start", screen(whole)),
                                              ours("that screen after an edit", "edit", screen(whole)),
                                              ours("a close one after an edit", "edit", screen(native - 1)))
    report = Report("The map viewer: NDVI tiles of two COGs, each asked for once; then screens of 1552 x 1000 pixels, "
                    "as the page asks for them but with no browser", [*rates, *screens])
    report.at_most(0.5, "The viewer's first screen: seconds", first.seconds)
    report.at_most(0.3, "The viewer's screen after an edit: seconds", max(edit.seconds, close.seconds))
    best = rasterio if math.isnan(tiler.seconds) else tiler
    report.at_least(3, f"Map tiles: rate over {best.runner.name.split(',')[0]}", best.seconds / own.seconds)
    report.chart("Map tiles", own, tiler, rasterio)

    requests = 8 * math.ceil(1250 * min(1, bench.scenes.size / 10980) ** 2)
    everywhere = [tile for zoom in range(whole, native + 1) for tile in tiles_over(zoom, around(width, height))]
    peak = subprocess.check_output([*client, "memory", program, *cogs, f"{MEMORY_MIB},{requests}", *everywhere])
    report.at_most(1, f"The viewer through {requests:,} requests of 8 clients: memory over --memory {MEMORY_MIB}M",
                   float(peak) / MEMORY_MIB)
    return report
