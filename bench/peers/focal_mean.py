"""A square focal mean that skips NoData, with scipy: block by block on every core, in float32.

    focal_mean.py IN.tif RADIUS OUT.tif
"""
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import rasterio
from scipy.ndimage import uniform_filter

from windowed import DEFLATE, THREADS, TILES


def mean(cells: Any, nodata: float, radius: int) -> Any:
    """Only a block with NoData pays for a second filter."""
    valid = cells != nodata
    if valid.all():
        return uniform_filter(cells, 2 * radius + 1, np.float32)
    total, share = (uniform_filter(part, 2 * radius + 1, np.float32) for part in (cells * valid, valid))
    with np.errstate(all="ignore"):
        return np.where(share > 0.5 / (2 * radius + 1) ** 2, total / share, np.float32("nan"))


def main() -> None:
    radius, reading, writing = int(sys.argv[2]), threading.Lock(), threading.Lock()
    # Reading with num_threads as well hangs with GDAL 3.6.
    with rasterio.Env(GDAL_CACHEMAX=256), rasterio.open(sys.argv[1]) as source, \
            rasterio.open(sys.argv[3], "w", **(source.profile.data | TILES | DEFLATE)) as target:
        def compute(window: Any) -> None:
            wanted = [(start - radius, end + radius) for start, end in window.toranges()]
            held = [(max(start, 0), min(end, size)) for (start, end), size in zip(wanted, source.shape)]
            with reading:
                cells = source.read(1, window=tuple(held))
            margins = [(has[0] - wants[0], wants[1] - has[1]) for has, wants in zip(held, wanted)]
            result = mean(np.pad(cells, margins, constant_values=source.nodata), source.nodata, radius)
            with writing:
                target.write(result[np.newaxis, radius:-radius, radius:-radius], window=window)

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(compute, [window for _, window in source.block_windows(1)]))


if __name__ == "__main__":
    main()
