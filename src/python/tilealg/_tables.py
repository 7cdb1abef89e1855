"""A layer by zones, and at points, as pandas' tables."""
from __future__ import annotations

from typing import Any

import numpy

from ._c import Array, encode, new, options, text
from ._dataarrays import is_labelled
from ._errors import ArgumentError, notify
from ._features import Placed, features_of, find_column, need_column
from ._grids import resampling_of
from ._job import Job, Step, Words, band_names, choice, is_path, perform, run, words
from ._native import ffi, lib
from ._reading import times_of
from ._series import SeriesStep
from ._sources import Source, step_of


def _series_labels(job: Job, series: Any) -> dict[str, Array]:
    found = job.ok(lib.ta_series_labels(series))
    if not found.heading:
        return {}
    heading, scenes = text(found.heading), range(found.count)
    dtype = "M8[ns]" if heading == "date" else "O"
    labels = {heading: numpy.array([text(found.labels[at]) for at in scenes], dtype)}
    if found.times:
        labels["time"] = numpy.array([text(found.times[at]) for at in scenes], object)
    return labels


def _layer_labels(layer: Any, period: int | None) -> dict[str, Array]:
    times = times_of(layer)
    if period is None:
        return {}
    if period == lib.TA_PERIOD_MONTH_OF_YEAR:
        return {"month": times.astype("M8[M]").astype(int) + 1}
    if numpy.isnat(times).any():
        return {"scene": numpy.arange(1, len(times) + 1)}
    days = times.astype("M8[D]")
    labels = {"date": days.astype("M8[ns]")}
    if len(set(days.tolist())) < len(days):
        labels["time"] = numpy.array([str(time)[-len("06:00:00"):] for time in times], object)
    return labels


def _taken(column: Any, rows: Array) -> Any:
    import pandas

    is_whole = isinstance(column, list) and None in column and all(type(cell) in (int, type(None)) for cell in column)
    return pandas.Series(column, dtype="Int64" if is_whole else None if len(column) else object).array.take(rows)


def _zonal_rows(table: Any) -> Array:
    """The labels of a ta_zonal_table's rows, in its own memory."""
    names = "zone", "scene", "band", "class_value"
    layout = numpy.dtype({"names": names, "formats": ["i8", "i4", "i4", "f8"], "itemsize": ffi.sizeof("ta_zonal_row"),
                          "offsets": [ffi.offsetof("ta_zonal_row", name) for name in names]})
    return numpy.frombuffer(ffi.buffer(table.rows, table.count * layout.itemsize) if table.count else b"", layout)


def _are_polygons(job: Job, zones: Any) -> bool:
    if is_path(zones):
        return bool(lib.ta_source_is_polygons(job.pointer, encode(Source(zones))))
    return not (zones is None or hasattr(zones, "_step") or isinstance(zones, numpy.ndarray) or is_labelled(zones))


def _ids(polygons: Placed, id: str | None) -> Any:
    """What names each zone, unless that is its place."""
    if polygons.index is not None and (not id or (id == polygons.index.name and id not in polygons.columns)):
        return polygons.index.to_flat_index()
    return need_column(polygons.columns, id) if id else None


