"""Lists of scenes, a formula over each, and reducing them."""
from __future__ import annotations

import datetime
import os
import re
from typing import Any, Mapping, Sequence

from ._c import encode, new, options, result_type, text
from ._errors import ArgumentError, call, warn
from ._features import read_table
from ._flow import positive
from ._formula import is_number, settings_of
from ._grids import Grid
from ._job import EXACT, SCENES, Job, Step, Storing, Words, choice, date_of, is_path, words
from ._native import ffi, lib
from ._sources import Source, input_options


def _paths(value: Any) -> list[Source]:
    many = [value] if is_path(value) else [] if value is None else value
    if not hasattr(many, "__iter__") or isinstance(many, Mapping) or not all(map(is_path, many := list(many))):
        raise TypeError(f"scenes are given by paths, globs or URLs, not by {type(value).__name__}")
    return [Source(path) for path in many]


def _cell_text(value: Any) -> str:
    import pandas

    if pandas.isna(value):
        return ""
    if isinstance(value, datetime.date):
        return value.isoformat()[:len("2019-12-31")]
    return re.sub(r"^'(?=\s*[=+@-])", "", str(value))  # as tables guard text from spreadsheets


class Selection:
    """What scenes() was given."""

    def __init__(self, folders: Sequence[Any], keywords: dict[str, Any]) -> None:
        take = keywords.pop
        self.grid = Grid.taken_from(keywords)
        self.stac, table = _paths(take("stac")), take("table")
        self.table: Any = Source(table) if is_path(table) else None if table is None else table.copy()
        self.base = Source("table")  # from where a DataFrame's relative paths start
        self.collections, self.alternate = words(take("collection")), take("alternate")
        if (self.collections or self.alternate) and not self.stac:
            raise ArgumentError("collection and alternate go with stac")
        self.first, self.last = date_of("from_", take("from_")), date_of("to", take("to"))
        self.plain = {name: take(name) for name in ("where", "keep_order", "bands_as_scenes", "skip_unreadable")}
        self.corrections = {name: take(name) for name in ("raw", "nodata", "input_scale", "input_crs")}
        offset = take("offset")
        self.presets = options("ta_scene_options", sensor=take("sensor"), has_offset=offset is not None, offset=offset)
        self.globs: list[Any] = [[None, path] for value in folders for path in _paths(value)]
        self.globs += [[name, path] for name, value in keywords.items() for path in _paths(value)]
        if not (self.globs or self.stac or self.table is not None):
            raise ArgumentError("there are no scenes: give a glob of folders, NAME=GLOB, stac or table")

    def _add_table(self, job: Job, scenes: Any, formulas: str | None) -> None:
        table, base = self.table, os.fspath(self.base)
        if isinstance(table, Source):
            base = os.fspath(table)
            if lib.ta_is_url(encode(base)):
                fetched = job.ok(lib.ta_flow_fetch(job.pointer, encode(base)))
                content, base = ffi.unpack(fetched.bytes, fetched.byte_count), text(fetched.url)
            else:
                with open(base, "rb") as file:
                    content = file.read()
            shown = lib.ta_url_shown(encode(base))
            table = read_table(text(shown.text), content, dtype=str, keep_default_na=False)
        rows = [[_cell_text(value) for value in row] for row in table.itertuples(index=False)]
        cells = [new("char *[]", row) for row in rows if any(row)]
        cell = ffi.callback(dict(ffi.typeof("ta_scene_table").fields)["cell"].type,
                            lambda row, column, user: cells[row][column])
        lib.ta_scene_list_add_table(scenes, options(
            "ta_scene_table", name=base, row_count=len(cells), column_count=len(table.columns), cell=cell,
            headings=new("char *[]", [_cell_text(name) for name in table.columns]), formulas=formulas))

    def listed(self, job: Job, formulas: str | None, extra: Sequence[Any] = (), **fields: Any) -> tuple[Any, Any]:
        """The ta_scene_list, and the ta_series_options that go with it, which have these `fields` too."""
        wanted = job.keep(options("ta_series_options", **{
            "first": self.first, "last": self.last, "folders": self.presets, "grid": self.grid.options(job),
            "inputs": input_options(job, **self.corrections), **self.plain, **fields}))
        scenes = lib.ta_scene_list_new(job.pointer)
        if self.table is not None:
            self._add_table(job, scenes, formulas and f"{formulas} {self.plain['where'] or ''}")
        search = options("ta_stac_options", collections=new("char *[]", self.collections), alternate=self.alternate,
                         collection_count=len(self.collections))
        for source in self.stac:
            lib.ta_scene_list_add_stac_for(scenes, encode(source), search, wanted)
        count, globs = lib.ta_scene_list_count(scenes), [*self.globs, *extra]
        lib.ta_scene_list_add_globs(scenes, new("ta_glob[]", globs), len(globs))
        if job.ok(count) and lib.ta_scene_list_count(scenes) > count:
            raise ArgumentError("stac and table list the scenes, so they go with no glob; NAME=FILE adds a file to all")
        return scenes, wanted

    def rows(self, job: Job) -> tuple[list[str], list[list[str]]]:
        """The headings and cells of the table that reads back."""
        scenes, wanted = self.listed(job, None)
        table = job.ok(lib.ta_scene_plan_table(lib.ta_scene_list_plan(scenes, ffi.NULL, wanted)))
        columns = range(table.column_count)
        return ([text(table.headings[column]) for column in columns],
                [[text(table.cell(row, column, table.user)) for column in columns] for row in range(table.row_count)])


