"""Every band of the public test files through calc, against what GDAL reads from them."""
import csv
import math
import os
import sys

from harness import SKIPPED, Case, describe, main, np

if not os.environ.get("TILEALG_TEST_DATA"):
    print("This test needs TILEALG_TEST_DATA.")
    sys.exit(SKIPPED)
FOLDER = os.path.abspath(os.environ["TILEALG_TEST_DATA"]) + "/geotiff"


class RealFiles(Case):
    def check(self, row, band):
        call = f"calc A 'A={FOLDER}/{row['file']}:{band + 1}' --raw --type float64"
        if "complex" in row["kind"]:
            return self.refused(f"{call} -o new.tif", 1, "complex")
        cells = self.compute(call)[0]
        valid = cells[~np.isnan(cells)]
        count, *summary = (row[key].split(";")[band] for key in ("count", "min", "max", "sum"))
        self.assertEqual((cells.shape, valid.size), ((int(row["height"]), int(row["width"])), int(count)))
        if valid.size:
            self.assertEqual([valid.min(), valid.max()], [float(text) for text in summary[:2]])
            # 64-bit integers are rounded on their way to float64.
            slack = np.abs(valid).sum() * 2**-52 if "Int64" in row["type"] else 0
            self.assertTrue(math.isclose(math.fsum(valid), float(summary[2]), rel_tol=1e-12, abs_tol=slack))
        if "no-geotransform" not in row["kind"]:
            np.testing.assert_allclose(describe("out.tif")["geoTransform"], [float(row[f"gt{i}"]) for i in range(6)],
                                       rtol=1e-12, atol=1e-12)

    def test_every_band(self):
        with open(f"{FOLDER}/expected.tsv") as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        self.assertGreaterEqual(len(rows), 79)
        for row in rows:
            for band in range(int(row["bands"])):
                with self.subTest(file=row["file"], band=band + 1):
                    self.check(row, band)


main()
