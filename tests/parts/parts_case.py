"""What the tests of parts share. Each script takes the program, and whether it has the network and the plug-in."""
import pathlib
import re
import shlex
import subprocess
import sys

TESTS = pathlib.Path(__file__).resolve().parents[1]
sys.path[:0] = str(TESTS / "cli"), str(TESTS / "support")
import harness  # noqa: E402
from harness import X, Y, describe, gdal, main, np, read, write  # noqa: E402, F401

HAS_NETWORK, HAS_PLUGIN = (sys.argv.pop(1) == "ON" for _ in range(2))


def noise(seed, rows, cols, most=1000):
    return np.random.default_rng(seed).integers(1, most, (rows, cols))


def contents(name="out"):
    """The bytes of a result's VRT and of each file in its folder."""
    paths = [*pathlib.Path().glob(f"{name}.vrt"), *pathlib.Path(name).iterdir()]
    return {path.name: path.read_bytes() for path in paths}


def stamps(name="out"):
    return {path.name: (path.stat().st_ino, path.stat().st_ctime_ns) for path in pathlib.Path(name).iterdir()}


def polygon(path, *corners):
    ring = [[X + x, Y - y] for x, y in (*corners, corners[0])]
    pathlib.Path(path).write_text('{"type": "Polygon", "crs": {"type": "name", "properties": {"name": "EPSG:32631"}},'
                                  f'"coordinates": [{ring}]}}')


class Case(harness.Case):
    def parts(self, words, side=64, **popen):
        """Writes out.vrt. Returns how many parts were written and kept."""
        self.said = self.call(f"{words} --parts {side} -o out.vrt", **popen).stderr
        return tuple(map(int, re.search(r"(\d+) written, (\d+) kept", self.said).groups()))

    def changed(self, words, side=64, **popen):
        """The names of the parts that a rerun writes."""
        before = stamps()
        written, _ = self.parts(words, side, **popen)
        names = {name for name, stamp in stamps().items() if before.get(name) != stamp}
        self.assertEqual(len(names), written)
        return names

    def on_cluster(self, words, side=64):
        """The same on the engine of child processes, which kills each task once."""
        done = subprocess.run([sys.executable, TESTS / "spark/child_engine.py", "--", "tilealg", *shlex.split(words),
                               "--parts", str(side), "-o", "out.vrt"], capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.said = done.stderr
        return tuple(map(int, re.search(r"(\d+) written, (\d+) kept", self.said).groups()))

    def equals_one_file(self, words, **popen):
        """That GDAL reads out.vrt as it does the file of the same call."""
        self.call(f"{words} -o one.tif --overwrite", **popen)
        self.same_raster("out.vrt", "one.tif")

    def same_raster(self, vrt, tiff):
        ours, one = gdal.Open(vrt), gdal.Open(tiff)
        np.testing.assert_allclose(ours.GetGeoTransform(), one.GetGeoTransform(), rtol=1e-14)
        self.assertTrue(ours.GetSpatialRef().IsSame(one.GetSpatialRef()))
        np.testing.assert_array_equal(ours.ReadAsArray(), one.ReadAsArray())
        np.testing.assert_array_equal(read(vrt), read(tiff))
        labels = "type", "description", "noDataValue", "scale", "offset", "unit", "colorInterpretation"
        self.assertEqual(*([{key: band.get(key) for key in labels} for band in describe(path)["bands"]]
                           for path in (vrt, tiff)))
