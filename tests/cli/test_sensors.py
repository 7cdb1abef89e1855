"""Dates in names and metadata, and what presets make of each provider's files."""
import os
import pathlib
import shutil

from harness import ND, X, Y, Case, describe, gdal, main, np, read, real_data, write

BROWSER = "2023-07-04-00_00_2023-07-04-23_59_{}_(Raw).tiff"
ESA = "S2B_MSIL2A_20220413T150759_N{}_R025_T33XWJ_20220414T082126"
EARTH_SEARCH = "S2B_33XWJ_20220413_0_L2A"
NDVI = 13 / 17  # of 0.04 and 0.3


def bands(folder, dtype="uint16", scaling=None, **cells):
    for name, values in cells.items():
        write(f"{folder}/{name}.tif", values, dtype, scaling=scaling)


def esa_xml(folder):
    offsets = "".join(f"<BOA_ADD_OFFSET band_id='{band}'>-1000</BOA_ADD_OFFSET>" for band in range(13))
    pathlib.Path(folder, "product_metadata.xml").write_text(
        f"<Level-2A_User_Product><PROCESSING_BASELINE>04.00</PROCESSING_BASELINE><L>{offsets}</L>"
        "</Level-2A_User_Product>")


class Quiet(Case):
    def clean(self, words):
        cells = self.compute(f"{words} -q")
        self.assertEqual(self.said, "")
        return cells

    def warned(self, words, *texts):
        cells = self.compute(f"{words} -q")
        self.assertEqual(self.said.count("warning"), 1, self.said)
        self.has(self.said, *texts)
        return cells


class Dates(Quiet):
    def dates(self, pattern):
        write("zones.tif", [1], "uint8")
        rows = self.call(f"zonal A A='{pattern}' --zones zones.tif --stats mean").stdout.splitlines()
        return [row.split(",")[rows[0].split(",").index("date")] for row in rows[1:]]

    def test_a_full_date_outranks_an_id(self):
        for day in 23, 24:
            write(f"5876232_2035110_2022-08-{day}_2233_SR.tif", [day])
        self.assertEqual(self.dates("*_SR.tif"), ["2022-08-23", "2022-08-24"])

    def test_our_own_outputs_by_name_and_by_metadata(self):
        for value, date in enumerate(("2019-01-05", "2019-01-20", "2020-06-11")):
            write(f"in_{date}.tif", [value])
        for period, wanted in ("month", ["2019-01-01", "2020-06-01"]), ("year", ["2019-01-01", "2020-01-01"]):
            self.call(f"composite A A='in_*.tif' --reduce max --per {period} -o {period}.tif")
            self.assertEqual(self.dates(f"{period}_*.tif"), wanted)
            for name, path in zip("ba", sorted(pathlib.Path().glob(f"{period}_*.tif"))):
                self.call(f"calc 2*A A={path} -o {name}_{period}.tif")
            self.assertEqual(self.dates(f"?_{period}.tif"), wanted)
        self.same(self.clean("composite A A='month_*.tif' --from 2020-01-01 --reduce min"), [2])
        self.compute("calc A-B A=in_2019-01-05.tif B=in_2019-01-20.tif")
        self.assertNotIn("TILEALG_DATE", describe("out.tif")["metadata"][""])

    def test_a_scene_dates_its_index(self):
        bands(ESA.format("0400"), B04=[1400], B08=[4000])
        self.clean(f"index NDVI --scene {ESA.format('0400')}")
        self.assertEqual(self.dates("out.tif"), ["2022-04-13"])

    def test_months(self):
        for name in "p_2020.06", "p_2020.07", "q_2020-06", "q_2020-08":
            write(f"{name}.tif", [1])
        self.assertEqual(self.dates("p_*"), ["2020-06-01", "2020-07-01"])
        self.warned("composite P-Q P='p_*' Q='q_*' --reduce max", "q_2020-08.tif is paired", "p_2020.07.tif")
        self.refused("composite P P='p_*' --to 2020-07 --reduce max -o b.tif", 2, "--to takes a date")


