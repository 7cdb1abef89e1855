"""The fastest peer found for remote files: rasterio with many requests in flight, a row of blocks ahead.

    urls.py RED_URL NIR_URL [RED_URL NIR_URL]... OUT.tif [--window COL ROW COLS ROWS]

It writes the median NDVI as windowed.py does. GDAL_NUM_THREADS would make it five times slower with GDAL 3.6.
"""
import argparse
import os
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import rasterio
from rasterio.windows import Window

from windowed import DEFLATE, THREADS, TILES, median, ndvi_of

CONNECTIONS, BLOCK, STRIP = 24, 1024, 16


def reduce_rows(bands: list[Any], pool: ThreadPoolExecutor) -> Any:
    def strip(top: int) -> Any:
        rows = slice(top, top + STRIP)
        return median([ndvi_of(red[rows], nir[rows]) for red, nir in zip(bands[::2], bands[1::2])])

    return np.concatenate(list(pool.map(strip, range(0, len(bands[0]), STRIP))))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("urls", nargs="+")
    parser.add_argument("output")
    parser.add_argument("--window", type=int, nargs=4)
    args = parser.parse_args()
    os.environ.update(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR", GDAL_CACHEMAX="64")
    with ThreadPoolExecutor(CONNECTIONS) as network, ThreadPoolExecutor(THREADS) as cores:
        files = list(network.map(rasterio.open, args.urls))
        area = Window(*args.window) if args.window else Window(0, 0, files[0].width, files[0].height)
        grid = {"width": area.width, "height": area.height, "transform": files[0].window_transform(area)}

        def ask(top: int) -> list[Future[Any]]:
            if top >= area.height:
                return []
            window = Window(area.col_off, area.row_off + top, area.width, min(BLOCK, area.height - top))
            return [network.submit(file.read, 1, window=window) for file in files]

        with rasterio.open(args.output, "w", **(files[0].profile.data | TILES | DEFLATE | grid)) as target:
            ahead = ask(0)
            for top in range(0, area.height, BLOCK):
                bands = [read.result() for read in ahead]
                ahead = ask(top + BLOCK)
                cells = reduce_rows(bands, cores)
                target.write(cells, 1, window=Window(0, top, area.width, len(cells)))


if __name__ == "__main__":
    main()
