"""--clip, polygons in formulas and `tilealg sample`, against GDAL and numpy."""
import csv
import io
import json
import pathlib

from harness import ND, Case, X, Y, gdal, main, np, read, real_data, write

UTM = {"type": "name", "properties": {"name": "EPSG:32631"}}
RING = [[(53, 41), (5912, 403), (5407, 6204), (2803, 2009), (211, 6598)], [(903, 707), (2001, 811), (1507, 1903)]]
PLOT = [[(1201, 302), (4103, 1407), (1805, 3301)]]


def polygons(path, shapes, codes=(7, 3), crs=UTM):
    """Vertices are in metres to the right of and below the rasters' corner."""
    features = [{"type": "Feature", "properties": {"code": code, "name": f"n{code}"},
                 "geometry": {"type": "Polygon",
                              "coordinates": [[(X + x, Y - y) for x, y in ring + ring[:1]] for ring in rings]}}
                for rings, code in zip(shapes, codes)]
    pathlib.Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features} |
                                             ({"crs": crs} if crs else {})))


def burnt(source, like, field=None):
    grid = gdal.Open(like)
    file = gdal.GetDriverByName("MEM").Create("", grid.RasterXSize, grid.RasterYSize, 1, gdal.GDT_Float64)
    file.SetGeoTransform(grid.GetGeoTransform())
    file.SetProjection(grid.GetProjection())
    gdal.Rasterize(file, source, **({"attribute": field} if field else {"burnValues": [1]}))
    return file.ReadAsArray()


def window(part, whole):
    """Where one file's cells lie in another's."""
    inner, outer = gdal.Open(part), gdal.Open(whole).GetGeoTransform()
    own = inner.GetGeoTransform()
    col, row = (own[0] - outer[0]) / outer[1], (own[3] - outer[3]) / outer[5]
    assert abs(col - round(col)) + abs(row - round(row)) < 1e-6
    return np.s_[..., round(row):round(row) + inner.RasterYSize, round(col):round(col) + inner.RasterXSize]


def spoil_block(path, col, row):
    image = gdal.Open(path)
    with open(path, "r+b") as file:
        file.seek(int(image.GetRasterBand(1).GetMetadataItem(f"BLOCK_OFFSET_{col}_{row}", "TIFF")))
        file.write(b"\xff" * 64)


class Base(Case):
    def setUp(self):
        super().setUp()
        self.cells = np.random.default_rng(1).integers(1, 200, (700, 640)).astype(float)
        write("a.tif", self.cells, "uint16", options=["TILED=YES", "COMPRESS=DEFLATE"])
        polygons("p.geojson", [RING, PLOT])

    def rows(self, words):
        done = self.call(words)
        self.said = done.stderr
        return list(csv.DictReader(io.StringIO(done.stdout)))


