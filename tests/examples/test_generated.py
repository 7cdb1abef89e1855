"""The examples on scenes from make_scene, and on what GDAL makes of those."""
import subprocess
import unittest

from reference import PROGRAMS, ExampleTest, gdal, ndvi, np, values

SIZE = 700  # more than one tile, and not a whole number of them


class Generated(ExampleTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.call("make_scene", cls.folder, SIZE, 3)
        cls.pairs = [(cls.folder / f"d0{date}_red.tif", cls.folder / f"d0{date}_nir.tif") for date in range(3)]
        cls.red, cls.nir = cls.pairs[0]

    def translated(self, source, name, options):
        gdal.Translate(str(self.folder / name), str(source), options=options)
        return self.folder / name

    def check_refused(self, red, nir, *words):
        before = set(self.folder.iterdir())
        message = self.call("ndvi", red, nir, self.out, status=1)
        for word in words:
            self.assertIn(word, message)
        self.assertEqual(set(self.folder.iterdir()), before)

    def test_scene_is_placed_and_has_plants_soil_water_and_a_gap(self):
        for band in "blue", "green", "red", "nir":
            scene = gdal.Open(str(self.folder / f"d02_{band}.tif"))
            self.assertEqual((scene.RasterXSize, scene.RasterYSize), (SIZE, SIZE))
            self.assertEqual(scene.GetSpatialRef().GetAuthorityCode(None), "32631")
            self.assertEqual(scene.GetRasterBand(1).GetNoDataValue(), 0)
        cells = ndvi(self.red, self.nir)
        for kind in cells > 0.7, abs(cells - 0.2) < 0.1, cells < 0, np.isnan(cells):
            self.assertGreater(kind.mean(), 0.002)

    def test_ndvi(self):
        self.check_ndvi(self.red, self.nir)

    def test_ndvi_is_nodata_where_either_band_is(self):
        later_nir = self.pairs[2][1]
        self.assertGreater(np.isnan(values(later_nir)).sum(), np.isnan(values(self.red)).sum())
        self.check_ndvi(self.red, later_nir)

    def test_ndvi_applies_scale_and_offset_of_files_in_other_layouts(self):
        scaling = "-a_scale 0.0001 -a_offset -0.1"
        self.check_ndvi(self.translated(self.red, "strips.tif", f"{scaling} -co COMPRESS=LZW"),
                        self.translated(self.nir, "tiles.tif", f"{scaling} -co TILED=YES -ot Int16"))

    def test_ndvi_takes_the_first_band_of_each_file(self):
        self.check_ndvi(self.translated(self.red, "two_bands.tif", "-b 1 -b 1"), self.nir)

    def test_max_ndvi(self):
        cells = self.check_max_ndvi(self.pairs[::-1])
        for pair in self.pairs:
            self.assertTrue((cells > ndvi(*pair)).any())

    def test_max_ndvi_of_one_date(self):
        self.check_max_ndvi(self.pairs[:1])

    def test_median(self):
        self.assertEqual(self.call("median", self.folder / "d0?_red.tif", self.folder / "d0?_nir.tif", self.out), "")
        red, nir = (np.array([values(path) for path in band]) for band in zip(*self.pairs))
        wanted = np.ma.median(np.ma.masked_invalid((nir - red) / (nir + red)), 0).filled(np.nan)
        np.testing.assert_allclose(values(self.out), wanted, atol=1e-7)

    def test_service_answers_after_bad_requests(self):
        bad = {"0 0 8 nir +": "error: ", "0 0 8 swir": "swir", f"{SIZE - 1} 0 2 nir": "window", "0 0 -1 nir": "window"}
        lines = [line for request in bad for line in (request, "90 100 550 ndvi")]
        answers = subprocess.run([PROGRAMS / "service", self.red, self.nir], input="\n".join(lines), text=True,
                                 stdout=subprocess.PIPE, check=True).stdout.splitlines()
        errors = "\n".join(answers).split("error: ")[1:]
        self.assertEqual(len(errors), len(bad))
        wanted = np.nanmean(ndvi(self.red, self.nir)[100:650, 90:640], dtype=np.float64)
        for text, word in zip(errors, bad.values()):
            self.assertIn(word, "error: " + text)
            self.assertAlmostEqual(float(text.splitlines()[-1]), wanted, 5)
        self.assertIn("absent.tif", self.call("service", self.red, self.folder / "absent.tif", status=1))

    def test_missing_file(self):
        self.check_refused(self.red, self.folder / "absent.tif", "absent.tif", "No such file")

    def test_file_that_is_no_tiff(self):
        text = self.folder / "text.tif"
        text.write_text("These are not the cells that you are looking for.\n")
        self.check_refused(text, self.nir, "text.tif", "TIFF")

    def test_truncated_file(self):
        whole = self.translated(self.nir, "cut.tif", "-co COMPRESS=DEFLATE -co TILED=YES")
        whole.write_bytes(whole.read_bytes()[:-100_000])
        self.check_refused(self.red, whole, "cut.tif")

    def test_different_grids(self):
        shifted = self.translated(self.nir, "shifted.tif", f"-srcwin 1 0 {SIZE} {SIZE}")
        self.check_refused(self.red, shifted, "600000", "600010")

    def test_wrong_calls(self):
        for call in ("ndvi", "a", "b"), ("max_ndvi", "a", "b", "c", "d"), ("make_scene", self.folder, "12x"):
            self.assertIn("usage", self.call(*call, status=2))


if __name__ == "__main__":
    unittest.main()
