"""tilealg.calc() and tilealg.combine(): from their keywords to a kernel, and on to the kind of array."""
from __future__ import annotations

import functools
import importlib
import os
from typing import TYPE_CHECKING, Any, Mapping, Optional, TypeVar, Union

import numpy

from . import _dataarrays
from ._arrays import evaluate
from ._blocks import Storing
from ._c import Marker, cell_type, marker_of
from ._dask import evaluate_lazily, is_lazy
from ._dataarrays import is_labelled
from ._errors import ArgumentError, MismatchError, warn
from ._flow import Progress, positive
from ._kernels import Combiner, Kernel, Operand, compiled
from ._tiles import readable_dtype

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

T = TypeVar("T")
ForInputs = Union[T, Mapping[str, Optional[T]], None]  # one value for all, or some by name

_NUMBERS = int, float, numpy.integer, numpy.floating, numpy.bool_
_FLOAT32 = numpy.dtype(numpy.float32)


def _is_layer(value: object) -> bool:
    return isinstance(value, (str, os.PathLike)) or hasattr(type(value), "_is_tilealg_layer")


def _plain(option: str, value: Any) -> Any:
    """A number as Python's own, which compares and hashes by its value."""
    if value is None or type(value) in (int, float):
        return value
    if numpy.ndim(value) or numpy.asarray(value).dtype.kind not in "biuf":
        raise TypeError(f"{option}= takes a number, and not {value!r}")
    return numpy.asarray(value).item()


@functools.lru_cache(maxsize=256)
def _can_hold(dtype: numpy.dtype[Any], marker: Marker) -> bool:
    try:
        cell_type(readable_dtype(dtype), marker)
        return True
    except (ArgumentError, TypeError):
        return False


def _is_for(option: str, value: Any, name: str, array: Any) -> bool:
    """One value for all spares masks of bools, and one NoData value the types that lack it."""
    if value is None or hasattr(value, "keys"):
        return value is not None and name in value
    return array.dtype.kind != "b" and (option != "nodata" or _can_hold(array.dtype, _plain(option, value)))


def _operand(name: str, array: Any, arrays: Mapping[str, Any], told: Mapping[str, Any]) -> Operand:
    known: dict[str, Any] = {"nodata": None, "scale": 1, "offset": 0}
    bands: tuple[int, tuple[str, ...]] = array.shape[-3] if array.ndim > 2 else 0, ()
    if is_labelled(array):
        if _can_hold(array.dtype, nodata := _dataarrays.declared_nodata(array)):
            known["nodata"] = nodata
        known["scale"], known["offset"] = _dataarrays.declared_scaling(array)
        bands = _dataarrays.bands_of(array, list(filter(is_labelled, arrays.values())))
    for option, value in told.items():
        if _is_for(option, value, name, array):
            known[option] = _plain(option, value[name] if hasattr(value, "keys") else value)
    nodata, scale = known["nodata"], known["scale"]
    if scale == 0:
        raise ArgumentError(f"the scale of {name} is 0")
    if nodata is not None and array.dtype.char == "e":
        nodata = float(numpy.float16(nodata))  # as the cells have it
    return Operand(name, array.dtype, nodata if nodata == nodata else None, (scale or 1, known["offset"] or 0), *bands)


def _operands(arrays: Mapping[str, Any], **options: Any) -> tuple[Operand, ...]:
    if not arrays:
        raise ArgumentError("there is no array among the inputs, to give the result its shape")
    told = {option: value for option, value in options.items() if value is not None}
    for option, value in told.items():
        if hasattr(value, "keys") and (strangers := [name for name in value if name not in arrays]):
            raise ArgumentError(f"{option}= names {strangers[0]!r}, and the arrays are {', '.join(map(str, arrays))}")
    operands = tuple([_operand(name, array, arrays, told) for name, array in arrays.items()])
    nodata = told.get("nodata")
    if nodata is not None and operands[0].nodata != nodata and not hasattr(nodata, "keys"):
        numeric = [operand.dtype for operand in operands if operand.dtype.kind in "iuf"]
        if numeric and not any(_can_hold(dtype, _plain("nodata", nodata)) for dtype in numeric):
            cell_type(readable_dtype(numeric[0]), _plain("nodata", nodata))  # it says why
    return operands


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
    out_nodata = _plain("out_nodata", out_nodata)
    if out_nodata != out_nodata and native.kind != "f":
        raise ArgumentError(f"out_nodata= is NaN, which {native} cannot hold")
    return Storing(native, out_nodata if out_nodata == out_nodata else None, _plain("fill", fill))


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


def calc(formula: str, /, *, nodata: ForInputs[float] = None, scale: ForInputs[float] = None,
         offset: ForInputs[float] = None, mask: str | None = None, dtype: DTypeLike = None, out_nodata: Marker = None,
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
    if any([type(value) is not numpy.ndarray and _is_layer(value) for value in inputs.values()]):
        options = dict(nodata=nodata, scale=scale, offset=offset, mask=mask, dtype=dtype, out_nodata=out_nodata,
                       fill=fill, out=out, threads=threads, progress=progress)
        given = {name: value for name, value in options.items() if value is not None}
        return importlib.import_module("._layer", __package__).calc(formula, **given, **inputs)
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
    kernel = compiled(formula, mask, tuple(constants), _operands(arrays, nodata=nodata, scale=scale, offset=offset))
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
        raise TypeError("combine() takes arrays: for a layer, use its map()")
    named = {f"array {place}": _as_array(array) for place, array in enumerate(arrays, 1)}
    kernel = Combiner(function, _operands(named, nodata=nodata, scale=scale, offset=offset))
    return _apply(kernel, named, _storing(dtype, out_nodata, fill, out), out, threads, progress)
