"""Labels go from inputs to outputs as GDAL reads them, and only while they hold."""
import json
import os
import pathlib
import shutil

from harness import Case, X, Y, band_names, describe, gdal, main, np, write
from osgeo import ogr, osr

gdal.SetConfigOption("GDAL_PAM_ENABLED", "YES")
RGB = ["Red", "Green", "Blue"]
NAMES = ["", "Water & <ice>", "Forêt", "", "Town"]
ROWS = [[1, 16, "Water & <ice>", 0.5], [2, 32, "Forêt", 1.25], [4, 16, "Town", -3.0]]
UNCOUNTED = [[value, name, weight] for value, _, name, weight in ROWS]
RPC = {f"{axis}_{part}": str(10 + 7 * i + j) for i, axis in enumerate(("LINE", "SAMP", "LAT", "LONG", "HEIGHT"))
       for j, part in enumerate(("OFF", "SCALE"))}
RPC |= {f"{key}_COEFF": " ".join(str((i + 1) * term / 8) for term in range(20))
        for i, key in enumerate(("LINE_NUM", "LINE_DEN", "SAMP_NUM", "SAMP_DEN"))}


def band(path="out.tif", number=1):
    return describe(path)["bands"][number - 1]


def roles(path="out.tif"):
    return [each["colorInterpretation"] for each in describe(path)["bands"]]


def items(number=1, domain=""):
    file = gdal.Open("out.tif")
    return file.GetRasterBand(number).GetMetadata(domain)


def table(path="out.tif"):
    info = describe(path)
    found = info.get("rat") or info["bands"][0].get("rat")  # newer GDALs give it with the band
    return [row["f"] for row in found["row"]] if found else []


def rpc(path="out.tif"):
    return {key: [float(word) for word in text.split() if word[-1].isdigit()]
            for key, text in gdal.Open(path).GetMetadata("RPC").items() if key in RPC}


def edit(path, change):
    file = gdal.Open(path, gdal.GA_Update)
    for index in range(file.RasterCount):
        change(file.GetRasterBand(index + 1), index)


def picture(path, dtype="uint8", alpha=True, at=(X, Y), seed=0):
    """Its right half is clear."""
    cells = np.random.default_rng(seed).choice([0, 9, 200, 255], (3 + alpha, 8, 8))
    if alpha:
        cells[3] = np.where(np.arange(8) < 4, 255, 0)
    write(path, cells, dtype, at=at, options=["PHOTOMETRIC=RGB"] + ["ALPHA=YES"] * alpha)
    return cells


def class_map(path, at=(X, Y), names=NAMES, palette=False):
    write(path, np.tile([1, 2, 2, 4], (8, 2)), "uint8", nodata=0, at=at, names=["cover"])
    attributes, colors = gdal.RasterAttributeTable(), gdal.ColorTable()
    for column in (("Value", gdal.GFT_Integer, gdal.GFU_MinMax), ("Count", gdal.GFT_Integer, gdal.GFU_PixelCount),
                   ("Class", gdal.GFT_String, gdal.GFU_Name), ("Weight", gdal.GFT_Real, gdal.GFU_Generic)):
        attributes.CreateColumn(*column)
    for row, values in enumerate(ROWS):
        colors.SetColorEntry(values[0], (row * 90, 20, 30, 255))
        for column, value in enumerate(values):
            attributes.SetValueAsString(row, column, str(value))
    # GDAL 3.13 loses names that are set before the table.
    edit(path, lambda to, _: (to.SetDefaultRAT(attributes), to.SetCategoryNames(names),
                              palette and to.SetColorTable(colors)))


def spectrum(path, count, **extra):
    write(path, np.arange(count * 4).reshape(count, 2, 2), "int16")
    edit(path, lambda to, i: (to.SetMetadata({"wavelength": str(400 + i), "note": 'a<b & "c"', **extra}),
                              to.SetMetadataItem("FWHM_UM", str(i), "IMAGERY"), to.ComputeStatistics(False)))


