"""Parts have the cells and labels of one file, from every subcommand."""
import os
import pathlib
import shutil

from parts_case import X, Y, Case, contents, describe, gdal, main, noise, np, polygon, read, write

SCENES = "A='s/*.tif'"


class Cells(Case):
    def setUp(self):
        super().setUp()
        write("a.tif", noise(1, 150, 170), "uint16", nodata=7)
        write("b.tif", noise(2, 150, 170), "uint16", nodata=7, scaling=(0.5, 3))
        for day, (x, y) in enumerate([(0, 0), (200, -100), (3000, -2500)]):
            write(f"s/2020-01-{1 + 9 * day:02}.tif", noise(day, 60, 70), "uint16", nodata=7, at=(X + x, Y + y))

    def check(self, words, side=64):
        with self.subTest(words):
            self.parts(f"{words} --overwrite", side)
            self.equals_one_file(words)

    def test_each_subcommand(self):
        pathlib.Path("p.csv").write_text("x,y,v\n" + "".join(f"{X + x},{Y - y},{v}\n" for x, y, v in noise(3, 9, 3)))
        for words in ("calc 'A / B' A=a.tif B=b.tif", "index ndvi red=a.tif nir=b.tif", "focal mean a.tif --radius 5",
                      "terrain slope a.tif", f"composite A {SCENES} --reduce median,max",
                      f"series A {SCENES} --every 3d",
                      "interpolate p.csv --value v --method idw --resolution 7 --crs 32631"):
            self.check(words)

    def test_formulas_that_see_beyond_a_cell(self):
        polygon("area.json", (100, 100), (1600, 200), (200, 1400))
        for words in ("'focal_mean(A, 3) + col() - y()'", "'A - global_mean(A)'", "A --clip area.json",
                      "A --crs 4326 --resample cubic", "'isnodata(A) ? 5 : 1' --bounds 499000,3999000,500300,4000900"):
            self.check(f"calc {words} A=a.tif")

    def test_gaps_that_have_values(self):
        for options in ("--reduce count", "--reduce max --type uint8 --fill 9", "--reduce max --type int64",
                        "--reduce max --type uint16 --fill 0", "--reduce min --type int16 --pack 0.5,2 --sparse"):
            self.check(f"composite A {SCENES} {options}")

    def test_signed_bytes(self):
        self.parts(f"composite 'A % 200 - 100' {SCENES} --reduce max --type int8")
        self.same(read("out.vrt"), self.compute(f"composite 'A % 200 - 100' {SCENES} --reduce max"))

    def test_many_bands_and_pictures(self):
        write("many.tif", [noise(band, 90, 80) for band in range(20)], "int16", nodata=-1)
        write("rgb.tif", [noise(band, 90, 80, 255) for band in range(3)], "uint8")
        self.check("calc 'A + 1' A=many.tif")
        self.check("calc A A=rgb.tif --type uint8")

    def test_classes_keep_their_labels(self):
        write("c.tif", noise(1, 70, 70, 3), "uint8", nodata=0)
        pathlib.Path("c.tif.aux.xml").write_text(
            "<PAMDataset><PAMRasterBand band='1'><CategoryNames><Category/><Category>a &lt; b</Category>"
            "</CategoryNames><ColorTable><Entry c1='1' c2='2' c3='3' c4='255'/></ColorTable></PAMRasterBand>"
            "</PAMDataset>")
        self.parts("calc A A=c.tif --type uint8")
        band = describe("out.vrt")["bands"][0]
        self.assertEqual((band["categories"], band["colorTable"]["entries"][0]), (["", "a < b"], [1, 2, 3, 255]))

    def test_parts_are_cogs_on_a_lattice(self):
        write("big.tif", noise(1, 1300, 1500), "uint16", nodata=0, at=(-7000, 5000))
        words = "calc A A=big.tif --type uint16"
        self.check(words, 1100)
        self.assertEqual(sorted(os.listdir("out")), [f"x{x}_y{y}.tif" for x in (-1, 0) for y in (-1, 0)])
        info = describe("out/x-1_y0.tif")
        self.assertEqual((info["size"], info["geoTransform"]), ([1100, 1100], [-11000, 10, 0, 11000, 0, -10]))
        self.assertEqual(info["metadata"]["IMAGE_STRUCTURE"]["LAYOUT"], "COG")
        self.call("calc A A=out/x-1_y0.tif --type uint16 --cog -o again.tif")
        ours, again = gdal.Open("out/x-1_y0.tif"), gdal.Open("again.tif")
        for level in range(2):
            np.testing.assert_array_equal(*(file.GetRasterBand(1).GetOverview(level).ReadAsArray()
                                            for file in (ours, again)))
        first = contents()
        shutil.rmtree("out")
        self.parts(f"{words} --threads 1 --memory 64M", 1100)
        self.assertEqual(contents(), first)

    def test_untouched_parts_are_not_written_and_each_names_its_inputs(self):
        self.parts(f"composite A {SCENES} --reduce mean")
        inputs = [describe(f"out/{name}")["metadata"][""]["TILEALG_INPUTS"] for name in os.listdir("out")]
        self.assertEqual(set(inputs), {"s/2020-01-01.tif\ns/2020-01-10.tif", "s/2020-01-10.tif", "s/2020-01-19.tif"})
        self.assertEqual(len(inputs), 10)
        self.has(self.call(f"composite A {SCENES} --reduce mean --parts 64 -o dry.vrt -n").stdout, "10 of 64 x 64")
        self.assertFalse(os.path.exists("dry"))

    def test_several_outputs(self):
        for words, name, one in ((f"composite A {SCENES} --reduce max --per dekad", "{date}", "2020-01-11"),
                                 (f"series A {SCENES} --every 9d", "{date}", "2020-01-10"),
                                 ("calc '[p = A, q = -A]' A=a.tif", "{band}", "q")):
            self.call(f"{words} --parts 128 -o 'r&d <{name}>.vrt' --overwrite")
            self.call(f"{words} -o '{name}.tif' --overwrite")
            self.same_raster(f"r&d <{one}>.vrt", f"{one}.tif")

    def test_a_cluster_writes_the_same_bytes(self):
        words = f"composite 'A - global_mean(A)' {SCENES} --reduce mean"
        count, _ = self.parts(words)
        on_pool, summary = contents(), self.said.split("cells: ")[1]
        shutil.rmtree("out")
        self.assertEqual(self.on_cluster(words), (count, 0))
        self.assertEqual((contents(), self.said.split("cells: ")[1]), (on_pool, summary))
        self.assertEqual(self.on_cluster(words), (0, count))

    def test_wrong_calls(self):
        self.refused("calc A A=a.tif --parts 64 -o out.tif", 2, "NAME.vrt")
        self.refused("calc A A=a.tif --parts 1 -o out.vrt", 2, "--parts")
        self.refused("calc A A=a.tif --parts 64 -o s/.vrt", 2, "no name")
        self.refused("calc A A=a.tif --parts 16 --resolution 0.01 -o out.vrt", 1, "make them larger")
        self.refused("calc A A=a.tif --parts 64 -o a.tif.vrt", 1, "a.tif", "folder")


main()
