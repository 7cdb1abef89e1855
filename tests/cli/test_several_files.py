"""What other programs make of our files, what goes when one is replaced, and jobs that write several."""
import os
import pathlib
import pty
import resource
import shutil
import signal
import subprocess
import time

from harness import Case, describe, gdal, main, np, read, write

WORLD = "10\n0\n0\n-10\n5\n5\n"


def folder() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in pathlib.Path().iterdir() if path.is_file()}


def missing_tiles(path: str) -> int:
    file = gdal.Open(path)
    bands = [file.GetRasterBand(index + 1) for index in range(file.RasterCount)]
    levels = bands + [band.GetOverview(index) for band in bands for index in range(band.GetOverviewCount())]
    return sum(not level.GetMetadataItem(f"BLOCK_SIZE_{col}_{row}", "TIFF") for level in levels
               for col in range(-(-level.XSize // 512)) for row in range(-(-level.YSize // 512)))


class EmptyTiles(Case):
    def setUp(self) -> None:
        super().setUp()
        self.cells = np.full((520, 1100), np.nan)
        self.cells[:9, :9] = 7
        write("a.tif", self.cells, nodata=np.nan)

    def test_they_are_written_unless_sparse(self) -> None:
        for options in "", "--cog", "--type int16 --compress zstd", "--type uint8 --compress none --cog":
            for sparse in "", "--sparse":
                self.same(self.compute(f"calc A A=a.tif {options} {sparse}"), self.cells)
                self.assertEqual(missing_tiles("out.tif") > 0, bool(sparse))
                self.has(describe("out.tif")["metadata"][""]["TILEALG_COMMAND"], *options.split(), sparse)

    def test_bands_stored_apart_and_a_file_of_nothing(self) -> None:
        cells = self.compute("calc [A,A,A/0,A,A] A=a.tif --type uint8 --cog")
        self.assertEqual((missing_tiles("out.tif"), np.isfinite(cells).sum()), (0, 4 * 81))
        self.assertFalse(np.isfinite(self.compute("calc A/0 A=a.tif")).any())
        self.assertEqual(missing_tiles("out.tif"), 0)

    def test_pillow_opens_them(self) -> None:
        try:
            from PIL import Image
        except ImportError:
            self.skipTest("it needs python3-pil")
        for options in "", "--cog", "--compress lzw":
            self.call(f"calc A A=a.tif {options} -o out.tif --overwrite")
            np.testing.assert_array_equal(np.array(Image.open("out.tif")), self.cells)


class Sidecars(Case):
    def left(self, names: str, placed: bool = True) -> str:
        """Those of the named files that outlive the replacing of map.tif."""
        write("a.tif", [1])
        if placed:
            write("map.tif", [2])
        else:
            gdal.GetDriverByName("GTiff").Create("map.tif", 1, 1).FlushCache()
        for name in names.split():
            pathlib.Path(name).write_text(WORLD)
        self.assertEqual(self.call("calc A A=a.tif -o map.tif --overwrite -q").stderr, "")
        kept = [name for name in names.split() if os.path.exists(name)]
        for name in kept:
            os.remove(name)
        return " ".join(kept)

    def test_those_of_other_files_stay(self) -> None:
        for names in "map.png map.wld", "map.png map.pgw", "map.shp map.prj", "map.tiff map.tfw", "map.JPG map.WLD":
            for placed in True, False:
                self.assertEqual(self.left(names, placed), names)
        self.assertEqual(self.left("map.wld map.prj"), "map.wld map.prj")

    def test_its_own_go(self) -> None:
        self.assertEqual(self.left("map.png map.tfw map.tif.aux.xml map.tif.ovr map.png.aux.xml"),
                         "map.png map.png.aux.xml")
        self.assertEqual(self.left("map.wld map.prj map.txt", placed=False), "map.txt")

    def test_one_that_would_misplace_the_new_file(self) -> None:
        gdal.GetDriverByName("GTiff").Create("a.tif", 1, 1).FlushCache()
        pathlib.Path("map.wld").write_text(WORLD)
        self.has(self.call("calc A A=a.tif -o map.tif -q").stderr, "warning: map.tif has no position", "map.wld")


class AllOrNone(Case):
    PER = "composite A 'A=s_*.tif' --reduce mean --per month -o p.tif"

    def scenes(self, months: int) -> list[str]:
        names = [f"s_{2019 + month // 12}-{month % 12 + 1:02}-05.tif" for month in range(months)]
        for value, name in enumerate(names):
            write(name, np.full((60, 60), value))
        return names

    def test_a_damaged_scene(self) -> None:
        for months in 3, 20:
            last = self.scenes(months)[-1]
            os.truncate(last, 5000)
            for name in "p_2019-01.tif", "p_2019-01.tif.aux.xml":
                pathlib.Path(name).write_text("old")
            before = folder()
            said = self.call(f"{self.PER} --overwrite", 1).stderr
            self.assertEqual((last in said, "wrote" in said, folder()), (True, False, before))

    def test_more_files_than_descriptors(self) -> None:
        self.scenes(60)
        self.call(self.PER, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48)))
        self.assertEqual(len(folder()), 120)
        self.same(read("p_2023-12.tif"), np.full((60, 60), 59))

    def test_a_map_and_its_residuals(self) -> None:
        rows = np.random.default_rng(1).integers(0, 20, (900, 3)) + np.arange(900)[:, None] / 900
        np.savetxt("s.csv", rows, delimiter=",", header="x,y,v", comments="")
        call = "interpolate s.csv --value v --method idw --resolution 5 --validate --residuals r.csv -o m.tif"
        said = self.call(call, 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30000, 30000))).stderr
        self.assertEqual(("r.csv" in said, list(folder())), (True, ["s.csv"]))
        self.call(call)
        self.assertEqual(sorted(folder()), ["m.tif", "r.csv", "s.csv"])


class ChangedInputs(Case):
    def test_however_it_is_overwritten(self) -> None:
        def keeping_its_time() -> None:
            was = os.stat("a.tif")
            shutil.copyfile("b.tif", "a.tif")
            os.utime("a.tif", ns=(was.st_atime_ns, was.st_mtime_ns))

        # The smaller input is read whole before the change.
        for side, change in ((600, lambda: shutil.copyfile("b.tif", "a.tif")), (600, keeping_its_time),
                             (600, lambda: os.rename("b.tif", "a.tif")), (6, keeping_its_time)):
            for value, name in enumerate(["a.tif", "b.tif"]):
                write(name, np.full((side, side), value), cell=6000 // side)
            time.sleep(0.02)  # past the file system's tick
            terminal, other_end = pty.openpty()
            call = "tilealg calc sin(A+col()) A=a.tif --resolution 1.5 --threads 1 -o out.tif"
            with subprocess.Popen(call.split(), stderr=other_end, env=os.environ | {"TERM": "xterm"}) as job:
                os.close(other_end)
                shown = b""
                while b"%" not in shown:
                    shown += os.read(terminal, 64)
                job.send_signal(signal.SIGSTOP)
                change()
                job.send_signal(signal.SIGCONT)
                while b"has changed" not in shown:
                    shown += os.read(terminal, 4096)
            os.close(terminal)
            self.assertEqual((job.returncode, os.path.exists("out.tif")), (1, False))


main()
