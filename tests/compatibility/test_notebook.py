"""A user's notebook, frozen at 0.2.0: later versions must pass it unchanged."""
import os
import tempfile

import numpy as np
from numpy.testing import assert_allclose

import tilealg as ta

PLACE = {"transform": (500000, 10, 0, 5600000, 0, -10), "crs": "EPSG:32631"}
FIELD = {"type": "Polygon", "coordinates": [[(500000, 5600000), (500100, 5600000), (500000, 5599900)]]}


def notebook():
    red = np.full((40, 40), 1000, np.uint16)
    red[-1] = 0
    for day, value in ("01", 1500), ("11", 7000), ("21", 3000):
        ta.layer(red, nodata=0, **PLACE).write(f"2024-06-{day}_red.tif", dtype="uint16", nodata=0)
        ta.layer(np.full_like(red, value), **PLACE).write(f"2024-06-{day}_nir.tif", dtype="uint16")
    median = np.where(red, 0.5, np.nan)
    assert_allclose(ta.calc("(nir - red) / (nir + red)", red=red, nir=3 * red, nodata=0), median)

    r, n = ta.open("2024-06-21_red.tif"), ta.open("2024-06-21_nir.tif")
    ((n - r) / (n + r)).write("ndvi.tif", cog=True)
    ndvi = ta.open("ndvi.tif")
    assert_allclose(np.asarray(ndvi), median)
    assert_allclose(np.sqrt(ndvi).focal("mean", radius=1)[2:4, 2:4], 0.5 ** 0.5, rtol=1e-6)
    assert_allclose(ndvi.map(lambda cells: 2 * cells).read(), 2 * median)
    assert ndvi.regrid(resolution=20, resample="average").shape == (20, 20)
    assert ndvi.clip(FIELD).shape == (10, 10)

    dates = ta.scenes(red="*_red.tif", nir="*_nir.tif").calc("ndvi")
    assert_allclose(dates.reduce("median").to_xarray(), median)
    assert_allclose(dates.zonal(FIELD, "mean")["mean"], [0.2, 0.75, 0.5])
    assert_allclose(dates.series("5d").read()[:, 0, 0], [0.2, 0.475, 0.75, 0.625, 0.5], rtol=1e-6)
    assert_allclose(ndvi.sample([(500055, 5599945)])["value"], 0.5)
    try:
        ta.calc("red +", red=red)
    except ta.FormatError:
        return
    raise AssertionError("half a formula was taken")


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    notebook()