def sensor_scene(path, model=RPC, options=(), placed=False):
    file = gdal.GetDriverByName("MEM").Create("", 8, 8)
    file.SetMetadata(model, "RPC")
    if placed:
        file.SetGeoTransform((X, 10, 0, Y, 0, -10))
        file.SetProjection("EPSG:32631")
    gdal.GetDriverByName("GTiff").CreateCopy(path, file, options=list(options))


class Colours(Case):
    def test_pictures_reprojected_and_mosaicked(self):
        for dtype, alpha in ("uint8", True), ("uint16", False), ("uint16", True):
            picture("p1.tif", dtype, alpha)
            picture("p2.tif", dtype, alpha, at=(X + 40, Y))
            for job in "calc A A=p1.tif --crs EPSG:4326", "composite A A='p?.tif' --reduce first":
                for stored in "", f"--type {dtype} --cog":
                    self.compute(f"{job} {stored}")
                    self.assertEqual(roles(), RGB + ["Alpha"] * alpha, (job, stored))
                    self.assertEqual(band_names("out.tif"), [None] * (3 + alpha))
                    self.assertNotIn("warning", self.said)
                    self.assertFalse(os.path.exists("out.tif.aux.xml"))

    def test_a_mosaic_looks_through_clear_cells_and_keeps_white(self):
        left, right = picture("p1.tif"), picture("p2.tif", at=(X + 40, Y), seed=1)
        self.compute("composite A A='p?.tif' --reduce first --type uint8")
        wanted = np.concatenate([left[..., :4], right[..., :4], np.zeros((4, 8, 4))], axis=2)
        np.testing.assert_array_equal(gdal.Open("out.tif").ReadAsArray(), wanted)
        self.assertEqual(band()["mask"]["flags"], ["PER_DATASET", "ALPHA"])

    def test_white_stays_without_alpha(self):
        left, right = picture("p1.tif", alpha=False), picture("p2.tif", alpha=False, at=(X + 80, Y), seed=1)
        for job, wanted in (("calc A A=p1.tif", left),
                            ("calc A A=p1.tif --resolution 5", left.repeat(2, 1).repeat(2, 2)),
                            ("composite A A='p?.tif' --reduce first", np.concatenate([left, right], axis=2))):
            np.testing.assert_array_equal(self.compute(f"{job} --type uint8"), wanted)
            self.assertNotIn("noDataValue", band())
        picture("p3.tif", alpha=False, at=(X, Y - 80))
        gaps = self.compute("composite A A='p?.tif' --reduce first --type uint8")
        self.assertEqual(np.isnan(gaps).sum(), 3 * 64)
        self.assertNotIn("warning", self.said)
        edit("p1.tif", lambda each, _: each.SetNoDataValue(0))
        self.assertEqual(np.nanmax(self.compute("calc A A=p1.tif --crs EPSG:4326 --type uint8")), 255)
        self.assertEqual(band()["noDataValue"], 0)

    def test_overviews_give_no_fringe(self):
        visible = np.random.default_rng(0).random((5, 1100)) < 0.5
        for dtype in "uint8", "uint16":
            write("p.tif", np.array([200, 90, 255, 255])[:, None, None] * visible, dtype,
                  options=["PHOTOMETRIC=RGB", "ALPHA=YES"])
            self.compute(f"calc A A=p.tif --type {dtype} --cog")
            for level in range(2):
                *colors, alpha = gdal.OpenEx("out.tif", open_options=[f"OVERVIEW_LEVEL={level}"]).ReadAsArray()
                self.assertEqual([set(color[alpha > 0]) for color in colors], [{200}, {90}, {255}])

    def test_a_bilevel_image_is_black_and_white_and_can_be_averaged(self):
        write("bits.tif", [[0, 1], [1, 1]], "uint8", options=["NBITS=1"])
        self.compute("calc A A=bits.tif --type uint8")
        self.assertEqual(band()["colorTable"]["entries"][:2], band("bits.tif")["colorTable"]["entries"])
        self.assertEqual(self.compute("calc A A=bits.tif --resolution 20 --resample average").item(), 0.75)

    def test_named_classes_are_not_blended(self):
        class_map("classes.tif")
        averaged = self.compute("calc A A=classes.tif --resolution 20 --resample average")
        self.assertLessEqual(set(averaged.flat), {1, 2, 4})
        for job in "focal mean classes.tif --radius 1", "calc A A=classes.tif --resolution 20 --resample sum":
            self.compute(job)
            self.has(self.said, "warning", "classes")

    def test_a_masked_and_resampled_mosaic_keeps_its_name(self):
        write("a.tif", np.ones((4, 4)), names=["people"])
        write("q.tif", np.eye(4), "uint8")
        self.compute("composite A A=a.tif Q=q.tif --mask 'Q == 0' --reduce first --resolution 20 --resample sum")
        self.assertEqual(band_names("out.tif"), ["people"])

    def test_blending_gives_no_fringe(self):
        picture("p.tif")
        wanted = np.isnan(self.compute("calc A A=p.tif --resolution 3 --resample bilinear")[0])
        got = self.compute("calc A A=p.tif --resolution 3 --resample bilinear --type uint8")
        np.testing.assert_array_equal(np.isnan(got[0]), wanted)

    def test_by_name(self):
        for name in "rgbn":
            write(f"{name}.tif", [1, 2], "uint16", names=[name])
        for formula, wanted in (("[red, green, blue]", RGB), ("[red * 3, green * 3, blue * 3]", RGB),
                                ("[blue, green, red, nir]", RGB[::-1] + ["Undefined"]),
                                ("[red = nir, green = red, blue = green]", RGB),
                                ("[nir, red, green]", ["Gray", "Undefined", "Undefined"]), ("red", ["Gray"])):
            self.compute(f"calc '{formula}' red=r.tif green=g.tif blue=b.tif nir=n.tif")
            self.assertEqual(roles(), wanted, formula)

    def test_selected_and_computed(self):
        picture("p.tif")
        for formula, wanted in (("[A[3], A[2], A[1]]", RGB[::-1]), ("A[2]", ["Green"]),
                                ("255 - A", RGB + ["Undefined"]), ("A[1] + A[2]", ["Gray"])):
            self.compute(f"calc '{formula}' A=p.tif --type uint8")
            self.assertEqual(roles(), wanted, formula)
        write("plain.tif", np.ones((3, 2, 2)), "uint8", options=["PHOTOMETRIC=MINISBLACK"])
        self.compute("calc A A=plain.tif --type uint8")
        self.assertEqual(roles(), roles("plain.tif"))


