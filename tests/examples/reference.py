"""Runs the examples in the folder named by the first argument, and checks them against GDAL and numpy."""
import pathlib
import subprocess
import sys
import tempfile
import unittest

try:
    import numpy as np
    from osgeo import gdal
except ImportError as error:
    print(f"This test needs python3-gdal and python3-numpy: {error}")
    sys.exit(77)

gdal.UseExceptions()
PROGRAMS = pathlib.Path(sys.argv.pop(1)).resolve()


def values(path):
    """The first band in float64, scaled, with NaN for NoData."""
    dataset = gdal.Open(str(path))
    band = dataset.GetRasterBand(1)
    cells = band.ReadAsArray().astype(np.float64) * (band.GetScale() or 1) + (band.GetOffset() or 0)
    return np.where(band.GetMaskBand().ReadAsArray() == 0, np.nan, cells)


def ndvi(red_path, nir_path):
    red, nir = values(red_path), values(nir_path)
    with np.errstate(all="ignore"):
        cells = (nir - red) / (nir + red)
    return np.where(np.isfinite(cells), cells, np.nan).astype(np.float32)


class ExampleTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = pathlib.Path(scratch.name)
        cls.out = cls.folder / "out.tif"

    def setUp(self):
        self.out.unlink(missing_ok=True)

    @staticmethod
    def call(program, *arguments, status=0):
        """Returns what the program wrote to standard error."""
        done = subprocess.run([PROGRAMS / program, *map(str, arguments)], stderr=subprocess.PIPE, text=True)
        assert done.returncode == status, f"{program} exited with {done.returncode}: {done.stderr}"
        return done.stderr

    def check_output(self, cells, like):
        got, source = gdal.Open(str(self.out)), gdal.Open(str(like))
        self.assertEqual(got.RasterCount, 1)
        self.assertEqual(got.GetRasterBand(1).DataType, gdal.GDT_Float32)
        self.assertTrue(np.isnan(got.GetRasterBand(1).GetNoDataValue()))
        self.assertEqual(got.GetMetadataItem("COMPRESSION", "IMAGE_STRUCTURE"), "DEFLATE")
        self.assertEqual(got.GetGeoTransform(), source.GetGeoTransform())
        self.assertTrue(got.GetSpatialRef().IsSame(source.GetSpatialRef()))
        self.assertEqual(got.GetMetadataItem("AREA_OR_POINT"), source.GetMetadataItem("AREA_OR_POINT"))
        self.assertTrue(np.isfinite(cells).any())
        np.testing.assert_array_equal(got.ReadAsArray(), cells)

    def check_ndvi(self, red, nir):
        """Returns the cells."""
        self.assertEqual(self.call("ndvi", red, nir, self.out), "")
        cells = ndvi(red, nir)
        self.check_output(cells, like=red)
        return cells

    def check_max_ndvi(self, pairs):
        """Returns the cells."""
        self.assertEqual(self.call("max_ndvi", *(path for pair in pairs for path in pair), self.out), "")
        cells = np.fmax.reduce([ndvi(*pair) for pair in pairs])
        self.check_output(cells, like=pairs[0][0])
        return cells
