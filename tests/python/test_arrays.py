"""tilealg.calc() on numpy arrays, against numpy."""
import pickle
import tracemalloc
import unittest
import warnings

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import tilealg as ta

NDVI = "(nir - red) / (nir + red)"
RNG = np.random.default_rng(1)


def bands(*shape):
    return RNG.integers(0, 50, shape, np.uint16)


def ndvi(red, nir):
    with np.errstate(invalid="ignore"):
        return np.where((red == 0) | (nir == 0), np.nan, (nir - red.astype(float)) / (nir + red)).astype(np.float32)


def focal_max(cells):
    padded = np.pad(cells, [(0, 0)] * (cells.ndim - 2) + [(1, 1)] * 2)
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (-2, -1)).max((-2, -1))


class Case(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("error", ta.ResultWarning)


class Cells(Case):
    def test_a_normalised_difference_of_integers_has_numpy_s_bits(self):
        for dtype, nodata in ("uint8", None), ("uint8", 255), ("int16", -3), ("uint16", 0), ("uint16", None):
            ends = np.iinfo(dtype)
            values = np.array([ends.min, ends.max, *range(-40 if ends.min else 0, 41)], dtype)
            a, b = (np.ascontiguousarray(cells) for cells in np.meshgrid(values, values))
            with np.errstate(all="ignore"):
                wanted = ((a.astype(float) - b) / (a.astype(float) + b)).astype(np.float32)
            wanted[np.isinf(wanted) | np.isnan(wanted) | (a == nodata) | (b == nodata)] = np.nan
            for part in np.s_[:, 1:], np.s_[:, -9:], np.s_[:, 2:9]:  # some rows have no NoData
                got = ta.calc("(a - b) / (a + b)", a=a[part], b=b[part], nodata=nodata)
                self.assertEqual(got.tobytes(), wanted[part].tobytes())

    def test_large_arrays_are_not_copied(self):
        red, nir = bands(2, 1500, 3000)
        for view in (lambda a: a), (lambda a: a.T), (lambda a: a[::-1, ::2]), np.ravel:
            out = np.empty(view(red).shape, np.float32)
            tracemalloc.start()
            ta.calc(NDVI, red=view(red), nir=view(nir), nodata=0, out=out)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assertLess(peak, 300_000)
            assert_array_equal(out, ndvi(view(red), view(nir)))

    def test_anything_that_numpy_reads(self):
        assert_array_equal(ta.calc("a + b", a=[1, 2], b=memoryview(bytes([3, 4]))), [4, 6])
        windows = np.lib.stride_tricks.sliding_window_view(np.arange(9), 3)
        assert_array_equal(ta.calc("a", a=windows), windows)

    def test_constants_scaling_and_mask(self):
        red, nir, scl = bands(3, 9, 7)
        r, n = red * 0.01 - 0.001, nir * 0.01 - 0.001
        result = ta.calc("savi", red=red, nir=nir, scl=scl, L=0.25, mask="scl > 20", dtype=float,
                         scale={"red": 0.01, "nir": 0.01}, offset={"red": -0.001, "nir": -0.001})
        assert_allclose(result, np.where(scl > 20, 1.25 * (n - r) / (n + r + 0.25), np.nan))
        assert_array_equal(ta.calc("a ^ k + n", a=red, k=np.float32(2), n=-1), red ** 2. - 1)

    def test_one_nodata_value_spares_types_that_lack_it(self):
        result = ta.calc("a + b + c", a=np.int16([-1, 2]), b=np.uint8([255, 255]), c=[False, False], nodata=-1)
        assert_array_equal(result, [np.nan, 257])
        assert_array_equal(ta.calc("c ? 1 : a", a=[0, 2], c=[False, False], nodata=0, scale=2), [np.nan, 4])

    def test_unused_inputs_have_no_say(self):
        self.assertEqual(ta.calc("a", a=np.ones(3), b=np.ones((5, 5), complex)).shape, (3,))

    def test_integer_results(self):
        cells = np.array([0.5, -3, np.nan, 254])
        assert_array_equal(ta.calc("a", a=cells, dtype="uint8"), [1, 0, 255, 254])
        assert_array_equal(ta.calc("a", a=cells, dtype="int16", out_nodata=-9), [1, -3, -9, 254])
        assert_array_equal(ta.calc("a + 1", a=cells, dtype="uint8", fill=7), [2, 0, 7, 255])
        with self.assertWarnsRegex(ta.ResultWarning, "NoData, which is 255"):
            ta.calc("a + 1", a=cells, dtype="uint8")
        self.assertRaises(ta.NoDataError, ta.calc, "a > 0", a=cells, dtype=bool)

    def test_masks_change_no_other_cell(self):
        for shape in (256,), (1100, 1024):
            cells = np.ma.MaskedArray(np.resize(np.arange(256, dtype=np.uint8), shape))
            cells[..., 5] = np.ma.masked
            for formula in "~a", "~a + 0 * col()":
                self.assertEqual(ta.calc(formula, a=cells)[..., :7].tolist(), (~cells)[..., :7].tolist())
        huge = np.ma.MaskedArray(np.uint64([2 ** 64 - 1, 2 ** 64 - 2, 2 ** 60 + 1, 4]), [0, 0, 0, 1])
        self.assertEqual(ta.calc("a", a=huge, dtype="uint64", out_nodata=0).tolist(), huge.tolist())
        self.assertEqual(ta.calc("a > 4", a=huge, dtype=bool).tolist(), [True, True, True, None])


class Bands(Case):
    def test_picking_and_reducing(self):
        for stack in bands(4, 5, 6), bands(2, 4, 5, 6), bands(4, 1100, 1000):
            red, nir = stack[..., 2, :, :], stack[..., 3, :, :]
            assert_array_equal(ta.calc("nd(A[4], A[3])", A=stack, nodata=0), ndvi(red, nir))
            assert_array_equal(ta.calc("max(A, axis=0)", A=stack), stack.max(-3))
            assert_array_equal(ta.calc("A - A[1]", A=stack), stack - stack[..., :1, :, :].astype(int))
            assert_array_equal(ta.calc("A[2..3]", A=stack), stack[..., 1:3, :, :])

    def test_a_list_adds_an_axis(self):
        for cells in bands(), bands(3), bands(3, 4):
            assert_array_equal(ta.calc("[a, 2 * a]", a=np.asarray(cells)), [cells, 2 * cells])

    def test_a_long_first_axis(self):
        cells = bands(70000, 2, 2)
        assert_array_equal(ta.calc("a + 1", a=cells), cells + 1)
        self.assertRaisesRegex(ta.FormatError, "typo", ta.calc, "typo", a=cells)

    def test_neighbours_places_and_whole_rasters(self):
        for cells in bands(7, 9), bands(3, 7, 9), bands(2, 1030, 1040), bands(1040, 1030).T:
            assert_array_equal(ta.calc("focal_max(a, 1)", a=cells), focal_max(cells))
            assert_allclose(ta.calc("a - global_mean(a)", a=cells, dtype=float),
                            cells - cells.mean((-2, -1), keepdims=True), atol=1e-9)
            assert_array_equal(ta.calc("a + 2000 * idxY + idxX", a=cells),
                               cells + np.tensordot([2000, 1], np.indices(cells.shape[-2:]), 1))


class Out(Case):
    def test_it_may_overlap_inputs(self):
        for side in 8, 1100:
            red, nir = bands(2, side, side).astype(np.float32)
            expected = ndvi(red, nir)
            assert_array_equal(ta.calc(NDVI, red=red, nir=nir, nodata=0, out=red), expected)
            expected = nir[:-1] + 1
            assert_array_equal(ta.calc("a + 1", a=nir[:-1], out=nir[1:]), expected)
            expected = nir + nir.T
            assert_array_equal(ta.calc("a + b", a=nir, b=nir.T, out=nir), expected)
            assert_array_equal(ta.calc("focal_max(a, 1)", a=nir, out=nir), focal_max(expected))

    def test_a_masked_one_gets_its_mask(self):
        out = np.ma.MaskedArray(np.zeros(2, np.int16))
        self.assertEqual(ta.calc("6 / a", a=[0, 2], out=out).tolist(), [None, 3])
        self.assertEqual(ta.calc("coalesce(a, 9)", a=out, out=out).tolist(), [9, 3])


class Mistakes(Case):
    def test_each_is_named(self):
        cells = bands(2, 3)
        for kind, words, formula, keywords in [
            (ta.FormatError, "nri", "nri", {}),
            (ta.ArgumentError, "null character", "a\0 + 1", {}),
            (ta.MismatchError, r"a is \(2, 3\), b is \(2,\)", "a + b", {"b": [1, 2]}),
            (ta.ArgumentError, "nodat= is not an option", "a", {"nodat": 0}),
            (ta.ArgumentError, "names 'b'", "a", {"nodata": {"b": 0}}),
            (ta.ArgumentError, "-1", "a", {"nodata": -1}),
            (ta.ArgumentError, "-1", "a", {"nodata": {"a": -1}}),
            (TypeError, "takes a number", "a", {"nodata": [0, 1]}),
            (TypeError, "complex", "b", {"b": cells * 1j}),
            (TypeError, "object", "b", {"b": None}),
            (TypeError, "takes a formula", "a", {"mask": cells > 0}),
            (ta.UnsupportedError, "float16", "a", {"dtype": "f2"}),
            (ta.MismatchError, "shape", "a", {"out": np.zeros((3, 2))}),
            (ta.MismatchError, "float64", "a", {"out": np.zeros((2, 3)), "dtype": "uint8"}),
            (ta.ArgumentError, "read-only", "a", {"out": np.broadcast_to(0., (2, 3))}),
            (ta.ArgumentError, "threads", "a", {"threads": 0}),
            (ta.ArgumentError, "one of them", "a", {"fill": 0, "out_nodata": 1}),
            (ta.ArgumentError, "NaN", "a", {"dtype": "int16", "out_nodata": np.nan}),
        ]:
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                ta.calc(formula, a=cells, **keywords)
        self.assertRaisesRegex(ta.ArgumentError, "no array", ta.calc, "a", a=1)

    def test_exceptions_cross_processes(self):
        self.assertIs(type(pickle.loads(pickle.dumps(ta.FormatError("text")))), ta.FormatError)

    def test_warnings_point_at_the_call_each_time(self):
        for _ in range(2):
            with self.assertWarnsRegex(ta.ResultWarning, "never used") as caught:
                ta.calc("idle = a + 1; a", a=bands(2))
            self.assertEqual(caught.filename, __file__)


if __name__ == "__main__":
    unittest.main()
