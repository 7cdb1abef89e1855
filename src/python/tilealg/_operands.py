"""The inputs' NoData and scaling: what each array declares, and what the keywords put in its place."""
from __future__ import annotations

import functools
from typing import Any, Mapping, Optional, Union

import numpy

from . import _dataarrays
from ._c import cell_type
from ._errors import ArgumentError
from ._kernels import Operand
from ._tiles import can_hold, readable_dtype

ForInputs = Union[float, Mapping[str, Optional[float]], None]  # one value for all, or some by name
_Told = Union[float, tuple[tuple[str, Optional[float]], ...], None]  # the same, as the key of a cache


def number(option: str, value: Any) -> Any:
    """None, or a number as Python's own, which compares and hashes by its value."""
    if value is None or type(value) in (int, float):
        return value
    if numpy.ndim(value) or numpy.asarray(value).dtype.kind not in "biuf":
        raise TypeError(f"{option}= takes a number, and not {value!r}")
    return numpy.asarray(value).item()


def _told(option: str, value: Any) -> Any:
    if hasattr(value, "items"):
        return tuple([(name, number(option, item)) for name, item in value.items()])
    return number(option, value)


def _declared(name: str, array: Any, arrays: Mapping[str, Any]) -> tuple[Any, ...]:
    """The fields of its Operand."""
    if not _dataarrays.is_labelled(array):
        return name, array.dtype, None, (1, 0), array.shape[-3] if array.ndim > 2 else 0, ()
    return (name, array.dtype, _dataarrays.stored_nodata(array), _dataarrays.declared_scaling(array),
            *_dataarrays.bands_of(array, list(filter(_dataarrays.is_labelled, arrays.values()))))


def _choose(told: _Told, operand: Operand, own: Any, suits: bool = True) -> Any:
    """One value for all spares the masks of bools."""
    if isinstance(told, tuple):
        return dict(told).get(operand.name, own)
    return told if told is not None and operand.dtype.kind != "b" and suits else own


def _overridden(operand: Operand, nodata: _Told, scale: _Told, offset: _Told) -> Operand:
    marker = _choose(nodata, operand, operand.nodata, isinstance(nodata, tuple) or can_hold(operand.dtype, nodata))
    if marker is not None and operand.dtype.char == "e":
        marker = float(numpy.float16(marker))  # as the cells have it
    factor, shift = (_choose(told, operand, own) for told, own in zip((scale, offset), operand.scaling))
    if factor == 0:
        raise ArgumentError(f"the scale of {operand.name} is 0")
    return operand._replace(nodata=marker if marker == marker else None, scaling=(factor or 1, shift or 0))


@functools.lru_cache(maxsize=64)
def _all_overridden(fields: tuple[Any, ...], nodata: _Told, scale: _Told, offset: _Told) -> tuple[Operand, ...]:
    declared = {own[0]: Operand(*own) for own in fields}
    if not declared:
        raise ArgumentError("there is no array among the inputs, to give the result its shape")
    for option, told in {"nodata": nodata, "scale": scale, "offset": offset}.items():
        for name, _ in told if isinstance(told, tuple) else ():
            if name not in declared:
                raise ArgumentError(f"{option}= names {name!r}, and the arrays are {', '.join(declared)}")
    numeric = [operand.dtype for operand in declared.values() if operand.dtype.kind in "iuf"]
    if numeric and not isinstance(nodata, tuple) and not any(can_hold(dtype, nodata) for dtype in numeric):
        cell_type(readable_dtype(numeric[0]), nodata)  # it raises the reason
    return tuple(_overridden(operand, nodata, scale, offset) for operand in declared.values())


def operands(arrays: Mapping[str, Any], nodata: ForInputs, scale: ForInputs, offset: ForInputs) -> tuple[Operand, ...]:
    return _all_overridden(tuple([_declared(name, array, arrays) for name, array in arrays.items()]),
                           _told("nodata", nodata), _told("scale", scale), _told("offset", offset))
