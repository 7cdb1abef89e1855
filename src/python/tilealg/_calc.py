"""tilealg.calc() and tilealg.combine(): from their keywords to a kernel, and on to the kind of array."""
from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Mapping

import numpy

from . import _dataarrays, _layer
from ._arrays import evaluate
from ._blocks import Storing
from ._c import Marker, marker_of
from ._dask import evaluate_lazily, is_lazy
from ._dataarrays import is_labelled
from ._errors import ArgumentError, MismatchError, warn
from ._flow import Progress, positive
from ._kernels import Combiner, Kernel, compiled
from ._operands import ForInputs, number, operands

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_NUMBERS = int, float, numpy.integer, numpy.floating, numpy.bool_
_FLOAT32 = numpy.dtype(numpy.float32)


def _is_layer(value: object) -> bool:
    return isinstance(value, (str, os.PathLike)) or hasattr(type(value), "_is_tilealg_layer")


def _storing(dtype: DTypeLike, out_nodata: Marker, fill: float | None, out: Any) -> Storing:
    if out is not None:
        if not isinstance(out, numpy.ndarray) and not is_labelled(out):
            raise TypeError(f"out= takes a numpy array or a DataArray, and not {type(out).__name__}")
        if dtype is not None and numpy.dtype(dtype).name != out.dtype.name:
            raise MismatchError(f"out= is {out.dtype}, and dtype= is {numpy.dtype(dtype)}")
        if is_labelled(out) and out_nodata is None and fill is None:
            out_nodata = _dataarrays.declared_nodata(out)
        dtype = out.dtype
    native = _FLOAT32 if dtype is None else numpy.dtype(dtype)
    if not native.isnative:
        native = native.newbyteorder("=")
    out_nodata = number("out_nodata", out_nodata)
    if out_nodata != out_nodata and native.kind != "f":
        raise ArgumentError(f"out_nodata= is NaN, which {native} cannot hold")
    return Storing(native, out_nodata if out_nodata == out_nodata else None, number("fill", fill))


def _as_array(value: Any) -> Any:
    if type(value) is numpy.ndarray or is_labelled(value) or is_lazy(value):
        return value
    return numpy.asanyarray(value)


def _apply(kernel: Kernel, arrays: Mapping[str, Any], storing: Storing, out: Any, threads: int | None,
           progress: Progress) -> Any:
    for message in kernel.warnings:
        warn(message)
    positive("threads", threads)
    given = list(arrays.values())
    used = [given[place] for place in kernel.used]
    if all([type(array) is numpy.ndarray for array in used]) and not is_labelled(out):
        return evaluate(kernel, used, storing, out, None, threads, progress)

    labels = _dataarrays.Labels(kernel, given) if any(map(is_labelled, used)) else None
    used = list(map(labels.unlabelled, used)) if labels else used
    transform = labels.transform() if labels and kernel.uses_coordinates else None
    nodata, target = marker_of(storing.ctype), out
    if is_labelled(out):
        target = (out.transpose(*labels.result_dims()) if labels else out).data
    if is_lazy(target) or any(map(is_lazy, used)):
        if out is not None:
            raise ArgumentError("out= doesn't go with Dask arrays, whose result is lazy")
        result = evaluate_lazily(kernel, used, storing, transform)
    else:
        result = evaluate(kernel, list(map(numpy.asanyarray, used)), storing, target, transform, threads, progress)
    if is_labelled(out):
        _dataarrays.declare_result(out, nodata)
    if out is not None:
        return out
    return labels.label(result if is_lazy(result) else numpy.asarray(result), nodata) if labels else result


def calc(formula: str, /, *, nodata: ForInputs = None, scale: ForInputs = None,
         offset: ForInputs = None, mask: str | None = None, dtype: DTypeLike = None, out_nodata: Marker = None,
         fill: float | None = None, out: Any = None, threads: int | None = None, progress: Progress = None,
         **inputs: Any) -> Any:
    """
    Computes a formula over the arrays, DataArrays, Dask arrays, layers or paths that the other keywords name, and
    gives a result of the same kind. A keyword that is a number is a constant.

        ndvi = tilealg.calc("(nir - red) / (nir + red)", red=a, nir=b, nodata=0)

    nodata: the inputs' stored value that is NoData, or a dict of them by name. NaN and masked cells always are.
    scale, offset: given in the same way. An input's value is stored * scale + offset.
    mask: a formula. The result is NoData where it is false.
    dtype: that of the result, by default float32.
    out_nodata: the result's NoData value: by default NaN, the largest unsigned or the smallest signed value.
    fill: an ordinary value to store for NoData, so that the result has none.
    out: an array that takes the result.
    threads: by default one for each core.
    progress: True for a bar, or a function of the parts done and in all.
    """
    others = [value for value in inputs.values() if type(value) is not numpy.ndarray]
    if others and any(map(_is_layer, others)):
        options = dict(nodata=nodata, scale=scale, offset=offset, mask=mask, dtype=dtype, out_nodata=out_nodata,
                       fill=fill, out=out, threads=threads, progress=progress)
        given = {name: value for name, value in options.items() if value is not None}
        return _layer.calc(formula, **given, **inputs)
    if not isinstance(formula, str):
        raise TypeError(f"the formula must be text, and not {type(formula).__name__}: for a function, use combine()")
    if mask is not None and not isinstance(mask, str):
        raise TypeError('mask= takes a formula: give an array under another name, as in mask="clear", clear=array')
    arrays, constants = {}, []
    for name, value in inputs.items():
        if type(value) is not numpy.ndarray and isinstance(value, _NUMBERS):
            constants.append((name, repr(float(value))))
        else:
            arrays[name] = _as_array(value)
    kernel = compiled(formula, mask, tuple(constants), operands(arrays, nodata, scale, offset))
    return _apply(kernel, arrays, _storing(dtype, out_nodata, fill, out), out, threads, progress)


def combine(function: Any, /, *arrays: Any, nodata: float | None = None, scale: float | None = None,
            offset: float | None = None, dtype: DTypeLike = None, out_nodata: Marker = None, fill: float | None = None,
            out: Any = None, threads: int | None = None, progress: Progress = None) -> Any:
    """
    Has C call a numba cfunc, of one float64 for each array, for the cells where all are valid. The keywords are
    those of calc().

        ndvi = numba.cfunc("float64(float64, float64)", error_model="numpy")(lambda r, n: (n - r) / (n + r))
        result = tilealg.combine(ndvi, red, nir, nodata=0)
    """
    if any(map(_is_layer, arrays)):
        if any(option is not None for option in (nodata, scale, offset, out, threads, progress)):
            raise ArgumentError("with layers, combine() takes only dtype, out_nodata and fill: see open() and write()")
        return _layer.combine(function, arrays, dtype, out_nodata, fill)
    named = {f"array {place}": _as_array(array) for place, array in enumerate(arrays, 1)}
    kernel = Combiner(function, operands(named, nodata, scale, offset))
    return _apply(kernel, named, _storing(dtype, out_nodata, fill, out), out, threads, progress)
