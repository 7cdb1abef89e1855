"""The steps of time axes, and dated bands, as scenes."""
import csv
import datetime
import io
import json
import pathlib
import random

from samples import Case, driver, gdal, main, np, read, write

SHAPE = 3, 4


def cube(path, times, seed=0, units="days since 2019-01-01", calendar=None, levels=None, name="rain", options=(),
         shape=SHAPE):
    """Writes a variable, south up as is usual. Returns its cells north up, with NaN for NoData."""
    kind = {"nc": "netCDF", "zarr": "Zarr", "h5": "netCDF"}[path.rpartition(".")[2]]
    file = driver(kind).CreateMultiDimensional(path)
    root, axes = file.GetRootGroup(), []
    for axis, values, unit in (("time", times, units), ("level", levels, "hPa"),
                               ("lat", 40.5 + np.arange(shape[0]), "degrees_north"),
                               ("lon", 10.5 + np.arange(shape[1]), "degrees_east")):
        if values is None:
            continue
        axes.append(root.CreateDimension(axis, None, None, len(values)))
        array = root.CreateMDArray(axis, axes[-1:], gdal.ExtendedDataType.Create(gdal.GDT_Float64))
        for key, text in ("units", unit), ("calendar", axis == "time" and calendar):
            if text:
                array.CreateAttribute(key, [], gdal.ExtendedDataType.CreateString()).WriteString(text)
        array.WriteArray(np.array(values, float))
        if kind == "Zarr":
            axes[-1].SetIndexingVariable(array)
    cells = np.random.default_rng(seed).integers(-1, 30, [axis.GetSize() for axis in axes]).astype("float32")
    array = root.CreateMDArray(name, axes, gdal.ExtendedDataType.Create(gdal.GDT_Float32), list(options))
    array.SetNoDataValueDouble(-1)
    array.WriteArray(cells)
    return np.where(cells < 0, np.nan, cells)[..., ::-1, :]


