"""Tables of --at that take many pieces, for interpolate and sample."""
import csv
import io
import os
import pathlib
import shutil
import subprocess
import sys

from harness import ND, ROOT, X, Y, Case, main, np, write

COUNT = 4000
FILLING = "-" * 160  # of an id, so that the rows take three pieces
CALL = "interpolate samples.csv --value v --method ked dem=dem.tif --variogram spherical:0,1,1 --at"


class LongTables(Case):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(5)
        dem = random.integers(100, 200, (600, 700)).astype(float)
        dem[300] = ND
        write("dem.tif", dem, nodata=ND, options=["TILED=YES"])
        # The value is twice the height, so that is every estimate.
        pathlib.Path("samples.csv").write_text(
            "x,y,v\n" + "".join(f"{X + 700 * i + 5},{Y - 900 * i - 5},{2 * dem[90 * i, 70 * i]}\n" for i in range(7)))
        cols, rows = random.integers(0, 710, COUNT), random.integers(0, 600, COUNT)
        self.x, self.y = X + 10 * cols + 2.125, Y - 10 * rows - 3.5
        self.heights = np.where(cols < 700, dem[rows, cols % 700], ND)
        self.outside = np.flatnonzero(cols >= 700)
        self.ids = [f"plot{FILLING} {i}" for i in range(COUNT)]

    def text(self, delimiter=",", mark=".", **dialect):
        out = io.StringIO()
        places = ((name, f"{x}".replace(".", mark), f"{y}".replace(".", mark))
                  for name, x, y in zip(self.ids, self.x, self.y))
        csv.writer(out, delimiter=delimiter, **dialect).writerows([("id", "x", "y"), *places])
        return out.getvalue()

    def check(self, output, column, wanted):
        rows = list(csv.DictReader(io.StringIO(output)))
        self.assertTrue([row["id"] for row in rows] == self.ids)
        np.testing.assert_allclose([float(row[column] or "nan") for row in rows], wanted, 1e-9)
        return rows

    def check_estimates(self, first_row=2, table="t.csv", **popen):
        done = self.call(f"{CALL} {table}", **popen)
        rows = self.check(done.stdout, "estimate", 2 * self.heights)
        np.testing.assert_array_equal([[float(row[name]) for row in rows] for name in ("row", "x", "y")],
                                      [np.arange(COUNT) + first_row, self.x, self.y])
        self.has(done.stderr, f"{len(self.outside)} points outside dem: rows {self.outside[0] + first_row} ",
                 f", {self.outside[29] + first_row} (")

    def test_as_spreadsheets_save_them(self):
        self.ids = [f"Süd{FILLING} {i}" for i in range(COUNT)]
        for text, encoding, first_row in [(self.text(lineterminator="\r").rstrip(), "utf-8", 2),
                                          ("Plots\r\n\r\n" + self.text(";", ","), "cp1252", 4),
                                          (self.text("\t") + "\t\t\r\n" * 70000, "utf-16", 2),
                                          (self.text(quoting=csv.QUOTE_ALL), "utf-8-sig", 2)]:
            pathlib.Path("t.csv").write_bytes(text.encode(encoding))
            self.check_estimates(first_row)

    def test_quoted_cells_that_look_like_rows(self):
        self.ids = [f'a\n{i},1,2\n"b"\nc{FILLING}' for i in range(COUNT)]
        pathlib.Path("t.csv").write_text(self.text())
        self.check_estimates()
        self.check(self.call("sample dem.tif --at t.csv").stdout, "value", self.heights)

    def test_numbers_are_written_with_their_fewest_digits(self):
        random = np.random.default_rng(6)
        numbers = [f"{digits}e{power}" for size in range(1, 16) for power in range(-9, 1)
                   for digits in random.integers(-10 ** size, 10 ** size, 8)]
        pathlib.Path("t.csv").write_text("x,y\n" + "".join(f"{number},0\n" for number in numbers))
        output = self.call("interpolate samples.csv --value v --method mean --at t.csv").stdout
        self.assertEqual([row["x"] for row in csv.DictReader(io.StringIO(output))],
                         [f"{float(number):.15g}" for number in numbers])

    def test_a_pipe(self):
        self.check_estimates(table="/dev/stdin", input=self.text())

    def test_a_late_fault_names_its_row_and_leaves_no_file(self):
        for last, words in [("a,east,1", "is not a number"), ('"a,1,2', "never closed"), ("a,1,2,3", "4 cells"),
                            ('a,"500001,5",1', "another decimal mark")]:
            pathlib.Path("t.csv").write_text(self.text() + last)
            self.refused(f"{CALL} t.csv -o out.csv", 1, f"row {COUNT + 2}", words)
        self.refused("sample dem.tif --at t.csv", 1, f"row {COUNT + 2}")
        self.x, self.y = self.y, self.x
        pathlib.Path("t.csv").write_text(self.text())
        self.refused(f"{CALL} t.csv -o out.csv", 1, "outside", "add --x y --y x")

    def test_same_bytes_on_any_engine(self):
        pathlib.Path("t.csv").write_text(self.text())
        cluster = [sys.executable, ROOT / "tests/spark/child_engine.py", "--", shutil.which("tilealg")]
        for words in f"{CALL} t.csv --variance", "sample dem.tif --at t.csv":
            here = self.call(f"{words} --threads 1 --memory 8M")
            self.assertTrue(self.call(f"{words} --threads 3").stdout == here.stdout)
            there = subprocess.run([*cluster, *words.split()], capture_output=True, text=True)
            self.assertEqual((there.returncode, there.stdout == here.stdout), (0, True), there.stderr)
            self.has(there.stderr, f"{len(self.outside)} points outside")

    def test_sample_counts_its_points_against_the_limit_as_it_reads(self):
        row = f"{X + 5},{Y - 5}\n"
        pathlib.Path("t.csv").write_text("x,y\n" + row * 115000 + ",\n" * 80000)
        self.assertEqual(self.call("sample dem.tif --at t.csv --memory 10M --threads 1").stdout.count("\n"), 115001)
        # It does not get as far as the last row.
        pathlib.Path("t.csv").write_text("x,y\n" + row * 200000 + "east,north\n")
        self.refused("sample dem.tif --at t.csv --memory 10M", 1, "its points need up to", "memory limit")

    def test_memory_is_flat(self):
        peaks = []
        row = f"{'note ' * 200},{X + 5},{Y - 5}\n"
        for count in 8000, 44000:
            with open("t.csv", "w") as file:
                file.writelines(["note,x,y\n", *[row] * count])
            child = subprocess.Popen(["tilealg", *CALL.split(), "t.csv", "--threads", "2", "-q"],
                                     stdout=subprocess.PIPE, env=os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"})
            with child.stdout as output:
                for _ in range(count - 6000):
                    output.readline()
                # It waits for the pipe. Its own peak is in /proc; rusage would have this process's too.
                status = pathlib.Path(f"/proc/{child.pid}/status").read_text()
                peaks.append(int(status.split("VmHWM:")[1].split()[0]))
                output.read()
            self.assertEqual(child.wait(), 0)
        self.assertLess(peaks[1] - peaks[0], 18000)  # kB; half of what the table grew by


main()
