"""The steps that make a layer from another."""
from __future__ import annotations

import operator
from typing import Any, Sequence

import numpy

from ._c import encode, options
from ._errors import ArgumentError, call
from ._features import Features, doubles
from ._grids import Grid
from ._job import EXACT, SCENES, Job, Step, Storing, above_zero, choice, numbers_of
from ._native import ffi, lib


def bands(step: Step, wanted: Sequence[int | str]) -> Step:
    def build(job: Job, storing: Storing) -> Any:
        layer = job.layer(step)
        found = [job.ok(lib.ta_layer_find_band(layer, encode(str(band)))) for band in wanted]
        return lib.ta_layer_select_bands(layer, found, len(found))

    return Step(build, period=step.period, grid=step.grid)


def renamed(step: Step, names: Sequence[str]) -> Step:
    return Step(lambda job, storing: job.renamed(job.ok(step.build(job, storing)), names), stores=step.stores,
                period=step.period, grid=step.grid)


def converted(step: Step, wanted: Storing) -> Step:
    wanted.resolve()

    def build(job: Job, storing: Storing) -> Any:
        if storing.is_chosen():
            return job.copied(job.stored(step, wanted), storing)
        return job.stored(step, wanted._replace(counts=storing.counts))

    return Step(build, stores=True, period=step.period, grid=step.grid)


def regridded(step: Step, grid: Grid) -> Step:
    def build(job: Job, storing: Storing) -> Any:
        layer, wanted = job.layer(step), grid.options(job)
        if storing.counts is not None or storing.is_chosen():
            return job.copied(layer, storing, wanted)
        layer = lib.ta_layer_regrid_with(layer, lib.ta_layers_grid([layer], 1, wanted), wanted)
        layer = job.ok(lib.ta_layer_clip(layer, wanted.clip, ffi.NULL) if wanted.clip else layer)
        # Blended cells come in float64, which only a later step has any use for.
        is_blended = lib.ta_layer_band(layer, 0).type.storage == lib.TA_FLOAT64
        return job.copied(layer, storing) if is_blended and storing is not EXACT else layer

    return Step(build, stores=True, period=step.period, grid=grid)


def focal(step: Step, operation: str, radius: float | None, shape: str | None, inner_radius: float | None,
          angles: Sequence[float] | None, fill_nodata: bool, sigma: float | None, kernel: Any, normalize: bool) -> Step:
    op = choice("the operation", operation, "ta_focal_op", "TA_FOCAL_")
    form = choice("shape", shape, "ta_focal_shape", "TA_SHAPE_")
    if (form == lib.TA_SHAPE_ANNULUS and inner_radius is None) or (form == lib.TA_SHAPE_WEDGE and angles is None):
        raise ArgumentError("an annulus needs inner_radius, and a wedge needs angles")
    start, end = numbers_of("angles", angles, 2, 2)
    weights = {}
    if kernel is not None:
        matrix = numpy.array(kernel, float, ndmin=2)
        if matrix.ndim != 2:
            raise ArgumentError(f"a kernel has rows and columns, and this one is {matrix.shape}")
        weights = {"kernel": doubles(matrix.ravel()), "kernel_rows": len(matrix), "kernel_cols": matrix.shape[1]}
    window = options("ta_focal_options", shape=form, radius=above_zero("radius", radius), inner_radius=inner_radius,
                     start_angle=start, end_angle=end, fill_nodata=fill_nodata, sigma=sigma, normalize=normalize,
                     **weights)

    def build(job: Job, storing: Storing) -> Any:
        layer = job.layer(step)
        usual = lib.ta_focal_default_type(layer, op, window, False)
        # A type that an earlier step took only to round nothing is not one to keep.
        keeps_type = not storing.is_chosen() and not (step.stores and usual.storage == lib.TA_FLOAT64)
        return lib.ta_layer_focal(layer, op, window, *storing.resolve(usual if keeps_type else None))

    return Step(build, stores=True, period=step.period, grid=step.grid)


def terrain(step: Step, operation: str, z_factor: float, percent: bool, azimuth: float | None, altitude: float | None,
            on_map: bool) -> Step:
    op = choice("the operation", operation, "ta_terrain_op", "TA_TERRAIN_")
    if z_factor == 0:
        raise ArgumentError("z_factor cannot be 0")
    wanted = options("ta_terrain_options", z_factor=z_factor, percent=percent, has_azimuth=azimuth is not None,
                     azimuth=azimuth, has_altitude=altitude is not None, altitude=altitude, on_map=on_map)
    return Step(lambda job, storing: lib.ta_layer_terrain(job.layer(step), op, wanted,
                                                          *storing.resolve(lib.ta_terrain_default_type(op, 0))),
                stores=True, period=step.period, grid=step.grid)


def burnt(polygons: Features, like: Step, field: str | None, nodata_outside: bool) -> Step:
    def build(job: Job, storing: Storing) -> Any:
        placed = polygons._place(job, lib.TA_GEOMETRY_POLYGONS, burnt=field)
        return lib.ta_layer_burn(job.pointer, placed.pointer, job.grid(like),
                                 options("ta_burn_options", field=field, nodata_outside=nodata_outside))

    return Step(build)


def regular(step: Step, first: tuple[int, int, int], every: str, gaps: str | None, max_gap: int | None,
            smooth: str | None) -> Step:
    wanted = options("ta_regular_options", first=first, gaps=choice("gaps", gaps, "ta_gap_filling", "TA_GAPS_"),
                     max_gap=operator.index(above_zero("max_gap", max_gap)))  # type: ignore[arg-type]
    call(lib.ta_regular_parse_step, encode(str(every)), wanted)
    if smooth is not None:
        call(lib.ta_regular_parse_smoothing, encode(smooth), wanted)
    return Step(lambda job, storing: lib.ta_layer_regular_dates(job.layer(step), wanted, *storing.resolve()),
                stores=True, period=SCENES, grid=step.grid)


def phenology(step: Step, threshold: float | None) -> Step:
    wanted = options("ta_phenology_options", threshold=above_zero("threshold", threshold))
    return Step(lambda job, storing: lib.ta_layer_phenology(job.layer(step), wanted, *storing.resolve()), stores=True,
                grid=step.grid)
