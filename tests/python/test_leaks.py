"""Ten thousand calls hold on to no memory, reference, file or thread."""
import ctypes
import gc
import os
import sys
import unittest

import numpy as np

import tilealg as ta

CELLS = np.arange(64, dtype=np.uint16).reshape(8, 8)
MASKED = np.ma.masked_less(CELLS, 9)
OUT = np.empty((8, 8))


class Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "arena a b c mapped d e in_use f g".split()]


def usage():
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Heap
    heap = mallinfo()
    return np.array([heap.in_use + heap.mapped, sys.getallocatedblocks(), len(os.listdir("/proc/self/fd")),
                     sum(map(sys.getrefcount, (CELLS, MASKED, OUT)))])


def fail(done, total):
    raise KeyError


class Leaks(unittest.TestCase):
    def check(self, count, call):
        """The allowances are less than a smallest allocation for each call."""
        for number in range(300):
            call(number)
        gc.collect()
        before = usage()
        for number in range(300, 300 + count):
            call(number)
        gc.collect()
        grown = usage() - before
        self.assertTrue(all(grown <= [24 * count, count // 4, 0, 0]), grown)

    def test_calls(self):
        self.check(10000, lambda _: ta.calc("(a - b) / (a + b)", a=CELLS, b=MASKED, nodata=0, out=OUT))

    def test_new_formulas(self):
        self.check(5000, lambda number: ta.calc("a + k", a=CELLS, k=number))

    def test_failures(self):
        self.check(5000, lambda _: self.assertRaises(ta.FormatError, ta.calc, "a +", a=CELLS))

    def test_flows(self):
        self.check(1500, lambda _: self.assertRaises(KeyError, ta.calc, "a", a=CELLS, progress=fail, threads=1))

    def test_arrays_are_let_go_without_the_collector(self):
        gc.disable()
        self.addCleanup(gc.enable)
        before = usage()[-1]
        for formula in "a", "focal_mean(a, 1)":
            for progress in None, max:
                ta.calc(formula, a=CELLS, out=OUT, progress=progress)
        self.assertEqual(usage()[-1], before)


if __name__ == "__main__":
    if not hasattr(ctypes.CDLL(None), "mallinfo2"):
        print("This test needs glibc 2.33 or later.")
        sys.exit(77)
    unittest.main()
