"""What a cell means: masks, counts, classes, types that lose values, fill values and alpha."""
import csv
import glob
import io
import itertools
import os

from harness import ND, Case, X, Y, doubled, gdal, main, np, read, real_data, sentinel2, write

METHODS = "bilinear", "cubic", "average", "sum", "min", "max", "mode"


def blocks(cells, side):
    """The cells of each block along the last axis."""
    rows, cols = cells.shape[0] // side, cells.shape[1] // side
    return cells.reshape(rows, side, cols, side).swapaxes(1, 2).reshape(rows, cols, -1)


class Meaning(Case):
    def quiet(self, words):
        cells = self.compute(f"{words} -q")
        self.assertEqual(self.said, "")
        return cells

    def warned(self, words, *texts):
        cells = self.compute(f"{words} -q")
        self.has(self.said, "warning: ", *texts)
        return cells

    def table(self, words):
        done = self.call(f"zonal {words} -q")
        self.said = done.stderr
        return list(csv.DictReader(io.StringIO(done.stdout)))


class Masks(Meaning):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(1)
        self.cloud = doubled(random.random((12, 12)) < 0.5)
        self.cloud[:4, :4] = True
        self.a, self.b = (np.where(self.cloud, 9000, random.integers(100, 200, (24, 24))) for _ in range(2))
        self.kept = np.where(self.cloud, ND, self.a)
        self.mean = np.where(blocks(self.cloud, 4).mean(2) > 0.5, ND, np.nanmean(blocks(self.kept, 4), 2))
        write("a.tif", self.a, "uint16")
        write("b.tif", self.b, "uint16")
        write("q.tif", np.where(self.cloud, 8, 2)[::2, ::2], "uint8", cell=20)
        write("kept.tif", self.kept, "float64", nodata=ND)

    def test_real_cloud_stays_out(self):
        scene = real_data(self, "scenes/landsat8-c2-colombia")
        self.quiet(f"calc red --scene {scene} --mask clear --type float64")
        os.rename("out.tif", "clear.tif")
        words = f"calc red --scene {scene} --mask clear --resolution 1800 --resample"
        self.same(self.quiet(f"{words} bilinear"),
                  self.quiet("calc A A=clear.tif --resolution 1800 --resample bilinear"))
        cells = self.quiet(f"{words} average")
        self.assertLessEqual(np.nanmax(cells), 0.117)
        gdal.Warp("gdal.tif", "clear.tif", xRes=1800, yRes=1800, resampleAlg="average")
        mostly_clear = self.quiet(f"calc clear --scene {scene} --resolution 1800 --resample mode") == 1
        self.same(cells[:, :-1, :-1], np.where(mostly_clear, read("gdal.tif"), ND)[:, :-1, :-1])

    def test_every_method_and_grid_as_if_masked_first(self):
        grids = "--resolution 40", "--resolution 33", "--resolution 4", "--crs EPSG:4326"
        for method, grid in itertools.product(METHODS, grids):
            with self.subTest(method=method, grid=grid):
                cells = self.quiet(f"calc A A=a.tif Q=q.tif --mask '(Q & 8) == 0' {grid} --resample {method}")
                os.replace("out.tif", "like.tif")
                wanted = self.quiet(f"calc A A=kept.tif --like like.tif --resample {method}")
                if method == "average":
                    wanted[self.quiet("calc Q Q=q.tif --like like.tif --resample mode") != 2] = ND
                self.same(cells, wanted)

    def test_every_way_to_write_a_mask(self):
        on_classes = ("'bit(Q, 3) ? nodata : A'", "'where(Q == 2, A, nodata)'", "A --mask 'isin(Q, [2, 4])'",
                      "'A * (Q == 2 ? 1 : nodata)'", "'m = Q == 2 ? B : nodata; A + m - B'",
                      "'Q == 2 ? A : nodata' --mask 'B < 5000'")
        for words in (*on_classes, "A --mask 'Q < 5'", "A --mask 'A < 5000'", "'A == 9000 ? nodata : A'",
                      "'B < 500 ? A : nodata'"):
            with self.subTest(words):
                self.same(self.quiet(f"calc {words} A=a.tif B=b.tif Q=q.tif --resolution 40 --resample average"),
                          self.mean if words in on_classes else np.nanmean(blocks(self.kept, 4), 2), 1e-4)

    def test_a_band_with_and_without_its_mask(self):
        cells = self.quiet("calc '[Q == 2 ? A : nodata, A, Q == 2 ? A : -1]' A=a.tif Q=q.tif --resolution 40 "
                           "--resample average")
        self.same(cells, [self.mean, blocks(self.a, 4).mean(2), np.nan_to_num(self.mean, nan=-1)], 1e-3)

    def test_a_threshold_in_a_formula_sees_the_resampled_value(self):
        mean = blocks(self.a, 4).mean(2)
        self.same(self.quiet("calc 'A < 5000 ? A : nodata' A=a.tif --resolution 40 --resample average"),
                  np.where(mean < 5000, mean, ND), 1e-3)

    def test_a_finer_mask_hides_every_cell_that_it_touches(self):
        write("coarse.tif", [[1, 2], [3, 4]], cell=20)
        write("fine.tif", np.eye(4)[[0, 0, 0, 0]] * [[1], [0], [0], [0]], "uint8")
        self.same(self.quiet("calc A A=coarse.tif Q=fine.tif --mask 'Q == 0' --resolution 40 --resample average"), [3])

    def test_many_bands(self):
        write("six.tif", [self.a + k for k in range(6)], "uint16", scaling=(0.5, 1))
        self.same(self.quiet("calc A A=six.tif Q=q.tif --mask 'Q == 2' --resolution 40 --resample average"),
                  [(self.mean + k) / 2 + 1 for k in range(6)], 1e-4)

    def test_composites_and_zonal(self):
        means = []
        for day in 1, 2:
            truth = sentinel2(f"S2_2023010{day}", day)
            classes = blocks(read(f"S2_2023010{day}/SCL.tif")[0].astype(int), 4)
            commonest = np.apply_along_axis(lambda cells: np.bincount(cells)[1:].argmax() + 1, 2, classes)
            mean = np.nanmean(blocks(np.where(truth["clear"], truth["B04"], ND), 8), 2)
            means.append(np.where(np.isin(commonest, [4, 5, 6]), mean, ND))
        words = "red --scene 'S2_*' --mask clear --resolution 80 --resample average"
        self.same(self.quiet(f"composite {words} --reduce max"), np.nanmax(means, 0))
        np.testing.assert_allclose([float(row["mean"]) for row in self.table(f"{words} --stats mean")],
                                   np.nanmean(means, (1, 2)))

    def test_masks_that_cannot_go_first_are_warned_of(self):
        for words in "'A * (Q == 2)'", "A --mask 'focal_max(Q == 8, 1) == 0'":
            self.warned(f"calc {words} A=a.tif Q=q.tif --resolution 40 --resample average", "resample the result")
            self.quiet(f"calc {words} A=a.tif Q=q.tif")

    def test_overviews_are_masked_as_they_are(self):
        file = gdal.Open("a.tif", gdal.GA_Update)
        file.BuildOverviews("AVERAGE", [2])
        del file
        cells = self.compute("calc A A=a.tif Q=q.tif --mask 'Q == 2' --resolution 40 --resample average "
                             "--from-overviews")
        self.has(self.said, "made without the mask")
        self.same(cells, self.mean, 0.6)


