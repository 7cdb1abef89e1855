"""Whole-raster values, ranges of bands, formulas in files, a file for each band and histograms, against numpy."""
import json
import os
import pathlib

import numpy as np
from harness import ND, X, Y, Case, band_names, main, read, write
from numpy.typing import NDArray

Cells = NDArray[np.float64]


def otsu(cells: Cells) -> float:
    """Tries every split."""
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    below, sums = np.cumsum(counts)[:-1], np.cumsum(values * counts)[:-1]
    above = counts.sum() - below
    return float(values[np.argmax(below * above * (sums / below - ((values * counts).sum() - sums) / above) ** 2)])


def holed(seed: int, shape: tuple[int, ...] = (530, 600)) -> Cells:
    random = np.random.default_rng(seed)
    cells = np.where(random.random(shape) < 0.3, random.normal(900, 150, shape), random.normal(3000, 500, shape))
    return np.where(random.random(shape) < 0.1, ND, cells.round().clip(1))


def store(path: str, cells: Cells, **more: object) -> None:
    write(path, np.nan_to_num(cells), "uint16", 0, **more)


class Globals(Case):
    def setUp(self) -> None:
        super().setUp()
        self.a, self.b = holed(1), holed(2)
        store("a.tif", self.a)
        store("b.tif", self.b)

    def values(self, formulas: str, more: str = "") -> list[float]:
        cells = self.compute(f"calc '[{formulas}]' A=a.tif B=b.tif --type float64 {more}")
        return [float(np.nanmax(band)) for band in cells]

    def test_each_function(self) -> None:
        a, ratio = self.a, self.a / self.b
        self.same(self.compute("calc '(A - global_mean(A)) / global_std(A)' A=a.tif"),
                  (a - np.nanmean(a)) / np.nanstd(a))
        self.has(self.said, f"global_mean(A) is {np.nanmean(a):.10g}", "global_std(A) is")
        self.assertEqual(self.values("global_min(A / B), global_max(A / B), otsu(A)"),
                         [np.nanmin(ratio), np.nanmax(ratio), otsu(a)])
        self.assertAlmostEqual(self.values("otsu(A / (A + B))")[0], otsu(a / (a + self.b)), delta=1e-3)

    def test_percentiles_are_exact(self) -> None:
        percents = [0, 0.001, 2, 33.3, 50, 98, 100]
        for text, cells in (("A", self.a), ("A / B - 1", self.a / self.b - 1),
                            ("1 + A / B * 1e-9", 1 + self.a / self.b * 1e-9), ("A * 1e30", self.a * 1e30)):
            for memory in "1G", "64M":
                got = self.values(", ".join(f"global_percentile({text}, {p})" for p in percents), f"--memory {memory}")
                np.testing.assert_allclose(got, np.nanpercentile(cells, percents), rtol=3e-16)

    def test_mask_area_and_nesting(self) -> None:
        a, b = self.a, self.b
        kept = np.where(b > np.nanmean(b), a, ND)
        got = self.values("global_mean(A), global_max(A - global_mean(A)), low",
                          "--mask 'B > global_mean(B)' --set 'low=global_percentile(A, 5)'")
        np.testing.assert_allclose(got, [np.nanmean(kept), np.nanmax(kept) - np.nanmean(kept),
                                         np.nanpercentile(kept, 5)], rtol=1e-13)
        self.has(self.said, "global_mean(B) in the mask is")
        got = self.values("global_mean(A)", f"--bounds {X + 100},{Y - 900},{X + 700},{Y - 200}")
        self.assertAlmostEqual(got[0], np.nanmean(a[20:90, 10:70]), 9)
        self.assertAlmostEqual(self.values("where(B > 2000, global_mean(A), nodata)")[0], np.nanmean(a), 9)

    def test_resampled_cells_are_what_counts(self) -> None:
        write("c.tif", np.random.default_rng(3).integers(0, 4, self.a.shape), "uint8")
        call = "A=a.tif C=c.tif --type float64 --resolution 30 --resample average"
        for text, mask in ("{}", "--mask 'C != 1'"), ("where(C != 1, {}, nodata)", ""):
            plain = self.compute(f"calc A {call} {mask}")
            got = self.compute(f"calc '{text.format('A * 0 + global_mean(A)')}' {call} {mask}")
            self.assertAlmostEqual(np.nanmax(got), np.nanmean(plain), 9)
            self.assertNotIn("warning", self.said)

    def test_with_neighbours(self) -> None:
        smooth = self.compute("calc 'focal_mean(A, 2)' A=a.tif --type float64")
        self.same(self.compute("calc 'focal_mean(A - global_max(focal_mean(A, 2)), 2)' A=a.tif --type float64"),
                  smooth - np.nanmax(smooth))

    def test_no_value_and_one_value(self) -> None:
        self.assertTrue(np.isnan(self.compute("calc 'coalesce(A, 1) + otsu(A / 0)' A=a.tif")).all())
        self.has(self.said, "otsu(A / 0) is NoData")
        self.assertEqual(self.values("global_std(A * 0 + 0.1), global_mean(A * 0 + 0.1), otsu(7)"), [0, 0.1, 7])

    def test_each_scene_has_its_own(self) -> None:
        store("s_2020-01-01.tif", self.a)
        store("s_2020-02-01.tif", self.b * 2)
        scores = [cells - np.nanmean(cells) for cells in (self.a, self.b * 2)]
        self.same(self.compute("composite 'A - global_mean(A)' 'A=s_*.tif' --reduce max --type float64"),
                  np.nanmax(scores, axis=0))
        self.has(self.said, "s_2020-02-01.tif: global_mean(A) is")
        write("zones.tif", np.ones(self.a.shape), "uint8")
        rows = self.call("zonal 'A / global_max(A)' 'A=s_*.tif' --zones zones.tif --stats max").stdout.splitlines()
        self.assertEqual([float(row.split(",")[-1]) for row in rows[1:]], [1, 1])

    def test_dry_run_and_explain(self) -> None:
        for formula, passes in (("global_mean(A) / global_std(A)", 2), ("A > otsu(A) + global_percentile(A, 3)", 3),
                                ("global_max(A - global_mean(A))", 3)):
            self.has(self.call(f"calc '{formula}' A=a.tif -n").stdout, f"{passes} over the inputs")
        self.has(self.call("calc 'A - global_min(A)' A=a.tif --explain 0,0").stdout,
                 f"global_min(A) = {np.nanmin(self.a):.0f}")

    def test_advice(self) -> None:
        self.refused("calc '(A - mean(A)) / std(A)' A=a.tif -o out.tif", 2, "global_mean(")
        self.refused("calc 'A > np.percentile(A, 90)' A=a.tif -o out.tif", 2, "global_percentile(")
        self.refused("calc 'global_percentile(A, 101)' A=a.tif -o out.tif", 2, "0 to 100")

    def test_histogram(self) -> None:
        got = json.loads(self.call("info a.tif --histogram --bins 37 --json").stdout)["bands"][0]["histogram"]
        counts, edges = np.histogram(self.a[~np.isnan(self.a)], 37)
        self.assertEqual(got["counts"], list(counts))
        np.testing.assert_allclose(got["edges"], edges)
        write("classes.tif", [[[3, 3, 9]], [[0, 0, 0]]], "uint8", 0)
        lines = [line.split()[:2] for line in self.call("info classes.tif --histogram").stdout.splitlines()
                 if "#" in line]
        self.assertEqual(lines, [["3", "2"], ["9", "1"]])


