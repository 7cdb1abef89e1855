"""tilealg zonal by polygons and with weights, beside shares of cells that GEOS finds through OGR."""
import csv
import io
import json
import os
import pathlib
import sys

from harness import ND, ROOT, X, Y, Case, gdal, main, np, read, real_data, write
from osgeo import ogr, osr

sys.path.insert(0, str(ROOT / "tests" / "support"))
from mock_server import offline_environment  # noqa: E402
from mock_stac import MockStac, make_item  # noqa: E402

HAS_NETWORK, HAS_PLUGIN = (sys.argv.pop(1) == "ON" for _ in range(2))
ALL = "count,nodata,fraction,area,sum,mean,stddev,min,max,median,p10,mode"


def polygon(*rings):
    """From columns and rows of the usual grid."""
    return {"type": "Polygon",
            "coordinates": [[[X + 10 * float(col), Y - 10 * float(row)] for col, row in [*ring, ring[0]]]
                            for ring in rings]}


def box(left, top, right, bottom):
    return polygon([(left, top), (right, top), (right, bottom), (left, bottom)])


def star(random, col, row, radius):
    angles = (np.arange(9) + random.uniform(0, 0.8, 9)) * 2 * np.pi / 9
    points = col + 1j * row + radius * random.uniform(0.6, 1, 9) * np.exp(1j * angles)
    return list(zip(points.real, points.imag))


def save(path, shapes, epsg=32631, **fields):
    crs = {"crs": {"type": "name", "properties": {"name": f"EPSG:{epsg}"}}} if epsg else {}
    features = [{"type": "Feature", "geometry": shape, "properties": {name: of[i] for name, of in fields.items()}}
                for i, shape in enumerate(shapes)]
    pathlib.Path(path).write_text(json.dumps({"type": "FeatureCollection", **crs, "features": features}))


def geometry(shape):
    return ogr.CreateGeometryFromJson(json.dumps(shape))


def moved(shape, source, target):
    systems = [osr.SpatialReference(osr.GetUserInputAsWKT(f"EPSG:{code}")) for code in (source, target)]
    for system in systems:
        system.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    result = geometry(shape)
    result.Segmentize(result.Boundary().Length() / 200)
    result.Transform(osr.CoordinateTransformation(*systems))
    return json.loads(result.ExportToJson())


def burnt(like, shape, *options):
    raster = gdal.GetDriverByName("MEM").Create("", like.RasterXSize, like.RasterYSize)
    raster.SetGeoTransform(like.GetGeoTransform())
    source = ogr.GetDriverByName("Memory").CreateDataSource("")
    layer = source.CreateLayer("")
    feature = ogr.Feature(layer.GetLayerDefn())
    feature.SetGeometry(shape)
    layer.CreateFeature(feature)
    gdal.PushErrorHandler("CPLQuietErrorHandler")  # neither has a CRS
    gdal.RasterizeLayer(raster, [1], layer, burn_values=[1], options=list(options))
    gdal.PopErrorHandler()
    return raster.ReadAsArray().astype(float)


def shares(path, shape):
    like, shape = gdal.Open(path), geometry(shape)
    left, width, _, top, _, height = like.GetGeoTransform()
    result = burnt(like, shape)
    for row, col in np.argwhere(burnt(like, shape.Boundary().Buffer(width / 20, 1), "ALL_TOUCHED=TRUE")):
        x, y = left + col * width, top + row * height
        cell = ogr.CreateGeometryFromWkt(
            f"POLYGON(({x} {y},{x + width} {y},{x + width} {y + height},{x} {y + height},{x} {y}))")
        common = cell.Intersection(shape)
        result[row, col] = common.Area() / cell.Area() if common.GetDimension() == 2 else 0
    return result


def percentile(values, weights, percent):
    order = np.argsort(values)
    length = (weights ** 2).sum() / weights.sum()
    start = percent / 100 * (weights.sum() - length)
    return values[order] @ np.diff(np.clip(np.r_[0, weights[order].cumsum()], start, start + length)) / length


