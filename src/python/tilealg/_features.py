"""Polygons and points: from files, tables, arrays, and anything with __geo_interface__."""
from __future__ import annotations

import re
from typing import Any, Iterator, Mapping, NamedTuple, Optional, Sequence

import numpy

from ._c import Array, encode, new, options, text
from ._csv import MISSING, read_table
from ._errors import ArgumentError, FormatError, notify
from ._job import Job, Path, is_path, shown
from ._native import ffi, lib
from ._recipes import Recipe, recorded
from ._sources import Source

_TABLE_NAME = re.compile(r"\.(csv|tsv|txt|dat|xyz)($|\?)", re.IGNORECASE)


def find_column(names: Any, wanted: str) -> Any:
    """The name that is the same, or else the same but for its letter case; or None."""
    alike = [name for name in names if str(name).lower() == wanted.lower()]
    return wanted if wanted in alike else alike[0] if alike else None


def need_column(columns: Mapping[Any, Any], wanted: str) -> Any:
    name = find_column(columns, wanted)
    if name is None:
        raise ArgumentError(f"there is no column {wanted!r} among {', '.join(map(str, columns)) or 'none'}")
    return columns[name]


def number_column(columns: Mapping[Any, Any], wanted: str) -> Array:
    """With NaN where there is no value."""
    import pandas

    column = pandas.Series(need_column(columns, wanted))
    try:
        if column.dtype == object:
            column = column.map(lambda cell: None if isinstance(cell, str) and cell.lower() in MISSING else cell)
        values: Array = pandas.to_numeric(column).to_numpy(float, copy=True, na_value=numpy.nan)
    except (ValueError, TypeError) as failure:
        raise FormatError(f"the column {wanted} should hold numbers: {failure}") from None
    if (values == -9999).any():
        raise FormatError(f"the column {wanted} has -9999, which is a mark for NoData: make it NaN")
    return values


def doubles(array: Array) -> Any:
    """A pointer that keeps the numbers alive."""
    return ffi.from_buffer("double[]", numpy.ascontiguousarray(array, numpy.float64))


def _in_degrees(xy: Array, heading: Any = None) -> bool:
    points = options("ta_points", count=len(xy), x=doubles(xy[:, 0]), y=doubles(xy[:, 1]))
    return bool(lib.ta_points_in_degrees(points, ffi.NULL if heading is None else encode(str(heading))))


def _flattened(item: Any) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """Each feature's geometry and properties."""
    item = getattr(item, "__geo_interface__", item)
    if item is None:
        yield None, {}
    elif not isinstance(item, Mapping):
        if is_path(item) or not hasattr(item, "__iter__"):
            raise TypeError(f"a geometry has __geo_interface__, or is GeoJSON as a dict, not {type(item).__name__}")
        for member in item:
            yield from _flattened(member)
    elif item.get("type") == "FeatureCollection":
        yield from _flattened(item["features"])
    elif item.get("type") == "Feature":
        yield item.get("geometry"), item.get("properties") or {}
    else:
        yield item, {}


def _parts(geometry: Any, kind: str) -> list[Any]:
    geometry = getattr(geometry, "__geo_interface__", geometry)
    found = geometry.get("type") if geometry else None
    if found == "GeometryCollection":
        return [part for member in geometry["geometries"] for part in _parts(member, kind)]
    if geometry and found not in (kind, f"Multi{kind}"):
        raise ArgumentError(f"{kind.lower()}s are needed here, and one of the features is a {found}")
    parts = [] if not geometry else [geometry["coordinates"]] if found == kind else geometry["coordinates"]
    return [part for part in parts if len(part)]


def _vertices(ring: Any) -> Array:
    vertices = numpy.asarray(ring, float)
    if vertices.ndim != 2 or vertices.shape[1] < 2:
        raise FormatError("a geometry's coordinates are not nested as in GeoJSON")
    return vertices[:, :2]


def _starts(counts: Sequence[int]) -> Any:
    return ffi.from_buffer("int64_t[]", numpy.cumsum([0, *counts], dtype=numpy.int64))


class _Shapes(NamedTuple):
    xy: Array
    layout: dict[str, Any]  # the fields of ta_feature_arrays that say which vertices are whose
    columns: dict[Any, Any]
    crs: Any
    is_table: bool = False


class Placed(NamedTuple):
    """Features in a job, with their columns. A table has its coordinates among those."""

    pointer: Any
    columns: dict[Any, Any]
    is_table: bool = False
    xy: Optional[Array] = None  # of each, if they came as a table or an array
    index: Any = None  # pandas' labels of them, if they had any


