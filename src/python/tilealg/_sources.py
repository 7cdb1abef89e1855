"""Files and arrays as steps."""
from __future__ import annotations

import os
import re
from typing import Any, Mapping, Sequence

import numpy

from ._c import Array, Marker, new, options
from ._dataarrays import is_labelled
from ._errors import ArgumentError, MismatchError
from ._job import SCENES, Job, Path, Step, Storing, date_of, is_path, numbers_of, scaling_of
from ._native import ffi, lib
from ._tiles import unmasked, wrap


class Source(os.PathLike[str]):
    """A path or URL as it was given, which messages and dates go by. It still holds if the program changes folder."""

    def __init__(self, source: Path) -> None:
        self._name, self._folder = os.path.expanduser(os.fsdecode(source)), os.getcwd()

    def __fspath__(self) -> str:
        if "://" in self._name or os.getcwd() == self._folder:
            return self._name
        return os.path.join(self._folder, self._name)


def named_source(name: str, source: Path) -> Source:
    """Of a keyword that is no option. A bare word there is more likely a mistake than a file."""
    path = Source(source)
    if not re.search(r"[.:*?[]", os.fspath(source)) and not os.path.exists(path):
        raise ArgumentError(f"{name}= is not an option, and as an input {os.fspath(source)} is no file")
    return path


def marker_text(nodata: Marker | str) -> str | None:
    return None if nodata is None else str(nodata.item() if isinstance(nodata, numpy.generic) else nodata)


def input_options(job: Job, *, raw: bool = False, nodata: Any = None, input_scale: Any = None,
                  input_crs: Any = None) -> Any:
    """The ta_input_options. Each correction is for all inputs, or is a dict by their names."""
    def by_name(given: Any) -> Any:
        return given.items() if isinstance(given, Mapping) else [] if given is None else [(None, given)]

    overrides = [*({"name": name, "nodata": marker_text(value)} for name, value in by_name(nodata)),
                 *({"name": name, "scaling": scaling_of("input_scale", value)} for name, value in by_name(input_scale)),
                 *({"name": name, "crs": job.crs(value)} for name, value in by_name(input_crs))]
    return options("ta_input_options", raw=raw, overrides=new("ta_input_override[]", overrides),
                   override_count=len(overrides))


def rescaling_of(scale: float | None = None, offset: float | None = None) -> dict[str, Any]:
    return {"has_scale": scale is not None, "scale": scale, "has_offset": offset is not None, "offset": offset}


def file_step(source: Path, *, nodata: Marker | str = None, scale: float | None = None, offset: float | None = None,
              raw: bool = False, crs: Any = None, quality: bool = False) -> Step:
    name = Source(source)
    rescaling = rescaling_of(scale, offset)

    def build(job: Job, storing: Storing) -> Any:
        inputs = lib.ta_inputs_new(job.pointer, options("ta_input_options", raw=raw))
        asset = options("ta_asset", source=name, nodata=marker_text(nodata), rescaling=rescaling, crs=job.crs(crs),
                        quality=quality)
        opened = lib.ta_inputs_at(inputs, job.ok(lib.ta_inputs_add(inputs, asset)))
        job.note_date(opened.date)
        return opened.layer

    return Step(build)


def _gdal_transform(transform: Any) -> list[float]:
    t = numbers_of("transform", transform.to_gdal() if hasattr(transform, "to_gdal") else transform, 6, 6)
    if not hasattr(transform, "to_gdal") and t[1] == t[3] == 0 and t[0] and t[4]:
        raise ArgumentError("transform has its numbers in the order of an Affine: give the Affine itself, or GDAL's "
                            "order, which is left, width, 0, top, 0, -height")
    return t


def array_step(array: Array, *, transform: Any = None, crs: Any = None, like: Step | None = None,
               nodata: Marker = None, scaling: Sequence[float] = (1, 0), names: Sequence[str] | None = None,
               times: Sequence[Any] | None = None) -> Step:
    """Rows and columns come last, after any scenes (if there are `times`) and any bands."""
    axes = array.ndim - (times is not None)
    if axes not in (2, 3) or 0 in array.shape or (times is not None and len(times) != len(array)):
        raise ArgumentError(f"a layer needs rows and columns, perhaps after bands, and this array is {array.shape}")
    if like and (transform is not None or crs is not None):
        raise ArgumentError("like gives the whole grid, so it goes with no transform or crs")
    place = _gdal_transform(transform)
    cells, ctype = unmasked(array, nodata)
    scenes = cells if times is not None else cells[None]
    scenes = scenes if axes == 3 else scenes[:, None]
    rows, cols = cells.shape[-2:]

    def scene_layer(job: Job, bands: Array, grid: Any) -> Any:
        tile = job.keep(wrap(list(bands), [ctype] * len(bands)))
        layer = job.ok(lib.ta_layer_from_tile(job.pointer, tile, grid))
        for band in range(len(bands) if tuple(scaling) != (1, 0) else 0):
            info = ffi.new("ta_band_info *", lib.ta_layer_band(layer, band)[0])
            info.scaling = list(scaling)
            layer = job.ok(lib.ta_layer_with_band(layer, band, info))
        return layer if names is None else job.renamed(layer, names)

    def dated(layer: Any, time: Any) -> Any:
        moment = numpy.datetime64(time, "s")
        seconds = (moment - moment.astype("M8[D]")) / numpy.timedelta64(1, "s")
        return lib.ta_layer_with_time(lib.ta_layer_with_date(layer, date_of("times", moment)), seconds)

    def build(job: Job, storing: Storing) -> Any:
        grid = job.grid(like) if like else options("ta_grid", cols=cols, rows=rows, transform=place, crs=job.crs(crs))
        if (grid.rows, grid.cols) != (rows, cols):
            raise MismatchError(f"the array has {rows} rows of {cols} cells, and the layer {grid.rows} of {grid.cols}")
        layers = [scene_layer(job, bands, grid) for bands in scenes]
        if times is None:
            return layers[0]
        return lib.ta_layer_union([dated(layer, time) for layer, time in zip(layers, times)], len(layers))

    return Step(build, period=None if times is None else SCENES)


def step_of(value: Any, like: Step | None = None) -> Step:
    """Of a layer, a path, a DataArray, or an array on the grid of `like`."""
    from ._labelled import labelled_step  # which builds on this module

    if isinstance(getattr(value, "_step", None), Step):
        step: Step = value._step
        return step
    if is_path(value):
        return file_step(value)
    if is_labelled(value):
        return labelled_step(value)
    if isinstance(value, numpy.ndarray):
        return array_step(value, like=like)
    if hasattr(value, "__geo_interface__"):
        raise TypeError("polygons are no raster until burn() puts them on a grid")
    raise TypeError(f"a raster is a layer, a path or an array, not {type(value).__name__}")
