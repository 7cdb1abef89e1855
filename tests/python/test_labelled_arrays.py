"""tilealg.calc() on DataArrays and Dask arrays."""
import pickle
import sys
import unittest
import warnings

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import tilealg as ta
from test_arrays import NDVI, bands, focal_max, ndvi

try:
    import dask
    import dask.array as da
    import xarray as xr
except ImportError as missing:
    print(missing)
    sys.exit(77)

UTM_31 = "+proj=utm +zone=31 +datum=WGS84"


def raster(cells, *outer, crs="EPSG:32631", **attrs):
    """As rioxarray opens one."""
    rows, cols = cells.shape[-2:]
    coords = {"y": 995. - 10 * np.arange(rows), "x": 105. + 10 * np.arange(cols),
              "spatial_ref": ((), 0, {"crs_wkt": crs})}
    array = xr.DataArray(cells, coords, (*outer, "y", "x"), attrs=attrs)
    array.encoding["grid_mapping"] = "spatial_ref"
    return array


class Case(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("error", ta.ResultWarning)


class DataArrays(Case):
    def test_labels_come_back(self):
        red, nir = bands(2, 1, 5, 6)
        given = raster(red, "band", _FillValue=0, long_name="red")
        result = ta.calc("ndvi", red=given, nir=raster(nir, "band", crs=UTM_31, nodata=0))
        assert_array_equal(result, ndvi(red, nir))
        xr.testing.assert_identical(result.coords.to_dataset(), given.coords.to_dataset())
        self.assertEqual((result.name, result.dims, result.dtype), ("ndvi", given.dims, np.float32))
        self.assertEqual(result.encoding, {"grid_mapping": "spatial_ref"})
        self.assertEqual(repr({key: float(value) for key, value in result.attrs.items()}), "{'_FillValue': nan}")
        self.assertEqual(ta.calc("a", a=given, dtype="int16").attrs, {"_FillValue": -32768})

    def test_attributes_apply_unless_keywords_do(self):
        given = raster(np.uint16([[0, 1], [2, 3]]), _FillValue=0, scale_factor=0.5, add_offset=1.)
        assert_array_equal(ta.calc("a", a=given), xr.decode_cf(given.to_dataset(name="a")).a)
        assert_array_equal(ta.calc("a", a=given, nodata=3, scale=1, offset=0), [[0, 1], [2, np.nan]])
        assert_array_equal(ta.calc("a", a=given, nodata={"a": None}), [[1, 1.5], [2, 2.5]])

    def test_dimensions_meet_by_name(self):
        a, b = raster(bands(3, 4, 4), "time"), raster(bands(4, 4)).T.assign_coords(band=2)
        weights = xr.DataArray([1, 2, 3], dims="time")
        xr.testing.assert_equal(ta.calc("(a + b) * w", b=b, w=weights, a=a), (a + b) * weights)
        xr.testing.assert_equal(ta.calc("a + b", **xr.Dataset({"a": a, "b": b})), a + b)
        xr.testing.assert_equal(ta.calc("a + b", a=b, b=b.assign_coords(band=3)), 2 * b.drop_vars("band"))
        xr.testing.assert_equal(ta.calc("a + b", a=a, b=a.values), 2 * a)
        assert_array_equal(ta.calc("focal_max(a, 1)", a=a.transpose("x", "y", "time")), focal_max(a.values))

    def test_other_grids_are_refused(self):
        a = raster(bands(4, 4))
        self.assertRaisesRegex(ta.MismatchError, "coordinates", ta.calc, "a + b", a=a, b=a.assign_coords(x=a.x + 5))
        self.assertRaisesRegex(ta.MismatchError, "EPSG:32631 and EPSG:32632", ta.calc, "a + b", a=a,
                               b=raster(a.values, crs="EPSG:32632"))

    def test_bands_by_name(self):
        stack = raster(bands(2, 3, 4, 5), "time", "band", _FillValue=0).assign_coords(band=["blue", "red", "nir"])
        clear = raster(bands(2, 4, 5) > 9, "time")
        result = ta.calc("[ndvi, blue]", stack=stack, clear=clear, mask="clear")
        self.assertEqual((result.dims, list(result.band.values)), (stack.dims, ["ndvi", "blue"]))
        expected = ndvi(stack[:, 1].values, stack[:, 2].values)
        assert_array_equal(result.sel(band="ndvi"), np.where(clear, expected, np.nan))
        self.assertEqual(ta.calc("ndvi", stack=stack).dims, clear.dims)

    def test_coordinates_in_formulas(self):
        a = raster(bands(4, 5))
        xr.testing.assert_equal(ta.calc("a + x() - 2 * y()", a=a), a + a.x - 2 * a.y)
        self.assertRaisesRegex(ta.MismatchError, "evenly", ta.calc, "x()", a=a.assign_coords(x=[1, 2, 4, 8, 9]))

    def test_out(self):
        a, out = raster(bands(4, 4), _FillValue=7), raster(np.zeros((4, 4), np.int16), _FillValue=-1, scale_factor=2)
        self.assertIs(ta.calc("a", a=a.T, out=out), out)
        assert_array_equal(out, np.where(a == 7, -1, a.astype(int)))
        self.assertEqual(out.attrs, {"_FillValue": -1})


class Dask(Case):
    def lazily(self, formula, **keywords):
        with dask.config.set(scheduler=lambda *_, **__: self.fail("it was computed")):
            result = ta.calc(formula, **keywords)
        computed = pickle.loads(pickle.dumps(result)).compute()
        self.assertEqual((computed.shape, computed.dtype), (result.shape, result.dtype))
        return computed

    def test_chunks_may_differ(self):
        red, nir = bands(3, 20, 30), bands(1, 30)
        assert_array_equal(self.lazily(NDVI, red=da.from_array(red, (1, 7, 9)), nir=da.from_array(nir, 4), nodata=0),
                           ndvi(red, nir))
        assert_array_equal(self.lazily(NDVI, red=da.from_array(red, 8), nir=nir, nodata=0), ndvi(red, nir))

    def test_in_a_dataarray(self):
        red, nir = (raster(cells, _FillValue=0) for cells in bands(2, 20, 30))
        xr.testing.assert_identical(self.lazily("ndvi + x()", red=red.chunk(8), nir=nir.chunk(11)),
                                    ta.calc("ndvi + x()", red=red, nir=nir))

    def test_masked_chunks(self):
        cells = np.ma.masked_less(bands(9, 9), 9)
        self.assertEqual(self.lazily("a + 1", a=da.from_array(cells, 4, asarray=False)).tolist(), (cells + 1).tolist())

    def test_results_never_depend_on_chunks(self):
        cells, plane = bands(3, 20, 30), bands(30)
        for formula in ("focal_mean(a, 3) + b", "focal_max(a[2], 25)", "a - global_mean(a)", "a + col() * row()",
                        "[a[3] - b, focal_min(a[1], 1)]", "mean(a, axis=0)", "[b, -b]"):
            with self.subTest(formula):
                assert_allclose(self.lazily(formula, a=da.from_array(cells, (2, 9, 2)), b=da.from_array(plane, 7)),
                                ta.calc(formula, a=cells, b=plane), rtol=1e-6)

    def test_mistakes_come_at_once(self):
        self.assertRaises(ta.FormatError, ta.calc, "a +", a=da.ones(3))
        self.assertRaises(ta.MismatchError, ta.calc, "a + b", a=da.ones(3), b=da.ones(4))
        self.assertRaises(ta.ArgumentError, ta.calc, "a", a=da.ones(3), out=np.ones(3))


if __name__ == "__main__":
    unittest.main()
