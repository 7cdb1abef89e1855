"""Runs remote_reader.c, whose path is the argument, beside a server with its files."""
import pathlib
import subprocess
import sys
import tempfile
import threading

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "support"))
from mock_server import MockServer, offline_environment  # noqa: E402

try:
    import numpy as np
    from osgeo import gdal, gdal_array
except ImportError:
    print("This test needs python3-gdal and python3-numpy.")
    sys.exit(77)

LAYOUTS = {"tiles": ["TILED=YES", "COMPRESS=LZW"], "strips": ["BLOCKYSIZE=3"],
           "stream": ["BLOCKYSIZE=1500", "COMPRESS=ZSTD", "ZSTD_LEVEL=1"]}
TOGETHER = 3
waiting, enough = [], threading.Event()


def answer_together(call):
    if not call.headers["Range"].startswith("bytes=0-"):
        waiting.append(call)
        if len(waiting) >= TOGETHER:
            enough.set()
        if not enough.wait(20):
            return call.send(400)
    call.send_file("tiles.tif")


with tempfile.TemporaryDirectory() as name, MockServer(pathlib.Path(name), delay=2) as server:
    cells = np.random.default_rng(1).integers(0, 3000, (1500, 1500))
    for layout, options in LAYOUTS.items():
        source = gdal_array.OpenArray(cells.astype("float64" if layout == "stream" else "uint16"))
        gdal.GetDriverByName("GTiff").CreateCopy(f"{name}/{layout}.tif", source, options=options)
    server.routes["/together/"] = answer_together
    sys.exit(subprocess.call([sys.argv[1], server.url, name], env=offline_environment(pathlib.Path(name))))