def summary(cells, share, factors=1.0):
    weights = share * factors
    valid = (share > 0) & ~np.isnan(cells) & ~np.isnan(weights)
    values, weights, count = cells[valid], weights[valid], share[valid].sum()
    mean = np.average(values, weights=weights)
    distinct, positions = np.unique(values, return_inverse=True)
    return {"count": count, "nodata": share.sum() - count, "fraction": count / share.sum(), "area": 100 * count,
            "sum": values @ share[valid], "mean": mean, "min": values.min(), "max": values.max(),
            "stddev": np.average((values - mean) ** 2, weights=weights) ** 0.5, "weight": weights.sum(),
            "median": percentile(values, weights, 50), "p10": percentile(values, weights, 10),
            "mode": distinct[np.bincount(positions, weights).round(7).argmax()], "weighted_sum": values @ weights}


class Tables(Case):
    def table(self, words, warns=False, **popen):
        done = self.call(f"zonal {words}", **popen)
        self.said = done.stderr
        self.assertEqual("warning" in done.stderr, warns, done.stderr)
        return list(csv.DictReader(io.StringIO(done.stdout)))

    def column(self, words, name, **more):
        return [float(row[name] or ND) for row in self.table(f"{words} --stats {name}", **more)]

    def check(self, rows, summaries):
        for row, wanted in zip(rows, summaries, strict=True):
            for name in wanted.keys() & row.keys():
                np.testing.assert_allclose(float(row[name]), wanted[name], 1e-6, 1e-6, err_msg=f"{name} of {row}")


class Shares(Tables):
    def setUp(self):
        super().setUp()
        self.random = random = np.random.default_rng(1)
        cells = np.array([random.normal(1000, 3, (540, 560)), random.integers(-2, 5, (540, 560))])
        self.cells = np.where(random.random(cells.shape) < 0.1, ND, cells)
        write("in.tif", self.cells, "float64")
        self.shapes = [polygon(star(random, 510, 505, 30), star(random, 510, 505, 8)), box(500, 490.5, 530.25, 520),
                       polygon(star(random, 3, 250, 12)), box(7.2, 7.2, 8.1, 7.4), polygon(star(random, 256, 256, 9))]
        save("in.geojson", self.shapes)
        self.shares = [shares("in.tif", shape) for shape in self.shapes]

    def test_as_geos_on_any_threads_and_tiles(self):
        words = f"--zones in.geojson --stats {ALL}"
        rows = self.table(f"in.tif {words} --threads 1")
        self.check(rows, [summary(band, share) for share in self.shares for band in self.cells])
        write("tiled.tif", self.cells, "float64", options=["TILED=YES", "BLOCKXSIZE=1024", "BLOCKYSIZE=1024"])
        self.assertEqual(rows, self.table(f"tiled.tif {words} --threads 3"))
        self.assertEqual(rows, self.table(f"in.tif {words}", env=os.environ | {"TILEALG_CPU": "baseline"}))

    def test_other_rules(self):
        centres = [burnt(gdal.Open("in.tif"), geometry(shape)) for shape in self.shapes]
        for rule, wanted in ("center", centres), ("touched", [(share > 0) * 1.0 for share in self.shares]):
            rows = self.table(f"in.tif:1 --zones in.geojson --stats {ALL} --cells {rule}")
            self.check([rows[0], rows[2]], [summary(self.cells[0], wanted[i]) for i in (0, 2)])
            self.assertAlmostEqual(float(rows[0]["p10"]), np.nanpercentile(self.cells[0][wanted[0] > 0], 10), 9)

    def test_weights_and_classes(self):
        weights = self.random.choice([0.5, 1, 7, 0, ND], (540, 560), p=[0.3, 0.3, 0.3, 0.05, 0.05])
        weights[7, 7:9] = 2
        write("weights.tif", weights)
        self.check(self.table(f"in.tif --zones in.geojson --weights weights.tif --stats {ALL},weight,weighted_sum"),
                   [summary(band, share, weights) for share in self.shares for band in self.cells])
        self.check(self.table("in.tif:2 --zones in.geojson --classes"),
                   [{"zone": zone, "class": value, "count": count, "area": 100 * count,
                     "fraction": count / share[~np.isnan(self.cells[1])].sum()}
                    for zone, share in enumerate(self.shares) for value in range(-2, 5)
                    if (count := share[self.cells[1] == value].sum())])
        zones = self.random.integers(0, 3, (540, 560))
        write("zones.tif", zones, "uint8", nodata=0)
        for more, factors in ("--weights weights.tif", weights), ("", 1):
            self.check(self.table(f"in.tif:2 --zones zones.tif {more} --stats {ALL},weight"),
                       [summary(self.cells[1], (zones == zone) * 1.0, factors) for zone in (1, 2)])
        write("weights.tif", -weights)
        self.refused("zonal in.tif --zones in.geojson --weights weights.tif", 1, "not negative")
        self.refused("zonal in.tif:1 --zones in.geojson --classes", 1, "whole numbers")