class Repeats(Quiet):
    def test_two_baselines(self):
        bands(ESA.format("0301"), B04=[400])
        bands(ESA.format("0500"), B04=[1400])
        for scenes in "red --scene 'S2*'", "A A='S2*/B04.tif'":
            self.warned(f"composite {scenes} --reduce max --min-count 2", "N0301", "N0500", "counts twice")
            self.warned(f"composite {scenes} --reduce median", "counts twice")
            self.clean(f"composite {scenes} --reduce max")

    def test_one_file_twice(self):
        write("a.tif", [[[1]], [[2]]])
        os.symlink("a.tif", "b.tif")
        for other in "a.tif", "./a.tif", "b.tif":
            self.warned(f"composite A A=a.tif:1 A={other}:1 --reduce mean --min-count 2", "counts twice")
        self.clean("composite A A=a.tif:1 A=a.tif:2 --reduce mean")

    def test_other_scenes_of_a_day_are_no_repeats(self):
        for name in "rain_20220413_06h", "rain_20220413_12h", "T33XWJ_20220413T101031_B04", \
                "T33XWJ_20220413T115959_B04", "S2_20220414_B04", "S2_20220414_B08":
            write(f"{name}.tif", [1])
        write("S2_20220414_east_B04.tif", [1], at=(X + 10, Y))
        self.clean("composite A A='*_2022*.tif' --reduce count")


class Sentinel2(Quiet):
    def test_the_browsers_exports(self):
        name = "s/" + BROWSER.format("Sentinel-2_L2A_B04")
        for dtype, red, top in ("uint16", 2621, 65535), ("uint8", 10, 255), ("float32", 0.04, 1):
            write(name, [red, top], dtype)
            self.same(self.clean("calc red --scene s"), [red / top, 1])
            for options in (), ("ALPHA=YES",):
                write(name, [[[red, red]], [[top, 0]]], dtype, options=options)
                self.same(self.clean("calc red --scene s"), [red / top, ND])
        write("s/" + BROWSER.format("Sentinel-2_L2A_SCL"), [65535, 65535], "uint16")
        self.warned("calc clear --scene s", "classes")

    def test_earth_search_has_removed_the_offset(self):
        bands(EARTH_SEARCH, B04=[400], B08=[3000])
        esa_xml(EARTH_SEARCH)
        self.same(self.clean(f"index NDVI --scene {EARTH_SEARCH}"), [NDVI])
        shutil.copytree(EARTH_SEARCH, "renamed")
        self.warned("index NDVI --scene renamed", "--offset 0")
        self.same(self.clean("index NDVI --scene renamed --offset 0"), [NDVI])
        bands(EARTH_SEARCH, B04=[1400], B08=[4000])
        self.warned(f"index NDVI --scene {EARTH_SEARCH}", "--offset -0.1")
        bands("S2A_1CCV_20200219_0_L2A", B04=[1400], B08=[4000])
        self.same(self.clean("calc red --scene S2A_1CCV_20200219_0_L2A"), [0.14])

    def test_the_baseline_in_a_name_or_an_item(self):
        for folder, red in (ESA.format("0400"), 1400), ("x_N0511_y", 1400), (ESA.format("0214"), 400), \
                ("S2B_T43QDB_20200110T053549_L2A", 1400):
            bands(folder, B04=[red], B08=[red + 2600])
            self.same(self.clean(f"index NDVI --scene {folder}"), [NDVI])
        bands("s", B04=[1400], B08=[4000])
        gdal.Open("s/B04.tif", gdal.GA_Update).SetMetadataItem("PROCESSING_BASELINE", "05.09")
        self.same(self.clean("calc red --scene s"), [0.04])

    def test_evidence_that_disagrees(self):
        bands(EARTH_SEARCH, scaling=(1e-4, -0.1), B04=[1400])
        self.warned(f"calc red --scene {EARTH_SEARCH}", "though its name says 0", "--offset")
        bands(ESA.format("0400"), B04=[400])
        self.warned(f"calc red --scene {ESA.format('0400')}", "--offset 0")

    def test_an_unknown_offset_is_a_warning_where_it_matters(self):
        for day in 1, 2, 3:
            bands(f"s_2024010{day}", B01=[1500], B04=[1400], SCL=[4])
        self.warned("calc red --scene s_20240101", "s_20240101: assuming an offset of 0", "--offset")
        self.assertNotIn("B01", self.said)
        self.warned("composite red --scene 's_*' --reduce max", "2 more scenes")
        for words in "qa", "red --raw", "red --offset 0", "red --input-scale red=1e-4":
            self.clean(f"calc {words} --scene s_20240101")

    def test_one_dark_window_is_no_contradiction(self):
        cells = np.full((1536, 1536), 1400)
        cells[512:600, 512:1024] = 700
        bands(ESA.format("0400"), B04=cells)
        self.clean(f"calc red --scene {ESA.format('0400')}")

    def test_saturated_cells(self):
        cells = np.random.default_rng(1).integers(0, 4000, (600, 700))
        cells[3, 5], cells[599, 699], cells[7, 7] = 65535, 65535, 65534
        for dtype in "uint16", "float32":
            bands("S2", dtype, B04=cells)
            self.same(self.clean("calc red --scene S2 --offset 0"), np.where(cells % 65535, cells * 1e-4, ND))
        self.same(self.clean("calc red --scene S2 --offset 0 --input-nodata none"), cells * 1e-4)