class Sums(Meaning):
    def test_ones(self):
        write("ones.tif", np.ones((4, 4)))
        self.same(self.quiet("calc A A=ones.tif --resolution 20 --resample sum"), np.full((2, 2), 4))
        self.same(self.quiet("calc A A=ones.tif --resolution 5 --resample sum"), np.full((8, 8), 0.25))
        self.same(self.quiet("calc A A=ones.tif --resolution 30 --resample sum"), [[9, 3], [3, 1]])

    def test_totals_are_kept(self):
        counts = np.random.default_rng(2).integers(0, 200, (70, 90))
        write("people.tif", counts, "uint8", nodata=7, scaling=(2, 5), cell=1000)
        total = (counts[counts != 7] * 2 + 5).sum()
        for grid in ("--resolution 3700", "--resolution 290,1300", "--crs EPSG:4326", "--crs EPSG:3035",
                     "--crs EPSG:3413 --resolution 7000", "--crs EPSG:32633 --resolution 400"):
            with self.subTest(grid):
                cells = self.quiet(f"calc A A=people.tif {grid} --resample sum --type float64")
                self.assertAlmostEqual(np.nansum(cells) / total, 1, 6)
                self.assertGreaterEqual(np.nanmin(cells), -1e-9)

    def test_a_world_keeps_its_total(self):
        counts = np.random.default_rng(3).integers(1, 200, (36, 72))
        for west in -180, 0:
            write("world.tif", counts, cell=5, at=(west, 90), epsg=4326)
            for grid in ("--bounds -180,-90,180,90 --resolution 12", "--bounds -172,-90,188,90 --resolution 9",
                         "--resolution 7", "--crs EPSG:6933", "--crs ESRI:54009", "--crs ESRI:54008"):
                cells = self.quiet(f"calc A A=world.tif {grid} --resample sum --type float64")
                self.assertAlmostEqual(np.nansum(cells) / counts.sum(), 1, 6, grid)

    def test_a_polar_cap_keeps_its_total(self):
        counts = np.random.default_rng(3).integers(1, 200, (10, 180))
        write("cap.tif", counts, cell=2, at=(-180, 90), epsg=4326)
        for edge in 2400000, 2450000:  # the pole is on a corner, and then within a cell
            cells = self.quiet(f"calc A A=cap.tif --crs EPSG:3413 --bounds {-edge},{-edge},{edge},{edge} "
                               "--resolution 100000 --resample sum --type float64")
            self.assertAlmostEqual(np.nansum(cells) / counts.sum(), 1, 6)

    def test_zonal(self):
        write("counts.tif", [100, 200], cell=100)
        write("zones.tif", np.repeat([[1, 2]], 10, 0).repeat(10, 1), "uint8")
        for values in "counts.tif", "A A=counts.tif":
            rows = self.table(f"{values} --zones zones.tif --stats sum --resample sum")
            np.testing.assert_allclose([float(row["sum"]) for row in rows], [100, 200])
            self.assertEqual(self.said, "")
            for words in "--zones zones.tif --stats sum", "--zones zones.tif", "--resolution 50 --stats sum":
                self.table(f"{values} {words}")
                self.has(self.said, "warning: the sums", "--resample sum")
            self.table(f"{values} --zones zones.tif --stats mean")
            self.assertEqual(self.said, "")
        self.table("'A * Z' A=counts.tif Z=zones.tif --stats sum")
        self.has(self.said, "warning: the sums")


