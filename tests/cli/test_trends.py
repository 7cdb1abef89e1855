"""Time in formulas, trends, typical pixels, periods and anomalies, against scipy and plain loops."""
import collections
import datetime
import glob
import itertools
import math
import os
import pathlib
import sys
from unittest import mock

from harness import ND, SKIPPED, X, Y, Case, band_names, describe, main, np, read, real_data, write

try:
    from scipy import optimize, stats
except ImportError:
    print("This test needs python3-scipy.")
    sys.exit(SKIPPED)

EPOCH = datetime.date(1970, 1, 1)
TRENDS = "--reduce slope,intercept,r2,sen,pvalue --type float64"


def mann_kendall(values):
    n = len(values)
    score = sum(np.sign(b - a) for a, b in itertools.combinations(values, 2))
    ties = sum(t * (t - 1) * (2 * t + 5) for t in collections.Counter(values).values())
    variance = (n * (n - 1) * (2 * n + 5) - ties) / 18
    return 2 * stats.norm.sf((abs(score) - 1) / math.sqrt(variance)) if score else 1


def trends(days, values):
    years, values = np.array(days)[~np.isnan(values)] / 365.25, values[~np.isnan(values)]
    if len(values) < 2:
        return [ND] * 5
    line = stats.linregress(years, values)
    return [line.slope, line.intercept, line.rvalue ** 2 if np.ptp(values) else 0, stats.theilslopes(values, years)[0],
            mann_kendall(values) if len(values) > 2 else ND]


def distances(points, to):
    return np.linalg.norm(points - to, axis=1).sum()


def distances_and_pull(to, points):
    """Their sum, and its gradient."""
    lengths = np.sqrt(((to - points) ** 2).sum(1))
    return lengths.sum(), (1 / np.maximum(lengths, 1e-300)) @ (to - points)


def random_dates(random, count, span=1500):
    return [datetime.date(2018, 1, 1) + datetime.timedelta(int(day))
            for day in np.sort(random.choice(span, count, replace=False))]


def write_dates(dates, cells, dtype="float64", **options):
    for date, scene in zip(dates, cells):
        write(f"in/a_{date}.tif", scene, dtype, **options)
    return [(date - EPOCH).days for date in dates]


def with_gaps(random, cells):
    """From none in the first column to all in the last."""
    return np.where(random.random(cells.shape) < np.linspace(0, 1, cells.shape[-1]), ND, cells)