class Sensors(Quiet):
    def test_other_products_are_refused(self):
        for number, (name, words) in enumerate((("Landsat_8-9_L1_B08", "Landsat Level 1"),
                                                ("Landsat_8-9_L2_B04", "export of Landsat"),
                                                ("Sentinel-3_OLCI_B08", "another sensor"))):
            write(f"s{number}/{BROWSER.format(name)}", [9000], "uint16")
            self.refused(f"calc nir --scene s{number} -o out.tif", 1, words)

    def test_landsat_by_roles(self):
        bands("s", red=[10000, 10000], nir08=[20000, 20000], qa_pixel=[21824, 22280])
        for sensor in "", "--sensor landsat8", "--sensor landsat":
            self.same(self.clean(f"index NDVI --scene s --mask clear {sensor}"), [0.647059, ND])
        self.refused("calc SR_B4 --scene s -o b.tif", 2, "SR_B4")
        self.same(self.clean("calc SR_B3 --scene s --sensor landsat5"), [0.075, 0.075])
        self.refused("calc red --scene s --sensor sentinel2 -o b.tif", 1, "not of the same product")

    def test_a_guess_is_a_warning(self):
        bands("s", red=[700])
        self.warned("calc red --scene s", "--sensor")
        self.same(self.clean("calc red --scene s --sensor sentinel2"), [0.07])
        self.warned("calc red --scene s --sensor landsat8", "too low", "--input-scale")
        bands("s", red=[10000])
        pathlib.Path("s/LC09_L2SP_008059_20220101_20220102_02_T1_MTL.txt").touch()
        self.same(self.clean("calc red --scene s"), [0.075])
        self.assertEqual(describe("out.tif")["metadata"][""]["TILEALG_DATE"], "2022-01-01")

    def test_a_glob_where_one_scene_is_needed(self):
        bands("archive1", B04=[400])
        bands("archive2", B04=[400])
        self.refused("index NDVI --scene 'archive*' -o out.tif", 2, "is a glob", "tilealg composite")

    def test_real_scenes_give_no_warning(self):
        for name in "sentinel2-l2a-29rkh", "sentinel2-10m-belgium", "landsat8-c2-colombia", "landsat-storm-lake":
            self.clean(f"index NDVI --scene {real_data(self, 'scenes/' + name)}")
        self.assertGreater(np.nanmedian(read("out.tif")), 0.3)


main()
