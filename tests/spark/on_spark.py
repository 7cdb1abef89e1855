"""The same on real Spark, in a local cluster on loopback. tests/spark/run starts it.

    on_spark.py BUILD_FOLDER [Short|Long]
"""
import os
import re
import unittest

from test_protocol import BUILD, COMMANDS, COMPOSITE, EXAMPLES, JOB, LAUNCHER, TILEALG, Case

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")  # these jobs are too short to repay the JIT
SPARK = [LAUNCHER, "--master", "local-cluster[2,1,1024]", "--conf", "spark.ui.enabled=false",
         "--conf", "spark.driver.host=127.0.0.1", "--conf", "spark.tilealg.tasks=2", "--"]
ONE_PROCESS = [*SPARK[:2], "local[2]", *SPARK[3:]]  # which starts sooner


class Short(Case):
    def test_a_shuffle_with_a_task_killed_midway(self):
        printed, _, _ = self.assert_same(SPARK, [JOB, "shuffle", "out"], more=["killed"])
        self.assertIn("from 24000 records", printed)
        self.assertTrue((self.folder / "killed").exists())


class Long(Case):
    def test_a_composite(self):
        self.make_scenes()
        self.assert_same(SPARK, [*COMPOSITE, "-o", "out"])

    def test_urls(self):
        self.assert_same_from_urls(SPARK)

    def test_the_other_subcommands(self):
        self.make_inputs()
        for command in COMMANDS:
            with self.subTest(command[1]):
                self.assert_same(ONE_PROCESS, command, [2])

    def test_an_output_that_sparks_driver_cannot_hold(self):
        self.make_scenes()
        bands = ", ".join(f"sin(R * {band})" for band in range(1, 14))
        self.assert_same(ONE_PROCESS, [TILEALG, "calc", f"[{bands}]", "R=d00_red.tif", "--resolution", 2,
                                       "--compress", "none", "-o", "out"], [2])

    def test_executors_that_come_late_and_a_long_temporary_folder(self):
        self.make_inputs()
        (deep := self.folder / ("a long name " * 12).strip()).mkdir()
        zonal = [TILEALG, "zonal", "R", "R=d*_red.tif", "--zones", "zones.geojson", "--resolution", 1, "--stats",
                 "count,mean"]
        table, said = self.call(*SPARK[:2], "local-cluster[1,16,1024]", *SPARK[3:7], "--conf", "spark.task.cpus=4",
                                "--verbose", "--", *zonal, TMPDIR=str(deep))
        self.assertEqual(table, self.call(*zonal)[0])
        self.assertIn("with 8 tasks", said)

    def test_random_pipelines(self):
        for seed in range(4):
            self.assert_same(ONE_PROCESS, [JOB, "--partitions", 5, "random", "out", seed], [2])

    def test_a_user_program_with_a_shipped_file(self):
        (self.folder / "links").write_text("a b\nb c\nc a\na c\n")
        (self.folder / "rank #1").symlink_to(EXAMPLES / "page_rank")
        self.assert_same([*SPARK[:-1], "--files", "links", "--conf", "spark.executorEnv.LD_DEBUG=libs",
                          "--conf", f"spark.executorEnv.LD_DEBUG_OUTPUT={self.folder}/loader", "--"],
                         ["./rank #1", "links", "out", 1])
        # Workers load the library that was shipped, as they must on a node without libtilealg.
        loaded = {path for log in self.folder.glob("loader.*")
                  for path in re.findall("calling init: (.*libtilealg.*)", log.read_text())}
        self.assertTrue(loaded and not any(path.startswith(f"{BUILD}/src/") for path in loaded), loaded)

    def test_a_task_that_always_fails(self):
        self.assert_fails([*SPARK, JOB, "fail", "out"], 'error: partition 5 is "bad" é')

    def test_cancelling_leaves_no_process(self):
        self.assert_cancels(SPARK)


if __name__ == "__main__":
    unittest.main()
