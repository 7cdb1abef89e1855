"""Messages from the library name Python's keywords, and not the command's flags."""
import pathlib
import re
import unittest

import numpy as np

import tilealg as ta
from tilealg._spelling import respelled

SOURCES = pathlib.Path(__file__).resolve().parents[2] / "src"
WITH_THEIR_OWN_FLAGS = "cli/", "cmdkit/", "radio/", "flow/job.c"


class Spelling(unittest.TestCase):
    def test_errors_and_warnings(self):
        layer = ta.layer(np.ones((4, 4), np.float32), transform=(0, 10, 0, 40, 0, -10))
        with self.assertRaisesRegex(ta.Error, r"give it one \(input_crs=, or crs= where it is opened\)"):
            layer.regrid(crs=4326).read()
        with self.assertWarnsRegex(ta.ResultWarning, r"add input_crs="):
            layer.zonal(stats="area")

    def test_values(self):
        for theirs, ours in [
                ("add --mask clear", 'add mask="clear"'),
                ("add --mask 'a.clear && b.clear'", 'add mask="a.clear && b.clear"'),
                ("give --offset -0.1 or 0", "give offset=-0.1 or 0"),
                ("add --input-nodata -3.4e+38. Or", "add nodata=-3.4e+38. Or"),
                ("--type int16 --pack 0.0001 keeps", 'dtype="int16" pack=0.0001 keeps'),
                ("give --pack a smaller scale", "give pack= a smaller scale"),
                ("give --input-scale SCALE,OFFSET", "give input_scale=(SCALE, OFFSET)"),
                ("--set L has no effect", "the constant L has no effect")]:
            self.assertEqual(respelled(theirs), ours)

    def test_other_text_stays(self):
        for message in "cannot open a--mask", "cannot open --mask.tif", "cannot open --to/a", "`tilealg info --stats`":
            self.assertEqual(respelled(message), message)

    def test_every_flag_in_the_library_has_a_keyword(self):
        texts = [text for path in SOURCES.rglob("*.c")
                 if not path.relative_to(SOURCES).as_posix().startswith(WITH_THEIR_OWN_FLAGS)
                 for text in re.findall(r'"([^"\n]*--[a-z][^"\n]*)"', path.read_text())]
        self.assertGreater(len(texts), 40)
        self.assertEqual([text for text in texts if "--" in re.sub("`.*`", "", respelled(text))], [])


unittest.main()