class Trends(Case):
    def check(self, got, days, cells):
        wanted = np.apply_along_axis(lambda values: trends(days, values), 0, cells)
        np.testing.assert_allclose(got, wanted, rtol=1e-8, atol=1e-9)

    def test_random_series(self):
        random = np.random.default_rng(1)
        dates = random_dates(random, 23)
        cells = random.normal(size=(23, 5, 37)) + np.linspace(0, 2, 23)[:, None, None]
        cells[:, 1] = cells[:, 1].round()  # ties
        cells[:, 2] = 0.1
        cells[:, 3] = 1e4 - cells[:, 3]
        cells[:, 4] = np.array([0.1 * date.toordinal() for date in dates], "f8")[:, None]  # slopes that all but tie
        cells = with_gaps(random, cells)
        days = write_dates(dates, cells)
        got = self.compute(f"composite A A='in/*.tif' {TRENDS}")
        self.assertEqual(band_names("out.tif"), ["slope", "intercept", "r2", "sen", "pvalue"])
        self.assertNotIn("warning", self.said)
        self.check(got, days, cells)
        self.same(self.compute("composite A A='in/*.tif' --reduce slope --type float64"), got[0], 0)
        self.same(self.compute(f"composite A A='in/*.tif' {TRENDS} --min-count 9"),
                  np.where(np.isfinite(cells).sum(0) >= 9, got, ND), 0)
        self.same(self.compute(f"composite '[A, -A]' A='in/*.tif' {TRENDS}")[::2], got, 0)
        self.same(self.compute(f"composite A A='in/*.tif' --best 'A' {TRENDS}")[1:], got, 0)

    def test_more_dates_than_slopes_are_kept_for(self):
        random = np.random.default_rng(2)
        cells = with_gaps(random, random.normal(size=(270, 1, 5)).round(1))
        days = write_dates(random_dates(random, 270), cells)
        self.check(self.compute(f"composite A A='in/*.tif' {TRENDS}"), days, cells)

    def test_no_digit_depends_on_the_run(self):
        random = np.random.default_rng(3)
        write_dates(random_dates(random, 19), with_gaps(random, random.normal(size=(19, 3, 20, 530))), "float32")
        for reducers in "slope,intercept,r2", "sen,pvalue,medoid,geomedian":
            call = f"composite A A='in/*.tif' --reduce {reducers} --type float64"
            first, file = self.compute(call), pathlib.Path("out.tif").read_bytes()
            for cpu in "baseline", "avx2":
                with mock.patch.dict(os.environ, TILEALG_CPU=cpu):
                    self.call(f"{call} --threads 1 -o out.tif --overwrite")
                self.assertTrue(pathlib.Path("out.tif").read_bytes() == file, f"{reducers} on {cpu}")
            self.same(self.compute(f"{call} --bounds 500030,3999800,505300,3999990"), first[:, 1:, 3:], 0)

    def test_scenes_of_different_extents(self):
        random = np.random.default_rng(6)
        dates, cells = random_dates(random, 11), np.full((11, 3, 300), ND)
        for date, scene in zip(dates, cells):
            row, col = (0, 0) if date == dates[0] else (random.integers(2), random.integers(200))
            part = scene if date == dates[0] else scene[row:row + 2, col:col + random.integers(1, 200)]
            part[:] = random.normal(size=part.shape)
            write(f"in/a_{date}.tif", part, "float64", at=(X + 10 * col, Y - 10 * row))
        years = np.array([date.toordinal() / 365.25 for date in dates])[:, None, None] + 0 * cells
        years -= np.nanmean(years, 0)
        self.same(self.compute("composite A A='in/*' --reduce slope --type float64"),
                  np.nansum(years * cells, 0) / np.nansum(years ** 2, 0))

    def test_times_of_day_and_equal_moments(self):
        hours, values = np.array([0, 6, 6, 6, 18, 30, 30, 47]), np.array([1, 3, 2, 3, 3, 7, 5, 6.])
        rows = ["date,time,pass,A"]
        for i, (hour, value) in enumerate(zip(hours, values)):
            write(f"{i}.tif", [value, value if hour == 6 else ND])
            rows.append(f"2020-01-0{1 + hour // 24},{hour % 24:02}:00:00,p{i},{i}.tif")
        pathlib.Path("t.csv").write_text("\n".join(rows[:1] + rows[:0:-1]))
        days = 18262 + hours / 24
        got = self.compute(f"composite A --scenes t.csv --keep-order {TRENDS}")
        np.testing.assert_allclose(got[:4, 0, 0], trends(days, values)[:4], rtol=1e-8)
        score = sum(np.sign(hours[j] - hours[i]) * np.sign(values[j] - values[i]) for j in range(8) for i in range(j))
        z = stats.norm.isf(stats.kendalltau(hours, values, method="asymptotic")[1] / 2) * (score - 1) / score
        self.assertAlmostEqual(got[4, 0, 0], 2 * stats.norm.sf(z))
        self.assertTrue(np.isnan(got[:, 0, 1]).all())
        self.same(self.compute("composite date --scenes t.csv --where 'date < 18263.5' --reduce max --type float64"),
                  [18263.25] * 2)

    def test_no_dates(self):
        for name in "ab":
            write(f"in/{name}.tif", [1, 2])
        for reducer in "slope", "intercept", "r2", "sen", "pvalue":
            self.refused(f"composite A A='in/*.tif' --reduce {reducer} -o o.tif", 1, f"{reducer} needs", "a.tif")
        self.refused("composite 'A * doy' A='in/*.tif' --reduce max -o o.tif", 1, "`doy`", "a.tif")
        self.same(self.compute("composite A A='in/*.tif' --reduce medoid,geomedian"), [[[1, 2]]] * 2)

    def test_cbers(self):
        folder = real_data(self, "scenes/cbers4-timeseries")
        red, nir, cloud = (np.array([read(path)[0] for path in sorted(glob.glob(f"{folder}/*_{band}_*.tif"))])
                           for band in ("B15", "B16", "CMASK"))
        days = [(datetime.date.fromisoformat(path[-14:-4]) - EPOCH).days
                for path in sorted(glob.glob(f"{folder}/*_B15_*.tif"))]
        scenes = f"red='{folder}/*_B15_*' nir='{folder}/*_B16_*' C='{folder}/*_CMASK_*' --mask 'C != 4'"
        clear = np.where((cloud != 4) & ~np.isnan(cloud), 1, ND)
        got = self.compute(f"composite ndvi {scenes} {TRENDS}")
        self.assertGreater(np.isfinite(got).mean(), 0.9)
        self.check(got[:, ::5, ::5], days, (clear * (nir - red) / (nir + red))[:, ::5, ::5])
        got = self.compute(f"composite '[red, nir]' {scenes} --reduce medoid,geomedian --type float64")
        check_centres(self, got[:, ::9, ::9], np.stack([red * clear, nir * clear], 1)[..., ::9, ::9])


