"""Times ducc0's gridder on the arrays that bench/gridder.c reads: ducc.py PREFIX double|single PIXELS RADIANS OUT"""
import os
import sys
from time import perf_counter

import ducc0
import numpy as np

prefix, precision, pixels, radians, out = sys.argv[1:]
threads = len(os.sched_getaffinity(0))
ducc0.misc.resize_thread_pool(threads)  # or OMP_NUM_THREADS would cap it
real, pair = ("f4", "c8") if precision == "single" else ("f8", "c16")
uvw = np.fromfile(f"{prefix}.uvw").reshape(-1, 3)
frequencies = np.fromfile(f"{prefix}.freq")
values = np.fromfile(f"{prefix}.vis", pair).reshape(len(uvw), -1)
weights = np.fromfile(f"{prefix}.wgt", real).reshape(len(uvw), -1)

start = perf_counter()
image = ducc0.wgridder.vis2dirty(uvw=uvw, freq=frequencies, vis=values, wgt=weights, npix_x=int(pixels),
                                 npix_y=int(pixels), pixsize_x=float(radians), pixsize_y=float(radians),
                                 epsilon=1e-5, do_wgridding=True, nthreads=threads)
print(perf_counter() - start)
with open(out, "wb") as file:
    for row in image:
        file.write(row.astype("f4").tobytes())
