"""A kernel over numpy arrays: bands, broadcasting, masks and `out`."""
from __future__ import annotations

import functools
from typing import Any, Sequence

import numpy

from ._blocks import Band, Storing, Transform, Work, are_plain, run, run_plain
from ._c import Array, marker_of
from ._errors import ArgumentError, MismatchError, notify, warn
from ._flow import Progress
from ._kernels import Kernel
from ._native import ffi
from ._tiles import mask_of


def is_masked(array: object) -> bool:
    return type(array) is not numpy.ndarray and isinstance(array, numpy.ma.MaskedArray)


def band_axis(cell_axes: int) -> int:
    """Bands come before rows and columns."""
    return max(cell_axes - 2, 0)


def cell_shape(kernel: Kernel, shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    """That of each band of the result."""
    cells = shapes if kernel.is_bandwise else [shape[:-3] + shape[-2:] for shape in shapes]
    if cells.count(cells[0]) == len(cells):
        return cells[0]
    try:
        return numpy.broadcast_shapes(*cells)
    except ValueError:
        listed = ", ".join(f"{operand.name} is {shape}" for operand, shape in zip(kernel.operands, shapes))
        raise MismatchError(f"the shapes of the arrays don't fit together: {listed}") from None


def _bands(array: Array, axis: int | None) -> list[Band]:
    whole = Band(array, None) if type(array) is numpy.ndarray else Band(numpy.asarray(array), mask_of(array))
    if axis is None:
        return [whole]
    stack = whole.view(functools.partial(numpy.moveaxis, source=axis, destination=0))
    return [stack.view(lambda cells: cells[band, ...]) for band in range(len(stack.cells))]


def _input_bands(kernel: Kernel, array: Array, shape: tuple[int, ...]) -> list[Band]:
    bands = _bands(array, None if kernel.is_bandwise or array.ndim < 3 else -3)
    if bands[0].cells.shape == shape:
        return bands
    return [band.view(lambda cells: numpy.broadcast_to(cells, shape)) for band in bands]


def _new_result(kernel: Kernel, arrays: Sequence[Array], shape: tuple[int, ...], storing: Storing) -> Array:
    first = arrays[0]
    if first.shape == shape and kernel.is_bandwise and 0 not in first.strides:
        result: Array = numpy.empty_like(first, storing.dtype, subok=False)  # in its order, so both are read in a row
    else:
        result = numpy.empty(shape, storing.dtype)
    if storing.fill is not None or not any(map(is_masked, arrays)):
        return result
    masked: Any = numpy.ma.MaskedArray
    result = masked(result, numpy.zeros_like(result, bool), fill_value=marker_of(storing.ctype))
    return result


def _check_out(out: Any, shape: tuple[int, ...]) -> None:
    if out.shape != shape:
        raise MismatchError(f"out= has the shape {out.shape}, and the result {shape}")
    repeats = 0 in out.strides and out.size and any(side > 1 and not step for side, step in zip(shape, out.strides))
    if repeats or not out.flags.writeable:
        raise ArgumentError("out= is read-only or broadcast")
    if is_masked(out) and mask_of(out) is None:
        out.mask = False


def _apart_from(out: Array, array: Array, kernel: Kernel) -> Array:
    """The array, or a copy if writing the result could change cells that are still to be read."""
    if not numpy.may_share_memory(out, array, 1000):
        return array
    is_same = all(out.__array_interface__[key] == array.__array_interface__[key]
                  for key in ("data", "shape", "strides", "typestr"))
    return array if is_same and kernel.is_bandwise and kernel.reach == 0 else array.copy()


def _report(counts: Any, storing: Storing) -> None:
    if counts.clipped:
        notify(f"{counts.clipped:,} cells were clipped to the range of {storing.dtype}")
    if counts.moved:
        warn(f"valid cells would have read as NoData, which is {marker_of(storing.ctype)}, and moved to the nearest "
             "other value: choose another with out_nodata=, or none with fill=")


def evaluate(kernel: Kernel, arrays: Sequence[Array], storing: Storing, out: Array | None = None,
             transform: Transform = None, threads: int | None = None, progress: Progress = None) -> Array:
    """`arrays` has one for each of the kernel's operands."""
    shape = cells = cell_shape(kernel, [array.shape for array in arrays])
    axis = band_axis(len(cells)) if kernel.adds_axis else None
    if axis is not None:
        shape = *cells[:axis], len(kernel.band_names), *cells[axis:]
    if out is None:
        out = _new_result(kernel, arrays, shape, storing)
    else:
        _check_out(out, shape)
        arrays = [_apart_from(out, array, kernel) for array in arrays]
    if storing.dtype.kind == "b" and storing.fill is None and is_masked(out):
        storing = storing._replace(dtype=numpy.dtype(float))  # a bool could not tell the mask where NoData is
    counts = ffi.new("ta_counts *")
    if not progress and are_plain(kernel, arrays, out):
        run_plain(kernel, arrays, out, storing, counts)
    elif out.size:
        inputs = [_input_bands(kernel, array, cells) for array in arrays]
        run(Work(kernel, inputs, _bands(out, axis), storing, counts), transform, threads=threads, progress=progress)
    _report(counts, storing)
    return out
