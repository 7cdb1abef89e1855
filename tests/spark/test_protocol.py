"""Jobs give the same bytes on the child-process engine as at any thread count, and fail cleanly.

    test_protocol.py BUILD_FOLDER
"""
import collections
import json
import os
import pathlib
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from unittest import mock

import numpy as np
from osgeo import gdal

sys.path.append(str(pathlib.Path(__file__).resolve().parents[1] / "support"))
from child_engine import spark  # noqa: E402
from mock_server import MockServer, offline_environment  # noqa: E402
from mock_stac import MockStac, items_of_folder  # noqa: E402

BUILD = pathlib.Path(sys.argv.pop(1)).resolve()
TILEALG, LAUNCHER, JOB = BUILD / "bin/tilealg", BUILD / "bin/tilealg-spark", BUILD / "tests/spark/spark_test_job"
EXAMPLES = BUILD / "examples"
COMPOSITE = [TILEALG, "composite", "(N - R) / (N + R)", "R=d*_red.tif", "N=d*_nir.tif", "--reduce", "median"]
# Each subcommand that Case.make_inputs() serves.
COMMANDS = [[TILEALG, *shlex.split(call)] for call in (
    "calc '1 / (R % 5)' R=d00_red.tif --cog -o out",
    "index ndvi,evi blue=d00_blue.tif red=d00_red.tif nir=d00_nir.tif -o out",
    "calc 'global_percentile(N / R - global_mean(R), 30) + (R > otsu(R))' R=d00_red.tif N=d00_nir.tif -o out",
    "info d00_red.tif --histogram",
    "focal mean d00_red.tif --radius 2 -o out",
    "terrain hillshade d00_red.tif -o out",
    "zonal d00_red.tif --zones zones.tif --stats mean,stddev,median -o out",
    "zonal R R=d*_red.tif --zones zones.geojson --weights d00_nir.tif --stats count,mean,stddev,median,mode -o out",
    "calc 'focal_mean(R, 1) - global_mean(R) + Z' R=d00_red.tif Z=zones.geojson --clip zones.geojson -o out",
    "sample R R=d*_red.tif --at points.geojson --resample bilinear -o out",
    "render d00_red.tif -o out",
    "info d00_red.tif --stats",
    "interpolate samples.csv --value carbon --method laswr dem=dem.tif -o out")]


def children(*options):
    return [sys.executable, "-B", pathlib.Path(__file__).resolve().with_name("child_engine.py"), *options, "--"]


