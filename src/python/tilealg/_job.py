"""
A layer is only a recipe: a Step. Each use builds it in a flow of its own, a Job. So a mistake, a Ctrl-C or a fork
can spoil nothing but that job.
"""
from __future__ import annotations

import datetime
import numbers
import os
from typing import TYPE_CHECKING, Any, Callable, Iterable, NamedTuple, Optional, Sequence, Union

import numpy

from ._c import Marker, cell_type, encode, new, options, result_type, text
from ._errors import ArgumentError, call
from ._flow import Flow, Progress
from ._native import ffi, lib

if TYPE_CHECKING:
    from ._grids import Grid

Path = Union[str, "os.PathLike[str]"]
Date = tuple[int, int, int]
Words = Union[str, Sequence[str], None]

SCENES = 0  # as a Step's period: its scenes are not periods of the calendar


def is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def words(value: Words) -> list[str]:
    """A list, from one or from text with commas."""
    return [word.strip() for word in value.split(",")] if isinstance(value, str) else list(value or ())


def choice(option: str, word: str | None, enum: str, prefix: str) -> int:
    """The constant of a C enum that the command calls by this word, or 0 for None."""
    known: dict[str, int] = {
        name[len(prefix):].lower().replace("_", "-"): value for name, value in ffi.typeof(enum).relements.items()
        if not name.endswith(("_DEFAULT", "_AUTO"))}
    key = str(word).lower().replace("_", "-")
    if word is not None and key not in known:
        raise ArgumentError(f"{option}: {word!r} is not one of {', '.join(sorted(known, key=known.__getitem__))}")
    return known.get(key, 0) if word is not None else 0


def numbers_of(option: str, value: Any, least: int, most: int) -> list[float]:
    """One number or a sequence of them, padded with zeros to `most`."""
    if value is None:
        return [0.0] * most
    found = [float(item) for item in numpy.ravel(value)]
    if not least <= len(found) <= most or not numpy.isfinite(found).all():
        raise ArgumentError(f"{option} takes {least if least == most else f'{least} or {most}'} numbers, not {value!r}")
    return found + [0.0] * (most - len(found))


def scaling_of(option: str, value: Any) -> list[float]:
    """A ta_scaling from a scale, or from that and an offset."""
    scaling = numbers_of(option, value, 1, 2)
    if value is not None and scaling[0] == 0:
        raise ArgumentError(f"{option}: a scale cannot be 0")
    return scaling


def above_zero(option: str, value: float | None) -> float:
    """An optional number as C takes it, with 0 for the default."""
    if value is not None and not value > 0:
        raise ArgumentError(f"{option} must be above 0, not {value}")
    return value or 0


def date_of(option: str, value: Any) -> Date:
    """A ta_date from a date of Python, numpy or pandas, or from text."""
    if value is None:
        return 0, 0, 0
    try:
        if isinstance(value, numpy.datetime64):
            value = str(value.astype("M8[D]"))
        if isinstance(value, str):
            value = datetime.date.fromisoformat(value)
        return value.year, value.month, value.day
    except (ValueError, AttributeError):
        raise ArgumentError(f"{option} takes a date such as 2019-12-31, not {value!r}") from None


def name_of(name: Any) -> str:
    """The text of a struct that C returns by value."""
    return text(name.text)


def shown(path: Path) -> str:
    """Without the secrets of a URL."""
    return name_of(lib.ta_url_shown(encode(path)))


