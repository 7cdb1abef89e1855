"""The Python package on arrays, and the array libraries on the same work, on one thread.

    python_arrays.py LIBRARY.WORK SIDE OUT.raw RED.raw NIR.raw [BLUE.raw CLASSES.tif]

It prints the fastest pass's seconds. All write into an array that they are given.
"""
import sys
from typing import Any, Callable

import numpy as np

import tilealg
from arrays import METHODS, PASSES, Method, time_and_save
from tilealg._c import cell_type, new, options, result_type
from tilealg._errors import call
from tilealg._native import ffi, lib
from tilealg._tiles import wrap

NDVI = "(nir - red) / (nir + red)"
SCALE, OFFSET = 0.0001, -0.1


def tilealg_ndvi(out: Any, red: Any, nir: Any) -> None:
    tilealg.calc(NDVI, red=red, nir=nir, nodata=0, out=out, threads=1)


def tilealg_evi(out: Any, red: Any, nir: Any, blue: Any, scl: Any) -> None:
    reflectances = "red", "nir", "blue"
    tilealg.calc("evi", red=red, nir=nir, blue=blue, scl=scl, mask="isin(scl, [4, 5, 6])", nodata=0,
                 scale=dict.fromkeys(reflectances, SCALE), offset=dict.fromkeys(reflectances, OFFSET),
                 out=out, threads=1)


def numpy_evi(out: Any, red: Any, nir: Any, blue: Any, scl: Any) -> None:
    """In float32 and in place, which is its fastest."""
    r, n, b = (np.multiply(band, np.float32(SCALE), dtype=np.float32) for band in (red, nir, blue))
    for band in r, n, b:
        band += OFFSET
    np.subtract(n, r, out=out)
    out *= 2.5
    r *= 6
    b *= 7.5
    n += r
    n -= b
    n += 1
    out /= n
    out[(scl < 4) | (scl > 6) | (red == 0) | (nir == 0) | (blue == 0)] = np.nan


def numexpr_evi() -> Method:
    import numexpr
    numexpr.set_num_threads(1)
    r, n, b = (f"({band} * S + O)" for band in ("red", "nir", "blue"))
    text = ("where((scl < 4) | (scl > 6) | (red == 0) | (nir == 0) | (blue == 0), nan, "
            f"G * ({n} - {r}) / ({n} + C1 * {r} - C2 * {b} + L))")
    constants = {"S": SCALE, "O": OFFSET, "nan": np.nan, "G": 2.5, "C1": 6, "C2": 7.5, "L": 1}
    names = {name: np.float32(value) for name, value in constants.items()}
    return lambda out, *bands: numexpr.evaluate(text, {**names, **dict(zip(("red", "nir", "blue", "scl"), bands))},
                                                out=out)


def bare_ndvi(out: Any, *bands: Any) -> Method:
    """Only C's part of a call: ta_expr_run() on tiles and a formula that are ready."""
    expr = ffi.new("ta_expr **")
    call(lib.ta_expr_compile, NDVI.encode(), new("ta_expr_input[]", [["red"], ["nir"]]), 2, ffi.NULL, expr)
    ctype = result_type(out.dtype)
    tiles = new("ta_tile *[]", [wrap([band], [cell_type(band.dtype, 0)]) for band in bands])
    storing = options("ta_kernel_options", into=wrap([out], [ctype], writable=True))
    arguments = expr[0], tiles, ctype, storing, ffi.NULL, ffi.NULL
    return lambda *_: lib.ta_expr_run(*arguments)


def cfunc_ndvi() -> Method:
    import numba
    ndvi = numba.cfunc("float64(float64, float64)", error_model="numpy")(lambda red, nir: (nir - red) / (nir + red))
    return lambda out, *bands: tilealg.combine(ndvi, *bands, nodata=0, out=out, threads=1)


def load(path: str, side: int) -> Any:
    if path.endswith(".raw"):
        return np.fromfile(path, np.uint16, side * side).reshape(side, side)
    from osgeo import gdal
    return np.ascontiguousarray(gdal.Open(path).ReadAsArray().repeat(2, 0).repeat(2, 1)[:side, :side])


def main(name: str, side: str, output: str, *inputs: str) -> None:
    bands = [load(path, int(side)) for path in inputs]
    out = np.ones(bands[0].shape, np.float32)
    makers: dict[str, Callable[[], Method]] = {
        **METHODS, "tilealg.ndvi": lambda: tilealg_ndvi, "tilealg.evi": lambda: tilealg_evi,
        "tilealg.bare": lambda: bare_ndvi(out, *bands), "tilealg.cfunc": cfunc_ndvi, "numpy.evi": lambda: numpy_evi,
        "numexpr.evi": numexpr_evi}
    time_and_save(makers[name](), out, bands, 3000 if out.size <= 256 * 256 else PASSES, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
