"""Where scenes come from, and the tables and maps that take polygons and points, against the command."""
import json
import os
import pathlib
import re
import shutil
import unittest.mock
import urllib.request

from layer_harness import ND, X, Y, Case, box, collection, describe, main, np, pandas, read, sentinel2, ta, write
from mock_server import offline_environment
from mock_stac import COLLECTION, MockStac, make_item
from osgeo import gdal, osr

HAS_PLUGIN = pathlib.Path(ta.__file__).with_name("tilealg-gdal.so").exists()


class Stac:
    """As pystac's objects are, which can be iterated too."""

    def __init__(self, document, home=None):
        self.document = document | {"links": [*document["links"], {"rel": "self", "href": home}]} if home else document

    def to_dict(self):
        return self.document

    def __iter__(self):
        return iter(())


class Sources(Case):
    def items(self):
        random, items = np.random.default_rng(3), []
        for day, cloud in ("2024-06-01", 10), ("2024-07-04", 60), ("2024-07-19", 20):
            for key, span in ("red", (1100, 3000)), ("nir", (3000, 6000)):
                write(f"{day}/{key}.tif", random.integers(*span, (20, 20)), "uint16")
            write(f"{day}/scl.tif", random.choice([4, 4, 5, 9], (10, 10)), "uint8", cell=20)
            files = {key: f"{day}/{key}.tif" for key in ("red", "nir", "scl")}
            items.append(make_item(pathlib.Path("."), f"S2A_{day}_L2A", f"{day}T10:40:00Z", files,
                                   **{"eo:cloud_cover": cloud}))
        pathlib.Path("items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
        return items

    def test_stac_and_its_table(self):
        self.items()
        scenes = ta.scenes(stac="items.json", where="cloud < 40")
        words = "composite ndvi --stac items.json --where 'cloud < 40' --mask clear --reduce median"
        self.like_command(scenes.calc("ndvi", mask="clear").reduce("median"), words)
        self.equal(scenes.calc("ndvi", mask="clear").reduce("median").to_xarray(), read("out.tif")[0])
        table = scenes.table()
        self.assertEqual((len(scenes), list(table["cloud"])), (2, [10, 20]))
        table.to_csv("frozen.csv", sep=";", index=False, encoding="utf-16")
        for frozen in table, "frozen.csv":
            self.like_command(ta.scenes(table=frozen).calc("ndvi", mask="clear").reduce("median"), words)
        self.equal(scenes.calc("ndvi").to_xarray().time, np.array(["2024-06-01T10:40", "2024-07-19T10:40"], "M8[ns]"))

    def test_a_search_and_a_url(self):
        district = collection(box(2, 3, 15.5, 12))
        pathlib.Path("district.geojson").write_text(json.dumps(district))
        with unittest.mock.patch.dict(os.environ, offline_environment(pathlib.Path.cwd()), clear=True), \
                MockStac(pathlib.Path("."), self.items()) as server:
            try:
                remote = ta.open(f"{server.url}/2024-06-01/red.tif")
            except ta.UnsupportedError:
                self.skipTest("this build has no network")
            self.equal(remote[2:5], read("2024-06-01/red.tif")[0, 2:5])
            scenes = ta.scenes(stac=server.api, collection=COLLECTION, from_="2024-07-01", clip=district)
            self.like_command(scenes.calc("ndvi").reduce("max"), f"composite ndvi --stac {server.api} --reduce max "
                              f"--collection {COLLECTION} --from 2024-07-01 --clip district.geojson")

    def test_a_search_is_made_once(self):
        field = collection(box(2, 3, 15, 12))
        with unittest.mock.patch.dict(os.environ, offline_environment(pathlib.Path.cwd()), clear=True), \
                MockStac(pathlib.Path("."), self.items()) as server:
            scenes = ta.scenes(stac=server.api, collection=COLLECTION)
            looks = scenes.calc("ndvi")
            try:
                near = looks.zonal(field)
            except ta.UnsupportedError:
                self.skipTest("this build has no network")
            pages = len(server.searches)
            self.assertIn("bbox", server.searches[0])
            self.assertTrue(near.equals(looks.zonal(field)))
            self.assertEqual((len(server.searches), len(scenes), len(server.searches)), (pages, 3, 2 * pages))
            server.items.pop()
            self.assertEqual([len(looks.read()), len(scenes.table()), len(looks.sample([(X + 5, Y - 5)]))], [3] * 3)
            self.equal(scenes.calc("red").reduce("count").read(), np.full((20, 20), 3))
            self.assertEqual(len(server.searches), 2 * pages)
            self.assertEqual(len(ta.scenes(stac=Stac(json.load(urllib.request.urlopen(server.api)), server.api))), 2)

    def test_stac_as_objects(self):
        items = self.items()
        wanted = ta.scenes(stac="items.json").calc("ndvi", mask="clear").read()
        whole = {"type": "FeatureCollection", "features": items}
        for given in whole, Stac(whole), items, map(Stac, items):
            self.equal(ta.scenes(stac=given).calc("ndvi", mask="clear").read(), wanted)
        at_home = Stac(items[0], os.path.abspath("item.json"))
        os.mkdir("elsewhere"), os.chdir("elsewhere")
        write("2024-06-01/red.tif", np.ones((20, 20)), "uint16")
        self.equal(ta.scenes(stac=at_home).calc("ndvi", mask="clear").read(), wanted[:1])
        for wrong in [], {}, {"type": "Feature"}:
            self.assertRaises(ta.Error, len, ta.scenes(stac=wrong))
        self.assertRaisesRegex(ValueError, r"scenes\(\)", ta.scenes(stac=items).calc, "ndvi", resolution=20)
        self.assertRaisesRegex(TypeError, "to_dict", ta.scenes, stac=3)
        self.assertRaisesRegex(ValueError, "datetime= is not an option", ta.scenes, stac=items, datetime="2020/2021")

    def test_a_notebook_shows_no_secrets_or_markup(self):
        item = self.items()[0] | {"id": "<b>bold</b>"}
        for asset in item["assets"].values():
            asset["href"] = f"https://me:SECRET@example.invalid/{asset['href']}?sig=SECRET"
        scenes = ta.scenes(stac=item)
        self.assertEqual(repr(scenes), "<tilealg.Scenes: 1>")
        self.assertIn("&lt;b&gt;bold", scenes._repr_html_())
        self.assertNotRegex(scenes._repr_html_(), "SECRET|me:|<b>")

    def test_parts_of_many_scenes_keep_their_grid(self):
        def add(name, x, day, **more):
            write(name, 1000 + np.arange(100).reshape(10, 10) + day, "uint16", nodata=0, at=(x, Y), **more)
            items.append(make_item(pathlib.Path(), name, f"2020-01-{day:02}T10:00:00Z", {"red": name}))

        def written(layer, name):
            with self.assertLogs("tilealg") as logs:
                layer.write(name, parts=64)
            return [int(count) for count in re.search(r"(\d+) written, (\d+) kept", logs.output[-1]).groups()]

        items = []
        for number in range(64):
            add(f"s/{number}.tif", X + 90 * (number // 2), 1 + number % 28)
        median = ta.scenes(stac=items).calc("red").reduce("median")
        with unittest.mock.patch.object(type(median._step.series), "compile", side_effect=AssertionError("opens all")):
            count = written(median, "many.vrt")[0]
        self.equal(read("many.vrt")[0], median.read())
        self.assertEqual(written(median, "many.vrt"), [0, count])

        def moved(per):
            return ta.scenes(stac=items[::-1][:len(items) - 50], crs=3035).calc("red").reduce("max", per=per) * 2

        outputs = {None: "moved.vrt", "year": "yearly_2020.vrt"}
        written(moved(None), "moved.vrt"), written(moved("year"), "yearly.vrt")
        before = {per: describe(name)["geoTransform"] for per, name in outputs.items()}
        add("s/new.tif", X + 4000, 3, cell=9)
        written(moved(None), "moved.vrt"), written(moved("year"), "yearly.vrt")
        for per, name in outputs.items():
            after = describe(name)["geoTransform"]
            shift = (after[3] - before[per][3]) / after[5]
            self.assertEqual(after[1], before[per][1])
            self.assertAlmostEqual(shift, round(shift), 5)

    def test_globs_and_formulas_over_scenes(self):
        cells = np.random.default_rng(4).integers(0, 9, (3, 6, 6)).astype(float)
        for day, values in zip(("20200105", "20200213", "20210220"), cells):
            write(f"a_{day}.tif", values)
        write("dem.tif", cells[0] * 2)
        scenes = ta.scenes(A="a_*.tif", bounds=(X, Y - 40, X + 60, Y))
        stack = scenes.calc("A * k + dem", k=2, dem="dem.tif")
        wanted = (cells * 2 + cells[0] * 2)[:, :4]
        self.equal(np.asarray(stack), wanted)
        self.equal(stack[1, 2:], wanted[1, 2:])
        self.equal((stack - stack.reduce("min")).reduce("max", per="year").read(),
                   [(wanted - wanted.min(0))[:2].max(0), (wanted - wanted.min(0))[2]])
        months = stack.reduce("sum", per="month-of-year")
        self.equal(months.to_xarray().sel(month=2), wanted[1:].sum(0))
        self.assertEqual(months.write("m.tif"), ["m_01.tif", "m_02.tif"])
        self.equal(stack.focal("max", 9).zonal(stats="mean")["mean"], wanted.max((1, 2)))
        pathlib.Path("a_20220101.tif").write_text("broken")
        self.assertRaisesRegex(ta.Error, "a_20220101", stack.read)
        with self.assertWarnsRegex(ta.ResultWarning, "skipping"):
            self.equal(ta.scenes(A="a_*.tif", skip_unreadable=True).calc("A").read(), cells)

    def test_a_zipped_product(self):
        sentinel2("S2_20220105", 1)
        shutil.make_archive("S2_20220105", "zip", ".", "S2_20220105")
        try:
            zipped = ta.scene("S2_20220105.zip")
        except ta.UnsupportedError:
            self.skipTest("this build reads no archives")
        self.equal(zipped.ndvi.read(), ta.scene("S2_20220105").ndvi.read())
        self.equal(ta.scenes("*.zip").calc("ndvi").read()[0], zipped.ndvi.read())

    @unittest.skipUnless(HAS_PLUGIN, "the plug-in is not built")
    @unittest.skipUnless(gdal.GetDriverByName("netCDF"), "this GDAL has no netCDF driver")
    def test_a_time_axis(self):
        cells = np.arange(60, dtype=np.float32).reshape(5, 3, 4)
        file = gdal.GetDriverByName("netCDF").CreateMultiDimensional("rain.nc")
        group, double = file.GetRootGroup(), gdal.ExtendedDataType.Create(gdal.GDT_Float64)
        axes = {"time": ("days since 2020-01-29", range(5)), "lat": ("degrees_north", [2.5, 1.5, 0.5]),
                "lon": ("degrees_east", [0.5, 1.5, 2.5, 3.5])}
        dimensions = [group.CreateDimension(name, None, None, len(values)) for name, (_, values) in axes.items()]
        for dimension, (name, (unit, values)) in zip(dimensions, axes.items()):
            axis = group.CreateMDArray(name, [dimension], double)
            axis.SetUnit(unit), axis.Write(list(map(float, values)))
        group.CreateMDArray("rain", dimensions, double).WriteArray(cells.astype(float))
        del file, group, dimensions, dimension, axis
        monthly = ta.scenes(P="rain.nc:rain").calc("P").reduce("sum", per="month").to_xarray()
        self.equal(monthly, [cells[:3].sum(0), cells[3:].sum(0)])
        self.equal(monthly.time, np.array(["2020-01", "2020-02"], "M8[ns]"))


class Shape:
    def __init__(self, document):
        self.__geo_interface__ = document


class Tables(Case):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(5)
        write("a.tif", self.random.integers(0, 6, (2, 30, 30)), "uint8", nodata=0, names=["p", "q"])
        write("ids.tif", self.random.integers(0, 3, (30, 30)), "uint8", nodata=0)
        self.layer = ta.open("a.tif")

    def test_zonal(self):
        ring = box(1, 1, 20.5, 20, name="ring", mean=1)
        ring["geometry"]["coordinates"] += box(5, 5, 9, 9.5)["geometry"]["coordinates"]
        pair = box(0, 0, 0, 0, name="pair", mean=2) | {"geometry": {"type": "MultiPolygon", "coordinates": [
            box(*edges)["geometry"]["coordinates"] for edges in ((0, 22, 4, 26), (10, 22.3, 14, 29))]}}
        zones = collection(ring, box(0, 0, 0, 0, name="none", mean=3) | {"geometry": None}, pair)
        pathlib.Path("z.geojson").write_text(json.dumps(zones))
        for words, options in [("--id name --keep mean", {"id": "name", "keep": "mean"}),
                               ("--classes --cells touched", {"classes": True, "cells": "touched"}),
                               ("--stats p90,mode,median --weights ids.tif",
                                {"stats": "p90,mode,median", "weights": ta.open("ids.tif")})]:
            self.call(f"zonal a.tif --zones z.geojson {words} -o t.csv --overwrite")
            for given in "z.geojson", Shape(zones), map(Shape, zones["features"]):
                self.same_table(self.layer.zonal(given, **options), "t.csv")
        self.call("zonal a.tif --zones ids.tif --area-unit ha -o t.csv --overwrite")
        for given in "ids.tif", ta.open("ids.tif"), read("ids.tif")[0]:
            self.same_table(self.layer.zonal(given, area_unit="ha"), "t.csv")
        self.assertRaisesRegex(ValueError, "name, mean", self.layer.zonal, zones, id="nom")
        self.assertRaisesRegex(ValueError, "is a Point", self.layer.zonal, {"type": "Point", "coordinates": [X, Y]})

    def test_geojson_is_in_degrees(self):
        systems = [osr.SpatialReference() for _ in range(2)]
        for system, code in zip(systems, (32631, 4326)):
            system.ImportFromEPSG(code), system.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
        field = box(2, 2, 12, 22)
        ring = field["geometry"]["coordinates"][0] = osr.CoordinateTransformation(*systems).TransformPoints(
            field["geometry"]["coordinates"][0])
        for zones in field, ta.features(Shape(field["geometry"]), crs=4326):
            self.assertAlmostEqual(self.layer["p"].zonal(zones)["sum"][0], np.nansum(read("a.tif")[0, 2:22, 2:12]), 3)
        centre = np.mean(ring, axis=0) + 1e-5
        self.equal(self.layer.sample(pandas.DataFrame({"Lon": centre[:1], "Lat": centre[1:2]}))[["p", "q"]],
                   [read("a.tif")[:, 11, 7]])

    def survey(self):
        x, y = X + self.random.uniform(0, 300, 60), Y - self.random.uniform(0, 300, 60)
        table = pandas.DataFrame({"x": x, "y": y, "p": 2 + np.sin((x - X) / 60) + (Y - y) / 200})
        table.to_csv("samples.csv", index=False)
        points = collection(*({"type": "Feature", "properties": {"p": p}, "geometry": {
            "type": "Point", "coordinates": [x, y]}} for x, y, p in table.to_numpy().tolist()))
        pathlib.Path("samples.geojson").write_text(json.dumps(points))
        return table, points

    def test_sample(self):
        table, points = self.survey()
        for name, others in ("samples.csv", [table.set_index(table.index[::-1])]), ("samples.geojson", [Shape(points)]):
            self.call(f"sample a.tif --at {name} --resample bilinear -o t.csv --overwrite")
            for given in name, *others:
                self.same_table(self.layer.sample(given, resample="bilinear"), "t.csv")
        self.equal(self.layer.sample([(X + 15, Y - 5), (X - 5, Y)])["q"], [read("a.tif")[1, 0, 1], ND])
        self.assertEqual(self.layer.sample(table[:0]).shape, (0, 5))

    def test_a_frame_keeps_its_index(self):
        table = self.survey()[0]
        some = table[table.p > 3].copy()
        some["q"] = self.layer.sample(some)["q"]
        self.equal(some["q"], self.layer.sample(table)["q"][table.p > 3])
        fitted = ta.interpolate(some, "p", "idw", resolution=50)
        residuals = fitted.validate()
        self.equal(residuals.index, some.index), self.equal(fitted.at(some).index, some.index)
        some["p"] = 0
        self.assertTrue(residuals.equals(fitted.validate()))

        class Frame(pandas.DataFrame):
            __geo_interface__ = collection(box(0, 0, 5, 5), box(5, 5, 9, 9))

            def copy(self):
                return self

        zones = Frame(index=pandas.Index([7, 3], name="code"))
        for id in None, "code":
            self.assertEqual(list(self.layer["p"].zonal(zones, id=id)["zone"]), [7, 3])

    def test_csv_is_read_as_the_command_does_or_refused(self):
        write("near.tif", np.arange(40000).reshape(200, 200), cell=10, at=(0, 2000))
        layer = ta.open("near.tif")
        read_alike = ["x,y,site\n1.234,15,007\n25,15,NA\n", "X;Y\r\n1.234;15.5\r\n", 'x|y|note\n15|25|"a, b"\n',
                      "\ufeffx\ty\t\n\n 15 \t25\t\n", "x,y,p\n15,25\n35,45,-\n"]
        refused = ["x,y\n15,5,25,5\n", "x;y\n15,5;25,5\n", "x;y;p\n1.234;15;2,5\n", "x;y\n1.234;15\n",
                   'x,y\n"1,234",15\n', "Survey\nx,y\n15,25\n", "Survey,,\nx,y,p\n15,25,1\n", "x,y,x\n15,25,35\n",
                   "x,y\n15,25\nx,y\n", "site,x,y\n# a remark\na,15,25\n", 'x,y,note\n15,25,"open\n35,45,b\n',
                   "", "x,y\n", "x\ty\tp\n1.234\t15\t1.000.000\n"]
        for content in read_alike + refused:
            with self.subTest(content):
                pathlib.Path("at.csv").write_bytes(content.encode())
                if content in refused:
                    self.assertRaises(ta.FormatError, layer.sample, "at.csv")
                    continue
                self.call("sample near.tif --at at.csv -o t.csv --overwrite")
                ours, theirs = layer.sample("at.csv"), pandas.read_csv("t.csv", dtype=str, keep_default_na=False)
                self.equal(ours["value"], theirs.iloc[:, -1].astype(float))
                self.assertEqual(list(ours.get("site", [])), list(theirs.get("site", [])))
        for content in "Scenes,\nA,date\nnear.tif,2020-01-01\n", "A;scale\nnear.tif;0,5\n", "A,scale\nnear.tif,0,5\n":
            pathlib.Path("scenes.csv").write_text(content)
            self.assertRaises(ta.FormatError, len, ta.scenes(table="scenes.csv"))

    def test_interpolate(self):
        table, points = self.survey()
        write("dem.tif", np.add.outer(np.arange(30), np.cos(np.arange(30))))
        for given in table, "samples.csv", points, "samples.geojson":
            self.like_command(ta.interpolate(given, "p", "laswr", dem=ta.open("dem.tif"), use="ids.tif", classes="use"),
                              "interpolate samples.csv --value p --method laswr dem=dem.tif use=ids.tif --class use")
        self.like_command(ta.interpolate(table, "p", "ked", dem="dem.tif", variogram="matern", smoothness=2.5),
                          "interpolate samples.csv --value p --method ked dem=dem.tif --variogram matern "
                          "--smoothness 2.5")
        words = "interpolate samples.csv --value p --method kriging --log --variogram exponential:0.01,0.2,90"
        kriged = ta.interpolate(table, "p", "kriging", log=True, variogram=("exponential", 0.01, 0.2, 90),
                                variance=True, resolution=20, crs=32631)
        self.like_command(kriged, f"{words} --variance --resolution 20 --crs 32631")
        (table[["x", "y"]] + 3).to_csv("at.csv", index=False)
        self.call(f"{words} --variance --at at.csv -o t.csv"), self.call(f"{words} --residuals r.csv")
        for ours, path, column in (kriged.at("at.csv"), "t.csv", "variance"), (kriged.validate(), "r.csv", "residual"):
            np.testing.assert_allclose(ours[["estimate", column]], pandas.read_csv(path)[["estimate", column]], 1e-9)
        self.assertAlmostEqual(ours.attrs["rmse"], np.sqrt(np.mean(ours["residual"] ** 2)))
        self.assertRaisesRegex(ValueError, "outside dem", ta.interpolate(table + 9999, "p", "gwr", dem="dem.tif").read)


main()
