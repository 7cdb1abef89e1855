"""Regular dates by rasterio and numba: block by block on every core, with compiled loops that run along rows.

    regular_dates.py STEP LAMBDA OUT.tif DATE.tif...

It fills gaps linearly if LAMBDA is 0, and otherwise by Whittaker's smoother with observations at their true dates.
"""
import datetime
import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
import rasterio

from windowed import DEFLATE, THREADS, TILES, windows

compiled: Any = numba.njit(nogil=True, cache=True, error_model="numpy")


def fill(cells: Any, days: Any, wanted: Any, out: Any) -> None:
    cols = cells.shape[2]
    later, later_day = np.empty((len(wanted), cols)), np.empty((len(wanted), cols))
    for row in range(cells.shape[1]):
        value, day, k = np.full(cols, np.nan), np.full(cols, np.nan), len(days) - 1
        for j in range(len(wanted) - 1, -1, -1):
            while k >= 0 and days[k] > wanted[j]:
                seen, when = cells[k, row], days[k]
                for i in range(cols):
                    value[i], day[i] = (np.float64(seen[i]), when) if seen[i] else (value[i], day[i])
                k -= 1
            for i in range(cols):
                later[j, i], later_day[j, i] = value[i], day[i]
        day[:], k = np.nan, 0
        for j in range(len(wanted)):
            while k < len(days) and days[k] <= wanted[j]:
                seen, when = cells[k, row], days[k]
                for i in range(cols):
                    value[i], day[i] = (np.float64(seen[i]), when) if seen[i] else (value[i], day[i])
                k += 1
            now, result, late, late_day = wanted[j], out[j, row], later[j], later_day[j]
            for i in range(cols):
                between = (late[i] - value[i]) / (late_day[i] - day[i]) * (now - day[i]) + value[i]
                result[i] = value[i] if day[i] == now else between


def whittaker(cells: Any, days: Any, wanted: Any, stiffness: float, out: Any) -> None:
    cols, count, step = cells.shape[2], len(wanted) + 1, wanted[1] - wanted[0]
    for row in range(cells.shape[1]):
        diagonal, beside, curve = np.zeros((count + 2, cols)), np.zeros((count + 2, cols)), np.zeros((count + 2, cols))
        first, last = np.full(cols, np.inf), np.full(cols, -np.inf)
        for k in range(len(days)):
            j, seen, when = int((days[k] - wanted[0]) // step), cells[k, row], days[k]
            share = (when - wanted[j]) / step
            d0, d1, b0, c0, c1 = diagonal[j], diagonal[j + 1], beside[j], curve[j], curve[j + 1]
            for i in range(cols):
                weight = 1.0 if seen[i] else 0.0
                d0[i] += weight * (1 - share) ** 2
                d1[i] += weight * share ** 2
                b0[i] += weight * share * (1 - share)
            for i in range(cols):
                c0[i] += seen[i] * (1 - share)
                c1[i] += seen[i] * share
            for i in range(cols):
                first[i], last[i] = (min(first[i], when), when) if seen[i] else (first[i], last[i])
        for j in range(count):
            p, q, s = stiffness * (j + 2 < count), stiffness * (1 <= j < count - 1), stiffness * (j >= 2)
            d0, d1, d2, b0, b1 = diagonal[j], diagonal[j + 1], diagonal[j + 2], beside[j], beside[j + 1]
            c0, c1, c2 = curve[j], curve[j + 1], curve[j + 2]
            for i in range(cols):
                inverse, off = 1 / (d0[i] + p + 4 * q + s), b0[i] - 2 * (p + q)
                d1[i] -= off * inverse * off
                d0[i], b0[i] = inverse, off * inverse
            for i in range(cols):
                b1[i] -= b0[i] * p
                d2[i] -= d0[i] * p * p
            for i in range(cols):
                c1[i] -= b0[i] * c0[i]
                c2[i] -= d0[i] * p * c0[i]
        for j in range(count - 1, -1, -1):
            p, d0, b0 = stiffness * (j + 2 < count), diagonal[j], beside[j]
            c0, c1, c2 = curve[j], curve[j + 1], curve[j + 2]
            for i in range(cols):
                c0[i] = (c0[i] - p * c2[i]) * d0[i] - b0[i] * c1[i]
            if j < len(wanted):
                now, result = wanted[j], out[j, row]
                for i in range(cols):
                    result[i] = c0[i] if (first[i] <= now) & (now <= last[i]) & (first[i] < last[i]) else np.nan


def main(step: str, stiffness: str, output: str, *inputs: str) -> None:
    days = np.array([datetime.date.fromisoformat(path[-14:-4]).toordinal() for path in inputs], float)
    wanted = np.arange(days[0], days[-1] + 1, int(step))
    kernel, settings = (compiled(whittaker), [float(stiffness)]) if float(stiffness) else (compiled(fill), [])
    idle: queue.SimpleQueue[list[Any]] = queue.SimpleQueue()
    for _ in range(THREADS):
        idle.put([rasterio.open(path) for path in inputs])
    writing = threading.Lock()
    layout = TILES | DEFLATE | {"count": len(wanted), "interleave": "band"}
    with rasterio.open(inputs[0]) as like, rasterio.open(output, "w", **(like.profile.data | layout)) as target:
        def compute(window: Any) -> None:
            cells = np.empty((len(inputs), window.height, window.width), np.uint16)
            files = idle.get()
            for file, plane in zip(files, cells):
                file.read(1, window=window, out=plane)
            idle.put(files)
            out = np.empty((len(wanted), *cells.shape[1:]), np.float32)
            kernel(cells, days, wanted, *settings, out)
            with writing:
                target.write(out, window=window)

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(compute, windows(like)))


if __name__ == "__main__":
    with rasterio.Env(GDAL_CACHEMAX=64):
        main(*sys.argv[1:])
