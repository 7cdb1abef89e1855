"""Lists of scenes, a formula over each, and reducing them."""
from __future__ import annotations

import datetime
import os
import re
from typing import Any, Mapping, Sequence

from ._c import encode, new, options, result_type, text
from ._csv import Table, read_table
from ._errors import ArgumentError, call, warn
from ._flow import positive
from ._formula import is_number, settings_of
from ._grids import GRID_OPTIONS, Grid
from ._job import EXACT, SCENES, Job, Step, Storing, Words, choice, date_of, is_path, words
from ._native import ffi, lib
from ._sources import Source, input_options, named_source
from ._stac import searches_of


def _paths(value: Any, name: str | None = None) -> list[Source]:
    many = [value] if is_path(value) else [] if value is None else value
    if not hasattr(many, "__iter__") or isinstance(many, Mapping) or not all(map(is_path, many := list(many))):
        raise TypeError(f"{f'{name}= is not an option, and ' * bool(name)}scenes are given by paths, globs or URLs, "
                        f"not by {type(value).__name__}")
    return [named_source(name, path) if name else Source(path) for path in many]


def _cell_text(value: Any) -> str:
    import pandas

    if pandas.isna(value):
        return ""
    return value.isoformat()[:len("2019-12-31")] if isinstance(value, datetime.date) else str(value)


def _table_of(frame: Any) -> Table:
    """Its relative paths start from the present folder."""
    if not hasattr(frame, "itertuples"):
        raise TypeError(f"table takes a path, a URL or a DataFrame, not {type(frame).__name__}")
    frame = frame.reset_index() if any(frame.index.names) else frame
    rows = [[_cell_text(value) for value in row] for row in frame.itertuples(index=False)]
    return Table(os.path.abspath("table"), list(map(str, frame.columns)), list(filter(any, rows)))


def _unguarded(cells: Sequence[str]) -> Any:
    """For C, without the mark by which tables guard text from spreadsheets."""
    return new("char *[]", [re.sub(r"^'(?=\s*[=+@-])", "", cell) for cell in cells])


class Selection:
    """What scenes() was given."""

    def __init__(self, folders: Sequence[Any], keywords: dict[str, Any]) -> None:
        take = keywords.pop
        self.grid = Grid.taken_from(keywords)
        self.stac, table = searches_of(take("stac")), take("table")
        self.table = Source(table) if is_path(table) else None if table is None else _table_of(table)
        self.collections, self.alternate = words(take("collection")), take("alternate")
        if (self.collections or self.alternate) and not self.stac:
            raise ArgumentError("collection and alternate go with stac")
        self.first, self.last = date_of("from_", take("from_")), date_of("to", take("to"))
        self.plain = {name: take(name) for name in ("where", "keep_order", "bands_as_scenes", "skip_unreadable")}
        self.corrections = {name: take(name) for name in ("raw", "nodata", "input_scale", "input_crs")}
        offset = take("offset")
        self.presets = options("ta_scene_options", sensor=take("sensor"), has_offset=offset is not None, offset=offset)
        self.globs: list[Any] = [[None, path] for value in folders for path in _paths(value)]
        self.globs += [[name, path] for name, value in keywords.items() for path in _paths(value, name)]
        if not (self.globs or self.stac or self.table is not None):
            raise ArgumentError("there are no scenes: give a glob of folders, NAME=GLOB, stac or table")

    def _add_table(self, job: Job, scenes: Any, formulas: str | None) -> None:
        table = self.table
        if isinstance(table, Source):
            table = read_table(job, table)
            if lib.ta_is_url(encode(table.location)):
                self.table = table
        assert table
        cells = list(map(_unguarded, table.rows))
        cell = ffi.callback(dict(ffi.typeof("ta_scene_table").fields)["cell"].type,
                            lambda row, column, user: cells[row][column])
        lib.ta_scene_list_add_table(scenes, options(
            "ta_scene_table", name=table.location, row_count=len(cells), column_count=len(table.headings), cell=cell,
            headings=_unguarded(table.headings), formulas=formulas))

    def listed(self, job: Job, formulas: str | None, extra: Sequence[Any] = (), **fields: Any) -> tuple[Any, Any]:
        """The ta_scene_list, and the ta_series_options that go with it, which have these `fields` too."""
        wanted = job.keep(options("ta_series_options", **{
            "first": self.first, "last": self.last, "presets": self.presets, "grid": self.grid.options(job),
            "inputs": input_options(job, **self.corrections), **self.plain, **fields}))
        scenes = lib.ta_scene_list_new(job.pointer)
        if self.table is not None:
            self._add_table(job, scenes, formulas and f"{formulas} {self.plain['where'] or ''}")
        for search in self.stac:
            search.add_to(job, scenes, self.collections, self.alternate, wanted, self.grid.has_area)
        count, globs = lib.ta_scene_list_count(scenes), [*self.globs, *extra]
        lib.ta_scene_list_add_globs(scenes, new("ta_glob[]", globs), len(globs))
        if job.ok(count) and lib.ta_scene_list_count(scenes) > count:
            raise ArgumentError("stac and table list the scenes, so they go with no glob; NAME=FILE adds a file to all")
        return scenes, wanted

    def plan(self, job: Job) -> Any:
        scenes, wanted = self.listed(job, None)
        return job.ok(lib.ta_scene_list_plan(scenes, ffi.NULL, wanted))

    def rows(self, job: Job) -> tuple[list[str], list[list[str]]]:
        """The headings and cells of the table that reads back."""
        table = job.ok(lib.ta_scene_plan_table(self.plan(job)))
        columns = range(table.column_count)
        return ([text(table.headings[column]) for column in columns],
                [[text(table.cell(row, column, table.user)) for column in columns] for row in range(table.row_count)])


