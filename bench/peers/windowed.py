"""What an expert writes with rasterio and numpy: block by block, on every core, with a small cache.

    windowed.py RED.tif NIR.tif [RED.tif NIR.tif]... OUT.tif [--median] [--cog=OPTION=VALUE]...

It writes NDVI, or its maximum or median over several dates, as float32 in 512-cell tiles with deflate at level 1.
"""
import argparse
import functools
import os
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil

THREADS = len(os.sched_getaffinity(0))
TILES = {"dtype": "float32", "nodata": np.nan, "tiled": True, "blockxsize": 512, "blockysize": 512,
         "num_threads": THREADS, "bigtiff": "if_safer"}
DEFLATE = {"compress": "deflate", "zlevel": 1, "predictor": 3}


def ndvi(red_file: Any, nir_file: Any, window: Any) -> Any:
    return ndvi_of(red_file.read(1, window=window), nir_file.read(1, window=window))


def ndvi_of(red: Any, nir: Any) -> Any:
    cells = np.subtract(nir, red, dtype=np.float32)
    with np.errstate(invalid="ignore"):
        cells /= np.add(nir, red, dtype=np.float32)
    cells[(red == 0) | (nir == 0)] = np.nan
    return cells


def median(dates: list[Any]) -> Any:
    """NaN sorts last, so the count of the others finds the middle. That is several times as fast as np.nanmedian."""
    ordered = np.stack(dates, axis=-1)
    ordered.sort()
    valid = len(dates) - np.isnan(ordered).sum(-1, keepdims=True)
    below, above = (np.take_along_axis(ordered, rank, -1)[..., 0] for rank in ((valid - 1) // 2, valid // 2))
    return (below + above) / 2


def windows(like: Any) -> list[Any]:
    """The input's tiles, or as many of its strips as fill a row of the output's."""
    if like.is_tiled:
        return [window for _, window in like.block_windows(1)]
    return [((top, min(top + 512, like.height)), (0, like.width)) for top in range(0, like.height, 512)]


def write(inputs: list[str], output: str, codec: dict[str, Any], by_median: bool = False) -> None:
    # A dataset serves one thread at a time, so each task borrows a set of them.
    idle: queue.SimpleQueue[list[Any]] = queue.SimpleQueue()
    for _ in range(THREADS):
        idle.put([rasterio.open(path) for path in inputs])
    writing = threading.Lock()

    with rasterio.open(inputs[0]) as like, rasterio.open(output, "w", **(like.profile.data | TILES | codec)) as target:
        def compute(window: Any) -> None:
            files = idle.get()
            try:
                dates = (ndvi(red, nir, window) for red, nir in zip(files[::2], files[1::2]))
                cells = median(list(dates)) if by_median else functools.reduce(np.fmax, dates)
            finally:
                idle.put(files)
            with writing:
                target.write(cells[np.newaxis], window=window)

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(compute, windows(like)))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("output")
    parser.add_argument("--cog", action="append")
    parser.add_argument("--median", action="store_true")
    args = parser.parse_args()
    with rasterio.Env(GDAL_CACHEMAX=64):
        if args.cog:
            write(args.inputs, "plain.tif", {"compress": "none"})
        else:
            write(args.inputs, args.output, DEFLATE, args.median)
    if args.cog:
        # GDAL makes a COG only by copying, which is quickest from a file that is not compressed.
        rasterio.shutil.copy("plain.tif", args.output, driver="COG", **dict(option.split("=") for option in args.cog))
        os.remove("plain.tif")


if __name__ == "__main__":
    main()
