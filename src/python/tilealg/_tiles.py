"""Arrays as tiles, and tiles as arrays, with no copy where C can read them."""
from __future__ import annotations

from typing import Any, Sequence

import numpy

from ._c import DTYPES, STORAGES, Array, Marker, cell_type, storage_of
from ._errors import UnsupportedError, call
from ._native import ffi, lib

_WRITABLE = ffi.new("ta_wrap_options *", {"size": ffi.sizeof("ta_wrap_options"), "writable": True})


def is_wrappable(array: Array) -> bool:
    """Whether C can use its memory as it is. It takes a stride of 0, as broadcasting makes, for a default."""
    if array.dtype not in STORAGES or not array.flags.aligned:
        return False
    return 0 not in array.strides or all(stride or side == 1 for side, stride in zip(array.shape, array.strides))


def wrappable(array: Array) -> Array:
    """The array itself if is_wrappable(), or else a copy that is."""
    if is_wrappable(array):
        return array
    dtype = array.dtype.newbyteorder("=")
    if dtype not in STORAGES:
        if dtype.kind != "f":
            raise UnsupportedError(f"cells must be real numbers or booleans, and these are {array.dtype}")
        dtype = numpy.dtype(numpy.float32 if dtype.itemsize < 4 else numpy.float64)
    return numpy.array(array, dtype, order="C")


def wrap(bands: Sequence[Array], types: Sequence[Any], writable: bool = False) -> Any:
    """
    A ta_tile over 2-D arrays of one shape that is_wrappable() accepts, each with its ta_cell_type. The result keeps
    them alive, but a reference that C takes does not: hold it for as long as C may read.
    """
    memory = [(ctype, ffi.cast("void *", band.__array_interface__["data"][0]), band.strides[1], band.strides[0])
              for band, ctype in zip(bands, types)]
    rows, cols = bands[0].shape
    out = ffi.new("ta_tile **")
    call(lib.ta_tile_wrap, cols, rows, memory, len(memory), _WRITABLE if writable else ffi.NULL, out)
    return ffi.gc(out[0], lambda tile, kept=tuple(bands): lib.ta_tile_release(tile))


def unmasked(array: Array, nodata: Marker = None) -> tuple[Array, Any]:
    """The cells of any array, masked or not, as wrap() takes them, and their ta_cell_type."""
    cells, mask = wrappable(numpy.asarray(array)), numpy.ma.getmask(array)  # type: ignore[no-untyped-call]
    ctype = cell_type(cells.dtype, nodata)
    if mask is numpy.ma.nomask or not mask.any():
        return cells, ctype
    if cells.dtype.kind == "f":
        return numpy.where(mask, cells.dtype.type("nan"), cells), ctype
    if ctype.has_marker:
        return numpy.where(mask, cells.dtype.type(nodata), cells), ctype
    cells = cells.astype(numpy.float64 if cells.itemsize > 2 else numpy.float32)
    cells[mask] = numpy.nan
    return cells, lib.ta_cell_type_of(storage_of(cells.dtype))


def own(tile: Any) -> Any:
    """Takes over a reference to a ta_tile, which is released when the result is gone."""
    return ffi.gc(tile, lib.ta_tile_release)


class _Band:
    def __init__(self, tile: Any, band: int) -> None:
        self.tile = own(lib.ta_tile_retain(tile))
        memory = lib.ta_tile_band(tile, band)
        self.__array_interface__ = {
            "version": 3, "typestr": DTYPES[memory.type.storage].str,
            "data": (int(ffi.cast("uintptr_t", memory.cells)), True),
            "shape": (lib.ta_tile_rows(tile), lib.ta_tile_cols(tile)),
            "strides": (memory.row_stride, memory.cell_stride),
        }


def stored(tile: Any, band: int) -> Array:
    """A band's stored values, read-only and with no copy. The array keeps the tile alive."""
    return numpy.asarray(_Band(tile, band))
