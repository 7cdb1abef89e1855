"""What a new user does first, beside rasterio: arrays, files, a URL, STAC, and another format, in a fork too.

    test_first_lines.py FOLDER      the package must come from under it
"""
import json
import multiprocessing
import os
import pathlib
import sys
import tempfile
import unittest
import warnings

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import tilealg as ta

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "support"))
from mock_server import MockServer, offline_environment  # noqa: E402

try:
    import rasterio
    import xarray  # noqa: F401
except ImportError as missing:
    print(missing)
    sys.exit(77)

RNG = np.random.default_rng(0)
SIDE, STEP = 64, 0.001


def save(path, cells, driver="GTiff"):
    with rasterio.open(path, "w", driver, SIDE, SIDE, 1, "EPSG:4326", rasterio.Affine(STEP, 0, 5, 0, -STEP, 51),
                       cells.dtype, 0) as file:
        file.write(cells, 1)


def reflectance():
    cells = RNG.integers(1000, 5000, (SIDE, SIDE), np.uint16)
    cells[RNG.random(cells.shape) < 0.05] = 0
    return cells


def ndvi_of(red, nir):
    red, nir = (np.where(band, band, np.nan) for band in (red, nir))
    return ((nir - red) / (nir + red)).astype(np.float32)


def make_item(day, cloud):
    """And its NDVI where it is clear."""
    bands = {"red": reflectance(), "nir": reflectance(), "scl": RNG.choice(np.uint8([4, 5, 9]), (SIDE, SIDE))}
    assets = {}
    for key, cells in bands.items():
        save(f"{day}_{key}.tif", cells)
        scaling = {} if key == "scl" else {"scale": 0.0001, "offset": 0}
        assets[key] = {"href": f"{day}_{key}.tif", "type": "image/tiff; application=geotiff", "roles": ["data"],
                       "raster:bands": [{"nodata": 0, **scaling}]}
    item = {"type": "Feature", "stac_version": "1.0.0", "id": f"day{day}", "collection": "sentinel-2-c1-l2a",
            "links": [], "bbox": [5, 51 - SIDE * STEP, 5 + SIDE * STEP, 51], "geometry": None, "assets": assets,
            "properties": {"datetime": f"2024-06-{day:02}T10:30:00Z", "platform": "sentinel-2a",
                           "eo:cloud_cover": cloud}}
    return item, np.where(bands["scl"] == 9, np.nan, ndvi_of(bands["red"], bands["nir"]))


class Field:
    """The top left quarter."""
    EAST, SOUTH = 5 + SIDE / 2 * STEP, 51 - SIDE / 2 * STEP
    __geo_interface__ = {"type": "Polygon", "coordinates": [[(5, 51), (5, SOUTH), (EAST, SOUTH), (EAST, 51), (5, 51)]]}


def sum_of(path):
    return np.nansum(np.asarray(ta.open(path)), dtype=float)


class FirstLines(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("error", ta.ResultWarning)

    def test_the_package_stands_alone(self):
        self.assertTrue(os.path.samefile(os.path.commonpath([ta.__file__, PLACE]), PLACE), ta.__file__)
        self.assertTrue(pathlib.Path(ta.__file__).with_name("py.typed").exists())
        self.assertNotIn("/libtilealg.so", pathlib.Path("/proc/self/maps").read_text())

    def test_arrays_files_and_a_url(self):
        a, b = reflectance(), reflectance()
        assert_array_equal(ta.calc("(nir - red) / (nir + red)", red=a, nir=b, nodata=0), ndvi_of(a, b))
        save("B04.tif", a)
        save("B08.tif", b)
        with MockServer(pathlib.Path.cwd()) as server:
            red, nir = ta.open("B04.tif"), ta.open(f"{server.url}/B08.tif")
            ((nir - red) / (nir + red)).write("ndvi.tif", cog=True)
        with rasterio.open("ndvi.tif") as file:
            assert_array_equal(file.read(1), ndvi_of(a, b))

    def test_scenes(self):
        items, cells = zip(make_item(1, 10), make_item(6, 20), make_item(11, 30), make_item(16, 80))
        pathlib.Path("items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
        summer = ta.scenes(stac="items.json", where="cloud < 40").calc("ndvi", mask="clear")
        kept = np.ma.masked_invalid(cells[:3])
        assert_allclose(summer.reduce("median").to_xarray(), np.ma.median(kept, 0).filled(np.nan), atol=1e-6)
        assert_allclose(summer.zonal(Field())["mean"], kept[:, :SIDE // 2, :SIDE // 2].mean((1, 2)), atol=1e-6)

    def test_the_plugin_beside_gdal_and_after_a_fork(self):
        cells = reflectance()
        with rasterio.Env(GDAL_CACHEMAX=77_000_000):
            save("cells.img", cells, "HFA")
            self.assertEqual(sum_of("cells.img"), cells.sum())
            self.assertEqual(rasterio.env.get_gdal_config("GDAL_CACHEMAX"), 77_000_000)
            self.assertRaises(rasterio.RasterioIOError, rasterio.open, "missing.tif")
        self.assertIn(os.path.realpath(pathlib.Path(ta.__file__).with_name("tilealg-gdal.so")),
                      pathlib.Path("/proc/self/maps").read_text())
        with multiprocessing.get_context("fork").Pool(1) as pool:
            self.assertEqual(pool.apply_async(sum_of, ["cells.img"]).get(120), cells.sum())


if __name__ == "__main__":
    PLACE = os.path.abspath(sys.argv.pop())
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        offline = offline_environment(pathlib.Path(scratch))
        os.environ.clear()
        os.environ.update(offline)
        unittest.main()
