"""Longitude is a circle: seams, poles, and the grids that cover discs and caps."""
import contextlib

from harness import ND, Case, describe, gdal, main, np, write

from osgeo import osr

METHODS = "nearest", "bilinear", "cubic", "average", "mode", "min", "max"
GEOS = "+proj=geos +h=35785831 +datum=WGS84"
R = 6378137


def reference(crs):
    system = osr.SpatialReference()
    system.SetFromUserInput(crs)
    system.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return system


def write_in(path, crs, cells, cell, at):
    write(path, cells, cell=cell, at=at)
    gdal.Open(path, gdal.GA_Update).SetSpatialRef(reference(crs))


def write_both_ways(west, cell):
    write("west.tif", west, cell=cell, at=(-180, 90), epsg=4326)
    write("east.tif", np.roll(west, west.shape[1] // 2, 1), cell=cell, at=(0, 90), epsg=4326)


def moved(x, y, source, target):
    gdal.PushErrorHandler("CPLQuietErrorHandler")
    # A point off the map is to be infinite. Newer GDALs would raise an exception for it.
    with osr.ExceptionMgr(useExceptions=False) if hasattr(osr, "ExceptionMgr") else contextlib.nullcontext():
        points = osr.CoordinateTransformation(source, target).TransformPoints(np.c_[x.ravel(), y.ravel()])
    gdal.PopErrorHandler()
    return np.array(points).T[:2].reshape(2, *x.shape)


def centres(path):
    """Longitudes and latitudes, which are NaN off the map."""
    file = gdal.Open(path)
    t, own = file.GetGeoTransform(), reference(file.GetProjection())
    rows, cols = np.indices((file.RasterYSize, file.RasterXSize)) + 0.5
    x, y = t[0] + cols * t[1], t[3] + rows * t[5]
    lon, lat = moved(x, y, own, reference("EPSG:4326"))
    back = moved(lon, lat, reference("EPSG:4326"), own)
    on_map = np.hypot(back[0] - x, back[1] - y) < 1000
    return np.where(on_map, lon, ND), np.where(on_map, lat, ND)


def edges(path="out.tif"):
    corners = describe(path)["cornerCoordinates"]
    return [*corners["lowerLeft"], *corners["upperRight"]]


def on_sphere(lon, lat):
    lon, lat = np.radians(lon), np.radians(lat)
    return np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def smooth(lon, lat):
    """It changes by at most 0.66 for each degree along the ground."""
    return np.tensordot([10, 30, 20], on_sphere(lon, lat), 1)


class Resampling(Case):
    def test_a_cell_across_the_seam_takes_both_sides(self):
        write("a.tif", np.tile(np.arange(3600) >= 3590, (20, 1)) * 100, cell=0.1, at=(0, 2), epsg=4326)
        words = "calc A A=a.tif --resolution 2 --bounds"
        self.same(self.compute(f"{words} -4,0,4,2 --resample average"), [0, 50, 0, 0])
        self.same(self.compute(f"{words} -4,0,4,2 --resample max"), [0, 100, 0, 0])
        self.same(self.compute(f"{words} -3,0,3,2 --resample average"), [0, 50, 0])

    def test_bounds_cross_the_antimeridian(self):
        write("ones.tif", np.ones((180, 360)), cell=1, at=(-180, 90), epsg=4326)
        for method, bounds in zip(METHODS, ["-184,0,-176,2", "176,0,-176,2", "536,0,544,2"] + ["176,0,184,2"] * 4):
            self.same(self.compute(f"calc A A=ones.tif --bounds {bounds} --resolution 2 --resample {method}"), [1] * 4)
        write("metres.tif", [1])
        self.refused("calc A A=metres.tif --bounds 176,0,-176,2 -o b.tif", 2, "not in the order")

    def test_a_field_is_the_same_in_either_storage_and_has_no_gap(self):
        random = np.random.default_rng(16)
        lat, lon = np.mgrid[89:-90:-2, -179:180:2]
        write_both_ways(smooth(lon, lat) + random.uniform(-0.1, 0.1, lon.shape), 2)
        targets = [("EPSG:3413", 1e5, (-20, -20, 41, 41)), ("EPSG:3031", 3e5, (-10.5, -10.5, 21, 21)),
                   ("EPSG:3995", 1e4, (-35.3, -30.5, 70, 70)), ("EPSG:3857", 4e5, (-70, -40, 140, 80)),
                   ("ESRI:54009", 2.5e5, (-75, -37, 150, 74)), ("ESRI:54008", 3e5, (-68, -34, 136, 68)),
                   ("+proj=moll +lon_0=150 +datum=WGS84", 5e5, (-37, -19, 74, 38)),
                   ("EPSG:32601", 3e4, (-10, 200, 40, 40)), ("EPSG:32760", 5e4, (0, 100, 30, 30)),
                   (GEOS + " +lon_0=140.7", 1.5e5, (-38, -38, 76, 76)), ("EPSG:4326", 3, (-50.5, -30.5, 120, 61)),
                   ("EPSG:4269", 5, (0, -18, 72, 36)), ("EPSG:6933", 6e5, (-28, -12, 56, 24))]
        for crs, cell, (left, bottom, cols, rows) in targets:
            write_in("like.tif", crs, np.zeros((rows, cols)), cell, (left * cell, (bottom + rows) * cell))
            lon, lat = centres("like.tif")
            for method in random.choice(METHODS[:3]), random.choice(METHODS[3:]):
                with self.subTest(crs=crs, method=method):
                    west, east = self.compute(f"calc [A,B] A=west.tif B=east.tif --like like.tif --resample {method}")
                    np.testing.assert_allclose(west, east, atol=1e-4)
                    self.assertNotIn("warning", self.said)
                    misses = abs(west - smooth(lon, lat))[np.isfinite(lon)]
                    self.assertLess(misses.max(), 12 if np.isnan(lon).any() else 6)
                    if method in METHODS[:3] and crs.startswith("ESRI"):
                        np.testing.assert_array_equal(np.isnan(west), np.isnan(lon))

    def test_curved_maps_are_followed_to_a_thousandth_of_a_cell(self):
        write("a.tif", np.indices((180, 360)) + 0.5, cell=1, at=(-180, 90), epsg=4326)
        for crs, at in ("EPSG:3857", (0, 1.2e7)), ("ESRI:54008", (4e6, 6e6)), ("EPSG:3413", (2e6, 1e6)):
            write_in("like.tif", crs, np.zeros((70, 70)), 3e4, at)
            lon, lat = centres("like.tif")
            got = self.compute("calc A A=a.tif --like like.tif --resample bilinear --type float64")
            self.same(got, [90 - lat, lon + 180], 1e-3)

    def test_a_sum_keeps_its_total_across_the_seam(self):
        counts = np.random.default_rng(7).integers(0, 9, (45, 90))
        write_both_ways(counts, 4)
        for grid in "--resolution 10 --bounds -175,-90,185,90", "--crs EPSG:4269 --resolution 10":
            west, east = (self.compute(f"calc A A={name}.tif {grid} --resample sum") for name in ("west", "east"))
            self.same(west, east, 1e-4)
            self.assertAlmostEqual(west.sum(), counts.sum(), delta=0.01)

    def test_a_masked_sum_keeps_its_total_up_to_the_rim(self):
        counts = np.random.default_rng(8).integers(0, 9, (45, 90))
        write_both_ways(counts, 4)
        got = self.compute("calc A A=east.tif Q=east.tif --mask 'Q > 3' --crs EPSG:8857 --resample sum")
        self.assertAlmostEqual(np.nansum(got), counts[counts > 3].sum(), delta=0.01)

    def test_interpolation_reaches_across_the_seam(self):
        write("a.tif", [[10, 0, 0, 20]] * 2, cell=90, at=(-180, 90), epsg=4326)
        got = self.compute("calc A A=a.tif --resolution 45 --resample bilinear")
        self.same(got[:, :1, [0, -1]], [12.5, 17.5])

    def test_cells_that_do_not_divide_the_globe(self):
        for cols, cell, left in (361, 1, -180.5), (515, 0.7, 0), (1080, 0.33333, -180):
            lat, lon = np.meshgrid(10 - cell * np.arange(0.5, 20), left + cell * np.arange(0.5, cols), indexing="ij")
            write("a.tif", smooth(lon, lat), cell=cell, at=(left, 10), epsg=4326)
            for method in "nearest", "bilinear", "average":
                got = self.compute(f"calc A A=a.tif --bounds -200,5,200,7 --resolution 0.5 --resample {method}")
                lat, lon = np.mgrid[6.75:5:-0.5, -199.75:200:0.5]
                self.same(got, smooth(lon, lat), 0.4)

    def test_the_cell_on_a_pole_takes_every_longitude(self):
        for peak in 3, 200:
            cells = np.zeros((20, 360))
            cells[0, peak] = 9
            write("a.tif", cells, cell=1, at=(0, 90), epsg=4326)
            got = self.compute("calc A A=a.tif --crs EPSG:3413 --resolution 1e6 --bounds -5e5,-5e5,5e5,5e5 "
                               "--resample max")
            self.same(got, [9])

    def test_a_projected_world_has_no_seam(self):
        for crs, half in ("EPSG:3857", np.pi * R), ("ESRI:54008", np.pi * R), ("EPSG:6933", 17367530.445):
            write_in("a.tif", crs, np.zeros((60, 400)), half / 200, (-half, half * 0.15))
            write_in("a.tif", crs, smooth(*centres("a.tif")), half / 200, (-half, half * 0.15))
            got = self.compute("calc A A=a.tif --crs EPSG:4326 --bounds 171,-6,189,6 --resolution 6 --resample average")
            lat, lon = np.mgrid[3:-6:-6, 174:189:6]
            self.same(got, smooth(lon, lat), 2)


class DefaultGrids(Case):
    def test_a_disc_is_covered(self):
        for lon in 0, 105, -137:
            write_in("a.tif", f"{GEOS} +lon_0={lon}", np.ones((464, 464)), 5570248 / 232, (-5570248, 5570248))
            self.compute("calc A A=a.tif --crs EPSG:4326")
            np.testing.assert_allclose(edges(), [lon - 81.3, -81.3, lon + 81.3, 81.3], atol=0.4)

    def test_a_tile_across_the_antimeridian_stays_small(self):
        gdal.GetDriverByName("GTiff").Create("a.tif", 10980, 10980, options=["SPARSE_OK=YES", "TILED=YES"])
        file = gdal.Open("a.tif", gdal.GA_Update)
        file.SetGeoTransform((99960, 10, 0, 8200000, 0, -10))
        file.SetProjection("EPSG:32701")
        del file
        for crs in 4326, 3857:
            plan = self.call(f"calc A A=a.tif --crs EPSG:{crs} -n").stdout
            self.assertRegex(plan, r"\b1[01]\d\d\d x 1[01]\d\d\d cells")

    def test_a_polar_cap_is_covered_at_its_own_resolution(self):
        for epsg, top, pole in (3976, 4350000, 1), (3413, 5850000, 3):
            write("a.tif", np.ones((166, 158)), cell=50000, at=(-3950000, top), epsg=epsg)
            got = self.compute("calc A A=a.tif --crs EPSG:4326")
            self.assertTrue(0.44 <= -describe("out.tif")["geoTransform"][5] <= 0.8)
            np.testing.assert_allclose(np.abs(edges())[[0, 2, pole]], [180, 180, 90], atol=1e-6)
            self.assertTrue((got[0, -1 if pole == 1 else 0] == 1).all())
            lat = centres("a.tif")[1]
            self.assertGreater(lat.min(), edges()[1])
            self.assertLess(lat.max(), edges()[3])

    def test_a_hemisphere_is_covered(self):
        write("a.tif", np.ones((45, 180)), cell=2, at=(0, 90), epsg=4326)
        self.compute("calc A A=a.tif --crs EPSG:3413")
        np.testing.assert_allclose(np.abs(edges()), 12330389 + 1e5, atol=1.5e5)

    def test_a_world_has_one_grid_in_either_storage(self):
        write_both_ways(np.random.default_rng(1).random((45, 90)), 4)
        for crs in "EPSG:3857", "EPSG:3031", "ESRI:54009", GEOS:
            west = self.compute(f"calc A A=west.tif --crs '{crs}' --resample bilinear")
            self.assertEqual("--bounds" in self.said, crs in ("EPSG:3857", "EPSG:3031"))
            self.assertTrue(400 < west.size < 20000, crs)
            self.same(self.compute(f"calc A A=east.tif --crs '{crs}' --resample bilinear"), west, 1e-5)

    def test_a_cylindrical_world_has_no_empty_row(self):
        write_both_ways(np.ones((90, 180)), 2)
        for epsg in 6933, 4087:
            self.assertTrue((self.compute(f"calc A A=east.tif --crs EPSG:{epsg}") == 1).all())

    def test_inputs_meet_across_the_antimeridian(self):
        write("a_20200101.tif", [[1, 2]], cell=5, at=(170, 5), epsg=4326)
        write("a_20200102.tif", [[3, 4]], cell=5, at=(-180, 5), epsg=4326)
        self.same(self.compute("composite A 'A=a_*.tif' --reduce first"), [1, 2, 3, 4])
        self.assertEqual(edges(), [170, 0, 190, 5])
        write("b.tif", [[10, 20, 30]], cell=5, at=(175, 5), epsg=4326)
        self.same(self.compute("calc A+B A=a_20200102.tif B=b.tif"), [23, 34])
        write("world.tif", [np.arange(72)], cell=5, at=(0, 5), epsg=4326)
        write("c.tif", [[0, 0]], cell=5, at=(-5, 5), epsg=4326)
        self.same(self.compute("calc A+B A=world.tif B=c.tif"), [71, 0])
        self.assertEqual(self.compute("composite A A=world.tif A=c.tif --reduce max").shape, (1, 1, 72))


class OtherCommands(Case):
    def test_neighbours_lie_across_the_seam(self):
        cells = np.random.default_rng(2).integers(0, 9000, (20, 600))
        write_both_ways(cells, 0.6)
        for words in ("focal mean {} --radius 2", "terrain slope {}", "terrain aspect {}",
                      "calc 'focal_max(focal_mean(A, 1) - A, 2)' A={}"):
            self.same(self.compute(words.format("east.tif")), np.roll(self.compute(words.format("west.tif")), 300, 2))
        self.same(self.compute("focal sum west.tif --radius 1")[:, 1:2, :1], [cells[:3, [-1, 0, 1]].sum()])

    def test_zones_in_the_other_storage(self):
        write_both_ways(np.random.default_rng(3).integers(0, 99, (18, 36)), 10)
        for left in -20, 160:
            write("zones.tif", [[1, 1, 1, 2]], "uint8", cell=10, at=(left, 40), epsg=4326)
            west, east = (self.call(f"zonal A A={name}.tif --zones zones.tif --stats count,sum").stdout
                          for name in ("west", "east"))
            self.assertEqual(west, east)
            self.has(west, "\n1,A,3,", "\n2,A,1,")


def table(path, **columns):
    np.savetxt(path, np.column_stack(list(columns.values())), "%.12g", ",", header=",".join(columns), comments="")


class Interpolation(Case):
    def estimates(self, words):
        done = self.call(f"interpolate samples.csv --value v --at at.csv {words}")
        self.assertNotIn("warning", done.stderr)
        return np.array([float(line.split(",")[-1]) for line in done.stdout.splitlines()[1:]])

    def test_samples_on_both_sides_of_the_antimeridian(self):
        table("samples.csv", lon=[179.9, -179.9], lat=[0, 0], v=[10, 20])
        table("at.csv", lon=[180, -180], lat=[0, 0])
        np.testing.assert_allclose(self.estimates("--method idw"), 15)
        self.assertLess(self.compute("interpolate samples.csv --value v --method idw --resolution 0.05").size, 12)

    def test_every_method_is_the_same_wherever_longitudes_start(self):
        random = np.random.default_rng(4)
        for span in 20, 180:
            lon, lat = random.uniform(-span, span, 140), random.uniform(-span / 2, span / 2, 140)
            values, covariate = smooth(lon, lat), random.random(140)
            for method in "idw", "idw --k 5 --power 3", "kriging", "kriging --k 12", "gwr", "laswr", "laswr+xy":
                results = []
                for shift, start in (0, 0), (173, -180):
                    turned = (lon + shift - start) % 360 + start
                    table("samples.csv", lon=turned[:100], lat=lat[:100], c=covariate[:100], v=values[:100])
                    table("at.csv", lon=turned[100:] % 360, lat=lat[100:], c=covariate[100:])
                    results.append(self.estimates(f"c --method {method}"))
                np.testing.assert_allclose(*results, atol=1e-4, err_msg=method)

    def test_distances_on_a_globe_are_chords(self):
        random = np.random.default_rng(5)
        lon, lat, values = random.uniform(0, 360, 23), random.uniform(-90, 90, 23), random.random(23)
        table("samples.csv", lon=lon, lat=lat, v=values)
        got = self.compute("interpolate samples.csv --value v --method idw --resolution 10 --bounds -180,-90,180,90")
        cells = on_sphere(*np.mgrid[85:-90:-10, -175:180:10][::-1])
        weights = 1 / ((cells[..., None] - on_sphere(lon, lat)[:, None, None]) ** 2).sum(0)
        self.same(got, weights @ values / weights.sum(-1))

    def test_covariates_are_read_in_the_other_storage(self):
        write_both_ways(np.random.default_rng(6).random((18, 36)), 10)
        table("samples.csv", lon=[-5, -15, -25, -180, -35], lat=[5, 15, -90, 5, 45], v=[1, 2, 3, 4, 5])
        table("at.csv", lon=[-12, -22], lat=[3, 3])
        np.testing.assert_array_equal(*(self.estimates(f"c={name}.tif --method laswr") for name in ("west", "east")))
        self.assertNotIn("dropped", self.call("interpolate samples.csv --value v c=east.tif --validate").stderr)


main()
