"""render: the PNGs as GDAL reads them."""
import os
import sys
import unittest

from harness import ND, Case, gdal, main, np, write

needs_text = unittest.skipUnless(sys.argv.pop(1) == "ON", "built without text in pictures")


class Render(Case):
    def draw(self, words):
        self.call(f"render {words} -o out.png --overwrite")
        return np.moveaxis(gdal.Open("out.png").ReadAsArray(), 0, 2)

    def row(self, words):
        return [bytes(pixel).hex() for pixel in self.draw(words)[0]]

    def test_the_default_stretch(self):
        cells = np.random.default_rng(1).normal(size=(50, 60))
        cells[:5] = ND
        write("a.tif", cells, "float64")
        low, high = np.nanpercentile(cells, [2, 98])
        pixels = self.draw("a.tif --ramp gray")
        self.same(pixels[None, 5:, :, 0], np.clip((cells[5:] - low) / (high - low), 0, 1) * 255, 0.501)
        self.same(pixels[None, :, :, 3], np.isfinite(cells) * 255)

    def test_ramps_and_palettes(self):
        write("a.tif", [1, 2, 3, 0], "uint8", nodata=0)
        self.assertEqual(self.row("a.tif --percentiles 0,100"), ["440154ff", "21918cff", "fde725ff", "00000000"])
        self.assertEqual(self.row("a.tif --ramp ff0000,#0000FF --range 2,3")[:3], ["ff0000ff"] * 2 + ["0000ffff"])
        self.assertEqual(self.row("a.tif --palette 3=010203,1=0a0b0c80")[:3], ["0a0b0c80", "00000000", "010203ff"])
        table, file = gdal.ColorTable(), gdal.Open("a.tif", gdal.GA_Update)
        table.SetColorEntry(2, (7, 8, 9))
        file.GetRasterBand(1).SetColorTable(table)
        del file
        self.assertEqual(self.row("a.tif")[1::2], ["070809ff", "00000000"])

    def test_three_bands(self):
        cells = [[[1, 1]], [[2, 0]], [[3, 3]], [[4, 4]]]
        write("a.tif", cells, "uint8", nodata=0)
        write("named.tif", cells, "uint8", nodata=0, names=["Blue", "Green", "Red", "nir"])
        for words, pixel in {"a.tif": "010203ff", "named.tif": "030201ff", "named.tif --bands nir,2,3": "040203ff",
                             "a.tif:2 a.tif:4 a.tif:1": "020401ff"}.items():
            self.assertEqual(self.row(f"{words} --range 0,255"), [pixel, "00000000"])

    def test_results_are_drawn_as_what_they_are(self):
        write("a.tif", [[[1]], [[2]], [[3]], [[4]]], "uint8")
        for job, pixel in {"calc A*2": "020406ff", "composite A --reduce first": "010203ff",
                           "composite '[blue = A[1], green = A[2], red = A[3]]' --reduce max,count": "030201ff",
                           "calc '[x_1 = A[1] - 1, y = A[2], z = A[3]]'": "440154ff"}.items():
            self.call(f"{job} A=a.tif -o b.tif --overwrite")
            self.assertEqual(self.row("b.tif --range 0,255"), [pixel])
        write("flat.tif", np.ones((3, 3)))
        self.call("terrain hillshade flat.tif -o shade.tif")
        self.assertEqual(self.row("shade.tif --range 0,255"), ["b5b5b5ff"] * 3)  # 1 + 254 sin(45 degrees)
        self.assertEqual(self.row("shade.tif --range 0,1 --ramp viridis"), ["fde725ff"] * 3)

    def test_a_raster_larger_than_the_memory_limit(self):
        blocks = np.random.default_rng(2).integers(0, 256, (50, 100))
        write("a.tif", blocks.repeat(40, 0).repeat(80, 1), "uint8", options=["TILED=YES"])
        self.same(self.draw("a.tif --ramp gray --range 0,255 --size 200 --memory 8M")[None, :, ::2, 0], blocks)
        self.refused("render a.tif --size 8000 --memory 8M -o new.png", 1, "--size")
        # The picture alone fits, and so does a tile alone.
        self.draw("a.tif --size 20 --memory 3M")
        self.refused("render a.tif --size 600 --memory 3M -o new.png", 1, "memory limit")

    def test_defaults_do_not_mislead(self):
        write("change.tif", [0] + [-1, 9] * 50)
        self.assertEqual(self.row("change.tif --ramp diverging")[:3:2], ["f5f5f5ff", "a31a28ff"])
        self.assertEqual(self.row("change.tif --ramp diverging --center 9")[1:3], ["1c4c96ff", "f5f5f5ff"])
        self.assertEqual(self.row("change.tif --ramp diverging --percentiles 2,98")[1], "1c4c96ff")
        write("ndvi.tif", np.linspace(0.625, 0.9, 9))
        self.assertEqual(self.row("ndvi.tif --ramp vegetation")[0], "6fb252ff")

    def test_true_colour(self):
        ground = np.random.default_rng(3).uniform(0.02, 0.2, (3, 40, 40))
        ground[:, :8] = 0.9  # clouds
        write("cloudy.tif", ground, "float64")
        ends = np.percentile(ground, [2, 98], axis=(1, 2))[:, :, None, None]
        parts = np.clip((ground - ends[0]) / (ends[1] - ends[0]), 0, 1)
        lift = round(np.log(np.percentile(parts, 25, axis=(1, 2)).mean()) / np.log(0.28), 1)
        self.assertGreater(lift, 2)
        for words, gamma in {"": lift, "--gamma 1.5": 1.5, "--percentiles 2,98": 1}.items():
            self.same(np.moveaxis(self.draw(f"cloudy.tif {words}"), 2, 0)[:3], 255 * parts ** (1 / gamma), 0.501)
        write("desert.tif", [[[0.3, 0.4] * 50], [[0.2, 0.28] * 50], [[0.12, 0.16] * 50]], "float64")
        self.same(self.draw("desert.tif")[:, 1:2], [255, 178.5, 102, 255], 0.501)

    def figure(self, words):
        """The pixels to the right of the map and above it, once the map itself is found unchanged."""
        plain = self.draw(words.split(" --legend")[0].split(" --title")[0])
        whole = self.draw(words)
        rows, cols = plain.shape[:2]
        top = next(row for row in range(len(whole)) if np.array_equal(whole[row:row + rows, 13:13 + cols], plain))
        return whole[top:, 13 + cols:], whole[:top]

    @needs_text
    def test_a_legend_has_the_ramp_from_low_to_high(self):
        write("a.tif", np.arange(300.0).reshape(300, 1).repeat(20, 1), nodata=5)
        right, above = self.figure("a.tif --ramp ff0000,0000ff --range=-100,400 --legend")
        bar = right[:, 24][(right[:, 24, 1] == 0)].astype(int)
        self.same(bar[None, None, :, 0], np.linspace(0, 255, len(bar)), 1.01)
        self.assertGreater(len(bar), 250)
        ticks = np.flatnonzero(right[:, 36, 0] < 100)
        self.same((ticks - ticks[0])[None, None], np.linspace(0, len(bar) - 1, 6), 1)
        self.assertTrue((right[:, 45:, 0] < 100).any() and (above == 255).all())

    @needs_text
    def test_a_legend_names_classes(self):
        write("a.tif", [[1, 2]] * 30, "uint8")
        numbered = self.figure("a.tif --palette 1=0000ff,2=00ff00 --legend")[0]
        self.assertEqual([bytes(numbered[row, 22]).hex() for row in (7, 27)], ["0000ffff", "00ff00ff"])
        with open("a.tif.aux.xml", "w") as labels:
            labels.write('<PAMDataset><PAMRasterBand band="1"><CategoryNames><Category/><Category>Open water'
                         '</Category><Category>Forest</Category></CategoryNames></PAMRasterBand></PAMDataset>')
        for words in "a.tif --palette 1=0000ff,2=00ff00 --legend", "a.tif --legend":
            self.assertGreater(self.figure(words)[0].shape[1], numbered.shape[1] + 40)

    @needs_text
    def test_a_title_stays_text(self):
        write("a.tif", [[1, 2]])
        plain, marked, long = (self.figure(f"a.tif --title '{text}'")[1] for text in ("Año", "<i>Año</i>", "x" * 9000))
        self.assertGreater(marked.shape[1], plain.shape[1] + 40)
        self.assertLess(max(long.shape), 400)
        self.assertEqual(self.call(["render", "a.tif", "--title", b"\xff\x1b%n", "-q", "-o", "b.png"]).stderr, "")

    @needs_text
    def test_only_text_loads_pango(self):
        write("a.tif", [[1, 2]])
        for words, loads in {"": False, "--legend": True}.items():
            said = self.call(f"render a.tif {words} -o a.png --overwrite", env=os.environ | {"LD_DEBUG": "files"})
            self.assertEqual("libpango" in said.stderr, loads)

    def test_wrong_calls(self):
        write("a.tif", [1, 2])
        for words, text in {"--ramp virdis": "did you mean viridis", "--palette 1=red": "colour",
                            "--palette heat": "--ramp", "--range 1,1": "different", "--percentiles 2,200": "100",
                            "--bands 1,1": "three", "--bands 2": "1 band", "b.png": "-o", "--gamma 0": "0.1 to 10",
                            "--center 5 --range 0,1": "not inside", "--centre 1": "--center"}.items():
            self.refused(f"render a.tif {words} -o out.png", 2, text)


main()
