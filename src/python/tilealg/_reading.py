"""A layer's description and its cells: small windows through a reader, and the rest by a run on every core."""
from __future__ import annotations

import collections
import operator
import weakref
from typing import Any, NamedTuple, Optional

import numpy

from ._c import DTYPES, Array, options, text
from ._errors import ArgumentError, call
from ._flow import Flow
from ._job import Job, Step, band_names, name_of, perform, run
from ._native import ffi, lib
from ._tiles import own, stored

_LARGEST_READ = 1024 * 1024  # cells that one thread reads; more are worth a run
_MOST_VIEWS = 4  # each holds open files and a cache


class Description(NamedTuple):
    rows: int
    cols: int
    transform: Optional[tuple[float, ...]]
    crs: Optional[str]
    wkt: Optional[str]
    grid_text: str
    bands: tuple[Optional[str], ...]
    unit: Optional[str]
    dtype: numpy.dtype[Any]
    times: Array  # of each scene, or NaT


def times_of(layer: Any) -> Array:
    days = numpy.array([lib.ta_layer_days(layer, scene) for scene in range(lib.ta_layer_scene_count(layer))])
    return numpy.where(numpy.isnan(days), numpy.datetime64("NaT", "s"),
                       numpy.rint(numpy.nan_to_num(days) * 86400).astype("int64").astype("M8[s]"))


def describe(layer: Any, with_crs: bool = True) -> Description:
    """Of a ta_layer from Job.floats(). A CRS as text takes milliseconds."""
    grid, wkt, code = lib.ta_layer_grid(layer), ffi.new("char **"), ffi.new("char **")
    if grid.crs and with_crs:
        call(lib.ta_crs_wkt, grid.crs, wkt)
        call(lib.ta_crs_authority_code, grid.crs, code)
    bands = [lib.ta_layer_band(layer, band) for band in range(lib.ta_layer_band_count(layer))]
    units = {text(band.unit) for band in bands}
    return Description(grid.rows, grid.cols, tuple(grid.transform) if lib.ta_grid_has_transform(grid) else None,
                       text(code[0] or wkt[0]) or None, text(wkt[0]) or None, name_of(lib.ta_grid_describe(grid)),
                       tuple(band_names(layer)), units.pop() or None if len(units) == 1 else None,
                       DTYPES[bands[0].type.storage], times_of(layer))


def _ints(values: range) -> tuple[list[int], int]:
    return list(values), len(values)


