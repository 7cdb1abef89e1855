"""A time series to race on: dates that all differ, with a season, a trend, noise, and clouds as NoData."""
import datetime
import pathlib
import sys
from typing import Any

import numpy as np
from osgeo import gdal, gdal_array

from scenes import WRITING, quick_tiles, translate

COUNT, SIDE, CLOUDY = 36, 2048, 0.3
# Reflectance times 10,000, of bare ground and of full cover.
BANDS = {"green": (1300, 700), "red": (1700, 400), "nir": (2300, 4600), "swir1": (3100, 1600)}


def days() -> list[datetime.date]:
    """About ten days apart, but not evenly."""
    late = np.random.default_rng(0).integers(0, 5, COUNT)
    return [datetime.date(2021, 1, 1) + datetime.timedelta(10 * number + int(late[number])) for number in range(COUNT)]


def patches(random: Any, side: int, across: int) -> Any:
    """Smooth noise, whose features are about `across` cells wide."""
    coarse = random.normal(size=(side // across + 2,) * 2).astype("f4")
    return gdal_array.OpenArray(coarse).ReadAsArray(buf_xsize=side, buf_ysize=side, resample_alg=gdal.GRIORA_Cubic)


def cloudy_dates(work: pathlib.Path, band: str = "nir", side: int = SIDE) -> list[pathlib.Path]:
    """A band's files, as nir_2021-01-05.tif, of uint16 with NoData 0. All bands have the same clouds."""
    folder = work / f"dates-{side}"
    paths = [folder / f"{band}_{day}.tif" for day in days()]
    if paths[-1].exists():
        return paths
    print(f"making {COUNT} dates of {band} in {folder.name}", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    land, noise = np.random.default_rng(1), np.random.default_rng(list(band.encode()))
    vigour, peak, trend = (patches(land, side, across) for across in (12, 40, 90))
    bare, covered = BANDS[band]
    for number, (day, path) in enumerate(zip(days(), paths)):
        sky, year = np.random.default_rng([2, number]), (day - days()[0]).days / 365.25
        cover = (0.6 + 0.12 * vigour) * np.exp(-((year - 0.5 - 0.06 * peak) / 0.2) ** 2) + 0.05 * trend * year
        cells = bare + (covered - bare) * cover + 60 * noise.standard_normal((side, side), "f4")
        cloud = patches(sky, side, 75) + 0.3 * patches(sky, side, 8)
        cells = np.where(cloud > np.quantile(cloud[::4, ::4], 1 - CLOUDY), 0, cells.clip(1, 10000)).astype("u2")
        scene = gdal_array.OpenArray(cells)
        scene.SetGeoTransform((600000, 10, 0, 5700000, 0, -10))
        translate(scene, path, f"{WRITING} {quick_tiles(512, 2)} -a_srs EPSG:32631 -a_nodata 0", quiet=True)
    return paths
