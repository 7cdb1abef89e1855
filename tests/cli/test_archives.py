"""Zip and tar archives as scenes and inputs, against the cells that went into them."""
import os
import pathlib
import shutil
import sys
import tarfile
import unittest.mock
import zipfile

import numpy as np
from osgeo import gdal

from harness import ND, ROOT, Case, describe, doubled, driver, main, write

sys.path.insert(0, str(ROOT / "tests" / "support"))
from mock_server import MockServer, offline_environment  # noqa: E402

LANDSAT = "LC08_L2SP_008059_20191201_20200825_02_T1"


def jpeg2000(path, cells, dtype, cell):
    driver("JP2OpenJPEG")
    write("band.tif", cells, dtype, cell=cell)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    gdal.Translate(path, "band.tif", format="JP2OpenJPEG",
                   creationOptions=["REVERSIBLE=YES", "QUALITY=100", "BLOCKXSIZE=64", "BLOCKYSIZE=64"])
    os.remove("band.tif")


def safe(day="20220612", level="L2A", size=96):
    """Writes a product in ESA's layout, with an offset that only its XML tells. Returns its name and its NDVI."""
    random = np.random.default_rng(int(day))
    name = f"S2A_MSI{level}_{day}T101031_N0400_R022_T32TQM_{day}T160000.SAFE"
    granule = f"{name}/GRANULE/{level}_T32TQM_A036412_{day}T101500"
    red, nir = random.integers(1300, 6000, (2, size, size))
    classes = random.integers(3, 10, (size // 2, size // 2))
    bands = [("B04", 10, red), ("B08", 10, nir), ("B10", 20, classes)]
    if level == "L2A":
        bands[2:] = [("SCL", 20, classes), ("B04", 20, classes), ("SCL", 60, classes[::3, ::3])]
    for code, cell, cells in bands:
        file = f"T32TQM_{day}T101031_{code}"
        jpeg2000(f"{granule}/IMG_DATA/" + (f"R{cell}m/{file}_{cell}m.jp2" if level == "L2A" else f"{file}.jp2"), cells,
                 "uint8" if code == "SCL" else "uint16", cell)
    jpeg2000(f"{granule}/QI_DATA/MSK_DETFOO_B04.jp2", classes, "uint8", 20)
    tag = "BOA_ADD_OFFSET" if level == "L2A" else "RADIO_ADD_OFFSET"
    offsets = "".join(f'<{tag} band_id="{band}">{-1000 - 10 * band}</{tag}>' for band in range(13))
    pathlib.Path(f"{name}/MTD_MSI{level}.xml").write_text(
        f"<Level-{level[1:]}_User_Product><List>{offsets}</List></Level-{level[1:]}_User_Product>")
    ndvi = (nir - 1070 - (red - 1030)) / (nir - 1070 + red - 1030)
    return name, np.where(np.isin(doubled(classes), [4, 5, 6]), ndvi, ND) if level == "L2A" else ndvi


def zipped(folder, method=zipfile.ZIP_DEFLATED, zip64=False):
    with zipfile.ZipFile(f"{folder}.zip", "w", method) as archive:
        for path in sorted(path for path in pathlib.Path(folder).rglob("*") if path.is_file()):
            with archive.open(str(path), "w", force_zip64=zip64) as member:
                member.write(path.read_bytes())
        archive.writestr(f"__MACOSX/{folder}/._B04.jp2", "attributes")
    return f"{folder}.zip"


def landsat(mode="w", ending=".tar"):
    red, nir = np.random.default_rng(1).integers(8000, 20000, (2, 60, 60))
    for code, cells in ("SR_B4", red), ("SR_B5", nir), ("QA_PIXEL", np.where(red % 5, 64, 8)):
        write(f"bands/{LANDSAT}_{code}.TIF", cells, "uint16")
    pathlib.Path(f"bands/{LANDSAT}_MTL.txt").write_text("END\n")
    with tarfile.open(LANDSAT + ending, mode) as archive:
        archive.add("bands", ".")
    shutil.rmtree("bands")
    return LANDSAT + ending, red, np.where(red % 5, (nir - red) * 2.75e-5 / ((nir + red) * 2.75e-5 - 0.4), ND)


class Scenes(Case):
    def test_a_product_gives_the_same_in_any_wrapping(self):
        name, ndvi = safe()
        for scene in name, f"{name}/MTD_MSIL2A.xml", f"'{name}/GRANULE/*/IMG_DATA/*/*.jp2'":
            self.same(self.compute(f"calc ndvi --mask clear --scene {scene}"), ndvi)
        for method, zip64 in (zipfile.ZIP_STORED, False), (zipfile.ZIP_DEFLATED, False), (zipfile.ZIP_DEFLATED, True):
            self.same(self.compute(f"calc ndvi --mask clear --scene {zipped(name, method, zip64)}"), ndvi)
            self.has(self.said, "Sentinel-2 L2A of 2022-06-12")
            self.assertNotIn("warning", self.said)

    def test_level_1c(self):
        name, ndvi = safe(level="L1C")
        for scene in name, zipped(name):
            self.same(self.compute(f"calc ndvi --scene {scene}"), ndvi)
            self.has(self.said, "top of atmosphere")
        self.assertLess(np.nanmax(self.compute(f"calc B10 --scene {name}")), -0.109)
        os.remove(f"{name}/MTD_MSIL1C.xml")
        self.refused(f"calc ndvi --scene {name} -o x.tif", 1, "MTD_MSIL1C.xml")

    def test_a_glob_of_archives_and_the_table_of_them(self):
        products = [safe(day) for day in ("20220612", "20220617")]
        for name, _ in products:
            zipped(name)
            shutil.rmtree(name)
        pathlib.Path("list.csv").write_text(self.call("scenes --scene '*.zip'").stdout)
        for scenes in "--scene '*.zip'", "--scenes list.csv":
            self.same(self.compute(f"composite ndvi --mask clear {scenes} --reduce max"),
                      np.fmax(*(ndvi for _, ndvi in products)))

    def test_landsat(self):
        name, red, ndvi = landsat()
        self.same(self.compute(f"calc ndvi --mask clear --scene {name}"), ndvi)
        self.has(self.said, "Landsat 8", "2019-12-01")
        self.same(self.compute("composite A A='*.tar/SR_B4.TIF' --reduce max"), red)
        self.refused(f"calc ndvi --scene {landsat('w:gz', '.tar.gz')[0]} -o x.tif", 1, ".tar.gz", "gunzip")

    def test_a_url_whose_query_stays_secret(self):
        name, _, ndvi = landsat()
        url = f"{self.enterContext(MockServer(pathlib.Path.cwd())).url}/{name}"
        self.enterContext(unittest.mock.patch.dict(os.environ, offline_environment(pathlib.Path.cwd()), clear=True))
        self.same(self.compute(f"calc ndvi --mask clear --scene {url}?sig=hush"), ndvi)
        self.assertNotIn("hush", self.said + str(describe("out.tif")))
        for member in f"{url}/SR_B4.TIF?sig=hush", f"/vsitar/vsicurl/{url}/SR_B4.TIF?sig=hush":
            self.compute(f"calc A A={member}")
            self.assertNotIn("hush", self.said + str(describe("out.tif")) + self.call(f"info {member}").stdout)


class Members(Case):
    def test_spellings(self):
        name, red, _ = landsat()
        inside = f"{LANDSAT}_SR_B4.TIF"
        for source in (f"{name}/{inside}", f"{name}/SR_B4.TIF:1", f"/vsitar/{name}/{inside}",
                       f"/vsitar/{{{os.path.abspath(name)}}}/{inside}"):
            self.same(self.compute(f"calc A A={source}"), red)

    def test_the_choices_are_listed(self):
        name = landsat()[0]
        for words in f"info {name}", f"render {name} -o x.png", f"calc A A={name}/SR_B4.TIF --like {name} -o x.tif":
            self.refused(words, 2, "3 rasters", "QA_PIXEL.TIF, SR_B4.TIF, SR_B5.TIF")
        self.refused(f"info {name}/SR_B9.TIF", 1, "no such file as SR_B9.TIF", "SR_B5.TIF")

    def test_an_only_raster_has_its_sidecars(self):
        cells = np.arange(12).reshape(3, 4)
        write("plain.tif", cells, "int16", nodata=5)
        for kind, file, options in ("GTiff", "höhe.tif", ["PROFILE=BASELINE", "TFW=YES"]), ("EHdr", "a.bil", []):
            os.mkdir(kind)
            gdal.SetConfigOption("GDAL_PAM_ENABLED", "YES")
            gdal.Translate(f"{kind}/{file}", "plain.tif", format=kind, creationOptions=options)
            gdal.SetConfigOption("GDAL_PAM_ENABLED", "NO")
            self.same(self.compute(f"calc A A={zipped(kind)}"), np.where(cells == 5, ND, cells))
            self.assertEqual(describe("out.tif")["geoTransform"], describe("plain.tif")["geoTransform"])
        write("named/höhe.tif", [cells, -cells], names=["up", "down"])
        self.same(self.compute(f"calc A A={zipped('named')}/named/höhe.tif:down"), -cells)


class Faults(Case):
    def test_truncated(self):
        for name in zipped(safe()[0]), landsat()[0]:
            whole = pathlib.Path(name).read_bytes()
            ends = [0, 3, 700, len(whole) // 3]
            if name.endswith(".tar"):
                ends += [member.offset for member in tarfile.open(name).getmembers()[2:]]
            else:
                ends += [len(whole) - 1, len(whole) - 30]
            for end in ends:
                pathlib.Path(name).write_bytes(whole[:end])
                self.refused(f"calc ndvi --scene {name} -o x.tif", 1, name)

    def test_a_download_that_reserved_its_room(self):
        name = landsat()[0]
        pathlib.Path(name).write_bytes(pathlib.Path(name).read_bytes()[:15000] + bytes(2 << 20))
        self.refused(f"calc red --scene {name} -o x.tif", 1, name, "not all downloaded")

    def test_one_wrong_byte(self):
        cells = np.random.default_rng(2).integers(0, 60000, (900, 900))
        write("big/a.tif", cells, "uint16", options=["TILED=YES"])
        for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
            name = zipped("big", method)
            self.same(self.compute(f"calc A A={name}"), cells)
            damaged = bytearray(pathlib.Path(name).read_bytes())
            damaged[len(damaged) // 2] ^= 1
            pathlib.Path(name).write_bytes(damaged)
            self.refused(f"calc A A={name} -o x.tif", 1, name, "damaged")

    def test_what_cannot_be_read_in_place(self):
        write("a/a.tif", [1, 2])
        self.refused(f"info {zipped('a', zipfile.ZIP_BZIP2)}", 1, "a.zip", "unpack")
        with zipfile.ZipFile("long.zip", "w") as archive:
            archive.writestr("a" * 2000 + ".tif", "")
        self.refused("info long.zip", 1, "long.zip", "limit")


if __name__ == "__main__":
    main()