def processes_in(folder):
    """All that a job starts inherit this variable."""
    found = []
    for process in pathlib.Path("/proc").glob("[0-9]*"):
        try:
            if f"TILEALG_TEST_MARK={folder}\0".encode() in (process / "environ").read_bytes():
                found.append((process / "cmdline").read_bytes())
        except OSError:
            pass
    return found


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)
        self.out = self.folder / "out"

    def start(self, *command, **environment):
        return subprocess.Popen(list(map(str, command)), cwd=self.folder, text=True, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE,
                                env={**os.environ, "TILEALG_TEST_MARK": str(self.folder), **environment})

    def call(self, *command, status=0, **environment):
        with self.start(*command, **environment) as process:
            printed, said = process.communicate(timeout=250)
        self.assertEqual(process.returncode, status, said)
        return printed, said

    def outcome(self, *command):
        """What it prints, the cell counts of its summary, and the file that it writes."""
        self.out.unlink(missing_ok=True)
        printed, said = self.call(*command)
        self.assertNotIn("no work for Spark", said)
        return printed, re.findall("cells: .*", said), self.out.exists() and self.out.read_bytes()

    def assert_same(self, engine, command, threads=(1, 2, 7), more=()):
        got = self.outcome(*engine, *command, *more)
        for count in threads:
            at = 2 if command[0] == TILEALG else 1
            on_pool = self.outcome(*command[:at], "--threads", count, *command[at:])
            self.assertEqual(on_pool[:2], got[:2], command)
            self.assertTrue(on_pool[2] == got[2], f"another file with {count} threads: {command}")
        return got

    def assert_same_from_urls(self, engine):
        self.make_scenes()
        with MockServer(self.folder) as server, mock.patch.dict(os.environ, offline_environment(self.folder), True):
            command = [*COMPOSITE[:3], *(f"{band[0].upper()}={server.url}/d0{date}_{band}.tif" for date in range(3)
                                         for band in ("red", "nir")), *COMPOSITE[5:]]
            if "without network" in subprocess.run([*command, "-n"], capture_output=True, text=True).stderr:
                self.skipTest("this build has no network")
            self.assert_same(engine, [*command, "-o", "out"], [2])

    def assert_fails(self, command, words):
        self.assertIn(words, self.call(*command, status=1)[1])
        self.assertEqual(list(self.folder.glob("out*")), [])

    def assert_cancels(self, engine):
        with self.start(*engine, JOB, "hang", "out", "begun") as process:
            while not (self.folder / "begun").exists():
                self.assertIsNone(process.poll())
                time.sleep(0.1)
            self.assertGreaterEqual(len(processes_in(self.folder)), 3)
            process.send_signal(signal.SIGINT)
            self.assertIn("cancelled", process.communicate(timeout=60)[1])
        self.assertEqual(process.returncode, -signal.SIGINT)
        for _ in range(100):
            time.sleep(0.1 * bool(processes_in(self.folder)))
        self.assertEqual(processes_in(self.folder), [])
        self.assertEqual(list(self.folder.glob("out*")), [])

    def make_scenes(self):
        self.call(EXAMPLES / "make_scene", ".", 600, 3)

    def make_inputs(self):
        self.make_scenes()
        self.call(EXAMPLES / "make_survey", ".", 100, 30)
        self.call(TILEALG, "calc", "R % 7", "R=d00_nir.tif", "--raw", "--type", "uint8", "-o", "zones.tif")
        outline = gdal.Info(str(self.folder / "zones.tif"), format="json")["wgs84Extent"]["coordinates"][0]
        (self.folder / "zones.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [outline[:3]]}))
        points = np.linspace(outline[0], outline[2], 40).tolist()
        (self.folder / "points.geojson").write_text(json.dumps({"type": "MultiPoint", "coordinates": points}))


class Results(Case):
    def test_a_shuffle_a_cache_and_counters(self):
        printed, _, records = self.assert_same(children(), [JOB, "shuffle", "out"])
        self.assertIn("from 24000 records", printed)
        self.assertGreater(len(records), 200 * 17)

    def test_a_loop_that_branches_on_results_and_on_a_choice(self):
        self.assertGreater(self.assert_same(children("--kill=0"), [JOB, "loop", "out"])[0].count("\n"), 2)

    def test_random_pipelines(self):
        for seed in range(25):
            self.assert_same(children(f"--seed={seed}", "--tasks=2", "--kill=0.2", "--range-bytes=100"),
                             [JOB, "--partitions", 5, "random", "out", seed], [2])

    def test_commands(self):
        self.make_inputs()
        _, counts, _ = self.assert_same(children(), [*COMPOSITE, "-o", "out"])
        self.assertRegex(counts[0], r"^cells: 3\d\d,?\d{3} valid")
        for command in COMMANDS:
            self.assert_same(children("--tasks=2", "--kill=0"), command, [2])

    def test_urls(self):
        self.assert_same_from_urls(children("--tasks=2"))

    def test_only_the_driver_searches(self):
        self.make_scenes()
        items = items_of_folder(self.folder, -0.1)
        for number, item in enumerate(items):
            item["properties"]["eo:cloud_cover"] = 10.5 * number
        items[1]["assets"]["nir"]["raster:bands"] = [{"nodata": 3000, "scale": 0.0002, "unit": "m"}]
        with MockStac(self.folder, items, page_size=2) as server, \
                mock.patch.dict(os.environ, offline_environment(self.folder), True):
            command = [TILEALG, "composite", "nir - red + cloud + doy", "--stac", server.api, "--reduce", "mean"]
            if "without network" in subprocess.run([*command, "-n"], capture_output=True, text=True).stderr:
                self.skipTest("this build has no network")
            pages = len(server.searches)
            self.assert_same(children(), [*command, "-o", "out"], [2])
            self.assertEqual((pages, len(server.searches)), (3, 9))


class Settings(Case):
    def tasks(self, partitions, work, threads, slots, planning_ms=0, most_threads=0):
        stage = spark.Stage(b"", 0, partitions, 0, work, most_threads, planning_ms, [], [])
        return len(stage.ranges(stage.partitions_per_task(threads, slots)))

    def test_tasks_follow_the_work_whatever_has_registered(self):
        self.assertEqual(self.tasks(500, 100e6, 4, slots=1), 7)
        self.assertEqual(self.tasks(500, 100e6, 4, slots=1, planning_ms=2000), 4)
        self.assertEqual(self.tasks(500, 1e12, 4, slots=1), 125)
        self.assertEqual(self.tasks(500, 1e12, 4, slots=1, most_threads=1), 500)
        self.assertEqual(self.tasks(500, 1e6, 4, slots=4), 8)
        self.assertEqual(self.tasks(5120, 0, 1, slots=1), 20)
        for conf, cores in (({"spark.master": "local-cluster[1,16,1024]"}, 16), ({"spark.cores.max": "40"}, 40),
                            ({"spark.executor.instances": "5", "spark.executor.cores": "8"}, 40), ({}, 0)):
            self.assertEqual(spark.promised_cores(conf), cores)

    def test_tasks_of_uneven_partitions(self):
        def tasks(each_work, slots, unit=1):
            stage = spark.Stage(b"", 0, len(each_work), 0, 0, 1, 0, [], [(a * unit, b * unit) for a, b in each_work])
            return [list(task) for task in stage.weighed_ranges(1, slots)]

        rows = [(4, 0), (20, 4), (16, 4), (5, 0), (25, 5), (20, 5), (1, 0), (5, 1), (4, 1)]
        self.assertEqual(tasks(rows, 2), [[3, 4, 5], [0, 1, 2], [6, 7, 8]])
        self.assertEqual(tasks(rows, 100)[:4], [[4], [1], [5], [2]])
        self.assertEqual(len(tasks(rows, 1, unit=10 ** 10)), 9)  # long ones are left for executors that come later
        self.assertEqual(tasks([(1, 0)] * 4 + [(4, 0)], 1), [[0, 1, 2, 3], [4]])

    def test_the_driver_tells_the_work_of_a_stage(self):
        self.make_scenes()
        with mock.patch.object(signal, "signal"):
            driver, link = spark.start_driver(list(map(str, [
                TILEALG, "composite", "R", f"R={self.folder}/d*_red.tif", "--reduce", "max", "-q", "-o", self.out])))
        with driver, link, link.makefile("rb") as stream:
            stage = spark.Stage.parse(next(block for block in spark.read_blocks(stream)
                                           if spark.header_of(block).kind == spark.STAGE))
            driver.kill()
        self.assertAlmostEqual(stage.work * stage.partitions / (3 * 600 * 600 * 2), 2, delta=1)

    def test_the_names_of_shipped_files(self):
        self.assertEqual(spark.shipped_names({"spark.yarn.dist.files": "file:///a/b%20c.csv,hdfs://n/d#e"}),
                         ["b c.csv", "e"])
        self.assertEqual(spark.shipped_names({"spark.files": "file:/a/b"}), ["b"])

    def test_credentials_are_forwarded_whole(self):
        driver = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "TILEALG_HTTP_RETRIES": "1", "OTHER": "c"}
        node = {"AWS_ACCESS_KEY_ID": "x", "AWS_SESSION_TOKEN": "y", "PATH": "z"}
        self.assertEqual(spark.worker_environment(node, spark.forwarded({}, driver)),
                         {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "TILEALG_HTTP_RETRIES": "1",
                          "PATH": "z"})
        for conf, names in (({"spark.executorEnv.AWS_ACCESS_KEY_ID": "x"}, ["TILEALG_HTTP_RETRIES"]),
                            ({"spark.tilealg.environment": "OTH*, B"}, ["OTHER"]),
                            ({"spark.tilealg.environment": ""}, [])):
            self.assertEqual(list(spark.forwarded(conf, driver)), names)


