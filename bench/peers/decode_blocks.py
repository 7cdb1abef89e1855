"""Has GDAL decode each block of some rasters once, on several threads, and prints the seconds.

    decode_blocks.py THREADS FILE...
"""
import concurrent.futures
import sys
import threading
import time

from osgeo import gdal

gdal.UseExceptions()
gdal.SetConfigOption("GDAL_NUM_THREADS", "1")
own = threading.local()


def decode(path: str, col: int, row: int) -> None:
    if path not in vars(own):
        vars(own)[path] = gdal.Open(path)
    vars(own)[path].GetRasterBand(1).ReadBlock(col, row)


start = time.perf_counter()
with concurrent.futures.ThreadPoolExecutor(int(sys.argv[1])) as pool:
    blocks = []
    for path in sys.argv[2:]:
        file = gdal.Open(path)
        cols, rows = file.GetRasterBand(1).GetBlockSize()
        blocks += [pool.submit(decode, path, col, row)
                   for row in range(-(-file.RasterYSize // rows)) for col in range(-(-file.RasterXSize // cols))]
    for block in blocks:
        block.result()
print(time.perf_counter() - start)