class Features:
    """Polygons or points, as features() describes them."""

    _recipe = Recipe()

    def __init__(self, source: Any, *, crs: Any = None, x: str | None = None, y: str | None = None) -> None:
        if (x is None) != (y is None):
            raise ArgumentError("x and y go together")
        if is_path(source):
            source = Source(source)
        elif hasattr(source, "iloc"):
            source = source.copy()  # a layer never changes, and a frame often does
        elif isinstance(source, Iterator):
            crs = (getattr(source, "crs", None) or None) if crs is None else crs
            source = list(source)
        self._source, self._crs, self._axes = source, crs, (x, y) if x and y else None

    def _from_table(self, table: Any) -> _Shapes:
        columns = {name: table[name].reset_index(drop=True) for name in table.columns}
        usual, at = lib.ta_coordinate_headings(), 0
        axes = self._axes
        while not axes and usual[at]:
            x, y = find_column(columns, text(usual[at])), find_column(columns, text(usual[at + 1]))
            axes, at = (x, y) if x and y else None, at + 2
        if not axes:
            raise ArgumentError("the table has no columns such as x and y, or lon and lat: name them with "
                                f"features(table, x=..., y=...). It has {', '.join(map(str, columns))}")
        xy = numpy.column_stack([number_column(columns, axis) for axis in axes])
        crs = "EPSG:4326" if self._crs is None and _in_degrees(xy, axes[0]) else None
        if crs:
            notify("the coordinates are taken to be in EPSG:4326; for another CRS there is features(table, crs=...)")
        return _Shapes(xy, {"count": len(xy)}, columns, crs, True)

    def _from_geometries(self, kind: int) -> _Shapes:
        source = self._source
        document = getattr(source, "__geo_interface__", source)
        found = list(_flattened(document))
        features = [_parts(geometry, "Point" if kind == lib.TA_GEOMETRY_POINTS else "Polygon") for geometry, _ in found]
        parts = [part for feature in features for part in feature]
        layout = {"count": len(features), "feature_starts": _starts([len(feature) for feature in features])}
        if kind == lib.TA_GEOMETRY_POINTS:
            rings = [_vertices([part]) for part in parts]
        else:
            rings = [_vertices(ring) for part in parts for ring in part]
            layout.update(part_starts=_starts([len(part) for part in parts]), part_count=len(parts),
                          ring_starts=_starts([len(ring) for ring in rings]), ring_count=len(rings))
        xy = numpy.concatenate([numpy.empty((0, 2)), *rings])
        names = dict.fromkeys(name for _, properties in found for name in properties)
        crs = getattr(source, "crs", None) or None
        if crs is None and isinstance(document, Mapping) and not hasattr(source, "crs"):
            crs = ((document.get("crs") or {}).get("properties") or {}).get("name")
            if crs is None and document.get("type") in ("Feature", "FeatureCollection") and _in_degrees(xy):
                crs = "EPSG:4326"  # as GeoJSON is defined
        return _Shapes(xy, layout, {name: [properties.get(name) for _, properties in found] for name in names}, crs)

    def _shapes(self, job: Job, kind: int) -> _Shapes:
        source = self._source
        if kind == lib.TA_GEOMETRY_POINTS and not hasattr(source, "__geo_interface__"):
            if is_path(source):
                return self._from_table(read_table(job, source).frame())
            if hasattr(source, "columns"):
                return self._from_table(source)
            if isinstance(source, (list, tuple, numpy.ndarray)) and numpy.asarray(source[:1]).dtype.kind in "iuf":
                xy = _vertices(numpy.atleast_2d(source))
                return _Shapes(xy, {"count": len(xy)}, {}, None)
        return self._from_geometries(kind)

    def _place(self, job: Job, kind: int, fields: Sequence[str] | None = (), burnt: str | None = None) -> Placed:
        """With at least these of a file's `fields`, or all for None. C gets the `burnt` one too."""
        source = self._source
        name = shown(source) if is_path(source) else None
        if name is not None and not (kind == lib.TA_GEOMETRY_POINTS and _TABLE_NAME.search(name)):
            kept = None if fields is None else new("char *[]", [*fields, *([burnt] if burnt else []), None])
            wanted = options("ta_features_options", kind=kind, crs=job.crs(self._crs), fields=kept)
            pointer = job.ok(lib.ta_features_open(job.pointer, encode(source), wanted))
            return Placed(pointer, _columns_of(lib.ta_features_get_info(pointer)))
        shapes = self._shapes(job, kind)
        own = [options("ta_field", name=burnt, reals=doubles(number_column(shapes.columns, burnt)))] if burnt else []
        arrays = options("ta_feature_arrays", kind=kind, xy=doubles(shapes.xy.ravel()), vertex_count=len(shapes.xy),
                         crs=job.crs(shapes.crs if self._crs is None else self._crs), fields=new("ta_field *[]", own),
                         field_count=len(own), name=name, **shapes.layout)
        return Placed(job.ok(lib.ta_features_new(job.pointer, arrays)), shapes.columns, shapes.is_table,
                      None if "feature_starts" in shapes.layout else shapes.xy,
                      source.index if hasattr(source, "iloc") else None)


def _columns_of(info: Any) -> dict[Any, Any]:
    columns = {}
    for field in (info.fields[position] for position in range(info.field_count)):
        values = field.texts or field.integers or field.reals
        columns[text(field.name)] = [None if field.missing[at] else text(values[at]) if field.texts else values[at]
                                     for at in range(info.count)]
    return columns


def features_of(value: Any) -> Features:
    return value if isinstance(value, Features) else Features(value)


@recorded
def features(source: Path | Any, *, crs: Any = None, x: str | None = None, y: str | None = None) -> Features:
    """
    Polygons or points, with the `crs` that they are in, or a table with the columns `x` and `y` that place its rows.
    Whatever takes features also takes `source` itself.
    """
    return Features(source, crs=crs, x=x, y=y)
