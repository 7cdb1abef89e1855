"""The recipes, the page for gdal_calc's users, the help's examples, the man page and the completion."""
import csv
import json
import os
import pathlib
import re
import shutil
import subprocess

from harness import ND, ROOT, X, Y, Case, band_names, describe, main, np, read, sentinel2, state_cloud, write


def blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


def nd(a, b):
    return (a - b) / (a + b)


def windows(cells, radius, edge):
    """The square round each cell, in two more axes."""
    padded = np.pad(cells, [(0, 0)] * (cells.ndim - 2) + [(radius, radius)] * 2, constant_values=edge)
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * radius + 1,) * 2, (-2, -1))


def columns(path, *names):
    return [[float(row[name]) for name in names] for row in csv.DictReader(pathlib.Path(path).read_text().splitlines())]


class Manual(Case):
    def shell(self, script):
        done = subprocess.run(["bash", "-euc", script], capture_output=True, text=True, timeout=60)
        self.assertEqual(done.returncode, 0, script + done.stderr)
        return done

    def serve(self, command):
        with subprocess.Popen(["bash", "-c", f"exec {command}"], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              text=True) as viewer:
            address = viewer.stdout.readline()
            viewer.terminate()
            said = viewer.communicate(timeout=60)[1]
        if "built without the map viewer" not in said:
            self.assertEqual((address[:7], viewer.returncode), ("http://", 0), command + said)

    def run_recipe(self, output, before=""):
        script, = (block for block in blocks("recipes.md") if f"{before}-o {output}" in block)
        self.assertNotIn("warning", self.shell(script).stderr)

    def recipe(self, output):
        self.run_recipe(output)
        return read(output)

    def is_cog(self, path):
        from osgeo_utils.samples.validate_cloud_optimized_geotiff import validate
        self.assertEqual(validate(path, full_check=True)[:2], ([], []))

    def commands(self):
        names = re.findall(r"^  (\w+) ", self.call("--help").stdout.split("Commands:")[1].split("Options:")[0], re.M)
        self.assertIn("calc", names)
        return {name: self.call([name, "--help"]).stdout for name in names}

    def test_cloud_free_ndvi(self):
        truth = sentinel2("scene", 1, size=600)
        self.same(self.recipe("ndvi.tif"), np.where(truth["clear"], nd(truth["B08"], truth["B04"]), ND), 0.000050001)
        self.assertEqual(describe("ndvi.tif")["bands"][0]["type"], "Int16")
        self.is_cog("ndvi.tif")

    def test_landsat_indices_and_temperature(self):
        random, stem, truth = np.random.default_rng(2), "landsat/LC08_L2SP_008059_20191201_20200825_02_T1", []
        for code in "SR_B2", "SR_B4", "SR_B5", "SR_B6", "ST_B10":
            span = {"ST_B10": (40000, 46000), "SR_B2": (7000, 9000)}.get(code, (7100, 20000))
            numbers = random.integers(*span, (520, 30))
            write(f"{stem}_{code}.TIF", numbers, "uint16", cell=30)
            truth.append(numbers * 0.00341802 + 149 if code == "ST_B10" else numbers * 2.75e-5 - 0.2)
        qa = random.choice([21824, 21952, 22280, 23888, 1], (520, 30))
        write(f"{stem}_QA_PIXEL.TIF", qa, "uint16", cell=30)
        blue, red, nir, swir1, kelvin = truth
        wanted = [np.clip(nd(nir, red), -1, 1), 2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1),
                  np.clip(nd(nir, swir1), -1, 1), kelvin - 273.15]
        self.same(self.recipe("landsat.tif"), np.where(np.isin(qa, [21824, 21952]), wanted, ND), 1e-5)
        self.assertEqual(band_names("landsat.tif"), ["NDVI", "EVI", "NDMI", "celsius"])
        self.is_cog("landsat.tif")

    def test_burn_severity(self):
        before, after = sentinel2("june", 3, offset=0), sentinel2("august", 4, at=(X + 40, Y))
        before_nbr, after_nbr = (np.where(scene["clear"], nd(scene["B8A"], scene["B12"]), ND)[::2, ::2]
                                 for scene in (before, after))
        change = before_nbr[:, 2:] - after_nbr[:, :-2]
        classes = np.digitize(change, [-0.25, -0.1, 0.1, 0.27, 0.44, 0.66]) + 1
        self.same(self.recipe("severity.tif"), np.where(np.isnan(change), ND, classes))
        self.assertEqual(describe("severity.tif")["bands"][0]["type"], "Byte")
        found, counts = np.unique(classes[change == change], return_counts=True)
        np.testing.assert_allclose(columns("hectares.csv", "class", "area_ha"), np.transpose([found, counts * 0.04]))
        self.compute("calc 'before.nir - after.nir' --scene before=june --scene after=august")
        self.has(self.said, "add --mask 'before.clear && after.clear'\n")

    def archive(self, masked=True):
        """Six dates across the change of baseline. Returns each band's stack, masked."""
        os.mkdir("archive")
        dates = "20211230", "20220105", "20220115", "20220130", "20220204", "20220301"
        scenes = [sentinel2(f"archive/S2_{date}", int(date), offset=-0.1 * (date > "20220125")) for date in dates]
        return {code: np.array([np.where(scene["clear"] | (not masked), scene[code], ND) for scene in scenes])
                for code in scenes[0]}

    def test_burn_severity_from_many_dates(self):
        bands = self.archive()
        nbr = nd(bands["B8A"], bands["B12"])[:, ::2, ::2]
        before, after = (np.choose(np.isfinite(side).argmax(0), side) for side in (nbr[2::-1], nbr[3:]))
        classes = np.digitize(before - after, [-0.25, -0.1, 0.1, 0.27, 0.44, 0.66]) + 1
        self.same(self.recipe("burnt.tif"), np.where(np.isnan(before - after), ND, classes))

    def test_smoothed_series(self):
        bands = self.archive()
        ndvi, days = nd(bands["B08"], bands["B04"]), [0, 6, 16, 31, 36, 61]
        clear = np.isfinite(ndvi).all(0)
        line = np.array([np.interp(days, np.arange(0, 80, 10), unit) for unit in np.eye(8)]).T
        bends = np.diff(np.eye(8), 2, axis=0)
        curves = np.linalg.solve(line.T @ line + 10 * bends.T @ bends, line.T @ ndvi[:, clear])[:7]
        self.assertGreater(clear.sum(), 5)
        self.same(self.recipe("smooth.tif")[None, :, clear], curves)
        self.same(read("phenology.tif")[None, 3:5, clear], [curves.max(0), np.ptp(curves, 0)])

    def test_trend_and_anomaly(self):
        os.mkdir("years")
        scenes = [sentinel2(f"years/S2_{year}0615", year) for year in range(2016, 2024)]
        sentinel2("years/S2_20200115", 1)
        ndvi = np.array([np.where(scene["clear"], nd(scene["B08"], scene["B04"]), ND) for scene in scenes])
        self.run_recipe("unusual.tif")
        spread = np.nanstd(ndvi[:7], 0)
        np.testing.assert_allclose(read("unusual_2023-06.tif")[0],
                                   (ndvi[7] - np.nanmean(ndvi[:7], 0)) / np.where(spread > 0, spread, ND), 1e-5)
        years = np.array([f"{year}" for year in range(2016, 2024)], "M8[D]").astype(float) / 365.25
        slopes = [(ndvi[j] - ndvi[i]) / (years[j] - years[i]) for j in range(8) for i in range(j)]
        n, score = np.isfinite(ndvi).sum(0), abs(np.nansum(np.sign(slopes), 0))
        is_trend = (n >= 5) & (score - 1 > 1.959964 * np.sqrt(n * (n - 1) * (2 * n + 5) / 18))
        self.assertGreater(is_trend.sum(), 5)
        self.same(self.recipe("greening.tif"), np.where(is_trend, np.nanmedian(slopes, 0), ND))

    def test_greenest_pixel(self):
        bands = {code: stack[1:4] for code, stack in self.archive().items()}
        self.run_recipe("greenest.tif")
        ndvi = nd(bands["B08"], bands["B04"])
        best, seen = np.nan_to_num(ndvi, nan=-9).argmax(0), (~np.isnan(ndvi)).sum(0)
        chosen = [np.choose(best, bands[code]) for code in ("B02", "B03", "B04", "B08")]
        chosen.append(np.choose(best, [18997, 19007, 19022]))
        self.same(read("greenest_2022-01.tif"), [*np.where(seen, chosen, ND), seen])

    def test_seasonal_median(self):
        bands = self.archive(masked=False)
        clear = np.random.default_rng(8).random((6, 20, 20)) > 0.04
        for folder, cells in zip(sorted(os.listdir("archive")), clear):
            write(f"archive/{folder}/SCL.tif", np.where(cells, 4, 9), "uint8", cell=20)
        far_from_clouds = windows(clear.repeat(2, 1).repeat(2, 2), 2, True).all((-2, -1))
        ndvi = np.where(far_from_clouds, nd(bands["B08"], bands["B04"]), ND)[1:]
        seen = (~np.isnan(ndvi)).sum(0)
        self.same(self.recipe("season.tif"), [*np.where(seen >= 3, np.nanpercentile(ndvi, [50, 10, 90], 0), ND), seen])

    def test_regional_mosaic(self):
        whole_pixels, by_band = np.full((2, 3, 40, 60), ND)
        os.mkdir("tiles")
        for name, col, cloud in ("tiles/S2_20220601", 0, 30), ("tiles/S2_20220602", 20, 10):
            scene = sentinel2(name, col, at=(X + 10 * col, Y))
            state_cloud(name, cloud)
            cells = np.where(scene["clear"], [scene["B04"], scene["B03"], scene["B02"]], ND)
            np.copyto(whole_pixels[:, :, col:col + 40], cells, where=np.isfinite(cells).any(0))
            np.copyto(by_band[:, :, col:col + 40], cells, where=np.isfinite(cells))
        self.same(self.recipe("mosaic.tif"), whole_pixels)
        self.is_cog("mosaic.tif")
        pathlib.Path("ranked.csv").write_text("scene\ntiles/S2_20220602\ntiles/S2_20220601\n")
        ranked = "composite [red,green,blue] --mask clear --scenes ranked.csv --keep-order --reduce first"
        self.same(self.compute(ranked), by_band)

    def test_field_time_series(self):
        os.mkdir("hls")
        random, wanted, at_plots = np.random.default_rng(9), [], []
        fields = np.zeros((30, 30))
        fields[2:9, 3:20], fields[12:25, 5:9] = 17, 4000000001
        features = [{"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [
            [[X + 30 * col, Y - 30 * row] for col, row in ((left, top), (right, top), (right, end), (left, end))]]}}
            for name, top, end, left, right in (("17", 2, 9, 3, 20), ("4000000001", 12, 25, 5, 9))]
        pathlib.Path("fields.geojson").write_text(json.dumps(
            {"type": "FeatureCollection", "crs": {"type": "name", "properties": {"name": "EPSG:32631"}},
             "features": features}))
        for product, day, nir_code in ("S30", 2022100, "B8A"), ("L30", 2022105, "B05"):
            stem = f"hls/{product}/HLS.{product}.T31TCJ.{day}T103629.v2.0"
            red, nir, other = random.integers(100, 5000, (3, 30, 30))
            qa = random.choice([0, 64, 1, 2, 8, 16], (30, 30))
            for code, cells in ({"B03": other, "B05": other} | {"B04": red, nir_code: nir}).items():
                write(f"{stem}.{code}.tif", cells, "int16", nodata=-9999, cell=30)
            write(f"{stem}.Fmask.tif", qa, "uint8", nodata=255, cell=30)
            at_plots.append(np.where(qa & 30, ND, [nd(nir, red), nd(other, nir), nir / 10000])[:, 4, :8].T)
            for field in 17, 4000000001:
                values = nd(nir, red)[(fields == field) & (qa & 30 == 0)]
                wanted.append([field, values.mean(), np.median(values), len(values) / (fields == field).sum()])
        self.run_recipe("fields.csv")
        np.testing.assert_allclose(columns("fields.csv", "zone", "mean", "median", "fraction"),
                                   sorted(wanted, key=lambda row: row[0]), 1e-9)
        self.has(pathlib.Path("fields.csv").read_text(), "17,2022-04-10,", "17,2022-04-15,")

        pathlib.Path("plots.csv").write_text("x,y\n" + "".join(f"{X + 15 + 30 * col},{Y - 135}\n" for col in range(8)))
        self.run_recipe("training.csv")
        table = np.genfromtxt("training.csv", delimiter=",", skip_header=1)
        np.testing.assert_allclose(table[:, -3:], np.stack(at_plots, 1).reshape(-1, 3), 1e-6)

    def test_water_by_otsu(self):
        truth = sentinel2("scene", 3)
        index = np.where(truth["clear"], nd(truth["B03"], truth["B11"]), ND)
        values = np.sort(index[np.isfinite(index)])
        spreads = [k * values[:k].var() + (values.size - k) * values[k:].var() for k in range(1, values.size)]
        self.same(self.recipe("water.tif"), index * 0 + (index > values[np.argmin(spreads)]))

    def test_water_frequency(self):
        bands, now = self.archive(), sentinel2("now", 7)
        looks = np.heaviside(nd(bands["B03"], bands["B11"]), 0)
        wet = np.where(now["clear"], np.heaviside(nd(now["B03"], now["B11"]), 0), ND)
        flood = wet * np.heaviside(0.5 - np.nanmean(looks, 0), 0)
        self.same(self.recipe("flood.tif"), flood * 0 + (np.nanmean(windows(flood, 1, ND), (-2, -1)) > 0.5))
        self.same(read("frequency.tif"), np.nanmean(looks, 0))
        self.run_recipe("looks.tif", "--overwrite ")
        seen = np.isfinite([*looks, wet]).sum(0)
        self.same(read("looks.tif"), [np.where(seen, np.nansum([*looks, wet], 0), ND), seen])

    def test_gdal_calc_gives_the_same_cells(self):
        if not shutil.which("gdal_calc.py"):
            self.skipTest("gdal_calc.py is not installed")
        cells = np.random.default_rng(5).integers(0, 40, (4, 20, 20))
        for name, values in zip(("red", "nir", "qa"), cells):
            write(f"{name}.tif", values, "uint16", nodata=0)
        write("image.tif", cells, "uint16", nodata=0)
        pairs = blocks("from-gdal-calc.md")
        self.assertGreater(len(pairs), 3)
        for pair in pairs:
            self.shell(f"rm -f theirs.tif ours.tif\n{pair}")
            self.same(read("ours.tif"), read("theirs.tif"))

    def test_examples_in_the_help(self):
        sentinel2("scene", 6)
        shutil.copytree("scene", ".", dirs_exist_ok=True)
        write("image.tif", np.arange(1, 17).reshape(4, 2, 2))
        shutil.copy("B08.tif", "dem.tif")
        for name in "20200105_red", "20200105_nir", "20200213_red", "20200213_nir":
            write(f"dates/{name}.tif", [1, 2])
        with open("samples.csv", "w") as table:
            print("x,y,carbon", *(f"{X + i * 7 % 40},{Y - i},{i + 1}" for i in range(40)), sep="\n", file=table)
        shutil.copy("samples.csv", "plots.csv")
        for name in "dem", "landuse":
            shutil.copy("SCL.tif", f"{name}.tif")
        for text in self.commands().values():
            examples = re.findall(r"^  (tilealg .*)", text, re.M)
            self.assertTrue(examples)
            for example in examples:
                if example.startswith("tilealg view"):
                    self.serve(example)
                else:
                    self.shell(example + " --overwrite" * (" -o " in example))

    def test_the_man_page_has_every_option_and_the_manual_invents_none(self):
        man = self.call("--man-page").stdout
        options = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", "\n".join(self.commands().values()), re.M))
        for option in options:
            self.has(man, option.replace("-", "\\-"))
        of_other_programs = {"building", "contributing", "correlator", "dataflow", "from-gdal-calc", "imaging",
                             "performance", "spark"}
        for page in ROOT.glob("docs/*.md"):
            if page.stem not in of_other_programs:
                self.assertEqual(set(re.findall(r"`(--[\w-]+)", page.read_text())) - options, set(), page.name)
        if shutil.which("groff"):
            self.assertEqual(self.shell("tilealg --man-page | groff -man -ww -z").stderr, "")

    def test_completion(self):
        for line, wanted in {"ca": "calc", "calc --ty": "--type", "calc --type fl": "float32 float64",
                             "index NDW": "NDWI", "info a": ""}.items():
            words = ["tilealg", *line.split()]
            script = (f"source <(tilealg --bash-completion); COMP_WORDS=({' '.join(words)}); "
                      f"COMP_CWORD={len(words) - 1}; _tilealg tilealg {words[-1]} {words[-2]}; "
                      "echo ${COMPREPLY[*]}")
            self.assertEqual(self.shell(script).stdout.strip(), wanted)


main()