class Classes(Meaning):
    def overview_values(self, words, band=1):
        self.quiet(f"{words} --cog")
        file = gdal.Open("out.tif")
        return set(np.unique(file.GetRasterBand(band).GetOverview(0).ReadAsArray()))

    def test_overviews_have_only_classes_and_dates(self):
        random = np.random.default_rng(4)
        for day in range(1, 22, 2):
            write(f"c_2020-01-{day:02}.tif", random.choice([10, 40, 70, 95], (8, 600)), "uint8")
        for reducer in "first --type uint8", "max --type uint8", "mode", "mode,count --type int16":
            self.assertLessEqual(self.overview_values(f"composite A A='c_*' --reduce {reducer}"), {10, 40, 70, 95})
        self.assertGreater(len(self.overview_values("composite A A='c_*' --reduce mean --type uint8")), 4)
        days = set(range(18262, 18284, 2))
        self.assertLessEqual(self.overview_values("composite A A='c_*' --reduce mean,date_of_max", 2), days)
        os.rename("out.tif", "dates.tif")
        self.assertLessEqual(self.overview_values("calc A A=dates.tif:2"), days)
        self.assertLessEqual(set(self.quiet("calc A A=dates.tif:2 --resolution 20 --resample average").flat), days)
        for formula in "classify(A, [50], [0, 300])", "A > 50 ? 300 : 0", "300 * (A > 50)", "reclass(A, {10: 300}, 0)":
            self.assertEqual(self.overview_values(f"calc '{formula}' A=c_2020-01-01.tif --type uint16"), {0, 300})
            self.assertLessEqual(self.overview_values(f"composite '{formula}' A='c_*' --reduce last"), {0, 300})
        self.assertGreater(len(self.overview_values("calc 'A * 2' A=c_2020-01-01.tif")), 4)

    def test_a_band_that_is_matched_with_codes_is_not_blended(self):
        write("classes.tif", [[1, 3], [3, 3]], "uint8")
        cells = self.quiet("calc 'reclass(C, {1: 10, 3: 30})' C=classes.tif --resolution 20 --resample average")
        self.same(cells, [30])

    def test_a_median_of_flags_is_warned_of(self):
        sentinel2("S2_20230101", 1)
        self.warned("composite qa --scene 'S2_*' --reduce median", "reduce by mode")
        self.quiet("composite qa --scene 'S2_*' --reduce mode")
        self.quiet("composite clear --scene 'S2_*' --reduce mean")

    def test_a_scaled_band_with_bit_operators(self):
        write("a.tif", [1000, 1001], "uint16", scaling=(0.5, 0))
        self.warned("calc A A=a.tif --mask '(A & 1) == 0'", "bit operator", "another name")
        self.warned("calc 'bit(A, 0) ? 0 : A + 1' A=a.tif", "bit operator")
        self.same(self.quiet("calc A A=a.tif Q=a.tif --mask '(Q & 1) == 0'"), [500, ND])
        self.same(self.quiet("calc '(A & 1) == 0 && A != 7' A=a.tif"), [1, 0])


