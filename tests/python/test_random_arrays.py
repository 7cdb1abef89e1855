"""tilealg.calc() equals numpy over random dtypes, shapes, strides, masks and ways to take the result."""
import unittest
import warnings
from unittest import mock

import numpy as np

import tilealg as ta

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g"]
FORMULAS = {
    "(a - b) / (a + b)": lambda a, b: (a - b) / (a + b),
    "a * 0.5 + b": lambda a, b: a * 0.5 + b,
    "a > b ? a : -b": lambda a, b: np.where(a > b, a, -b) + 0 * (a + b),
    "coalesce(a, b)": lambda a, b: np.where(np.isnan(a), b, a),
    "max(a, b) // 3": lambda a, b: np.floor(np.maximum(a, b) / 3),
}


def laid_out(rng, values, writable=False):
    """The same values in memory of a random form."""
    if rng.random() < 0.4:
        return values.copy()
    dtype = values.dtype.newbyteorder() if rng.random() < 0.2 and values.dtype.char != "g" else values.dtype
    steps = [int(rng.choice([1, 1, 1, -1, 2, -3])) for _ in values.shape]
    order = rng.permutation(values.ndim) if rng.random() < 0.4 else np.arange(values.ndim)
    room = [values.shape[axis] * abs(steps[axis]) for axis in order]
    if rng.random() < 0.15:  # not aligned
        memory = np.zeros(room, [("pad", "u1"), ("cell", dtype)])["cell"]
    else:
        memory = np.zeros(room, dtype)
    view = memory.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]
    view[...] = values
    view.flags.writeable = writable or rng.random() < 0.7
    return view


def random_input(rng, shape):
    """An array, its NoData value, and its cells as doubles."""
    dtype = np.dtype(rng.choice(DTYPES))
    own = shape if rng.random() < 0.7 else tuple(rng.choice([1, side]) for side in shape)[rng.integers(2):]
    values = np.asarray(rng.integers(0 if dtype.kind in "bu" else -9, 2 if dtype.kind == "b" else 10, own), dtype)
    if dtype.kind in "iu":
        values[rng.random(own) < 0.1] = np.iinfo(dtype).max
        values[rng.random(own) < 0.1] = np.iinfo(dtype).min
    if dtype.kind == "f":
        values /= 4
        values[rng.random(own) < 0.1] = np.nan
    nodata = int(rng.integers(3)) if dtype.kind != "b" and rng.random() < 0.5 else None
    doubles = np.where(values == nodata, np.nan, values.astype(float))
    array = laid_out(rng, values)
    if rng.random() < 0.2:
        array = np.broadcast_to(array, shape)
    if rng.random() < 0.3:
        mask = np.asarray(rng.random(array.shape) < 0.3)
        array, doubles = np.ma.MaskedArray(array, laid_out(rng, mask)), np.where(mask, np.nan, doubles)
    return array, nodata, np.broadcast_to(doubles, array.shape)


class RandomArrays(unittest.TestCase):
    def check(self, seed):
        rng = np.random.default_rng(seed)
        shape = tuple(rng.integers(0 if seed % 50 == 0 else 1, rng.choice([4, 12]), rng.integers(5)))
        (a, a_nodata, a_doubles), (b, b_nodata, b_doubles) = random_input(rng, shape), random_input(rng, shape)
        formula, dtype = rng.choice(list(FORMULAS)), rng.choice(["f4", "f8"])
        with np.errstate(all="ignore"):
            expected = np.asarray(FORMULAS[formula](a_doubles, b_doubles))
            expected = np.where(np.isfinite(expected), expected, np.nan).astype(dtype)
        before = [np.asarray(array).tobytes() for array in (a, b)]
        out = laid_out(rng, np.ones_like(expected), writable=True) if rng.random() < 0.4 else None
        result = ta.calc(formula, a=a, b=b, nodata={"a": a_nodata, "b": b_nodata}, dtype=dtype, out=out,
                         threads=int(rng.integers(1, 4)))
        np.testing.assert_array_equal(np.asarray(result), expected)
        self.assertEqual((result.shape, result.dtype.name), (expected.shape, expected.dtype.name))
        self.assertEqual([np.asarray(array).tobytes() for array in (a, b)], before)
        if out is not None:
            self.assertIs(result, out)
        elif np.ma.isMaskedArray(a) or np.ma.isMaskedArray(b):
            np.testing.assert_array_equal(result.mask, np.isnan(expected))
        else:
            self.assertIs(type(result), np.ndarray)

    def check_all(self, seeds):
        warnings.simplefilter("error", ta.ResultWarning)
        for seed in seeds:
            try:
                self.check(seed)
            except Exception as failure:
                raise AssertionError(f"seed {seed}") from failure

    def test_at_once(self):
        self.check_all(range(1200))

    def test_in_blocks(self):
        with mock.patch.multiple(ta._blocks, CELLS_AT_ONCE=0, SMALL_BLOCK=23, LARGE_BLOCK=50):
            self.check_all(range(2000, 2300))


if __name__ == "__main__":
    unittest.main()
