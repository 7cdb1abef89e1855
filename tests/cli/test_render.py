"""render: the PNGs as GDAL reads them."""
from harness import ND, Case, gdal, main, np, write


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

    def test_wrong_calls(self):
        write("a.tif", [1, 2])
        for words, text in {"--ramp virdis": "did you mean viridis", "--palette 1=red": "colour",
                            "--palette heat": "--ramp", "--range 1,1": "different", "--percentiles 2,200": "100",
                            "--bands 1,1": "three", "--bands 2": "1 band", "b.png": "-o"}.items():
            self.refused(f"render a.tif {words} -o out.png", 2, text)


main()