class Classes(Case):
    def test_kept_with_the_values(self):
        class_map("c1.tif")
        class_map("c2.tif", at=(X + 80, Y))
        for job, rows in (("calc A A=c1.tif", ROWS), ("calc A A=c1.tif --crs EPSG:4326 --cog", UNCOUNTED),
                          ("calc A A=c1.tif --resolution 20 --resample mode", UNCOUNTED),
                          ("calc A A=c1.tif --mask 'A > 1'", UNCOUNTED), ("focal mode c1.tif --radius 1", UNCOUNTED),
                          ("composite A A='c?.tif' --reduce first", UNCOUNTED)):
            self.compute(f"{job} --type uint8")
            self.assertEqual((band()["categories"], table(), band()["description"]), (NAMES, rows, "cover"), job)
            self.has(self.said, "3 category names", "an attribute table of 3 rows")

    def test_dropped_with_the_old_sidecar(self):
        class_map("c1.tif")
        class_map("c2.tif", at=(X + 80, Y))
        for job in ("calc 'A + 1' A=c1.tif", "calc A A=c1.tif --pack 0.5", "focal mean c1.tif --radius 1",
                    "composite A A='c?.tif' --reduce mean"):
            self.compute("calc A A=c1.tif")
            self.assertTrue(os.path.exists("out.tif.aux.xml"))
            self.compute(job)
            self.assertFalse(os.path.exists("out.tif.aux.xml"), job)

    def test_names_never_go_with_blended_values(self):
        class_map("c.tif")
        for method in "average", "bilinear", "cubic":
            cells = self.compute(f"calc A A=c.tif --resolution 20 --resample {method}")
            are_classes = bool(np.isin(cells, [1, 2, 4]).all())
            self.assertEqual(("categories" in band(), bool(table())), (are_classes, are_classes), method)

    def test_scenes_that_disagree(self):
        class_map("c1.tif")
        class_map("c2.tif", names=NAMES[::-1])
        self.compute("composite A A='c?.tif' --reduce first")
        self.assertNotIn("categories", band())
        self.has(self.said, "the names of the classes are dropped")

    def test_no_sidecar_without_its_file(self):
        class_map("c.tif")
        self.refused("calc 'A > 1 ? A : nodata' A=c.tif --type uint8 --nodata none -o out.tif", 1)
        self.call("calc A A=c.tif -o out.tif --dry-run")
        os.mkdir("out.tif.aux.xml")
        self.refused("calc A A=c.tif -o out.tif", 1, "out.tif.aux.xml")

    def test_the_summary_claims_only_a_palette_that_is_there(self):
        class_map("c.tif", palette=True)
        for stored, kept in ("float32", False), ("uint8", True), ("int16", True):
            self.compute(f"calc A A=c.tif --type {stored}")
            plan = self.call(f"calc A A=c.tif --type {stored} --dry-run").stdout.split("Output")[1]
            self.assertEqual(("a palette of" in self.said, "a palette of" in plan, "colorTable" in band()), (kept,) * 3)
            if kept:
                self.assertEqual(band()["colorTable"]["entries"][1:5], band("c.tif")["colorTable"]["entries"][1:5])

    def test_a_table_in_the_tag_as_newer_gdals_write_it(self):
        write("c.tif", [0], "uint8")
        edit("c.tif", lambda to, _: to.SetMetadataItem("room", "x" * 300))
        room = b'<Item name="room" sample="0">' + b"x" * 300
        item = (b'<Item name="DEFAULT_RASTER_ATTRIBUTE_TABLE" sample="0" role="rat"><GDALRasterAttributeTable>'
                b'<FieldDefn index="0"><Name>name</Name><Type>2</Type><Usage>2</Usage></FieldDefn>'
                b'<Row index="0"><F>sea &amp; ice</F></Row></GDALRasterAttributeTable>')
        file = pathlib.Path("c.tif")
        file.write_bytes(file.read_bytes().replace(room, item.ljust(len(room))))
        self.compute("calc A A=c.tif --type uint8")
        self.assertEqual(table(), [["sea & ice"]])

    def test_the_table_of_arcgis(self):
        write("c.tif", [1, 2, 4], "uint8")
        file = ogr.GetDriverByName("ESRI Shapefile").CreateDataSource("t.dbf")
        layer = file.CreateLayer("t", geom_type=ogr.wkbNone)
        for field in (("VALUE", ogr.OFTInteger), ("COUNT", ogr.OFTInteger), ("Class_Name", ogr.OFTString),
                      ("Weight", ogr.OFTReal)):
            layer.CreateField(ogr.FieldDefn(*field))
        for values in ROWS:
            feature = ogr.Feature(layer.GetLayerDefn())
            for column, value in enumerate(values):
                feature.SetField(column, value)
            layer.CreateFeature(feature)
        del layer, file
        shutil.copy("t.dbf", "c.tif.vat.dbf")
        shutil.copy("t.dbf", "out.tif.vat.dbf")
        self.compute("calc A A=c.tif --type uint8")
        self.assertEqual(table(), ROWS)
        self.assertFalse(os.path.exists("out.tif.vat.dbf"))
        os.truncate("c.tif.vat.dbf", 200)
        self.compute("calc A A=c.tif --type uint8")
        self.has(self.said, "c.tif.vat.dbf is ignored")

    def test_info(self):
        class_map("c.tif")
        self.has(self.call("info c.tif").stdout, "2: Forêt", "Value | Count | Class | Weight", "4 | 16 | Town | -3")
        shown = json.loads(self.call("info c.tif --json").stdout)["bands"][0]
        self.assertEqual((shown["categories"], shown["color_role"]), (NAMES, "Gray"))
        self.assertEqual([list(row) for row in zip(*(column["values"] for column in shown["attributes"]))], ROWS)


