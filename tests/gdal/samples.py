"""What the plug-in's tests share."""
import pathlib
import sys

sys.path[:0] = [str(pathlib.Path(__file__).parents[1] / folder) for folder in ("cli", "support")]
from harness import Case, gdal, main, np, read, write  # noqa: E402

__all__ = ["Case", "LOSSLESS", "convert", "gdal", "main", "noise", "np", "read", "write"]
LOSSLESS = "-of JP2OpenJPEG -co REVERSIBLE=YES -co QUALITY=100"
gdal.SetConfigOption("GDAL_PAM_ENABLED", "YES")


def noise(*shape, top=3000):
    return np.random.default_rng(1).integers(0, top, shape)


def convert(source, path, options=""):
    gdal.Translate(path, source, options=options).FlushCache()
    return path
