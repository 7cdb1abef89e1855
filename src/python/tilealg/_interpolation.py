"""From samples at points to a map, to estimates at other points, and to their errors."""
from __future__ import annotations

import functools
from typing import Any, Mapping, Sequence

import numpy

from ._c import Array, cell_type, new, options, text
from ._errors import ArgumentError, MismatchError, notify
from ._features import Features, Placed, doubles, features_of, find_column, number_column
from ._flow import positive
from ._grids import Grid
from ._job import Job, Step, Storing, Words, above_zero, choice, numbers_of, perform, words
from ._layer import Layer
from ._native import ffi, lib
from ._recipes import recorded
from ._sources import step_of
from ._tables import sampled, table_of_points
from ._tiles import wrap


def _method(name: str) -> int:
    known = {text(lib.ta_estimator_method_name(value)): value
             for value in sorted(ffi.typeof("ta_estimator_method").elements)}
    if str(name).lower() not in known:
        raise ArgumentError(f"method: {name!r} is not one of {', '.join(known)}")
    return int(known[name.lower()])


def _variogram(given: str | Sequence[Any] | None) -> list[Any]:
    parts: list[Any] = given.replace(":", ",").split(",") if isinstance(given, str) else list(given or [None])
    model, *numbers = parts
    return [choice("variogram", model, "ta_variogram_model", "TA_VARIOGRAM_"),
            *numbers_of("variogram", numbers or None, 3, 3)]


def _numbers(pointer: Any, count: int) -> Array:
    return numpy.frombuffer(ffi.buffer(pointer, count * ffi.sizeof("double"))).copy() if count else numpy.empty(0)


def _coordinates(job: Job, points: Placed) -> Array:
    info = lib.ta_features_get_info(points.pointer)
    if points.xy is not None:
        return points.xy
    # C tells where a file's points are only as it samples a layer, so this is one cell under them all.
    box = info.bounds
    grid = options("ta_grid", cols=1, rows=1, crs=info.crs, transform=[
        box.x_min, box.x_max - box.x_min + 1e-6, 0, box.y_max, 0, box.y_min - box.y_max - 1e-6])
    under = lib.ta_layer_from_tile(job.pointer, job.keep(wrap([numpy.zeros((1, 1))], [cell_type(float)])), grid)
    features, xy, _ = sampled(job, job.ok(under), points, tells=False)
    if len(features) != info.count:
        raise ArgumentError("each sample must be one point, and some of these have several")
    return xy


class _Model:
    """What interpolate() was given. A covariate with no raster is only in the tables."""

    def __init__(self, samples: Features, value: str, covariates: Mapping[str, Step | None], grid: Grid,
                 fitting: dict[str, Any]) -> None:
        self.samples, self.value, self.covariates, self.grid, self.fitting = samples, value, covariates, grid, fitting

    def layers(self, job: Job) -> dict[str, Any]:
        layers = {name: job.layer(step) for name, step in self.covariates.items() if step}
        for name, layer in layers.items():
            if lib.ta_layer_band_count(layer) > 1:
                raise ArgumentError(f"{name} has {lib.ta_layer_band_count(layer)} bands, and a covariate is one")
        return layers

    def points(self, job: Job, features: Features, crs: Any = None) -> tuple[Any, Placed, Array]:
        """The ta_points with their covariates, in `crs` or else the map's; and the features as they were given."""
        placed = features._place(job, lib.TA_GEOMETRY_POINTS, None)
        layers, wanted = self.layers(job), self.grid.options(job)
        xy = _coordinates(job, placed)
        grids = [*map(lib.ta_layer_grid, layers.values()), *([wanted.like] if wanted.like else [])]
        usual = grids[0].crs if grids else wanted.crs
        place = {"count": len(xy), "x": doubles(xy[:, 0]), "y": doubles(xy[:, 1]),
                 "crs": lib.ta_features_get_info(placed.pointer).crs or usual or crs}
        columns = []
        for name in self.covariates:
            if name not in layers or find_column(placed.columns, name) is not None:
                columns.append(doubles(number_column(placed.columns, name)))
                continue
            inside = ffi.new("bool[]", len(xy) + 1)
            columns.append(job.ok(lib.ta_layer_sample(layers[name], options("ta_points", **place), inside)))
            if not any(inside):
                raise MismatchError(f"all the points are outside {name}. Are their axes swapped, or in another CRS? "
                                    "features() takes x, y and crs")
        given = job.keep(options("ta_points", covariate_count=len(columns), covariates=new("double *[]", columns),
                                 **place))
        on_map = crs or (wanted.like.crs if wanted.like else wanted.crs or usual)
        return job.ok(lib.ta_points_transform(job.pointer, given, on_map)), placed, xy

    def fit(self, job: Job) -> tuple[Any, Any, Placed, Array]:
        """The ta_estimator, and then what points() gives for the samples."""
        points, placed, xy = self.points(job, self.samples)
        values = number_column(placed.columns, self.value)
        if self.fitting["log"] and (values <= 0).any():
            raise ArgumentError(f"{self.value} has {numpy.nanmin(values)}, which has no logarithm")
        estimator = job.ok(lib.ta_estimator_fit(job.pointer, points, doubles(values),
                                                options("ta_estimator_options", **self.fitting)))
        dropped = len(values) - lib.ta_estimator_get_info(estimator).sample_count
        if dropped:
            job.hear(notify, f"dropped {dropped} samples that lack a value, a place or a covariate")
        return estimator, points, placed, xy

    def build(self, job: Job, storing: Storing) -> Any:
        lacking = [name for name, step in self.covariates.items() if not step]
        if lacking:
            raise ArgumentError(f"a map needs a raster of each covariate, and {lacking[0]} has none")
        return lib.ta_layer_interpolate(self.fit(job)[0], list(self.layers(job).values()) or ffi.NULL,
                                        self.grid.options(job), *storing.resolve())


