"""URLs as inputs: the same cells as from local files, with no byte asked for twice and no secret shown."""
import collections
import json
import os
import pathlib
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time

from harness import ROOT, Case, X, Y, describe, gdal, main, np, read, write

sys.path.insert(0, str(ROOT / "tests/support"))
from mock_server import MockServer, offline_environment  # noqa: E402

SIDE, DATES, FIRST_BYTES = 1100, 6, 1 << 14
TILES = "-co TILED=YES -co BLOCKXSIZE=256 -co BLOCKYSIZE=256"
LAYOUTS = {
    "cog": "-of COG -co BLOCKSIZE=256 -co COMPRESS=DEFLATE -co LEVEL=1",
    "lzw": f"{TILES} -co COMPRESS=LZW",
    "zstd": "-co TILED=YES -co BLOCKXSIZE=1024 -co BLOCKYSIZE=1024 -co COMPRESS=ZSTD -co ZSTD_LEVEL=1",
    "strips": "-co BLOCKYSIZE=1 -co COMPRESS=PACKBITS",
    "plain_strip": f"-co BLOCKYSIZE={SIDE}",
    "planes": f"{TILES} -b 1 -b 1 -b 1 -co INTERLEAVE=BAND",
    "masked": "-of COG -co BLOCKSIZE=256 -co COMPRESS=NONE -mask 1 -a_nodata none",
    "jpeg": "-of COG -co BLOCKSIZE=256 -co COMPRESS=JPEG -b 1 -b 1 -b 1 -ot Byte -scale",
}
SERIES = " ".join(f"A=@/d2024-06-0{date + 1}.tif" for date in range(DATES))
BOUNDS = f"--bounds {X + 3000},{Y - 7000},{X + 7000},{Y - 3000}"


