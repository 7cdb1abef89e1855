"""The GIL, threads, Ctrl-C, progress, forks, and other libraries in the process."""
import concurrent.futures
import contextlib
import ctypes
import io
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import unittest

import numpy as np
from numpy.testing import assert_array_equal

import tilealg as ta

LARGE = np.arange(1500 * 1500, dtype=np.float64).reshape(1500, 1500)
SLOW = "sin(" * 20 + "a" + ")" * 20


def total(number):
    return ta.calc("a + k", a=LARGE, k=number, dtype=float).sum()


class Threads(unittest.TestCase):
    def test_the_gil_is_released(self):
        """With so long an interval, Python never takes the GIL from a thread that holds it."""
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(100)
        out = np.full(1 << 20, np.nan)
        thread = threading.Thread(target=ta.calc, args=[SLOW], kwargs={"a": np.ones(out.size), "out": out})
        thread.start()
        seen_midway = False
        while thread.is_alive():
            seen_midway |= np.isnan(out[-1]) and not np.isnan(out[0])
            time.sleep(0.001)
        self.assertTrue(seen_midway)

    def test_large_arrays_are_shared_out(self):
        """The first cell of two blocks waits for the other."""
        meeting, cells = threading.Barrier(2, timeout=60), np.full(LARGE.shape, np.nan)
        cells[0, 0] = cells[300, 0] = 1
        meet = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(lambda value: 1 + meeting.wait())
        self.assertEqual(np.nansum(ta.combine(meet, cells, threads=2)), 3)

    def test_calls_from_several_threads(self):
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(total, range(8))), [(LARGE + k).sum() for k in range(8)])

    def test_after_a_fork(self):
        expected = [total(k) for k in range(3)]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            self.assertEqual(pool.map_async(total, range(3)).get(120), expected)


class LongJobs(unittest.TestCase):
    def test_ctrl_c(self):
        cells = np.broadcast_to(np.float32(1), (6000, 6000))
        for formula in SLOW, f"focal_mean({SLOW}, 1)":
            out, threads = np.zeros(cells.shape, np.uint8), threading.active_count()

            def press(done, total):
                if done == 1:
                    os.kill(os.getpid(), signal.SIGINT)

            with self.assertRaises(KeyboardInterrupt):
                ta.calc(f"{formula} + 1", a=cells, out=out, progress=press, threads=2)
            written = np.count_nonzero(out)
            self.assertTrue(0 < written < out.size / 2)
            time.sleep(0.1)
            self.assertEqual((np.count_nonzero(out), threading.active_count()), (written, threads))
        self.assertEqual(total(0), LARGE.sum())

    def test_progress(self):
        told = []
        ta.calc("a", a=LARGE, progress=lambda *counts: told.append(counts))
        self.assertGreater(len(told), 2)
        self.assertEqual(told, [(done + 1, len(told)) for done in range(len(told))])
        with contextlib.redirect_stderr(io.StringIO()) as shown:
            ta.calc("a", a=LARGE, progress=True)
        self.assertTrue(shown.getvalue().endswith("#] 100%\n"))

    def test_a_callbacks_exception_comes_back_as_itself(self):
        failure = ZeroDivisionError("mine")

        def fail(done, total):
            raise failure

        with self.assertRaises(ZeroDivisionError) as caught:
            ta.calc("a", a=LARGE, progress=fail)
        self.assertIs(caught.exception, failure)
        assert_array_equal(ta.calc("a", a=LARGE), LARGE)


class Neighbours(unittest.TestCase):
    def test_importing_needs_only_numpy_and_cffi(self):
        script = ("import sys, numpy; before = set(sys.modules); import tilealg; tilealg.calc('a', a=[1]);"
                  "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names);"
                  "assert 'libgdal' not in open('/proc/self/maps').read()")
        self.assertEqual(set(subprocess.check_output([sys.executable, "-B", "-c", script], text=True).split()),
                         {"tilealg", "_cffi_backend"})

    def test_the_module_keeps_the_library_to_itself(self):
        self.assertFalse(hasattr(ctypes.CDLL(ta._native.__file__), "ta_version"))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it for a job in the background
    unittest.main()
