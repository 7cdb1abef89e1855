"""Choosing among listed scenes, mosaicking their passes, and freezing them as a table, against numpy and GDAL."""
import csv
import io
import json
import os
import pathlib
import shutil
import sys

from harness import ND, ROOT, X, Y, Case, band_names, describe, doubled, gdal, main, np, state_cloud, write
from osgeo import osr

sys.path.insert(0, str(ROOT / "tests" / "support"))
from mock_server import MockServer, offline_environment  # noqa: E402

SIDE = 40


def transformed(x, y, source, target):
    systems = [osr.SpatialReference(), osr.SpatialReference()]
    for system, code in zip(systems, (source, target)):
        system.ImportFromEPSG(code)
        system.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return osr.CoordinateTransformation(*systems).TransformPoint(x, y)[:2]


def item(name, day, cloud=10, at=(X, Y), epsg=32631, exists=True):
    """A Sentinel-2 item, whose swir16 is never written. Returns it, its red, and where it is clear."""
    random = np.random.default_rng(list(name.encode()))
    numbers = random.integers(1100, 5000, (2, SIDE, SIDE))
    numbers[0][random.random((SIDE, SIDE)) < 0.1] = 0
    numbers[0, 5, 5] = 65535
    classes = random.choice([4, 4, 5, 8], (SIDE // 2,) * 2)
    assets = {}
    for key, cells in ("red", numbers[0]), ("nir", numbers[1]), ("scl", classes), ("swir16", classes):
        cell = 10 * SIDE // len(cells)
        if exists and key != "swir16":
            write(f"{name}/{key}.tif", cells, "uint8" if key == "scl" else "uint16", cell=cell, at=at, epsg=epsg)
        band = {"nodata": 0} if key == "scl" else {"nodata": 0, "scale": 0.0001, "offset": -0.1}
        assets[key] = {"href": f"{name}/{key}.tif", "type": "image/tiff; application=geotiff", "raster:bands": [band],
                       "proj:shape": cells.shape, "proj:transform": [cell, 0, at[0], 0, -cell, at[1]]}
    corners = np.array([transformed(at[0] + x, at[1] - y, epsg, 4326) for x in (0, 10 * SIDE) for y in (0, 10 * SIDE)])
    properties = {"datetime": f"2024-06-{day:02}T10:56:{len(name):02}.024Z", "platform": "sentinel-2a",
                  "constellation": "sentinel-2", "proj:epsg": epsg, "s2:processing_baseline": "05.10"}
    if cloud is not None:
        properties["eo:cloud_cover"] = cloud
    feature = {"type": "Feature", "stac_version": "1.0.0", "id": name, "collection": "sentinel-2-c1-l2a", "links": [],
               "bbox": [*corners.min(0), *corners.max(0)], "geometry": None, "properties": properties, "assets": assets}
    return feature, np.where((numbers[0] == 0) | (numbers[0] == 65535), ND, numbers[0] * 1e-4 - 0.1), \
        doubled(classes != 8)


def save(*items):
    pathlib.Path("items.json").write_text(json.dumps({"type": "FeatureCollection", "features": [i[0] for i in items]}))
    return items


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def save_rows(path, rows, **dialect):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)


class Passes(Case):
    def test_overlaps_count_once(self):
        """Pieces at random places over several tiles, each with holes."""
        random, size = np.random.default_rng(4), (300, 1100)
        lines, passes = ["date,pass,A,cloud"], np.full((3, 2, *size), ND)
        for piece in range(9):
            rows, cols = size if piece == 0 else random.integers(50, (300, 700))
            top, left = random.integers(0, np.array(size) - (rows, cols) + 1)
            cells = random.integers(0, 4, (rows, cols)) * (piece + 1)
            write(f"{piece}.tif", cells, "uint8", nodata=0, at=(X + 10 * left, Y - 10 * top))
            lines.append(f"2020-01-0{piece % 3 * 3 + 1 + piece // 8},p{piece % 3},{piece}.tif,{20 - piece}")
            values, scores = passes[piece % 3, :, top:top + rows, left:left + cols]
            free = np.isnan(values) & (cells > 0)
            values[free], scores[free] = cells[free], piece
        pathlib.Path("t.csv").write_text("\n".join(lines))
        values, scores = passes[:, 0], passes[:, 1]
        self.same(self.compute("composite A --scenes t.csv --reduce count,median,sum"),
                  [np.isfinite(values).sum(0), np.nanmedian(values, 0),
                   np.where(np.isfinite(values).any(0), np.nansum(values, 0), ND)])
        self.has(self.said, "9 scenes in 3 passes")
        self.assertNotIn("warning", self.said)
        self.same(self.compute("composite [A,A/2,A,A,A+1] --scenes t.csv --reduce max")[4:], np.nanmax(values, 0) + 1)
        self.same(self.compute("composite A --scenes t.csv --best -cloud"),
                  np.take_along_axis(values, np.nan_to_num(scores, nan=-1).argmax(0)[None], 0))
        table = rows_of(self.call("zonal A --scenes t.csv --stats count,sum").stdout)
        self.assertEqual([(row["date"], int(row["count"]), float(row["sum"])) for row in table],
                         [(f"2020-01-0{3 * k + 1}", np.isfinite(v).sum(), np.nansum(v)) for k, v in enumerate(values)])

    def test_only_a_pass_merges(self):
        write("a.tif", [1, 2])
        write("b.tif", [3, 4], at=(X + 10, Y))
        for heading, cells, counts in ("orbit", "77", [1, 2, 1]), ("pass", "77", [1, 1, 1]), ("pass", "  ", [1, 2, 1]):
            pathlib.Path("t.csv").write_text(f"A,{heading}\na.tif,{cells[0]}\nb.tif,{cells[1]}\n")
            self.same(self.compute("composite A --scenes t.csv --reduce count"), counts)
        pathlib.Path("t.csv").write_text("date,A,pass\n2020-01-01,a.tif,ASCENDING\n2020-03-01,b.tif,ASCENDING\n")
        self.compute("composite A --scenes t.csv --reduce count")
        self.has(self.said, "warning", "60 days apart")


class Choosing(Case):
    def test_where(self):
        a, b, _, _ = save(item("a", 1, 5), item("b", 6, 30), item("c", 11, 80, exists=False),
                          item("d", 16, None, exists=False))
        self.same(self.compute("composite red --stac items.json --where 'cloud < 40' --mask clear --reduce mean"),
                  np.nanmean([np.where(scene[2], scene[1], ND) for scene in (a, b)], 0))
        self.has(self.said, "1 of 4 scenes lack a number")
        self.same(self.compute("composite red --stac items.json --where 'day < 10' --best cloud"),
                  np.where(np.isnan(b[1]), a[1], b[1]))
        self.has(self.said, "add --mask clear")
        self.refused("composite red --stac items.json --where 'clod < 4' --reduce max -o x.tif", 2, "mean `cloud`")
        self.refused("composite red --stac items.json --where 'cloud < 1' --reduce max -o x.tif", 1, "4 are left out")
        self.refused("composite swirr1 --stac items.json --reduce max -o x.tif", 2, "mean `swir1`")

    def test_a_missing_score_loses(self):
        a, _ = save(item("a", 1, 50), item("b", 6, None))
        self.same(self.compute("composite red --stac items.json --best -cloud"), a[1])

    def test_products_state_their_cloud(self):
        """The scene of each rank is clear in that many cells, where its red is a tenth of the rank."""
        def classes(rank, clear, cloudy):
            return np.where(np.arange(5) < rank, clear, cloudy)

        os.mkdir("in")
        write("S2A_20220612/B04.tif", [1000] * 5, "uint16", scaling=(1e-4, 0))
        write("S2A_20220612/SCL.tif", classes(1, 4, 9), "uint8")
        state_cloud("S2A_20220612", "1.0E1")
        shutil.make_archive("in/S2A_20220612", "zip", ".", "S2A_20220612")
        for code, cells in ("B04", [2000] * 5), ("Fmask", classes(2, 64, 2)):
            path = f"in/hls/HLS.S30.T31TCJ.2022100T103629.v2.0.{code}.tif"
            write(path, cells, "int16")
            gdal.Open(path, gdal.GA_Update).SetMetadataItem("cloud_coverage", "20")
        for rank, ending, text in ((3, "txt", "CLOUD_COVER_LAND = 0.00\r\n  CLOUD_COVER = 30.00\r\n"),
                                   (4, "json", '{"CLOUD_COVER": "40.00"}'),
                                   (5, "xml", "<A><CLOUD_COVER>50.00</CLOUD_COVER></A>")):
            stem = f"in/{ending}/LC08_L2SP_008059_2019120{6 - rank}_20200825_02_T1"
            write(f"{stem}_SR_B4.TIF", [round((rank / 10 + 0.2) / 2.75e-5)] * 5, "uint16")
            write(f"{stem}_QA_PIXEL.TIF", classes(rank, 21824, 22280), "uint16")
            pathlib.Path(f"{stem}_MTL.{ending}").write_text(text)
        job = "composite red --scene 'in/*' --mask clear"
        self.same(self.compute(f"{job} --best -cloud"), [0.1, 0.2, 0.3, 0.4, 0.5], 1e-4)
        self.assertNotIn("warning", self.said)
        self.same(self.compute(f"{job} --where 'cloud > 15 && cloud < 45' --reduce count"), [3, 3, 2, 1, 0])
        self.same(self.compute(f"{job} --best cloud --set cloud=date"), [0.1, 0.2, 0.3, 0.4, 0.5], 1e-4)
        pathlib.Path("own.csv").write_text("scene,Cloud\nin/hls,90\nin/xml,0\n")
        self.same(self.compute("composite red --scenes own.csv --best -cloud"), [0.5] * 5, 1e-4)

        pathlib.Path(f"{stem}_MTL.xml").write_text("<A><CLOUD_COVER>-1</CLOUD_COVER></A>")
        self.same(self.compute(f"{job} --best -cloud"), [0.1, 0.2, 0.3, 0.4, ND], 1e-4)
        self.has(self.said, "warning: 1 of 5 scenes state no cloud cover")
        self.refused("composite red --scene in/xml --best -cloud -o none.tif", 2, "`cloud` is not known")

    def test_mistakes_with_products_name_the_fix(self):
        for name, epsg in ("west", 32631), ("east", 32632):
            write(f"{name}/B04.tif", [1000], "uint16", scaling=(1e-4, 0), epsg=epsg)
        shutil.make_archive("east", "zip", "east")
        for other in "east", "east.zip":
            self.refused(f"composite red --scene west {other} --reduce first -o x.tif", 2, "glob of --scene in quotes")
        self.refused("composite red --scene west --scene east --sensor sentinel2 --reduce first -o x.tif", 1, "(--crs)")

    def test_nothing_outside_the_area_is_opened(self):
        a, _, _ = save(item("a", 1), item("beside", 1, at=(X + 10 * SIDE, Y), exists=False),
                       item("far", 6, epsg=32640, exists=False))
        pathlib.Path("t.csv").write_text(self.call("scenes --stac items.json").stdout)
        west, north = transformed(X + 105, Y - 105, 32631, 4326)
        east, south = transformed(X + 195, Y - 195, 32631, 4326)
        for scenes in "--stac items.json", "--scenes t.csv":
            call = f"composite red {scenes} --reduce max"
            self.same(self.compute(f"{call} --bounds {X},{Y - 400},{X + 400},{Y}"), a[1])
            self.same(self.compute(f"{call} --like a/red.tif"), a[1])
            self.same(self.compute(f"{call} --bounds {west},{south},{east},{north} --bounds-crs 4326"),
                      a[1][10:20, 10:20])
            self.has(self.call(f"zonal red {scenes} --zones a/scl.tif").stdout, "2024-06-01")
        self.refused("composite red --scenes t.csv --bounds 0,0,1,1 --bounds-crs 4326 --reduce max -o x.tif", 1,
                     "3 are outside the area")

    def test_zones_meet_with_no_flags(self):
        east = np.round(transformed(720200, Y, 32631, 32632), -1)
        save(item("other", 1, at=east, epsg=32632), item("a", 6, at=(720000, Y)), item("b", 11, at=(720000, Y)))
        counts = self.compute("composite nir --stac items.json --reduce count")
        self.has(self.said, "2 CRSs", "EPSG:32631")
        self.assertNotIn("warning", self.said)
        left, _, _, top, _, _ = describe("out.tif")["geoTransform"]
        moved = gdal.Warp("", "other/nir.tif", format="MEM", dstSRS="EPSG:32631", xRes=10, yRes=10, errorThreshold=0,
                          outputBounds=(left, top - 10 * counts.shape[1], left + 10 * counts.shape[2], top))
        wanted = (moved.ReadAsArray() > 0).astype(int)
        wanted[int(top - Y) // 10:, int(720000 - left) // 10:][:SIDE, :SIDE] += 2
        self.same(counts, wanted)

    def test_the_file_beats_the_item(self):
        a, = save(item("a", 1))
        a[0]["assets"]["red"]["proj:transform"][2] += 70
        save(a)
        self.same(self.compute("composite red --stac items.json --reduce max"), a[1])
        self.assertEqual(describe("out.tif")["geoTransform"][0], X)

    def test_the_user_beats_the_item(self):
        red = save(item("a", 1))[0][1]
        stored = gdal.Open("a/red.tif").ReadAsArray()
        pathlib.Path("t.csv").write_text(self.call("scenes --stac items.json").stdout)
        for call in "calc red --stac items.json", "composite red --scenes t.csv --reduce max":
            self.same(self.compute(f"{call} --offset 0"), red + 0.1)
            self.same(self.compute(f"{call} --input-scale 2"), np.where(np.isnan(red), ND, stored * 2.0))
            self.same(self.compute(f"{call} --raw --input-nodata none"), stored)

    def test_calc_takes_one_pass(self):
        a, b, _ = save(item("a", 1), item("b", 1, at=(X + 10 * SIDE, Y)), item("c", 6, exists=False))
        self.refused("calc red --stac items.json -o x.tif", 2, "there are 2", "composite")
        self.same(self.compute("calc '[r = red]' --stac items.json --to 2024-06-01"), np.hstack([a[1], b[1]]))
        self.assertEqual(band_names("out.tif"), ["r"])
        self.assertEqual(describe("out.tif")["metadata"][""]["TILEALG_DATE"], "2024-06-01")
        save(a)
        nir = gdal.Open("a/nir.tif").ReadAsArray() * 1e-4 - 0.1
        self.same(self.compute("index NDVI --stac items.json --mask clear"),
                  np.where(a[2], (nir - a[1]) / (nir + a[1]), ND))
        self.refused("calc A A=a/red.tif --where 'day > 1' -o x.tif", 2, "--where goes with")

    def test_bounds_in_another_crs(self):
        write("a.tif", np.ones((300, 300)), cell=1000, at=(200000, 6000000))
        self.compute("calc A A=a.tif --bounds=-0.5,52,2.5,53 --bounds-crs EPSG:4326 --resolution 500")
        outline = np.array([transformed(x, y, 4326, 32631) for x in np.linspace(-0.5, 2.5, 50) for y in (52, 53)])
        corners = describe("out.tif")["cornerCoordinates"]
        self.assertEqual((corners["lowerLeft"], corners["upperRight"]),
                         (list(np.floor(outline.min(0) / 500) * 500), list(np.ceil(outline.max(0) / 500) * 500)))
        self.refused("calc A A=a.tif --bounds-crs EPSG:4326 -o x.tif", 2, "goes with --bounds")


class Freezing(Case):
    CALL = "composite [ndvi,B04] --mask clear --reduce median,count,last"

    def test_a_table_reads_back(self):
        items = [item("a", 6), item("b", 6, at=(X + 200, Y)), item("c", 1, 55.5)]
        items[0][0]["id"] = "=1+1"
        save(*items)
        wanted = self.compute(f"{self.CALL} --stac items.json")
        shutil.move("a", "hidden")
        rows = rows_of(self.call("scenes --stac items.json").stdout)
        shutil.move("hidden", "a")
        self.assertEqual(sorted(row["id"] for row in rows), ["'=1+1", "b", "c"])
        self.assertEqual([rows[0][key] for key in ("date", "time", "sensor", "scale", "offset", "cloud", "grid")],
                         ["2024-06-01", "10:56:01", "sentinel2", "0.0001", "-0.1", "55.5",
                          f"40 x 40 cells of 10 x 10 from {X} {Y} in EPSG:32631"])
        os.mkdir("elsewhere")
        save_rows("elsewhere/t.csv", rows)
        self.same(self.compute(f"{self.CALL} --scenes elsewhere/t.csv"), wanted, 0)
        self.assertNotIn("warning", self.said)
        self.assertEqual(rows_of(self.call("scenes --scenes elsewhere/t.csv").stdout), rows)
        # As a spreadsheet may save it.
        for row in rows:
            row.update({key: row[key].replace(".", ",") for key in ("scale", "offset", "cloud", "west", "north")},
                       date=".".join(reversed(row["date"].split("-"))), time=row["time"] + " AM")
        save_rows("t.csv", [{key.upper(): cell for key, cell in row.items()} for row in rows], delimiter=";")
        self.same(self.compute(f"{self.CALL} --scenes t.csv --where 'cloud < 60'"), wanted, 0)
        rows[0]["grid"] = "40 x 40"
        save_rows("t.csv", rows, delimiter=";")
        self.refused(f"{self.CALL} --scenes t.csv -o x.tif", 1, "row 2, column grid")

    def test_awkward_names_read_back(self):
        feature = item("a", 1)[0]
        feature["assets"].update({name: {"href": "a/nir.tif"} for name in ("QA", "date", "x_scale")})
        feature["properties"].update({"time": 3, "red_offset": 4})
        save([feature])
        self.call("scenes --stac items.json -o t.csv")
        call = "calc '[QA, date, x_scale, red + time + red_offset]' --mask clear"
        self.same(self.compute(f"{call} --scenes t.csv"), self.compute(f"{call} --stac items.json"), 0)

    def test_json_is_not_a_table(self):
        save(item("a", 1))
        self.refused("composite red --scenes items.json --reduce max -o x.tif", 1, "--stac items.json")

    def test_a_remote_table(self):
        a = item("a", 1)
        with MockServer(pathlib.Path.cwd()) as server:
            def call(words, status=0):
                return self.call(words, status, env=offline_environment(pathlib.Path.cwd()))

            pathlib.Path("a/t.csv").write_text("date,red,nir\n2020-01-01,red.tif,nir.tif\n")
            call(f"composite red --scenes {server.url}/a/t.csv?sig=SECRET --reduce max -o out.tif")
            self.assertEqual({seen.path for seen in server.log}, {"/a/t.csv", "/a/red.tif"})
            np.testing.assert_array_equal(gdal.Open("out.tif").ReadAsArray(), gdal.Open("a/red.tif").ReadAsArray())
            for cell in os.path.abspath("a/red.tif"), "file://" + os.path.abspath("a/red.tif"):
                pathlib.Path("t.csv").write_text(f"red\n{cell}\n")
                call(f"composite red --scenes {server.url}/t.csv --reduce max -o x.tif", 1)
            pathlib.Path("t.csv").write_text(f"scene\n{os.path.abspath('a')}\n")
            self.has(call(f"composite red --scenes {server.url}/t.csv --reduce max -o x.tif", 1).stderr, "folders")
            a[0]["assets"]["red"]["href"] = f"{server.url}/a/red.tif?sig=SECRET"
            save(a)
            done = call("scenes --stac items.json")
            self.assertNotIn("SECRET", done.stdout + done.stderr)
            self.has(done.stderr, "warning")


if __name__ == "__main__":
    main()
