"""Units and place: heights in feet, projections that distort, missing CRSs and datums. The truth is from GDAL."""
import json
import os
import pathlib

from harness import X, Y, Case, describe, gdal, main, np, read, sentinel2, write
from osgeo import osr

MODIS = "+proj=sinu +R=6371007.181"
OLD_HLS = ('PROJCS["UTM Zone 13, Northern Hemisphere",GEOGCS["Unknown datum based upon the WGS 84 ellipsoid",'
           'DATUM["Not_specified_based_on_WGS_84_spheroid",SPHEROID["WGS 84",6378137,298.257223563]],'
           'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],'
           'PARAMETER["latitude_of_origin",0],PARAMETER["central_meridian",-105],PARAMETER["scale_factor",0.9996],'
           'PARAMETER["false_easting",500000],PARAMETER["false_northing",0],UNIT["metre",1]]')
RAMP = np.tile(10.0 * np.arange(12), (12, 1))


def reference(text):
    crs = osr.SpatialReference()
    crs.SetFromUserInput(text)
    crs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return crs


def make(path, cells, crs="EPSG:32631", unit=None, cell=10, at=(X, Y)):
    """With no `at` it has no transform."""
    cells = np.array(cells, float, ndmin=2)
    file = gdal.GetDriverByName("GTiff").Create(path, *cells.shape[::-1], 1, gdal.GDT_Float64)
    if at:
        file.SetGeoTransform((at[0], cell, 0, at[1], 0, -cell))
    if crs:
        file.SetSpatialRef(reference(crs))
    if unit:
        file.GetRasterBand(1).SetUnitType(unit)
    file.GetRasterBand(1).WriteArray(cells)
    return file


def moved(source, target, x, y):
    points = osr.CoordinateTransformation(reference(source), reference(target)).TransformPoints(
        np.column_stack([np.ravel(x), np.ravel(y)]).tolist())
    return np.array(points)[:, :2].T.reshape(2, *np.shape(x))


