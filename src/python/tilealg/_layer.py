"""Layers: rasters that compute nothing until their cells are asked for."""
from __future__ import annotations

import inspect
import math
from typing import TYPE_CHECKING, Any, Callable, Mapping, Sequence

import numpy

from . import _formula, _look, _mapping, _reading, _series, _steps, _tables, _writing
from ._c import Array, Marker
from ._dataarrays import is_labelled
from ._errors import Error
from ._features import features_of
from ._functions import FUNCTIONS, UFUNCS
from ._grids import Grid
from ._job import Path, Step, Storing, Words, perform, words
from ._labelled import labelled, labelled_step
from ._recipes import Recipe, recipe_of, recorded
from ._sources import array_step, file_step, step_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def _as_arrays(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return type(value)(map(_as_arrays, value))
    return value.read() if isinstance(value, Layer) else value


class Layer(numpy.lib.mixins.NDArrayOperatorsMixin):
    """
    A raster that never changes. Operators and numpy's functions give other layers, which become one formula.
    Its axes are any scenes, the bands if there are several, and then rows and columns.

    The methods that compute take `threads`, `memory` (bytes, or text such as "1G") and `progress`.
    """

    _is_tilealg_layer = True
    _recipe = Recipe()
    __array_priority__ = 100  # masked arrays and pandas then leave operators to it

    def __init__(self, step: Step) -> None:
        self._step = step
        self._description: _reading.Description | None = None

    def _about(self) -> _reading.Description:
        if self._description is None:
            self._description = perform(lambda job: _reading.describe(job.floats(self._step)))
        assert self._description
        return self._description

    # What it is. These read only headers.

    @property
    def shape(self) -> tuple[int, ...]:
        about = self._about()
        return (*[len(about.times)] * (self._step.period is not None), *[len(about.bands)] * (len(about.bands) > 1),
                about.rows, about.cols)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> numpy.dtype[Any]:
        """That of its arrays: float32, or float64 for a file whose values need it."""
        return self._about().dtype

    @property
    def bands(self) -> tuple[str | None, ...]:
        """The name of each band."""
        return self._about().bands

    @property
    def times(self) -> Array | None:
        """Those of its scenes, with NaT for no date. None for a layer that is a single scene."""
        return None if self._step.period is None else self._about().times.copy()

    @property
    def crs(self) -> str | None:
        """A code such as "EPSG:32631", or else WKT."""
        return self._about().crs

    @property
    def transform(self) -> tuple[float, ...] | None:
        """The six numbers of GDAL, in its order."""
        return self._about().transform

    @property
    def bounds(self) -> tuple[float, float, float, float] | None:
        """The least x and y, and the greatest."""
        about, t = self._about(), self.transform
        if t is None:
            return None
        x, y = ([t[at] + col * t[at + 1] + row * t[at + 2] for col in (0, about.cols) for row in (0, about.rows)]
                for at in (0, 3))
        return min(x), min(y), max(x), max(y)

    def __repr__(self) -> str:
        try:
            facts = _look.facts(self._about(), self._step.period)
        except Error as failure:
            facts = {"Error": str(failure)}
        return "\n".join([f"<tilealg.{type(self).__name__}>", *(f"{name + ':':8}{it}" for name, it in facts.items())])

    def _repr_html_(self) -> str:
        return _look.page(self._step, self._about())

    # Formulas

    @recorded
    def __array_ufunc__(self, ufunc: numpy.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if method != "__call__" and not any(isinstance(each, Layer) for each in keywords.get("out", ())):
            return getattr(ufunc, method)(*_as_arrays(inputs), **keywords)
        if keywords or ufunc.__name__ not in UFUNCS:
            raise TypeError(f"formulas have no {ufunc.__name__}({', '.join(f'{key}=...' for key in keywords)}): "
                            "use the layer's map(), or numpy.asarray() of it")
        return Layer(_formula.operation(UFUNCS[ufunc.__name__], *inputs))

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        """Those that formulas cannot express get the whole array."""
        if function.__name__ in ("shape", "ndim", "size") and len(arguments) + len(keywords) == 1:
            return getattr(self, function.__name__)
        lazy = FUNCTIONS.get(function.__name__) if function.__module__ == "numpy" else None
        if lazy:
            try:
                inspect.signature(lazy).bind(*arguments, **keywords)
            except TypeError:
                lazy = None
        step = lazy(*arguments, **keywords) if lazy else None
        if step:
            result = Layer(step)
            result._recipe = recipe_of(function.__name__, arguments, keywords)
            return result
        return function(*_as_arrays(arguments), **{name: _as_arrays(value) for name, value in keywords.items()})

    def _not_in_place(self, other: Any) -> Any:
        return NotImplemented  # so `a += b` names a new layer

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = __ipow__ = _not_in_place
    __iand__ = __ior__ = __ixor__ = __ilshift__ = __irshift__ = _not_in_place

    def __bool__(self) -> bool:
        raise TypeError("a layer is not true or false as a whole: write (a > 0) & (b > 0), or numpy.where()")

    def calc(self, formula: str, /, **arguments: Any) -> Layer:
        """tilealg.calc() with this layer as A."""
        return calc(formula, A=self, **arguments)

    @recorded
    def where(self, condition: Any, other: Any = numpy.nan) -> Layer:
        """Its cells where `condition` is true, and elsewhere NoData or `other`."""
        return Layer(_formula.operation("where({}, {}, {})", condition, self, other))

    @recorded
    def astype(self, dtype: DTypeLike, *, nodata: Marker | str = None, fill: float | None = None,
               pack: Any = None) -> Layer:
        """Stored so, as by write(). Integers are rounded, and never wrap."""
        return Layer(_steps.converted(self._step, Storing(dtype, nodata, fill, pack)))

    @recorded
    def band(self, *bands: int | str) -> Layer:
        """These bands, by their names or by their numbers from 1."""
        return Layer(_steps.bands(self._step, bands))

    @recorded
    def rename(self, *names: str) -> Layer:
        """With a new name for each band."""
        return Layer(_steps.renamed(self._step, names))

    # Other steps

    @recorded
    def regrid(self, like: Any = None, **grid: Any) -> Layer:
        """On another grid: `like`, `crs`, `resolution`, `bounds`, `bounds_crs`, `resample` or `from_overviews`."""
        return Layer(_steps.regridded(self._step, Grid(like=like, **grid)))

    def clip(self, polygons: Any) -> Layer:
        """Within their bounds, with NoData where a cell's centre is outside them."""
        return self.regrid(clip=polygons)

    @recorded
    def focal(self, operation: str, radius: float | None = None, *, shape: str | None = None,
              inner_radius: float | None = None, angles: Sequence[float] | None = None, fill_nodata: bool = False,
              sigma: float | None = None, kernel: Any = None, normalize: bool = False) -> Layer:
        """The sum, mean, min, max, stddev, median, mode, gaussian or convolve of the window round each cell."""
        return Layer(_steps.focal(self._step, operation, radius, shape, inner_radius, angles, fill_nodata, sigma,
                                  kernel, normalize))

    @recorded
    def terrain(self, operation: str, *, z_factor: float = 1, percent: bool = False, azimuth: float | None = None,
                altitude: float | None = None, on_map: bool = False) -> Layer:
        """The slope, aspect or hillshade of heights."""
        return Layer(_steps.terrain(self._step, operation, z_factor, percent, azimuth, altitude, on_map))

    @recorded
    def map(self, function: Callable[[Array], Any], *, bands: int | Sequence[str] = 1,
            dtype: DTypeLike = numpy.float32, as_table: bool = False) -> Layer:
        """
        `function` of each tile as an array, with NaN for NoData. It gives that many `bands`, or those of these names.
        With `as_table` it gets, and gives, a row for each cell that is valid in all bands, as a model's predict does.
        Several threads may call it at once, with tiles of any size.
        """
        return Layer(_mapping.mapped(self._step, function, bands, dtype, as_table))

    # Through time

    @recorded
    def reduce(self, how: Words = None, *, best: str | None = None, min_count: int | None = None,
               per: str | None = None, anomaly: str | None = None, baseline: Sequence[int] | None = None) -> Layer:
        """One scene from many, or one `per` period, with a band for each of `how`, such as "median,p90,count"."""
        return Layer(_series.reduced(self._step, how, best, min_count, per, anomaly, baseline))

    @recorded
    def series(self, every: str, *, gaps: str | None = None, max_gap: int | None = None,
               smooth: str | None = None) -> Layer:
        """Its values on regular dates, such as `every` "10d", with the gaps filled."""
        first = self._step.selection.first if isinstance(self._step, _series.SeriesStep) else (0, 0, 0)
        return Layer(_steps.regular(self._step, first, every, gaps, max_gap, smooth))

    @recorded
    def phenology(self, *, threshold: float | None = None) -> Layer:
        """Of a series: the season's start, end, peak_date, peak_value, amplitude and integral."""
        return Layer(_steps.phenology(self._step, threshold))

    # Results

    def read(self, dtype: DTypeLike = None, **running: Any) -> Array:
        """All its values, scaled, with NaN for NoData."""
        return _reading.read_whole(self._step, dtype, **running)[0]

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a layer's cells are computed, so there is no array without a copy")
        if dtype is None or numpy.dtype(dtype) == numpy.float32:
            return self.read(dtype)
        cells = self.read(numpy.float64)
        if numpy.dtype(dtype).kind in "biu" and numpy.isnan(cells).any():
            raise ValueError(f"{numpy.dtype(dtype)} cannot hold the layer's NoData: see numpy.nan_to_num()")
        return cells.astype(dtype, copy=False)

    def __getitem__(self, key: Any) -> Any:
        """Numbers and slices read only those cells of its array. A band's name gives that band, as a layer."""
        return self.band(key) if isinstance(key, str) else _reading.read_slice(self._step, self._about(), key)

    def to_xarray(self, dtype: DTypeLike = None, **running: Any) -> Any:
        """All its values as a DataArray, with their coordinates and CRS."""
        return labelled(*_reading.read_whole(self._step, dtype, True, **running), self._step.period)

    def write(self, path: Path, *, dtype: DTypeLike = None, nodata: Marker | str = None, fill: float | None = None,
              pack: Any = None, compress: str | None = None, cog: bool = False, overviews: str | None = None,
              sparse: bool = False, overwrite: bool = False, metadata: Mapping[str, Any] | None = None,
              parts: int | None = None, job: str | None = None, **running: Any) -> list[str]:
        """
        Writes a GeoTIFF, or with {date} in `path` one for each scene, and returns their names. With `parts` each is
        a VRT over COGs of that side, which the same call completes later. `job` then stands for any arrays,
        functions and other objects that the layer is made from: change it when they change.
        """
        form = _writing.format_of(compress, cog or parts is not None, overviews, sparse, overwrite)
        recipe = recipe_of(self, dtype, nodata, fill, pack, compress, overviews, sparse, job)
        split = _writing.parts_of(parts, recipe, job is not None, overwrite)
        return _writing.write(self._step, path, Storing(dtype, nodata, fill, pack), form, split, metadata, **running)

    def zonal(self, zones: Any = None, stats: Words = None, *, id: str | None = None, keep: Words = None,
              cells: str | None = None, weights: Any = None, classes: bool = False, area_unit: str | None = None,
              **running: Any) -> Any:
        """A DataFrame with a row for each zone, scene and band. Zones are polygons, or a raster of whole numbers."""
        return _tables.zonal(self._step, zones, stats, id, keep, cells, weights, classes, area_unit, **running)

    def sample(self, at: Any, *, resample: str | None = None, **running: Any) -> Any:
        """A DataFrame with a row for each point and scene: the point's own columns, and one for each band."""
        return _tables.sample(self._step, at, resample, **running)

    def render(self, *, size: int | None = None, ramp: str | Sequence[str] | None = None,
               palette: Mapping[float, str] | None = None, range: Sequence[float] | None = None,
               percentiles: Sequence[float] | None = None, center: float | None = None, gamma: float | None = None,
               full_resolution: bool = False, **running: Any) -> Any:
        """A picture of its first scene, as an image of Pillow."""
        return _look.render(self._step, size, ramp, palette, range, percentiles, center, gamma, full_resolution,
                            **running)


@recorded
def open(source: Path, *, nodata: Marker | str = None, scale: float | None = None, offset: float | None = None,
         raw: bool = False, crs: Any = None, quality: bool = False) -> Layer:
    """
    A file or URL, perhaps with :BAND or :VARIABLE, as a layer. The options replace what the file says; a `quality`
    band is never scaled or blended. It reads only the header.
    """
    step = file_step(source, nodata=nodata, scale=scale, offset=offset, raw=raw, crs=crs, quality=quality)
    perform(lambda job: bool(job.layer(step)))
    return Layer(step)


@recorded
def layer(array: Any, *, transform: Any = None, crs: Any = None, like: Any = None, nodata: Marker = None,
          names: Words = None, times: Sequence[Any] | None = None) -> Layer:
    """
    An array or a DataArray as a layer, with no copy where C can read it. It lies on the grid of `like`, or by an Affine
    or GDAL's six numbers. With `times`, its first axis is of scenes.
    """
    if isinstance(array, Layer):
        raise TypeError("it is a layer already; to put its cells on another grid as they are, give its read()")
    given: dict[str, Any] = {"transform": transform, "crs": crs, "like": None if like is None else step_of(like),
                             "nodata": nodata, "names": None if names is None else words(names), "times": times}
    return Layer(labelled_step(array, **given) if is_labelled(array) else array_step(numpy.asanyarray(array), **given))


@recorded
def stack(layers: Sequence[Any] | Mapping[str, Any]) -> Layer:
    """The bands of all the layers, from one read of what they share. A dict names them."""
    return Layer(_formula.stack_step(layers))


@recorded
def burn(polygons: Any, like: Any, *, field: str | None = None, nodata_outside: bool = False) -> Layer:
    """On the grid of `like`: 1, or their `field`, in the cells whose centres the polygons hold, and otherwise 0."""
    return Layer(_steps.burnt(features_of(polygons), step_of(like), field, nodata_outside))


@recorded
def combine(function: Any, rasters: Sequence[Any], dtype: DTypeLike, out_nodata: Marker, fill: float | None) -> Layer:
    """tilealg.combine(), where an input is a layer or a path."""
    like = next(step_of(raster) for raster in rasters if not isinstance(raster, numpy.ndarray))
    return _stored(_mapping.combined([step_of(raster, like) for raster in rasters], function),
                   Storing(dtype, out_nodata, fill))


def _stored(step: Step, storing: Storing) -> Layer:
    return Layer(_steps.converted(step, storing) if storing.is_chosen() else step)


def calc_with(product: _formula.Product | None, formula: str, arguments: dict[str, Any]) -> Layer:
    storing = Storing(*(arguments.pop(name, None) for name in ("dtype", "out_nodata", "fill")))
    return _stored(_formula.text_step(formula, arguments, product), storing)


@recorded
def calc(formula: str, /, **arguments: Any) -> Layer:
    """tilealg.calc(), where an input is a layer, a scene or a path."""
    return calc_with(None, formula, arguments)
