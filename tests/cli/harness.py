"""What the command's tests share. Each script takes the path of the program, then unittest's arguments."""
import os
import pathlib
import shlex
import subprocess
import sys
import tempfile
import unittest

SKIPPED = 77
try:
    import numpy as np
    from osgeo import gdal, gdal_array
except ImportError:
    print("This test needs python3-gdal and python3-numpy.")
    sys.exit(SKIPPED)

gdal.UseExceptions()
gdal.SetConfigOption("GDAL_PAM_ENABLED", "NO")
ROOT = pathlib.Path(__file__).resolve().parents[2]
os.environ["PATH"] = os.path.dirname(os.path.abspath(sys.argv.pop(1))) + os.pathsep + os.environ["PATH"]
ND = np.nan
X, Y = 500000, 4000000


def write(path, cells, dtype="float32", nodata=None, scaling=None, cell=10, at=(X, Y), epsg=32631, names=(),
          options=()):
    """Writes one row, one band or several bands."""
    cells = np.array(cells, dtype, ndmin=3)
    pathlib.Path(path).parent.mkdir(exist_ok=True)
    file = gdal.GetDriverByName("GTiff").Create(path, *cells.shape[::-1],
                                                gdal_array.NumericTypeCodeToGDALTypeCode(cells.dtype), list(options))
    file.SetGeoTransform((at[0], cell, 0, at[1], 0, -cell))
    file.SetProjection(f"EPSG:{epsg}")
    for index, values in enumerate(cells):
        band = file.GetRasterBand(index + 1)
        if nodata is not None:
            band.SetNoDataValue(nodata)
        if scaling:
            band.SetScale(scaling[0])
            band.SetOffset(scaling[1])
        if names:
            band.SetDescription(names[index])
        band.WriteArray(values)


def read(path):
    """Every band as GDAL sees it, scaled, with NaN for NoData."""
    file = gdal.Open(path)
    bands = [file.GetRasterBand(index + 1) for index in range(file.RasterCount)]
    return np.array([np.where(band.GetMaskBand().ReadAsArray(),
                              band.ReadAsArray().astype(float) * (band.GetScale() or 1) + (band.GetOffset() or 0), ND)
                     for band in bands])


def real_data(case, name):
    """The path of a sample, or else the test is skipped."""
    if not os.environ.get("TILEALG_TEST_DATA"):
        case.skipTest("TILEALG_TEST_DATA is not set")
    return os.path.join(os.environ["TILEALG_TEST_DATA"], name)


def driver(name):
    """One of GDAL's drivers, or else the test is skipped: conda-forge packages some of them apart."""
    found = gdal.GetDriverByName(name)
    if not found:
        raise unittest.SkipTest(f"this GDAL has no {name} driver")
    return found


def describe(path):
    return gdal.Info(path, format="json")


def band_names(path):
    return [band.get("description") for band in describe(path)["bands"]]


def doubled(cells):
    return cells.repeat(2, 0).repeat(2, 1)


def sentinel2(folder, seed, size=40, offset=-0.1, at=(X, Y)):
    """Writes a scene. Returns its reflectances by band code, and `clear`, all at 10 m."""
    random, truth = np.random.default_rng(seed), {}
    for code in "B02", "B03", "B04", "B08", "B8A", "B12", "B11":
        coarse = code in ("B8A", "B11", "B12")
        numbers = random.integers(1100, 3000 if code < "B08" else 6000, (size >> coarse,) * 2)
        numbers -= 900 * (code == "B02" and not offset)  # without the offset, a real scene has such dark cells
        numbers[random.random(numbers.shape) < 0.03] = 0
        write(f"{folder}/{code}.tif", numbers, "uint16", scaling=offset and (1e-4, offset), cell=10 << coarse, at=at)
        values = np.where(numbers, numbers * 1e-4 + offset, ND)
        truth[code] = doubled(values) if coarse else values
    classes = random.choice([0, 3, 4, 4, 4, 5, 5, 6, 7, 8, 9], (size // 2,) * 2)
    write(f"{folder}/SCL.tif", classes, "uint8", cell=20, at=at)
    return truth | {"clear": doubled(np.isin(classes, [4, 5, 6]))}


def state_cloud(folder, percent):
    """Gives a scene of sentinel2() that cloud cover."""
    pathlib.Path(folder, "MTD_MSIL2A.xml").write_text(
        f"<Product><Cloud_Coverage_Assessment>{percent}</Cloud_Coverage_Assessment></Product>")


class Case(unittest.TestCase):
    """Each test runs in an empty folder."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(scratch.name)

    def call(self, words, status=0, **popen):
        words = shlex.split(words) if isinstance(words, str) else words
        done = subprocess.run(["tilealg", *words], capture_output=True, text=True, timeout=60, **popen)
        self.assertEqual(done.returncode, status, f"{words}\n{done.stderr}")
        return done

    def compute(self, words):
        """The cells that a call writes to out.tif. What it said is in self.said."""
        self.said = self.call(f"{words} -o out.tif --overwrite").stderr
        return read("out.tif")

    def refused(self, words, status, *texts, **popen):
        before = sorted(os.listdir())
        done = self.call(words, status, **popen)
        self.assertEqual((done.stdout, sorted(os.listdir())), ("", before))
        self.has(done.stderr, "error: ", *texts)

    def has(self, text, *parts):
        for part in parts:
            self.assertIn(part, text)

    def same(self, got, wanted, tolerance=1e-6):
        wanted = np.array(wanted, float, ndmin=3)
        self.assertEqual(got.shape, wanted.shape)
        np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance)


def main():
    unittest.main(warnings="ignore")  # numpy warns of each reduction over nothing but NaN
