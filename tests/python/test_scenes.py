"""Where scenes come from, and the tables and maps that take polygons and points, against the command."""
import json
import os
import pathlib
import shutil
import unittest.mock

from layer_harness import ND, X, Y, Case, box, collection, main, np, pandas, read, sentinel2, ta, write
from mock_server import offline_environment
from mock_stac import COLLECTION, MockStac, make_item
from osgeo import gdal, osr

HAS_PLUGIN = pathlib.Path(ta.__file__).with_name("tilealg-gdal.so").exists()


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
