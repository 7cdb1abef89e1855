"""Users' own functions as steps: Python's over whole tiles, and compiled ones over cells."""
from __future__ import annotations

import weakref
from typing import Any, Callable, Sequence

import numpy

from ._c import Array, new, options, result_type
from ._errors import ArgumentError, MismatchError, call
from ._job import EXACT, Job, Step, Storing, grid_of, period_of, words
from ._kernels import Combiner, Operand
from ._native import ffi, lib
from ._tiles import stored, unmasked, wrap

_DOUBLES = Operand("a band", numpy.dtype(float), None, (1, 0), 0, ())  # as a combiner sees any


def _map(job: Job, layer: Any, work: Callable[[Any, Any], None], bands: list[Any]) -> Any:
    """`work` takes a tile, and where to put its result."""
    running = weakref.proxy(job)  # the job keeps the callback
    callback = job.keep(ffi.callback("ta_layer_map_fn *",
                                     lambda tile, place, user, out, err: running.guard(work, tile, out)))
    return lib.ta_layer_map_bands(layer, callback, ffi.NULL, new("ta_band_info *[]", bands), len(bands))


def _by_rows(function: Callable[[Array], Any], cells: Array, count: int) -> Array:
    valid = ~numpy.isnan(cells).any(axis=0)
    result = numpy.full((count, *valid.shape), numpy.nan)
    if valid.any():
        table = numpy.moveaxis(cells, 0, -1)[valid]
        found = numpy.ma.filled(numpy.ma.asarray(function(table), float), numpy.nan)  # type: ignore[no-untyped-call]
        if found.shape != (len(table), count) and (count > 1 or found.shape != (len(table),)):
            raise MismatchError(f"the function gave {found.shape} for {len(table)} rows, and bands is {count}")
        result[:, valid] = found.T
    return result


def mapped(step: Step, function: Callable[[Array], Any], bands: int | Sequence[str], dtype: Any,
           as_table: bool) -> Step:
    names: list[Any] = [None] * bands if isinstance(bands, (int, numpy.integer)) else words(bands)
    if not names or not callable(function):
        raise ArgumentError("map takes a function, which gives at least one band")
    ctype = result_type(dtype)

    def work(tile: Any, out: Any) -> None:
        cells = numpy.stack([stored(tile, band) for band in range(lib.ta_tile_band_count(tile))])
        shape = len(names), *cells.shape[1:]
        result = numpy.asanyarray(
            _by_rows(function, cells, len(names)) if as_table else function(cells if len(cells) > 1 else cells[0]))
        if result.shape != shape and (len(names) > 1 or result.shape != shape[1:]):
            raise MismatchError(f"the function gave {result.shape} for {shape[1:]} cells, and bands is {len(names)}")
        values, given = unmasked(result.reshape(shape))
        call(lib.ta_convert, wrap(list(values), [given] * len(names)), ctype, ffi.NULL, out)

    return Step(lambda job, _: _map(job, job.floats(step), work,
                                    [options("ta_band_info", type=ctype, name=name) for name in names]),
                period=step.period, grid=step.grid)


def combined(steps: Sequence[Step], function: Any) -> Step:
    """`function` is compiled, and takes the layers' bands in turn. Python only starts it for each tile."""
    def build(job: Job, storing: Storing) -> Any:
        layers = [job.layer(step) for step in steps]
        grid = job.ok(lib.ta_layers_grid(layers, len(layers), ffi.NULL))
        stack = job.ok(lib.ta_layer_stack([lib.ta_layer_regrid_with(layer, grid, ffi.NULL) for layer in layers],
                                          len(layers)))
        combiner = Combiner(function, (_DOUBLES,) * lib.ta_layer_band_count(stack))
        is_written = storing.is_chosen() or storing.counts is not None
        ctype = result_type((EXACT if storing.is_chosen() else storing).floats)

        def work(tile: Any, out: Any) -> None:
            combiner.run_on_stack(tile, ctype, ffi.NULL, out)

        result = job.ok(_map(job, stack, work, [options("ta_band_info", type=ctype)]))
        return job.copied(result, storing) if is_written else result

    return Step(build, stores=True, period=period_of(steps), grid=grid_of(steps))