def setUpModule():
    global folder
    folder = tempfile.TemporaryDirectory()
    random = np.random.default_rng(1)
    source = f"{folder.name}/source.tif"
    for date in range(DATES):
        write(source, random.integers(0, 3000, (SIDE, SIDE)), "uint16", nodata=0)
        gdal.Translate(f"{folder.name}/d2024-06-0{date + 1}.tif", source, options=LAYOUTS["cog"])
    for name, options in LAYOUTS.items():
        gdal.Translate(f"{folder.name}/{name}.tif", source, options=options)
    write(f"{folder.name}/zones.tif", np.indices((SIDE, SIDE))[1] // 300, "uint8")
    # Overviews that are added later leave their directories all over the file.
    gdal.Translate(f"{folder.name}/late.tif", source, options=LAYOUTS["lzw"])
    for factor in 2, 4:
        gdal.Open(f"{folder.name}/late.tif", gdal.GA_Update).BuildOverviews("AVERAGE", [factor])
    write(f"{folder.name}/stream.tif", random.integers(0, 3000, (3000, 3000)), "uint16",
          options=["BLOCKYSIZE=3000", "COMPRESS=ZSTD", "ZSTD_LEVEL=1"])


def tearDownModule():
    folder.cleanup()


class Remote(Case):
    def setUp(self):
        super().setUp()
        self.server = MockServer(pathlib.Path(folder.name))
        self.server.__enter__()
        self.addCleanup(self.server.__exit__)
        self.environment = offline_environment(pathlib.Path.cwd())

    def remote(self, words, status=0):
        """@ stands for the server."""
        self.server.reset()
        return self.call(words.replace("@/", self.server.url + "/"), status, env=self.environment)

    def agree(self, words, output="tif"):
        """Returns what the remote run said."""
        self.call(f"{words} -o local.{output} --overwrite".replace("@", folder.name))
        said = self.remote(f"{words} -o remote.{output} --overwrite").stderr
        if output == "tif":
            np.testing.assert_array_equal(read("remote.tif"), read("local.tif"), words)
        else:
            self.assertEqual(pathlib.Path(f"remote.{output}").read_bytes(),
                             pathlib.Path(f"local.{output}").read_bytes(), words)
        return said

    def ranges(self):
        found = collections.defaultdict(list)
        for seen in self.server.log:
            first, last = re.fullmatch(r"bytes=(\d+)-(\d+)", seen.headers["Range"]).groups()
            found[seen.path].append((int(first), int(last) + 1))
        return found

    def no_byte_twice(self):
        for path, ranges in self.ranges().items():
            self.assertTrue(os.path.exists(folder.name + path), path)
            ranges.sort()
            for earlier, later in zip(ranges, ranges[1:]):
                self.assertLessEqual(earlier[1], later[0], path)

    def hold_blocks_until(self, count):
        """The first requests for blocks are answered only once so many are open together."""
        waiting, enough = [], threading.Event()
        self.together = False

        def answer(call):
            if not call.headers["Range"].startswith("bytes=0-"):
                waiting.append(call)
                if len(waiting) >= count and not enough.is_set():
                    self.together = True
                    enough.set()
                enough.wait(5)
                enough.set()
            call.send_file()
        self.server.routes["/"] = answer


class Cells(Remote):
    def test_every_layout(self):
        for name in *LAYOUTS, "late", "stream":
            for more in "", BOUNDS:
                with self.subTest(name=name, more=more):
                    self.agree(f"calc A A=@/{name}.tif --compress none {more}")
                    self.no_byte_twice()
                    self.assertLess(self.server.counts["requests"], 40)

    def test_every_kind_of_job(self):
        for words, output in (
                (f"composite A {SERIES} --reduce median", "tif"), (f"composite A {SERIES} --reduce mean", "tif"),
                (f"composite A {SERIES} --reduce median --memory 24M", "tif"),
                (f"composite A {SERIES} --reduce median --threads 4 {BOUNDS}", "tif"),
                ("calc A-B A=@/cog.tif B=@/planes.tif:2 --crs EPSG:4326 --resample bilinear", "tif"),
                ("calc A A=@/masked.tif --resolution 40 --from-overviews", "tif"),
                ("calc A A=@/cog.tif --like @/zones.tif", "tif"), ("terrain slope @/zstd.tif", "tif"),
                ("zonal @/cog.tif --zones @/zones.tif --stats mean,median", "csv"),
                ("render @/cog.tif", "png"), ("render @/late.tif --size 300", "png")):
            with self.subTest(words):
                self.agree(words, output)
                self.no_byte_twice()

    def test_covariates(self):
        places = np.random.default_rng(2).uniform(0, SIDE * 10, (30, 2))
        pathlib.Path("points.csv").write_text("x,y,v\n" + "".join(f"{X + x},{Y - y},{x}\n" for x, y in places))
        self.agree("interpolate points.csv --value v --method gwr --k 20 --resolution 500 c=@/cog.tif")
        self.agree("interpolate points.csv --value v --method gwr --k 20 --at points.csv c=@/cog.tif", "csv")

    def test_faults(self):
        self.server.fail = 0.1
        failures = 0
        jobs = (f"composite A {SERIES} --reduce median", f"composite A {SERIES} --reduce median --memory 14M",
                "calc A A=@/stream.tif --type uint16 --compress none", "calc A+B A=@/strips.tif B=@/late.tif")
        for self.server.seed, words in enumerate(jobs):
            self.agree(words)
            failures += self.server.counts["failures"]
        self.assertGreater(failures, 0)

    def test_little_memory(self):
        for threads in 1, 4:
            self.agree(f"composite A {SERIES} --reduce median --memory 8M --threads {threads} {BOUNDS}")

    def test_a_server_that_ignores_ranges(self):
        self.server.routes["/"] = lambda call: call.send(200, pathlib.Path(folder.name + call.seen.path).read_bytes())
        self.agree("calc A+B A=@/cog.tif B=@/lzw.tif")
        self.assertEqual(self.server.counts["requests"], 2)
        self.has(self.remote("calc A A=@/stream.tif --memory 16M -o x.tif", 1).stderr, "/stream.tif",
                 "ignores requests for a range", "memory limit")


class Requests(Remote):
    def test_a_window_takes_only_its_blocks(self):
        band = (file := gdal.Open(f"{folder.name}/cog.tif")).GetRasterBand(1)
        needed = sum(int(band.GetMetadataItem(f"BLOCK_SIZE_{col}_{row}", "TIFF")) for col in (1, 2) for row in (1, 2))
        del file
        self.remote(f"calc A A=@/cog.tif {BOUNDS} -o out.tif")
        self.assertLessEqual(self.server.counts["bytes"], needed + FIRST_BYTES + 16)
        self.assertLessEqual(self.server.counts["requests"], 3)

    def test_a_cog_opens_in_one_request(self):
        self.has(self.remote("info @/cog.tif").stdout, f"{SIDE} x {SIDE}")
        self.assertEqual(self.server.counts["requests"], 1)

    def test_blocks_are_fetched_at_once_whatever_the_threads(self):
        for words in f"composite A {SERIES} --reduce median", "calc A A=@/strips.tif", "calc A A=@/stream.tif":
            self.hold_blocks_until(6)
            self.remote(f"{words} --threads 1 -o out.tif --overwrite")
            self.assertTrue(self.together, words)

    def test_files_open_at_once_even_with_long_headers(self):
        self.server.delay = 100
        names = "ABCDEFGH"
        inputs = " ".join(f"{name}=@/late.tif?{name}" for name in names)
        for words in f"calc {'+'.join(names)} {inputs}", f"composite A {re.sub('[B-H]=', 'A=', inputs)} --reduce max":
            self.remote(f"{words} --dry-run")
            times = sorted(seen.time for seen in self.server.log)
            rounds = 1 + sum(later - earlier > 0.08 for earlier, later in zip(times, times[1:]))
            self.assertGreaterEqual(len(times), 3 * len(names))
            self.assertLess(rounds, len(times) / 3, words)

    def test_a_dry_run_foretells_the_summary(self):
        words = f"composite A {SERIES} --reduce median -o out.tif"
        foretold = re.search(r"about ([\d.]+) MiB in (\d+) requests to come", self.remote(f"{words} -n").stdout)
        self.assertEqual(self.server.counts["requests"], DATES)
        told = re.search(r"network: ([\d.]+) MiB in (\d+) requests", self.remote(words).stderr)
        self.assertEqual(int(told[2]), self.server.counts["requests"])
        self.assertEqual(int(foretold[2]), int(told[2]) - DATES)
        for figure in foretold[1], told[1]:
            self.assertAlmostEqual(float(figure), self.server.counts["bytes"] / 2**20, delta=0.5)


class Failures(Remote):
    def test_each_names_the_url_and_the_cause(self):
        self.has(self.remote("info @/none.tif", 1).stderr, self.server.url + "/none.tif", "404")
        for status, cause in (403, "denied"), (412, "changed"):
            self.server.routes["/"] = lambda call: (
                call.send_file() if call.headers["Range"].startswith("bytes=0-") else call.send(status))
            self.has(self.remote("calc A A=@/cog.tif -o out.tif", 1).stderr, self.server.url + "/cog.tif", cause)
            self.assertEqual(os.listdir(), [])

    def test_an_output_is_local(self):
        write("local.tif", [1])
        self.refused("calc A A=local.tif -o http://127.0.0.1:9/out.tif", 2, "a local file, not a URL")

    def test_ctrl_c_ends_a_stalled_run(self):
        stalled = threading.Event()
        self.server.routes["/"] = lambda call: (
            call.send_file() if call.headers["Range"].startswith("bytes=0-") else (stalled.set(), call.stall()))
        words = f"tilealg composite A {SERIES} --reduce median -o out.tif".replace("@", self.server.url)
        with subprocess.Popen(words.split(), env=self.environment, stderr=subprocess.PIPE,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            self.assertTrue(stalled.wait(30))
            sent = time.monotonic()
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(30), -signal.SIGINT)
        self.assertLess(time.monotonic() - sent, 5)
        self.assertEqual(os.listdir(), [])

    def test_no_secret_is_shown_or_stored(self):
        def signed(name):
            return self.server.url.replace("//", "//me:SECRET@") + f"/{name}.tif?se=2024-01-01T10:00:30&sig=SECRET"
        cog, none, planes = signed("cog"), signed("none"), signed("planes")
        for words, status in (
                (f"info {cog}", 0), (f"info {cog} --json", 0), (f"calc A A={cog} -n", 0), (f"info {none}", 1),
                (f"calc A {cog} -n", 2), (f"calc {cog} -n", 2), (f"calc A A={cog} A={planes} -n", 2),
                (f"calc A A={cog}:7 -n", 2), (f"composite A {cog} -n --reduce max", 2), (f"info {cog} {none}", None),
                (f"composite A A={cog} A={none} B={cog} B={cog} B={cog} -n --reduce max", 1),
                (f"composite A A={cog} A={cog}2 -n --reduce max", 0), (f"zonal {cog} --zones {signed('zones')}", 0),
                (f"zonal A A={cog} A={cog}2 --json", 0), (f"render {cog} -o out.png", 0),
                (f"calc A A={planes}:2 --like {cog} -o out.tif", 0)):
            done = subprocess.run(["tilealg", *words.split()], capture_output=True, text=True, env=self.environment)
            self.assertIn(done.returncode, (1, 2) if status is None else (status,), words + done.stderr)
            self.assertNotIn("SECRET", done.stdout + done.stderr, words)
        for name in os.listdir():
            self.assertNotIn(b"SECRET", pathlib.Path(name).read_bytes())
        items = json.dumps(describe("out.tif")["metadata"])
        self.has(items, f"calc A A={self.server.url}/planes.tif:2 --like {self.server.url}/cog.tif")
        self.assertTrue(all("SECRET" in seen.query for seen in self.server.log))


main()