class Interpolation(Layer):
    """The map, with a band "estimate" and perhaps one "variance". Each use fits the samples again."""

    def __init__(self, model: _Model) -> None:
        super().__init__(Step(model.build, stores=True))
        self._model = model

    def at(self, points: Any, **running: Any) -> Any:
        """A DataFrame of the points, with the estimate at each, and any variance."""
        def work(job: Job) -> Any:
            estimator, samples, _, _ = self._model.fit(job)
            targets, placed, xy = self._model.points(job, features_of(points), samples.crs)
            names = ["estimate", "variance"][:1 + self._model.fitting["variance"]]
            found = _numbers(job.ok(lib.ta_estimator_at_points(estimator, targets)), len(xy) * len(names))
            return table_of_points(placed, numpy.arange(len(xy)), xy, list(zip(names, found.reshape(len(names), -1))))

        return perform(work, **running)

    def validate(self, **running: Any) -> Any:
        """
        A DataFrame of the samples, each estimated without itself or its block. Its `attrs` have the rmse, mae and bias,
        and the k and any variogram that were used.
        """
        def work(job: Job) -> Any:
            estimator, _, placed, xy = self._model.fit(job)
            scores, info = job.ok(lib.ta_estimator_validate(estimator)), lib.ta_estimator_get_info(estimator)
            observed, estimated = map(functools.partial(_numbers, count=len(xy)), (scores.observed, scores.estimated))
            table = table_of_points(placed, numpy.arange(len(xy)), xy, [
                ("observed_ln" if self._model.fitting["log"] else "observed", observed), ("estimate", estimated),
                ("residual", observed - estimated)])
            table.attrs.update(rmse=scores.rmse, mae=scores.mae, bias=scores.bias,
                               k="all" if info.k == lib.TA_ALL_SAMPLES else info.k)
            fitted = info.variogram
            if fitted.range:
                table.attrs["variogram"] = (text(lib.ta_variogram_model_name(fitted.model)), fitted.nugget,
                                            fitted.partial_sill, fitted.range)
            return table

        return perform(work, **running)


@recorded
def interpolate(samples: Any, value: str, method: str, *, classes: Words = None, k: int | str | None = None,
                log: bool = False, power: float | None = None, variogram: str | Sequence[Any] | None = None,
                smoothness: float | None = None, variance: bool = False, blocks: float | None = None,
                **more: Any) -> Interpolation:
    """
    Estimates the column `value` of the samples everywhere. `more` has the options of a grid, and each covariate as
    NAME=RASTER, or as NAME=None if only tables have it. `classes` names those whose numbers are codes.
    """
    grid = Grid.taken_from(more)
    unknown = set(words(classes)) - set(more)
    if unknown or value in more:
        raise ArgumentError(f"{min(unknown)} is among the classes, but is no covariate" if unknown else
                            f"{value} is the value, so it cannot be a covariate too")
    fitting = {"method": _method(method), "k": lib.TA_ALL_SAMPLES if isinstance(k, str) and k == "all" else
               positive("k", k),  # type: ignore[arg-type]
               "log": log, "power": above_zero("power", power), "variogram": _variogram(variogram),
               "variance": bool(variance), "block_size": above_zero("blocks", blocks),
               "smoothness": above_zero("smoothness", smoothness),
               "is_class": new("bool[]", [name in words(classes) for name in more] + [False])}
    kriges = method.lower() in ("kriging", "ked")
    if (power is not None and method.lower() != "idw") or (not kriges and (variance or variogram is not None)):
        raise ArgumentError("power goes with the method idw, and variogram and variance with kriging or ked")
    covariates = {name: None if raster is None else step_of(raster) for name, raster in more.items()}
    return Interpolation(_Model(features_of(samples), value, covariates, grid, fitting))
