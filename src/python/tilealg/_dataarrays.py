"""xarray's DataArrays as inputs: what their attributes declare, and their labels for the result."""
from __future__ import annotations

import functools
import sys
from typing import Any, Hashable, Sequence

import numpy

from ._arrays import band_axis
from ._blocks import Transform
from ._c import Marker, encode, text
from ._errors import MismatchError, call
from ._flow import Flow
from ._kernels import Kernel
from ._native import ffi, lib
from ._tiles import can_hold

_RASTER_AXES = {"y": 1, "lat": 1, "latitude": 1, "x": 2, "lon": 2, "longitude": 2}
_NODATA_KEYS = "_FillValue", "missing_value", "fill_value", "nodata", "nodatavals"  # in rioxarray's order
_PLACE_KEYS = "crs", "transform", "AREA_OR_POINT"
_NO_BANDS = object()


def is_labelled(array: object) -> bool:
    return hasattr(type(array), "coords") and isinstance(array, getattr(sys.modules.get("xarray"), "DataArray", ()))


def _number(value: Any) -> Any:
    return numpy.ravel(value)[0].item()


def declared_nodata(array: Any) -> Marker:
    values = (array.attrs[key] for key in _NODATA_KEYS if key in array.attrs)
    return next((_number(value) for value in values if numpy.ravel(value).dtype.kind in "iuf"), None)


def stored_nodata(array: Any) -> Marker:
    """The declared value, if a cell can equal it. Attributes outlast a change of type."""
    nodata = declared_nodata(array)
    return nodata if nodata == nodata and can_hold(array.dtype, nodata) else None


def declared_scaling(array: Any) -> tuple[float, float]:
    """Once xarray has applied these, they are no longer among the attributes."""
    return _number(array.attrs.get("scale_factor", 1)), _number(array.attrs.get("add_offset", 0))


def declare_result(array: Any, nodata: Marker) -> None:
    """Replaces what the attributes say of stored values, now that they are a result's."""
    for key in *_NODATA_KEYS, "scale_factor", "add_offset":
        array.attrs.pop(key, None)
    if nodata is not None:
        array.attrs["_FillValue"] = array.dtype.type(nodata)


def _raster_last(dims: Sequence[Hashable]) -> list[Hashable]:
    return sorted(dims, key=lambda dim: _RASTER_AXES.get(str(dim).lower(), 0))


def _band_dim(array: Any, everyone: Sequence[Any]) -> Hashable:
    """The one before rows and columns, unless it is further out in another array, as time may be."""
    dim = _raster_last(array.dims)[-3] if array.ndim > 2 else _NO_BANDS
    return _NO_BANDS if any(dim in _raster_last(other.dims)[:-3] for other in everyone) else dim


def band_labels(array: Any, dim: Hashable) -> tuple[str, ...]:
    """A name for each band, or none."""
    labels = array[dim].values.tolist()
    if all(isinstance(label, str) for label in labels):
        return tuple(labels)
    # rioxarray has a file's names here, and they keep their order when its numbered bands are rearranged.
    names = array.attrs.get("long_name")
    if not isinstance(names, (list, tuple)):
        return ()
    if dim in array.coords and all(type(label) is int and 1 <= label <= len(names) for label in labels):
        return tuple(str(names[label - 1] or "") for label in labels)
    return tuple(str(name or "") for name in names) if len(names) == len(labels) else ()


def bands_of(array: Any, everyone: Sequence[Any]) -> tuple[int, tuple[str, ...]]:
    """Their count, or 0, and their names if they have any."""
    dim = _band_dim(array, everyone)
    return (0, ()) if dim is _NO_BANDS else (array.sizes[dim], band_labels(array, dim))


def grid_mapping(array: Any) -> Any:
    name = array.encoding.get("grid_mapping", array.attrs.get("grid_mapping", "spatial_ref"))
    return name if name in array.coords else None


def crs_text(array: Any) -> str:
    attrs = array.coords[grid_mapping(array)].attrs if grid_mapping(array) else {}
    return str(attrs.get("crs_wkt") or attrs.get("spatial_ref") or array.attrs.get("crs") or "")


