"""NDVI from file to file by the Python package. Prints its seconds, after the import.

    python_layers.py RED NIR OUT
"""
import sys
import time

import tilealg as ta

red_path, nir_path, output = sys.argv[1:]
start = time.perf_counter()
red, nir = ta.open(red_path), ta.open(nir_path)
((nir - red) / (nir + red)).write(output, compress="deflate:1")
print(time.perf_counter() - start)
