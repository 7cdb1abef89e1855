"""Scenes that share a folder, and scenes in one file."""
import os
import pathlib

import numpy as np

from harness import ND, Case, main, write

RED, NIR = np.random.default_rng(3).integers(9000, 12000, (2, 8, 8)) + [[[0]], [[3000]]]
CLOUD = RED % 3 == 0


def hls(stem, red, nir, shift=0, ending=".tif"):
    for name, cells in (red, RED + shift), (nir, NIR):
        write(f"{stem}.{name}{ending}", cells, "int16")
    write(f"{stem}.Fmask{ending}", CLOUD * 2, "uint8")


class Flat(Case):
    def test_a_glob_groups_files_by_scene(self):
        hls("a [1]/HLS.S30.T10SEG.2021060T185259.v2.0", "B04", "B8A")
        hls("a [1]/HLS.L30.T10SEG.2021063T184500.v2.0", "B04", "B05", 100)
        write("a [1]/HLS.L30.T10SEG.2021063T184500.v2.0.SZA.tif", RED, "uint16")
        for code, cells in ("SR_B4", RED), ("QA_PIXEL", CLOUD * 8), ("ST_QA", RED):
            write(f"a [1]/LC08_L2SP_008059_20210310_20210325_02_T1_{code}.TIF", cells, "uint16")
        for code, cells in ("B04_10m", RED), ("SCL_20m", np.where(CLOUD, 9, 4)):
            write(f"a [1]/T10SEG_20210315T185259_{code}.tif", cells, "uint16")
        pathlib.Path("a [1]/notes.txt").write_text("")
        pathlib.Path("list.csv").write_text(self.call("scenes --scene 'a*/*'").stdout)
        total = RED * 3e-4 + 0.01 + RED * 2.75e-5 - 0.2
        for scenes in "--scene 'a*/*'", "--scenes list.csv":
            self.same(self.compute(f"composite red --mask clear {scenes} --reduce sum"), np.where(CLOUD, ND, total))
            self.has(self.said, "4 scenes, from 2021-03-01 to 2021-03-15")
        self.same(self.compute("calc red --scene 'a*/*L30*'"), RED * 1e-4 + 0.01)
        self.refused("calc red --scene 'a*/*' -o x.tif", 2, "4 scenes", "composite")

    def test_metadata_goes_to_its_own_scene(self):
        for day in "20220612", "20220617":
            write(f"T32TQM_{day}T101031_B04_10m.tif", RED, "uint16")
        pathlib.Path("MTD_MSIL2A.xml").write_text(
            "<a><PRODUCT_START_TIME>2022-06-17T10:10:31Z</PRODUCT_START_TIME>"
            "<PROCESSING_BASELINE>04.00</PROCESSING_BASELINE></a>")
        self.same(self.compute("composite red --scene 'T*.tif' --reduce sum"), RED * 2e-4 - 0.1)

    def test_nasas_subset_names(self):
        stem = "in/HLS.S30.T10SEG.2021060T185259.v2.0"
        hls(stem, "RED", "NIR1", ending=".subset.tif")
        for shift, name in enumerate(["RED-EDGE1", "NIR-Broad", "COASTAL-AEROSOL"]):
            write(f"{stem}.{name}.subset.tif", RED + shift + 1, "int16")
        for scene in "in", "'in/*.tif'":
            self.same(self.compute(f"calc '[red, nir, rededge1, B08, coastal]' --scene {scene}"),
                      np.array([RED, NIR, RED + 1, RED + 2, RED + 3]) * 1e-4)


class Exports(Case):
    def test_sentinel2(self):
        write("2021-03-01.tif", [NIR, RED * 0, RED, np.where(CLOUD, 9, 4)], "uint16", names=["B8", "QA60", "B4", "SCL"])
        self.same(self.compute("calc ndvi --mask clear --scene 2021-03-01.tif --sensor sentinel2 --offset 0"),
                  np.where(CLOUD, ND, (NIR - RED) / (NIR + RED)))
        self.has(self.said, "of 2021-03-01")
        self.refused("calc ndvi --scene 2021-03-01.tif -o x.tif", 1, "Give the sensor")

    def test_landsat(self):
        for day in "20210301", "20210317":
            write(f"in/{day}.tif", [RED, NIR, CLOUD * 8], "float32", names=["SR_B4", "SR_B5", "QA_PIXEL"])
        self.same(self.compute("composite red --mask clear --scene 'in/*.tif' --sensor landsat8 --reduce sum"),
                  np.where(CLOUD, ND, 2 * (RED * 2.75e-5 - 0.2)))
        self.assertNotIn("warning", self.said)
        self.same(self.compute("calc nir --scene in/20210301.tif --sensor landsat7"), RED * 2.75e-5 - 0.2)
        self.refused("calc red --scene in/20210301.tif --sensor landsat -o x.tif", 1, "which satellite")

    def test_bands_that_may_be_of_level_1_or_have_no_names(self):
        write("a.tif", [RED, NIR], "uint16", names=["B4", "B5"])
        self.compute("calc ndvi --scene a.tif --sensor landsat8")
        self.has(self.said, "warning", "Level 1")
        os.remove("a.tif")
        write("a.tif", [RED, NIR], "uint16")
        self.refused("calc ndvi --scene a.tif --sensor landsat8 -o x.tif", 1, "no band named")


if __name__ == "__main__":
    main()
