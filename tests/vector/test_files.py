"""Vector files on rasters, against GDAL and GEOS. It takes the path of the program of probe.c."""
import functools
import http.server
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import threading
import unittest
import zipfile

try:
    import numpy as np
    from osgeo import gdal, ogr, osr
except ImportError:
    print("This test needs python3-gdal and python3-numpy.")
    sys.exit(77)

gdal.UseExceptions()
PROBE = os.path.abspath(sys.argv.pop(1))
DATA = os.environ.get("TILEALG_TEST_DATA", "")
EXACT, CENTER, TOUCHED = "123"
# GDAL 3.11 renamed this driver, and a translation can take its warning about the old name for a failure.
MEMORY = "MEM" if int(gdal.VersionInfo()) >= 3110000 else "Memory"
needs_plugin = unittest.skipUnless(os.environ.get("TILEALG_PLUGIN"), "there is no plug-in")


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def polygon(*rings, crs=None):
    named = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    return {"coordinates": rings, "type": "Polygon", **named}


def feature(geometry, **properties):
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def collection(*features):
    return {"features": features, "type": "FeatureCollection"}


def crs_of(text):
    crs = osr.SpatialReference()
    crs.SetFromUserInput(text)
    crs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return crs


class Files(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        self.grid("EPSG:4326", 0, 10, 1, 10, 10)

    def grid(self, crs, west, north, cell, cols, rows):
        self.raster = "grid.tif"
        file = gdal.GetDriverByName("GTiff").Create(self.raster, cols, rows)
        file.SetGeoTransform((west, cell, 0, north, 0, -cell))
        file.SetSpatialRef(crs_of(crs))

    def probe(self, source, rule=EXACT, *fields, says="", fails=False):
        """The shares of each feature. `source` is a name, bytes, or an object for JSON."""
        if not isinstance(source, str):
            pathlib.Path("a.json").write_bytes(source if isinstance(source, bytes) else json.dumps(source).encode())
            source = "a.json"
        done = subprocess.run([PROBE, source, self.raster, rule, *fields], capture_output=True, encoding="utf-8")
        self.assertRegex(done.stderr, says or "^$")
        self.assertEqual(done.returncode, fails)
        self.lines = [line.split("\t") for line in done.stdout.splitlines()]
        if fails:
            return None
        file = gdal.Open(self.raster)
        shares = np.zeros((int(self.told("count")[0][0]), file.RasterYSize, file.RasterXSize), "float32")
        for index, row, col, cols, share in self.told("run"):
            shares[int(index), int(row), int(col):int(col) + int(cols)] = float(share)
        return shares

    def told(self, kind):
        return [line[1:] for line in self.lines if line[0] == kind]

    def values(self, name):
        kinds = {"none": lambda _: None, "text": str, "integer": int, "real": float}
        return [kinds[kind](text) for field, kind, text in self.told("value") if field == name]

    def test_forms_of_geojson(self):
        shape = polygon(box(1, 1, 3.5, 3), box(2, 1.5, 3, 2.5))
        line = json.dumps(feature(shape)).encode()
        others = [{"type": "Point", "coordinates": [1, 2]}, {"type": "LineString", "coordinates": box(0, 0, 9, 9)}]
        for source, areas in [
                (shape, [4]), (feature(shape), [4]), ([feature(shape)], [4]), (collection(), []),
                (b"\xef\xbb\xbf" + line + b"\r\n" + line, [4, 4]), (b"\x1e" + line + b"\n", [4]),
                ({"type": "GeometryCollection", "geometries": [shape, *others, shape]}, [4]),
                (polygon([[1, 1, 7], [3, 1, 7], [3e0, 2.0, None]]), [1]),
                (collection(feature(None), feature(polygon()), feature(shape), feature(polygon([]))), [0, 0, 4, 0])]:
            self.assertEqual(self.probe(source).sum((1, 2)).tolist(), areas, source)
        self.probe(collection(*map(feature, [shape, *others])), says="2 of its 3 features are not polygons")

    def test_fields_keep_their_types(self):
        rows = [feature(None, text="007", big=2**63 - 1, mixed=1, huge=10**20, lossy=2**60 + 1, nested=[1, "a b"]),
                {"id": "own", **feature(None, text='São "\\', big=None, mixed=0.1, lossy=0.5, flag=True)}]
        self.probe({"properties": {"title": 1}, "id": 3, **collection(*rows)})
        wanted = {"text": ["007", 'São "\\'], "big": [2**63 - 1, None], "mixed": [1, 0.1], "id": [None, "own"],
                  "huge": [str(10**20), None], "lossy": [str(2**60 + 1), "0.5"], "nested": ['[1,"a b"]', None],
                  "flag": [None, 1], "title": []}
        self.assertEqual({name: self.values(name) for name in wanted}, wanted)
        self.probe(collection(*rows), EXACT, "name", fails=True, says='no field "name": choose one of text, big')

    def test_what_python_writes_in_pieces_of_any_length(self):
        rows = [feature(None, real=value, text='NaN \\" Infinity\\') for value in (np.nan, -np.inf, 1.5)]
        text = json.dumps(collection(*rows)).encode()
        for cut in [text.index(word) + 1 for word in (b"NaN,", b"-Inf", b"nfinity,", b" \\", b"1.5")] + [0]:
            self.probe(b" " * (2**20 - cut - 1) + text)
            self.assertEqual(self.values("real"), [None, -np.inf, 1.5])
            self.assertEqual(self.values("text"), [rows[0]["properties"]["text"]] * 3)

    def test_bad_input(self):
        for source, says in [
                (b'{"type":"Polygon","coordinates":[[[1,2],', "truncated"), (b"", "empty"),
                (b'{"type":"Point",\n\n"a":Nope}', "line 3"), (b'{"a":"\xe9"}', "UTF-?8"),
                (b'{"a":"\\u0000"}', "u0000"),
                (b'{"a":' + b"[" * 999, "levels"), (b'{"a":"' + b"x" * 5000000, "bytes"), (b"[] x", "line 1"),
                (b'{"type":"Point",\n"coordinates":[1]}', "line 2.*two coordinates"),
                ({"type": "Polygon", "coordinates": box(0, 0, 1, 1)}, "Polygon"), ({"type": "Topology"}, "Topology"),
                ({"type": "LineString", "coordinates": box(0, 0, 1, 1)}, "has lines, where polygons or points"),
                (polygon(box(5e5, 4e6, 6e5, 5e6)), "x 500000 to 600000.*raster x 0 to 10.*--input-crs"),
                (polygon(box(30, 120, 31, 121)), "longitude before latitude"),
                (polygon(box(0, 0, 1, 1), crs="EPSG:1"), "--input-crs"), ("absent.gpkg", "absent.gpkg")]:
            self.probe(source, says=says, fails=True)
        self.probe(polygon(box(50, 1, 51, 2)), says="misses.*x 50 to 51.*raster x 0 to 10.*--input-crs")
        self.grid("EPSG:32631", 5e5, 4e6, 10, 10, 10)
        self.assertEqual(self.probe(polygon(box(5e5, 4e6 - 20, 5e5 + 30, 4e6)), says="taken to be").sum(), 6)

    def test_across_the_antimeridian(self):
        halves = {"type": "MultiPolygon", "coordinates": [[box(170, 0, 180, 10)], [box(-180, 0, -170, 10)]]}
        for west in (-180, 0):
            self.grid("EPSG:4326", west, 90, 10, 36, 18)
            for shape in (polygon(box(170, 0, 190, 10)), polygon(box(170, 0, -170, 10)), halves):
                cells = np.roll(self.probe(shape)[0], west // 10, 1)
                self.assertEqual((cells.sum(), cells[8, 17], cells[8, 18]), (2, 1, 1))
                self.assertEqual(np.float64(self.told("bounds")[0]).tolist(), [170, 0, 190, 10])
            self.assertEqual(self.probe(polygon(box(-180, -90, 180, 90))).min(), 1)
        self.probe({"type": "MultiPoint", "coordinates": [[-5, 85], [360, 0]]})
        self.assertEqual(self.told("point"), [["0", "35.5", "0.5"], ["0", "0", "9"]])

    def test_curves_poles_and_far_sides(self):
        """A cell's centre, moved to the polygon's CRS, tells whether it is inside a box."""
        cap = [[x, 70] for x in (-135, -45, 45, 135)]
        for grid, shape, limits in [
                (("EPSG:3413", -4e6, 4e6, 1e5, 80, 80), polygon(cap), (-180, 70, 180, 90)),
                (("EPSG:3031", -4e6, 4e6, 1e5, 80, 80), None, (-180, -90, 180, -65)),
                (("EPSG:32660", 6e5, 2e5, 5e3, 80, 80), None, (179, -1, 181, 1)),
                (("EPSG:32631", 1e5, 6e6, 1e4, 80, 80), None, (-170, -80, 4, 51)),
                (("EPSG:3857", -2e7, 2e7, 5e5, 80, 80), None, (100, -90, 250, 20)),
                (("ESRI:54008", -2.1e7, 1e7, 3e5, 140, 67), None, (150, -50, 220, 60)),
                (("EPSG:4326", 0, 90, 2, 180, 20), "EPSG:3413", (-1e6, -2e6, 3e6, 1e6))]:
            self.grid(*grid)
            own = shape if isinstance(shape, str) else "EPSG:4326"
            west, south, east, north = limits
            ring = [[west, south], [(west + east) / 2, south], *box(*limits)[1:]]
            cells = self.probe(shape if isinstance(shape, dict) else polygon(ring, crs=own), CENTER)[0]
            rows, cols = np.indices(cells.shape).reshape(2, -1) + 0.5
            centres = np.column_stack([grid[1] + cols * grid[3], grid[2] - rows * grid[3]])
            moved = osr.CoordinateTransformation(crs_of(grid[0]), crs_of(own)).TransformPoints(centres)
            back = osr.CoordinateTransformation(crs_of(own), crs_of(grid[0])).TransformPoints(moved)
            x, y = np.array(moved).T[:2]
            x = (x - west) % 360 + west if own == "EPSG:4326" else x
            on_map = grid[0] == "EPSG:4326" or abs(np.array(back)[:, 0] - centres[:, 0]) < 1
            inside = (x >= west) & (x <= east) & (y >= south) & (y <= north) & on_map
            self.assertGreater(inside.sum(), 100)
            np.testing.assert_array_equal(cells.ravel(), inside, str(grid))

    @needs_plugin
    def test_other_formats_layers_and_urls(self):
        wanted = self.probe(collection(feature(polygon(box(1, 1, 3.5, 3), box(2, 1.5, 3, 2.5)), name="é", n=2**40)))
        for name in ("a.gpkg", "a.fgb", "a.shp"):
            gdal.VectorTranslate(name, "a.json", layerName="a")
        with zipfile.ZipFile("a.zip", "w") as archive:
            for part in ("shp", "shx", "dbf", "prj"):
                archive.write(f"a.{part}", f"inner/a.{part}")
        quiet = type("Quiet", (http.server.SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(quiet, directory=os.getcwd()))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        urls = [f"http://127.0.0.1:{server.server_port}/a.{kind}" for kind in ("json", "gpkg", "fgb", "zip")]
        for name in ["a.gpkg", "a.fgb", "a.shp", "a.zip"] + urls * (os.environ.get("HAS_NETWORK") == "ON"):
            np.testing.assert_array_equal(self.probe(name), wanted)
            self.assertEqual(self.values("name") + self.values("n"), ["é", 2**40])
        gdal.VectorTranslate("a.gpkg", "a.json", layerName="b", accessMode="update")
        self.probe("a.gpkg", fails=True, says=r"2 layers.*a \(Polygon\), b \(Polygon\)")
        self.probe("a.gpkg:c", fails=True, says='no layer "c"')
        np.testing.assert_array_equal(self.probe("a.gpkg:b"), wanted)
        self.probe("grid.tif", fails=True, says="not GeoJSON")
        os.remove("a.prj")
        self.probe("a.shp", says="has no CRS")
        gdal.VectorTranslate("metres.shp", "a.fgb", dstSRS="EPSG:3857")
        os.remove("metres.prj")
        self.probe("metres.shp", fails=True, says="no CRS.*x 111319.*raster x 0 to 10.*--input-crs")
        for name in ("a.shp", "a.fgb"):
            os.truncate(name, os.path.getsize(name) - 20)
            self.probe(name, fails=True, says=name)

    @needs_plugin
    @unittest.skipUnless(DATA, "TILEALG_TEST_DATA is not set")
    def test_real_polygons(self):
        for source, raster in [("sao-miguel/concelhos.gpkg", "vectors/sao-miguel/gpw_v411_2020_count_2020.tif"),
                               ("olinda/olinda1.shp", "scenes/landsat7-olinda/L7_ETMs.tif")]:
            source, self.raster = f"{DATA}/vectors/{source}", f"{DATA}/{raster}"
            file = gdal.Open(self.raster)
            west, wide, _, north, _, high = file.GetGeoTransform()
            moved = gdal.VectorTranslate("", source, format=MEMORY, dstSRS=file.GetProjection(), segmentizeMaxDist=1e-3)
            shapes = [row.GetGeometryRef().Clone() for row in moved.GetLayer(0)]
            exact, centre, touched = (self.probe(source, rule) for rule in (EXACT, CENTER, TOUCHED))
            np.testing.assert_array_equal(touched, exact > 0)
            for index in range(0, len(shapes), 1 + len(shapes) // 3):
                shape = shapes[index].MakeValid()
                for row, col in np.argwhere(exact[index]):
                    x, y = west + col * wide, north + row * high
                    cell = ogr.CreateGeometryFromJson(json.dumps(polygon(box(x, y, x + wide, y + high))))
                    share = shape.Intersection(cell).GetArea() / cell.GetArea()
                    self.assertAlmostEqual(exact[index, row, col], share, delta=1e-4 if wide > 1 else 1e-7)
                    self.assertEqual(centre[index, row, col], shape.Contains(cell.Centroid()))
                self.assertAlmostEqual(exact[index].sum() * wide * -high / shape.GetArea(), 1, delta=1e-5)


unittest.main()
