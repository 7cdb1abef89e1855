"""Layers of one scene, against numpy and the command."""
import base64
import gc
import importlib.util
import io
import json
import multiprocessing
import os
import pathlib
import re
import signal
import threading
import unittest.mock
import weakref
from concurrent.futures import ThreadPoolExecutor

from layer_harness import ND, X, Y, Case, band_names, box, collection, describe, main, np, read, ta, write, xarray

PLACE = {"transform": (X, 10, 0, Y, 0, -10), "crs": 32631}


class TwoFiles(Case):
    SHAPE = 530, 40

    def setUp(self):
        super().setUp()
        random = np.random.default_rng(1)
        write("red.tif", random.integers(0, 40, self.SHAPE), "uint16", nodata=0, scaling=(0.01, -0.1), names=["red"])
        write("nir.tif", random.integers(0, 90, self.SHAPE), "uint8", nodata=0)
        self.red, self.nir = ta.open("red.tif"), ta.open(pathlib.Path("nir.tif"))
        self.r, self.n = read("red.tif")[0], read("nir.tif")[0]

    def close(self, layer, wanted):
        self.assertIsInstance(layer, ta.Layer)
        np.testing.assert_allclose(layer.read(np.float64), wanted, 1e-12, 1e-12)


class Formulas(TwoFiles):
    def test_operators_are_the_commands_formula(self):
        red, nir = self.red, self.nir
        self.like_command((nir - red) / (nir + red), "calc '(nir - red) / (nir + red)' red=red.tif nir=nir.tif --cog",
                          names=False, cog=True)
        self.like_command(ta.calc("[ndvi, d = nir - k]", red=red, nir="nir.tif", k=2, mask="nir > 5", resolution=20),
                          "calc '[ndvi, d = nir - k]' red=red.tif nir=nir.tif --set k=2 --mask 'nir > 5' "
                          "--resolution 20 --type int16 --pack 0.01 --nodata -9999 --compress zstd:3",
                          dtype="int16", pack=0.01, nodata=-9999, compress="zstd:3")

    def test_numpy_functions(self):
        valid = np.isfinite(self.r + self.n)
        cases = [lambda a, b: -a ** 2 + 2 ** a - (-3) * b // 7 % 5, lambda a, b: abs(a) / b, lambda a, b: 1.5 - +a * b,
                 lambda a, b: np.where((a > 0.1) & ~(b <= 40) | (b == 3), a, -b), lambda a, b: np.clip(a, 0, None) * b,
                 lambda a, b: np.hypot(np.sin(a), np.log(b)) + np.arctan2(a, b), lambda a, b: np.maximum(a, b / 200),
                 lambda a, b: np.isin(b, [3, 4, 50], invert=True) * a, lambda a, b: np.digitize(b, [10, 20.5]) + a,
                 lambda a, b: np.round(b / 4) + np.round(a * 1.01, 1), lambda a, b: np.logical_xor(a > 0.1, b > 40),
                 lambda a, b: np.select([a > 0.2, b > 40], [a, b], -1), lambda a, b: np.interp(b, [5, 60], [0, 1]) - a,
                 lambda a, b: np.float32(2) * a + b * self.n, lambda a, b: self.n - a * b,
                 lambda a, b: np.median(np.stack([a, b, a + 3]), axis=0),
                 lambda a, b: np.percentile(np.stack([a, b]), 30, axis=0) + 1]
        for number, case in enumerate(cases):
            with self.subTest(number):
                layer = case(self.red, self.nir)
                self.assertIsInstance(layer, ta.Layer)
                np.testing.assert_allclose(layer.read(float)[valid], case(self.r, self.n)[valid], 1e-12, 1e-12)
        self.close(self.red + self.nir, self.r + self.n)
        self.close(np.fmax(self.red, self.nir), np.fmax(self.r, self.n))
        self.close(np.isnan(self.red), np.isnan(self.r))
        self.close(np.nan_to_num(self.red, nan=-1), np.nan_to_num(self.r, nan=-1))
        self.close(self.red.where(self.nir > 40), np.where(self.n > 40, self.r, ND))
        self.close((self.nir >> 1 & 7) ^ 1, self.n * 0 + ((np.nan_to_num(self.n).astype(int) >> 1 & 7) ^ 1))
        self.close(~self.nir.calc("A > 40"), self.n * 0 + (self.n <= 40))
        self.close(~(self.nir.calc("A > 40") & (self.nir < 50)), self.n * 0 + ~((self.n > 40) & (self.n < 50)))
        self.assertAlmostEqual(np.nanmean(self.nir), np.nanmean(self.n), 3)
        self.assertRaisesRegex(TypeError, "map", np.cbrt, self.red)
        self.assertRaisesRegex(TypeError, "not true or false", lambda: 0 < self.red < 1)

    def test_long_and_shared_chains_are_one_formula(self):
        total = doubled = self.nir
        for _ in range(1500):
            total += 1
        for _ in range(60):
            doubled = doubled + doubled
        self.close(total, self.n + 1500)
        self.close(doubled, self.n * 2.0 ** 60)
        self.close(self.nir, self.n)

    def test_bands(self):
        both = ta.stack({"r": self.red, 'a "b"; c': self.nir * 2})
        self.assertEqual((both.bands, both.shape), (("r", 'a "b"; c'), (2, *self.SHAPE)))
        self.assertEqual(((both + 1).bands, self.red.bands, (self.red + 1).bands), (both.bands, ("red",), (None,)))
        self.close(both["r"] + both.band(2), self.r + self.n * 2)
        both.rename("p", "q").write("both.tif")
        self.assertEqual(band_names("both.tif"), ["p", "q"])
        self.close(ta.open("both.tif:q"), self.n * 2)

    def test_steps_equal_the_commands(self):
        pathlib.Path("area.geojson").write_text(json.dumps(collection(box(3.2, 4, 30, 20.7, value=7))))
        self.like_command(self.red.regrid(crs=4326, resample="bilinear"),
                          "calc A A=red.tif --crs 4326 --resample bilinear", names=False)
        self.like_command(self.nir.focal("mode", 2, shape="circle"), "focal mode nir.tif --radius 2 --shape circle")
        self.like_command(self.red.focal("convolve", kernel=[[1, 0, -2]]), "focal convolve red.tif --kernel 1,0,-2")
        self.like_command(self.nir.terrain("hillshade", azimuth=0), "terrain hillshade nir.tif --azimuth 0")
        self.equal(self.nir.terrain("hillshade", azimuth=0).read(), read("out.tif")[0])
        self.like_command(self.nir.terrain("slope").clip(collection(box(3.2, 4, 30, 20.7))),
                          "terrain slope nir.tif --clip area.geojson")
        self.compute("calc 'P * A' A=red.tif P=area.geojson:value")
        for polygons in "area.geojson", [box(3.2, 4, 30, 20.7, value=7)]:
            self.equal((ta.burn(polygons, self.red, field="value") * self.red).read(), read("out.tif")[0])

    def test_parts_are_kept_only_for_the_same_calls(self):
        def written(layer, **options):
            with self.assertLogs("tilealg") as logs:
                layer.write("all.vrt", parts=256, **options)
            self.equal(read("all.vrt")[0], layer.read())
            return int(re.search(r"(\d+) written", logs.output[-1])[1])

        self.assertEqual(written((self.red + 1).focal("mean", 1)), 3)
        self.assertEqual(written((ta.open("red.tif") + 1).focal("mean", 1)), 0)
        self.assertRaisesRegex(ta.Error, "overwrite", written, (self.red + 1).focal("mean", 2))
        self.assertEqual(written((self.red + 1).focal("mean", 2), overwrite=True), 3)
        self.assertRaisesRegex(ValueError, "job", written, self.red.map(np.abs) * self.n)
        negated = self.red.map(lambda tile: -tile)
        self.assertEqual([written(negated, job=job, overwrite=True) for job in "aab"], [3, 0, 3])

    def test_truths_stay_truths(self):
        a, b = np.array([[0, 1, 5, 8]], np.uint8), np.array([[True, False, True, False]])
        for function in (lambda a, m: ~np.where(a > 1, m, True), lambda a, m: ~np.maximum(a > 4, m),
                         lambda a, m: ~((a > 4) + m), lambda a, m: ~(m * (a > 0)), lambda a, m: ~np.nan_to_num(a > 1),
                         lambda a, m: ~np.select([a > 4], [m], False), lambda a, m: ~np.where(m, 1, 0),
                         lambda a, m: ~np.isin(a, [True]), lambda a, m: ~a, lambda a, m: a * True):
            self.equal(function(ta.layer(a), ta.layer(b)).read(), function(a, b))

    def test_the_names_of_rioxarray_follow_their_bands(self):
        scene = xarray.DataArray([[[1.0]], [[3.0]], [[7.0]]], {"band": [1, 2, 3]}, ("band", "y", "x"),
                                 attrs={"long_name": ("red", "nir", "blue")})
        for given in scene, scene[::-1], scene.sel(band=[2, 1]), scene.drop_vars("band"):
            self.equal(ta.calc("ndvi", scene=given), [[0.5]])
            self.equal(ta.layer(given).calc("ndvi").read(), [[0.5]])

    def test_slips(self):
        self.assertRaisesRegex(TypeError, "already", ta.layer, self.red)
        cells = np.array([[0, 1]], np.uint8)
        self.assertRaisesRegex(ValueError, "type= is not an option", ta.calc, "A", A=cells, type="uint8")
        self.assertRaisesRegex(ValueError, "Affine", ta.layer, cells, transform=(10, 0, X, 0, -10, Y))
        self.assertRaisesRegex(ValueError, "local file", self.red.write, "s3://bucket/a.tif")
        self.assertRaisesRegex(TypeError, "progress", self.red.read, progress="yes")
        self.equal(ta.layer(xarray.DataArray(cells, attrs={"_FillValue": -9999})).read(memory=1e9), cells)
        self.assertEqual((ta.layer(cells, names="red").bands, np.size(ta.layer(cells))), (("red",), 2))
        with unittest.mock.patch.dict(os.environ, HOME=os.getcwd()), self.assertLogs("tilealg") as logs:
            ta.layer(cells).write("~/cells.png")
            self.equal(ta.open("~/cells.png").read(), cells)
        self.assertIn("whatever its name", logs.output[0])

    def test_types(self):
        self.close((self.nir / 4).astype("uint8") * 2, np.floor(self.n / 4 + 0.5) * 2)
        ta.calc("A > 40", A=self.nir, dtype="uint8", out_nodata=9).write("bytes.tif")
        self.assertEqual([describe("bytes.tif")["bands"][0][key] for key in ("type", "noDataValue")], ["Byte", 9])
        large = np.array([[2 ** 24 + 1, -5]], np.int32)
        self.equal(np.asarray(ta.layer(large, nodata=-5)), [[2 ** 24 + 1, ND]])
        self.assertEqual({self.red.dtype, (self.red / 3).dtype, self.red.regrid(resolution=7, resample="cubic").dtype},
                         {np.dtype("float32")})
        self.assertRaisesRegex(ValueError, "NoData", np.asarray, self.red, int)
        with self.assertWarnsRegex(ta.ResultWarning, "no cell is valid"):
            self.red.where(self.nir > 100).write("empty.tif")


