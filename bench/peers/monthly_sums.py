"""Sums a netCDF variable by month with xarray, into a GeoTIFF for each. Or only reads it, and prints the seconds.

    monthly_sums.py FILE VARIABLE [FOLDER]
"""
import sys
import time

import netCDF4


def read_alone(path: str, name: str) -> None:
    """Whole chunks, once each, with nothing masked or scaled."""
    start = time.perf_counter()
    variable = netCDF4.Dataset(path)[name]
    variable.set_auto_maskandscale(False)
    depth = 1 if variable.chunking() == "contiguous" else variable.chunking()[0]
    for first in range(0, len(variable), depth):
        variable[first:first + depth]
    print(time.perf_counter() - start)


def sum_by_month(path: str, name: str, folder: str) -> None:
    import xarray
    from osgeo import gdal

    for month in xarray.open_dataset(path)[name].load().resample(time="MS").sum(min_count=1):
        file = gdal.GetDriverByName("GTiff").Create(
            f"{folder}/sum_{str(month.time.values)[:7]}.tif", *month.shape[::-1], 1, gdal.GDT_Float32,
            ["TILED=YES", "BLOCKXSIZE=512", "BLOCKYSIZE=512", "COMPRESS=DEFLATE", "ZLEVEL=1", "PREDICTOR=3"])
        file.WriteArray(month.values[::-1])
        del file


if len(sys.argv) > 3:
    sum_by_month(*sys.argv[1:])
else:
    read_alone(*sys.argv[1:])
