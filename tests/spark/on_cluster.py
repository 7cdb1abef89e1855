"""A composite from a STAC search, from a bucket to parts in that bucket, on a cluster that loses a worker midway.

    on_cluster.py BUILD_FOLDER

`tests/spark/run Cluster` starts it, in the namespaces that nodes.py needs.
"""
import os
import pathlib
import unittest

import numpy as np
from osgeo import gdal

import nodes
from test_protocol import BUILD, EXAMPLES, LAUNCHER, TILEALG, Case
import bucket
from mock_server import offline_environment
from mock_stac import MockStac, items_of_folder
from real_servers import MINIO_SECRET

gdal.UseExceptions()
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")


class Cluster(Case):
    def setUp(self):
        super().setUp()
        self.home, self.folder = self.folder, self.folder / "driver"
        self.folder.mkdir()
        nodes.make_network(self.home)
        without_keys = offline_environment(self.home)
        bucket.start(self, BUILD, self.home, nodes.HOSTS["head"])
        os.environ["SPARK_LOCAL_IP"] = nodes.HOSTS["head"]
        self.job = [TILEALG, "composite", "(nir - red) / (nir + red) + weight / 1000", "weight=s3://bucket/weight.img",
                    "--stac", self.publish_scenes(), "--reduce", "median"]
        shipped = [BUILD / name for name in ("bin", "src", "lib")]
        self.nodes = self.enterContext(nodes.cluster(self.home, shipped, without_keys))

    def publish_scenes(self):
        """The API is on the driver's loopback, where no worker can search. One input needs the plug-in."""
        self.call(EXAMPLES / "make_scene", ".", 2000, 4)
        items = items_of_folder(self.folder)
        gdal.Translate(str(self.folder / "weight.img"), str(self.folder / "d00_blue.tif"), format="HFA")
        for path in *self.folder.glob("*.tif"), self.folder / "weight.img":
            bucket.put(path.name, path.read_bytes())
            path.unlink()
        for asset in (asset for item in items for asset in item["assets"].values()):
            asset["href"] = "s3://bucket/" + asset["href"]
        return self.enterContext(MockStac(self.folder, items)).api

    def assert_no_secret(self, texts):
        self.assertTrue(any(texts))
        self.assertEqual([text[:at][-200:] for text in texts if (at := text.find(MINIO_SECRET.encode())) >= 0], [])

    def run_and_lose_a_worker(self, job):
        (self.home / "events").mkdir()
        settings = ["spark.tilealg.tasks=8", "spark.cores.max=2", "spark.scheduler.minRegisteredResourcesRatio=1",
                    "spark.scheduler.maxRegisteredResourcesWaitingTime=300s", "spark.ui.enabled=false",
                    "spark.eventLog.enabled=true", "spark.eventLog.compress=false",
                    f"spark.eventLog.dir={self.home}/events",
                    "spark.redaction.regex=fs.s3"]  # Spark hides only the copies of the keys that it makes itself
        log, stored, doomed = self.home / "driver.log", self.home / "store/bucket/out", self.nodes[1]
        with self.start("sh", "-c", 'exec "$@" 2>"$0"', log, LAUNCHER, "--master", nodes.MASTER, "--verbose",
                        *(word for setting in settings for word in ("--conf", setting)), "--", *job) as driver:
            try:
                nodes.wait_until(lambda: len(list(stored.glob("*.tif"))) >= 4 and doomed.is_computing(),
                                 "the job was midway", driver)
                commands = nodes.contents_of(pathlib.Path("/proc").glob("[0-9]*/cmdline"))
                doomed.lose()
                self.assertFalse((self.home / "store/bucket/out.vrt").exists())
                self.assertEqual(driver.wait(600), 0)
            except BaseException:
                driver.kill()
                print(log.read_text()[-8000:])
                raise
        self.assertRegex(log.read_text(), r"(?s)Lost executor.*Starting task \d+\.1 ")
        self.assert_no_secret(commands)
        self.assert_no_secret(nodes.contents_of([log, self.home / "cluster.log", *self.home.glob("events/**/*")]))
        self.assert_no_secret(nodes.contents_of(self.nodes[0].files()))

    def test_parts_in_a_bucket(self):
        in_parts = [*self.job, "--parts", 512, "-o", "s3://bucket/out.vrt"]
        self.call(*self.job, "-o", "whole.tif")
        self.call(*in_parts)
        on_pool = bucket.result("out")
        bucket.delete(on_pool)
        self.run_and_lose_a_worker(in_parts)
        np.testing.assert_array_equal(bucket.cells("out.vrt"), gdal.Open(str(self.folder / "whole.tif")).ReadAsArray())
        self.assertGreater(len(on_pool), 16)
        self.assertTrue(bucket.result("out") == on_pool, "the objects differ from the pool's")
        self.assertIn(" 0 written", self.call(*in_parts)[1])


if __name__ == "__main__":
    unittest.main()