class Reading(Case):
    def test_slices_are_numpys(self):
        random = np.random.default_rng(2)
        cells = random.normal(size=(2, 3, 1100, 1030)).astype(np.float32)
        layer = ta.layer(cells, times=["2020-01-01", "2020-02-01T06:00"]) + 0
        for key in [(0, 1, 5, 7), (1, ..., slice(500, 520), slice(-600, None, 7)), (..., -1), 1, (0, 0, slice(9, 3)),
                    (slice(None, None, -1), slice(0, 3, 2), slice(None, None, -513), slice(1000, 3, -100))]:
            self.equal(layer[key], cells[key])
        for _ in range(15):
            key = tuple(slice(*random.integers(-side, side, 2), random.choice([1, -1, 3, -600])) if side > 3 else
                        random.integers(side) for side in cells.shape)
            self.equal(layer[key], cells[key])
        self.assertRaises(IndexError, layer.__getitem__, 2)
        self.assertRaisesRegex(TypeError, "where", layer.__getitem__, layer > 0)

    def test_slices_compute_only_their_cells(self):
        seen = []
        layer = ta.layer(np.ones((2000, 2000))).map(lambda tile: seen.append(tile.size) or tile)
        self.equal(layer[700:703, 10:14], np.ones((3, 4)))
        self.assertEqual(seen, [12])

    def test_tiles_that_nothing_touches_are_nan(self):
        wide = ta.layer(np.ones((4, 4), np.uint8), **PLACE).regrid(bounds=(X, Y - 40, X + 12000, Y))
        self.equal(np.asarray(wide), np.pad(np.ones((4, 4)), [(0, 0), (0, 1196)], constant_values=ND))

    def test_xarray_both_ways(self):
        cells = np.ma.masked_equal(np.arange(48, dtype=np.int16).reshape(2, 2, 3, 4), 5)
        layer = ta.layer(cells, times=["2020-01-01", "2020-02-01T06:00"], names=["a", "b"], **PLACE)
        data = layer.to_xarray()
        self.assertEqual((data.dims, list(data.band)), (("time", "band", "y", "x"), ["a", "b"]))
        self.equal(data.x, X + np.array([5, 15, 25, 35]))
        self.equal(data.time, np.array(["2020-01-01", "2020-02-01T06:00"], "M8[ns]"))
        self.equal(data, cells.astype(float).filled(ND))
        part = data.isel(x=slice(1, None), y=slice(None, None, 2))
        back = ta.layer(part.transpose("x", "band", "y", "time"))
        self.assertEqual((back.bounds, back.crs), ((X + 10, Y - 35, X + 40, Y + 5), "EPSG:32631"))
        xarray.testing.assert_equal(back.to_xarray(), part)
        packed = xarray.DataArray([[1, 2]], dims=("y", "x"), attrs={"_FillValue": 2, "scale_factor": 0.5})
        self.equal(ta.layer(packed).read(), [[0.5, ND]])
        self.assertRaisesRegex(ValueError, "evenly", ta.layer, data.isel(x=[0, 1, 3]))

    @unittest.skipUnless(importlib.util.find_spec("PIL"), "Pillow is not installed")
    def test_a_notebook_shows_the_grid_and_a_look(self):
        from PIL import Image

        layer = ta.layer(np.array([[0, 1], [ND, 2]]), names=["<b>"], **PLACE)
        self.has(repr(layer), "2 x 2 cells of 10 x 10", "EPSG:32631", "<b>")
        page = layer._repr_html_()
        self.has(page, "EPSG:32631", "&lt;b&gt;")
        look = np.asarray(Image.open(io.BytesIO(base64.b64decode(re.search('base64,([^"]*)', page)[1]))))
        self.equal(look[..., 3], [[255, 255], [0, 255]])
        layer.write("a.tif")
        self.call("render a.tif --ramp gray --range 0,4 -o a.png")
        self.equal(np.asarray(layer.render(ramp="gray", range=(0, 4))), np.asarray(Image.open("a.png").convert("RGBA")))
        self.equal(np.asarray(layer.render(palette={1: "ff8000"}))[0], [[0, 0, 0, 0], [255, 128, 0, 255]])


