"""NDVI tiles as PNG, with no server round them: tiles.py rio-tiler|rasterio RED NIR OUT Z/X/Y...

A process on each core keeps the files open. It prints the seconds, and OUT gets each tile's mean green.
"""
import functools
import io
import math
import multiprocessing
import os
import sys
import warnings
from time import perf_counter
from typing import Any

import numpy as np
import rasterio

LIBRARY, RED, NIR, OUT, *TILES = sys.argv[1:]
EQUATOR, LOW, HIGH = 2 * math.pi * 6378137, -0.2, 0.9
VIRIDIS = np.frombuffer(bytes.fromhex("440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725"), "u1")
COLORS = np.array([*(np.interp(np.linspace(0, 8, 256), range(9), VIRIDIS[i::3]) for i in range(3)), [255] * 256]
                  ).T.round().astype("u1")

if LIBRARY == "rio-tiler":
    from rio_tiler.io import Reader
    from rio_tiler.utils import render
else:
    from PIL import Image
    from rasterio.vrt import WarpedVRT


@functools.cache
def opened(path: str, level: int = -1) -> Any:
    if LIBRARY == "rio-tiler":
        return Reader(path)
    return rasterio.open(path, **({"overview_level": level} if level >= 0 else {}))


def warped(path: str, zoom: int, col: int, row: int) -> Any:
    side, whole = EQUATOR / 2**zoom, opened(path)
    ground = side / 256 / math.cosh(2 * math.pi * (0.5 - row / 2**zoom))
    level = sum(factor * whole.res[0] <= ground for factor in whole.overviews(1)) - 1
    transform = rasterio.Affine(side / 256, 0, col * side - EQUATOR / 2, 0, -side / 256, EQUATOR / 2 - row * side)
    with WarpedVRT(opened(path, level), crs="EPSG:3857", transform=transform, width=256, height=256) as vrt:
        return vrt.read(1)


def draw(tile: str) -> bytes:
    """Its PNG is not compressed, as that of `tilealg view` is not."""
    zoom, col, row = map(int, tile.split("/"))
    red, nir = ((opened(path).tile(col, row, zoom).data[0] if LIBRARY == "rio-tiler" else warped(path, zoom, col, row))
                .astype("f4") for path in (RED, NIR))
    valid = (red > 0) & (nir > 0)
    ndvi = (nir - red) / np.where(valid, nir + red, 1)
    pixels = COLORS.take(np.clip((ndvi - LOW) * (255 / (HIGH - LOW)) + 0.5, 0, 255).astype("u1"), 0)
    pixels[..., 3] *= valid
    if LIBRARY == "rio-tiler":
        return bytes(render(pixels.transpose(2, 0, 1)[:3], pixels[..., 3], img_format="PNG", zlevel=0))
    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG", compress_level=0)
    return png.getvalue()


def mean_green(png: bytes) -> float:
    with rasterio.MemoryFile(png) as file, file.open() as picture:
        return float((picture.read(2) * (picture.read(4) > 0)).mean())


def main() -> None:
    warnings.simplefilter("ignore")
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        start = perf_counter()
        pictures = pool.map(draw, TILES, chunksize=8)
        print(perf_counter() - start)
    np.array([mean_green(png) for png in pictures], "f4").tofile(OUT)


if __name__ == "__main__":
    main()
