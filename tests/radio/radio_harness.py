"""What the tests of `tilealg-radio` share. Each script takes the program's path, then unittest's arguments."""
import os
import pathlib
import shlex
import subprocess
import sys
import tempfile
import unittest

SKIPPED = 77
try:
    import numpy as np  # noqa: F401
    from astropy.io import fits  # noqa: F401
except ImportError:
    print("This test needs python3-numpy and python3-astropy.")
    sys.exit(SKIPPED)

ROOT = pathlib.Path(__file__).resolve().parents[2]
os.environ["PATH"] = os.path.dirname(os.path.abspath(sys.argv.pop(1))) + os.pathsep + os.environ["PATH"]


class RadioCase(unittest.TestCase):
    """Each test runs in an empty folder."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(scratch.name)

    def call(self, words, status=0, through=()):
        """Returns standard output. What else it said is in self.said."""
        done = subprocess.run([*through, "tilealg-radio", *shlex.split(words)], capture_output=True, text=True,
                              timeout=120)
        self.assertEqual(done.returncode, status, f"{words}\n{done.stderr}")
        self.said = done.stderr
        return done.stdout