class Bands(Case):
    def setUp(self) -> None:
        super().setUp()
        self.cube = holed(4, (70, 9, 130))
        self.cube[:, 1:] = np.nan_to_num(self.cube[:, 1:], nan=5)
        store("cube.tif", self.cube)
        store("named.tif", self.cube[:4], names=["red", "../near infrared (%)", "Red", "1.6 µm"])

    def test_ranges(self) -> None:
        cube = self.cube
        for text, wanted in (("A[20..60]", cube[19:60]), ("A[..2] - A[69..]", cube[:2] - cube[68:]),
                             ("[A[3..3], raw(A[5 .. 6])]", cube[[2, 4, 5]]), ("mean(A[2..9])", cube[1:9].mean(0)),
                             ("A[2..7] - global_max(A[2..7])",
                              cube[1:7] - np.nanmax(cube[1:7], (1, 2), keepdims=True))):
            self.same(self.compute(f"calc '{text}' A=cube.tif --type float64"), wanted)
        self.has(self.said, "of band 7 is")
        self.compute("""calc 'A["Red"..4] * 2' A=named.tif""")
        self.assertEqual(band_names("out.tif"), ["Red", "1.6 µm"])
        for text, advice in ("A[20:60]", "`A[20..60]`"), ("A[9..2]", "`A[2..9]`"), ("A[0..2]", "from 1"), \
                            ("A[2..71]", "has 70"), ("A[2..5][1]", "only an input"):
            self.refused(f"calc '{text}' A=cube.tif -o out.tif", 2, advice)

    def test_across_bands(self) -> None:
        cube = self.cube
        whole = np.where(np.isnan(cube).any(0), ND, 0)
        self.same(self.compute("calc '[argmax(A), np.argmin(A, axis=0), nanargmax(A[11..70]), percentile(A, 12.5),"
                               "np.nanpercentile(A, 90, axis=0), percentile([A[1], A[2]], 25)]' A=cube.tif"),
                  [cube.argmax(0) + 1 + whole, cube.argmin(0) + whole, np.nanargmax(cube[10:], 0) + 1,
                   np.percentile(cube, 12.5, 0), np.nanpercentile(cube, 90, 0), np.percentile(cube[:2], 25, 0)], 1e-3)

    def test_formula_in_a_file(self) -> None:
        text = "# déjà vu\r\nd = A[1] -\r\n  A[2]  # the gap\r\n\r\nd * 2\r\n"
        for encoding in "utf-8", "utf-8-sig", "utf-16", "cp1252":
            pathlib.Path("my formula.txt").write_bytes(text.encode(encoding))
            self.same(self.compute("calc '@my formula.txt' A=cube.tif"), (self.cube[0] - self.cube[1]) * 2)
        pathlib.Path("bad.txt").write_text("d = A\nd +* 2")
        self.refused("calc @bad.txt A=cube.tif -o x.tif", 2, "line 2")
        self.refused("calc @none.txt A=cube.tif -o x.tif", 1, "none.txt")

    def test_a_file_for_each_band(self) -> None:
        said = self.call("calc 'A * 2' A=cube.tif --cog -o 'b_{band}.tif'").stderr
        self.has(said, "70 files", f"{np.isfinite(self.cube).sum():,} valid")
        self.same(np.concatenate([read(f"b_{band + 1}.tif") for band in range(70)]), self.cube * 2)
        os.mkdir("o")
        self.call("calc 'A[2..4]' A=named.tif -o 'o/{band}.tif'")
        self.assertEqual(sorted(os.listdir("o")), ["1.6_µm.tif", "Red.tif", "near_infrared.tif"])
        self.call("calc A A=named.tif -o 'n{band}.tif'")
        self.assertEqual(band_names("n3_Red.tif"), ["Red"])
        os.remove("b_1.tif")
        self.refused("calc A A=cube.tif -o 'b_{band}.tif'", 1, "b_2.tif exists")
        self.refused("calc '[x = 1, y = A[1]]' A=cube.tif --type uint16 --nodata none -o 'c_{band}.tif'", 1)


if __name__ == "__main__":
    main()