class Functions(TwoFiles):
    def test_map_gets_tiles(self):
        shapes = set()

        def spread(tile):
            shapes.add(tile.shape)
            return np.ma.masked_greater([tile.max(0), tile.min(0)], 80)

        result = ta.stack([self.red, self.nir]).map(spread, bands=["high", "low"])
        both = np.float32([self.r, self.n])
        self.equal(result.read(), np.ma.masked_greater([both.max(0), both.min(0)], 80).filled(ND))
        self.assertEqual((shapes, result.bands), ({(2, 512, 40), (2, 18, 40)}, ("high", "low")))
        self.assertRaisesRegex(ta.MismatchError, r"gave \(40,\)", self.red.map(lambda tile: tile[0]).read)

    def test_a_model_gets_the_valid_cells_as_rows(self):
        def predict(rows):
            self.assertFalse(np.isnan(rows).any())
            return rows[:, 1] > 40

        self.close(ta.stack([self.red, self.nir]).map(predict, as_table=True), (self.r + self.n) * 0 + (self.n > 40))

    @unittest.skipUnless(importlib.util.find_spec("numba"), "numba is not installed")
    def test_a_cfunc_combines_layers(self):
        import numba

        ratio = numba.cfunc("float64(float64, float64)", error_model="numpy")(lambda a, b: a / b - 1)
        self.close(ta.combine(ratio, self.red, self.nir), self.r / self.n - 1)
        self.like_command(ta.combine(ratio, self.red, "nir.tif"), "calc 'A / B - 1' A=red.tif B=nir.tif", names=False)
        self.assertRaisesRegex(TypeError, "signature", ta.combine(ratio, self.red).read)


