"""Arrays as tiles, and tiles as arrays, with no copy where C can read them."""
from __future__ import annotations

from typing import Any, Sequence

import numpy

from ._c import DTYPES, STORAGES, Array, Marker, cell_type, result_type
from ._errors import ArgumentError, call
from ._native import ffi, lib

WRITABLE = ffi.new("ta_wrap_options *", {"size": ffi.sizeof("ta_wrap_options"), "writable": True})


def is_wrappable(array: Array) -> bool:
    """Whether C can use its memory as it is. Cells that share theirs, as after broadcasting, it cannot."""
    flags = array.flags
    if array.dtype not in STORAGES or not flags.aligned:
        return False
    if flags.c_contiguous:
        return True
    span = array.itemsize
    for stride, side in sorted((abs(stride), side) for stride, side in zip(array.strides, array.shape)):
        if side > 1 and stride < span:
            return False
        span += stride * (side - 1)
    return True


def readable_dtype(dtype: numpy.dtype[Any]) -> numpy.dtype[Any]:
    """The type in which C gets such cells."""
    if dtype in STORAGES:
        return dtype
    if dtype.kind not in "iuf":
        raise TypeError(f"cells must be real numbers or booleans, and these are {dtype}")
    return numpy.dtype(f"f{4 if dtype.itemsize <= 4 else 8}" if dtype.kind == "f" else dtype.name)


def can_hold(dtype: numpy.dtype[Any], marker: Marker) -> bool:
    try:
        cell_type(readable_dtype(dtype), marker)
        return True
    except (ArgumentError, TypeError):
        return False


def wrappable(array: Array) -> Array:
    """The array itself if is_wrappable(), or else a copy that is."""
    return array if is_wrappable(array) else numpy.array(array, readable_dtype(array.dtype), order="C")


def _memory(band: Array, ctype: Any, scaling: tuple[float, float]) -> tuple[Any, ...]:
    if band.flags.c_contiguous:
        return ctype, ffi.from_buffer(band), 0, 0, scaling
    address = ffi.cast("void *", band.__array_interface__["data"][0])
    row_stride, cell_stride = (stride if side > 1 else 0 for stride, side in zip(band.strides, band.shape))
    return ctype, address, cell_stride, row_stride, scaling


def wrap(bands: Sequence[Array], types: Sequence[Any], writable: bool = False,
         scaling: tuple[float, float] = (1, 0)) -> Any:
    """
    A ta_tile over 2-D arrays of one shape that is_wrappable() accepts, each with its ta_cell_type. The result keeps
    them alive, but a reference that C takes does not: hold it for as long as C may read.
    """
    rows, cols = bands[0].shape
    out = ffi.new("ta_tile **")
    call(lib.ta_tile_wrap, cols, rows, [_memory(band, ctype, scaling) for band, ctype in zip(bands, types)],
         len(bands), WRITABLE if writable else ffi.NULL, out)
    return ffi.gc(out[0], lambda tile, kept=tuple(bands): lib.ta_tile_release(tile))


def _unused_value(cells: Array) -> int:
    value = int(numpy.iinfo(cells.dtype).max)
    if cells.max() < value:
        return value
    for used in numpy.unique(cells)[::-1]:
        if int(used) != value:
            break
        value -= 1
    return value


def with_mask(cells: Array, mask: Array, nodata: Marker = None) -> tuple[Array, Any]:
    """A copy that has NoData under the mask, and its ta_cell_type. Integers with no marker are widened for one."""
    dtype = readable_dtype(cells.dtype)
    if dtype.kind == "f":
        ctype, marker = cell_type(dtype, nodata), float("nan")
    elif cell_type(dtype, nodata).has_marker or dtype.itemsize == 8:
        ctype = cell_type(dtype, nodata if cell_type(dtype, nodata).has_marker else _unused_value(cells))
        marker = getattr(ctype.marker, dtype.kind)
    else:
        dtype = numpy.dtype(f"i{2 * dtype.itemsize}")
        ctype = result_type(dtype)
        marker = ctype.marker.i
    copy = numpy.array(cells, dtype, order="C")
    numpy.copyto(copy, dtype.type(marker), where=mask)
    return copy, ctype


def mask_of(array: Array) -> Array | None:
    """That of a masked array, if it has one."""
    mask = getattr(array, "mask", None)
    return mask if isinstance(mask, numpy.ndarray) else None


def unmasked(array: Array, nodata: Marker = None) -> tuple[Array, Any]:
    """The cells of any array, masked or not, as wrap() takes them, and their ta_cell_type."""
    cells, mask = numpy.asarray(array), mask_of(array)
    if mask is not None and mask.any():
        return with_mask(cells, mask, nodata)
    cells = wrappable(cells)
    return cells, cell_type(cells.dtype, nodata)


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