def check_centres(case, got, cells):
    bands = cells.shape[1]
    for row, col in np.ndindex(*cells.shape[2:]):
        points = cells[:, :, row, col]
        points = points[np.isfinite(points).all(1)]
        medoid, centre = got[:bands, row, col], got[bands:, row, col]
        if not len(points):
            case.assertTrue(np.isnan(got[:, row, col]).all())
            continue
        sums = np.array([distances(points, point) for point in points])
        np.testing.assert_array_equal(medoid, points[np.argmax(sums <= sums.min() * (1 + 1e-13))])
        best = optimize.minimize(distances_and_pull, points.mean(0), (points,), "L-BFGS-B", True,
                                 options={"ftol": 1e-15, "gtol": 1e-10})
        case.assertLessEqual(distances(points, centre), min(best.fun, sums.min()) * (1 + 1e-9))
        if len(points) <= 2 or bands == 1:
            np.testing.assert_allclose(centre, np.median(points, 0), rtol=1e-9)


class Centres(Case):
    def test_random_pixels(self):
        random = np.random.default_rng(4)
        dates = random_dates(random, 12)
        for bands in 1, 2, 4, 7:
            cells = random.normal(size=(12, bands, 3, 11))
            cells[:, :, 1] = cells[:, :, 1].round()  # observations that are equal
            cells[:, :, 2] = 0.05 * cells[:, :, 2] + 10 * random.random((12, 1, 11))  # nearly on a line
            cells[:, -1] = with_gaps(random, cells[:, -1])
            write_dates(dates, cells)
            check_centres(self, self.compute("composite A A='in/*.tif' --reduce medoid,geomedian --type float64"),
                          cells)
        self.refused("composite A A='in/*.tif' --best 'A[1]' --reduce medoid -o o.tif", 2, "medoid")