class Rows(Tables):
    def setUp(self):
        super().setUp()
        write("in.tif", [[1, 2], [3, ND]])

    def test_every_polygon_has_a_row_with_its_fields(self):
        shapes = [box(1, 0, 2, 1), None, box(50, 50, 60, 60), box(0.25, 0.25, 0.5, 0.5), box(1, 1, 2, 2)]
        save("in.geojson", shapes, name=["007", "=a,b", None, "007", "é"], mean=[1.5, None, 2, 3, 4],
             code=[5, 4, 3, 2, 2 ** 60])
        words = "in.tif --zones in.geojson"
        self.assertEqual(self.call(f"zonal {words} --id name --keep code,mean --stats count,mean,mode").stdout,
                         "zone,code,zone_mean,band,count,mean,mode\n007,5,1.5,1,1,2,2\n\"'=a,b\",4,,1,0,,\n"
                         f",3,2,1,0,,\n007,2,3,1,0.0625,1,1\né,{2 ** 60},4,1,0,,\n")
        rows = json.loads(self.call(f"zonal {words} --id code --keep name --json").stdout)
        self.assertEqual([(row["zone"], row["name"]) for row in rows[:3]], [("5", "007"), ("4", "=a,b"), ("3", None)])
        self.assertEqual([(row["zone"], row["class"]) for row in self.table(f"{words} --classes")],
                         [("0", "2"), ("1", ""), ("2", ""), ("3", "1"), ("4", "")])
        self.has(self.call(f"zonal {words} --dry-run -o out.csv").stdout, "5 polygons", "Memory")
        self.has(self.call("zonal in.tif --zones in.tif -n").stdout, "Zones", "1 tile")
        self.assertFalse(os.path.exists("out.csv"))
        self.refused(f"zonal {words} --id nam", 2, "name", "code")
        self.refused(f"zonal {words} --zones-nodata 0", 2, "polygons")
        self.refused("zonal in.tif --zones in.tif --cells center", 2, "polygons")
        os.rename("in.geojson", "fields")
        self.assertEqual(len(self.table("in.tif --zones fields")), 5)

    def test_polygons_in_the_wrong_place(self):
        save("far.geojson", [box(0, 0, 2, 2)], 32633)
        self.assertEqual(self.column("in.tif --zones far.geojson", "count", warns=True), [0])
        self.has(self.said, "misses the raster", "32633", "32631", "--input-crs")
        self.assertEqual(self.column("in.tif --zones far.geojson --input-crs zones=32631", "sum"), [6])
        save("metres.geojson", [box(0, 0, 2, 2)], None)
        for values in "in.tif", "A A=in.tif":
            self.assertEqual(self.column(f"{values} --zones metres.geojson", "sum", warns=True), [6])
            self.assertEqual(self.column(f"{values} --zones metres.geojson --input-crs 32631", "sum"), [6])
        save("lines.geojson", [{"type": "LineString", "coordinates": [[X, Y], [X + 9, Y - 9]]}])
        self.refused("zonal in.tif --zones lines.geojson", 1, "line")

    def test_many_overlaps_and_too_many_rows(self):
        write("in.tif", np.ones((500, 500)))
        save("in.geojson", [box(0.5, 0.5, 3 + i, 499.5) for i in range(300)])
        self.assertEqual(self.column("A A=in.tif --zones in.geojson", "sum"), [499 * (2.5 + i) for i in range(300)])
        write("bands.tif", np.ones((900, 1, 1)))
        self.refused("zonal bands.tif --zones in.geojson --memory 16M", 1, "270000 rows", "memory limit")

    def test_latitudes(self):
        latitudes = np.arange(89.5, -90, -1)[:, None].repeat(360, 1)
        write("globe.tif", abs(latitudes), cell=1, at=(0, 90), epsg=4326)
        for name, north in ("wide", 90), ("narrow", 5):
            save(f"{name}.geojson", [{"type": "Polygon", "coordinates": [[[-9, 0], [9, 0], [9, north], [-9, north]]]}],
                 None)
        for zones in "", "--zones wide.geojson":
            self.assertEqual(self.column(f"globe.tif {zones}", "mean", warns=True), [45])
            self.has(self.said, "--weights area")
            np.testing.assert_allclose(self.column(f"globe.tif {zones} --weights area", "mean"),
                                       90 - 180 / np.pi, 0.005)
        self.assertEqual(self.column("globe.tif --zones narrow.geojson", "mean"), [2.5])
        self.assertEqual(self.column("globe.tif --zones wide.geojson", "count"), [18 * 90])

    def test_no_place_counts_twice(self):
        def save_box(west, east):
            save("in.geojson", [{"type": "Polygon", "coordinates": [[[west, 0], [east, 0], [east, 2], [west, 2]]]}],
                 None)

        save_box(170, 190)
        for cols in 360, 361, 700:
            write("globe.tif", np.ones((4, cols)), cell=1, at=(-180.5, 3), epsg=4326)
            for values in "globe.tif", "A A=globe.tif":
                row, = self.table(f"{values} --zones in.geojson --stats sum,median")
                self.assertEqual((row["sum"], row["median"]), ("40", "1"))
        write("plain.tif", np.arange(500.0)[None].repeat(4, 0), cell=1, at=(0, 3))
        gdal.Open("plain.tif", gdal.GA_Update).SetProjection("")
        save_box(10, 11)
        self.assertEqual(self.column("plain.tif --zones in.geojson", "sum"), [20])

    def test_coarse_counts_in_a_formula(self):
        write("people.tif", [[90]], cell=30)
        write("low.tif", np.ones((3, 3)))
        save("in.geojson", [box(0, 0, 3, 3)], name=["-5"])
        words = "p*low p=people.tif low=low.tif --zones in.geojson --id name"
        self.assertEqual(self.table(words, warns=True)[0]["sum"], "810")
        row, = self.table(f"{words} --resample sum")
        self.assertEqual((row["zone"], round(float(row["sum"]), 4)), ("-5", 90))

    def test_clip(self):
        values = np.arange(64.0).reshape(8, 8)
        write("in.tif", values)
        write("ids.tif", np.ones((8, 8), "uint8"))
        save("zone.geojson", [box(0, 0, 8, 8)])
        save("clip.geojson", [box(1, 1, 3, 3), box(5, 4, 6, 7)])
        for source in "in.tif", "A A=in.tif":
            for zones in "", "--zones ids.tif", "--zones zone.geojson":
                row, = self.table(f"{source} {zones} --clip clip.geojson --stats count,sum")
                self.assertEqual((float(row["count"]), float(row["sum"])),
                                 (7, values[1:3, 1:3].sum() + values[4:7, 5].sum()), (source, zones))

    def test_only_blocks_under_a_polygon_are_read(self):
        write("in.tif", np.ones((1024, 1024)), "uint8", options=["TILED=YES", "COMPRESS=DEFLATE"])
        save("in.geojson", [polygon([(9, 9), (1000, 9), (1000, 1000), (990, 1000), (990, 19), (9, 19)])])
        file = gdal.Open("in.tif")
        with open("in.tif", "r+b") as stored:
            for col, row in np.ndindex(3, 3):
                stored.seek(int(file.GetRasterBand(1).GetMetadataItem(f"BLOCK_OFFSET_{col}_{row + 1}", "TIFF")))
                stored.write(b"\xff" * 20)
        self.assertEqual(self.column("in.tif --zones in.geojson", "sum"), [19720])
        self.call("zonal in.tif", 1)


