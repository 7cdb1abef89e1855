"""LASWR, IDW and kriging in scipy and numpy, vectorised over runs of cells, on one thread.

    points.py laswr|idw|kriging FOLDER OUT.tif

FOLDER is what examples/make_survey wrote. The parameters are those of ../soil.py.
"""
import os
import sys
from typing import Any, Callable

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np  # noqa: E402
from osgeo import gdal  # noqa: E402
from scipy.linalg import solve  # noqa: E402
from scipy.spatial import cKDTree  # noqa: E402
from scipy.spatial.distance import cdist  # noqa: E402

K, NUGGET, PARTIAL_SILL, RANGE = 32, 60, 60, 1000
Estimator = Callable[[Any], Any]


def laswr(known: Any, values: Any) -> Estimator:
    """The last covariate is a class. As columns of ones and zeros, two classes are 2 apart, as they should be."""
    scales, classes = known[:, :-1].std(axis=0), np.unique(known[:, -1])

    def embed(rows: Any) -> Any:
        return np.hstack([rows[:, :-1] / scales, rows[:, -1:] == classes])

    tree, table = cKDTree(embed(known)), np.column_stack([known[:, :-1] / scales, known[:, -1], values])

    def estimate(cells: Any) -> Any:
        distances, rows = tree.query(embed(cells), K)
        distances *= distances
        weights = (1 - distances / (1.1 * distances[:, -1:])) ** 2
        near = table[rows]
        near[..., :-2] -= (cells[:, :-1] / scales)[:, None]
        near[..., -2] = near[..., -2] != cells[:, -1:]
        least, most = near[..., -1].min(axis=1), near[..., -1].max(axis=1)
        means = (weights[:, None] @ near)[:, 0] / weights.sum(axis=1, keepdims=True)
        near -= means[:, None]
        moments = (near * weights[..., None]).transpose(0, 2, 1) @ near
        slopes = np.linalg.solve(moments[:, :-1, :-1] + np.eye(known.shape[1]), moments[:, :-1, -1:])[..., 0]
        return np.clip(means[:, -1] - (slopes * means[:, :-1]).sum(axis=1), least, most)
    return estimate


def idw(known: Any, values: Any) -> Estimator:
    both = np.column_stack([values, np.ones_like(values)])

    def estimate(cells: Any) -> Any:
        squares = cdist(cells, known, "sqeuclidean")
        squares += 1e-30
        sums = np.reciprocal(squares, out=squares) @ both
        return sums[:, 0] / sums[:, 1]
    return estimate


def kriging(known: Any, values: Any) -> Estimator:
    """In the dual form, which solves once for all cells."""
    def gamma(places: Any) -> Any:
        r = cdist(places / RANGE, known / RANGE)
        np.minimum(r, 1, out=r)
        shape = r * r
        shape *= -0.5 * PARTIAL_SILL
        shape += 1.5 * PARTIAL_SILL
        shape *= r
        return np.add(shape, NUGGET, out=shape, where=r > 0)

    ones = np.ones((len(values), 1))
    weights = solve(np.block([[gamma(known), ones], [ones.T, 0]]), np.append(values, 0))
    return lambda cells: gamma(cells) @ weights[:-1] + weights[-1]


def main(method: str, folder: str, output: str) -> None:
    x, y, values = np.loadtxt(f"{folder}/samples.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3), unpack=True)
    dem = gdal.Open(f"{folder}/dem.tif")
    left, cell, _, top, _, _ = dem.GetGeoTransform()
    if method == "laswr":
        cells = np.dstack([gdal.Open(f"{folder}/{name}.tif").ReadAsArray().astype(float)
                           for name in ("dem", "slope", "wetness", "landuse")])
        estimate, run = laswr(cells[((top - y) // cell).astype(int), ((x - left) // cell).astype(int)], values), 1024
    else:
        cells = np.dstack(np.meshgrid(left + cell * (np.arange(dem.RasterXSize) + 0.5),
                                      top - cell * (np.arange(dem.RasterYSize) + 0.5)))
        estimate, run = (idw if method == "idw" else kriging)(np.column_stack([x, y]), values), 64
    flat = cells.reshape(-1, cells.shape[2])
    estimates = np.concatenate([estimate(flat[start:start + run]) for start in range(0, len(flat), run)])
    file = gdal.GetDriverByName("GTiff").Create(output, dem.RasterXSize, dem.RasterYSize, 1, gdal.GDT_Float32)
    file.SetGeoTransform(dem.GetGeoTransform())
    file.GetRasterBand(1).WriteArray(estimates.reshape(cells.shape[:2]))
    file.FlushCache()


if __name__ == "__main__":
    main(*sys.argv[1:])