def zonal(step: Step, zones: Any, stats: Words, id: str | None, keep: Words, cells: str | None, weights: Any,
          classes: bool, area_unit: str | None, **running: Any) -> Any:
    import pandas

    names, kept = words(stats), words(keep)
    by_area = isinstance(weights, str) and weights == "area"
    rule = choice("cells", cells, "ta_cell_rule", "TA_CELLS_")

    def work(job: Job) -> Any:
        wanted = options("ta_zonal_options", by_class=classes, cells=rule or lib.TA_CELLS_EXACT, weigh_by_area=by_area,
                         weights=None if by_area or weights is None else job.layer(step_of(weights, step)))
        columns = job.ok(lib.ta_zonal_columns_new(job.pointer, new("char *[]", names), len(names),
                                                  encode(area_unit) if area_unit else ffi.NULL, wanted))
        request = options("ta_zonal_request", columns=columns, options=wanted)
        polygons, area = None, ffi.NULL
        if _are_polygons(job, zones):
            polygons = features_of(zones)._place(job, lib.TA_GEOMETRY_POLYGONS, [*kept, *([id] if id else [])])
            request.polygons, area = polygons.pointer, lib.ta_features_bounding_grid(job.pointer, polygons.pointer)
        elif id or kept or cells:
            raise ArgumentError("id, keep and cells go with polygons as zones")
        elif zones is not None:
            request.raster = job.layer(step_of(zones, step))
            area = lib.ta_layer_grid(request.raster)
        fields = {name: need_column(polygons.columns, name) for name in kept if polygons}
        ids = polygons and _ids(polygons, id)
        if isinstance(step, SeriesStep):
            series, request.grid = step.compile(job, area=area, keep_grids=polygons is not None)
            table, labels = lib.ta_series_tabulate(series, request), _series_labels(job, series)
        else:
            table, labels = lib.ta_layer_tabulate(job.layer(step), request), _layer_labels(job.layer(step), step.period)
        run(job)

        rows = _zonal_rows(table)
        zone = rows["zone"].copy()
        if request.raster and lib.ta_layer_band(request.raster, 0).type.storage == lib.TA_UINT64:
            zone = zone.view(numpy.uint64)
        values = numpy.empty((table.count, columns.count))
        lib.ta_zonal_columns_read(columns, table, 0, table.count, ffi.from_buffer("double[]", values))
        bands = [name or str(number) for number, name in enumerate(band_names(table.layers[0]), 1)]
        own = {**{heading: scenes[rows["scene"]] for heading, scenes in labels.items()},
               "band": numpy.array(bands, object)[rows["band"]],
               **({"class": rows["class_value"].copy()} if classes else {}),
               **{text(columns.names[at]): values[:, at] for at in range(columns.count)}}
        return pandas.DataFrame({
            **({} if zones is None else {"zone": zone if ids is None else _taken(ids, zone)}),
            **{f"zone_{name}" if name in (*own, "zone") else name: _taken(fields[name], zone) for name in kept}, **own})

    return perform(work, **running)


def sampled(job: Job, layer: Any, points: Placed, resampling: int = 0,
            tells: bool = True) -> tuple[Array, Array, Array]:
    """Runs the job for each point's feature, its x and y, and its values by scene and band."""
    count = lib.ta_layer_scene_count(layer) * lib.ta_layer_band_count(layer)
    places: list[tuple[int, float, float, bool]] = []
    values = bytearray()

    def take(sample: Any) -> None:
        places.append((sample.feature, sample.x, sample.y, sample.inside))
        values.extend(ffi.buffer(sample.values, count * ffi.sizeof("double")))

    callback = ffi.callback("ta_sample_fn *", lambda sample, user, err: job.guard(take, sample))
    if job.ok(lib.ta_features_get_info(points.pointer)).count:
        lib.ta_layer_sample_features(layer, points.pointer, resampling, callback, ffi.NULL)
        run(job)
    found = numpy.array(places, float).reshape(-1, 4)
    if tells and not found[:, 3].all():
        job.hear(notify, f"no values for {(found[:, 3] == 0).sum()} points outside the raster, or with no coordinates")
    return found[:, 0].astype(int), found[:, 1:3], numpy.frombuffer(values).reshape(len(found), count)


def table_of_points(points: Placed, features: Array, xy: Array, columns: list[tuple[str, Array]]) -> Any:
    """A row for each of `features`: its own columns, which keep their names, and then the new ones."""
    import pandas

    table = {name: _taken(column, features) for name, column in points.columns.items()}
    for name, column in ([] if points.is_table else [("x", xy[:, 0]), ("y", xy[:, 1])]) + columns:
        unique, number = name, 1
        while find_column(table, unique) is not None:
            number += 1
            unique = f"{name}_{number}"
        table[unique] = column
    return pandas.DataFrame(table, None if points.index is None else points.index.take(features))


def sample(step: Step, at: Any, resample: str | None, **running: Any) -> Any:
    resampling = resampling_of(resample)

    def work(job: Job) -> Any:
        points = features_of(at)._place(job, lib.TA_GEOMETRY_POINTS, None)
        if isinstance(step, SeriesStep):
            series = step.compile(job, area=lib.ta_features_bounding_grid(job.pointer, points.pointer))[0]
            layer, labels = lib.ta_series_table_layer(series), _series_labels(job, series)
        else:
            layer, labels = job.layer(step), _layer_labels(job.layer(step), step.period)
        features, xy, values = sampled(job, layer, points, resampling)
        scenes, names = lib.ta_layer_scene_count(layer), band_names(layer)
        values = values.reshape(-1, len(names))
        return table_of_points(points, features.repeat(scenes), xy.repeat(scenes, axis=0), [
            *((heading, numpy.tile(column, len(features))) for heading, column in labels.items()),
            *((name or ("value" if len(names) == 1 else f"band_{band + 1}"), values[:, band])
              for band, name in enumerate(names))])

    return perform(work, **running)
