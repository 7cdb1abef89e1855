"""What the tests of layers share. Each script takes the path of the command, to compare with."""
import os
import pathlib
import re
import subprocess
import sys
import warnings

sys.path[:0] = [str(pathlib.Path(__file__).resolve().parents[1] / folder) for folder in ("cli", "support")]
import harness  # noqa: E402
from harness import ND, ROOT, X, Y, band_names, describe, main, np, read, sentinel2, write  # noqa: E402, F401

try:
    import pandas
    import xarray  # noqa: F401
except ImportError:
    print("This test needs python3-pandas and python3-xarray.")
    sys.exit(harness.SKIPPED)

import tilealg as ta  # noqa: E402


def box(left, top, right, bottom, cell=10, **properties):
    """A GeoJSON feature, by its edges in cells."""
    corners = (left, top), (right, top), (right, bottom), (left, bottom)
    ring = [[X + cell * col, Y - cell * row] for col, row in corners]
    return {"type": "Feature", "properties": properties, "geometry": {"type": "Polygon", "coordinates": [ring]}}


def collection(*features):
    return {"type": "FeatureCollection", "crs": {"type": "name", "properties": {"name": "EPSG:32631"}},
            "features": list(features)}


class Case(harness.Case):
    """A warning from the package fails a test that doesn't expect it."""

    def setUp(self):
        super().setUp()
        warnings.simplefilter("error", ta.ResultWarning)

    def recipe(self, output, before=""):
        """Runs the first block of the recipes that writes it. Returns the Python block that follows, or ""."""
        blocks = re.findall(r"^```sh\n(.*?)^```\n(?:\n<!-- not run -->\n```python\n(.*?)^```)?",
                            (ROOT / "docs/recipes.md").read_text(), re.M | re.S)
        script, code = next(block for block in blocks if f"{before}-o {output}" in block[0])
        subprocess.run(["bash", "-euc", script], check=True, capture_output=True, timeout=60)
        return code

    def recipe_in_both(self, output, before=""):
        """Runs its command here, and its Python form in the folder `python`, which starts with the same scenes."""
        if not os.path.exists("python"):
            inputs = os.listdir()
            os.mkdir("python")
            for name in inputs:
                os.symlink(f"../{name}", f"python/{name}")
        code = self.recipe(output, before)
        os.chdir("python")
        exec(code, {"ta": ta})
        os.chdir("..")

    def equal(self, got, wanted):
        self.assertEqual(np.shape(got), np.shape(wanted))
        np.testing.assert_array_equal(got, wanted)

    def same_file(self, ours, theirs, names=True):
        """In its cells, grid, date and how each band is stored."""
        self.equal(read(ours), read(theirs))
        self.assertTrue(np.isfinite(read(ours)).any())
        keys = ["type", "noDataValue", "scale", "offset", "overviews", *["description"] * names]
        a, b = ([file["geoTransform"], file["coordinateSystem"], file["metadata"].get("", {}).get("TILEALG_DATE"),
                 [[band.get(key) for key in keys] for band in file["bands"]]] for file in map(describe, (ours, theirs)))
        self.assertEqual(a, b)

    def like_command(self, layer, words, names=True, **writing):
        self.compute(words)
        layer.write("ours.tif", overwrite=True, **writing)
        self.same_file("ours.tif", "out.tif", names)

    def same_table(self, ours, path):
        theirs = pandas.read_csv(path, float_precision="round_trip")
        self.assertGreater(len(theirs), 0)
        self.assertEqual(list(ours), list(theirs))
        for name in theirs:
            if ours[name].dtype.kind == "f":
                np.testing.assert_allclose(ours[name], theirs[name], 1e-12, err_msg=name)
            else:
                self.assertEqual(list(ours[name].astype(str)), list(theirs[name].astype(str)))