class Examples(Case):
    def table(self, command, engine=("--kill=0", "--tasks=2")):
        text = self.assert_same(children(*engine), command, [1, 7])[2].decode()
        return [line.split("\t") for line in text.splitlines()]

    def test_word_count(self):
        draw = random.Random(1)
        text = "".join(f"w{int(draw.paretovariate(0.5))}é" + draw.choice([" ", "\t ", "\r\n"]) for _ in range(300000))
        (self.folder / "in").write_bytes(text.encode())
        got = self.table([EXAMPLES / "word_count", "in", "in", "out"], ["--range-bytes=100000"])
        self.assertEqual(sorted((word, int(count)) for word, count in got),
                         sorted(collections.Counter(text.split() * 2).items()))

    def test_page_rank(self):
        links = np.random.default_rng(1).integers(0, [25, 30], (200, 2))  # five pages have no links
        np.savetxt(self.folder / "in", links, "%d", header="from to")
        passing = np.zeros((30, 30))
        np.add.at(passing, (links[:, 1], links[:, 0]), 0.85 / np.bincount(links[:, 0])[links[:, 0]])
        ranks = np.full(30, 1 / 30)
        for _ in range(3):
            ranks = passing @ ranks
            ranks += (1 - ranks.sum()) / 30
        got = dict(self.table([EXAMPLES / "page_rank", "--partitions", 3, "in", "out", 3]))
        np.testing.assert_allclose([float(got[str(page)]) for page in range(30)], ranks, 1e-12)

    def test_anomaly(self):
        self.make_scenes()
        names = ["2024-06-01.tif", "a_2024-05-01.tif", "b_2024-05-01.tif"]
        for date, name in enumerate(names):
            (self.folder / f"d0{date}_nir.tif").rename(self.folder / name)
        cells = np.ma.masked_equal([gdal.Open(str(self.folder / name)).ReadAsArray() for name in names], 0)
        scale = (lambda dataset: dataset.GetRasterBand(1).GetScale() or 1)(gdal.Open(str(self.folder / names[0])))
        got = self.table([EXAMPLES / "anomaly", *names, "out"])
        self.assertEqual(len(got), 8)
        for col, row, date, anomaly in got:
            tile = cells[:, int(row) * 512:, int(col) * 512:][:, :512, :512]
            day = tile[:1] if date == "2024-06-01" else tile[1:]
            np.testing.assert_allclose(float(anomaly), scale * (day.mean() - tile.mean()), 1e-7)


