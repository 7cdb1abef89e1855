"""Zonal means with numpy's bincount, block by block over rasterio, for zone ids that are small.

    zonal_means.py VALUES.tif ZONES.tif OUT.csv
"""
import sys

import numpy as np
import rasterio

from windowed import THREADS

MOST_ZONES = 1 << 16


def main() -> None:
    sums, counts, sizes = np.zeros((3, MOST_ZONES))
    with rasterio.Env(GDAL_CACHEMAX=64, GDAL_NUM_THREADS=THREADS), rasterio.open(sys.argv[1]) as values_file, \
            rasterio.open(sys.argv[2]) as zones_file:
        for _, window in values_file.block_windows(1):
            values, zones = (file.read(1, window=window).ravel() for file in (values_file, zones_file))
            valid = values != values_file.nodata
            if not valid.all():
                sizes[zones] = 1
                values, zones = values[valid], zones[valid]
            zones = zones.astype(np.intp)
            sums += np.bincount(zones, values, MOST_ZONES)
            counts += np.bincount(zones, minlength=MOST_ZONES)
    ids = np.flatnonzero(counts + sizes)
    with np.errstate(invalid="ignore"):
        np.savetxt(sys.argv[3], np.transpose([ids, sums[ids] / counts[ids]]), "%.17g", ",", header="zone,mean")


if __name__ == "__main__":
    main()
