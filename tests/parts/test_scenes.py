"""Parts of a catalog's scenes, which are opened only for the parts over them."""
import json
import os
import pathlib
import shutil

from parts_case import Y, Case, contents, describe, main, noise, stamps, write
from mock_stac import make_item

MEDIAN = "composite red --stac items.json --reduce median,date_of_max"


class Scenes(Case):
    def setUp(self):
        super().setUp()
        self.items = []

    def add(self, count, x=730000, epsg=32631):
        """Scenes that overlap in a row, in passes of two."""
        for place in range(count):
            number = len(self.items)
            name = f"s/{number}.tif"
            write(name, 1000 + noise(number, 30, 30), "uint16", nodata=0, epsg=epsg,
                  at=(x + 200 * (place % 16), Y - 900 * (place // 16)))
            self.items.append(make_item(pathlib.Path(), f"item{number}", f"2020-01-{1 + number // 2 % 28:02}T10:00:00Z",
                                        {"red": name}))
        pathlib.Path("items.json").write_text(json.dumps({"type": "FeatureCollection", "features": self.items}))

    def test_many_scenes_in_two_zones(self):
        self.add(60)
        self.add(8, x=190000, epsg=32632)
        count, _ = self.parts(MEDIAN, 128)
        self.assertNotIn("warning", self.said)
        self.equals_one_file(MEDIAN)
        on_pool = contents()
        self.assertEqual(self.parts(MEDIAN, 128), (0, count))
        shutil.rmtree("out")
        self.assertEqual(self.on_cluster(MEDIAN, 128), (count, 0))
        self.assertEqual(contents(), on_pool)
        write("s/0.tif", noise(99, 30, 30), "uint16", nodata=0, at=(730000, Y))
        self.assertEqual(len(self.changed(MEDIAN, 128)), 1)
        self.equals_one_file(MEDIAN)
        os.rename("s", "gone")
        self.has(self.call(f"{MEDIAN} --parts 128 -o out.vrt --dry-run").stdout, "68", "of 128 x 128 cells")

    def test_the_first_crs_stays(self):
        for many in 3, 64:
            with self.subTest(many):
                self.setUp()
                self.add(many)
                self.parts(MEDIAN, 128)
                before = stamps()
                self.add(many + 1, x=220000, epsg=32632)
                self.assertFalse(self.changed(MEDIAN, 128) & set(before))
                self.has(describe("out.vrt")["coordinateSystem"]["wkt"], "UTM zone 31N")
                self.call(f"{MEDIAN} --like out/{min(before)} -o one.tif")
                self.same_raster(f"out/{min(before)}", "one.tif")


main()
