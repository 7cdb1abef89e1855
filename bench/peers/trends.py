"""Reducers over dates as an expert writes them: rasterio block by block on every core, and numba without the GIL.

    trends.py slope|numpy-slope|sen|geomedian OUT.tif BANDS FILE...

The files are each band's dates in turn, of uint16 with NoData 0. numba's compiled code is kept beside OUT's folder.
"""
import datetime
import os
import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable

import numpy as np
import rasterio

from windowed import DEFLATE, THREADS, TILES, windows


def numpy_slope(cells: Any, years: Any, out: Any) -> None:
    """Its sums are products of matrices, over as many cells as stay in the cache."""
    powers = np.stack([years ** 0, years, years ** 2])
    for start in range(0, cells.shape[-1], 2048):
        part = cells[0, :, start:start + 2048]
        (n, t, tt), (y, ty) = powers @ (part != 0).astype("f8"), powers[:2] @ part.astype("f8")
        with np.errstate(invalid="ignore", divide="ignore"):
            out[0, start:start + 2048] = np.where(n > 1, (n * ty - t * y) / (n * tt - t * t), np.nan)


def slope(cells: Any, years: Any, out: Any) -> None:
    for start in range(0, cells.shape[2], 512):
        length = min(512, cells.shape[2] - start)
        n, t, tt, y, ty = np.zeros(length), np.zeros(length), np.zeros(length), np.zeros(length), np.zeros(length)
        for date in range(len(years)):
            part, year = cells[0, date, start:start + length], years[date]
            for i in range(length):
                valid = np.float64(part[i] != 0)
                n[i] += valid
                t[i] += valid * year
                tt[i] += valid * year * year
                y[i] += part[i]
                ty[i] += part[i] * year
        out[0, start:start + length] = np.where(n > 1, (n * ty - t * y) / (n * tt - t * t), np.nan)


def sen(cells: Any, years: Any, out: Any) -> None:
    """Selects by partitions with no branches, which is several times as fast as np.median."""
    t, y, slopes = np.empty(len(years)), np.empty(len(years)), np.empty(len(years) ** 2)
    for cell in range(cells.shape[2]):
        n = count = 0
        for date in range(len(years)):
            t[n], y[n] = years[date], cells[0, date, cell]
            n += y[n] != 0
        for i in range(n):
            row, later_y, later_t = slopes[count:], y[i + 1:], t[i + 1:]
            for j in range(n - i - 1):
                row[j] = (later_y[j] - y[i]) / (later_t[j] - t[i])
            count += n - i - 1
        low, high, rank = 0, count, count // 2
        while high - low > 1:
            a, b, c = slopes[low], slopes[(low + high) // 2], slopes[high - 1]
            pivot, split = max(min(a, b), min(max(a, b), c)), low
            for inclusive in False, True:
                for i in range(low, high):
                    value = slopes[np.uint64(i)]
                    slopes[np.uint64(i)], slopes[np.uint64(split)] = slopes[np.uint64(split)], value
                    split += value <= pivot if inclusive else value < pivot
                if split > low:
                    break
            if rank >= split:
                low = split
            elif inclusive:
                break
            else:
                high = split
        out[0, cell] = np.nan if n < 2 else slopes[rank] if count % 2 else (slopes[rank] + slopes[:rank].max()) / 2


def geomedian(cells: Any, years: Any, out: Any) -> None:
    """Weiszfeld's steps, cell by cell, until they are under a ten-millionth of the mean distance."""
    bands = len(cells)
    points, weights, at = np.empty((bands, len(years))), np.empty(len(years)), np.empty(bands)
    for cell in range(cells.shape[2]):
        n = 0
        for date in range(len(years)):
            valid = True
            for band in range(bands):
                points[band, n] = cells[band, date, cell]
                valid &= points[band, n] != 0
            n += valid
        for band in range(bands):
            at[band] = points[band, :n].sum() / n
        for _ in range(1000 if n else 0):
            for i in range(n):
                weights[i] = 1e-20
            for band in range(bands):
                centre = at[band]
                for i in range(n):
                    weights[i] += (points[band, i] - centre) ** 2
            total = spread = step = 0.0
            for i in range(n):
                distance = np.sqrt(weights[i])
                weights[i] = 1 / distance
                total += weights[i]
                spread += distance
            for band in range(bands):
                moment = 0.0
                for i in range(n):
                    moment += weights[i] * points[band, i]
                step += (moment / total - at[band]) ** 2
                at[band] = moment / total
            if step < (1e-7 * spread / n) ** 2:
                break
        for band in range(bands):
            out[band, cell] = at[band]


def kernel(name: str, output: str) -> Callable[[Any, Any, Any], None]:
    if name == "numpy-slope":
        return numpy_slope
    os.environ["NUMBA_CACHE_DIR"] = os.path.dirname(os.path.dirname(os.path.abspath(output))) + "/numba"
    import numba
    compiled: Callable[[Any, Any, Any], None] = numba.njit(
        "void(u2[:, :, ::1], f8[::1], f4[:, ::1])", nogil=True, cache=True, error_model="numpy",
        fastmath={"reassoc", "contract", "nsz"})({"slope": slope, "sen": sen, "geomedian": geomedian}[name])
    return compiled


def main() -> None:
    name, output, bands, paths = sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4:]
    reduce = kernel(name, output)
    days = np.array([datetime.date.fromisoformat(path[-14:-4]).toordinal() for path in paths[:len(paths) // bands]])
    years = (days - days.mean()) / 365.25
    idle: queue.SimpleQueue[list[Any]] = queue.SimpleQueue()
    for _ in range(THREADS):
        idle.put([rasterio.open(path) for path in paths])
    writing = threading.Lock()

    with rasterio.open(paths[0]) as like, \
            rasterio.open(output, "w", **(like.profile.data | TILES | DEFLATE | {"count": bands})) as target:
        def compute(window: Any) -> None:
            files, cells = idle.get(), np.empty((len(paths), window.height, window.width), "u2")
            for file, layer in zip(files, cells):
                file.read(1, window=window, out=layer)
            idle.put(files)
            out = np.empty((bands, window.height, window.width), "f4")
            reduce(cells.reshape(bands, len(years), -1), years, out.reshape(bands, -1))
            with writing:
                target.write(out, window=window)

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(compute, windows(like)))


if __name__ == "__main__":
    with rasterio.Env(GDAL_CACHEMAX=64):
        main()
