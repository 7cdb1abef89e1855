"""Starts `tilealg view` on NDVI of two files, asks it for tiles, and prints a figure.

    viewer_client.py start|edit|rate PROGRAM RED NIR OUT Z/X/Y...   seconds; OUT gets each tile's mean green
    viewer_client.py memory PROGRAM RED NIR MIB,REQUESTS Z/X/Y...   its peak of resident memory, in MiB
"""
import concurrent.futures
import http.client
import json
import pathlib
import random
import re
import subprocess
import sys
import threading
import urllib.parse
from time import perf_counter
from typing import Iterable, Sequence

import numpy as np
from osgeo import gdal

PAGE = ["", "leaflet.js", "leaflet.css", "view.css", "view.js", "map.js", "legend.js", "cell.js", "chart.js",
        "elements.js"]


class Viewer:
    def __init__(self, command: Sequence[str]):
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        self.address = urllib.parse.urlsplit(self.process.stdout.readline().strip())
        self.own = threading.local()

    def get(self, path: str) -> bytes:
        if not hasattr(self.own, "connection"):
            self.own.connection = http.client.HTTPConnection(self.address.netloc)
        self.own.connection.request("GET", self.address.path + path)
        response = self.own.connection.getresponse()
        body: bytes = response.read()
        if response.status != 200 or (".json" in path and "error" in json.loads(body)):
            raise RuntimeError(f"{path}: {body!r}")
        return body

    def get_all(self, paths: Iterable[str], clients: int = 5) -> list[bytes]:
        """The page fetches five tiles at a time."""
        with concurrent.futures.ThreadPoolExecutor(clients) as pool:
            return list(pool.map(self.get, paths))

    def screen(self, tiles: Sequence[str], **query: str) -> list[bytes]:
        text = urllib.parse.urlencode(query)
        self.get(f"map.json?{text}")
        return self.get_all(f"tiles/{tile}.png?{text}" for tile in tiles)


def mean_green(png: bytes) -> float:
    gdal.FileFromMemBuffer("/vsimem/tile.png", png)
    pixels = gdal.Open("/vsimem/tile.png").ReadAsArray()
    return float((pixels[1] * (pixels[3] > 0)).mean())


def peak_of_memory(viewer: Viewer, tiles: Sequence[str], requests: int) -> float:
    """Each client wanders over the tiles, and now and then all change the formula, which nothing has cached."""
    def wander(client: int) -> None:
        chance = random.Random(client)
        at = chance.randrange(len(tiles))
        for step in range(requests // 8):
            at = (at + 1) % len(tiles) if chance.random() < 0.9 else chance.randrange(len(tiles))
            viewer.get(f"tiles/{tiles[at]}.png?formula=ndvi-{step // 25}")

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(wander, range(8)))
    found = re.search(r"VmHWM:\s*(\d+)", pathlib.Path(f"/proc/{viewer.process.pid}/status").read_text())
    return int(found[1]) / 1024 if found else np.nan


def main() -> None:
    what, program, red, nir, out, *tiles = sys.argv[1:]
    options = {"rate": ["--range", "-0.2,0.9"], "memory": ["--memory", out.split(",")[0] + "M"]}.get(what, [])
    start = perf_counter()
    viewer = Viewer([program, "view", "ndvi", f"red={red}", f"nir={nir}", "--quiet", *options])
    try:
        if what == "memory":
            print(peak_of_memory(viewer, tiles, int(out.split(",")[1])))
            return
        if what == "rate":
            start = perf_counter()
        else:
            viewer.get_all(PAGE)
            viewer.get("site.json")
        pictures = viewer.screen(tiles)
        if what == "edit":
            start = perf_counter()
            pictures = viewer.screen(tiles, formula="1.5 * (nir - red) / (nir + red + 5000)", mask="red < 3000")
        print(perf_counter() - start)
        np.array([mean_green(png) for png in pictures], "f4").tofile(out)
    finally:
        viewer.process.terminate()
        viewer.process.wait()


if __name__ == "__main__":
    main()