class Units(Case):
    def clean(self, words):
        cells = self.compute(words)
        self.assertNotIn("warning", self.said, words)
        return cells

    def warned(self, words, *texts):
        cells = self.compute(words + " -q")
        self.has(self.said, "warning: ", *texts)
        return cells

    def percent(self, words):
        cells = self.clean(f"terrain slope {words} --percent")[0]
        return cells[cells.shape[0] // 2, cells.shape[1] // 2]

    def area(self, words):
        done = self.call(f"zonal {words} --stats area")
        self.said = done.stderr
        return float(done.stdout.split(",")[-1].strip() or "nan")


class Heights(Units):
    def test_the_vertical_crs_gives_the_unit(self):
        make("dem.tif", RAMP, "EPSG:26915+6360")
        self.assertAlmostEqual(self.clean("terrain slope dem.tif")[0, 5, 5], 16.95, 2)
        self.assertAlmostEqual(self.percent("dem.tif --crs EPSG:4326"), 30.48, 1)
        self.warned("terrain slope dem.tif -z 0.3048", "twice")
        self.assertAlmostEqual(self.percent("dem.tif --input-scale 0.3048"), 30.48, 2)

    def test_metres_on_a_grid_in_feet(self):
        make("dem.tif", RAMP, "EPSG:2263+5703", at=(1e6, 2e5))
        self.assertAlmostEqual(self.percent("dem.tif"), 328.08, 2)

    def test_the_unit_of_the_crs_outlasts_reprojection(self):
        make("feet.tif", RAMP, "EPSG:2263", at=(1e6, 2e5))
        make("metres.tif", RAMP, "EPSG:32618", at=(590000, 4510000))
        for words in "feet.tif", "feet.tif --crs EPSG:32618", "metres.tif --crs EPSG:2263":
            self.assertAlmostEqual(self.percent(words), 100, 0)
            self.clean(f"calc A A={words} --resample bilinear")
            os.replace("out.tif", "moved.tif")
            self.assertAlmostEqual(self.percent("moved.tif"), 100, 0)

    def test_feet_are_still_called_feet(self):
        make("dem.tif", np.full((9, 9), 100), "EPSG:26915+6360")
        for formula in "A", "A+0":
            self.assertEqual(np.nanmax(self.warned(f"calc {formula} A=dem.tif --crs EPSG:26916+5703", "0.3048")), 100)
            self.assertEqual(describe("out.tif")["bands"][0]["unit"], "US survey foot")
            self.clean(f"calc {formula} A=dem.tif --crs EPSG:26916")
            self.assertEqual(describe("out.tif")["bands"][0]["unit"], "US survey foot")
        self.warned("calc A*2 A=dem.tif --crs EPSG:26916+5703", "US survey foot")

    def test_a_formula_that_converts(self):
        make("dem.tif", RAMP, "EPSG:26915+6360")
        self.warned("calc A*0.3048 A=dem.tif", "--crs")
        self.assertEqual(describe("out.tif")["bands"][0]["unit"], "metre")
        self.clean("calc A*0.3048 A=dem.tif --crs EPSG:26915+5703")
        os.rename("out.tif", "metres.tif")
        self.assertAlmostEqual(self.percent("metres.tif"), 30.48, 2)

    def test_other_units(self):
        for unit, percent in ("cm", 1), ("Feet", 30.48), ("ftUS", 30.48), ("Meters", 100), ("unknown", 100):
            make("dem.tif", RAMP, unit=unit)
            self.assertAlmostEqual(self.percent("dem.tif"), percent, 2)
        make("dem.tif", RAMP, unit="cubits")
        self.warned("terrain slope dem.tif", "cubits")

    def test_vertical_datums(self):
        make("a.tif", [1, 2], "EPSG:32631+5773")
        make("b.tif", [1, 2], "EPSG:32631+3855")
        self.warned("calc A-B A=a.tif B=b.tif", "EGM96", "EGM2008")


class Meetings(Units):
    def test_formulas(self):
        make("a.tif", [1, 2], unit="m")
        make("b.tif", [1, 2], unit="ft")
        for formula in ("A-B", "A>B", "max(A,B)", "A>1?A:B", "coalesce(A,B)", "median(A,B,A+1)", "(A+1)-abs(B)",
                        "0.3*A+0.7*B", "nd(A,B)"):
            self.warned(f"calc '{formula}' A=a.tif B=b.tif", "mixes units", "in m", "in ft")
        for formula in "A*B", "A/B", "A-B*0.3048", "A*3.28-B", "B>1?A:0", "A>1&&B>1", "[A,B]":
            self.clean(f"calc '{formula}' A=a.tif B=b.tif")
        self.clean("calc A-B A=a.tif B=b.tif --input-scale B=0.3048")

    def test_spellings(self):
        for first, second in (("m", "Metres"), ("ft", "US survey foot"), ("degC", "degrees_Celsius"), ("K", "kelvin"),
                              ("m/s", "m s-1"), ("kg m**-2 s**-1", "kg/m^2/s"), ("mm/day", "millimetres per day")):
            make("a.tif", [1], unit=first)
            make("b.tif", [1], unit=second)
            self.clean("calc A-B A=a.tif B=b.tif")
        for first, second in ("m/s", "km/h"), ("mm/day", "mm"), ("m2", "m"), ("K", "°C"):
            make("a.tif", [1], unit=first)
            make("b.tif", [1], unit=second)
            self.warned("calc A-B A=a.tif B=b.tif", first, second)
        for formula in "A-273.15-B", "A-B-273.15", "273.15+(B-A)":
            self.clean(f"calc '{formula}' A=a.tif B=b.tif")
        for formula in "A-B-1", "A>273.15?A-B:0":
            self.warned(f"calc '{formula}' A=a.tif B=b.tif", "mixes units")

    def test_mosaics_and_composites(self):
        make("1.tif", [1, 2], "EPSG:26915+5703")
        for crs, unit in ("EPSG:26915+6360", None), ("EPSG:26915", "ft"):
            make("2.tif", [1, 2], crs, unit)
            for words in "A --reduce first", "A*2 --reduce mean", "A>1 --reduce max":
                self.warned(f"composite {words} A=?.tif", "1.tif is in metre", "2.tif in")
        make("2.tif", [1, 2], "EPSG:26915", "m")
        self.clean("composite A --reduce mean A=?.tif")

    def test_a_band_with_no_unit_has_that_of_its_crs(self):
        make("a.tif", [1, 2], unit="ft")
        make("b.tif", [1, 2])
        self.warned("calc A-B A=a.tif B=b.tif", "by its CRS")
        self.clean("calc A*0.3048-B A=a.tif B=b.tif")


class Ground(Units):
    # Each with its globe, and a place.
    PLACES = ((MODIS, "+R=6371007.181", 100, 45), ("EPSG:3857", "+datum=WGS84", 10, 60),
              ("EPSG:3413", "+datum=WGS84", 100, 85), ("EPSG:6933", "+datum=WGS84", -179.9, -70),
              ("EPSG:32631", "+datum=WGS84", 25, 30), ("ESRI:54009", "+R=6378137", -120, 50),
              ("+proj=geos +h=35785831 +datum=WGS84", "+datum=WGS84", 40, 50))

    def lattice(self, crs, globe, longitude, latitude, plane, positions):
        """The corner of a grid of 100 m cells, and where positions on it are on a plane that touches the globe."""
        degrees = f"+proj=longlat {globe}"
        at = moved(degrees, crs, longitude, latitude)
        places = moved(crs, degrees, *np.meshgrid(at[0] + 100 * positions, at[1] - 100 * positions))
        return tuple(at), moved(degrees, f"+proj={plane} +lon_0={longitude} +lat_0={latitude} {globe}", *places)

    def test_slope_aspect_and_hillshade(self):
        for crs, globe, longitude, latitude in self.PLACES:
            with self.subTest(crs):
                at, (east, north) = self.lattice(crs, globe, longitude, latitude, "stere", np.arange(5) - 1.5)
                make("dem.tif", 0.06 * east + 0.08 * north, crs, at=(at[0] - 200, at[1] + 200), cell=100)
                tolerance = 6 if crs == "ESRI:54009" else 1  # its sphere's latitudes are taken for WGS 84's
                self.assertAlmostEqual(self.clean("terrain slope dem.tif")[0, 2, 2], 5.7106, delta=0.005 * tolerance)
                self.assertAlmostEqual(self.clean("terrain aspect dem.tif")[0, 2, 2], 216.87, delta=0.1 * tolerance)
                self.assertEqual(self.clean("terrain hillshade dem.tif")[0, 2, 2], 177)

    def test_areas(self):
        for crs, globe, longitude, latitude in self.PLACES:
            with self.subTest(crs):
                at, (x, y) = self.lattice(crs, globe, longitude, latitude, "laea", np.arange(0, 601, 20))
                x, y = x[:5], y[:5]
                truth = abs((x[1:, 1:] - x[:-1, :-1]) * (y[1:, :-1] - y[:-1, 1:]) -
                            (y[1:, 1:] - y[:-1, :-1]) * (x[1:, :-1] - x[:-1, 1:])) / 2
                cells = np.ones((80, 600))
                cells[:, :100] = np.nan
                make("a.tif", cells, crs, at=at, cell=100)
                self.assertAlmostEqual(self.area("a.tif") / truth[:, 5:].sum(), 1, 4)
                rows = self.call("zonal a.tif --classes").stdout.splitlines()
                by_class = dict(zip(*(row.split(",") for row in rows)))
                self.assertAlmostEqual(float(by_class["area"]) / truth[:, 5:].sum(), 1, 4)

    def test_the_globe_with_space_round_it(self):
        make("a.tif", np.ones((150, 150)), "+proj=aeqd +R=6371000", at=(-21e6, 21e6), cell=28e4)
        self.assertAlmostEqual(self.area("a.tif") / (4 * np.pi * 6371000 ** 2), 1, 2)

    def test_round_the_pole(self):
        x, y = np.meshgrid(np.arange(-300, 301), np.arange(-300, 301))
        make("dem.tif", -10 * np.hypot(x, y), "EPSG:3413", at=(-30050, 30050), cell=100)
        away = np.hypot(x, y)[1:-1, 1:-1] > 10
        self.assertLess(abs(self.clean("terrain aspect dem.tif")[0, 1:-1, 1:-1][away] - 180).max(), 0.1)
        self.assertFalse(np.isnan(self.clean("terrain slope dem.tif")).any())

    def test_on_the_map(self):
        make("dem.tif", RAMP, "EPSG:3857")
        self.assertEqual(self.percent("dem.tif --on-map"), 100)


class Place(Units):
    def test_control_points(self):
        points = [gdal.GCP(X + 30 * col, Y - 30 * row, 0, col, row) for col in (0, 8) for row in (0, 8)]
        make("a.tif", np.ones((8, 8)), None, at=None).SetGCPs(points, reference("EPSG:32631"))
        self.assertTrue(np.isnan(self.area("a.tif -q")))
        self.has(self.said, "warning: ", "control points")
        for words in ("zonal a.tif --crs EPSG:32631", "calc A A=a.tif --crs EPSG:4326 -o out.tif",
                      "terrain slope a.tif -o out.tif", "calc A A=a.tif --resolution 60 -o out.tif"):
            self.refused(words, 1, "control points")
        self.clean("calc A*2 A=a.tif")
        self.warned("calc A+x() A=a.tif", "gdalwarp")

    def test_rpcs(self):
        for offset, path in enumerate(("a.tif", "b.tif")):
            model = {f"{axis}_{part}": str(10 + offset) for axis in ("LINE", "SAMP", "LAT", "LONG", "HEIGHT")
                     for part in ("OFF", "SCALE")}
            model |= {f"{axis}_{part}_COEFF": "1 " * 20 for axis in ("LINE", "SAMP") for part in ("NUM", "DEN")}
            make(path, RAMP, None, at=None).SetMetadata(model, "RPC")
        for words in "terrain slope a.tif", "calc A A=a.tif --crs EPSG:4326":
            self.refused(f"{words} -o out.tif", 1, "RPCs")
        for words in "calc A-B A=a.tif B=b.tif", "composite A A=?.tif --reduce mean", "calc A+y() A=a.tif":
            self.warned(words, "only by", "RPCs")
        self.area("a.tif -q")
        self.has(self.said, "warning: ", "RPCs")

    def test_no_transform_or_no_crs(self):
        make("a.tif", RAMP, None, at=None)
        make("b.tif", RAMP, None)
        for path, fix in ("a.tif", "world file"), ("b.tif", "--input-crs"):
            self.warned(f"terrain slope {path}", fix)
            self.area(f"{path} -q")
            self.has(self.said, "warning: ", fix)

    def test_prj(self):
        make("a.tif", RAMP, None, at=None)
        make("placed.tif", RAMP)
        pathlib.Path("a.tfw").write_text(f"10\n0\n0\n-10\n{X + 5}\n{Y - 5}\n")
        wanted = self.compute("calc A A=placed.tif --crs EPSG:32632")
        self.refused("calc A A=a.tif --crs EPSG:32632 -o x.tif", 1, "--input-crs")
        crs = reference("EPSG:32631")
        for text in crs.ExportToWkt(["FORMAT=WKT1_ESRI"]), "\ufeff" + crs.ExportToPrettyWkt() + "\r\n":
            pathlib.Path("a.prj").write_text(text, encoding="utf-8")
            self.same(self.clean("calc A A=a.tif --crs EPSG:32632"), wanted)
        pathlib.Path("a.prj").write_text("Projection UTM\nZone 31\n")
        self.same(self.clean("calc A A=a.tif --crs EPSG:32632 --input-crs 32631"), wanted)
        self.has(self.said, "a.prj is ignored")
        pathlib.Path("placed.prj").write_text(reference("EPSG:4326").ExportToWkt())
        self.assertEqual(self.crs_of("placed.tif"), "EPSG:32631")

    def crs_of(self, words):
        return json.loads(self.call(f"info {words} --json").stdout)["crs"]

    def test_input_crs(self):
        make("a.tif", RAMP, None)
        make("b.tif", RAMP)
        for crs in "EPSG:32631", "'+proj=utm +zone=31 +datum=WGS84'", f"'{reference('EPSG:32631').ExportToWkt()}'":
            self.assertEqual(self.crs_of(f"a.tif --input-crs {crs}"), "EPSG:32631")
            self.same(self.clean(f"calc A-B A=a.tif B=b.tif --input-crs A={crs}"), 0 * RAMP)
        for words in "focal mean a.tif", "terrain slope a.tif", "composite A A=?.tif --reduce max", \
                "index ndvi red=a.tif nir=b.tif", "calc B B=b.tif --like a.tif":
            self.clean(f"{words} --input-crs EPSG:32631")
            self.assertEqual(self.crs_of("out.tif"), "EPSG:32631")
        self.assertEqual(self.area("b.tif --zones a.tif --input-crs EPSG:32631"), 1200)
        self.assertEqual(self.crs_of("b.tif --input-crs b.tif=EPSG:32632"), "EPSG:32632")
        self.warned("calc B B=b.tif --input-crs EPSG:32632", "B=CRS")
        self.refused("calc B B=b.tif --input-crs C=EPSG:32632 -o x.tif", 2, '"C"')
        self.refused("info a.tif --input-crs 4326 --input-crs 32631", 2, "twice")

    def test_input_crs_of_a_folder(self):
        sentinel2("scene", 1)
        self.clean("calc red --scene scene --input-crs red=EPSG:32632")
        self.assertEqual(self.crs_of("out.tif"), "EPSG:32632")

    def test_old_hls(self):
        make("old.tif", [1, 2], OLD_HLS)
        make("new.tif", [3, 5], "EPSG:32613")
        for words in "calc B-A A=old.tif B=new.tif", "calc A-B A=new.tif B=old.tif":
            self.same(self.clean(words), [2, 3])
            self.has(self.said, "unknown datum", "EPSG:32613")
        self.same(self.clean("composite A A=[on][le]?.tif --reduce max"), [3, 5])
        for other in "EPSG:32614", "EPSG:26713":
            make("new.tif", [3, 5], other)
            self.refused("calc B-A A=old.tif B=new.tif -o x.tif", 1, "line up")


class Proj(Units):
    def test_no_database(self):
        write("a.tif", RAMP, epsg=26711)
        broken = os.environ | {"PROJ_DATA": "/nonexistent", "PROJ_LIB": "/nonexistent"}
        for words in "calc A A=a.tif --crs EPSG:32611", "calc A A=a.tif --crs EPSG:3035", "terrain slope a.tif":
            self.call("calc A A=a.tif -o copy.tif --overwrite", env=broken)
            self.refused(f"{words} -o out.tif", 2 if "3035" in words else 1, "proj.db", env=broken)
        self.same(read("copy.tif"), RAMP)

    def test_a_missing_grid(self):
        if any(os.path.exists(f"{folder}/us_noaa_conus.tif") for folder in osr.GetPROJSearchPaths()):
            self.skipTest("the grid is installed")
        write("a.tif", RAMP, epsg=26711)
        self.warned("calc A A=a.tif --crs EPSG:32611", "us_noaa", "projsync")

    def test_no_known_shift(self):
        make("a.tif", RAMP, "+proj=utm +zone=31 +ellps=intl")
        self.warned("calc A A=a.tif --crs EPSG:32631", "+towgs84")
        self.clean("calc A A=a.tif --crs EPSG:32631 "
                   "--input-crs 'A=+proj=utm +zone=31 +ellps=intl +towgs84=-87,-98,-121'")
        for crs in MODIS, "EPSG:26915", OLD_HLS:
            make("a.tif", RAMP, crs)
            self.clean("calc A A=a.tif --crs EPSG:4326")

    def test_its_reason_is_passed_on(self):
        write("a.tif", RAMP)
        self.refused("calc A A=a.tif --crs '+proj=utm +zone=99' -o out.tif", 2, "zone")
        self.refused("calc A A=a.tif --crs EPSG:99999 -o out.tif", 2, "not found")
        self.refused("calc A A=a.tif --crs '+proj=longlat +R=1737400' -o out.tif", 1, "celestial body")


main()