class SeriesStep(Step):
    """A formula over each scene of a selection."""

    def __init__(self, selection: Selection, formula: str, mask: str | None, settings: Mapping[str, Any] | None,
                 inputs: Mapping[str, Any]) -> None:
        self.selection, self.formula, self.mask, self.stores, self.period = selection, formula, mask, True, SCENES
        if mask is not None and not isinstance(mask, str):
            raise TypeError("the mask of each scene is a formula, such as 'clear'; for a layer there is where()")
        self.settings = {**(settings or {}), **{name: value for name, value in inputs.items() if is_number(value)}}
        self.globs = [[name, path] for name, value in inputs.items() if not is_number(value) for path in _paths(value)]

    def compile(self, job: Job, score: str | None = None, **fields: Any) -> tuple[Any, Any]:
        """The ta_series, and its ta_grid_options. `fields` are more of ta_series_options."""
        def skipped(scene: Any, why: Any, user: Any) -> None:
            if self.selection.plain["skip_unreadable"]:
                job.hear(warn, f"skipping the scene of {text(scene)}: {text(why)}")

        definitions, count = settings_of(self.settings)
        unreadable = ffi.callback(dict(ffi.typeof("ta_series_options").fields)["unreadable"].type, skipped)
        texts = [self.formula, self.mask, score, *(f"{name} {value}" for name, value in self.settings.items())]
        scenes, wanted = self.selection.listed(job, " ".join(filter(None, texts)), self.globs, mask=self.mask,
                                               score=score, definitions=definitions, definition_count=count, **fields)
        wanted.unreadable = unreadable
        series = job.ok(lib.ta_scene_list_compile(scenes, encode(self.formula), wanted))
        reviewed = None
        for scene in (lib.ta_series_at(series, position) for position in range(lib.ta_series_count(series))):
            job.note_date(scene.date)
            if scene.expr != reviewed:
                lib.ta_inputs_review(scene.inputs, scene.expr, definitions, count, wanted.mask)
                reviewed = scene.expr
        return job.ok(series), wanted.grid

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
        first, last = ffi.new("ta_date *", step.selection.first), ffi.new("ta_date *", step.selection.last)
        lib.ta_anomaly_widen_dates(period, departure, first, last)
        dates = {"first": first[0], "last": last[0]}

    def composite(job: Job, stored: tuple[Any, Any]) -> Any:
        if isinstance(step, SeriesStep):
            return lib.ta_series_composite(step.compile(job, best)[0], *reducers, limits, *stored)
        return lib.ta_layer_composite(job.layer(step), *reducers, limits, *stored)

    def composites(job: Job, stored: tuple[Any, Any]) -> Any:
        if isinstance(step, SeriesStep):
            return lib.ta_series_composite_per(step.compile(job, best, **dates)[0], period, *reducers, limits, *stored)
        groups = job.ok(lib.ta_layer_group_by_period(job.layer(step), period))
        layers = [lib.ta_layer_with_date(lib.ta_layer_composite(groups.layers[at], *reducers, limits, *stored),
                                         groups.starts[at]) for at in range(groups.count)]
        return job.keep(new("ta_periods *", [groups.count, groups.starts, new("ta_layer *[]", layers)]))

    def build(job: Job, storing: Storing) -> Any:
        if not period:
            return composite(job, storing.resolve())
        periods = job.ok(composites(job, (storing if anomaly is None else EXACT).resolve()))
        if anomaly is not None:
            periods = job.ok(lib.ta_periods_anomaly(periods, period, departure, *storing.resolve()))
        layers = [lib.ta_layer_with_date(periods.layers[at], periods.starts[at]) for at in range(periods.count)]
        return lib.ta_layer_union(layers, len(layers))

    return Step(build, stores=True, period=period or None)
