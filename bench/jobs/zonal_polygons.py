"""zonal means by exact shares of polygons, against GDAL's zonal-stats"""
import pathlib
from dataclasses import replace
from typing import Any, Iterable, Iterator

import numpy as np
from osgeo import gdal, ogr

from race import OUT, Bench, Runner, cell_count
from report import Report

FIELDS, CORNERS = 30000, 40


def ring(random: np.random.Generator, centre: complex, radius: float, corners: int, raggedness: float) -> Any:
    """It is star-shaped, and so never crosses itself."""
    angles = (np.arange(corners) + random.uniform(0, 0.8, corners)) * 2 * np.pi / corners
    lobes = 0.85 + 0.1 * np.sin(4 * angles + random.uniform(0, 7)) + 0.05 * np.sin(37 * angles)
    return centre + radius * lobes * random.uniform(1 - raggedness, 1, corners) * np.exp(1j * angles)


def fields(count: int, corners: int) -> Iterator[Any]:
    """Within the unit square, of which they cover a third, in no spatial order."""
    random, side = np.random.default_rng(1), int(np.ceil(count ** 0.5))
    for place in random.permutation(side * side)[:count]:
        centre = complex(place % side + random.uniform(0.3, 0.7), place // side + random.uniform(0.3, 0.7))
        yield ring(random, centre / side, random.uniform(0.3, 0.5) / side, corners, 5 / corners)


def save(path: pathlib.Path, raster: pathlib.Path, rings: Iterable[Any]) -> pathlib.Path:
    if path.exists():
        return path
    like, partial = gdal.Open(str(raster)), path.with_suffix(".partial.gpkg")
    left, cell, _, top, _, _ = like.GetGeoTransform()
    partial.unlink(missing_ok=True)
    file = ogr.GetDriverByName("GPKG").CreateDataSource(str(partial))
    layer = file.CreateLayer("fields", like.GetSpatialRef(), ogr.wkbPolygon)
    layer.CreateField(ogr.FieldDefn("number", ogr.OFTInteger))
    layer.StartTransaction()
    for number, points in enumerate(rings):
        closed = complex(left, top) + np.append(points, points[0]).conj() * cell * like.RasterXSize
        head = b"\1" + np.array([ogr.wkbPolygon, 1, len(closed)], "<u4").tobytes()
        feature = ogr.Feature(layer.GetLayerDefn())
        feature["number"] = number
        feature.SetGeometryDirectly(ogr.CreateGeometryFromWkb(head + closed.astype("<c16").tobytes()))
        layer.CreateFeature(feature)
    layer.CommitTransaction()
    del layer, file
    return partial.rename(path)


def run(bench: Bench) -> Report:
    nir = bench.scenes.band("nir")
    count = max(1, round(FIELDS * (bench.scenes.size / 10980) ** 2))

    def ours(name: str, rings: Iterable[Any] | None = None, compared: bool = False) -> Runner:
        zones = [] if rings is None else ["--zones", str(save(bench.scenes.derived / f"{name}.gpkg", nir, rings))]
        return Runner(f"tilealg zonal, {name.replace('_', ' ')}",
                      [bench.build / "bin/tilealg", "zonal", nir, *zones, "--stats", "mean", "-o", OUT],
                      by_cpu=True, table=True, compared=compared)

    conda = bench.build / "conda/gdal"
    peer = Runner("gdal raster zonal-stats",
                  ["env", f"PROJ_DATA={conda}/share/proj", "GDAL_CACHEMAX=64", "sh", "-c",
                   f'"$@" out.csv && tr -d \'"\' < out.csv > {OUT}', "sh", conda / "bin/gdal", "raster", "zonal-stats",
                   "--quiet", "--pixels=fractional", "--strategy=raster", "--chunk-size=32MB", "--stat=mean",
                   "--include-field=number", f"--zones={bench.scenes.derived}/fields.gpkg", nir],
                  needs=str(conda / "bin/gdal"), by_cpu=True, table=True, tolerance=1e-3)
    usual, theirs, many, detailed = bench.race(
        ours("fields", fields(count, CORNERS), True), peer, ours("ten_times_the_fields", fields(10 * count, CORNERS)),
        ours("ten_times_the_vertices", fields(count, 10 * CORNERS)))
    coast = ring(np.random.default_rng(2), 0.5 + 0.5j, 0.55, 10 ** 6, 2e-4)
    plain, boundary = bench.race(ours("no_zones"), ours("a_million_vertices", [coast]))
    report = Report(f"Zonal means of a uint16 band by {count:,} polygons, in CPU seconds",
                    [replace(result, cells=cell_count(nir))
                     for result in (usual, theirs, many, detailed, plain, boundary)])
    report.at_least(3, "Means by polygons: speed over GDAL's, in CPU time", theirs.seconds / usual.seconds)
    report.at_most(150, "Means by polygons: peak MB", usual.peak_mb)
    report.at_most(11, "Ten times the polygons: time ratio", many.seconds / usual.seconds)
    report.at_most(11, "Ten times their vertices: time ratio", detailed.seconds / usual.seconds)
    report.at_most(2, "A million vertices: time over that with no zones", boundary.seconds / plain.seconds)
    report.chart("Means by polygons", usual, theirs)
    return report
