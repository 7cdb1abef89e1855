"""tilealg terrain, beside gdaldem and the geodesic."""
from harness import ND, Case, describe, gdal, main, np, read, real_data, write


class Terrain(Case):
    def compare(self, path):
        for name, words, options, tolerance in (
            ("slope", "", {}, 2e-3), ("slope", "--percent", {"slopeFormat": "percent"}, 2e-3), ("aspect", "", {}, 2e-3),
            ("hillshade", "", {}, 1),
            ("hillshade", "--azimuth 0 --altitude 20 -z 3", {"azimuth": 0, "altitude": 20, "zFactor": 3}, 1),
        ):
            gdal.DEMProcessing("theirs.tif", path, name, computeEdges=True, **options)
            ours, theirs = self.compute(f"terrain {name} {path} {words}"), read("theirs.tif")
            self.same(ours, theirs, tolerance)
            self.assertLess(np.mean(np.abs(ours - theirs) > 0.5), 1e-3)
        self.assertEqual([describe("out.tif")["bands"][0][key] for key in ("type", "noDataValue")], ["Byte", 0])

    def test_as_gdaldem(self):
        random = np.random.default_rng(1)
        for shape in (514, 513), (2, 2), (17, 3):
            cells = np.where(random.random(shape) < 0.05, -1, random.integers(100, 130, shape))
            cells[5:9, 5:9] = 100
            write("dem.tif", cells, "int16", nodata=-1)
            self.compare("dem.tif")

    def test_mount_hood(self):
        self.compare(real_data(self, "scenes/dem-zones-mt-hood/lf_elev_220_mt_hood_utm.tif"))

    def test_longitude_and_latitude(self):
        rows, cols = np.indices((600, 5))
        write("dem.tif", cols * 1000 - rows * 500, cell=0.1, at=(10, 70), epsg=4326)
        latitude = np.radians(69.95 - rows / 10)
        # The lengths of a degree on WGS 84, by their series.
        east = 10000 / (111412.84 * np.cos(latitude) - 93.5 * np.cos(3 * latitude) + 0.118 * np.cos(5 * latitude))
        north = 5000 / (111132.954 - 559.822 * np.cos(2 * latitude) + 1.175 * np.cos(4 * latitude))
        self.same(self.compute("terrain slope dem.tif")[..., 1:-1],
                  np.degrees(np.arctan(np.hypot(east, north)))[:, 1:-1], 2e-5)
        self.same(self.compute("terrain aspect dem.tif")[..., 1:-1],
                  180 + np.degrees(np.arctan2(east, north))[:, 1:-1], 1e-4)

    def test_a_plane_on_any_grid(self):
        rows, cols = np.indices((4, 4)) + 0.5
        for t in (0, 10, 0, 0, 0, -25), (0, 10, 0, 0, 0, 10), (0, 6, 8, 0, 8, -6):
            write("dem.tif", 0.3 * (cols * t[1] + rows * t[2]) - 0.4 * (cols * t[4] + rows * t[5]), "float64")
            gdal.Open("dem.tif", gdal.GA_Update).SetGeoTransform(t)
            for name, wanted in ("slope", np.arctan(0.5)), ("aspect", 2 * np.pi - np.arctan2(3, 4)):
                self.same(self.compute(f"terrain {name} dem.tif --type float64")[:, 1:-1],
                          np.full((2, 4), np.degrees(wanted)), 1e-12)

    def test_a_finer_grid_makes_no_stairs(self):
        write("dem.tif", np.tile(10 * np.arange(9), (5, 1)))
        self.same(self.compute("terrain slope dem.tif --resolution 2.5")[..., 4:-4], np.full((20, 28), 45))

    def test_overviews_of_aspect_still_face_north(self):
        write("dem.tif", 10 * np.arange(8)[:, None] + np.sin(np.arange(1100)))
        self.compute("terrain aspect dem.tif --cog")
        file = gdal.Open("out.tif")
        self.assertGreater(abs(file.GetRasterBand(1).GetOverview(0).ReadAsArray() - 180).min(), 170)

    def test_heights_in_feet(self):
        write("dem.tif", [[0, 10, 20]] * 3)
        file = gdal.Open("dem.tif", gdal.GA_Update)
        file.GetRasterBand(1).SetUnitType("ft")
        del file
        self.assertAlmostEqual(self.compute("terrain slope dem.tif --percent")[0, 1, 1], 30.48, 4)
        self.has(self.said, "in ft")

    def test_one_row_and_infinity(self):
        write("dem.tif", [5, 5, 5, np.inf])
        self.same(self.compute("terrain slope dem.tif"), [0, 0, ND, ND])
        self.has(self.said, "2 undefined")

    def test_refusals(self):
        write("two.tif", np.ones((2, 3, 3)))
        self.refused("terrain slope two.tif -o out.tif", 1, "2 bands", "FILE:BAND")
        self.refused("terrain aspect two.tif:1 --percent -o out.tif", 2, "only slope")
        self.refused("terrain hillshade two.tif:1 --altitude 91 -o out.tif", 2, "0 to 90")
        self.refused("terrain two.tif -o out.tif", 2, "slope, aspect, hillshade")


main()