class Clip(Base):
    def check(self, words, source="p.geojson"):
        """The cells are those of the same job with no clip, where GDAL burns the polygons."""
        self.call(f"{words} -o whole.tif --overwrite")
        got = self.compute(f"{words} --clip {source}")
        wanted = np.where(burnt(source, "whole.tif"), read("whole.tif"), ND)
        self.same(got, wanted[window("out.tif", "whole.tif")], 1e-4)
        self.assertEqual(np.isfinite(got).sum(), np.isfinite(wanted).sum())
        self.assertNotIn("warning", self.said)
        return got

    def test_formula(self):
        got = self.check("calc 'A * 2' A=a.tif")
        self.assertEqual(got.shape, (1, 656, 587))
        self.has(self.said, f"{np.isfinite(got).sum():,}")
        self.check("calc 'isnodata(A)' A=a.tif --type uint8")
        self.check("calc A A=a.tif --resolution 32 --resample average")
        self.has(self.call("calc A A=a.tif --clip p.geojson --explain 10,20").stdout, f"A = {self.cells[24, 15]:.0f}")

    def test_reprojected_cells_do_not_depend_on_the_grids_corner(self):
        for options in "--crs EPSG:3035", "--crs EPSG:4326", "--crs EPSG:4326 --resample bilinear --type float32":
            self.call(f"calc A A=a.tif {options} -o whole.tif --overwrite")
            got = self.compute(f"calc A A=a.tif {options} --clip p.geojson")
            inside = np.isfinite(got)
            self.assertGreater(inside.sum(), 100000)
            self.same(got, np.where(inside, read("whole.tif")[window("out.tif", "whole.tif")], ND), 1e-4)

    def test_neighbours_outside_count(self):
        for words in "calc 'focal_mean(A, 3)' A=a.tif", "focal max a.tif --radius 9", "terrain slope a.tif":
            self.check(words)

    def test_scenes(self):
        for day in 1, 11, 21:
            write(f"d/2020-01-{day:02}.tif", self.cells + day, "uint16")
        self.check("composite A A='d/*.tif' --reduce count,median")
        self.check("composite A A='d/*.tif' --reduce first")
        self.check("series A A='d/*.tif' --every 5d --gaps linear")

    def test_pictures_gain_nodata(self):
        write("rgb.tif", [np.full((700, 640), 255)] * 3, "uint8")
        got = self.compute("calc A A=rgb.tif --clip p.geojson --type uint8")
        self.assertEqual(np.isfinite(got).sum(), 3 * burnt("p.geojson", "a.tif").sum())

    def test_across_the_ends_of_a_global_grid(self):
        write("g.tif", [np.arange(36)] * 18, cell=10, at=(0, 90), epsg=4326)
        ring = [[-19, 1], [19, 1], [19, 9], [-19, 9]]
        pathlib.Path("g.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
        self.same(self.compute("calc A A=g.tif --clip g.geojson"), [34, 35, 0, 1])
        self.same(self.compute("focal min g.tif --radius 1 --clip g.geojson"), [33, 0, 0, 0])

    def test_map(self):
        rows = "".join(f"{X + 900 * i},{Y - 130 * i * i},{i}\n" for i in range(7))
        pathlib.Path("s.csv").write_text("x,y,v\n" + rows)
        self.check("interpolate s.csv --value v --method idw --like a.tif")

    def test_fill(self):
        got = self.compute("calc A A=a.tif --clip p.geojson --type uint8 --nodata none --fill 222")
        self.same(got, np.where(burnt("p.geojson", "a.tif"), self.cells, 222)[window("out.tif", "a.tif")])

    def test_whole_raster_values(self):
        inside = self.cells[burnt("p.geojson", "a.tif") > 0]
        for formula in "global_mean(A)", "global_mean(A) + 0 * focal_max(A, 2)":
            self.assertAlmostEqual(np.nanmax(self.compute(f"calc '{formula}' A=a.tif --clip p.geojson")),
                                   inside.mean(), 4)

    def test_a_margin_neither_moves_nor_widens_a_scene(self):
        write("part/2020-01-01.tif", self.cells)
        write("part/2020-02-01.tif", self.cells[:len(self.cells) // 2, :self.cells.shape[1] // 2])
        call = "A='part/*' --clip p.geojson --reduce count,sum --type float64"
        for formula in "isnodata({})", "global_mean(A) + 0 * {}":
            self.same(self.compute(f"composite '{formula.format('(A + focal_max(A, 3))')}' {call}"),
                      self.compute(f"composite '{formula.format('A')}' {call}"))

    def test_table_and_picture(self):
        inside = self.cells[burnt("p.geojson", "a.tif") > 0]
        for values in "a.tif", "A A=a.tif":
            row, = self.rows(f"zonal {values} --clip p.geojson --stats count,sum,fraction")
            self.assertEqual([float(row[key]) for key in ("count", "sum", "fraction")], [inside.size, inside.sum(), 1])
        self.call("render a.tif --clip p.geojson -o a.png")
        self.assertEqual((gdal.Open("a.png").ReadAsArray()[3] > 0).sum(), inside.size)

    def test_blocks_outside_are_not_read(self):
        polygons("ends.geojson", [[[(5, 5), (900, 5), (5, 900)]], [[(6300, 6900), (5500, 6900), (6300, 6000)]]])
        wanted = self.check("calc A A=a.tif", "ends.geojson")
        spoil_block("a.tif", 1, 1)
        self.call("calc A A=a.tif -o bad.tif", 1)
        self.same(self.compute("calc A A=a.tif --clip ends.geojson"), wanted)

    def test_bad_polygons(self):
        polygons("metres.geojson", [PLOT], crs=None)
        self.compute("calc A A=a.tif --clip metres.geojson")
        self.assertEqual(self.said.count("warning"), 1)
        for mend in "EPSG:32631", "metres.geojson=EPSG:32631":
            self.compute(f"calc A A=a.tif --clip metres.geojson --input-crs {mend}")
            self.assertNotIn("warning", self.said)
        polygons("far.geojson", [[[(9000, 0), (9900, 0), (9900, 900)]]])
        self.refused("calc A A=a.tif --clip far.geojson -o o.tif", 1, "far.geojson misses", "509000", "500000")
        polygons("tiny.geojson", [[[(1, 1), (3, 1), (3, 3)]]])
        self.compute("calc A A=a.tif --clip tiny.geojson")
        self.has(self.said, "warning", "no cell's centre")

    def test_real(self):
        folder = real_data(self, "vectors/sao-miguel")
        gdal.VectorTranslate("island.geojson", f"{folder}/concelhos.gpkg")
        self.check(f"calc A A={folder}/gpw_v411_2020_count_2020.tif", "island.geojson")


class Burn(Base):
    def test_as_gdal_rasterize(self):
        codes = burnt("p.geojson", "a.tif", "code")
        self.same(self.compute("calc 'A + Z / 2' Z=p.geojson:code A=a.tif"), self.cells + codes / 2)
        self.assertNotIn("warning", self.said)
        self.same(self.compute("calc 'Z ? A : -1' Z=p.geojson A=a.tif"), np.where(codes, self.cells, -1))
        self.same(self.compute("calc Z Z=p.geojson:code --like a.tif --input-nodata Z=0"), np.where(codes, codes, ND))
        got = self.compute("calc Z Z=p.geojson:code --resolution 25")
        self.same(got, burnt("p.geojson", "out.tif", "code"))

    def test_on_the_grid_of_the_job(self):
        got = self.compute("calc 'Z + 0 * A' A=a.tif Z=p.geojson:code --resolution 4 --resample bilinear")
        self.same(got, burnt("p.geojson", "out.tif", "code"))

    def test_in_every_scene(self):
        for day in 1, 2:
            write(f"d/2020-01-0{day}.tif", self.cells, "uint16")
        self.same(self.compute("composite A A='d/*.tif' Z=p.geojson:code --mask 'Z == 3' --reduce sum"),
                  np.where(burnt("p.geojson", "a.tif", "code") == 3, 2 * self.cells, ND))

    def test_fields(self):
        self.refused("calc A*Z A=a.tif Z=p.geojson:name -o o.tif", 2, "is text", "code")
        self.refused("calc A*Z A=a.tif Z=p.geojson:kode -o o.tif", 2, "code", "name")
        self.refused("calc Z Z=p.geojson -o o.tif", 2, "--like")
        polygons("gap.geojson", [PLOT, RING], codes=(1.5, None))
        self.assertTrue(np.isnan(self.compute("calc Z Z=gap.geojson:code --like a.tif")[0, 50, 30]))


class Sample(Base):
    def table(self, count):
        at = np.random.default_rng(2).uniform(0.5, [639.5, 699.5], (count, 2)).round(3)
        pathlib.Path("t.csv").write_text("id,x,y\n" + "".join(f"{i:05},{X + 10 * col:.2f},{Y - 10 * row:.2f}\n"
                                                              for i, (col, row) in enumerate(at)))
        return at.T

    def test_nearest_and_bilinear(self):
        for count in 30, 3000:
            col, row = self.table(count)
            rows = self.rows("sample a.tif --at t.csv")
            self.assertEqual([r["id"] for r in rows], [f"{i:05}" for i in range(count)])
            self.assertEqual([float(r["value"]) for r in rows], list(self.cells[row.astype(int), col.astype(int)]))
            left, top = (col - 0.5).astype(int), (row - 0.5).astype(int)
            wanted = sum(self.cells[r, c] * (1 - abs(c + 0.5 - col)) * (1 - abs(r + 0.5 - row))
                         for r in (top, top + 1) for c in (left, left + 1))
            rows = self.rows("sample a.tif --at t.csv --resample bilinear")
            np.testing.assert_allclose([float(r["value"]) for r in rows], wanted, atol=1e-6)

    def test_dates_in_passes(self):
        col, row = self.table(4000)
        for day in range(1, 29):
            write(f"d/2020-01-{day:02}.tif", self.cells[:100, :100] + day, "uint16")
        words = "sample '[a = A, b = -A, c = A, d = A]' A='d/*.tif' --at t.csv"
        rows = self.rows(f"{words} --threads 1")
        self.assertEqual([(r["id"], r["date"]) for r in rows[27:29]],
                         [("00000", "2020-01-28"), ("00001", "2020-01-01")])
        wanted = np.where((col < 100) & (row < 100), self.cells[row.astype(int), col.astype(int)], ND)
        np.testing.assert_array_equal([float(r["b"] or "nan") for r in rows],
                                      -np.add.outer(wanted, range(1, 29)).ravel())
        self.assertEqual(self.rows(f"{words} --threads 3 --memory 4M"), rows)
        self.has(self.said, "passes")

    def test_own_columns(self):
        pathlib.Path("t.csv").write_text(f'name;value;x;y\n=1+1;-3,5;{X + 5};{Y - 5}\n"a ""b""";007;1;1\nc;;;\n')
        self.assertEqual([(r["name"], r["value"], r["value_2"]) for r in self.rows("sample a.tif --at t.csv")],
                         [("'=1+1", "-3,5", f"{self.cells[0, 0]:.0f}"), ('a "b"', "007", ""), ("c", "", "")])
        self.has(self.said, "1 point outside", "1 point with no coordinates")

    def test_vector_file(self):
        shapes = [{"type": "MultiPoint", "coordinates": [[X + 15, Y - 5], [X + 5, Y - 15]]}, None]
        pathlib.Path("v.geojson").write_text(json.dumps({"type": "FeatureCollection", "crs": UTM, "features": [
            {"type": "Feature", "properties": {"id": "01"}, "geometry": shape} for shape in shapes]}))
        self.assertEqual([(r["id"], r["x"], r["value"]) for r in self.rows("sample a.tif --at v.geojson")],
                         [("01", "500015", f"{self.cells[0, 1]:.0f}"), ("01", "500005", f"{self.cells[1, 0]:.0f}"),
                          ("01", "", "")])
        self.refused("sample a.tif --at p.geojson", 1, "polygons")

    def test_round_the_globe(self):
        write("g.tif", [[1, 2, 3, 9]] * 2, cell=90, at=(0, 90), epsg=4326)
        pathlib.Path("t.csv").write_text("lon,lat\n0,10\n-45,0\n")
        self.assertEqual([(r["lon"], r["value"]) for r in self.rows("sample g.tif --at t.csv --resample bilinear")],
                         [("0", "5"), ("-45", "9")])

    def test_only_blocks_under_points_are_read(self):
        pathlib.Path("t.csv").write_text(f"x,y\n{X + 5},{Y - 2600}\n{X + 2600},{Y - 5}\n")
        spoil_block("a.tif", 0, 0)
        spoil_block("a.tif", 1, 1)
        self.assertEqual([float(r["value"]) for r in self.rows("sample a.tif --at t.csv")],
                         [self.cells[260, 0], self.cells[0, 260]])

    def test_all_outside(self):
        pathlib.Path("t.csv").write_text("x,y\n1,2\n")
        self.assertEqual(len(self.rows("sample a.tif --at t.csv")), 1)
        self.has(self.said, "warning", "misses", "500000")


main()
