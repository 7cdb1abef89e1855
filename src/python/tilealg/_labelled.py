"""Layers from and to xarray's DataArrays, with the CRS and NoData where rioxarray keeps them."""
from __future__ import annotations

from typing import Any

import numpy

from ._c import Array
from ._dataarrays import band_labels, crs_text, declared_scaling, grid_mapping, stored_nodata
from ._errors import ArgumentError
from ._job import Step
from ._native import lib
from ._reading import Description
from ._sources import array_step

_AXES = ("y", "x"), ("lat", "lon"), ("latitude", "longitude")


def _edge_and_size(data: Any, axis: str, stated: float | None) -> tuple[float, float]:
    centres = numpy.asarray(data[axis], float)
    size = (centres[-1] - centres[0]) / (len(centres) - 1) if len(centres) > 1 else stated
    # Coordinates in float32 are often some way off.
    if not size or abs(centres - centres[0] - size * numpy.arange(len(centres))).max() > abs(size) / 50:
        raise ArgumentError(f"the coordinates of {axis} are not evenly spaced, or too few to tell the size of a cell")
    size = stated if stated and abs(stated / size - 1) < 1e-9 else size
    return centres[0] - size / 2, size


def labelled_step(data: Any, **given: Any) -> Step:
    """`given` is as for array_step(), and beats what the DataArray says."""
    if data.ndim < 2:
        raise ArgumentError(f"a layer needs rows and columns, and this DataArray has the dimensions {data.dims}")
    y, x = next((pair for pair in _AXES if set(pair) <= set(data.dims)), data.dims[-2:])
    time = [dim for dim in data.dims if dim in data.coords and data[dim].dtype.kind == "M"][:1]
    data = data.transpose(*time, ..., y, x)
    place = data.coords[grid_mapping(data)].attrs if grid_mapping(data) else {}
    stated = [float(number) for number in place.get("GeoTransform", "").split()] or [0.0] * 6
    found: dict[str, Any] = {"nodata": stored_nodata(data), "scaling": declared_scaling(data)}
    if given.get("like") is None:
        found["crs"] = crs_text(data) or None
        found["transform"] = stated
        if x in data.coords and y in data.coords and given.get("transform") is None:
            (left, width), (top, height) = _edge_and_size(data, x, stated[1]), _edge_and_size(data, y, stated[5])
            found["transform"] = left, width, 0, top, 0, height
    if time:
        found["times"] = data[time[0]].values
    if data.ndim - len(time) == 3:
        found["names"] = [name or None for name in band_labels(data, data.dims[-3])] or None
    elif data.ndim - len(time) == 2 and isinstance(data.name, str):
        found["names"] = [data.name]
    return array_step(numpy.asarray(data), **{**found, **{key: it for key, it in given.items() if it is not None}})


def labelled(cells: Array, about: Description, period: int | None) -> Any:
    import xarray

    t = about.transform
    coords: dict[str, Any] = {}
    if t and t[2] == t[4] == 0:
        coords["y"] = t[3] + (numpy.arange(about.rows) + 0.5) * t[5]
        coords["x"] = t[0] + (numpy.arange(about.cols) + 0.5) * t[1]
    dims = ["y", "x"]
    if len(about.bands) > 1:
        dims.insert(0, "band")
        is_named = None not in about.bands and len(set(about.bands)) == len(about.bands)
        coords["band"] = list(about.bands) if is_named else numpy.arange(1, len(about.bands) + 1)
    if period == lib.TA_PERIOD_MONTH_OF_YEAR:
        dims.insert(0, "month")
        coords["month"] = about.times.astype("M8[M]").astype(int) + 1
    elif period is not None:
        dims.insert(0, "scene" if numpy.isnat(about.times).any() else "time")
        coords[dims[0]] = about.times.astype("M8[ns]") if dims[0] == "time" else numpy.arange(1, len(cells) + 1)
    place = {"crs_wkt": about.wkt, "spatial_ref": about.wkt} if about.wkt else {}
    if t:
        place["GeoTransform"] = " ".join(map(repr, t))
    if place:
        coords["spatial_ref"] = (), 0, place
    result = xarray.DataArray(cells, coords, dims, name=about.bands[0] if len(about.bands) == 1 else None,
                              attrs={"units": about.unit} if about.unit else {})
    result.encoding.update({"grid_mapping": "spatial_ref"} if place else {}, _FillValue=numpy.nan)
    return result