class Calendar(Case):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(5)
        turns = [datetime.date.fromisoformat(day) for day in ("2018-12-31", "2020-02-29", "2020-12-31", "2021-01-03")]
        # Each period is a file, so the dates crowd round the turns of years, seasons and dekads.
        crowds = [datetime.date(year, month, day) + datetime.timedelta(int(late))
                  for year in range(2018, 2022) for month, day in ((2, 26), (6, 17), (12, 28))
                  for late in random.integers(0, 7, 3)]
        self.dates = sorted({*crowds, *turns, datetime.date(2020, 10, 10), datetime.date(2020, 10, 11)})
        self.cells = with_gaps(random, random.normal(size=(len(self.dates), 1, 9)))
        self.days = write_dates(self.dates, self.cells)

    def test_time_in_formulas(self):
        parts = np.array([[day, date.year, date.month, date.day, date.timetuple().tm_yday]
                          for day, date in zip(self.days, self.dates)])
        self.same(self.compute("composite '[A * date, A * year, A * month, A * day, A * doy]' A='in/*' "
                               "--reduce sum --type float64")[..., :-1],
                  np.nansum(parts[:, :, None, None] * self.cells[:, None], 0)[..., :-1])
        kept = (parts[:, 4] > 100) & (parts[:, 0] < 18700)
        for option in "--where", "--mask":
            self.same(self.compute(f"composite 'focal_max(A + month, 1) * 0 + A' A='in/*' --reduce count "
                                   f"{option} 'doy > 100 && date < 18700'"), np.isfinite(self.cells[kept]).sum(0))
        call = "composite A A='in/*' --reduce mean --resample average --resolution 30,10"
        self.same(self.compute(f"{call} --mask 'year == 2019 && A > 0'"),
                  self.compute(f"{call} --where 'year == 2019' --mask 'A > 0'"))

    def test_inputs_keep_their_names(self):
        self.same(self.compute("composite 'year = 2; date * year + doy' date='in/*' --set doy=1 --reduce max"),
                  np.nanmax(self.cells, 0) * 2 + 1)

    def means(self, name_of):
        groups = collections.defaultdict(list)
        for date, cells in zip(self.dates, self.cells):
            groups[name_of(date)].append(cells)
        return {name: np.nanmean(group, 0) for name, group in groups.items()}

    def written(self, options, wanted):
        for path in glob.glob("o_*"):
            os.remove(path)
        self.said = self.call(f"composite A A='in/*' --reduce mean {options} -o 'o_{{date}}.tif'").stderr
        self.assertEqual(sorted(glob.glob("o_*")), sorted(f"o_{name}.tif" for name in wanted))
        for name, cells in wanted.items():
            np.testing.assert_allclose(read(f"o_{name}.tif")[0], cells, rtol=1e-6, atol=1e-9)

    NAMES = {
        "dekad": lambda date: f"{date:%Y-%m}-{min((date.day - 1) // 10, 2)}1",
        "week": lambda date: f"{date:%G-W%V}",
        "season": lambda date: f"{date.year + date.month // 12}-{['DJF', 'MAM', 'JJA', 'SON'][date.month % 12 // 3]}",
        "month": lambda date: f"{date:%Y-%m}",
        "month-of-year": lambda date: f"{date:%m}",
    }

    def test_periods(self):
        for period, name_of in self.NAMES.items():
            self.written(f"--per {period}", self.means(name_of))
        self.assertNotIn("TILEALG_DATE", describe("o_06.tif")["metadata"][""])

    def anomalies(self, period, kind, years):
        means, wanted = self.means(self.NAMES[period]), {}
        for name, cells in means.items():
            usual = [means.get(f"{year}{name[4:]}", cells * ND) for year in years]
            spread = np.nanstd(usual, 0)
            wanted[name] = (cells - np.nanmean(usual, 0)) / (np.where(spread > 0, spread, ND) if kind == "z" else 1)
        return wanted

    def test_anomalies(self):
        for period, kind in ("season", "z"), ("season", "difference"), ("week", "difference"), ("month", "z"):
            self.written(f"--per {period} --anomaly {kind} --baseline 2019,2021",
                         self.anomalies(period, kind, range(2019, 2022)))
        self.has(self.said, "fewer than two years")
        self.written("--per season --anomaly z", self.anomalies("season", "z", range(2018, 2023)))
        self.assertEqual(band_names("o_2019-JJA.tif"), ["mean_z"])
        self.written("--per season --anomaly difference --baseline 2019,2020 --from 2021-07-01 --to 2021-07-02",
                     {"2021-JJA": self.anomalies("season", "difference", (2019, 2020))["2021-JJA"]})
        self.assertNotIn("warning", self.said)
        self.has(self.call("composite A A='in/*' --reduce max --per year --anomaly difference --to 2018-12-31 "
                           "-o one.tif").stderr, "its own baseline")

    def test_wrong_anomalies(self):
        call = "composite A A='in/*' --reduce mean -o o.tif"
        self.refused(f"{call} --anomaly z", 2, "--per")
        self.refused(f"{call} --anomaly z --per month-of-year", 2, "--per")
        self.refused(f"{call} --per month --baseline 2018,2019", 2, "--anomaly")
        for baseline in "2019", "2020,2019", "2018-03-01,2020-12-31":
            self.refused(f"{call} --per month --anomaly z --baseline {baseline}", 2, "1991,2020")
        self.refused(f"{call} --per month --anomaly z --baseline 1991,2000", 1, "baseline's years")


main()