class SeriesStep(Step):
    """A formula over each scene of a selection."""

    def __init__(self, selection: Selection, formula: str, mask: str | None, settings: Mapping[str, Any] | None,
                 inputs: Mapping[str, Any]) -> None:
        self.selection, self.formula, self.mask, self.stores, self.period = selection, formula, mask, True, SCENES
        self.grid = selection.grid
        if mask is not None and not isinstance(mask, str):
            raise TypeError("the mask of each scene is a formula, such as 'clear'; for a layer there is where()")
        for name in inputs.keys() & {*GRID_OPTIONS, "nodata", "dtype"}:
            raise ArgumentError(f"{name} goes with {'write' if name == 'dtype' else 'scenes'}(), and not with calc()")
        self.settings = {**(settings or {}), **{name: value for name, value in inputs.items() if is_number(value)}}
        self.globs = [[name, path] for name, value in inputs.items() if not is_number(value)
                      for path in _paths(value, name)]

    def _listed(self, job: Job, score: str | None, **fields: Any) -> tuple[Any, Any]:
        definitions, count = settings_of(self.settings)
        texts = [self.formula, self.mask, score, *(f"{name} {value}" for name, value in self.settings.items())]
        return self.selection.listed(job, " ".join(filter(None, texts)), self.globs, mask=self.mask, score=score,
                                     definitions=definitions, definition_count=count, **fields)

    def review(self, job: Job, series: Any) -> None:
        """Tells of idle settings and unmasked clouds."""
        settings, reviewed = settings_of(self.settings), None
        for scene in (lib.ta_series_at(series, position) for position in range(lib.ta_series_count(series))):
            job.note_date(scene.date)
            if scene.expr != reviewed:
                lib.ta_inputs_review(scene.inputs, scene.expr, *settings, encode(self.mask) if self.mask else ffi.NULL)
                reviewed = scene.expr

    def compile(self, job: Job, score: str | None = None, **fields: Any) -> tuple[Any, Any]:
        """The ta_series, and its ta_grid_options. `fields` are more of ta_series_options."""
        def skipped(scene: Any, why: Any, user: Any) -> None:
            if self.selection.plain["skip_unreadable"]:
                job.hear(warn, f"skipping the scene of {text(scene)}: {text(why)}")

        unreadable = ffi.callback(dict(ffi.typeof("ta_series_options").fields)["unreadable"].type, skipped)
        scenes, wanted = self._listed(job, score, **fields)
        wanted.unreadable = unreadable
        series = job.ok(lib.ta_scene_list_compile(scenes, encode(self.formula), wanted))
        self.review(job, series)
        return job.ok(series), wanted.grid

    def plan(self, job: Job, score: str | None) -> Any:
        """The ta_scene_plan if the scenes are too many to open at once, and need not be; or else NULL."""
        if self.selection.globs:
            return ffi.NULL
        scenes, wanted = self._listed(job, score)
        return job.ok(lib.ta_scene_list_plan_if_many(scenes, encode(self.formula), wanted))

    def build(self, job: Job, storing: Storing) -> Any:
        is_written = storing.is_chosen() or storing.counts is not None
        ctype = result_type((EXACT if is_written else storing).floats)
        layer = job.ok(lib.ta_series_layer(self.compile(job)[0], ctype))
        return job.copied(layer, storing) if is_written else layer