class Storing(NamedTuple):
    """How a step stores its results. With no `dtype` it takes its own default, with `floats` for float32."""

    dtype: Any = None
    nodata: Union[Marker, str] = None
    fill: Optional[float] = None
    pack: Any = None
    floats: Any = numpy.float32
    counts: Any = None

    def is_chosen(self) -> bool:
        return any(given is not None for given in (self.dtype, self.nodata, self.fill, self.pack))

    def resolve(self, usual: Any = None) -> tuple[Any, Any]:
        """The ta_cell_type and ta_kernel_options. `usual` is the step's own type, unless it has none."""
        dtype = numpy.dtype(self.floats if self.dtype is None else self.dtype)
        if usual is not None and self.dtype is None and usual.storage != lib.TA_FLOAT32:
            dtype = numpy.dtype(text(lib.ta_storage_name(usual.storage)))
        if self.fill is not None and self.nodata not in (None, "none"):
            raise ArgumentError("fill makes NoData an ordinary value, and nodata keeps it apart: give one of them")
        if self.fill is not None or self.nodata == "none":
            ctype = cell_type(dtype)
        elif self.nodata is None and usual is not None and text(lib.ta_storage_name(usual.storage)) == dtype.name:
            ctype = usual
        else:
            ctype = result_type(dtype, float(self.nodata) if isinstance(self.nodata, str) else self.nodata)
            if self.nodata is not None and not ctype.has_marker:
                raise ArgumentError(f"{dtype} cannot hold {self.nodata} as its NoData")
        if self.fill is not None and dtype != bool:
            cell_type(dtype, self.fill)  # refuses one that the type cannot hold
        return ctype, options("ta_kernel_options", has_fill=self.fill is not None, fill=self.fill, counts=self.counts,
                              pack=scaling_of("pack", self.pack), choose_nodata=self.nodata is None)


EXACT = Storing(floats=numpy.float64)  # between steps, so that a result is rounded once


class Step:
    """
    `build` gives a ta_layer in a job. Only a step that `stores` heeds the Storing; others keep their inputs' types.
    `period` is None for a single scene, and otherwise SCENES or a ta_period. `grid` has the options that chose its
    grid, if one set alone did.
    """

    grid: Grid | None = None

    def __init__(self, build: Callable[[Job, Storing], Any], *, stores: bool = False, period: int | None = None,
                 grid: Grid | None = None) -> None:
        self._build, self.stores, self.period, self.grid = build, stores, period, grid

    def build(self, job: Job, storing: Storing) -> Any:
        return self._build(job, storing)


def period_of(steps: Iterable[Step]) -> int | None:
    return next((step.period for step in steps if step.period is not None), None)


def grid_of(steps: Iterable[Step]) -> Grid | None:
    grids = {step.grid for step in steps}
    return grids.pop() if len(grids) == 1 else None


