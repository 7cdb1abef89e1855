"""The viewer's server: its tiles, its cells and its commands against the other subcommands, and its guards."""
import concurrent.futures
import json
import os
import pathlib
import subprocess
import sys
import time

from harness import ND, ROOT, X, Y, gdal, main, np, read, sentinel2, write
from viewer import ViewerCase, dates, grid_of, pixels, place_of, tile_at

sys.path.insert(0, str(ROOT / "tests/support"))
from mock_server import MockServer, offline_environment  # noqa: E402

HAS_NETWORK = sys.argv.pop(1) == "ON"
DATES = "red='dates/*_red.tif' nir='dates/*_nir.tif'"
MIDDLE = place_of(X + 200, Y - 200)


def centre_of(col, row):
    return place_of(X + 10 * col + 5, Y - 10 * row - 5)


def ndvi(cells):
    return (cells[:, 1] - cells[:, 0]) / (cells[:, 1] + cells[:, 0])


def square(path, left, top, side, epsg=32631):
    ring = [[left + side * x, top - side * y] for x, y in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))]
    pathlib.Path(path).write_text(json.dumps(
        {"type": "FeatureCollection", "crs": {"type": "name", "properties": {"name": f"EPSG:{epsg}"}},
         "features": [{"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}}]}))
    return ring[:4]


class Tiles(ViewerCase):
    def whole_numbers(self, viewer, tile, formula, **query):
        """A tile's exact cells, up to 2^24, as the three bytes of a colour."""
        shown = viewer.tile(tile, formula=f"v = {formula}; [v // 65536, v // 256 % 256, v % 256]", bands="1,2,3",
                            range="0,255", **query)
        return np.where(shown[..., 3], shown[..., :3] @ [65536, 256, 1], ND)

    def test_cells_are_those_of_calc_on_the_tile(self):
        sentinel2("scene", 1, size=600)
        for code in "B04", "B08":
            self.call(f"calc 'raw(A)' A=scene/{code}.tif --input-nodata 0 --type uint16 --cog -o {code}.tif")
        formula = "round((ndvi + 1) * 8000000)"
        for inputs, zooms, from_overviews, own in (
                ("--scene scene --mask clear", (11, 14, 17), "", ""),
                ("red=B04.tif nir=B08.tif", (11, 12, 14), "--from-overviews", ""),
                ("red=B04.tif nir=B08.tif", (11,), "", "--full-resolution")):
            viewer = self.view(f"ndvi {inputs} {own}")
            for zoom in zooms:
                with self.subTest(inputs=inputs, zoom=zoom, own=own):
                    tile = tile_at(zoom, MIDDLE)
                    wanted = self.compute(f"calc '{formula}' {inputs} {grid_of(*tile)} {from_overviews}")
                    self.assertGreater(np.isfinite(wanted).sum(), 500)
                    np.testing.assert_array_equal(self.whole_numbers(viewer, tile, formula), wanted[0])

    def test_an_input_with_no_overviews_leaves_the_others_theirs(self):
        write("mask.tif", np.ones((512, 512)), "uint8")
        write("a.tif", np.ones((512, 512)), "uint8")
        file = gdal.Open("a.tif", gdal.GA_Update)
        file.BuildOverviews("NEAREST", [2])
        file.GetRasterBand(1).GetOverview(0).Fill(2)
        del file
        viewer = self.view("A A=a.tif M=mask.tif --mask M")
        for zoom, value in (11, 2), (14, 1):
            self.assertEqual(np.nanmax(self.whole_numbers(viewer, tile_at(zoom, MIDDLE), "A")), value)

    def test_windows_and_whole_raster_values_are_those_of_the_inputs_grid(self):
        dates()
        formula, tile = "round(focal_mean(A, 2) + global_max(A))", tile_at(17, MIDDLE)
        self.call(f"calc '{formula}' A=dates/20200105_red.tif -o whole.tif")
        np.testing.assert_array_equal(self.whole_numbers(self.view("dates/20200105_red.tif"), tile, formula),
                                      self.compute(f"calc A A=whole.tif {grid_of(*tile)}")[0])

    def test_pixels_are_those_of_composite_and_render(self):
        dates()
        viewer = self.view(f"ndvi {DATES} --reduce median --ramp heat --range -0.5,0.5 --gamma 2")
        tile = tile_at(15, MIDDLE)
        for query, options in ({}, "--reduce median"), ({"date": "2020-01-20"}, "--reduce last --to 2020-01-20"):
            self.compute(f"composite ndvi {DATES} {options} {grid_of(*tile)} --type float64")
            self.call("render out.tif --ramp heat --range -0.5,0.5 --gamma 2 -o out.png --overwrite")
            # The viewer's composite is float32, as that of the command is by default.
            np.testing.assert_allclose(viewer.tile(tile, **query), pixels("out.png"), atol=1)
        self.assertFalse(viewer.tile((15, 0, 0)).any())

    def test_a_raster_with_no_place_is_shown_by_its_cells(self):
        cells = np.random.default_rng(2).integers(1, 255, (300, 500))
        for name, transform in ("bare.tif", None), ("turned.tif", (7, 2, 1, 9, 1, -2)):
            file = gdal.GetDriverByName("GTiff").Create(name, 500, 300)
            file.GetRasterBand(1).WriteArray(cells)
            if transform:
                file.SetGeoTransform(transform)
            file.BuildOverviews("NEAREST", [2])
            halved = file.GetRasterBand(1).GetOverview(0).ReadAsArray()
            del file
            viewer = self.view(f"{name} --ramp gray --range 0,255")
            self.assertFalse(viewer.json("site")["isMercator"])
            np.testing.assert_array_equal(viewer.tile((1, 1, 0))[..., 0], np.pad(cells[:256, 256:], [(0, 0), (0, 12)]))
            np.testing.assert_array_equal(viewer.tile((0, 0, 0))[:150, :250, 0], halved)
            cell = viewer.cell((400.5 / 512, 20.5 / 512))
            self.assertEqual((cell["col"], cell["row"], cell["values"][0][1]), (400, 20, cells[20, 400]))

    def test_a_pole_is_shown_by_its_cells(self):
        for top, is_mercator in (5e3, False), (-2e6, True):
            write("ice.tif", np.ones((10, 10)), cell=1000, at=(-5e3, top), epsg=3413)
            self.assertEqual(self.view("ice.tif").json("site")["isMercator"], is_mercator)

    def test_longitudes_from_0_to_360(self):
        write("globe.tif", np.arange(36)[None].repeat(18, 0), cell=10, at=(0, 90), epsg=4326)
        viewer = self.view("globe.tif --ramp gray --range 0,255")
        self.assertEqual(list(viewer.tile((0, 0, 0))[128, [3, 131], 0]), [18, 0])
        for x in 0.01, 1.01:
            self.assertEqual(viewer.cell((x, 0.51))["values"][0][1], 18)

    def test_inputs_that_only_calc_or_only_composite_takes(self):
        before, after = sentinel2("S2_20220601", 1), sentinel2("S2_20220701", 2)
        change = self.view("'b.nir - a.nir' --scene a=S2_20220601 --scene b=S2_20220701")
        self.assertAlmostEqual(change.cell(centre_of(4, 5))["values"][0][1], (after["B08"] - before["B08"])[5, 4])
        for scenes in "--scene 'S2_*'", "--scene S2_20220601 --scene S2_20220701":
            frames = self.view(f"ndvi {scenes}").json("map", formula="evi", mask="clear")["frames"]
            self.assertEqual([frame["label"] for frame in frames], ["2022-06-01", "2022-07-01"])
        picture = self.view("S2_20220601/B04.tif S2_20220601/B03.tif S2_20220601/B02.tif").json("map")
        self.assertEqual((picture["bandNames"], picture["bands"]), (["red", "green", "blue"], [1, 2, 3]))

    def test_colours_in_a_query_displace_those_that_do_not_go_with_them(self):
        write("a.tif", np.arange(4800).reshape(3, 40, 40) % 7)
        plain, tile = self.view("a.tif"), tile_at(15, MIDDLE)
        for given, queries in (("--palette 1=ff0000", ({"gamma": 2}, {"center": 1}, {"percentiles": "0,50"})),
                               ("--bands 3,2,1 --range 0,9", ({"palette": "1=ff0000"},)),
                               ("--range 0,9", ({"percentiles": "0,50"},))):
            viewer = self.view(f"a.tif {given}")
            for query in queries:
                np.testing.assert_array_equal(viewer.tile(tile, **query), plain.tile(tile, **query))

    def test_the_range_of_one_date_serves_another(self):
        for date, high in ("20200101", 10), ("20200102", 1000):
            write(f"d/{date}.tif", np.linspace(0, high, 1600).reshape(40, 40))
        viewer = self.view("'d/*.tif'")
        for query, high in ({}, 980), ({"fit": "2020-01-01"}, 9.8):
            self.assertAlmostEqual(viewer.json("map", date="2020-01-02", **query)["style"]["ranges"][0][1], high, 3)


class Cells(ViewerCase):
    def test_steps_are_those_of_explain(self):
        sentinel2("scene", 1)
        square("clip.json", X + 50, Y - 50, 200)
        for options, shift in ("", 0), ("--clip clip.json", 5):
            call = f"'d = nir - red; d / global_mean(d)' --scene scene {options}"
            cell = self.view(call).cell(centre_of(12, 7))
            self.assertEqual((cell["col"], cell["row"]), (12 - shift, 7 - shift))
            self.assertEqual(cell["place"], {"x": X + 125, "y": Y - 75, "crs": "EPSG:32631"})
            lines = self.call(f"calc {call} --explain {12 - shift},{7 - shift}").stdout.splitlines()[1:]
            self.assertEqual([f"{text} = {value:.13g}" for text, value in cell["steps"]], lines)

    def test_series(self):
        cells = dates()
        viewer = self.view(f"'doy > 0 ? ndvi : 0' {DATES} --reduce max,count")
        cell, wanted = viewer.cell(centre_of(3, 30)), ndvi(cells)[:, 30, 3]
        self.assertEqual([(point["label"], *point["values"]) for point in cell["series"]["points"]],
                         list(zip(("2020-01-05", "2020-01-20", "2020-02-13"), wanted)))
        self.assertEqual(cell["values"], [["max", np.float32(wanted.max())], ["count", 3]])
        steps = dict(viewer.cell(centre_of(3, 30), date="2020-01-20")["steps"])
        self.assertEqual((steps["red"], steps["nir"], steps["doy > 0"]), (*cells[1, :, 30, 3], 1))
        self.assertEqual(viewer.cell(centre_of(-3, 30)), {"isInside": False})

    def test_steps_are_of_the_scene_under_the_click(self):
        for name, col in ("a", 0), ("b", 2):
            write(f"day/{name}_20200101.tif", [[col + 1] * 2], at=(X + 10 * col, Y))
        self.assertEqual(self.view("A*2 A='day/*.tif'").cell(centre_of(3, 0))["steps"][0], ["A", 3])

    def test_outlines(self):
        dates()
        clip, zone = square("clip.json", X + 50, Y - 50, 200), square("zones.json", 3, 36.143, 0.001, 4326)
        found = self.view("dates/20200105_red.tif --clip clip.json --zones zones.json").json("outlines")
        for name, ring, epsg in ("clip", clip, 32631), ("zones", zone, 4326):
            drawn, = found[name]
            for corner in ring:
                self.assertLess(np.hypot(*(np.reshape(drawn, (-1, 2)) - place_of(*corner, epsg)).T).min(), 1e-9)


class Commands(ViewerCase):
    def written(self, viewer, **query):
        for name in pathlib.Path().glob("out*"):
            name.unlink()
        commands = viewer.json("map", **query)["commands"]
        done = subprocess.run(["sh", "-ec", commands], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, commands + done.stderr)
        return commands

    def test_an_edited_formula(self):
        cells = np.random.default_rng(3).integers(1, 99, (256, 256))
        write("it's $HOME.tif", cells)
        viewer = self.view("'A > T' \"A=it's $HOME.tif\" --set T=5 --type int16")
        self.written(viewer, formula="--A * 2 # isn't `this` $odd", mask="A > 9")
        self.same(read("out.tif"), np.where(cells > 9, cells * 2, ND))

    def test_the_picture_is_the_map(self):
        bands = np.random.default_rng(3).normal(300, 200, (3, 256, 256))
        file = gdal.GetDriverByName("GTiff").Create("image.tif", 256, 256, 3, gdal.GDT_Int16)
        file.WriteArray(bands)
        del file
        viewer = self.view("image.tif")
        for query in {}, {"bands": "2", "ramp": "diverging"}, {"formula": "A[1] / 7", "ramp": "ff0000,0000ff"}:
            self.written(viewer, **query)
            np.testing.assert_array_equal(viewer.tile((0, 0, 0), **query), pixels("out.png"))

    def test_dates_and_periods(self):
        wanted = ndvi(dates())
        viewer = self.view(f"ndvi {DATES} --reduce mean --per month")
        self.assertEqual([frame["label"] for frame in viewer.json("map")["frames"]],
                         ["mean 2020-01", "mean 2020-02", "2020-01-05", "2020-01-20", "2020-02-13"])
        self.has(self.written(viewer), "render out_2020-01.tif")
        self.same(read("out_2020-01.tif"), wanted[:2].mean(0))
        self.written(viewer, date="2020-01-20")
        self.same(read("out.tif"), wanted[1])

    def test_a_date_is_not_stored_as_the_composite_is(self):
        wanted = ndvi(dates())
        self.written(self.view(f"ndvi {DATES} --reduce count --type uint8 --nodata 0"), date="2020-01-20")
        self.same(read("out.tif"), wanted[1])

    def test_a_date_keeps_the_grid_of_all_the_scenes(self):
        cells = np.random.default_rng(5).random((30, 30))
        write("d/20200101.tif", np.ones((40, 40)))
        write("d/20200102.tif", cells, cell=13, at=(X + 24, Y - 17))
        square("clip.json", X + 50, Y - 50, 200)
        for options in "--resample bilinear", "--crs EPSG:4326", "--resample nearest --clip clip.json --extent union":
            self.written(self.view(f"'d/*.tif' {options}"), date="2020-01-02")
            self.call(f"composite A A='d/*.tif' {options} --mask 'day == 2' --reduce last -o all.tif --overwrite")
            self.same(read("out.tif"), read("all.tif"))

    def test_the_names_of_the_files(self):
        write("a.tif", [1, 2])
        viewer = self.view("a.tif -o 'out of.png'")
        for query in {}, {"formula": "A * 2"}:
            commands = self.written(viewer, **query)
            self.assertEqual(pixels("out of.png").shape, (1, 2, 4))
        os.remove("out of.png")
        self.assertEqual(subprocess.run(["sh", "-c", commands], capture_output=True).returncode, 1)
        self.assertFalse(os.path.exists("out of.png"))

    def test_scenes_with_no_date(self):
        for name, value in ("one", 1), ("two", 2):
            write(f"s/{name}.tif", [value])
        write("k.tif", [10])
        self.written(self.view("A*K A='s/*.tif' K=k.tif"), date="scene 2")
        self.same(read("out.tif"), [20])

    def test_hours_of_a_catalog_that_is_read_once(self):
        items = []
        for hour in 3, 4, 5:
            for name in "A", "B":
                write(f"{name}{hour}.tif", [hour * (1 if name == "A" else 10)])
            items.append({"type": "Feature", "stac_version": "1.0.0", "id": str(hour), "geometry": None, "links": [],
                          "properties": {"datetime": f"2020-01-05T0{hour}:00:00Z"}, "bbox": [2, 36, 4, 37],
                          "assets": {name: {"href": f"{name}{hour}.tif"} for name in "AB"}})
        pathlib.Path("items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
        viewer = self.view("A --stac items.json")
        os.rename("items.json", "away")
        points = viewer.cell(centre_of(0, 0), formula="B")["series"]["points"]
        self.assertEqual([point["values"] for point in points], [[30], [40], [50]])
        os.rename("away", "items.json")
        self.written(viewer, formula="B", date="2020-01-05 04:00:00")
        self.same(read("out.tif"), [40])


class Guards(ViewerCase):
    def setUp(self):
        super().setUp()
        write("a.tif", np.arange(1600).reshape(40, 40))

    def test_only_its_own_address_is_served(self):
        viewer, other = self.view("a.tif"), self.view("a.tif")
        root, port = viewer.parts.path, viewer.parts.port
        for path in "/", "/site.json", root[:-1], root[:-2] + "/", other.parts.path:
            status, body = viewer.send(path)
            self.assertEqual(status, 403)
            self.assertNotIn(root[1:-1].encode(), body)
        for host, status in {f"localhost:{port}": 200, f"example.test:{port}": 403, "127.0.0.1": 403, "": 403,
                             f"127.0.0.1:{port}.example.test": 403}.items():
            self.assertEqual(viewer.send(root, headers={"Host": host})[0], status, host)
        self.assertEqual([viewer.send(root, method)[0] for method in ("HEAD", "POST", "PUT")], [200, 405, 405])
        sockets = {os.readlink(link) for link in pathlib.Path(f"/proc/{viewer.process.pid}/fd").glob("*")
                   if link.exists()}
        listeners = [row[1] for table in pathlib.Path("/proc/net").glob("tcp*")
                     for row in map(str.split, table.read_text().splitlines()[1:])
                     if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
        self.assertEqual(listeners, [f"0100007F:{port:04X}"])
        self.refused(f"view a.tif --port {port}", 1, f"cannot listen on port {port}")

    def test_requests_name_no_file_and_write_none(self):
        pathlib.Path("formula.txt").write_text("A + 1")
        viewer = self.view("A A=a.tif -o never.tif")
        for name in ("a.tif", "../a.tif", "tiles/1/2/0.png", "tiles/31/0/0.png", "tiles/1/-1/0.png", "tiles/0/0/0",
                     "tiles/0/0/0.png/", "tiles/1//0.png", f"tiles/{10**30}/0/0.png", "tiles/"):
            self.assertEqual(viewer.get(name)[0], 404, name)
        for query in ({"formula": "@formula.txt"}, {"formula": "B=a.tif"}, {"formula": ""}, {"mask": "@formula.txt"},
                      {"range": "1"}, {"range": "1,nan"}, {"ramp": "a.tif"}, {"bands": "2"}, {"date": "never"},
                      {"fit": "never"}, {"gamma": "1e9"}, {"formula": b"A \xff"}):
            self.assertEqual(viewer.get("tiles/0/0/0.png", **query)[0], 400, query)
            self.assertEqual(list(viewer.json("map", **query)), ["error"])
        for at in "", "1", "nan,0":
            self.assertIn("error", viewer.json("cell", at=at))
        self.assertEqual(viewer.cell((1e300, -1e300)), {"isInside": False})
        self.assertEqual(viewer.json("map", clip="a.tif", output="x.tif"), viewer.json("map"))
        self.assertEqual(sorted(os.listdir()), ["a.tif", "formula.txt"])

    def test_a_url_keeps_its_secret_and_is_not_fetched_again_for_an_edit(self):
        if not HAS_NETWORK:
            self.skipTest("built without network support")
        write("b.tif", np.arange(90000).reshape(300, 300))
        with MockServer(pathlib.Path.cwd()) as server:
            viewer = self.view(f"'{server.url}/b.tif?sig=hush'", offline_environment(pathlib.Path.cwd()))
            said = [viewer.json("site"), viewer.json("map")]
            server.reset()
            said += [viewer.json("map", formula=formula) for formula in ("A * 2", "A[2]")]
            self.assertEqual(viewer.tile(tile_at(16, MIDDLE), formula="A * 2")[..., 3].max(), 255)
            self.assertEqual(server.counts["requests"], 0)
            self.has(said[2]["commands"], "/b.tif")
            self.assertNotIn("hush", str([said, viewer.stop()]))

    def test_formulas_are_limited(self):
        viewer = self.view("a.tif")
        for formula, words in {"A" + " + 1" * 2000: "limit is 4096", "focal_median(A, 60)": "operations a cell",
                               "global_mean(A - " * 9 + "A" + ")" * 9: "passes", "A +* 2": "^"}.items():
            self.has(viewer.json("map", formula=formula)["error"], words)
        self.assertNotIn("error", self.view("'focal_mean(A, 60)' A=a.tif").json("map", mask="A > 1"))

    def test_computing_has_half_of_the_memory_that_the_program_leaves(self):
        write("wide.tif", np.ones((3000, 3000)), "uint8", options=("COMPRESS=DEFLATE", "TILED=YES", "BLOCKXSIZE=3008",
                                                                   "BLOCKYSIZE=3008"))
        viewer = self.view("A+B A=wide.tif B=./wide.tif --memory 64M")
        self.has(viewer.json("map")["error"], "memory limit is 16")

    def test_wrong_calls(self):
        self.refused("view", 2, "give a file")
        self.refused("view missing.tif", 1, "missing.tif")
        self.refused("view a.tif a.tif", 2, "or three")
        self.refused("view a.tif a.tif missing.tif", 1, "missing.tif")
        self.refused("view A+1 a.tif", 2, "needs a name")
        self.refused("view 'A +' A=a.tif", 2, "^")
        self.refused("view a.tif --bands 2", 2, "band")
        self.refused("view a.tif --range 0,1 --center 2", 2, "centre")
        self.refused("view a.tif --base-map osm", 2, "{z}")
        self.refused("view a.tif", 1, "libjs-leaflet", env=os.environ | {"TILEALG_LEAFLET": "."})

    def test_other_subcommands_do_not_load_the_server(self):
        traced = os.environ | {"LD_DEBUG": "files"}
        self.assertNotIn("microhttpd", self.call("calc A A=a.tif -o b.tif", env=traced).stderr)
        self.assertIn("microhttpd", self.call("view missing.tif", 1, env=traced).stderr)


class Clients(ViewerCase):
    def test_a_tile_that_is_no_longer_wanted_is_cancelled(self):
        write("a.tif", np.arange(1600).reshape(40, 40))
        viewer = self.view("'focal_mean(A, 1)' A=a.tif --resolution 0.0004 --range 0,1600 --threads 1")

        def ticks():
            return int(pathlib.Path(f"/proc/{viewer.process.pid}/stat").read_text().split()[13])

        def begin_hours_of_work():
            connection, before, limit = viewer.connect(), ticks(), time.monotonic() + 60
            connection.request("GET", viewer.parts.path + "tiles/{}/{}/{}.png".format(*tile_at(15, MIDDLE)))
            while ticks() < before + 15:
                self.assertLess(time.monotonic(), limit)
                time.sleep(0.01)
            return connection

        begin_hours_of_work().close()
        self.assertTrue(viewer.tile(tile_at(30, centre_of(20, 20)))[..., 3].all())
        with_client = begin_hours_of_work()
        self.stops_well(viewer)
        with_client.close()

    def test_many_threads_get_what_one_does(self):
        dates(100)
        call = f"ndvi {DATES} --reduce median --memory 16M --threads 3"
        formulas = ["ndvi", "red - global_mean(red)", "focal_max(nir, 1)", "[red, nir, red]", "ndvi > 0", "nir", "re d"]
        random, (zoom, col, row) = np.random.default_rng(4), tile_at(16, MIDDLE)
        requests = [(random.choice([f"tiles/{zoom}/{col + i % 2}/{row}.png"] * 3 + ["map.json", "cell.json"]),
                     {"formula": formulas[i % 7], "date": random.choice(["median", "2020-01-20"]),
                      "at": "{},{}".format(*centre_of(i, i))}) for i in range(28)]
        alone, shared = self.view(call), self.view(call)
        wanted = [alone.get(name, **query) for name, query in requests]
        order = random.permutation(3 * len(requests)) % len(requests)

        def ask(i):
            if i % 3 == 0:  # one that hangs up at once leaves its work to the others
                hasty = shared.connect()
                hasty.request("GET", f"{shared.parts.path}{requests[i][0]}?formula=nir")
                hasty.close()
            return shared.get(requests[i][0], **requests[i][1])

        with concurrent.futures.ThreadPoolExecutor(8) as clients:
            self.assertTrue(list(clients.map(ask, order)) == [wanted[i] for i in order])
        self.assertEqual({status for status, _ in wanted}, {200, 400})


main()
