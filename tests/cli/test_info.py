"""info, as text and as JSON."""
import json
import os
import subprocess

from harness import X, Y, Case, main, np, write


class Info(Case):
    def test_statistics_and_tags(self):
        cells = np.random.default_rng(1).integers(0, 99, (2, 600, 700))
        cells[1] = 0
        name = 'a "b"\\ \033é'
        write("a.tif", cells, "uint16", nodata=0, scaling=(0.5, -1), names=["x", "<y>"], options=["COMPRESS=LZW"])
        os.rename("a.tif", name)
        info = json.loads(self.call(["info", name, "--stats", "--json"]).stdout)
        self.assertEqual([info[key] for key in ("file", "cols", "rows", "crs", "transform", "bounds")],
                         [name, 700, 600, "EPSG:32631", [X, 10, 0, Y, 0, -10], [X, Y - 6000, X + 7000, Y]])
        first, second = info["bands"]
        self.assertEqual([first[key] for key in ("type", "nodata", "scale", "offset")], ["uint16", 0, 0.5, -1])
        valid = cells[0][cells[0] != 0] * 0.5 - 1
        for key, wanted in dict(valid=valid.size, nodata=420000 - valid.size, min=valid.min(), max=valid.max(),
                                sum=valid.sum(), mean=valid.mean(), stddev=valid.std()).items():
            self.assertAlmostEqual(first["stats"][key], wanted, 9)
        self.assertEqual((second["name"], second["stats"]["valid"], second["stats"]["mean"]), ("<y>", 0, None))
        text = self.call(["info", name, "--stats"]).stdout
        self.has(text, "700 x 600", "lzw", "x: uint16, NoData 0, scale 0.5, offset -1",
                 f"{valid.size:,} valid", "max 48,")
        self.assertNotIn("\033", text)
        self.has(self.call(["info", f"{name}:x", "--stats", "--raw"]).stdout, "max 98,")

    def test_json_has_no_bare_nan(self):
        write("a.tif", [1, np.inf], nodata=np.nan)
        band = json.loads(self.call("info a.tif --stats --json").stdout, parse_constant=self.fail)["bands"][0]
        self.assertEqual((band["nodata"], band["stats"]["max"]), ("nan", "inf"))

    def test_failures(self):
        write("a.tif", [1])
        self.refused("info", 2, "missing")
        self.refused("info a.tif b.tif", 2, "b.tif")
        self.refused("info b.tif", 1, "b.tif")
        with open("/dev/full", "w") as full:
            self.assertEqual(subprocess.run(["tilealg", "info", "a.tif"], stdout=full, stderr=full).returncode, 1)


main()
