"""tilealg series, against numpy.interp, scipy's savgol_filter, a dense solve and plain loops."""
import datetime
import glob
import os
import pathlib
import resource

from harness import ND, X, Y, Case, band_names, describe, main, np, read, real_data, write

EPOCH = datetime.date(1970, 1, 1)
EXACT = "--type float64"
trapezoid = np.trapezoid if hasattr(np, "trapezoid") else np.trapz  # renamed in numpy 2


def text(day):
    return str(EPOCH + datetime.timedelta(int(day)))


def each_cell(function, cells):
    return np.apply_along_axis(function, 0, cells)


def observed(days, values):
    """The days that have a valid value, and the mean of each."""
    valid = np.isfinite(values)
    seen = np.unique(days[valid])
    return seen, np.array([values[valid & (days == day)].mean() for day in seen])


def filled(days, values, wanted, how="linear", max_gap=np.inf):
    seen, means = observed(days, values)
    out = np.interp(wanted, seen, means, ND, ND) if len(seen) else np.full(len(wanted), ND)
    for k, day in enumerate(wanted):
        if np.isnan(out[k]) or day in seen:
            continue
        after = np.searchsorted(seen, day)
        if seen[after] - seen[after - 1] > max_gap:
            out[k] = ND
        elif how != "linear":
            out[k] = means[after - (how == "previous" or day - seen[after - 1] <= seen[after] - day)]
    return out


def whittaker(days, values, wanted, stiffness, max_gap=np.inf):
    seen, means = observed(days, values)
    if len(seen) < 2:
        return np.full(len(wanted), ND)
    nodes = np.append(wanted, 2 * wanted[-1] - wanted[-2])
    line = np.array([np.interp(seen, nodes, unit) for unit in np.eye(len(nodes))]).T
    bends = np.diff(np.eye(len(nodes)), 2, axis=0)
    curve = np.linalg.solve(line.T @ line + stiffness * bends.T @ bends, line.T @ means)
    return curve[:-1] + 0 * filled(days, values, wanted, max_gap=max_gap)


def season(days, values, threshold=0.5):
    if np.isfinite(values).sum() < 3:
        return np.full(6, ND)
    peak, amplitude = np.nanargmax(values), np.nanmax(values) - np.nanmin(values)
    level = np.nanmin(values) + threshold * amplitude

    def crossing(step):
        k = peak
        while 0 <= k + step < len(values) and values[k + step] >= level:
            k += step
        if not 0 <= k + step < len(values):
            return ND
        return days[k] + (level - values[k]) / (values[k + step] - values[k]) * (days[k + step] - days[k])

    start, end = crossing(-1), crossing(1)
    inside = (days > start) & (days < end)
    area = trapezoid([level, *values[inside], level], [start, *days[inside], end])
    return np.array([start, end, days[peak], values[peak], amplitude, area])