class Items(Case):
    def test_band_by_band(self):
        spectrum("s.tif", 200)
        for formula in "A*1", "A", "A / A[10]", "(A + B) / 2":
            self.compute(f"calc '{formula}' A=s.tif B=s.tif")
            for index in 0, 9, 77, 199:
                self.assertEqual(items(index + 1), {"wavelength": str(400 + index), "note": 'a<b & "c"'}, formula)
                self.assertEqual(items(index + 1, "IMAGERY"), {"FWHM_UM": str(index)})
        self.compute("calc '[A[7] * 2, A[7] - A[3]]' A=s.tif")
        self.assertEqual((items(1)["wavelength"], items(2)), ("406", {}))
        self.has(self.call("info s.tif:3").stdout, "wavelength=402", "IMAGERY:FWHM_UM=2")

    def test_only_those_that_hold(self):
        spectrum("s1.tif", 2, day="1", units="K", _FillValue="-1")
        spectrum("s2.tif", 2, day="2", units="K", _FillValue="-1")
        for job, wanted in (("calc A A=s1.tif", {"day", "units"}), ("calc 'A - 273' A=s1.tif", {"day"}),
                            ("calc 'A - B' A=s1.tif B=s2.tif", set()),
                            ("composite A A='s?.tif' --reduce last", {"units"})):
            self.compute(job)
            self.assertEqual(set(items(2)), wanted | {"wavelength", "note"}, job)

    def test_the_sidecar_outranks_the_tag(self):
        spectrum("s.tif", 1)
        pathlib.Path("s.tif.aux.xml").write_text(
            '<PAMDataset><PAMRasterBand band="1"><UnitType>K</UnitType><ColorInterp>Blue</ColorInterp><Metadata>'
            '<MDI key="wavelength">9</MDI><MDI key="STATISTICS_MEAN">1</MDI></Metadata></PAMRasterBand></PAMDataset>')
        self.compute("calc A A=s.tif --crs EPSG:4326")
        self.assertEqual((items(), band()["unit"], roles()), ({"wavelength": "9", "note": 'a<b & "c"'}, "K", ["Blue"]))


