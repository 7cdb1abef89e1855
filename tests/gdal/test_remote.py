"""Remote files go through libtilealg's network layer, and GDAL's own never reaches the test's server."""
import json
import os
import pathlib
import shutil

from samples import LOSSLESS, Case, convert, gdal, main, noise, read, write
from harness import ND, real_data
from mock_server import MockServer, offline_environment


def vrt(path, source):
    pathlib.Path(path).write_text(
        '<VRTDataset rasterXSize="40" rasterYSize="30"><VRTRasterBand dataType="UInt16"><SimpleSource>'
        f'<SourceFilename relativeToVRT="1">{source}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>')
    return path


class Remote(Case):
    def setUp(self):
        super().setUp()
        write("www/a.tif", noise(30, 40), "uint16")
        self.server = MockServer(pathlib.Path("www").resolve()).__enter__()
        self.addCleanup(self.server.__exit__, None, None, None)
        self.url = self.server.url

    def call(self, words, status=0):
        # With no_proxy, only the filter of system calls holds back some of GDAL's drivers.
        done = super().call(words, status, env=offline_environment(pathlib.Path.cwd(), no_proxy="*"))
        self.assertNotIn("SECRET", done.stdout + done.stderr)
        self.assertTrue(all("tilealg" in seen.headers.get("User-Agent", "") for seen in self.server.log))
        return done

    def test_jpeg_2000_is_fetched_in_part(self):
        write("big.tif", noise(2048, 1536), "uint16")
        size = os.path.getsize(convert("big.tif", "www/a.jp2", LOSSLESS + " -co BLOCKXSIZE=512 -co BLOCKYSIZE=512"))
        self.same(self.compute(f"calc A A={self.url}/a.jp2?key=SECRET"), read("big.tif"))
        self.assertLess(self.server.counts["bytes"], 1.2 * size)
        self.assertLess(self.server.counts["requests"], 50)
        self.server.reset()
        self.compute(f"calc A A={self.url}/a.jp2 --like www/a.tif")
        self.assertLess(self.server.counts["bytes"], size / 6)

    def test_tiles_of_jpeg_2000_are_fetched_ahead(self):
        write("big.tif", noise(700, 900), "uint16")
        size = os.path.getsize(convert("big.tif", "www/0.jp2", LOSSLESS + " -co BLOCKXSIZE=192 -co BLOCKYSIZE=192"))
        for i in 1, 2, 3:
            shutil.copy("www/0.jp2", f"www/{i}.jp2")
        inputs = " ".join(f"{name}={self.url}/{i}.jp2" for i, name in enumerate("ABCD"))
        self.server.delay = 10
        self.same(self.compute(f"calc A+B+C+D {inputs}"), 4.0 * read("big.tif"))
        # A request for several tiles repeats the 1 KiB that opening took of each.
        self.assertLessEqual(self.server.counts["bytes"], 4 * (size + 20 * 1024))
        self.assertLessEqual(self.server.counts["requests"], 4 * (2 * 20 + 1))
        # The files' tiles are found side by side.
        self.assertEqual(len({seen.path for seen in self.server.log[20:36]}), 4)
        self.server.fail = 0.1
        self.same(self.compute(f"calc A {inputs} --like www/a.tif"), read("big.tif")[:, :30, :40])

    def test_every_layout_of_jpeg_2000(self):
        cells = noise(300, 500)
        cells[:, 200:] = 7
        write("big.tif", [cells, cells // 2, cells // 3], "uint16")
        tiles = "-co BLOCKXSIZE=128 -co BLOCKYSIZE=64"
        for options in "", tiles, tiles + " -co TILEPARTS=RESOLUTIONS", tiles + " -co CODEC=J2K":
            convert("big.tif", "www/a.jp2", f"{LOSSLESS} {options}")
            self.same(self.compute(f"calc A A={self.url}/a.jp2"), read("big.tif"))
        convert("big.tif", "www/a.jp2", f"{LOSSLESS} {tiles} -co RESOLUTIONS=3")
        self.same(*(self.compute(f"calc A A={place}/a.jp2 --resolution 20 --from-overviews")
                    for place in (self.url, "www")))
        os.truncate("www/a.jp2", os.path.getsize("www/a.jp2") // 2)
        self.refused(f"calc A A={self.url}/a.jp2 -o cut.tif", 1, "a.jp2")

    def test_copernicus_items(self):
        item = json.loads(pathlib.Path(real_data(self, "stac/cdse-s2-l2a.json")).read_text())
        item = item.get("features", [item])[0] | {"links": [], "bbox": None}
        item["assets"] = {key: {name: value for name, value in asset.items() if not name.startswith("proj:")}
                          | {"href": f"{self.url}/{key}.jp2", "alternate": {}} for key, asset in item["assets"].items()}
        pathlib.Path("www/item.json").write_text(json.dumps(item))
        for key, cells in ("B04_10m", [2000, 0, 2000]), ("B08_10m", [4000] * 3), ("SCL_20m", [4, 4, 9]):
            write("band.tif", cells, "uint16")
            convert("band.tif", f"www/{key}.jp2", LOSSLESS)
        self.same(self.compute(f"composite ndvi --stac {self.url}/item.json --mask clear --reduce max"), [0.5, ND, ND])

    def test_other_formats(self):
        for path, options in ("a.nc", ""), ("b.nc", "-co FORMAT=NC4"), ("a.grb2", "-of GRIB"), ("a.png", ""):
            convert("www/a.tif", "www/" + path, options)
            self.same(self.compute(f"calc A A={self.url}/{path}"), read("www/a.tif"))
        self.same(self.compute(f"calc A A={self.url}/b.nc:Band1"), read("www/a.tif"))

    def test_sources_of_vrts(self):
        vrt("www/outer.vrt", os.path.basename(vrt("www/inner.vrt", "a.tif")))
        vrt("nested.vrt", vrt("local.vrt", f"/vsicurl/{self.url}/a.tif?key=SECRET"))
        for source in f"{self.url}/outer.vrt", "local.vrt", "nested.vrt", vrt("plain.vrt", f"{self.url}/inner.vrt"):
            self.same(self.compute(f"calc A A={source}"), read("www/a.tif"))
        self.refused(f"info {vrt('gone.vrt', self.url + '/gone.tif?key=SECRET')} --stats", 1, "gone.tif", "404")
        vrt("www/self.vrt", "self.vrt")
        self.refused(f"info {self.url}/self.vrt --stats", 1, "self.vrt")

    def test_a_remote_vrt_names_no_local_file(self):
        local = os.path.abspath(shutil.copy("www/a.tif", "private.tif"))
        for source in local, "../private.tif", f"file://{local}", f"GTIFF_DIR:1:{local}", f"vrt://{local}":
            vrt("www/a.vrt", source)
            for path in f"{self.url}/a.vrt", vrt("over.vrt", f"{self.url}/a.vrt"):
                self.refused(f"info {path} --stats", 1, path)

    def test_gdal_makes_no_request(self):
        pathlib.Path("tiles.xml").write_text(
            f'<GDAL_WMS><Service name="TMS"><ServerUrl>{self.url}/${{z}}/${{x}}/${{y}}.png</ServerUrl></Service>'
            '<DataWindow><UpperLeftX>0</UpperLeftX><UpperLeftY>1</UpperLeftY><LowerRightX>1</LowerRightX><LowerRightY>0'
            '</LowerRightY><SizeX>20</SizeX><SizeY>15</SizeY><TileLevel>0</TileLevel></DataWindow>'
            '<BandsCount>1</BandsCount></GDAL_WMS>')
        self.assertIsNotNone(gdal.Open("tiles.xml"))
        self.refused("info tiles.xml --stats", 1, "off the network")
        for source in ("tiles.xml", f"/vsizip//vsicurl/{self.url}/a.zip/a.tif",
                       f'NETCDF:"{self.url}/a.nc":rain', f"WMS:{self.url}/", f"vrt://{self.url}/a.tif"):
            self.refused(f"info {vrt('a.vrt', source)} --stats", 1, "off the network")
        # No check sees what a sidecar is.
        shutil.copy("tiles.xml", convert("www/a.tif", "a.dat", "-of ENVI") + ".ovr")
        self.refused("calc A A=a.dat --resolution 20 --from-overviews -o out.tif", 1, "a.dat")
        self.assertEqual(self.server.log, [])


main()
