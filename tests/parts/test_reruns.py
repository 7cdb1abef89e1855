"""A rerun keeps the parts that hold, and no others."""
import fcntl
import os
import pathlib
import shutil
import subprocess
import unittest

from parts_case import (HAS_NETWORK, HAS_PLUGIN, X, Y, Case, contents, describe, gdal, main, noise, polygon, stamps,
                        write)
from osgeo import osr

MOSAIC = "composite A A='s/*.tif' --reduce mean"
LEFT = 499840  # X, down to a multiple of a part's 640 m, as Y is


def scene(name, seed, col, row=0, size=40, **options):
    """Within one part, unless it is larger."""
    write(f"s/{name}.tif", noise(seed, size, size), "uint16", nodata=0,
          at=(LEFT + 640 * col + 100, Y - 640 * row - 100), **options)


def part(col, row=0):
    return f"x{LEFT // 640 + col}_y{Y // 640 - 1 - row}.tif"


class Reruns(Case):
    def setUp(self):
        super().setUp()
        scene("2020-03-01", 1, 0)
        scene("2020-04-01", 2, 2)

    def test_nothing_to_do_touches_nothing(self):
        self.assertEqual(self.parts(MOSAIC), (2, 0))
        before = stamps(), os.stat("out.vrt").st_ctime_ns
        self.assertEqual(self.parts(f"{MOSAIC} --threads 1"), (0, 2))
        self.assertEqual((stamps(), os.stat("out.vrt").st_ctime_ns), before)
        self.assertNotIn("warning", self.said)

    def test_scenes_come_change_and_go(self):
        self.parts(MOSAIC)
        scene("2020-01-01", 3, -2, -1)
        self.assertEqual(self.changed(MOSAIC), {part(-2, -1)})
        scene("2020-05-01", 4, 2, size=70)
        self.assertEqual(self.changed(MOSAIC), {part(2), part(3), part(2, 1), part(3, 1)})
        old = os.stat("s/2020-03-01.tif")
        scene("2020-03-01", 5, 0)
        os.utime("s/2020-03-01.tif", ns=(old.st_atime_ns, old.st_mtime_ns))
        self.assertEqual(os.stat("s/2020-03-01.tif").st_size, old.st_size)
        self.assertEqual(self.changed(MOSAIC), {part(0)})
        self.equals_one_file(MOSAIC)
        os.remove("s/2020-01-01.tif")
        os.remove("s/2020-05-01.tif")
        self.assertEqual(self.changed(MOSAIC), {part(2)})
        self.has(self.said, "4 stale removed")
        updated = contents()
        shutil.rmtree("out")
        self.parts(MOSAIC)
        self.assertEqual(contents(), updated)

    def test_a_margin_reaches_the_next_part(self):
        write("left.tif", noise(1, 20, 64), nodata=0, at=(LEFT, Y))
        write("right.tif", noise(2, 20, 200), nodata=0, at=(LEFT, Y))
        words = "calc 'coalesce(focal_max(A, 2), B)' A=left.tif B=right.tif --extent union"
        self.parts(words)
        write("left.tif", noise(3, 20, 64), nodata=0, at=(LEFT, Y))
        self.assertEqual(self.changed(words), {part(0), part(1)})
        self.equals_one_file(words)

    def test_scene_numbers_move_with_an_earlier_scene(self):
        for number, col in ("b", 0), ("c", 2):
            scene(f"n{number}", 1, col)
        words = "composite A A='s/n*.tif' --reduce date_of_max"
        self.parts(words)
        scene("na", 1, 1)
        self.assertEqual(self.parts(words), (3, 0))
        self.equals_one_file(words)

    def test_whole_raster_values(self):
        write("wide.tif", noise(1, 20, 150), at=(LEFT, Y))
        write("small.tif", [[1, 2, 9]], at=(LEFT, Y))
        words = "calc 'A + global_max(B)' A=wide.tif B=small.tif --extent union"
        self.assertEqual(self.parts(words), (3, 0))
        self.has(self.said, "is 9")
        self.assertEqual(self.parts(words), (0, 3))
        self.assertNotIn("is 9", self.said)  # since no pass was made
        write("small.tif", [[3, 2, 9]], at=(LEFT, Y))
        self.assertLessEqual(self.changed(words), {part(0)})
        write("small.tif", [[3, 2, 8]], at=(LEFT, Y))
        self.assertEqual(self.parts(words), (3, 0))
        self.equals_one_file(words)

    def test_all_that_a_call_only_names(self):
        write("a.tif", noise(1, 50, 100), "uint16")

        def text(path, template):
            return lambda number: pathlib.Path(path).write_text(template.replace("#", str(number)))

        def area(number):
            polygon("area.json", (0, 0), (900, 0), (900, 400), (100 * number, 200), (0, 400))

        samples = f"x,y,v\n{X},{Y},#\n{X + 900},{Y - 300},5\n{X + 9},{Y - 300},5\n"
        for words, change in (
                ("focal convolve a.tif --kernel k.txt", text("k.txt", "1 1 1\n1 # 1\n1 1 1\n")),
                ("calc A A=a.tif --clip area.json", area), ("calc 'A * P' A=a.tif P=area.json", area),
                ("composite 'A * k' --scenes t.csv --reduce max", text("t.csv", "A,k\na.tif,#\n")),
                ("composite A --scenes t.csv --reduce max", text("t.csv", "A,scale\na.tif,#\n")),
                ("composite A --scenes t.csv --reduce date_of_max", text("t.csv", "A,date\na.tif,2020-01-0#\n")),
                ("interpolate p.csv --value v --method idw --resolution 10 --crs 32631", text("p.csv", samples)),
                ("calc A A=a.tif", text("a.tif.aux.xml", "<PAMDataset><PAMRasterBand band='1'><NoDataValue>#"
                                                         "</NoDataValue></PAMRasterBand></PAMDataset>"))):
            with self.subTest(words):
                change(2)
                self.parts(f"{words} --overwrite", 1024)
                self.assertEqual(self.parts(words, 1024)[0], 0)
                change(3)
                self.assertEqual(self.parts(words, 1024)[1], 0)

    def follows(self, words, change):
        """That a rerun keeps all until the change, and then gives what one file has."""
        with self.subTest(words):
            change(0)
            self.parts(f"{words} --overwrite")
            self.assertEqual(self.parts(words)[0], 0)
            change(1)
            self.parts(words)
            self.equals_one_file(words)

    def test_a_grid_that_grows_over_the_same_source_cells(self):
        write("coarse.tif", noise(1, 9, 9), nodata=0, cell=100, at=(LEFT, Y))
        write("shifted.tif", noise(1, 9, 9), nodata=0, cell=100, at=(LEFT, Y), epsg=25831)
        write("fine.tif", noise(1, 50, 52), nodata=0, at=(LEFT, Y))
        for words in ("calc A A=coarse.tif", "calc A A=coarse.tif --resample bilinear", "terrain slope fine.tif",
                      "calc A A=shifted.tif", "focal mean fine.tif --radius 5 --fill-nodata"):
            self.follows(f"{words} --like like.tif",
                         lambda more: write("like.tif", noise(1, 50, 52 + more), at=(LEFT, Y)))

    def test_crss_that_share_a_name(self):
        def place(name):
            return lambda step: pathlib.Path(f"{name}.aux.xml").write_text(
                f"<PAMDataset><SRS>{wkt(10 + step / 5000)}</SRS></PAMDataset>")

        def wkt(longitude):
            crs = osr.SpatialReference()
            crs.ImportFromProj4(f"+proj=laea +lat_0=50 +lon_0={longitude} +ellps=GRS80")
            return crs.ExportToWkt()

        write("a.tif", noise(1, 3, 3), nodata=0, cell=100, at=(100, -100))
        write("like.tif", noise(1, 50, 50), at=(0, 0))
        place("like.tif")(5)
        for name in "a.tif", "like.tif":
            self.follows("calc A A=a.tif --like like.tif", place(name))

    def test_a_result_is_not_its_own_input(self):
        self.parts(MOSAIC)
        before = contents()
        gdal.BuildVRT("outer.vrt", ["out.vrt"]).FlushCache()
        for source in ("'./out/*.tif'", *(("./out.vrt", "outer.vrt") if HAS_PLUGIN else ())):
            self.refused(f"composite A A={source} --reduce max --parts 64 -o out.vrt --overwrite", 2, "another name")
        self.assertEqual(contents(), before)

    def test_overviews_of_an_earlier_result_get_a_warning(self):
        self.parts(MOSAIC)
        gdal.Open("out.vrt").BuildOverviews("NEAREST", [2])
        self.parts(MOSAIC)
        self.assertNotIn("warning", self.said)
        scene("2020-03-01", 5, 0)
        self.parts(MOSAIC)
        self.has(self.said, "warning: out.vrt.ovr")
        self.assertTrue(os.path.exists("out.vrt.ovr"))

    @unittest.skipUnless(HAS_PLUGIN, "it needs the plug-in")
    def test_files_beside_an_input(self):
        gdal.Translate("raw.bil", "s/2020-03-01.tif", format="ENVI").FlushCache()
        header = pathlib.Path("raw.hdr").read_text()

        def order_bytes(order):
            pathlib.Path("raw.hdr").write_text(header.replace("byte order = 0", f"byte order = {order}"))

        def mask(seed):
            pathlib.Path("masked.tif.msk").unlink(missing_ok=True)
            file = gdal.Open("masked.tif")
            file.CreateMaskBand(gdal.GMF_PER_DATASET)
            file.GetRasterBand(1).GetMaskBand().WriteArray(255 * (noise(seed, 40, 40) > 500))

        write("masked.tif", noise(1, 40, 40), "uint16")
        mask(0)
        for name in "raw.bil", "masked.tif":
            gdal.BuildVRT(f"{name}.vrt", [name]).FlushCache()
        for name, change in ("raw.bil", order_bytes), ("raw.bil.vrt", order_bytes), ("masked.tif.vrt", mask):
            self.follows(f"calc A A={name}", change)

    def test_a_reprojected_grid_stays_where_it_was(self):
        words = f"{MOSAIC} --crs 3035"
        count, _ = self.parts(words)
        self.equals_one_file(words)
        self.assertEqual(self.parts(words), (0, count))
        before = describe("out.vrt")["geoTransform"]
        scene("2020-01-01", 3, -9, -7, cell=9)
        self.parts(words)
        scene("2020-01-02", 3, 12, 9)
        self.parts(words)
        after = describe("out.vrt")["geoTransform"]
        self.assertEqual(after[1], before[1])
        self.assertAlmostEqual((after[0] - before[0]) / after[1], round((after[0] - before[0]) / after[1]), 5)
        old = set(stamps())
        scene("2020-01-03", 3, -20, 0)
        self.assertFalse(self.changed(words) & old)

    def test_another_job_needs_overwrite(self):
        self.parts(MOSAIC)
        before = contents()
        self.refused(f"{MOSAIC},max --parts 64 -o out.vrt", 1, "another job's", "--overwrite")
        os.remove("out.vrt")
        self.refused(f"{MOSAIC} --parts 128 -o out.vrt", 1, "another job's", "--overwrite")
        self.assertEqual(self.parts(MOSAIC), (0, 2))
        self.assertEqual(contents(), before)
        count, _ = self.parts(f"{MOSAIC} --overwrite", 128)
        self.assertEqual(len(stamps()), count)
        self.assertEqual(self.parts(f"{MOSAIC} --overwrite", 128), (0, count))

    def test_other_files_stay(self):
        pathlib.Path("out.vrt").write_text("mine")
        self.has(self.call(f"{MOSAIC} --parts 64 -o out.vrt", 1).stderr, "out.vrt", "--overwrite")
        self.parts(f"{MOSAIC} --overwrite")
        for name in "notes.txt", "copy.tif", "x1_y1.tif", part(1), f"{part(2)}.aux.xml":
            shutil.copy(f"out/{part(0)}", f"out/{name}")
        theirs = set(stamps()) - {part(0), part(2)}
        os.remove("s/2020-04-01.tif")
        self.parts(f"{MOSAIC},max --overwrite")
        self.assertEqual(set(stamps()), theirs | {part(0)})
        scene("2020-04-01", 1, 1)
        self.refused(f"{MOSAIC} --parts 64 -o out.vrt --overwrite", 1, part(1), "move it away")

    def test_damaged_parts_are_written_again(self):
        self.parts(MOSAIC)
        before = contents()
        os.truncate(f"out/{part(0)}", len(before[part(0)]) - 1)
        os.remove(f"out/{part(2)}")
        self.assertEqual(self.parts(MOSAIC), (2, 0))
        self.assertEqual(contents(), before)

    def test_finished_parts_outlive_a_failure(self):
        self.parts(MOSAIC)
        scene("2020-03-01", 7, 0)
        scene("2020-05-01", 3, 0, 3, options=["COMPRESS=DEFLATE"])
        whole = pathlib.Path("s/2020-05-01.tif").read_bytes()
        file = gdal.Open("s/2020-05-01.tif")
        start = int(file.GetRasterBand(1).GetMetadataItem("BLOCK_OFFSET_0_0", "TIFF"))
        pathlib.Path("s/2020-05-01.tif").write_bytes(whole[:start] + b"\xff" * 99 + whole[start + 99:])
        self.call(f"{MOSAIC} --parts 64 -o out.vrt", 1)
        self.assertFalse(os.path.exists("out.vrt"))
        pathlib.Path("s/2020-05-01.tif").write_bytes(whole)
        self.assertEqual(self.parts(MOSAIC), (1, 2))

    def test_two_runs(self):
        self.parts(MOSAIC)
        folder = os.open("out", os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_EX)
        self.refused(f"{MOSAIC} --parts 64 -o out.vrt", 1, "another run")
        os.close(folder)
        scene("2020-05-01", 4, 0, size=300)
        runs = [subprocess.Popen(["tilealg", "composite", "A", "A=s/*.tif", "--reduce", how, "--parts", "64", "-o",
                                  "out.vrt", "--overwrite"], stderr=subprocess.DEVNULL) for how in ("min", "max")]
        self.assertIn(sorted(run.wait() for run in runs), ([0, 0], [0, 1]))
        last = describe("out.vrt")["bands"][0]["description"]
        self.equals_one_file(f"composite A A='s/*.tif' --reduce {last}")

    @unittest.skipUnless(HAS_PLUGIN, "it needs the plug-in")
    def test_files_behind_an_input(self):
        gdal.BuildVRT("in.vrt", ["s/2020-03-01.tif"]).FlushCache()
        gdal.Translate("in.zarr", "s/2020-03-01.tif", format="Zarr").FlushCache()
        for name, behind in ("in.vrt", "s/2020-03-01.tif"), ("in.zarr", "in.zarr/in/0.0"):
            words = f"calc A A={name} --overwrite"
            self.parts(words)
            self.assertEqual(self.parts(words), (0, 1))
            pathlib.Path(behind).write_bytes(pathlib.Path(behind).read_bytes())
            self.assertEqual(self.parts(words), (1, 0))

    @unittest.skipUnless(HAS_NETWORK, "it needs the network")
    def test_urls(self):
        from mock_server import MockServer, offline_environment
        scene("2020-03-01", 1, 0, size=300)
        environment = offline_environment(pathlib.Path.cwd())
        with MockServer(pathlib.Path("s").resolve()) as server:
            words = f"calc A 'A={server.url}/2020-03-01.tif?sig=SECRET%d'"
            count, _ = self.parts(words % 1, 256, env=environment)
            self.assertFalse([name for name, data in contents().items() if b"SECRET" in data])
            server.reset()
            self.assertEqual(self.parts(words % 2, 256, env=environment), (0, count))
            self.assertLessEqual(server.counts["bytes"], 1 << 14)  # the header, and no cells
            scene("2020-03-01", 2, 0, size=300)
            self.assertEqual(self.parts(words % 2, 256, env=environment), (count, 0))


main()
