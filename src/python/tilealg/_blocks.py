"""Running a kernel over arrays of one shape: at once, or block by block on a flow's threads."""
from __future__ import annotations

import functools
import math
import operator
from typing import Any, Callable, NamedTuple, Optional, Sequence

import numpy

from ._c import STORAGES, Array, Marker, cell_type, marker_of, options, result_type
from ._errors import ArgumentError, call
from ._flow import Flow
from ._kernels import Formula, Kernel, Operand
from ._native import ffi, lib
from ._tiles import WRITABLE, is_wrappable, readable_dtype, stored, with_mask, wrap, wrappable

Transform = Optional[Sequence[float]]

CELLS_AT_ONCE = 1 << 20  # so few are done before threads could start, or anyone could press Ctrl-C
SMALL_BLOCK = 1 << 18  # a copy of it stays in the cache
LARGE_BLOCK = 1 << 23

_OPTIONS_SIZE = ffi.sizeof("ta_kernel_options")


class Storing(NamedTuple):
    """How results are stored."""

    dtype: numpy.dtype[Any]
    nodata: Marker
    fill: float | None

    @property
    def ctype(self) -> Any:
        return _ctype(self)

    def kernel_options(self, counts: Any, into: Any = ffi.NULL) -> Any:
        made = ffi.new("ta_kernel_options *", {"size": _OPTIONS_SIZE, "into": into, "counts": counts})
        if self.fill is not None:
            made.has_fill, made.fill = True, self.fill
        return made


@functools.lru_cache(maxsize=64)
def _ctype(storing: Storing) -> Any:
    if storing.fill is None:
        return result_type(storing.dtype, storing.nodata)
    if storing.nodata is not None:
        raise ArgumentError("fill= makes NoData an ordinary value, and out_nodata= keeps it apart: give one of them")
    return cell_type(storing.dtype)


class Band(NamedTuple):
    cells: Array
    mask: Optional[Array]

    def view(self, how: Callable[[Array], Array]) -> Band:
        return Band(how(self.cells), None if self.mask is None else how(self.mask))


def _plane(array: Array) -> Array:
    """In two dimensions. It is a copy only where the strides demand."""
    return array if array.ndim == 2 else array.reshape(-1, array.shape[-1] if array.ndim else 1)


def _tile(operand: Operand, bands: Sequence[Band]) -> Any:
    planes, types = [], []
    for cells, mask in bands:
        if mask is None:
            plane = wrappable(_plane(cells))
            ctype = cell_type(plane.dtype, operand.nodata)
        else:
            plane, ctype = with_mask(_plane(cells), _plane(mask), operand.nodata)
        planes.append(plane)
        types.append(ctype)
    return wrap(planes, types, False, operand.scaling)


def _place_for(cells: Array, dtype: numpy.dtype[Any]) -> tuple[Array, bool]:
    """Where C is to write those cells, and whether that is their own memory."""
    plane = _plane(cells)
    if plane.dtype == dtype and is_wrappable(plane) and (plane is cells or numpy.may_share_memory(plane, cells)):
        return plane, True
    return numpy.empty(plane.shape, dtype), False


def _deliver(result: Band, values: Array, ctype: Any, in_place: bool = False) -> None:
    values = values.reshape(result.cells.shape)
    if not in_place:
        numpy.copyto(result.cells, values, casting="unsafe")
    if result.mask is not None:
        marker = marker_of(ctype)
        if marker is None or math.isnan(marker):
            numpy.not_equal(values, values, out=result.mask)
        else:
            numpy.equal(values, values.dtype.type(marker), out=result.mask)


class Work(NamedTuple):
    """A kernel and all its cells. Every band has the same shape."""

    kernel: Kernel
    inputs: Sequence[Sequence[Band]]  # for each operand
    results: Sequence[Band]
    storing: Storing
    counts: Any

    def view(self, how: Callable[[Array], Array]) -> Work:
        return self._replace(inputs=[[band.view(how) for band in bands] for bands in self.inputs],
                             results=[band.view(how) for band in self.results])

    def part(self, index: tuple[Any, ...]) -> Work:
        return self.view(operator.itemgetter(index))

    def run_at_once(self) -> None:
        ctype = self.storing.ctype
        places = [_place_for(result.cells, self.storing.dtype) for result in self.results]
        into = wrap([plane for plane, _ in places], [ctype] * len(places), True)
        tiles = list(map(_tile, self.kernel.operands, self.inputs))
        self.kernel.run(tiles, ctype, self.storing.kernel_options(self.counts, into))
        for result, (plane, in_place) in zip(self.results, places):
            if not in_place or result.mask is not None:
                _deliver(result, plane, ctype, in_place)


def are_plain(kernel: Kernel, arrays: Sequence[Array], out: Array) -> bool:
    """Whether the arrays are small, of one shape and in C's order, so that each is a tile as it stands."""
    shape = out.shape
    if kernel.reach or not kernel.is_bandwise or not 0 < out.size <= CELLS_AT_ONCE:
        return False
    for array in *arrays, out:
        if type(array) is not numpy.ndarray or array.shape != shape or array.dtype not in STORAGES:
            return False
        flags = array.flags
        if not (flags.c_contiguous and flags.aligned):
            return False
    return True


