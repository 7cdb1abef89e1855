"""tilealg zonal, beside numpy."""
import csv
import io
import json
import pathlib
import re
import shutil
import subprocess

from harness import ND, X, Y, Case, main, np, read, real_data, write

STATISTICS = {"count": len, "sum": np.sum, "mean": np.mean, "stddev": np.std, "min": np.min, "max": np.max,
              "median": np.median, "p2.5": lambda values: np.percentile(values, 2.5)}


class Zonal(Case):
    def table(self, words):
        return list(csv.DictReader(io.StringIO(self.call(f"zonal {words}").stdout)))

    def cells(self, words):
        return [",".join(row.values()) for row in self.table(words)]

    def compare(self, path, zones_path):
        bands, zones = read(path), read(zones_path)[0]
        words = f"{path} --zones {zones_path} --stats {','.join(STATISTICS)},nodata"
        rows = self.table(f"{words} --threads 1")
        self.assertEqual(rows, self.table(f"{words} --threads 3"))
        self.assertEqual([int(row["zone"]) for row in rows], list(np.unique(zones[zones == zones]).repeat(len(bands))))
        for row in rows:
            values = bands[int(row["band"]) - 1 if row["band"].isdigit() else 0][zones == int(row["zone"])]
            self.assertEqual(int(row["nodata"]), np.isnan(values).sum())
            for name, function in STATISTICS.items():
                np.testing.assert_allclose(float(row[name]), function(values[values == values]), 1e-12, err_msg=name)

    def test_as_numpy(self):
        random = np.random.default_rng(1)
        cells = np.array([random.normal(1000, 3, (600, 1100)), random.integers(-20, 90, (600, 1100))])
        write("in.tif", np.where(random.random(cells.shape) < 0.1, ND, cells), "float64")
        zones = (np.indices((600, 1100))[1] // 300 * 10 ** 8 - 5) * random.choice([1, 1, 1, 2, 0], (600, 1100))
        write("zones.tif", zones, "int32", nodata=0)
        self.compare("in.tif", "zones.tif")

    def test_real_rasters(self):
        folder = real_data(self, "scenes/dem-zones-mt-hood")
        self.compare(f"{folder}/lf_elev_220_mt_hood_utm.tif", f"{folder}/lf_fbfm40_220_mt_hood_utm.tif")
        path = real_data(self, "scenes/landcover-zion/nlcd.tif")
        cells = read(path)
        self.assertEqual(self.cells(f"{path} --classes --stats count"),
                         [f"levels,{value:g},{n}"
                          for value, n in zip(*np.unique(cells[cells == cells], return_counts=True))])

    def test_default_columns_and_classes(self):
        write("in.tif", [1, 3, 3, 3, ND, ND, 8])
        write("zones.tif", [0, 0, 0, 0, 0, 5, 9], "uint8", nodata=9)
        self.assertEqual(self.call("zonal in.tif --zones zones.tif --input-nodata 0").stdout,
                         "zone,band,count,area,sum,mean,stddev,min,max\n"
                         f"0,1,4,400,10,2.5,{0.75 ** 0.5},1,3\n5,1,0,0,,,,,\n")
        self.assertEqual(self.call("zonal in.tif --zones zones.tif --classes --area-unit ha").stdout,
                         "zone,band,class,count,area_ha,fraction\n0,1,1,1,0.01,0.25\n0,1,3,3,0.03,0.75\n")
        self.call("zonal in.tif --zones zones.tif --stats median,fraction -o out.json")
        self.assertEqual(json.loads(pathlib.Path("out.json").read_text()),
                         [{"zone": 0, "band": "1", "median": 3, "fraction": 0.8},
                          {"zone": 5, "band": "1", "median": None, "fraction": 0}])

    def test_a_background_that_is_not_tagged(self):
        write("in.tif", [5, 0, 4])
        write("zones.tif", [0, 7, 7], "uint8")
        self.assertEqual(self.call("zonal in.tif --zones zones.tif --zones-nodata 0 --stats mean").stdout,
                         "zone,band,mean\n7,1,2\n")
        self.refused("zonal in.tif --zones zones.tif --zones-nodata 300", 2, "--zones-nodata")
        self.refused("zonal in.tif zones.tif", 2, "--zones FILE")
        self.refused("zonal A=in.tif", 2, "formula must come first")
        pathlib.Path("in.img").write_bytes(pathlib.Path("in.tif").read_bytes())
        self.refused("zonal A=in.img B=in.img", 2, "formula must come first")
        self.assertEqual(self.cells("band=A.tiff --set A.tiff=A A=in.img"), self.cells("band=A A=in.img"))

    def test_long_ids(self):
        write("in.tif", [1, 2, 3])
        for dtype, ids in ("int64", [-2 ** 62 - 1, -2 ** 62, 7]), ("uint64", [7, 2 ** 64 - 2, 2 ** 64 - 1]):
            write("zones.tif", ids, dtype)
            self.assertEqual(self.cells("in.tif --zones zones.tif --stats median"),
                             [f"{zone},1,{value + 1}" for value, zone in enumerate(ids)])
            rows = json.loads(self.call("zonal in.tif --zones zones.tif --json").stdout)
            self.assertEqual([row["zone"] for row in rows],
                             [zone if zone == 7 else str(zone) for zone in ids])

    def test_areas(self):
        write("globe.tif", np.indices((720, 1440))[0] // 360, "uint8", cell=0.25, at=(-180, 90), epsg=4326)
        for words in "--classes", "--zones globe.tif":
            rows = self.table(f"globe.tif {words} --area-unit km2")
            np.testing.assert_allclose([float(row["area_km2"]) for row in rows],
                                       [510065621.724 / 2] * 2, 1e-11)
        write("feet.tif", [1], cell=3937, at=(1e6, 2e5), epsg=2263)
        self.assertAlmostEqual(float(self.table("feet.tif")[0]["area"]), 1200 ** 2, 6)

    def test_text_stays_text(self):
        names = ["=1+1", "a,\"b\"", " @x", "-2", "two\nlines", "a;=b"]
        write("in.tif", np.ones((len(names), 1, 1)), names=names)
        text = self.call("zonal in.tif").stdout
        self.assertEqual([row["band"].replace("' ", "'") for row in csv.DictReader(io.StringIO(text))],
                         ["'=1+1", "a,\"b\"", "'@x", "'-2", "two\nlines", "a;=b"])
        self.has(text, "\"a;=b\"")

    def test_scenes(self):
        for day in range(1, 7):
            write(f"s_2020010{day}.tif", [day, day + 2, ND, 10 * day])
        write("s_20200101_east.tif", [7, 8, 9], at=(X + 20, Y))
        write("zones.tif", [1, 1, 2, 2, 2], "uint8")
        self.assertEqual(self.cells("'v = A * 2' A='s_*.tif' --zones zones.tif --stats count,median"),
                         [f"1,2020-01-0{day},v,2,{2 * day + 2}" for day in range(1, 7)] + ["2,2020-01-01,v,3,18"]
                         + [f"2,2020-01-0{day},v,1,{20 * day}" for day in range(2, 7)])
        write("one.tif", [1])
        write("two.tif", [2])
        self.assertEqual(self.cells("A A=one.tif A=two.tif --stats sum"), ["one.tif,A,1", "two.tif,A,2"])

    def test_tiles_with_more_zones_and_classes_than_a_task_takes_at_once(self):
        random = np.random.default_rng(3)
        zones, cells = random.integers(0, 20000, (130, 600)), random.integers(-9000, 9000, (130, 600))
        write("zones.tif", zones, "int32")
        write("in.tif", np.where(cells % 7 == 0, ND, cells), "float64")
        valid = cells % 7 != 0
        words = "in.tif --zones zones.tif --stats count,nodata,sum,min,max,mean,stddev,median"
        rows = self.table(f"{words} --threads 1")
        self.assertEqual(rows, self.table(f"{words} --threads 3"))
        self.assertEqual([int(row["zone"]) for row in rows], list(np.unique(zones)))
        for row in rows[::40]:
            inside = zones == int(row["zone"])
            self.assertEqual(int(row["nodata"]), (inside & ~valid).sum())
            for name in STATISTICS.keys() & row.keys() if (inside & valid).any() else ():
                np.testing.assert_allclose(float(row[name]), STATISTICS[name](cells[inside & valid]), 1e-12)
        self.assertEqual(self.cells("in.tif --classes --stats count"),
                         [f"1,{value},{n}" for value, n in zip(*np.unique(cells[valid], return_counts=True))])

    def peak_mb(self, words):
        """A child of this process would inherit its peak. A child of `time` does not."""
        done = subprocess.run(["time", "-f", "%M", "-o", "usage", "tilealg", "zonal", *words.split()],
                              capture_output=True, text=True)
        return done, int(pathlib.Path("usage").read_text().split()[-1]) * 1024 / 1e6

    def test_scattered_zones_keep_to_the_memory_limit(self):
        command = pathlib.Path(shutil.which("tilealg"))
        if not shutil.which("time") or re.search(b"__[at]san_init", command.read_bytes()):
            self.skipTest("it needs GNU time, and a build without sanitizers")
        zones = np.random.default_rng(4).permutation(2048 * 2048).reshape(2048, 2048) % 10 ** 6
        write("zones.tif", zones, "int32")
        tables = set()
        for threads in 2, 64:
            words = f"zones.tif --zones zones.tif --stats mean --threads {threads} --memory"
            done, peak = self.peak_mb(f"{words} 128M")
            self.has(done.stderr, "rows pass the memory limit of 128 MiB")
            self.assertLess(peak, 128 * 1.048576 + 15)
            done, peak = self.peak_mb(f"{words} 256M")
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertLess(peak, 256 * 1.048576 + 15)
            tables.add(done.stdout)
        self.assertTrue(tables == {"zone,band,mean\n" + "".join(f"{i},1,{i}\n" for i in range(10 ** 6))})

    def test_percentiles_keep_to_the_memory_limit(self):
        write("in.tif", np.random.default_rng(2).random((6000, 512)), "float64")
        write("zones.tif", np.indices((6000, 512))[0] // 100, "uint8")
        self.assertEqual(len(self.table("in.tif --zones zones.tif --stats median --memory 32M")), 60)
        self.refused("zonal in.tif --stats median --memory 32M", 1, "exact percentiles", "32")

    def test_refusals(self):
        write("in.tif", [1, 2.5])
        write("off.tif", [1, 2], at=(X + 3, Y))
        write("two.tif", np.ones((2, 1, 2)))
        for words, status, text in (("--zones in.tif", 1, "zones must be whole numbers"), ("--classes", 1, "2.5"),
                                    ("--zones off.tif", 1, "--resample"), ("--zones two.tif", 2, "FILE:BAND"),
                                    ("--stats modus", 2, "p0 to p100"), ("--classes --stats mean", 2, "no mean"),
                                    ("--mask 1", 2, "formula")):
            self.refused(f"zonal in.tif {words}", status, text)
        self.assertEqual(self.cells("in.tif --zones off.tif --resample bilinear --stats sum"), ["1,1,1", "2,1,2.5"])


main()
