"""Runs `tilealg view` for a test, and asks it for things."""
import http.client
import io
import json
import math
import shlex
import subprocess
import tempfile
import urllib.parse

from harness import Case, np, write
from osgeo import osr
from PIL import Image

EQUATOR = 2 * math.pi * 6378137


def place_of(x, y, epsg=32631):
    """In the tile of zoom 0, from 0 to 1."""
    systems = [osr.SpatialReference(), osr.SpatialReference()]
    for system, code in zip(systems, (epsg, 3857)):
        system.ImportFromEPSG(code)
        system.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    east, north, _ = osr.CoordinateTransformation(*systems).TransformPoint(x, y)
    return 0.5 + east / EQUATOR, 0.5 - north / EQUATOR


def tile_at(zoom, place):
    return zoom, int(place[0] * 2**zoom), int(place[1] * 2**zoom)


def grid_of(zoom, col, row):
    """The options for a tile's grid."""
    side = EQUATOR / 2**zoom
    left, top = col * side - EQUATOR / 2, EQUATOR / 2 - row * side
    return f"--crs EPSG:3857 --resolution {side / 256!r} --bounds {left!r},{top - side!r},{left + side!r},{top!r}"


def pixels(source):
    return np.array(Image.open(source).convert("RGBA"))


def dates(size=40):
    """Writes three dates of red and nir, and returns them as [date, band, row, col]."""
    cells = np.random.default_rng(1).integers(100, 5000, (3, 2, size, size))
    for date, bands in zip(("20200105", "20200120", "20200213"), cells):
        for name, values in zip(("red", "nir"), bands):
            write(f"dates/{date}_{name}.tif", values, "uint16", nodata=0)
    return cells


class Viewer:
    def __init__(self, words, env=None):
        self.messages = tempfile.TemporaryFile("w+")
        self.process = subprocess.Popen(["tilealg", "view", *shlex.split(words)], stdout=subprocess.PIPE,
                                        stderr=self.messages, text=True, env=env)
        self.address = self.process.stdout.readline().rstrip("\n")
        self.parts = urllib.parse.urlsplit(self.address)

    def connect(self):
        return http.client.HTTPConnection(self.parts.hostname, self.parts.port, timeout=60)

    def send(self, path, method="GET", headers={}):
        """`path` is whole. Returns the status and the body."""
        connection = self.connect()
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def get(self, name, **query):
        return self.send(f"{self.parts.path}{name}?{urllib.parse.urlencode(query)}")

    def body(self, name, **query):
        status, body = self.get(name, **query)
        assert status == 200, (status, body)
        return body

    def json(self, name, **query):
        return json.loads(self.body(f"{name}.json", **query))

    def cell(self, place, **query):
        return self.json("cell", at="{!r},{!r}".format(*place), **query)

    def tile(self, tile, **query):
        return pixels(io.BytesIO(self.body("tiles/{}/{}/{}.png".format(*tile), **query)))

    def stop(self):
        """Returns the exit status, and what it said."""
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
        self.messages.seek(0)
        return self.process.returncode, self.messages.read()


class ViewerCase(Case):
    def stops_well(self, viewer):
        status, said = viewer.stop()
        self.assertEqual(status, 0, said)

    def view(self, words, env=None):
        viewer = Viewer(words, env)
        self.addCleanup(self.stops_well, viewer)
        self.assertRegex(viewer.address, r"^http://127\.0\.0\.1:\d+/[0-9a-f]{32}/$")
        return viewer
