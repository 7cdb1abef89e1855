"""tilealg.combine() with numba's cfuncs."""
import sys
import unittest

import numpy as np
from numpy.testing import assert_array_equal

import tilealg as ta
from test_arrays import bands, ndvi

try:
    import numba
except ImportError as missing:
    print(missing)
    sys.exit(77)


@numba.cfunc("float64(float64, float64)", error_model="numpy")
def difference(red, nir):
    return (nir - red) / (nir + red)


@numba.cfunc("int32(CPointer(CPointer(float64)), CPointer(float64), uintp, voidptr, voidptr)", error_model="numpy")
def difference_of_runs(values, results, length, user, err):
    red, nir = values[0], values[1]
    for i in range(length):
        results[i] = (nir[i] - red[i]) / (nir[i] + red[i])
    return 9 if red[0] < 0 else 0


class Combiners(unittest.TestCase):
    def test_cells_and_runs(self):
        for red, nir in bands(2, 5), bands(2, 3, 700, 600):
            for function in difference, difference_of_runs:
                assert_array_equal(ta.combine(function, red, nir, nodata=0), ndvi(red, nir))

    def test_one_masked_array(self):
        halve = numba.cfunc("float64(float64)")(lambda value: value / 2)
        self.assertEqual(ta.combine(halve, np.ma.MaskedArray([4, 6], [1, 0]), dtype="int8").tolist(), [None, 3])

    def test_a_failure_stops_it(self):
        self.assertRaisesRegex(ta.Error, "callback", ta.combine, difference_of_runs, [-1], [1])

    def test_other_signatures_are_refused(self):
        self.assertRaisesRegex(TypeError, r"float64\(float64\)", ta.combine, difference, [1])
        self.assertRaisesRegex(TypeError, "float64", ta.combine, numba.cfunc("f4(f4)")(lambda value: value), [1])
        self.assertRaisesRegex(TypeError, "compiled", ta.combine, abs, [1])


if __name__ == "__main__":
    unittest.main()