class Series(Case):
    def scenes(self, days=None, shape=(2, 131)):
        """Random scenes, with repeated days. From left to right their cells go from clear to always cloudy."""
        random = np.random.default_rng(5)
        self.days = np.sort(18000 + random.integers(0, 200, 30)) if days is None else days
        self.cells = np.sin((self.days - 18000) / 60)[:, None, None] + random.normal(0, 0.2, (len(self.days), *shape))
        self.cells[random.random(self.cells.shape) < np.linspace(-0.1, 1.1, shape[1])] = ND
        for number, (day, cells) in enumerate(zip(self.days, self.cells)):
            write(f"in/{text(day)}_{number}.tif", cells, "float64", nodata=ND)
        return np.arange(self.days[0], self.days[-1] + 1, 7)

    def series(self, words):
        return self.compute(f"series A A='in/*.tif' --every 7d {EXACT} {words}")

    def savgol(self, values, window, order):
        try:
            from scipy.signal import savgol_filter
        except ImportError:
            self.skipTest("scipy is not installed")
        out = np.full(len(values), ND)
        for stretch in np.ma.clump_unmasked(np.ma.masked_invalid(values)):
            if len(values[stretch]) >= window:
                out[stretch] = savgol_filter(values[stretch], window, order)
        return out

    def test_filling(self):
        wanted = self.scenes()
        self.assertLess(len(set(self.days)), len(self.days))
        for how in "linear", "nearest", "previous":
            for gap in 9999, 20:
                self.same(self.series(f"--gaps {how} --max-gap {gap}"),
                          each_cell(lambda cell: filled(self.days, cell, wanted, how, gap), self.cells), 1e-14)
        self.assertEqual(band_names("out.tif"), [text(day) for day in wanted])
        self.has(self.said, "their mean counts")

    def test_savgol(self):
        wanted = self.scenes()
        for window, order, gap in (5, 2, 25), (11, 4, 9999):
            self.same(self.series(f"--smooth savgol:{window},{order} --max-gap {gap}"), each_cell(
                lambda cell: self.savgol(filled(self.days, cell, wanted, max_gap=gap), window, order),
                self.cells), 1e-10)

    def test_whittaker_at_true_dates(self):
        wanted = self.scenes()
        for stiffness, gap in (0.1, 30), (10, 9999), (1000, 9999):
            self.same(self.series(f"--smooth whittaker:{stiffness} --max-gap {gap}"),
                      each_cell(lambda cell: whittaker(self.days, cell, wanted, stiffness, gap), self.cells), 1e-7)

    def test_whittaker_on_regular_dates_is_the_textbook_one(self):
        wanted = self.scenes(18000 + 7 * np.arange(20))
        bends = np.diff(np.eye(20), 2, axis=0)

        def smooth(cell):
            if np.isfinite(cell).sum() < 2:
                return cell * ND
            curve = np.linalg.solve(np.diag(np.isfinite(cell)) + 10 * bends.T @ bends, np.nan_to_num(cell))
            return curve + 0 * filled(wanted, cell, wanted)

        self.same(self.series("--smooth whittaker:10"), each_cell(smooth, self.cells), 1e-9)

    def test_phenology(self):
        wanted = self.scenes()
        for words, threshold in ("--max-gap 30", 0.5), ("--smooth whittaker:3", 0.2):
            curves = self.series(words)
            got = self.series(f"{words} --phenology" + " --threshold 0.2" * (threshold != 0.5))
            self.same(got, each_cell(lambda cell: season(wanted, cell, threshold), curves), 1e-8)
            self.assertGreater(np.isfinite(got[5]).sum(), 30)
        self.assertNotIn("days since", self.said)  # only some of the bands are
        self.assertEqual(band_names("out.tif"), ["start", "end", "peak_date", "peak_value", "amplitude", "integral"])

    def test_times_of_day(self):
        rows = ["date,time,pass,A"]
        for i, (day, hour, value) in enumerate(((1, 6, 0), (3, 15, 50), (3, 21, 70), (6, 0, 6), (7, 3, 0))):
            write(f"{i}.tif", [value, ND if day == 6 else value])
            rows.append(f"2020-01-0{day},{hour:02}:00:00,p{i},{i}.tif")
        pathlib.Path("t.csv").write_text("\n".join(rows))
        days = 18261 + np.array([1.25, 3.75, 6, 7.125])
        wanted = 18261 + np.array([1.25, 2.25, 3.75, 4.25, 5.25, 6, 7.125])
        cells = np.array([[[0, 0]], [[60, 60]], [[6, ND]], [[0, 0]]])
        call = f"series A --scenes t.csv --every 1d {EXACT}"
        for how in "previous", "nearest", "linear":
            curves = each_cell(lambda cell: filled(days, cell, wanted, how), cells)
            self.same(self.compute(f"{call} --gaps {how} --max-gap 3"), curves, 1e-9)
        self.same(self.compute(f"{call} --phenology"), each_cell(lambda cell: season(wanted, cell), curves))
        self.same(self.compute(f"{call} --smooth whittaker:2"),
                  each_cell(lambda cell: whittaker(days, cell, wanted, 2), cells))

    def test_dates_bands_and_a_mosaic(self):
        write("in/2020-01-31.tif", [0, 0])
        write("in/2020-05-10.tif", [100, 100], at=(X + 10, Y))
        got = self.compute("series '[a = A, b = -A]' A='in/*' --every 1m --type int16 --pack 0.5")
        self.same(got, [[[ND if day else 0, sign * day, ND]] for day in (0, 29, 60, 90) for sign in (1, -1)])
        self.assertEqual(band_names("out.tif")[:4], ["a_2020-01-31", "b_2020-01-31", "a_2020-02-29", "b_2020-02-29"])
        self.same(self.compute("series A A='in/*' --every 10w --from 2020-01-01")[:, :, 1:2], [[[ND]], [[40]]])

    def test_a_file_for_each_date(self):
        wanted = self.scenes(18000 + 9 * np.arange(8), (3, 1100))
        whole = self.series("--smooth savgol:5,2")

        def few_files():
            resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))

        for words, limit in ("", None), ("--cog --memory 24M", None), ("--cog", few_files):
            self.call(f"series A A='in/*' --every 1w --smooth savgol:5,2 {EXACT} {words} --overwrite "
                      "-o 'd_{date}.tif'", preexec_fn=limit)
            self.assertEqual(sorted(glob.glob("d_*")), [f"d_{text(day)}.tif" for day in wanted])
            self.same(np.concatenate([read(path) for path in sorted(glob.glob("d_*"))]), whole, 0)
            self.assertEqual(describe(f"d_{text(wanted[3])}.tif")["metadata"][""]["TILEALG_DATE"], text(wanted[3]))
        os.remove(f"d_{text(wanted[0])}.tif")
        self.refused("series A A='in/*' --every 1w -o 'd_{date}.tif'", 1, "--overwrite")

    def test_no_byte_depends_on_memory_threads_or_cpu(self):
        self.scenes(18000 + 9 * np.arange(8), (40, 600))
        for words in "", "--smooth savgol:7,3 --max-gap 20", "--smooth whittaker:5", "--smooth whittaker:5 --phenology":
            files = set()
            for more, cpu in ("", ""), ("--threads 1 --memory 20M", "baseline"), ("--threads 3", "avx2"):
                self.call(f"series A A='in/*' --every 1d {EXACT} {words} {more} --overwrite -o out.tif",
                          env=os.environ | {"TILEALG_CPU": cpu})
                files.add(pathlib.Path("out.tif").read_bytes())
            self.assertEqual(len(files), 1, words)

    def test_mistakes(self):
        write("plain/a.tif", [1])
        write("plain/b.tif", [2])
        self.refused("series A A='plain/*' --every 10d -o out.tif", 1, "a.tif has no date", "2019-12-31")
        self.scenes(np.array([18000, 18020]))
        for words, status, said in (
                ("", 2, "--every 10d"), ("--every 1.5d", 2, "10d, 2w"), ("--every 0d", 2, "--every"),
                ("--every 5d --smooth loess:3", 2, "whittaker:LAMBDA"), ("--every 5d --smooth savgol:4,2", 2, "odd"),
                ("--every 5d --smooth savgol:7,2", 1, "which has 5"), ("--every 5d --smooth whittaker:0", 2, "lambda"),
                ("--every 5d --smooth whittaker:1 --gaps nearest", 2, "itself"),
                ("--every 5d --threshold 0.2", 2, "--phenology"),
                ("--every 5d --phenology --threshold 20", 2, "below 1"),
                ("--every 5d --phenology --type uint8", 1, "wider type")):
            self.refused(f"series A A='in/*' {words} -o out.tif", status, said)

    def test_cbers(self):
        folder = real_data(self, "scenes/cbers4-timeseries")
        paths = {band: sorted(glob.glob(f"{folder}/*_{band}_*")) for band in ("B15", "B16", "CMASK")}
        red, nir, mask = (np.concatenate([read(path) for path in paths[band]])[:, ::5, ::5] for band in paths)
        days = np.array([(datetime.date.fromisoformat(path[-14:-4]) - EPOCH).days for path in paths["B15"]])
        ndvi, wanted = np.where(mask == 0, (nir - red) / (nir + red), ND), np.arange(days[0], days[-1] + 1, 10)
        smooth = each_cell(lambda cell: whittaker(days, cell, wanted, 2), ndvi)
        linear = each_cell(lambda cell: filled(days, cell, wanted), ndvi)
        for words, truth in {"": linear, "--smooth whittaker:2": smooth,
                             "--smooth whittaker:2 --phenology": each_cell(lambda cell: season(wanted, cell), smooth),
                             "--smooth savgol:7,2": each_cell(lambda cell: self.savgol(cell, 7, 2), linear)}.items():
            got = self.compute(f"series ndvi red='{folder}/*B15*' nir='{folder}/*B16*' M='{folder}/*CMASK*' "
                               f"--mask 'M == 0' --every 10d {EXACT} {words}")
            self.same(got[:, ::5, ::5], truth, 1e-8)
            self.assertGreater(np.isfinite(truth).mean(), 0.5)


main()