def run_plain(kernel: Kernel, arrays: Sequence[Array], out: Array, storing: Storing, counts: Any) -> None:
    """What a Work would do where are_plain(), in a third of the time, which matters in a loop over small arrays."""
    count, ctype = len(arrays), storing.ctype
    tiles = ffi.new("ta_tile *[]", count + 1)
    try:
        for place, (array, operand) in enumerate(zip(arrays, kernel.operands)):
            memory = cell_type(array.dtype, operand.nodata), ffi.from_buffer(array), 0, 0, operand.scaling
            call(lib.ta_tile_wrap, out.size, 1, [memory], 1, ffi.NULL, tiles + place)
        call(lib.ta_tile_wrap, out.size, 1, [(ctype, ffi.from_buffer(out))], 1, WRITABLE, tiles + count)
        kernel.run(tiles[0:count], ctype, storing.kernel_options(counts, tiles[count]))
    finally:
        for tile in tiles:
            lib.ta_tile_release(tile)


def _in_memory_order(work: Work) -> Work:
    """With the axes so turned that rows run along memory."""
    strides = work.results[0].cells.strides
    order = sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))
    return work.view(lambda array: array.transpose(order))


def _block_size(work: Work, threads: int) -> int:
    bands = [band for bands in (*work.inputs, work.results) for band in bands]
    if not all(band.mask is None and is_wrappable(band.cells) for band in bands):
        return SMALL_BLOCK
    # Each block takes the GIL several times, so they are few, but enough to share out.
    return max(SMALL_BLOCK, min(work.results[0].cells.size // (4 * threads), LARGE_BLOCK // len(work.results)))


def _cut(shape: tuple[int, ...], size: int) -> tuple[int, Callable[[int], tuple[Any, ...]]]:
    """The number of blocks of at most `size` cells, and a function that gives the index of each."""
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1:]) <= size)
    step = size // math.prod(shape[axis + 1:])
    counts = *shape[:axis], -(-shape[axis] // step)

    def index(block: int) -> tuple[Any, ...]:
        *outer, place = numpy.unravel_index(block, counts)
        return *outer, slice(place * step, (place + 1) * step)

    return math.prod(counts), index


def _callback(struct: str, field: str, function: Callable[..., int]) -> Any:
    return ffi.callback(dict(ffi.typeof(struct).fields)[field].type, function, error=lib.TA_ERR_CALLBACK)


_read = _callback("ta_source", "read", lambda task, partition, user, err: int(ffi.from_handle(user)(partition)))
_write = _callback("ta_sink", "write", lambda record, user, err: int(ffi.from_handle(user)(record)))


def _run_in_parts(flow: Flow, work: Work, count: int, index: Callable[[int], tuple[Any, ...]]) -> None:
    user = ffi.new_handle(functools.partial(flow.guard, lambda part: work.part(index(part)).run_at_once()))
    parts = lib.ta_read(flow.pointer, options("ta_source", partitions=count, read=_read), flow.keep(user))
    lib.ta_write(parts, options("ta_sink", write=_write), ffi.NULL)  # it gets no record
    flow.run()


def _layer(flow: Flow, operand: Operand, bands: Sequence[Band], transform: Transform) -> Any:
    rows, cols = _plane(bands[0].cells).shape
    grid = options("ta_grid", cols=cols, rows=rows, transform=transform)
    layer = lib.ta_layer_from_tile(flow.pointer, flow.keep(_tile(operand, bands)), grid)
    for position, band in enumerate(bands):
        if layer and band.mask is not None:
            info = ffi.new("ta_band_info *", lib.ta_layer_band(layer, position)[0])
            info.file_storage = STORAGES[readable_dtype(operand.dtype)]
            layer = lib.ta_layer_with_band(layer, position, info)
    return layer


def _run_as_layers(flow: Flow, work: Work, transform: Transform) -> None:
    """For a raster whose cells need their neighbours or their place, which layers see to."""
    formula, ctype = work.kernel, work.storing.ctype
    assert isinstance(formula, Formula)
    layers = [_layer(flow, operand, bands, transform) for operand, bands in zip(formula.operands, work.inputs)]
    layer = lib.ta_layer_calc(formula.expr, formula.spread(layers), ffi.NULL, ctype,
                              work.storing.kernel_options(work.counts))
    side = lib.ta_layer_tile_size(layer)
    results = [result.view(numpy.atleast_2d) for result in work.results]

    def paste(record: Any) -> None:
        key, tile = lib.ta_record_tile_key(record), ffi.cast("ta_tile *", record.value.data)
        window = slice(key.row * side, (key.row + 1) * side), slice(key.col * side, (key.col + 1) * side)
        for band, result in enumerate(results):
            _deliver(result.view(lambda array: array[window]), stored(tile, band), ctype)

    user = ffi.new_handle(functools.partial(flow.guard, paste))
    lib.ta_write(lib.ta_layer_tiles(layer), options("ta_sink", write=_write), flow.keep(user))
    flow.run()


def run(work: Work, transform: Transform, **running: Any) -> None:
    """`running` has the keywords of a Flow."""
    cells, reach = work.results[0].cells, work.kernel.reach
    shape, raster_cells = cells.shape, math.prod(cells.shape[-2:])
    is_placed = transform is not None
    if cells.size <= CELLS_AT_ONCE and (reach == 0 or cells.ndim <= 2) and not is_placed and not running["progress"]:
        work.run_at_once()
    elif reach == 0:
        work = _in_memory_order(work.view(numpy.atleast_1d))
        with Flow(**running) as flow:
            size = _block_size(work, lib.ta_flow_threads(flow.pointer))
            _run_in_parts(flow, work, *_cut(work.results[0].cells.shape, size))
    elif raster_cells <= CELLS_AT_ONCE and not is_placed:
        with Flow(**running) as flow:
            _run_in_parts(flow, work, math.prod(shape[:-2]), lambda part: (*numpy.unravel_index(part, shape[:-2]), ...))
    else:
        for index in numpy.ndindex(shape[:-2]):
            with Flow(**running) as flow:
                _run_as_layers(flow, work.part((*index, ...)), transform)
