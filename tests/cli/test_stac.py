"""STAC from a mock API and catalog on loopback, and each provider's real items with their links led there."""
import copy
import json
import os
import pathlib
import re
import subprocess
import sys

from harness import ND, ROOT, Case, describe, gdal, main, np, read, real_data, write

sys.path.insert(0, str(ROOT / "tests" / "support"))
from mock_server import offline_environment  # noqa: E402
from mock_stac import COLLECTION, PAGINGS, MockStac, make_item  # noqa: E402

EXAMPLE = sys.argv.pop(1)
HERE = pathlib.Path(".")
CELL, WEST, NORTH = 500, 640000, 5660000


class Served(Case):
    def setUp(self):
        super().setUp()
        self.environment = offline_environment(pathlib.Path.cwd(), TILEALG_HTTP_RETRIES="12")

    def call(self, words, status=0, **popen):
        return super().call(words, status, env=self.environment, **popen)

    def serve(self, items=(), **options):
        return self.enterContext(MockStac(HERE, list(items), **options))


class Summer(Served):
    """Two tiles that overlap, on 80 x 80 cells round the area."""

    def add_pass(self, day, cloud=10, at=WEST, collection=COLLECTION):
        random = np.random.default_rng(len(self.items))
        red, nir = random.integers(1100, 3000, (80, 80)), random.integers(3000, 6000, (80, 80))
        red[random.random(red.shape) < 0.05] = 65535
        classes = random.choice([0, 4, 4, 4, 5, 6, 8, 9], (40, 40))
        for tile, (start, end) in enumerate([(0, 50), (30, 80)]):
            name = f"S2A_{day}_{len(self.items)}_L2A"
            for key, cells, step in ("red", red, 1), ("nir", nir, 1), ("scl", classes, 2):
                write(f"{name}/{key}.tif", cells[:, start // step:end // step], "uint16", cell=CELL * step,
                      at=(at + start * CELL, NORTH))
            files = {key: f"{name}/{key}.tif" for key in ("red", "nir", "scl")}
            item = make_item(HERE, name, f"{day}T10:40:0{tile}Z", files, **{"eo:cloud_cover": cloud})
            self.items.append(item | {"collection": collection})
        clear = np.isin(classes, [4, 5, 6]).repeat(2, 0).repeat(2, 1) & (red != 65535)
        return np.where(clear, (nir - red) / (nir + red - 2000), ND)

    def setUp(self):
        super().setUp()
        self.items = []
        self.ndvi = [self.add_pass(day) for day in ("2024-06-01", "2024-07-04", "2024-07-19", "2024-08-31")]
        self.wanted = len(self.items)
        self.add_pass("2024-07-09", cloud=40)
        self.add_pass("2024-09-01")
        self.add_pass("2024-07-14", at=300000)
        self.add_pass("2024-07-24", collection="sentinel-2-l2a")

    def command(self, source):
        return (f"composite ndvi --stac {source} --collection {COLLECTION} --from 2024-06-01 --to 2024-08-31 "
                "--bounds 5.1,50.8,5.4,51.0 --bounds-crs EPSG:4326 --where 'cloud < 40' --mask clear --reduce median")

    def check(self, server):
        info = describe("out.tif")
        x, y = zip(*info["wgs84Extent"]["coordinates"][0])
        np.testing.assert_allclose([min(x), min(y), max(x), max(y)], [5.1, 50.8, 5.4, 51.0], atol=0.025)
        left, top = (info["geoTransform"][0] - WEST) / CELL, (NORTH - info["geoTransform"][3]) / CELL
        self.assertEqual((left % 1, top % 1), (0, 0))
        cols, rows = info["size"]
        self.same(read("out.tif"), np.nanmedian(self.ndvi, 0)[int(top):, int(left):][:rows, :cols])
        opened = {seen.path.split("/")[1] for seen in server.log if seen.path.endswith(".tif")}
        self.assertEqual(opened, {item["id"] for item in self.items[:self.wanted]})

    def test_every_paging_with_faults(self):
        for paging in PAGINGS:
            with self.subTest(paging):
                server = self.serve(self.items, paging=paging, page_size=3, fail=0.2, seed=1)
                self.compute(self.command(server.api))
                self.check(server)
                self.assertGreater(server.counts["failures"], 0)
                self.assertNotIn("warning", self.said)
                for search in server.searches:
                    self.assertEqual((search["collections"], search["datetime"]),
                                     ([COLLECTION], "2024-06-01T00:00:00Z/2024-08-31T23:59:59.999Z"))
                    np.testing.assert_allclose(search["bbox"], [5.1, 50.8, 5.4, 51.0], atol=0.03)

    def test_any_address_of_a_server_that_ignores_filters(self):
        for path, paging in (("/", "get"), ("/search", "merge"), ("/search?limit=2", "get"),
                             (f"/collections/{COLLECTION}", "get"), (f"/collections/{COLLECTION}/items", "get")):
            with self.subTest(path):
                server = self.serve(self.items, paging=paging, filters=False)
                self.compute(self.command(server.api + path))
                self.check(server)

    def test_the_example(self):
        if EXAMPLE == "none":
            self.skipTest("the examples are not built")
        server = self.serve(self.items, page_size=3, fail=0.1)
        subprocess.run([EXAMPLE, server.api, "out.tif"], check=True, env=self.environment, timeout=60)
        self.check(server)

    def test_the_recipe_for_a_district(self):
        def save(path, *corners):
            ring = [[WEST + col * CELL, NORTH - row * CELL] for col, row in (*corners, corners[0])]
            polygon = json.dumps({"type": "Polygon", "coordinates": [ring]})
            gdal.VectorTranslate(path, polygon, srcSRS="EPSG:32631", dstSRS="EPSG:32631", reproject=False)

        save("district.gpkg", (10, 10), (60, 10), (60, 30), (30, 30), (30, 50), (10, 50))
        save("lakes.shp", (12, 12), (20, 12), (20, 15), (12, 15))
        script = re.search(r"## One district\s+```sh\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.S)[1]
        self.assertEqual(re.findall(r"\S+://\S+", script), ["https://HOST/v1"])
        server = self.serve(self.items[:self.wanted])
        subprocess.run(["bash", "-euc", script.replace("https://HOST/v1", server.api)], check=True,
                       env=self.environment, timeout=60, stderr=subprocess.DEVNULL)
        wanted = np.nanmedian(self.ndvi, 0)
        wanted[30:, 30:] = wanted[12:15, 12:20] = ND
        self.same(read("land.tif"), wanted[10:50, 10:60])

    def test_a_frozen_search_gives_the_same_cells(self):
        server = self.serve(self.items)
        search = self.command(server.api).split(" ", 2)[2].split(" --mask")[0]
        pathlib.Path("frozen.csv").write_text(self.call(f"scenes {search}").stdout)
        self.assertFalse([seen for seen in server.log if seen.path.endswith(".tif")])
        self.compute("composite ndvi --scenes frozen.csv --bounds 5.1,50.8,5.4,51.0 --bounds-crs EPSG:4326 "
                     "--mask clear --reduce median")
        self.check(server)

    def test_a_static_catalog_is_fetched_in_parallel(self):
        def save(path, document, *links):
            links = [{"rel": rel, "href": href} for rel, href in (("self", "/moved/away.json"), *links)]
            pathlib.Path(path).write_text(json.dumps(document | {"links": links}))

        for item in copy.deepcopy(self.items):
            for key, asset in item["assets"].items():
                asset["href"] = f"./{key}.tif"
            save(f"{item['id']}/item.json", item, ("parent", "../near.json"))
        save("catalog.json", {"id": "root"}, ("child", "near.json"), ("child", "./far.json"))
        save("near.json", {"id": "near"}, ("child", "x/../catalog.json"),
             *(("item", f"{item['id']}/item.json") for item in self.items))
        save("far.json", {"id": COLLECTION, "extent": {"spatial": {"bbox": [[100, 0, 110, 10]]}}},
             ("item", "gone.json"))
        server = self.serve(delay=100)
        self.compute(self.command(server.url + "/catalog.json"))
        self.check(server)
        times = [seen.time for seen in server.log if seen.path.endswith("item.json")]
        self.assertEqual(len(times), len(self.items))
        self.assertLess(max(times) - min(times), 0.05 * len(times))


def plain_item(name, box=(0, 0, 1, 1), href="a.tif"):
    return {"type": "Feature", "id": name, "collection": "c", "bbox": box, "assets": {"a": {"href": href}},
            "properties": {"datetime": "2024-06-01T00:00:00Z"}}


class Servers(Served):
    def test_an_area_across_180(self):
        boxes = {"west": (178, 0, 179.6, 1), "both": (179.9, 0, -179.9, 1), "east": (-179.6, 0, -178, 1),
                 "away": (0, 0, 1, 1)}
        server = self.serve([plain_item(name, box) for name, box in boxes.items()])
        table = self.call(f"scenes --stac {server.api} --bounds 179.5,0,180.5,1 --bounds-crs EPSG:4326").stdout
        self.assertEqual([table.partition("\n")[2].count(name) for name in boxes], [1, 1, 1, 0])

    def test_polygons_and_points_narrow_a_search(self):
        write("near.tif", [[1, 2], [3, 4]], cell=0.5, at=(0, 1), epsg=4326)
        server = self.serve([plain_item("near", href="/near.tif"), plain_item("away", (5, 5, 6, 6), "/missing.tif")])
        ring = [[0.1, 0.1], [0.9, 0.1], [0.9, 0.4], [0.1, 0.4]]
        pathlib.Path("p.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
        self.same(self.compute(f"composite a --reduce max --stac {server.api} --clip p.geojson"), [3, 4])
        self.assertNotIn("outside", self.said)  # the server has left it out
        pathlib.Path("p.csv").write_text("lon,lat\n0.7,0.7\n")
        done = self.call(f"sample a --stac {server.api} --at p.csv")
        self.assertEqual(done.stdout, "lon,lat,date,a\n0.7,0.7,2024-06-01,2\n")
        self.assertNotIn("outside", done.stderr)

    def test_a_remote_item_names_no_local_file(self):
        write("kept/a.tif", [1])
        server, path = self.serve(), os.path.abspath("kept/a.tif")
        for href, self_link, words in ((path, "", "404"), ("file://" + path, "", "remote document"),
                                       ("a.tif", path, "404")):
            item = plain_item("a", href=href) | {"links": [{"rel": "self", "href": self_link}]}
            pathlib.Path("items.json").write_text(json.dumps([item]))
            self.refused(f"composite a --reduce max --stac {server.url}/items.json -o out.tif", 1, words)

    def test_searches_that_go_wrong(self):
        server = self.serve()

        def page(features, link, **more):
            return {"features": features, "links": [{"rel": "next", "href": link}], **more}

        for words, reply in {
            "one that came before": lambda n: page([plain_item(str(n))], "?page=2"),
            "only repeat earlier items": lambda n: page([plain_item("a")], f"?page={n}"),
            "matches 5000000 items": lambda n: page([plain_item("a")], f"?page={n}", numberMatched=5000000),
            "gives no scene": lambda n: page([], f"?page={n}"),
            "not a list of items": lambda n: {"code": "Busy"},
        }.items():
            server.routes["/odd"] = lambda call: call.send_json(reply(len(server.log)))
            said = self.call(f"scenes --stac {server.url}/odd/search?key=SECRET", 1).stderr
            self.has(said, words, server.url + "/odd/search")
            self.assertNotIn("SECRET", said)
        self.refused(f"scenes --stac {server.url}/gone.json", 1, "404", "gone.json")


S2, LANDSAT, HLS = ([4, 4, 4, 9], 0), ([21824, 21824, 21824, 22280], 0), ([64, 64, 64, 2], -9999)
DN = 12000


class Providers(Served):
    """Red has an ordinary cell, the fill, 65535 or the like, and a cloud. No real link is left in any item."""

    def stage(self, file, collection, keys, kind, change=None, tags=None):
        document = json.loads(pathlib.Path(real_data(self, f"stac/{file}.json")).read_text())
        items = document if isinstance(document, list) else document.get("features", [document])
        item = next(item for item in items if collection in (None, item["collection"]))
        item["properties"].update(change or {})
        item["links"], server = [], self.serve()
        quality, fill = kind
        cells = dict(zip(keys.split(), [[DN, fill, 32767 if fill else 65535, DN], [2 * DN] * 4, quality]))
        for place in item["properties"], *item["assets"].values():
            for key in [key for key in place if key.startswith("proj:") or key == "alternate"]:
                del place[key]
        for key, asset in item["assets"].items():
            path = f"{key}/{asset['href'].rsplit('/')[-1].split('?')[0]}"
            asset["href"] = f"{server.url}/{path}"
            if key in cells:
                is_quality = cells[key] is quality
                write(path, cells[key], "int16" if fill and not is_quality else "uint16",
                      scaling=not is_quality and tags)
        pathlib.Path("item.json").write_text(json.dumps(item))
        return f"--stac {server.url}/item.json --reduce max"

    def test_each_gives_reflectance(self):
        for file, collection, keys, kind, scale, offset in [
            ("earth-search-post-page-1", "sentinel-2-l2a", "red nir scl", S2, 1e-4, 0),
            ("earth-search-s2-l2a-2020", None, "red nir scl", S2, 1e-4, 0),
            ("earth-search-s2-c1-l2a", None, "red nir scl", S2, 1e-4, -0.1),
            ("earth-search-mixed-collections", "sentinel-2-l2a", "red nir scl", S2, 1e-4, 0),
            ("earth-search-v0-s2-l2a", None, "B04 B08 SCL", S2, 1e-4, 0),
            ("planetary-s2-post-page-1", None, "B04 B08 SCL", S2, 1e-4, -0.1),
            ("planetary-s2-one-pass", None, "B04 B08 SCL", S2, 1e-4, 0),
            ("cdse-s2-l2a", None, "B04_10m B08_10m SCL_20m", S2, 1e-4, -0.1),
            ("earth-search-post-page-1", "landsat-c2-l2", "red nir08 qa_pixel", LANDSAT, 2.75e-5, -0.2),
            ("planetary-landsat-c2-l2", None, "red nir08 qa_pixel", LANDSAT, 2.75e-5, -0.2),
            ("stactools-landsat8-relative", None, "red nir08 qa_pixel", LANDSAT, 2.75e-5, -0.2),
            ("usgs-landsat9-sr", None, "red nir08 qa_pixel", LANDSAT, 2.75e-5, -0.2),
            ("lpdaac-hls-l30-v1.5", None, "B04 B05 Fmask", HLS, 1e-4, 0),
            ("stactools-hls-s30-v2", None, "red nir_narrow fmask", HLS, 1e-4, 0),
        ]:
            with self.subTest(file=file, collection=collection):
                got = self.compute(f"composite [red,nir] --mask clear {self.stage(file, collection, keys, kind)}")
                brightest = ND if kind is S2 else 32767 if kind is HLS else 65535
                self.same(got, np.array([[[DN, ND, brightest, ND]], [[2 * DN] * 3 + [ND]]]) * scale + offset)
                self.assertNotIn("warning", self.said)

    def first_cell(self, words):
        return self.compute(f"composite {words}")[:, :1, :1]

    def test_temperature_is_in_kelvin(self):
        for file, key, kind, kelvin in (("usgs-landsat5-st", "lwir", LANDSAT, DN * 0.00341802 + 149),
                                        ("planetary-landsat-c2-l2", "lwir11", LANDSAT, DN * 0.00341802 + 149),
                                        ("lpdaac-hls-l30-v1.5", "B10", HLS, DN * 0.01 + 273.15)):
            self.same(self.first_cell(f"thermal {self.stage(file, None, key, kind)}"), kelvin, 1e-4)

    def test_the_copernicus_mosaic(self):
        staged = self.stage("cdse-s2-mosaic", None, "B04 B08", (None, -32768))
        self.same(self.compute(f"composite red {staged}"), [1.2, ND, 3.2767, 1.2])

    def test_four_bands_in_one_file(self):
        staged = self.stage("planetary-naip", None, "image", S2)
        write(str(next(HERE.glob("image/*"))), [[[10]], [[20]], [[30]], [[40]]], "uint8")
        self.same(self.compute(f"composite [ndvi,blue,image[2]] {staged}"), [[[0.6]], [[30]], [[20]]])

    def test_the_item_beats_the_file_and_the_user_beats_both(self):
        staged = self.stage("earth-search-post-page-1", "sentinel-2-l2a", "red", S2, tags=(1e-4, -0.1))
        for option, value in ("", 1.2), ("--offset -0.1", 1.1), ("--input-scale 0.001,1", 13), ("--raw", DN):
            self.same(self.first_cell(f"red {staged} {option}"), value)

    def test_an_offset_in_doubt_is_told(self):
        for file, collection, key, change, value, words in (
            ("earth-search-post-page-1", "sentinel-2-l2a", "red", {"earthsearch:boa_offset_applied": False},
             1.1, COLLECTION),
            ("earth-search-v0-s2-l2a", None, "B04", dict.fromkeys(
                ("sentinel:boa_offset_applied", "sentinel:processing_baseline", "sentinel:product_id")),
             1.2, "--offset")
        ):
            staged = self.stage(file, collection, key, S2, change)
            self.same(self.first_cell(f"red {staged}"), value)
            self.has(self.said, "warning", words)
            self.same(self.first_cell(f"red {staged} --offset 0"), 1.2)
            self.assertNotIn("warning", self.said)

    def test_real_neighbours_share_a_pass(self):
        table = self.call(["scenes", "--stac", real_data(self, "stac/planetary-s2-one-pass.json")]).stdout
        self.assertEqual(table.count("sentinel-2b/2020-06-06"), 9)


if __name__ == "__main__":
    main()