class Types(Meaning):
    def test_real_reflectance_and_index(self):
        scene = real_data(self, "scenes/landsat8-c2-colombia")
        self.warned(f"calc red --scene {scene} --type uint16", "--pack")
        self.warned(f"calc ndvi --scene {scene} --type int16", "--pack")
        for words in "red --type int16 --pack 0.0001", "'raw(red)' --type uint16", "'ndvi > 0.5' --type uint8":
            self.quiet(f"calc {words} --scene {scene}")

    def test_every_subcommand(self):
        cells = np.random.default_rng(5).random((600, 20)) * 0.4
        write("a.tif", cells, cell=100)
        with open("points.csv", "w") as file:
            file.write("x,y,v\n" + "".join(f"{X + 90 * k},{Y - k * k},0.{k + 1}\n" for k in range(8)))
        for words in ("calc A A=a.tif", "calc 'focal_mean(A, 2)' A=a.tif", "focal mean a.tif --radius 1",
                      "composite A A=a.tif --reduce count,median", "terrain slope a.tif",
                      "index NDVI red=a.tif --set nir=0.5",
                      "interpolate points.csv --value v --method idw --resolution 20",
                      "calc '[A * 900, 1, 2, 3, 4, A]' A=a.tif"):
            with self.subTest(words):
                self.warned(f"{words} --type int16", "--pack 0.0001")
                self.quiet(f"{words} --type int16 --pack 0.001" if "900" not in words else words)

    def test_other_losses(self):
        write("a.tif", [0.001, 0.002, 0.004])
        self.warned("calc A A=a.tif --type int16 --pack 0.01", "smaller scale")
        self.warned("calc 'A * 1e6' A=a.tif --type uint8", "beyond what uint8 holds")
        self.warned("calc 'log(A)' A=a.tif --type uint16", "beyond what uint16 holds")

    def test_only_changes_that_matter_are_warned_of(self):
        cells = np.full((100, 100), 0.5)
        cells[0, 0] = -40
        write("a.tif", cells)
        self.quiet("calc A A=a.tif --type int16 --pack 0.0001")
        cells[0] = -40
        write("a.tif", cells)
        self.warned("calc A A=a.tif --type int16 --pack 0.0001", "some values", "clipped")
        self.assertNotIn("moved", self.said)
        write("a.tif", np.arange(256), "uint8")
        self.warned("calc A A=a.tif --type uint8", "255 would read as NoData")
        self.quiet("calc A A=a.tif --type uint8 --nodata none")
        self.quiet("calc A/100 A=a.tif --type uint8 --pack 0.01")
        self.quiet("calc '[red = A * 1.02, green = A, blue = A]' A=a.tif --type uint8")

    def test_whole_numbers_in_floats_are_no_loss(self):
        write("mask.tif", [0, 1, 1, 0, ND])
        self.quiet("calc A A=mask.tif --type uint8")
        self.quiet("calc 'round(A / 3)' A=mask.tif --type uint8")
        self.quiet("calc 'A * 100.4 + 20.3' A=mask.tif --type uint8")


