"""tilealg interpolate: tables, grids, messages and outputs. The estimators' own tests are in tests/interpolate."""
import csv
import pathlib
import shutil
import subprocess
import sys

from osgeo import osr

from harness import ND, ROOT, X, Y, Case, band_names, describe, main, np, read, write

CALL = "interpolate samples.csv --value ph"
COVARIATES = "dem=dem.tif use=use.tif --class use"


def save(path, header, rows, separator=",", encoding="utf-8"):
    lines = [header.split(","), *rows]
    pathlib.Path(path).write_text("".join(separator.join(map(str, line)) + "\n" for line in lines), encoding)


def table(text):
    return list(csv.DictReader(text.splitlines()))


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


class Interpolate(Case):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(1)
        self.dem, self.use = random.integers(100, 200, (30, 40)).astype(float), random.integers(1, 4, (30, 40))
        self.dem[0, 0] = ND
        write("dem.tif", self.dem, nodata=ND)
        write("use.tif", self.use, "uint8")
        self.rows, self.cols = np.divmod(random.choice(np.arange(1, 1200), 50, replace=False), 40)
        self.x, self.y = X + 10 * self.cols + 2, Y - 10 * self.rows - 3
        self.ph = np.round(self.dem[self.rows, self.cols] / 50 + self.cols / 10 + random.random(50), 2)
        self.samples = list(zip(self.x, self.y, self.ph))
        save("samples.csv", "x,y,ph", self.samples)

    def idw(self, x, y, values=None):
        weights = 1 / ((np.array(x)[..., None] - self.x) ** 2 + (np.array(y)[..., None] - self.y) ** 2)
        return weights @ (self.ph if values is None else values) / weights.sum(axis=-1)

    def idw_map(self, values=None):
        return self.idw(*np.meshgrid(X + 5 + 10 * np.arange(40), Y - 5 - 10 * np.arange(30)), values)

    def laswr(self, more=""):
        return self.compute(f"{CALL} --method laswr {COVARIATES} {more}")

    def test_grids(self):
        self.same(self.compute(f"{CALL} --method idw --like dem.tif"), self.idw_map())
        self.same(self.compute(f"{CALL} --method idw dem=dem.tif"), self.idw_map() + 0 * self.dem)
        self.same(self.compute(f"{CALL} --method idw --resolution 10 --bounds {X},{Y - 100},{X + 50},{Y}"),
                  self.idw_map()[:10, :5])
        self.compute(f"{CALL} --method idw --resolution 100 --crs 32631")
        info = describe("out.tif")
        self.assertEqual((info["size"], info["geoTransform"]), ([4, 3], [X, 100, 0, Y, 0, -100]))
        self.has(info["coordinateSystem"]["wkt"], "UTM zone 31N")
        self.same(self.laswr(f"--bounds {X},{Y - 100},{X + 50},{Y}"), self.laswr()[:, :10, :5], 0)
        self.refused(f"{CALL} --method idw -o new.tif", 2, "--resolution")

    def test_classes_are_not_blended(self):
        save("samples.csv", "x,y,ph", zip(self.x, self.y, self.use[self.rows, self.cols]))
        cells = self.compute(f"{CALL} --method laswr use=use.tif --class use --k 3 --resolution 5 --resample cubic")
        self.same(cells, self.use.repeat(2, 0).repeat(2, 1))

    def test_log_and_variance(self):
        self.same(self.compute(f"{CALL} --method idw --like dem.tif --log"), np.exp(self.idw_map(np.log(self.ph))))
        fitted = self.compute(f"{CALL} --method kriging --like dem.tif --variance")
        self.assertEqual(band_names("out.tif"), ["estimate", "variance"])
        shown = self.said[self.said.index("--variogram"):].splitlines()[0]
        self.same(self.compute(f"{CALL} --method kriging --like dem.tif --variance {shown}"), fitted, 1e-5)
        save("samples.csv", "x,y,ph", [*self.samples, (X + 1, Y - 50, 0)])
        self.refused(f"{CALL} --method idw --like dem.tif --log -o new.tif", 1, "row 52", "logarithm")

    def test_a_column_replaces_the_raster_at_the_samples(self):
        wanted, dem = self.laswr(), self.dem[self.rows, self.cols]
        self.has(self.said, "chosen by leave-one-out")
        save("samples.csv", "x,y,ph,DEM", zip(self.x, self.y, self.ph, dem))
        self.same(self.laswr(), wanted, 0)
        self.has(self.said, "dem comes from its column")
        save("samples.csv", "x,y,ph,DEM", zip(self.x, self.y, self.ph, dem[::-1]))
        self.assertGreater(np.nanmax(abs(self.laswr() - wanted)), 0.5)

    def test_tables_as_spreadsheets_save_them(self):
        wanted = self.laswr()
        rows = [(x, y, str(ph).replace(".", ",")) for x, y, ph in self.samples]
        save("samples.csv", "Survey of 2024", [(), ("Easting", "NORTHING", "pH"), *rows[:9], ("", "", ""), *rows[9:],
                                               (X + 50, Y - 50, "NA")], ";", "utf-8-sig")
        self.same(self.laswr(), wanted, 0)
        for text in "<0.5", "-9999":
            save("samples.csv", "x,y,ph", [*self.samples[:5], (X + 1, Y - 50, text)])
            self.refused(f"{CALL} --validate", 1, "row 7", text)

    def test_dropped_samples_are_named(self):
        wanted = self.laswr()
        extra = [(X + 50, Y - 50, ""), (X - 5, Y, 7), (X, Y + 900, 7), (X + 5, Y - 5, 7), ("", Y, 7)]
        save("samples.csv", "id,x,y,ph", [(f"S{i}", *row) for i, row in enumerate(extra + self.samples)])
        self.same(self.laswr(), wanted, 0)
        self.has(self.said, "1 sample with no ph: row 2 (S0)", "2 samples outside dem: rows 3 (S1), 4 (S2)",
                 "1 sample on NoData in dem: row 5 (S3)", "1 sample with no x: row 6 (S4)", "from 50 samples")

    def test_other_axes_and_crs(self):
        wanted = self.compute(f"{CALL} --method gwr {COVARIATES}")
        save("samples.csv", "y,x,ph", self.samples)
        self.refused(f"{CALL} --method gwr {COVARIATES} -o new.tif", 1, "outside", "add --x y --y x")
        self.refused(f"{CALL} --method idw --like dem.tif -o new.tif", 1, "outside", "add --x y --y x")
        self.same(self.compute(f"{CALL} --method gwr {COVARIATES} --x y --y x"), wanted, 0)
        utm, degrees = osr.SpatialReference(), osr.SpatialReference()
        utm.ImportFromEPSG(32631)
        degrees.ImportFromEPSG(4326)
        move = osr.CoordinateTransformation(utm, degrees).TransformPoint
        rows = [(*move(float(x), float(y))[:2], ph) for x, y, ph in self.samples]
        save("samples.csv", "Latitude,Longitude,ph", rows)
        self.same(self.compute(f"{CALL} --method idw --like dem.tif"), self.idw_map(), 1e-5)
        save("samples.csv", "y,x,ph", rows)
        self.refused(f"{CALL} --method gwr {COVARIATES} -o new.tif", 1, "--samples-crs EPSG:4326")
        # Neighbours at equal distances may change places, as the coordinates round differently.
        moved = self.compute(f"{CALL} --method gwr {COVARIATES} --samples-crs 4326")
        self.assertLess(np.nanmedian(abs(moved - wanted)), 1e-5)

    def test_degrees_of_longitude_are_shorter(self):
        save("samples.csv", "lon,lat,ph", [(12, 60, 1), (10, 61, 3), (10, 59, 3)])
        save("plots.csv", "lon,lat", [(10, 60)])
        estimates = column(table(self.call(f"{CALL} --method idw --at plots.csv").stdout), "estimate")
        self.assertAlmostEqual(estimates[0], 7 / 3)

    def test_points_in_another_crs_than_the_samples(self):
        save("plots.csv", "lon,lat", [(3, 0)])
        save("samples.csv", "x,y,ph", [(X - 100, 0, 1), (X + 200, 0, 6)])
        at = f"{CALL} --method idw --at plots.csv"
        self.assertAlmostEqual(column(table(self.call(f"{at} --samples-crs 32631").stdout), "estimate")[0], 2)
        self.refused(at, 1, "add --samples-crs")
        for place, warns in ((X, 50), False), ((50, X), True):
            save("plots.csv", "x,y", [place])
            self.assertEqual("far from the samples" in self.call(at).stderr, warns)

    def test_a_grid_in_other_units_than_the_samples(self):
        save("samples.csv", "lon,lat,ph", [(3, 50, 1), (3.01, 50.01, 3)])
        self.refused(f"{CALL} --method idw --resolution 25 -o new.tif", 2, "degrees", "--crs")
        self.assertEqual(self.compute(f"{CALL} --method idw --resolution 25 --crs 32631").shape[1] // 2, 22)

    def test_a_row_of_means_is_no_sample(self):
        save("samples.csv", "id,x,y,ph", [*((i, *row) for i, row in enumerate(self.samples)),
                                          ("Average", *np.mean(self.samples, 0))])
        self.refused(f"{CALL} --validate", 1, "row 52", "summary")

    def test_the_comparison_goes_on_without_a_variogram(self):
        save("samples.csv", "x,y,ph", [(0, 0, 4), (10, 0, 6), (0, 10, 8)])
        done = self.call(f"{CALL} --validate")
        rows = [line.split() for line in done.stdout.splitlines()[1:]]
        self.assertEqual([row[0] for row in rows], ["mean", "idw"])
        self.assertEqual(rows[0][3], "2")  # the errors are 3, 0 and 3
        self.has(done.stderr, "kriging is left out")
        self.refused(f"{CALL} --validate --method kriging", 1, "too few samples")

    def test_estimates_at_points(self):
        save("plots.csv", "name,x,y", [('"=a, b"', X + 35, Y - 25), ("far", X - 500, Y)])
        done = self.call(f"{CALL} --method laswr {COVARIATES} --at plots.csv")
        rows = table(done.stdout)
        self.same(column(rows, "estimate")[None, None], [self.laswr()[0, 2, 3], ND])
        self.has(done.stderr, "no estimate for 1 point outside dem: row 3 (far)")
        self.assertEqual([row["id"] for row in rows], ["'=a, b", "far"])
        self.call(f"{CALL} --method kriging --variance --at samples.csv -o at.csv")
        rows = table(pathlib.Path("at.csv").read_text())
        self.same(np.array([[column(rows, "estimate"), column(rows, "variance")]]), [self.ph, 0 * self.ph])

    def test_validation_and_residuals(self):
        lines = self.call(f"{CALL} {COVARIATES} --residuals misses.csv").stdout.splitlines()
        scores = {line.split()[0]: line.split()[2:] for line in lines[1:]}
        self.assertEqual(list(scores), ["mean", "idw", "kriging", "gwr", "laswr", "laswr+xy", "ked"])
        rows = table(pathlib.Path("misses.csv").read_text())
        np.testing.assert_allclose(column(rows, "mean_estimate"), (self.ph.sum() - self.ph) / 49)
        for method, printed in scores.items():
            misses = column(rows, f"{method}_estimate") - self.ph
            np.testing.assert_allclose(column(rows, f"{method}_residual"), -misses)
            np.testing.assert_allclose(list(map(float, printed)),
                                       [np.mean(misses ** 2) ** 0.5, abs(misses).mean(), misses.mean()], 1e-3, 1e-9)
        self.refused(f"{CALL} --residuals misses.csv", 1, "--overwrite")
        self.refused(f"{CALL} --blocks 1e7", 1, "one block")

    def test_same_bytes_on_any_thread_count(self):
        files = set()
        for threads in 1, 3:
            self.compute(f"{CALL} --method gwr {COVARIATES} --resolution 0.7,10 --threads {threads}")
            files.add(pathlib.Path("out.tif").read_bytes())
        self.assertEqual((len(files), read("out.tif").shape), (1, (1, 30, 571)))

    def test_same_bytes_on_a_cluster(self):
        for method in "laswr", "kriging --variance", "idw":
            call = f"{CALL} --method {method} {COVARIATES} --resolution 0.7,10 --blocks 200"
            here = self.call(f"{call} -o here.tif --overwrite").stdout
            there = subprocess.run([sys.executable, ROOT / "tests/spark/child_engine.py", "--", shutil.which("tilealg"),
                                    *call.split(), "-o", "there.tif", "--overwrite"], capture_output=True, text=True)
            self.assertEqual((there.returncode, there.stdout), (0, here), there.stderr)
            self.assertEqual(pathlib.Path("there.tif").read_bytes(), pathlib.Path("here.tif").read_bytes())

    def test_covariates_that_tell_nothing(self):
        write("flat.tif", 0 * self.use + 0.1)
        self.same(self.laswr("flat=flat.tif"), self.laswr(), 0)
        self.refused(f"{CALL} --method laswr flat=flat.tif -o new.tif", 1, "tells nothing", "the same at all samples")

    def test_wrong_calls(self):
        write("two.tif", [self.use, self.use])
        for words, status, text in [
                ("interpolate samples.csv --method idw", 2, "--value"),
                ("interpolate samples.csv --value phh --validate", 1, "did you mean ph?"),
                (f"{CALL} {COVARIATES} -o new.tif", 2, "one --method"),
                (f"{CALL} --method laswr --like dem.tif -o new.tif", 2, "there are none"),
                (f"{CALL} --method laswr dem.tif -o new.tif", 2, "NAME=FILE"),
                (f"{CALL} --method laswr two=two.tif -o new.tif", 2, "two=two.tif:BAND"),
                (f"{CALL} --method laswr dem=dem.tif --class use -o new.tif", 2, "no such covariate"),
                (f"{CALL} --method idw --variance --like dem.tif -o new.tif", 2, "--method kriging"),
                (f"{CALL} --validate --variogram spherical:1,-2,3", 2, "partial sill"),
                (f"{CALL} --residuals ./samples.csv --overwrite", 2, "another name"),
                (f"{CALL} --validate ph=dem.tif", 2, "cannot be a covariate")]:
            self.refused(words, status, text)


main()
