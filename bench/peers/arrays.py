"""Indices in memory on one thread, by the array libraries. The arguments and output are those of in_memory/main.c.

    arrays.py LIBRARY.INDEX SIDE OUT.raw RED.raw NIR.raw [BLUE.raw]

With 16-bit inputs, float32 is exact up to the one division, so these give the cells of float64.
"""
import sys
import timeit
from typing import Any, Callable

import numpy as np

Method = Callable[..., None]  # of the output, then the bands
PASSES = 3


def numpy_ndvi() -> Method:
    def ndvi(out: Any, red: Any, nir: Any) -> None:
        np.subtract(nir, red, dtype=np.float32, out=out)
        out /= np.add(nir, red, dtype=np.float32)
        out[(red == 0) | (nir == 0)] = np.nan

    return ndvi


def by_numexpr(formula: str) -> Method:
    import numexpr
    numexpr.set_num_threads(1)
    # The fastest spelling found: multiplying by float32 constants keeps all of it out of integers and float64.
    text = formula.format(r="(red * one)", n="(nir * one)", b="(blue * one)")
    constants = {"zero": 0, "one": 1, "nan": np.nan, "G": 2.5, "C1": 6, "C2": 7.5, "L": 10000}
    names = {name: np.float32(value) for name, value in constants.items()}

    def evaluate(out: Any, *bands: Any) -> None:
        numexpr.evaluate(text, {**names, **dict(zip(("red", "nir", "blue"), bands))}, out=out)

    return evaluate


def numba_ndvi() -> Method:
    import numba

    def ndvi(out: Any, red: Any, nir: Any) -> None:
        for i in range(out.size):
            r, n = np.float32(red[i]), np.float32(nir[i])
            out[i] = np.float32(np.nan) if (r == 0) | (n == 0) else (n - r) / (n + r)

    compiled: Method = numba.njit("void(f4[::1], u2[::1], u2[::1])", error_model="numpy")(ndvi)
    return compiled


METHODS: dict[str, Callable[[], Method]] = {
    "numpy.ndvi": numpy_ndvi,
    "numba.ndvi": numba_ndvi,
    "numexpr.ndvi": lambda: by_numexpr("where({r} * {n} == zero, nan, ({n} - {r}) / ({n} + {r}))"),
    "numexpr.evi": lambda: by_numexpr(
        "where({r} * {n} * {b} == zero, nan, G * ({n} - {r}) / ({n} + C1 * {r} - C2 * {b} + L))"),
}


def time_and_save(method: Method, out: Any, bands: list[Any], passes: int, output: str) -> None:
    with np.errstate(all="ignore"):
        print(min(timeit.repeat(lambda: method(out, *bands), number=1, repeat=passes)))
    out[np.isinf(out)] = np.nan  # as the library has x/0; the peers are not charged for it
    out.tofile(output)


def main(name: str, side: str, output: str, *inputs: str) -> None:
    method = METHODS[name]()
    bands = [np.fromfile(path, np.uint16, int(side) ** 2) for path in inputs]
    out = np.ones(bands[0].size, np.float32)
    time_and_save(method, out, bands, PASSES, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
