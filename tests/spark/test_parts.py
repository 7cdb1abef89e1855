"""Parts that tasks write themselves, and parts in a bucket, are those of the pool in a folder.

    test_parts.py BUILD_FOLDER
"""
import ast
import os
import re
import shutil
import unittest
from unittest import mock

import numpy as np
from osgeo import gdal

from test_protocol import BUILD, COMPOSITE, TILEALG, Case, children
from mock_server import MockServer, offline_environment
import bucket

gdal.UseExceptions()


class Parts(Case):
    def take_folder(self):
        found = {str(path.relative_to(self.folder)): path.read_bytes()
                 for path in [self.folder / "out.vrt", *self.out.iterdir()]}
        shutil.rmtree(self.out)
        (self.folder / "out.vrt").unlink()
        return found


class Tasks(Parts):
    def test_tasks_that_run_twice_give_the_pools_bytes_and_counts(self):
        self.make_scenes()
        for job in COMPOSITE, [TILEALG, "calc", "focal_mean(R, 2) - global_mean(R)", "R=d00_red.tif"]:
            outcomes = []
            for engine in [], children("--slots=2"):
                said = self.call(*engine, *job, "--parts", 256, "-o", "out.vrt")[1]
                outcomes.append((re.findall(r"cells: .*|\d+ written.*", said), self.take_folder()))
            self.assertEqual(len(outcomes[0][0]), 2)
            self.assertEqual(outcomes[0][0], outcomes[1][0])
            self.assertTrue(outcomes[0][1] == outcomes[1][1], job)

    def test_the_drivers_traffic_follows_the_parts_and_not_their_cells(self):
        self.make_scenes()
        told = []
        for resolution, side in (20, 128), (5, 512):
            said = self.call(*children("--kill=0", "--tell"), *COMPOSITE, "--resolution", resolution, "--parts", side,
                             "-o", "out.vrt")[1]
            told.append([int(re.search(pattern, said)[1]) for pattern in (r"gathered (\d+)", r"work (\d+)")])
            parts = len(self.take_folder()) - 1
        self.assertEqual(told[0][0], told[1][0])
        self.assertLess(told[0][0], 200 * parts)
        self.assertGreater(told[1][1], 512 * 512 * 4)

    def write_blocks(self, name):
        """Two by two blocks of 256 cells, with the edges of parts of that side through their middles."""
        file = gdal.GetDriverByName("GTiff").Create(str(self.folder / name), 512, 512, options=["TILED=YES"],
                                                    eType=gdal.GDT_UInt16)
        file.SetGeoTransform((128, 1, 0, -128, 0, -1))
        file.GetRasterBand(1).WriteArray(np.arange(512 * 512).reshape(512, 512) % 999)

    def test_a_part_weighs_each_of_its_blocks_once(self):
        for date in range(40):  # enough for a median to read a part in several pieces
            self.write_blocks(f"{date}.tif")
        said = self.call(*children("--kill=0", "--tell"), TILEALG, "composite", "A", "A=*.tif", "--reduce", "median",
                         "--parts", 256, "-o", "out.vrt")[1]
        each = np.array(ast.literal_eval(re.search("each (.*)", said)[1])) // (40 * 256 * 256 * 2)
        self.assertEqual(each.T.tolist(), [[1, 2, 1, 2, 4, 2, 1, 2, 1], [0, 1, 1, 0, 2, 2, 0, 1, 1]])

    def test_a_task_reads_the_blocks_between_its_parts_once(self):
        self.write_blocks("in.tif")
        with MockServer(self.folder) as server, mock.patch.dict(os.environ, offline_environment(self.folder), True):
            job = [TILEALG, "calc", "A", f"A={server.url}/in.tif", "--parts", 256, "-o", "out.vrt"]
            if "without network" in self.start(*job, "-n").communicate()[1]:
                self.skipTest("this build has no network")
            self.call(*children("--kill=0", "--tasks=1"), *job)
            self.assertLess(server.counts["bytes"], 2 * (self.folder / "in.tif").stat().st_size)  # apart, 4 times


class Bucket(Parts):
    def setUp(self):
        super().setUp()
        bucket.start(self, BUILD, self.folder)
        self.make_scenes()
        self.job = [*COMPOSITE, "--parts", 256, "-o"]
        if "without network" in self.start(TILEALG, "info", "s3://bucket/absent.tif").communicate()[1]:
            self.skipTest("this build has no network")

    def test_writing_resuming_and_replacing(self):
        name = "a b+c=é/out"
        job = [*self.job, f"s3://bucket/{name}.vrt"]
        self.call(*self.job, "out.vrt")
        cells = gdal.Open(str(self.folder / "out.vrt")).ReadAsArray()
        local = {f"a b+c=é/{key}": contents for key, contents in self.take_folder().items()}
        self.assertIn(f"{len(local) - 1} written, 0 kept", self.call(*job)[1])
        self.assertTrue(bucket.result(name) == local)
        np.testing.assert_array_equal(bucket.cells(f"{name}.vrt"), cells)
        self.call(TILEALG, "calc", "A", f"A={job[-1]}", "-o", "back.tif")
        np.testing.assert_array_equal(gdal.Open(str(self.folder / "back.tif")).ReadAsArray(), cells)
        self.assertIn(" 0 written", self.call(*job)[1])

        bucket.delete(list(local)[:3])
        self.assertIn(" 2 written", self.call(*children(), *job)[1])
        self.assertTrue(bucket.result(name) == local)

        bucket.put(f"{name}/notes.txt", b"mine")
        other = [TILEALG, "calc", "R", "R=d00_red.tif", "--parts", 1024, "-o", job[-1]]
        self.assertIn("--overwrite", self.call(*other, status=1)[1])
        self.call(*other, "--overwrite")
        left = bucket.result(name)
        self.assertEqual(left.pop(f"{name}/notes.txt"), b"mine")
        self.assertEqual(len(left) - 1, left[f"{name}.vrt"].count(b"<SourceFilename"))

    def test_refusals_name_their_cause(self):
        for output, status, words, environment in (
                ("s3://bucket/out.vrt", 1, "access is denied", {"AWS_SECRET_ACCESS_KEY": "hush"}),
                ("s3://absent/out.vrt", 1, "NoSuchBucket", {}),
                ("s3://bucket/out.vrt", 1, "TMPDIR", {"TMPDIR": str(self.folder / "absent")}),
                ("s3://bucket.vrt", 2, "s3://BUCKET/NAME.vrt", {}),
                (f"http://me:hush@{os.environ['AWS_S3_ENDPOINT']}/out.vrt", 2, "s3://BUCKET/NAME.vrt", {})):
            said = self.call(*self.job, output, status=status, **environment)[1]
            self.assertIn(words, said)
            self.assertNotIn("hush", said)
        self.assertIn("--parts", self.call(*COMPOSITE, "-o", "s3://bucket/out.tif", status=2)[1])


if __name__ == "__main__":
    unittest.main()
