"""Layers to GeoTIFF files."""
from __future__ import annotations

import os
from typing import Any, Mapping

from ._c import encode, new, options, text
from ._errors import ArgumentError, notify, warn
from ._flow import positive
from ._job import SCENES, Job, Path, Step, Storing, choice, name_of, perform, run, shown
from ._native import ffi, lib
from ._reading import forget_views
from ._recipes import Recipe
from ._series import Composite


def format_of(compress: str | None, cog: bool, overviews: str | None, sparse: bool, overwrite: bool) -> dict[str, Any]:
    """The fields of ta_geotiff_write_options."""
    codec, _, level = (compress or "deflate").partition(":")
    if level and not (level.isdigit() and int(level) > 0):
        raise ArgumentError(f"compress takes a codec and perhaps a level, as in zstd:9, not {compress!r}")
    if overviews is not None and not cog:
        raise ArgumentError("overviews goes with cog")
    return {"codec": choice("compress", codec, "ta_codec", "TA_CODEC_"), "level": int(level or 0), "cog": cog,
            "overview_method": choice("overviews", overviews, "ta_overview_method", "TA_OVERVIEW_"),
            "sparse": sparse, "keep_existing": not overwrite}


def parts_of(side: int | None, recipe: Recipe, is_vouched_for: bool, overwrite: bool) -> dict[str, Any] | None:
    """The fields of ta_parts_options, or None for a plain file."""
    if side is None:
        if is_vouched_for:
            raise ArgumentError("job goes with parts")
        return None
    if not (recipe.is_whole or is_vouched_for):
        raise ArgumentError("a later run cannot tell whether the layer's arrays, functions or other objects have "
                            "changed: with parts, give a text as job, and change it when they do")
    return {"side": positive("parts", side), "job": recipe.digest, "overwrite": overwrite}


def _dates(layer: Any, period: int) -> list[str]:
    dates = [lib.ta_layer_date(layer, scene) for scene in range(lib.ta_layer_scene_count(layer))]
    if not all(date.year for date in dates):
        raise ArgumentError("{date} in the name needs scenes that have dates")
    return [name_of(lib.ta_period_name(period or lib.TA_PERIOD_DAY, date)) for date in dates]


def write(step: Step, path: Path, storing: Storing, form: dict[str, Any], parts: dict[str, Any] | None,
          metadata: Mapping[str, Any] | None, **running: Any) -> list[str]:
    pattern = os.path.expanduser(path)
    if "://" in pattern and parts is None:
        raise ArgumentError("the output must be a local file, not a URL; only parts can go to s3://")
    if "{band}" in pattern or ("{date}" in pattern and step.period is None):
        raise ArgumentError("a name may have {date} if the layer has many scenes; for one band there is band()")
    if step.period and "{date}" not in pattern:
        pattern = "_{date}".join(os.path.splitext(pattern))
    if parts is None and os.path.splitext(pattern)[1].lower() not in ("", ".tif", ".tiff"):
        notify(f"{pattern} will be a GeoTIFF, whatever its name")
    counts = ffi.new("ta_counts *")
    storing = storing._replace(counts=counts)

    def wanted(date: str | None) -> Any:
        items = {**({text(lib.TA_DATE_ITEM): date} if date else {}), **(metadata or {})}
        return options("ta_geotiff_write_options", metadata_count=len(items), **form,
                       metadata=new("ta_metadata_item[]", [[name, str(value)] for name, value in items.items()]))

    def add(layer: Any, name: str, date: str | None) -> Any:
        if parts is None:
            return lib.ta_geotiff_write(layer, encode(name), wanted(date))
        return lib.ta_parts_write(layer, encode(name), options("ta_parts_options", format=wanted(date), **parts))

    def add_whole(job: Job) -> Any:
        if parts and isinstance(step, Composite) and (planned := step.planned(job, storing)):
            return lib.ta_parts_write_plan(*planned, ffi.NULL, encode(pattern),
                                           job.keep(options("ta_parts_options", format=wanted(None), **parts)))
        layer = job.stored(step, storing)
        whole = lib.ta_layer_scenes_as_bands(layer) if lib.ta_layer_scene_count(layer) > 1 else layer
        date = lib.ta_result_date(whole, list(job.dates), len(job.dates))
        return add(whole, pattern, name_of(lib.ta_date_text(date)) if date.year else None)

    def add_scenes(job: Job) -> tuple[list[str], list[Any]]:
        layer = job.stored(step, storing)
        paths = [pattern.replace("{date}", date) for date in _dates(layer, step.period or SCENES)]
        if len(set(paths)) < len(paths):
            raise ArgumentError("some scenes share a date, and so would share a file: reduce them per day first")
        if not (step.period or parts):
            lib.ta_geotiff_write_scenes(layer, new("char *[]", paths), wanted(None))
            return paths, []
        # Periods share no work, so each has a pass and the memory to itself.
        return paths, [add(lib.ta_layer_select_scenes(layer, [scene], 1), name,
                           None if step.period == lib.TA_PERIOD_MONTH_OF_YEAR else date)
                       for scene, (name, date) in enumerate(zip(paths, _dates(layer, SCENES)))]

    def work(job: Job) -> tuple[list[str], list[tuple[int, int]]]:
        if parts and step.grid:
            job.lattices[step.grid] = job.ok(lib.ta_parts_lattice(job.pointer, encode(pattern), encode(parts["job"])))
        paths, reports = add_scenes(job) if "{date}" in pattern else ([pattern], [add_whole(job)])
        run(job)
        return paths, [(report.written, report.kept) for report in reports if report]

    paths: list[str]
    paths, tallies = perform(work, **running)
    forget_views()
    for name, (written, kept) in zip(paths, tallies):
        notify(f"parts of {shown(name)}: {written} written, {kept} kept")
    if counts.nodata and not counts.valid and not any(kept for _, kept in tallies):
        warn(f"no cell is valid in {shown(paths[0])}: check the inputs' NoData, any mask, and that the grid "
             "covers them")
    return paths
