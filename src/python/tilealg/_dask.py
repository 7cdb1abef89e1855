"""A kernel over Dask arrays, chunk by chunk and lazily."""
from __future__ import annotations

import functools
import importlib
import sys
from typing import Any, Sequence

import numpy

from ._arrays import band_axis, cell_shape, evaluate, is_masked
from ._blocks import Storing, Transform
from ._c import Array
from ._kernels import Kernel


def is_lazy(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("dask.array"), "Array", ()))


def _evaluate_chunk(kernel: Kernel, storing: Storing, transform: Transform, *chunks: Array) -> Array:
    # Dask has a thread for each core already.
    return evaluate(kernel, [numpy.asanyarray(chunk) for chunk in chunks], storing, transform=transform, threads=1)


def _with_margins(dask: Any, kernel: Kernel, arrays: Sequence[Any]) -> tuple[list[Any], dict[int, int]]:
    """The arrays in chunks that hold all that their cells need, and the margin along each raster axis."""
    raster = cell_shape(kernel, [array.shape for array in arrays])[-2:]
    arrays = [dask.broadcast_to(array, array.shape[:-2] + raster) for array in arrays]
    finest = max(arrays, key=lambda array: int(array.npartitions))
    margins = {axis: kernel.reach if 0 < kernel.reach < raster[axis] else 0 for axis in range(-len(raster), 0)}
    chunks = {axis: dask.overlap.ensure_minimum_chunksize(margin, finest.chunks[axis]) if margin else -1
              for axis, margin in margins.items()}
    return [dask.overlap.overlap(array.rechunk(chunks), _from_first(margins, array), "none")
            for array in arrays], margins


def _from_first(by_axis: dict[int, int], array: Any) -> dict[int, int]:
    return {axis: by_axis.get(axis - array.ndim, 0) for axis in range(array.ndim)}


def _axis_names(count: int) -> list[str]:
    """From the last, as broadcasting pairs them."""
    return [f"axis {axis}" for axis in range(-count, 0)]


def evaluate_lazily(kernel: Kernel, arrays: Sequence[Any], storing: Storing, transform: Transform) -> Any:
    dask: Any = importlib.import_module("dask.array")
    arrays = list(map(dask.asanyarray, arrays))
    axes = _axis_names(len(cell_shape(kernel, [array.shape for array in arrays])))
    margins: dict[int, int] = {}
    if kernel.reach:
        arrays, margins = _with_margins(dask, kernel, arrays)
    pairs = []
    for place, array in enumerate(arrays):
        has_bands = not kernel.is_bandwise and array.ndim > 2
        own = _axis_names(array.ndim - has_bands)
        if has_bands:
            own.insert(-2, f"bands of {place}")  # the result lacks this axis, so Dask joins its chunks
        pairs += [array, tuple(own)]
    new_axes = {"bands": len(kernel.band_names)} if kernel.adds_axis else {}
    axes[band_axis(len(axes)):band_axis(len(axes))] = new_axes
    meta = numpy.empty((0,) * len(axes), storing.dtype)
    if storing.fill is None and any(is_masked(dask.utils.meta_from_array(array)) for array in arrays):
        meta = meta.view(numpy.ma.MaskedArray)
    result = dask.blockwise(functools.partial(_evaluate_chunk, kernel, storing, transform), tuple(axes), *pairs,
                            new_axes=new_axes, concatenate=True, meta=meta, dtype=storing.dtype, token="tilealg")
    return dask.overlap.trim_internal(result, _from_first(margins, result), "none") if any(margins.values()) else result