class Job(Flow):
    """
    A flow to build steps in. `dates` has those of the inputs that were used so far, and `lattices` the ta_grid of an
    earlier run's parts for the options that it binds.
    """

    pointer = reader = ffi.NULL  # for one that could not be made

    def __init__(self, *, threads: int | None = None, memory: float | str | None = None,
                 progress: Progress = None) -> None:
        if isinstance(memory, str):
            size = ffi.new("size_t *")
            call(lib.ta_memory_parse, encode(memory), size)
            memory = int(size[0])
        elif isinstance(memory, float):
            memory = int(memory)
        super().__init__(threads=threads, memory=memory, progress=progress)
        self.dates: set[Date] = set()
        self.lattices: dict[Grid, Any] = {}
        self._built: dict[Step, tuple[Any, set[Date]]] = {}

    def _free(self) -> None:
        reader, self.reader = self.reader, ffi.NULL
        if reader and not self.inherited:
            lib.ta_reader_free(reader)
        super()._free()

    def ok(self, result: Any = None) -> Any:
        """Passes on the result of a step of building, or raises its failure."""
        call(lib.ta_flow_check, self.pointer)
        return result

    def layer(self, step: Step) -> Any:
        """The step's ta_layer, unrounded, as an input of other steps. Each is built once."""
        if step not in self._built:
            outer, self.dates = self.dates, set()
            self._built[step] = self.ok(step.build(self, EXACT)), self.dates
            self.dates = outer
        layer, dates = self._built[step]
        self.dates |= dates
        return layer

    def forget_steps(self) -> None:
        """For a job that is done with building, and should not keep its steps alive."""
        self._built.clear()

    def grid(self, step: Step) -> Any:
        """Its ta_grid. That is no use of its cells."""
        dates = set(self.dates)
        grid = lib.ta_layer_grid(self.layer(step))
        self.dates = dates
        return grid

    def note_date(self, date: Any) -> None:
        self.dates.add((date.year, date.month, date.day))

    def stored(self, step: Step, storing: Storing) -> Any:
        """The step's ta_layer as the last one."""
        return self.ok(step.build(self, storing)) if step.stores else self.copied(self.layer(step), storing)

    def copied(self, layer: Any, storing: Storing, grid: Any = ffi.NULL) -> Any:
        """As by the formula `A`, but the bands keep their names."""
        inputs = lib.ta_inputs_new(self.pointer, ffi.NULL)
        lib.ta_inputs_add_layer(inputs, b"A", layer)
        expr = lib.ta_inputs_compile(inputs, b"A", ffi.NULL)
        return self.renamed(self.ok(lib.ta_layer_calc(expr, [layer], grid, *storing.resolve())), band_names(layer))

    def renamed(self, layer: Any, names: Sequence[str | None]) -> Any:
        if len(names) != lib.ta_layer_band_count(layer):
            raise ArgumentError(f"there are {len(names)} names for {lib.ta_layer_band_count(layer)} bands")
        for band, (old, name) in enumerate(zip(band_names(layer), names)):
            if old != name:
                info, kept = ffi.new("ta_band_info *", lib.ta_layer_band(layer, band)[0]), new("char *[]", [name])
                info.name = kept[0]
                layer = self.ok(lib.ta_layer_with_band(layer, band, info))
        return layer

    def floats(self, step: Step, dtype: Any = None) -> Any:
        """Its values with NaN for NoData: by default in float32, unless it stores a type that needs float64."""
        storing = Storing(floats=numpy.float32 if dtype is None else dtype)
        layer = self.ok(step.build(self, storing)) if step.stores else self.layer(step)
        bands = [lib.ta_layer_band(layer, band) for band in range(lib.ta_layer_band_count(layer))]
        if dtype is None:
            dtype = numpy.result_type(numpy.float32, *{text(lib.ta_storage_name(band.type.storage)) for band in bands})
        ctype = result_type(dtype)
        if all(lib.ta_cell_type_equal(band.type, ctype) and (band.scaling.scale, band.scaling.offset) == (1, 0)
               for band in bands):
            return layer
        return self.ok(lib.ta_layer_convert(layer, ctype, ffi.NULL))

    def crs(self, value: Any) -> Any:
        """A ta_crs from text, an EPSG code, or an object of pyproj, rasterio or GDAL. NULL for None."""
        if value is None:
            return ffi.NULL
        if isinstance(value, numbers.Integral) or (isinstance(value, str) and value.isdigit()):
            value = f"EPSG:{value}"
        for export in "to_wkt", "ExportToWkt":
            value = getattr(value, export)() if hasattr(value, export) else value
        if not isinstance(value, str):
            raise ArgumentError(f"a CRS is text such as EPSG:32631, a code, or an object with to_wkt(), not {value!r}")
        out = ffi.new("ta_crs **")
        call(lib.ta_crs_parse, self.pointer, encode(value), out)
        return out[0]


def band_names(layer: Any) -> list[str | None]:
    return [text(lib.ta_layer_band(layer, band).name) or None for band in range(lib.ta_layer_band_count(layer))]


def perform(work: Callable[[Job], Any], **running: Any) -> Any:
    """Builds, and perhaps runs, in a job of its own, which Ctrl-C stops."""
    for name in running.keys() - {"threads", "memory", "progress"}:
        raise TypeError(f"there is no option {name}{': write dtype' * (name == 'type')}")
    with Job(**running) as job:
        assert isinstance(job, Job)
        return job.wait(work, job)


def run(job: Job) -> None:
    """Runs the job's sinks, from within perform()."""
    call(lib.ta_flow_run, job.pointer)