class Steps(Case):
    def rows(self, words):
        return list(csv.DictReader(io.StringIO(self.call(words).stdout)))

    def times(self, words):
        return [f"{row['date']} {row['time']}".strip() for row in self.rows(f"scenes {words}")]

    def test_monthly_sums_in_each_layout(self):
        for path, options in (("a.nc", []), ("b.nc", ["BLOCKSIZE=1,3,4", "COMPRESS=DEFLATE"]),
                              ("c.nc", ["BLOCKSIZE=40,2,2"]), ("d.zarr", ["BLOCKSIZE=7,2,4"]), ("e.h5", [])):
            with self.subTest(path):
                rain = cube(path, np.arange(70) + 0.5, options=options)
                said = self.call(f"composite A A={path}:rain --reduce sum --per month -o {path}.tif").stderr
                self.has(said, "70 scenes, from 2019-01-01 to 2019-03-11")
                self.assertNotIn("warning", said)
                for month, days in ("01", rain[:31]), ("02", rain[31:59]), ("03", rain[59:]):
                    self.same(read(f"{path}_2019-{month}.tif"), np.nansum(days, 0))

    def test_reading_ahead_and_in_parts_changes_no_cell(self):
        for path, options in ("flat.nc", []), ("deep.nc", ["BLOCKSIZE=150,40,64"]):
            rain = cube(path, range(200), options=options, shape=(100, 128))
            for limits in "--threads 1", "--threads 3", "--threads 3 --memory 24M":
                self.same(self.compute(f"composite A A={path} --reduce sum --from 2019-01-05 {limits}"),
                          np.nansum(rain[4:], 0))
            self.same(self.compute(f"composite A A={path} --reduce median --where 'day < 9'"),
                      np.nanmedian(rain[[(datetime.date(2019, 1, 1) + datetime.timedelta(day)).day < 9
                                         for day in range(200)]], 0))

    def test_inputs_pair_by_time_however_they_are_split(self):
        rain = np.concatenate([cube(f"rain_{year}.nc", range(4), year, f"days since {year}-01-01")
                               for year in (2019, 2020)])
        days = np.array([0, 1, 2, 3, 365, 366, 367, 368])
        heat = cube("heat.nc", days[::-1] * 24 + 12, 1, "hours since 2019-01-01", name="heat")[::-1]
        each = np.concatenate([cube(f"day{day}.nc", [day], day) for day in days])
        land = cube("land.nc", [-9000], 2)
        write("weight.tif", np.full(SHAPE, 2), cell=1, at=(10, 43), epsg=4326)
        wanted = np.nanmax(rain * heat + each * 2 + land, 0)
        inputs = ["R='rain_*.nc:rain'", "H=heat.nc", "D='day*.nc'", "L=land.nc", "W=weight.tif"]
        for order in inputs, inputs[::-1]:
            self.same(self.compute(f"composite 'R * H + D * W + L' {' '.join(order)} --reduce max"), wanted)
        self.call(f"scenes {' '.join(inputs)} -o table.csv")
        self.same(self.compute("composite 'R * H + D * W + L' --scenes table.csv --reduce max"), wanted)
        pathlib.Path("years.csv").write_text("R,k\nrain_2019.nc:rain,1\nrain_2020.nc:rain,3\n")
        self.same(self.compute("composite R*k --scenes years.csv --reduce sum --from 2019-01-03 --to 2020-01-02"),
                  np.nansum(rain[2:6] * np.array([1, 1, 3, 3])[:, None, None], 0))

    def test_dated_files_take_the_step_of_their_day(self):
        rain = cube("rain.nc", range(10))
        for day in 3, 8:
            write(f"k_2019-01-0{day}.tif", np.full(SHAPE, day), cell=1, at=(10, 43), epsg=4326)
        self.same(self.compute("composite R*K R=rain.nc K='k_*.tif' --reduce sum"),
                  np.nansum([3 * rain[2], 8 * rain[7]], 0))

    def test_a_missing_step_is_refused_unless_the_dates_leave_it_out(self):
        long, short = cube("long.nc", range(5)), cube("short.nc", range(1, 5), 1)
        for inputs in "A=long.nc B=short.nc", "B=short.nc A=long.nc", "B='short*.nc' A=long.nc":
            self.refused(f"composite A-B {inputs} --reduce min -o x.tif", 1, "B has no step of 2019-01-01")
            self.same(self.compute(f"composite A-B {inputs} --reduce min --from 2019-01-02"),
                      np.nanmin(long[1:] - short, 0))
        cube("hours.nc", np.arange(10) / 2)
        self.refused("composite A-B A=long.nc B=hours.nc --reduce min -o x.tif", 1, "2019-01-01 12:00:00")

    def test_overlapping_and_damaged_files(self):
        first = cube("r_2019.nc", range(200, 204))
        cube("r_2020.nc", range(203, 206))
        self.compute("composite A A='r_*.nc' --reduce sum")
        self.has(self.said, "warning", "counts twice")
        pathlib.Path("r_2020.nc").write_bytes(pathlib.Path("r_2020.nc").read_bytes()[:500])
        self.refused("composite A A='r_*.nc' --reduce sum --from 2020-06-01 -o x.tif", 1, "r_2020.nc")
        self.same(self.compute("composite A A='r_*.nc' --reduce sum --skip-unreadable"), np.nansum(first, 0))

    def test_steps_within_a_day_stay_apart(self):
        rain = cube("rain.nc", [0, 6, 24, 30.5], units="hours since 1961-01-01")
        self.call("scenes A=rain.nc -o table.csv")
        for source in "A=rain.nc", "--scenes table.csv":
            rows = self.rows(f"zonal A {source} --stats sum --from 1961-01-01")
            self.assertEqual([(row["date"], row["time"], float(row["sum"])) for row in rows],
                             list(zip(["1961-01-01"] * 2 + ["1961-01-02"] * 2,
                                      ["00:00:00", "06:00:00", "00:00:00", "06:30:00"], np.nansum(rain, (1, 2)))))
        cube("daily.nc", [0.5, 1.5])
        self.assertEqual(list(self.rows("zonal A A=daily.nc --stats sum")[0]), ["date", "band", "sum"])

    def test_a_further_axis_must_be_chosen(self):
        for path in "air.nc", "air.zarr":
            air = cube(path, range(3), levels=[850, 0.1], name="air")
            self.refused(f"composite A A={path} --reduce max -o x.tif", 2, f"{path}:air:level=850", "850, 0.1")
            self.refused(f"composite A A={path}:air:level=5 --reduce max -o x.tif", 2, "850, 0.1")
            self.same(self.compute(f"composite A-B A='*{path}:air:level=0.1' B={path}:level=850 --reduce max"),
                      np.nanmax(air[:, 1] - air[:, 0], 0))
            self.same(self.compute(f"calc A A={path}:air:level=850"), air[:, 0])
            self.has(self.call(f"info {path}").stdout, "time, 3 steps: 2019-01-01, 2019-01-02", "level, 2 steps")
            self.assertEqual(json.loads(self.call(f"info {path} --json").stdout)["axes"]["time"],
                             ["2019-01-01", "2019-01-02", "2019-01-03"])

    def test_grib_goes_by_valid_time(self):
        driver("GRIB")
        with open("run.f012", "wb") as whole:
            for hours, metres in (6, 2), (6, 80), (12, 2), (12, 80):
                write("one.tif", np.full(SHAPE, hours + metres), cell=1, at=(10, 43), epsg=4326)
                gdal.Translate("one.grb2", "one.tif", format="GRIB", creationOptions=[
                    "DISCIPLINE=0", "IDS=REF_TIME=2019-12-31T12:00:00Z", "PDS_PDTN=0",
                    f"PDS_TEMPLATE_ASSEMBLED_VALUES=2 2 2 0 96 0 0 1 {hours} 103 0 {metres} 255 0 0"])
                whole.write(pathlib.Path("one.grb2").read_bytes())
        self.refused("zonal A A=run.f012:UGRD", 2, "level is one of 2-HTGL, 80-HTGL")
        rows = self.rows("zonal A A=run.f012:UGRD:level=80-HTGL")
        self.assertEqual([(row["date"], row["mean"]) for row in rows], [("2019-12-31", "86"), ("2020-01-01", "92")])

    def test_spellings_and_calendars(self):
        for units, calendar, value, wanted in (
                ("seconds since 1992-10-8 15:15:42.5 -6:00", None, 0.5, "1992-10-08 21:15:43"),
                ("Hours Since 2000-01-01T00:00:00Z", "Gregorian", -1, "1999-12-31 23:00:00"),
                ("min since 20000101T0030+0530", "standard", 1, "1999-12-31 19:01:00"),
                ("d since 1970-01-01 00:00:00 UTC", None, 0.99999999, "1970-01-02 00:00:00"),
                ("days since 1900-01-01 00:00:00 0:00", None, 59, "1900-03-01 00:00:00"),
                ("nanoseconds since 1970-01-01", None, 1.5e18, "2017-07-14 02:40:00"),
                ("hours since 1-1-1 00:00:0.0", None, 17067072, "1948-01-01 00:00:00"),  # NCEP's reanalysis
                ("hours since 0001-01-01", "proleptic_gregorian", 17067072, "1948-01-03 00:00:00"),
                ("days since 1582-10-04", None, 1, "1582-10-15 00:00:00"),
                ("days since 1850-01-01", "noleap", 170 * 365 + 59, "2020-03-01 00:00:00"),
                ("months since 1960-01", None, 13.5, "1961-02-15 00:00:00")):
            cube("t.nc", [value], units=units, calendar=calendar)
            self.assertEqual(self.times("A=t.nc"), [wanted], units)
        for units, calendar, cause in (("days since 2000-01-01", "360_day", '"360_day"'),
                                       ("days since 1582-10-10", None, "no such day"),
                                       ("days since 2000-01-01 00:00 EST", None, "EST"), ("days", None, "no dates")):
            cube("t.nc", [0, 1], units=units, calendar=calendar)
            self.refused("composite A A=t.nc --reduce sum -o x.tif", 1, "t.nc", cause)
            self.call("info t.nc")

    def test_random_times_agree_with_datetime(self):
        chance = random.Random(1)
        epoch = datetime.datetime(1, 1, 1) + datetime.timedelta(seconds=chance.randrange(6 * 10**10))
        seconds = sorted(chance.sample(range(2 * 10**11), 300))
        cube("t.nc", seconds, units=f"seconds since {epoch.isoformat()}", calendar="proleptic_gregorian")
        self.assertEqual(self.times("A=t.nc"), [str(epoch + datetime.timedelta(seconds=s)) for s in seconds])

    def test_bands_as_scenes(self):
        cells = np.random.default_rng(0).integers(0, 99, (6, *SHAPE))
        write("stack.tif", cells, names=["NDVI_2019-02-01", "X1961.01.31", "20190301T061500", "2019-04", "y_2020",
                                         "2019-03-01 18:00"])
        self.assertEqual(self.times("A=stack.tif --bands-as-scenes"),
                         ["1961-01-31", "2019-02-01", "2019-03-01 06:15:00", "2019-03-01 18:00:00", "2019-04-01",
                          "2020-01-01"])
        self.assertEqual({row["band"] for row in self.rows("zonal A A=stack.tif --bands-as-scenes")}, {"A"})
        write("both.tif", cells, names=[f"2019010{day}_{band}" for day in (1, 2, 3) for band in ("B8", "B8A")])
        write("plain.tif", cells[0])
        self.refused("composite A A=both.tif --bands-as-scenes --reduce sum -o x.tif", 2, "both.tif:WORD")
        self.same(self.compute("composite A*B+C A=both.tif:B8 B=both.tif:B8A C=plain.tif --bands-as-scenes "
                               "--reduce sum"), (cells[::2] * cells[1::2] + cells[0]).sum(0))
        self.refused("composite A A=plain.tif --bands-as-scenes --reduce sum -o x.tif", 1, "none has a date")
        write("odd.tif", cells[:2], names=["2019-01-01", "mean"])
        self.refused("composite A A=odd.tif --bands-as-scenes --reduce sum -o x.tif", 1, '"mean", has no date')


main()
