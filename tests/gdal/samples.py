"""What the plug-in's tests share."""
import pathlib
import sys

sys.path[:0] = [str(pathlib.Path(__file__).parents[1] / folder) for folder in ("cli", "support")]
from harness import Case, driver, gdal, main, np, read, write  # noqa: E402

__all__ = ["Case", "LOSSLESS", "convert", "driver", "gdal", "main", "noise", "np", "read", "write"]
LOSSLESS = "-of JP2OpenJPEG -co REVERSIBLE=YES -co QUALITY=100"
OPTIONAL_DRIVERS = {".jp2": "JP2OpenJPEG", ".nc": "netCDF", ".grb2": "GRIB", ".hdf": "HDF4Image"}
gdal.SetConfigOption("GDAL_PAM_ENABLED", "YES")


def noise(*shape, top=3000):
    return np.random.default_rng(1).integers(0, top, shape)


def convert(source, path, options=""):
    if name := OPTIONAL_DRIVERS.get(pathlib.Path(path).suffix):
        driver(name)
    gdal.Translate(path, source, options=options).FlushCache()
    return path