class Fills(Meaning):
    def test_a_lower_bound_hides_them(self):
        write("a.tif", [43, 43, -9999])
        for words in "A --mask 'A > 0'", "A --mask '0 <= A && A < 90'", "'A < -100 ? nodata : A * 2'":
            self.quiet(f"calc {words} A=a.tif")
        for words in "A --mask 'A < 90'", "A --mask 'A > 0 || A < 9'", "A --mask 'A > -20000'", "'A > 0'":
            self.warned(f"calc {words} A=a.tif", "--input-nodata -9999")

    def test_the_advice_works(self):
        for dtype, fill in (("int16", -9999), ("int16", -32768), ("int32", -2**31), ("float32", -9999),
                            ("float32", np.finfo("float32").min), ("float32", -3.4e38), ("float32", 9.96921e36),
                            ("float64", np.finfo("float64").min), ("float32", -np.inf), ("float64", np.inf)):
            with self.subTest(dtype=dtype, fill=fill):
                write("a.tif", [43, 43, fill], dtype)
                self.table("a.tif --stats mean")
                self.has(self.said, "warning: a.tif", "--input-nodata")
                rows = self.table(f"a.tif --stats mean --input-nodata={self.said.split()[-1]}")
                self.assertEqual((rows[0]["mean"], self.said), ("43", ""))

    def test_in_a_corner_of_a_large_raster_at_any_thread_count(self):
        cells = np.ones((1100, 1100))
        cells[-40:, -3:] = -9999
        write("a.tif", cells, "int16", nodata=0, scaling=(0.1, 0))
        for words in "calc A A=a.tif --threads 1", "calc A A=a.tif --threads 3", "terrain slope a.tif":
            self.warned(words, "--input-nodata -9999")
        self.quiet(f"calc A A=a.tif --bounds {X},{Y - 100},{X + 100},{Y}")

    def test_no_warning_where_it_is_known_or_a_value(self):
        write("depths.tif", np.arange(-10100, -900), "int16")
        self.quiet("calc A A=depths.tif")
        write("a.tif", [43, 43, -9999], "int16")
        self.quiet("calc A A=a.tif --input-nodata none")
        self.quiet("calc 'A == -9999 ? nodata : A' A=a.tif")
        write("HLS.S30.T13TDE.2022200T174909.v2.0/HLS.S30.T13TDE.2022200T174909.v2.0.B04.tif", [430, -9999], "int16")
        self.compute(f"calc red --scene {glob.glob('HLS*')[0]}")
        self.assertNotIn("--input-nodata", self.said)


class Alpha(Meaning):
    def with_alpha(self, bands, dtype, band=None):
        write("a.tif", bands, dtype, options=["PHOTOMETRIC=MINISBLACK"])
        file = gdal.Open("a.tif", gdal.GA_Update)
        file.GetRasterBand(band or len(bands)).SetColorInterpretation(gdal.GCI_AlphaBand)

    def test_any_band_count_and_type(self):
        for count, dtype in itertools.product((1, 2, 3, 5), ("uint8", "uint16", "int16", "float32")):
            with self.subTest(count=count, dtype=dtype):
                self.with_alpha([[[100, 0]]] * count + [[[255, 0]]], dtype)
                self.assertEqual((self.table("a.tif:1 --stats mean")[0]["mean"], self.said), ("100", ""))

    def test_alpha_before_other_bands(self):
        self.with_alpha([[[100, 0]], [[255, 0]], [[90, 0]]], "uint8", 2)
        self.warned("calc A A=a.tif:1", "not the last", "--mask")
        self.same(self.quiet("calc A A=a.tif:1 M=a.tif:2 --mask M --input-nodata none"), [100, ND])

    def test_near_infrared_that_is_tagged_alpha(self):
        self.with_alpha([[[50, 50, 50]]] * 3 + [[[150, 200, 0]]], "uint8")
        words = "calc ndvi red=a.tif:1 nir=a.tif:4"
        self.same(self.warned(words, "tagged as alpha", "--input-nodata none"), [0.5, 0.6, ND])
        self.same(self.quiet(f"{words} --input-nodata none"), [0.5, 0.6, -1])


if __name__ == "__main__":
    main()
