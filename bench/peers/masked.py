"""A masked and scaled index as an expert writes it with rasterio and numpy: block by block, on every core.

    masked.py RED.tif NIR.tif CLASSES.tif OUT.tif

It writes EVI2 from reflectance with scale 0.0001 and offset -0.01, where the classes, whose cells are twice as large,
are 4 to 6. That is int16 in steps of 0.0001, in 512-cell tiles with deflate at level 1.
"""
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import rasterio
from rasterio.windows import Window

THREADS = len(os.sched_getaffinity(0))
NODATA = -32768
STRIP = 64  # rows whose arrays stay in the processor's cache


def index(red: Any, nir: Any, classes: Any) -> Any:
    clear = ((classes >= 4) & (classes <= 6)).repeat(2, 0).repeat(2, 1)[:red.shape[0], :red.shape[1]]
    r, n = (band.astype("f4") * np.float32(1e-4) - np.float32(0.01) for band in (red, nir))
    cells = np.rint(25000 * (n - r) / (n + np.float32(2.4) * r + 1)).astype("i2")
    cells[~clear | (red == 0) | (nir == 0)] = NODATA
    return cells


def main(paths: list[str], out: str) -> None:
    with rasterio.open(paths[0]) as first:
        profile, windows = first.profile, [window for _, window in first.block_windows(1)]
    profile.update(dtype="int16", nodata=NODATA, blockxsize=512, blockysize=512, compress="deflate", predictor=2,
                   zlevel=1, num_threads=THREADS)
    local, lock = threading.local(), threading.Lock()

    with rasterio.Env(GDAL_CACHEMAX=64), rasterio.open(out, "w", **profile) as target:
        def work(window: Any) -> None:
            if not hasattr(local, "files"):
                local.files = [rasterio.open(path) for path in paths]
            half = Window(window.col_off // 2, window.row_off // 2, (window.width + 1) // 2, (window.height + 1) // 2)
            red, nir, classes = (file.read(1, window=w) for file, w in zip(local.files, (window, window, half)))
            cells = np.concatenate([index(red[t:t + STRIP], nir[t:t + STRIP], classes[t // 2:(t + STRIP) // 2])
                                    for t in range(0, len(red), STRIP)])
            with lock:
                target.write(cells, 1, window=window)

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(work, windows))


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(sys.argv[1:4], sys.argv[4])