def _sum_in_child(layer):
    os._exit(int(not np.isfinite(layer[:9, :9]).any() or not np.isfinite(layer.read()).any()))


class Manners(TwoFiles):
    def test_a_mistake_spoils_nothing_else(self):
        def broken(tile):
            raise KeyError("mine")

        write("off.tif", np.ones((3, 3)), at=(X + 3, Y))
        good = self.nir + 1
        before = good[:5], sorted(os.listdir())
        for kind, words, mistake in [
                (ta.FileError, "absent.tif", lambda: ta.open("absent.tif")),
                (ValueError, "nri", lambda: ta.calc("nri + 1", nir=good).read()),
                (ta.MismatchError, "line up", lambda: (good + ta.open("off.tif")).write("a.tif")),
                (ta.MismatchError, "3 rows", lambda: (good * np.ones((3, 3))).shape),
                (KeyError, "mine", lambda: good.map(broken).write("a.tif")),
                (KeyError, "mine", lambda: good.map(broken)[:3, :3]),
                (ta.Error, "exists", lambda: good.write("red.tif")),
                (ta.LimitError, "memory", lambda: good.write("a.tif", memory="1K")),
                (TypeError, "dtype", lambda: good.write("a.tif", type="int16")),
                (ValueError, "cannot hold nan", lambda: good.write("a.tif", dtype="int16", nodata=ND)),
                (ValueError, "sum, mean", lambda: good.focal("average")),
                (ValueError, "treshold", lambda: good.calc("A", treshold=3).shape),
                (ValueError, "as paths", lambda: ta.calc("A", A=good, nodata=0))]:
            with self.subTest(words):
                self.assertRaisesRegex(kind, words, mistake)
                self.equal(good[:5], before[0])
                self.assertEqual(sorted(os.listdir()), before[1])
        self.has(repr(good.band(7)), "Error")
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        self.close(good, self.n + 1)

    def test_ctrl_c_leaves_no_file(self):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may have had it ignored
        first, stopped = threading.Lock(), threading.Event()

        def interrupt(tile):
            if first.acquire(blocking=False):
                os.kill(os.getpid(), signal.SIGINT)
            stopped.wait(0.2)
            return tile

        slow = ta.layer(np.ones((2, 512 * 400), np.uint8)).map(interrupt)
        self.assertRaises(KeyboardInterrupt, slow.write, "a.tif", threads=2)
        stopped.set()
        self.assertEqual(sorted(os.listdir()), ["nir.tif", "red.tif"])
        self.equal(slow[:, :2], np.ones((2, 2)))

    def test_threads_forks_and_progress(self):
        layer, told = self.red * self.nir, []
        whole = layer.read(progress=lambda done, total: told.append((done, total)))
        self.assertEqual(told[-1], (2, 2))
        with ThreadPoolExecutor(4) as pool:
            self.equal(list(pool.map(layer.__getitem__, range(40))), whole[:40])
        child = multiprocessing.get_context("fork").Process(target=_sum_in_child, args=[layer])
        child.start()
        child.join(60)
        self.assertEqual(child.exitcode, 0)

    def test_layers_let_go_of_files_and_arrays(self):
        gc.collect()
        files = len(os.listdir("/proc/self/fd"))
        layers = [ta.open("red.tif") for _ in range(30)]
        self.assertEqual(len({layer[0].tobytes() for layer in layers}), 1)
        self.assertLess(len(os.listdir("/proc/self/fd")), files + 10)
        cells = np.ones((3, 3))
        alive, layer = weakref.ref(cells), ta.layer(cells).map(np.sqrt)
        self.equal(layer[0], [1, 1, 1])
        del cells, layer
        gc.collect()
        self.assertIsNone(alive())


main()