class Sensors(Case):
    def test_rpcs_from_every_place(self):
        for name, options in (("tag", []), ("rpb", ["PROFILE=BASELINE", "RPB=YES"]),
                              ("txt", ["PROFILE=BASELINE", "RPCTXT=YES"]), ("aux", ["PROFILE=BASELINE", "RPB=NO"])):
            sensor_scene(f"{name}.tif", options=options)
            self.compute(f"calc 'A + 1' A={name}.tif --cog")
            self.assertEqual((rpc(), len(rpc())), (rpc(f"{name}.tif"), len(RPC)), name)
            self.assertNotIn("warning", self.said)
        self.has(self.call("info out.tif").stdout, "RPCs")

    def test_rpcs_on_another_grid(self):
        sensor_scene("s.tif", placed=True)
        self.compute(f"calc A A=s.tif --bounds {X + 20},{Y - 70},{X + 60},{Y - 30}")
        gdal.Translate("cut.tif", "s.tif", srcWin=[2, 3, 4, 4])
        self.assertEqual(rpc(), rpc("cut.tif"))
        self.compute("calc A A=s.tif --resolution 20")
        self.assertEqual(rpc(), {})
        self.has(self.said, "RPCs")

    def test_rpcs_that_differ(self):
        sensor_scene("a.tif")
        sensor_scene("b.tif", RPC | {"LAT_OFF": "1"})
        self.compute("calc 'A - B' A=a.tif B=b.tif -q")
        self.assertEqual(rpc(), {})
        self.has(self.said, "warning", "RPCs")

    def test_control_points(self):
        points = [gdal.GCP(X + col, Y - row, 5, col, row) for col, row in ((0, 0), (8, 0), (0, 8))]
        gdal.GetDriverByName("GTiff").Create("g.tif", 8, 8).SetGCPs(points, osr.GetUserInputAsWKT("EPSG:32631"))
        for job in "calc A A=g.tif", "focal max g.tif --radius 1", "composite A A=g.tif --reduce first":
            self.compute(job)
            self.assertEqual(describe("out.tif")["gcps"], describe("g.tif")["gcps"], job)


main()
