"""A sensor's scene, and lists of scenes."""
from __future__ import annotations

import datetime
from typing import Any, Mapping

from ._c import encode, text
from ._errors import ArgumentError, Error
from ._formula import Member, Product
from ._job import Job, Path, Words, is_path, perform
from ._layer import Layer, calc_with
from ._native import ffi, lib
from ._recipes import Recipe, recipe_of, recorded
from ._series import Selection, SeriesStep


class Scene:
    """Its bands, masks and indices are layers, by name: scene.red, scene.B8A, scene.clear, scene["ndvi"]."""

    _is_tilealg_layer = True
    _recipe = Recipe()

    def __init__(self, product: Product) -> None:
        def work(job: Job) -> tuple[str, datetime.date | None, list[str], list[str]]:
            found = product.add_to(job, lib.ta_inputs_new(job.pointer, ffi.NULL), None)
            day = found.date
            return (text(found.product), datetime.date(day.year, day.month, day.day) if day.year else None,
                    [text(found.inputs[at].name) for at in range(found.input_count)],
                    [text(found.definitions[at].name) for at in range(found.definition_count)])

        self._product = product
        self.product, self.date, self.bands, self._other_names = perform(work)

    @recorded
    def __getitem__(self, name: str) -> Layer:
        if name not in self.bands + self._other_names and not lib.ta_index_find(encode(name)):
            raise ArgumentError(f"the scene has no {name}: it has {', '.join(self.bands + self._other_names)}, "
                                "and indices such as ndvi")
        return Layer(Member(self._product, name))

    def __getattr__(self, name: str) -> Layer:
        if name.startswith("_") or "bands" not in vars(self):
            raise AttributeError(name)
        try:
            return self[name]
        except ArgumentError as failure:
            raise AttributeError(str(failure)) from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.bands, *self._other_names]

    def __repr__(self) -> str:
        return f"<tilealg.Scene: {self.product}{f' of {self.date}' if self.date else ''}, with {', '.join(self.bands)}>"

    @recorded
    def calc(self, formula: str, /, **arguments: Any) -> Layer:
        """tilealg.calc() with the scene's names."""
        return calc_with(self._product, formula, arguments)


@recorded
def scene(source: Path, *, sensor: str | None = None, offset: float | None = None) -> Scene:
    """A Sentinel-2, Landsat or HLS product, with its scale, offset and fill: a folder, a .zip or .tar, or a glob."""
    return Scene(Product(source, sensor, offset))


def _frame(headings: list[str], rows: list[list[str]]) -> Any:
    import pandas

    table = pandas.DataFrame(rows, columns=headings)
    for name in table.columns.difference(["id", "pass", "time"]):
        try:
            table[name] = table[name].replace("", "nan").map(float) if any(table[name]) else table[name]
        except ValueError:
            continue  # it is text
    return table


class Scenes:
    """What scenes() chooses. STAC is searched once, and globs are matched again at each use."""

    _recipe = Recipe()

    def __init__(self, selection: Selection) -> None:
        self._selection = selection

    @recorded
    def calc(self, formula: str, /, *, mask: str | None = None, set: Mapping[str, Any] | None = None,
             **inputs: Any) -> Layer:
        """A layer with the formula's result for each scene. `inputs` are numbers, or files that all scenes share."""
        return Layer(SeriesStep(self._selection, formula, mask, set, inputs))

    def table(self) -> Any:
        """A DataFrame with a row for each scene, which scenes(table=...) reads back."""
        return _frame(*perform(self._selection.rows))

    def __len__(self) -> int:
        return int(perform(lambda job: lib.ta_scene_plan_count(self._selection.plan(job))))

    def __repr__(self) -> str:
        try:
            return f"<tilealg.Scenes: {len(self)}>"
        except Error as failure:
            return f"<tilealg.Scenes: {failure}>"

    def _repr_html_(self) -> Any:
        def rows(job: Job) -> Any:
            found = self._selection.rows(job)
            job.messages.clear()  # that URLs lose their secrets matters only to a table that is kept
            return found

        return _frame(*perform(rows))._repr_html_()


def scenes(*folders: Any, stac: Any = None, table: Any = None, collection: Words = None, alternate: str | None = None,
           from_: Any = None, to: Any = None, where: str | None = None, keep_order: bool = False,
           bands_as_scenes: bool = False, skip_unreadable: bool = False, sensor: str | None = None,
           offset: float | None = None, raw: bool = False, nodata: Any = None, input_scale: Any = None,
           input_crs: Any = None, **more: Any) -> Scenes:
    """
    Many scenes: from globs of sensors' `folders` or archives, from `stac` (paths, URLs, dicts or pystac's objects),
    from a `table` (CSV or a DataFrame), or from NAME=GLOB for each input, whose files may have a time axis. `more` also
    takes the options of a grid, such as `bounds`, `clip`, `crs` and `resolution`. All are as the command's.
    """
    keywords = dict(more, collection=collection, alternate=alternate, from_=from_, to=to, where=where,
                    keep_order=keep_order, bands_as_scenes=bands_as_scenes, skip_unreadable=skip_unreadable,
                    sensor=sensor, offset=offset, raw=raw, nodata=nodata, input_scale=input_scale, input_crs=input_crs)
    result = Scenes(Selection(folders, dict(keywords, stac=stac, table=table)))
    # The library follows each listed scene, so a longer list is the same job, as a longer file would be.
    result._recipe = recipe_of("scenes", folders, keywords, *(it if is_path(it) else None for it in (stac, table)))
    return result
