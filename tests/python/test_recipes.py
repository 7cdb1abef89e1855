"""The recipes from Python give what their commands do."""
import json
import os
import pathlib

from layer_harness import X, Y, Case, box, collection, harness, main, np, pandas, sentinel2, ta, write


class Recipes(Case):
    def archive(self):
        os.mkdir("archive")
        for date in "20211230", "20220105", "20220115", "20220130", "20220204", "20220301":
            sentinel2(f"archive/S2_{date}", int(date), offset=-0.1 * (date > "20220125"))
        return ta.scenes("archive/*")

    def agrees(self, layer, output, names=True, **writing):
        if not os.path.exists(output):
            self.recipe(output)
        self.same_file(*layer.write("ours.tif", overwrite=True, **writing), output, names)

    def both_write(self, output, names=True, before=""):
        self.recipe_in_both(output, before)
        self.same_file(f"python/{output}", output, names)

    def test_cloud_free_ndvi(self):
        sentinel2("scene", 1)
        self.both_write("ndvi.tif")
        scene = ta.scene("scene")
        by_hand = ((scene.nir - scene.B04) / (scene.nir + scene.red)).where(~~scene.clear)
        self.agrees(by_hand.rename("NDVI"), "ndvi.tif", dtype="int16", pack=0.0001, cog=True)
        self.equal((~scene.clear).read(), 1 - scene.clear.read())
        self.assertRaisesRegex(AttributeError, "swir1", getattr, scene, "thermal")

    def test_landsat_indices_and_temperature(self):
        random, stem = np.random.default_rng(2), "landsat/LC08_L2SP_008059_20191201_20200825_02_T1"
        for code in "SR_B2", "SR_B4", "SR_B5", "SR_B6", "ST_B10":
            span = {"ST_B10": (40000, 46000), "SR_B2": (7000, 9000)}.get(code, (7100, 20000))
            write(f"{stem}_{code}.TIF", random.integers(*span, (30, 30)), "uint16", cell=30)
        write(f"{stem}_QA_PIXEL.TIF", random.choice([21824, 21952, 22280, 23888, 1], (30, 30)), "uint16", cell=30)
        self.both_write("landsat.tif")
        scene = ta.scene("landsat")
        bands = ta.stack({"NDVI": np.clip(scene.ndvi, -1, 1), "EVI": scene.evi, "NDMI": np.clip(scene.ndmi, -1, 1),
                          "celsius": scene.thermal - 273.15})
        self.agrees(bands.where((scene.qa & 31) == 0), "landsat.tif", cog=True)

    def test_greenest_pixel(self):
        scenes = self.archive().calc("[blue, green, red, nir]", mask="clear")
        greenest = scenes.reduce("date_of_max,count", best="ndvi", per="month")
        self.recipe_in_both("greenest.tif")
        paths = greenest.write("ours.tif", dtype="int16", pack=0.0001)
        self.assertEqual(paths, [f"ours_{month}.tif" for month in ("2021-12", "2022-01", "2022-02", "2022-03")])
        for path in paths:
            theirs = path.replace("ours", "greenest")
            self.same_file(f"python/{theirs}", theirs)
        self.assertEqual(greenest.to_xarray().shape, (4, 6, 40, 40))

    def test_seasonal_median(self):
        self.archive()
        for folder in os.listdir("archive"):
            clear = np.random.default_rng(int(folder[3:])).random((20, 20)) > 0.04
            write(f"archive/{folder}/SCL.tif", np.where(clear, 4, 9), "uint8", cell=20)
        self.both_write("season.tif")
        season = ta.scenes("archive/*", from_="2022-01-01", to=np.datetime64("2022-03-31"))
        looks = season.calc("ndvi", mask="focal_min(clear, 2)")
        self.agrees(looks.reduce(["median", "p10", "p90", "count"], min_count=3), "season.tif", memory="1G")

    def test_regional_mosaic(self):
        os.mkdir("tiles")
        for name, col, cloud in ("tiles/west", 0, 30), ("tiles/east", 20, 10):
            sentinel2(name, col, at=(X + 10 * col, Y))
            harness.state_cloud(name, cloud)
        self.both_write("mosaic.tif")
        pathlib.Path("ranked.csv").write_text("scene,date\ntiles/east,2022-06-02\ntiles/west,2022-06-01\n")
        self.like_command(ta.scenes(table="ranked.csv", keep_order=True).calc("[red, green]").reduce("first"),
                          "composite [red,green] --scenes ranked.csv --keep-order --reduce first")

    def test_burn_severity(self):
        sentinel2("june", 3, offset=0), sentinel2("august", 4, at=(X + 40, Y))
        self.archive()
        self.both_write("severity.tif"), self.both_write("burnt.tif")
        self.same_table(pandas.read_csv("python/hectares.csv"), "hectares.csv")
        before, after, severity = ta.scene("june"), ta.scene("august"), ta.open("severity.tif")
        breaks = [-0.25, -0.1, 0.1, 0.27, 0.44, 0.66]
        a, b = ((scene.B8A - scene.B12) / (scene.B8A + scene.B12) for scene in (before, after))
        self.equal((np.digitize(a - b, breaks) + 1).where(before.clear & after.clear).read(), severity.read())

    def test_fields_and_plots(self):
        os.mkdir("hls")
        random = np.random.default_rng(9)
        fields = collection(box(3.5, 2, 20, 9, 30, name="a"), box(5, 12, 9.2, 25, 30, name="b"))
        pathlib.Path("fields.geojson").write_text(json.dumps(fields))
        plots = "".join(f"p{n},{X + 15 + 30 * n},{Y - 135}\n" for n in range(8))
        pathlib.Path("plots.csv").write_text(f"id,x,y\n{plots}")
        for product, day in ("S30", 2022100), ("L30", 2022105):
            stem = f"hls/{product}/HLS.{product}.T31TCJ.{day}T103629.v2.0"
            for code in "B03", "B04", "B05", *["B8A"] * (product == "S30"):
                write(f"{stem}.{code}.tif", random.integers(100, 5000, (30, 30)), "int16", nodata=-9999, cell=30)
            write(f"{stem}.Fmask.tif", random.choice([0, 64, 1, 2, 8, 16], (30, 30)), "uint8", nodata=255, cell=30)
        self.recipe_in_both("fields.csv"), self.recipe("training.csv")
        self.same_table(pandas.read_csv("python/fields.csv"), "fields.csv")
        scenes = ta.scenes("hls/*")
        table = scenes.calc("ndvi", mask="clear").zonal(fields, "mean,median,fraction", id="name")
        self.same_table(table, "fields.csv")
        self.same_table(scenes.calc("[ndvi, ndwi, nir]", mask="clear").sample("plots.csv"), "training.csv")

    def test_water_frequency_and_flood(self):
        looks = self.archive().calc("mndwi > 0", mask="clear").reduce("sum,count")
        sentinel2("now", 7)
        now, frequency = ta.scene("now"), looks["sum"] / looks["count"]
        self.both_write("looks.tif")
        for output in "frequency.tif", "flood.tif":
            self.same_file(f"python/{output}", output, names=False)
        self.agrees(((now.mndwi > 0) & (frequency < 0.5)).where(now.clear).focal("mode"), "flood.tif", names=False,
                    dtype="uint8")
        self.both_write("looks.tif", before="--overwrite ")

    def test_series_and_season(self):
        smooth = self.archive().calc("ndvi", mask="clear").series("10d", smooth="whittaker:10")
        self.agrees(smooth, "smooth.tif")
        self.agrees(smooth.phenology(), "phenology.tif")
        self.call("series ndvi --scene 'archive/*' --from 2022-01-01 --every 1m --gaps nearest -o 't_{date}.tif'")
        monthly = ta.scenes("archive/*", from_="2022-01-01").calc("ndvi").series("1m", gaps="nearest")
        self.same_file(monthly.write("o_{date}.tif")[1], "t_2022-02-01.tif")

    def test_trend_and_anomaly(self):
        os.mkdir("years")
        for date in [f"{year}0615" for year in range(2016, 2024)] + ["20200115"]:
            sentinel2(f"years/S2_{date}", int(date), size=20)
        self.recipe("unusual.tif"), self.recipe("greening.tif")
        june = ta.scenes("years/*", from_="2023-06-01", to="2023-06-30").calc("ndvi", mask="clear")
        self.same_file(*june.reduce("median", per="month", anomaly="z", baseline=(2016, 2022)).write("{date}.tif"),
                       "unusual_2023-06.tif")
        summers = ta.scenes("years/*", where="month >= 6 && month <= 8").calc("ndvi", mask="clear")
        yearly = summers.reduce("median", per="year").astype("float32")
        self.agrees(yearly.reduce("sen,pvalue", min_count=5), "trend.tif")


main()