def _part(wanted: range, start: int, length: int) -> tuple[slice, slice]:
    """Where the wanted positions within a stretch go in the result, and where they are in the stretch."""
    first = max(0, -((wanted.start - start) // wanted.step))
    end = max(first, min(len(wanted), -((wanted.start - start - length) // wanted.step)))
    return slice(first, end), slice(wanted.start + first * wanted.step - start, length, wanted.step)


def _place(tile: Any, col: int, row: int, rows: range, cols: range, out: Array) -> None:
    """Copies the wanted cells of a tile whose corner is at `col` and `row`."""
    to_rows, from_rows = _part(rows, row, lib.ta_tile_rows(tile))
    to_cols, from_cols = _part(cols, col, lib.ta_tile_cols(tile))
    if to_rows.start < to_rows.stop and to_cols.start < to_cols.stop:
        for band, cells in enumerate(out):
            cells[to_rows, to_cols] = stored(tile, band)[from_rows, from_cols][:to_rows.stop - to_rows.start,
                                                                               :to_cols.stop - to_cols.start]


def _window(rows: range, cols: range) -> tuple[int, int, int, int]:
    return cols[0], rows[0], cols[-1] - cols[0] + 1, rows[-1] - rows[0] + 1


def gather(job: Job, layer: Any, wanted: list[range] | None = None) -> Array:
    """Runs a layer from Job.floats(), for its scenes, bands, rows and columns: all, or these in rising order."""
    grid = lib.ta_layer_grid(layer)
    whole = [range(count) for count in
             (lib.ta_layer_scene_count(layer), lib.ta_layer_band_count(layer), grid.rows, grid.cols)]
    scenes, bands, rows, cols = wanted or whole
    out = numpy.empty([len(scenes), len(bands), len(rows), len(cols)], DTYPES[lib.ta_layer_band(layer, 0).type.storage])
    window = _window(rows, cols)
    layer = layer if scenes == whole[0] else lib.ta_layer_select_scenes(layer, *_ints(scenes))
    layer = layer if bands == whole[1] else lib.ta_layer_select_bands(layer, *_ints(bands))
    layer = layer if [rows, cols] == whole[2:] else lib.ta_layer_crop(layer, window)
    side = job.ok(lib.ta_layer_tile_size(layer))
    missing = numpy.ones((len(scenes), -(-window[3] // side), -(-window[2] // side)), bool)

    def take(record: Any) -> None:
        key, scene = lib.ta_record_tile_key(record), max(0, lib.ta_record_scene(record))
        _place(ffi.cast("ta_tile *", record.value.data), window[0] + key.col * side, window[1] + key.row * side, rows,
               cols, out[scene])
        missing[scene, key.row, key.col] = False

    write = ffi.callback(dict(ffi.typeof("ta_sink").fields)["write"].type, lambda record, *_: job.guard(take, record))
    lib.ta_write(lib.ta_layer_tiles(layer), options("ta_sink", write=write), ffi.NULL)
    run(job)
    for scene, row, col in numpy.argwhere(missing).tolist():
        out[scene, :, _part(rows, window[1] + row * side, side)[0],
            _part(cols, window[0] + col * side, side)[0]] = numpy.nan
    return out


class _View:
    """A built layer with a reader, which keeps decoded blocks from one slice to the next."""

    def __init__(self, step: Step) -> None:
        self.job = job = Job()
        self.layer = job.wait(job.floats, step)
        job.forget_steps()
        out = ffi.new("ta_reader **")
        call(lib.ta_reader_new, job.pointer, ffi.NULL, out)
        job.reader = out[0]

    def read(self, scene: int, bands: range, rows: range, cols: range, dtype: numpy.dtype[Any]) -> Array:
        tile = ffi.new("ta_tile **")
        try:
            with Flow(self.job) as scope:
                layer = lib.ta_layer_borrow(scope.pointer, self.layer)
                if len(bands) < lib.ta_layer_band_count(layer):
                    layer = lib.ta_layer_select_bands(layer, *_ints(bands))
                scope.check()
                scope.call(lib.ta_reader_read, self.job.reader, layer, _window(rows, cols),
                           options("ta_read_options", scene=scene), tile)
        finally:
            cells = own(tile[0])
            self.job.check()  # a callback's own exception is there
        out = numpy.empty((1, len(bands), len(rows), len(cols)), dtype)
        _place(cells, cols[0], rows[0], rows, cols, out[0])
        return out


_views: collections.OrderedDict[weakref.ref[Step], _View] = collections.OrderedDict()


def forget_views() -> None:
    """For when files may have changed."""
    _views.clear()


def _read_window(step: Step, wanted: list[range], dtype: numpy.dtype[Any]) -> Array:
    # A view is out of the table while it is in use, so that one that fails is gone, and threads share none.
    key = weakref.ref(step, lambda gone: _views.pop(gone, None))
    view = _views.pop(key, None)
    if view is None or view.job.inherited:
        view = _View(step)
    cells = view.read(wanted[0][0], wanted[1], wanted[2], wanted[3], dtype)
    _views[key] = view
    for oldest in list(_views)[:-_MOST_VIEWS]:
        _views.pop(oldest, None)
    return cells


def _positions(index: Any, length: int) -> range:
    if isinstance(index, slice):
        return range(length)[index]
    if isinstance(index, (bool, numpy.bool_)) or not hasattr(index, "__index__") or numpy.ndim(index):
        raise TypeError("a layer takes whole numbers and slices, as an array does, or the name of a band; "
                        "to keep some of its cells there is where()")
    position = operator.index(index)
    if not -length <= position < length:
        raise IndexError(f"index {position} is out of bounds for an axis of size {length}")
    return range(position % length, position % length + 1)


def read_slice(step: Step, about: Description, key: Any) -> Any:
    """What that key would give of the whole array."""
    lengths = [len(about.times), len(about.bands), about.rows, about.cols]
    axes = [axis for axis, is_there in enumerate([step.period is not None, lengths[1] > 1, True, True]) if is_there]
    given = list(key) if isinstance(key, tuple) else [key]
    gap = next((at for at, index in enumerate(given) if index is Ellipsis), len(given))
    del given[gap:gap + 1]
    if len(given) > len(axes):
        raise IndexError(f"too many indices: the layer has {len(axes)} dimensions")
    given[gap:gap] = [slice(None)] * (len(axes) - len(given))
    indices = [dict(zip(axes, given)).get(axis, 0) for axis in range(4)]
    positions = [_positions(index, length) for index, length in zip(indices, lengths)]
    wanted = [axis if axis.step > 0 else axis[::-1] for axis in positions]
    if not all(wanted):
        cells = numpy.empty([len(axis) for axis in wanted], about.dtype)
    elif len(wanted[0]) == 1 and numpy.prod(_window(wanted[2], wanted[3])[2:]) <= _LARGEST_READ:
        cells = _read_window(step, wanted, about.dtype)
    else:
        cells = perform(lambda job: gather(job, job.floats(step), wanted))
    arranged: Any = tuple(slice(None, None, 1 if axis.step > 0 else -1) if isinstance(index, slice) else 0
                          for index, axis in zip(indices, positions))
    return cells[arranged]


def read_whole(step: Step, dtype: Any = None, with_crs: bool = False, **running: Any) -> tuple[Array, Description]:
    if dtype is not None and numpy.dtype(dtype) not in (numpy.float32, numpy.float64):
        raise ArgumentError(f"NoData is read as NaN, so dtype is float32 or float64, not {numpy.dtype(dtype)}")

    def work(job: Job) -> tuple[Array, Description]:
        layer = job.floats(step, dtype)
        cells = gather(job, layer)
        cells = cells if cells.shape[1] > 1 else cells[:, 0]
        return cells[0] if step.period is None else cells, describe(layer, with_crs)

    result: tuple[Array, Description] = perform(work, **running)
    return result
