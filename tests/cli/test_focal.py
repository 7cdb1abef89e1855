"""tilealg focal and the focal functions of formulas, beside scipy."""
import pathlib
import sys
import warnings

from harness import ND, SKIPPED, X, Y, Case, describe, gdal, main, np, real_data, write

try:
    from scipy import ndimage
except ImportError:
    print("This test needs python3-scipy.")
    sys.exit(SKIPPED)

REDUCERS = {"sum": np.nansum, "mean": np.nanmean, "min": np.nanmin, "max": np.nanmax, "stddev": np.nanstd,
            "median": np.nanmedian}


def circle(radius):
    rows, cols = np.mgrid[-int(radius):int(radius) + 1, -int(radius):int(radius) + 1]
    return np.hypot(rows, cols) <= radius


def square(radius):
    return np.ones((2 * radius + 1,) * 2, bool)


def focal(name, cells, footprint, fill=False):
    padded = np.pad(np.array(cells, float), len(footprint) // 2, constant_values=ND)
    windows = np.lib.stride_tricks.sliding_window_view(padded, footprint.shape)[..., footprint]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = np.where(np.isnan(windows).all(-1), ND, REDUCERS[name](windows, axis=-1))
    return result if fill else np.where(np.isnan(cells), ND, result)


def holed(seed, shape=(40, 600)):
    random = np.random.default_rng(seed)
    return np.where(random.random(shape) < 0.1, ND, random.integers(0, 100, shape))


class Focal(Case):
    def test_a_notice_says_when_memory_makes_it_decode_again(self):
        gdal.GetDriverByName("GTiff").Create("wide.tif", 13000, 600, 1, gdal.GDT_Float32, ["COMPRESS=LZW"]).FlushCache()
        words = "focal max wide.tif -o out.tif --overwrite"
        said = self.call(f"{words} --memory 20M").stderr
        enough = float(said.split("a limit above ")[1].split(" MiB")[0])
        self.assertNotIn("decoded", self.call(f"{words} --memory {int(enough) + 1}M").stderr)

    def test_every_operation(self):
        cells = holed(1)
        write("in.tif", np.nan_to_num(cells, nan=-1), "int16", nodata=-1, scaling=(0.5, 1))
        for name in REDUCERS:
            self.same(self.compute(f"focal {name} in.tif"), focal(name, cells / 2 + 1, square(1)), 1e-4)
            self.same(self.compute(f"focal {name} in.tif --raw --radius 4.5 --shape circle --fill-nodata"),
                      focal(name, cells, circle(4.5), True), 1e-4)

    def test_shapes(self):
        write("in.tif", np.pad([[1]], 2))
        for words, rows in {"cross": "00100 00100 11111 00100 00100",
                            "annulus --inner-radius 1.2": "00100 01010 10001 01010 00100",
                            "wedge --angles 45,180": "00100 01110 11100 00000 00000",
                            "wedge --angles 270,0": "00000 00000 00111 00110 00100"}.items():
            window = np.array([list(map(int, row)) for row in rows.split()])
            self.same(self.compute(f"focal sum in.tif --radius 2 --shape {words}"), window[::-1, ::-1])

    def test_weights(self):
        cells = holed(2)
        write("in.tif", cells)
        zeros, valid = np.nan_to_num(cells), np.isfinite(cells) * 1.0
        blurred = [ndimage.gaussian_filter(part, 1.6, mode="constant") for part in (zeros, valid)]
        self.same(self.compute("focal gaussian in.tif --sigma 1.6 --fill-nodata"), blurred[0] / blurred[1], 1e-5)
        kernel = np.array([[1, 2, 0.5, 0, 7], [3, 0.25, 1, 4, 1], [0, 0, 6, 1, 2]])
        total, weight = (ndimage.convolve(part, kernel, mode="constant") for part in (zeros, valid))
        for text in ("1,2,0.5,0,7; 3,1/4,1,4,1; 0,0,6,1,2", str(kernel), str(kernel.tolist()),
                     np.array2string(kernel, 16), ",,,,,\n,1,2,0.5,0,7\n,3,0.25,1,4,1\n,0,0,6,1,2\n",
                     '"1","2","0.5","\u22120","7"\n3,0.25,1,4,1\n0,0,6,1,2',
                     "\ufeff1;2;0.5;0;7\r\n3;0.25;1;4;1\r\n\r\n0;0;6;1;2\r\n;;;;\r\n"):
            pathlib.Path("k.txt").write_text(text)
            self.same(self.compute("focal convolve in.tif --kernel k.txt"), total + cells * 0)
        self.same(self.compute(f"focal convolve in.tif --normalize --kernel '{kernel}'"),
                  total / weight + cells * 0, 1e-5)

    def test_typeset_minus(self):
        write("in.tif", [1, 2, 4])
        self.same(self.compute("focal convolve in.tif --kernel '1 0 \u22121'"), [2, 3, -2])

    def test_growing_a_class_keeps_the_palette(self):
        write("in.tif", [1, 2, 1, 1], "uint8")
        colours = gdal.ColorTable()
        colours.SetColorEntry(2, (9, 8, 7))
        file = gdal.Open("in.tif", gdal.GA_Update)
        file.GetRasterBand(1).SetColorTable(colours)
        del file
        self.same(self.compute("focal max in.tif"), [2, 2, 2, 1])
        self.assertEqual(describe("out.tif")["bands"][0]["colorTable"]["entries"][2], [9, 8, 7, 255])

    def test_mode_keeps_its_type(self):
        write("in.tif", [[7, 7, 2], [9, 2, 0], [9, 9, 2]], "uint8", nodata=0)
        self.same(self.compute("focal mode in.tif"), [[7, 2, 2], [9, 2, ND], [9, 9, 2]])
        self.assertEqual([describe("out.tif")["bands"][0][key] for key in ("type", "noDataValue")], ["Byte", 0])

    def test_refusals(self):
        write("in.tif", [1, 2])
        for words, status, text in (("convolve --kernel '1,1;1,1'", 2, "odd"),
                                    ("convolve --kernel '1,1,1;1,1;1,1,1'", 2, "row 2 has 2"),
                                    ("convolve --kernel '0,5 1 0,5'", 2, "decimals with a point"),
                                    ("convolve --kernel '1,,1,1'", 2, "empty cell"),
                                    ("convolve --kernel '1,,\n,1,\n,,1'", 2, "row 2 starts with an empty cell"),
                                    ("convolve --kernel '\"0,5\",1,\"0,5\"'", 2, "not a number"),
                                    ("convolve --kernel '1,x,1'", 2, "\"x\" is not a number"),
                                    ("convolve --kernel '1,0,-1' --normalize", 2, "sum to 0"),
                                    ("convolve --kernel absent.txt", 1, "absent.txt"),
                                    ("convolve", 2, "needs a kernel"), ("gaussian", 2, "sigma"),
                                    ("mean --radius 1025", 1, "limit of 1024"), ("mean --radius 0", 2, "at least 1"),
                                    ("mean --radius 1.5", 2, "whole"), ("mean --sigma 2", 2, "only gaussian"),
                                    ("mean --shape wedge", 2, "--angles"), ("meen", 2, "did you mean mean")):
            self.refused(f"focal {words} in.tif -o out.tif", status, text)

    def test_real_heights(self):
        path = real_data(self, "scenes/dem-zones-mt-hood/lf_elev_220_mt_hood_utm.tif")
        cells = self.compute(f"calc A A={path}")[0]
        inside = ndimage.minimum_filter(np.isfinite(cells), 19, mode="constant")
        self.assertGreater(inside.mean(), 0.5)
        for name, peer in ("mean", ndimage.uniform_filter), ("max", ndimage.maximum_filter):
            self.same(self.compute(f"focal {name} {path} --radius 9")[:, None, inside],
                      peer(np.nan_to_num(cells), 19)[inside], 2e-4)


class Formulas(Case):
    def test_functions(self):
        a, b = holed(3, (530, 30)), holed(4, (530, 30))
        write("a.tif", a)
        write("b.tif", b)
        write("both.tif", [a, b])
        cross = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)
        for formula, wanted in {
            "A - focal_mean(A + B, 2)": a - focal("mean", a + b, square(2)),
            "focal_max(focal_min(A, 3) + B, circle = 2.5)": focal("max", focal("min", a, square(3)) + b, circle(2.5)),
            "coalesce(A, focal_median(A, cross = 1, fill = 1))": np.where(a == a, a, focal("median", a, cross, True)),
            "~focal_max(A > 95, radius = 1)": 1 - focal("max", (a > 95) + a * 0, square(1)),
            "m = focal_sum(A, 1); [m, focal_sum(m, 1)]": [m := focal("sum", a, square(1)), focal("sum", m, square(1))],
            "focal_mean(row(), 1) + A * 0": focal("mean", np.indices(a.shape)[0] + 1, square(1)) + a * 0,
            "focal_stddev(C, 1)": [focal("stddev", a, square(1)), focal("stddev", b, square(1))],
        }.items():
            self.same(self.compute(f"calc '{formula}' A=a.tif B=b.tif C=both.tif --type float64"), wanted, 1e-9)
        for formula, words in {"gaussian(A, 2)": "gaussian --sigma 2", "mode(A, 4)": "mode --radius 4",
                               "sum(A, annulus = [2, 3])": "sum --shape annulus --radius 3 --inner-radius 2",
                               "sum(A, wedge = [3, 0, 90])": "sum --shape wedge --radius 3 --angles 0,90"}.items():
            self.same(self.compute(f"calc 'focal_{formula}' A=a.tif"), self.compute(f"focal {words} a.tif"), 0)

    def test_counts_and_explanation(self):
        write("a.tif", np.tile([1, 2, ND, 4], 300))
        self.compute("calc 'focal_sum(A, 1)' A=a.tif")
        self.has(self.said, "900 valid", "300 NoData")
        self.has(self.call("calc 'focal_sum(A * 2, 1) + A' A=a.tif --explain 512,0").stdout,
                 "A = 1\n", "A * 2 = 2\n", "focal_sum(A * 2, 1) = 14\n", "+ A = 15\n")

    def test_scenes_that_leave_gaps(self):
        cells = holed(5, (20, 20))
        write("s1.tif", cells)
        write("s2.tif", cells, at=(X + 10 * 1026, Y))
        filled = focal("max", cells, square(3), True)  # but a scene has no cells beyond its files
        self.same(self.compute("composite 'focal_max(A, 3, fill = 1)' A='s?.tif' --reduce max"),
                  np.hstack([filled, np.full((20, 1006), ND), filled]))

    def test_refusals(self):
        write("a.tif", [1, 2])
        for formula, text in {"focal_mean(A, A)": "constant", "focal_mean(A, 2000)": "limit of 1024",
                              "focal_mean(focal_min(A, 600), 600)": "1200", "focal_mean(A, ring = 2)": "circle",
                              "focal_mean(A, annulus = 2)": "[inner", "focal_mean(A, 0)": "at least 1",
                              "focal_mean(A, 1, 1)": "fill"}.items():
            self.refused(f"calc '{formula}' A=a.tif -o out.tif", 2, text)


main()