class Scenes(Tables):
    def test_each_date_is_on_its_own_grid(self):
        random, items, wanted = np.random.default_rng(2), [], []
        field = polygon(star(random, 20, 20, 9))
        elsewhere = moved(field, 32631, 32632)
        corner = np.round(elsewhere["coordinates"][0][0], -1) + (-250, 200)
        save("fields.geojson", [moved(field, 32631, 4326)], None, name=["north"])
        for day, epsg, at, shape in ((1, 32631, (X, Y), field), (2, 32632, corner, elsewhere),
                                     (3, 32631, (X + 3, Y), field), (4, 32631, (X - 40, Y), field),
                                     (5, 32631, (X + 90000, Y), None)):
            red, nir = random.integers(1100, 6000, (2, 40, 40))
            classes = random.choice([4, 4, 9], (20, 20))
            files = {key: f"2024-06-0{day}/{key}.tif" for key in ("red", "nir", "scl")}
            for path, cells in zip(files.values(), (red, nir, classes)):
                write(path, cells, "uint16", cell=400 // len(cells), at=at, epsg=epsg)
            items.append(make_item(pathlib.Path(), f"S2A_{day}", f"2024-06-0{day}T10:40:00Z", files))
            ndvi = np.where(classes.repeat(2, 0).repeat(2, 1) == 4, (nir - red) / (nir + red - 2000), ND)
            wanted += [summary(ndvi, shares(files["red"], shape))] if shape else []

        def check(source, **popen):
            self.table(f"ndvi --stac {source} --mask clear --zones fields.geojson --id name -o fields.csv --overwrite",
                       **popen)
            rows = list(csv.DictReader(pathlib.Path("fields.csv").read_text().splitlines()))
            self.assertEqual([(row["zone"], row["date"]) for row in rows],
                             [("north", f"2024-06-0{day}") for day in range(1, 5)])
            for name in "count", "mean", "sum":
                np.testing.assert_allclose([float(row[name]) for row in rows], [of[name] for of in wanted], 1e-3, 1e-3)

        pathlib.Path("items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
        check("items.json")
        self.assertEqual(len(self.column("A A='2024*/red.tif' --zones fields.geojson", "median")), 5)
        if HAS_NETWORK:
            with MockStac(pathlib.Path(), items) as server:
                check(f"{server.api} --collection {items[0]['collection']}",
                      env=offline_environment(pathlib.Path.cwd()))
                self.assertFalse([seen for seen in server.log if "06-05" in seen.path])
                self.assertNotIn("outside the area", self.said)


class RealData(Tables):
    def test_people_are_not_multiplied(self):
        folder = real_data(self, "vectors/sao-miguel")
        if not HAS_PLUGIN:
            self.skipTest("there is no plug-in")
        people, zones = f"{folder}/gpw_v411_2020_count_2020.tif", f"--zones {folder}/concelhos.gpkg"
        source = ogr.Open(f"{folder}/concelhos.gpkg")
        wanted = [np.nansum(read(people)[0] * shares(people, json.loads(feature.geometry().ExportToJson())))
                  for feature in source.GetLayer(0)]
        np.testing.assert_allclose(self.column(f"{people} {zones}", "sum"), wanted, 1e-6)
        as_weights = sum(self.column(f"{folder}/eu_dem_v11.tif {zones} --weights {people}", "weight"))
        np.testing.assert_allclose(as_weights, sum(wanted), 0.05)


main()