class Failures(Case):
    def test_a_workers_message_is_relayed(self):
        for name, words in (("fail", 'error: partition 5 is "bad" é'), ("crash", "was killed (Killed) before"),
                            ("early", "this node lacks a file"), ("other-plan", "different plans"),
                            ("no-kind", "runs on the pool only"), ("objects", '"things" cannot leave the process')):
            self.assert_fails([*children(), JOB, name, "out"], words)
        self.assert_fails([*children("--manifest-limit=10"), JOB, "shuffle", "out"], "runs on the pool only")

    def test_damaged_blocks_are_refused(self):
        for place in "worker", "driver":
            for damage, words in ("body", "corrupt"), ("truncate", "corrupt"), ("plan", "different plans"):
                self.assert_fails([*children(f"--damage={damage}", f"--on-the-way-to={place}", "--kill=0"),
                                   JOB, "shuffle", "out"], words)
        self.assert_fails([*children("--damage=drop"), JOB, "shuffle", "out"], "missing")

    def test_a_signal_cancels_a_job_that_waits_for_its_engine(self):
        # A spark-submit that never gets ready, and has a child of its own.
        (self.folder / "spark-submit").write_text("#!/bin/sh\nsleep 600 &\n: > begun\nwait\n")
        (self.folder / "spark-submit").chmod(0o755)
        self.assert_cancels(["env", f"PATH={self.folder}:{os.environ['PATH']}", LAUNCHER, "--"])

    def test_the_launcher_names_what_is_wrong(self):
        launcher = [sys.executable, LAUNCHER]
        self.assertIn("after --", self.call(*launcher, "tilealg", status=2)[1])
        self.assertIn("client", self.call(*launcher, "--deploy-mode", "cluster", "--", JOB, status=2)[1])
        self.assertIn("spark-submit is not", self.call(*launcher, "--", JOB, status=1, PATH=str(self.folder))[1])
        (self.folder / "spark-submit").write_text("#!/bin/sh\necho 'no such master'\nexit 1\n")
        (self.folder / "spark-submit").chmod(0o755)
        (deep := self.folder / ("long" * 40)).mkdir()
        self.assert_fails([shutil.which("env"), f"PATH={self.folder}", f"TMPDIR={deep}", *launcher, "--", JOB,
                           "shuffle", "out"], "no such master")
        said = self.call(*launcher, "--conf", "spark.executorEnv.EARTHDATA_TOKEN=hush", "--", JOB, status=1,
                         PATH="")[1]
        self.assertTrue("export it instead" in said and "hush" not in said, said)
        self.assertIn("no work for Spark", self.call(*launcher, "--", TILEALG, "--version", PATH=str(self.folder))[1])
        self.assertIn("names no connection", self.call(JOB, "loop", "out", status=2, TILEALG_ENGINE="99")[1])


if __name__ == "__main__":
    unittest.main()