def _reducers(how: Words, best: str | None) -> tuple[Any, int]:
    names = words(how)
    reducers = ffi.new("ta_reducer[]", len(names) + 1)
    for position, name in enumerate(names, best is not None):
        call(lib.ta_reducer_parse, encode(name), reducers + position)
        if reducers[position].reduction == lib.TA_REDUCE_BEST:
            raise ArgumentError("the best pixel needs a score: write best='FORMULA'")
    if best is not None:
        reducers[0].reduction = lib.TA_REDUCE_BEST
    elif not names:
        raise ArgumentError("say how to reduce the scenes, such as 'median', or give best='FORMULA'")
    return reducers, len(names) + (best is not None)


def _anomaly(kind: str | None, baseline: Sequence[int] | None, period: int) -> Any:
    if kind is not None and period in (0, lib.TA_PERIOD_MONTH_OF_YEAR):
        raise ArgumentError("an anomaly compares a period with its like in other years: add per, such as 'month'")
    if baseline is not None and (kind is None or len(baseline) != 2 or not 0 < baseline[0] <= baseline[1] <= 9999):
        raise ArgumentError("baseline goes with anomaly, and takes its first and last year, such as (1991, 2020)")
    first, last = baseline or (0, 0)
    return options("ta_anomaly_options", kind=choice("anomaly", kind, "ta_anomaly", "TA_ANOMALY_"), first_year=first,
                   last_year=last)


class Composite(Step):
    """One scene from those of a series."""

    def __init__(self, series: SeriesStep, score: str | None, reducers: tuple[Any, int], limits: Any) -> None:
        self.series, self.score, self.reducers, self.limits = series, score, reducers, limits
        self.stores, self.period, self.grid = True, None, series.grid

    def build(self, job: Job, storing: Storing) -> Any:
        return lib.ta_series_composite(self.series.compile(job, self.score)[0], *self.reducers, self.limits,
                                       *storing.resolve())

    def planned(self, job: Job, storing: Storing) -> tuple[Any, Any] | None:
        """The plan and the function for ta_parts_write_plan(), if it should be written so."""
        stored = storing.resolve()
        plan = not lib.ta_composite_needs_all_scenes(*self.reducers, *stored) and self.series.plan(job, self.score)
        if not plan:
            return None
        is_first = True

        def result(series: Any, user: Any) -> Any:
            nonlocal is_first
            if is_first:
                is_first = False
                self.series.review(job, series)
            return lib.ta_series_composite(series, *self.reducers, self.limits, *stored)

        return plan, job.keep(ffi.callback("ta_series_result_fn *", result))


def reduced(step: Step, how: Words, best: str | None, min_count: int | None, per: str | None, anomaly: str | None,
            baseline: Sequence[int] | None) -> Step:
    if step.period is None:
        raise ArgumentError("only a layer of many scenes can be reduced: see scenes()")
    if best is not None and not isinstance(step, SeriesStep):
        raise ArgumentError("best is a formula over each scene's inputs, so it goes right after the scenes' calc()")
    reducers = _reducers(how, best)
    limits = options("ta_composite_options", min_count=positive("min_count", min_count))
    period = choice("per", per, "ta_period", "TA_PERIOD_")
    departure = _anomaly(anomaly, baseline, period)
    dates = {}
    if isinstance(step, SeriesStep):
        if not period:
            return Composite(step, best, reducers, limits)
        first, last = ffi.new("ta_date *", step.selection.first), ffi.new("ta_date *", step.selection.last)
        lib.ta_anomaly_widen_dates(period, departure, first, last)
        dates = {"first": first[0], "last": last[0]}

    def composites(job: Job, stored: tuple[Any, Any]) -> Any:
        if isinstance(step, SeriesStep):
            return lib.ta_series_composite_per(step.compile(job, best, **dates)[0], period, *reducers, limits, *stored)
        groups = job.ok(lib.ta_layer_group_by_period(job.layer(step), period))
        layers = [lib.ta_layer_with_date(lib.ta_layer_composite(groups.layers[at], *reducers, limits, *stored),
                                         groups.starts[at]) for at in range(groups.count)]
        return job.keep(new("ta_periods *", [groups.count, groups.starts, new("ta_layer *[]", layers)]))

    def build(job: Job, storing: Storing) -> Any:
        if not period:
            return lib.ta_layer_composite(job.layer(step), *reducers, limits, *storing.resolve())
        periods = job.ok(composites(job, (storing if anomaly is None else EXACT).resolve()))
        if anomaly is not None:
            periods = job.ok(lib.ta_periods_anomaly(periods, period, departure, *storing.resolve()))
        layers = [lib.ta_layer_with_date(periods.layers[at], periods.starts[at]) for at in range(periods.count)]
        return lib.ta_layer_union(layers, len(layers))

    return Step(build, stores=True, period=period or None, grid=step.grid)
