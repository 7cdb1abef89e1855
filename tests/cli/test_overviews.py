"""Overviews: which is read, from where, and when none is. Each level is painted, so that results show their source."""
import json
import os

from harness import X, Y, Case, gdal, main, np, read, write


def pyramid(path, factors=(2, 4, 8), external=False, method=None, shape=(96, 128)):
    """Cells of 1, with overviews whose cells are their factor."""
    write(path, np.ones(shape), "uint8")
    if method:
        gdal.Open(path, gdal.GA_Update).SetMetadataItem("OVR_RESAMPLING_ALG", method)
    mode = gdal.GA_ReadOnly if external else gdal.GA_Update
    gdal.Open(path, mode).BuildOverviews(method or "AVERAGE", list(factors))  # newer GDALs record this one too
    file = gdal.Open(path + ".ovr" * external, gdal.GA_Update)
    band = file.GetRasterBand(1)
    levels = [band] * external + [band.GetOverview(i) for i in range(band.GetOverviewCount())]
    for level, factor in zip(levels, factors):
        level.Fill(factor)


class Overviews(Case):
    def draw(self, words):
        self.said = self.call(f"render {words} -o out.png --overwrite").stderr
        return gdal.Open("out.png").ReadAsArray()

    def shown(self, words):
        pixels = self.draw(words + " --range 0,255" + " --ramp gray" * (words.count(".tif") == 1))
        return sorted(set(pixels[:3, pixels[3] > 0].flat))

    def used(self, words):
        cells = self.compute(words)
        return sorted(set(cells[np.isfinite(cells)].round(4)))

    def test_render_takes_the_coarsest_that_suffices(self):
        pyramid("in.tif")
        pyramid("ex.tif", external=True)
        for name in "in.tif", "ex.tif":
            for size, factor in {200: 1, 65: 1, 64: 2, 33: 2, 32: 4, 16: 8, 3: 8}.items():
                self.assertEqual(self.shown(f"{name} --size {size}"), [factor], (name, size))
            self.assertEqual(self.shown(f"{name} --size 16 --full-resolution"), [1])
            self.assertEqual(json.loads(self.call(f"info {name} --json").stdout)["layout"]["overviews"], 3)
        self.refused("render in.tif --full-resolution --from-overviews -o x.png", 2, "contradict")

    def test_a_picture_has_one_size_from_any_level(self):
        pyramid("a.tif", shape=(77, 131))
        for size in 1, 7, 16, 17, 33, 65, 66:
            self.assertEqual(self.draw(f"a.tif --size {size}").shape,
                             self.draw(f"a.tif --size {size} --full-resolution").shape)

    def test_render_with_a_grid_and_several_files(self):
        pyramid("a.tif")
        pyramid("b.tif", factors=(3, 6))
        for words, factors in {f"a.tif --size 16 --bounds {X + 30},{Y - 670},{X + 670},{Y - 30}": [4],
                               f"a.tif --size 32 --bounds {X - 640},{Y - 960},{X + 1920},{Y}": [8],
                               "a.tif --resolution 40": [4], "a.tif --resolution 40 --full-resolution": [1],
                               "a.tif --resolution 20 --resample average --size 16": [8],
                               "a.tif --resolution 20 --resample max --size 16": [1],
                               "a.tif --crs 3857 --size 28": [4], "a.tif b.tif a.tif --size 16": [6, 8]}.items():
            self.assertEqual(self.shown(words), factors, words)

    def test_other_jobs_only_when_asked(self):
        pyramid("a.tif")
        for words in "calc A A=a.tif", "focal max a.tif --radius 1", "composite A A=a.tif --reduce max":
            self.assertEqual(self.used(f"{words} --resolution 50"), [1])
            self.assertEqual(self.said.count("from-overviews"), 1)
            self.assertEqual(self.used(f"{words} --resolution 50 --from-overviews"), [4])
            self.assertEqual(self.used(f"{words} --resolution 15"), [1])
            self.assertNotIn("overview", self.said)
        self.assertEqual(self.used("calc A A=a.tif --resolution 80 --resample bilinear --from-overviews"), [8])
        self.assertEqual(self.used("calc A A=a.tif --resolution 80 --resample min --from-overviews"), [1])

    def test_cells_are_gdals(self):
        write("a.tif", np.random.default_rng(1).normal(size=(2, 201, 303)))
        gdal.Open("a.tif").BuildOverviews("AVERAGE", [2, 4, 8])
        gdal.Warp("wanted.tif", "a.tif", xRes=47, yRes=47, resampleAlg="average", overviewLevel=1,
                  outputBounds=(X + 100, Y - 1510, X + 2450, Y - 100))
        self.same(self.compute("calc A A=a.tif --like wanted.tif --resample average --from-overviews"),
                  read("wanted.tif"), 1e-5)

    def test_classes_come_only_from_overviews_that_keep_them(self):
        for method, factor in {"AVERAGE": 1, None: 1, "NEAREST": 8, "mode": 8}.items():
            name = f"{method}.tif"
            pyramid(name, method=method)
            for grid in "--size 16", "--resolution 80":
                self.assertEqual(set(self.draw(f"{name} {grid} --palette 1=010101,8=080808")[0].flat), {factor})
                self.assertEqual("may blend classes" in self.said, factor == 1)
            self.assertEqual(self.used(f"calc 'Q & 15' Q={name} --resolution 80 --from-overviews"), [factor])
            self.assertEqual(self.used(f"calc A A={name} --resolution 80 --resample mode --from-overviews"), [factor])

    def test_our_own_files_say_how_their_overviews_were_made(self):
        write("a.tif", np.random.default_rng(3).integers(0, 2, (600, 600)) * 8, "uint8")
        for method in "average", "mode":
            self.compute(f"calc A A=a.tif --type uint8 --cog --overviews {method}")
            pixels = self.draw("out.tif --size 100 --palette 0=000000,8=080808")
            self.assertEqual((pixels[3].min(), "made by AVERAGE" in self.said, "may blend" in self.said),
                             (255, method == "average", method == "average"))

    def test_masks(self):
        random = np.random.default_rng(2)
        for inner in "YES", "NO":
            for mode in gdal.GA_Update, gdal.GA_ReadOnly:
                name = f"{inner}{mode}.tif"
                write(name, random.integers(0, 256, (64, 64)), "uint8")
                gdal.SetConfigOption("GDAL_TIFF_INTERNAL_MASK", inner)
                file = gdal.Open(name, gdal.GA_Update)
                file.CreateMaskBand(gdal.GMF_PER_DATASET)
                valid = random.integers(0, 2, (8, 8)).repeat(8, 0).repeat(8, 1)
                file.GetRasterBand(1).GetMaskBand().WriteArray(valid * 255)
                del file
                gdal.Open(name, mode).BuildOverviews("AVERAGE", [2, 4])
                gdal.SetConfigOption("GDAL_TIFF_INTERNAL_MASK", None)
                file = gdal.Open(name)
                overview = file.GetRasterBand(1).GetOverview(1)
                got = self.compute(f"calc A A={name} --resolution 40 --from-overviews")
                self.same(np.isfinite(got) * 1, valid[::4, ::4])
                if not file.GetRasterBand(1).GetMaskBand().GetOverviewCount():  # which depends on its version
                    self.has(self.said, "an overview has none")
                else:
                    self.same(got, np.where(valid[::4, ::4], overview.ReadAsArray(), np.nan))

    def test_a_damaged_sidecar_spoils_nothing(self):
        pyramid("a.tif", external=True)
        for size in 200, 3:
            os.truncate("a.tif.ovr", size)
            self.assertEqual(self.shown("a.tif --size 16"), [1])
            self.has(self.said, "not all overviews", "a.tif.ovr")
            self.assertEqual(self.used("calc A A=a.tif"), [1])
            self.assertNotIn("overview", self.said)


main()