@functools.lru_cache(maxsize=64)
def _check_same_crs(*texts: str) -> None:
    with Flow() as flow:
        parsed = ffi.new("ta_crs *[]", len(texts))
        for place, crs in enumerate(texts):
            call(lib.ta_crs_parse, flow.pointer, encode(crs), parsed + place)
            if not lib.ta_crs_equal(parsed[0], parsed[place]):
                raise MismatchError(f"the arrays are in different CRSs: {text(lib.ta_crs_name(parsed[0]))} and "
                                    f"{text(lib.ta_crs_name(parsed[place]))}")


class Labels:
    """Lines the inputs up by their dimensions' names, and labels the result like them."""

    def __init__(self, kernel: Kernel, given: Sequence[Any]) -> None:
        self._kernel = kernel
        self._everyone = list(filter(is_labelled, given))
        self._labelled = [given[place] for place in kernel.used if is_labelled(given[place])]
        cells = [array if self._band_dim(array) is _NO_BANDS else array.isel({self._band_dim(array): 0}, drop=True)
                 for array in self._labelled]
        try:
            sys.modules["xarray"].align(*cells, join="exact", copy=False)
        except ValueError as failure:
            raise MismatchError(f"the arrays are not on the same coordinates: {failure}") from None
        if len(crss := dict.fromkeys(filter(None, map(crs_text, self._labelled)))) > 1:
            _check_same_crs(*crss)
        self._coords = functools.reduce(lambda so_far, array: so_far.merge(array.coords).coords, cells[1:],
                                        cells[0].coords)
        self._dims = list(dict.fromkeys(dim for array in sorted(cells, key=lambda array: -int(array.ndim))
                                        for dim in array.dims))
        if kernel.reach or not kernel.is_bandwise:
            self._dims = _raster_last(self._dims)

    def _band_dim(self, array: Any) -> Hashable:
        return _NO_BANDS if self._kernel.is_bandwise else _band_dim(array, self._everyone)

    def _with_bands(self, dim: Hashable) -> list[Hashable]:
        axis = band_axis(len(self._dims))
        return [*self._dims[:axis], dim, *self._dims[axis:]]

    def unlabelled(self, array: Any) -> Any:
        """The numpy or Dask array of an input, with its axes in the result's order."""
        if not is_labelled(array):
            return array
        has_bands = not self._kernel.is_bandwise and len(self._dims) >= 2
        dims = self._with_bands(self._band_dim(array)) if has_bands else self._dims
        return array.transpose(*(dim for dim in dims if dim in array.dims)).data[
            (*(slice(None) if dim in array.dims else None for dim in dims), ...)]

    def _edge_and_step(self, dim: Hashable) -> tuple[float, float]:
        centres = self._coords[dim].values if dim in self._coords else numpy.empty(0)
        if centres.size > 1 and centres.dtype.kind in "iuf":
            even, step = numpy.linspace(float(centres[0]), float(centres[-1]), centres.size, retstep=True)
            if numpy.abs(centres - even).max() < abs(step) / 100:
                return float(even[0] - step / 2), float(step)
        raise MismatchError(f"the formula uses coordinates, and those of {dim!r} are not evenly spaced numbers: "
                            f"give them as an input, as in {dim}=array.{dim}")

    def transform(self) -> Transform:
        """From the coordinates of the cells' centres."""
        if len(self._dims) < 2:
            raise MismatchError("the formula uses coordinates, and the arrays have no rows and columns")
        (top, down), (left, across) = map(self._edge_and_step, self._dims[-2:])
        return left, across, 0, top, 0, down

    def result_dims(self) -> list[Hashable]:
        return self._with_bands(self._new_dim()) if self._kernel.adds_axis else self._dims

    def _new_dim(self) -> str:
        return "result" if "band" in self._dims else "band"

    def label(self, values: Any, nodata: Marker) -> Any:
        names, coords = self._kernel.band_names, self._coords.to_dataset()
        if self._kernel.adds_axis:
            coords = coords.assign_coords({self._new_dim(): list(names)})
        attrs = {key: array.attrs[key] for array in self._labelled for key in _PLACE_KEYS if key in array.attrs}
        result = sys.modules["xarray"].DataArray(values, coords.coords, self.result_dims(), attrs=attrs)
        result.name = names[0] if len(names) == 1 and names[0].isidentifier() else None
        declare_result(result, nodata)
        if mapping := next(filter(None, map(grid_mapping, self._labelled)), None):
            result.encoding["grid_mapping"] = mapping
        return result
