"""The examples on the real scenes under TILEALG_TEST_DATA."""
import os
import pathlib
import sys
import unittest

from reference import ExampleTest, gdal, np

SCENES = pathlib.Path(os.environ.get("TILEALG_TEST_DATA", "")) / "scenes"


class Real(ExampleTest):
    def test_sentinel2(self):
        scene = SCENES / "sentinel2-l2a-29rkh"
        self.check_ndvi(scene / "B04.tif", scene / "B08.tif")

    def test_landsat8_with_its_fill_border(self):
        scene = SCENES / "landsat8-c2-colombia"
        red, nir = (scene / f"LC08_L2SP_008059_20191201_20200825_02_T1_SR_B{band}.TIF" for band in (4, 5))
        fill = gdal.Open(str(red)).ReadAsArray() == 0
        self.assertGreater(fill.mean(), 0.25)
        self.assertTrue(np.isnan(self.check_ndvi(red, nir)[fill]).all())

    def test_cbers4_season(self):
        reds = sorted((SCENES / "cbers4-timeseries").glob("*_B15_*.tif"))
        self.assertEqual(len(reds), 14)
        self.check_max_ndvi([(red, red.with_name(red.name.replace("B15", "B16"))) for red in reds])


if __name__ == "__main__":
    if not os.environ.get("TILEALG_TEST_DATA"):
        print("This test needs real scenes in TILEALG_TEST_DATA.")
        sys.exit(77)
    unittest.main()
