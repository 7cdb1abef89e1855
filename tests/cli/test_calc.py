"""calc: inputs, storing, grids, reports and wrong calls."""
import filecmp
import os

from harness import ND, X, Y, Case, band_names, describe, gdal, main, np, write


class Calc(Case):
    def setUp(self):
        super().setUp()
        write("a.tif", [0, 1, 200, 300, 9], "uint16", nodata=9)
        write("stack.tif", [[[1, 2]], [[10, 20]], [[100, 200]]], "uint8", names=["blue", "red", "nir"])

    def test_many_tiles_match_numpy_bit_for_bit(self):
        a, b = np.random.default_rng(1).integers(0, 50, (2, 600, 1100))
        write("a.tif", a, "uint16", nodata=0, options=["COMPRESS=LZW"])
        write("b.tif", b, "int16", scaling=(0.5, -3), options=["TILED=YES"])
        with np.errstate(all="ignore"):
            wanted = (np.sqrt(a) / (b * 0.5 - 3)).astype("float32")
        undefined = (b == 6) & (a != 0)
        wanted[undefined | (a == 0)] = ND
        self.same(self.compute("calc sqrt(A)/B A=a.tif B=b.tif"), wanted, 0)
        self.has(self.said, f"{np.isfinite(wanted).sum():,} valid", f"{np.isnan(wanted).sum():,} NoData",
                 f"{undefined.sum():,} undefined", "0 clipped")

    def test_bands(self):
        self.same(self.compute("calc -A*2 A=stack.tif"), [[[-2, -4]], [[-20, -40]], [[-200, -400]]])
        self.same(self.compute("calc '[gap = N - R, R]' N=stack.tif:NIR R=stack.tif:2"), [[[90, 180]], [[10, 20]]])
        self.assertEqual(band_names("out.tif"), ["gap", "red"])
        os.rename("stack.tif", "é b=c:2")
        self.same(self.compute("calc A[3]+B 'A=é b=c:2' 'B=é b=c:2:1'"), [101, 202])

    def test_input_overrides(self):
        self.same(self.compute("calc A A=a.tif --input-nodata A=0 --input-scale 2,1"), [ND, 3, 401, 601, 19])
        self.same(self.compute("calc A+B A=a.tif B=a.tif --input-nodata none --input-nodata B=1"),
                  [0, ND, 400, 600, 18])

    def test_storing(self):
        self.same(self.compute("calc A A=a.tif --type Byte"), [0, 1, 200, 254, ND])
        self.has(self.said, "1 clipped")
        self.same(self.compute("calc A A=a.tif --type UInt16 --nodata 0"), [1, 1, 200, 300, ND])
        self.has(self.said, "moved")
        for storage in "int16", "float32":
            self.same(self.compute(f"calc A A=a.tif --type {storage} --fill -1"), [0, 1, 200, 300, -1])
        self.refused("calc A A=a.tif --type int16 --nodata none -o new.tif", 1, "--fill")
        self.same(self.compute("calc A/7 A=a.tif --type int16 --pack 0.01,5"), [0, 0.14, 28.57, 42.86, ND])
        band = describe("out.tif")["bands"][0]
        self.assertEqual([band[key] for key in ("type", "scale", "offset", "noDataValue")], ["Int16", 0.01, 5, -32768])

    def test_codecs(self):
        for given, name in ("zstd:3", "ZSTD"), ("LZW", "LZW"), ("deflate:9", "DEFLATE"), ("none", None):
            self.same(self.compute(f"calc A A=a.tif --compress {given}"), [0, 1, 200, 300, ND])
            self.assertEqual(describe("out.tif")["metadata"]["IMAGE_STRUCTURE"].get("COMPRESSION"), name)

    def test_the_mode_of_floats_skips_nodata(self):
        write("a.tif", np.tile([[ND, ND, 3, 2, ND, ND], [ND, 1.5, 2, 4, ND, ND]], (2, 100)))
        for name in "float32", "float64":
            self.compute(f"calc A A=a.tif --type {name} --cog --overviews mode")
            np.testing.assert_array_equal(gdal.OpenEx("out.tif", open_options=["OVERVIEW_LEVEL=0"]).ReadAsArray(),
                                          np.tile([1.5, 2, ND], (2, 100)))

    def test_a_much_coarser_grid(self):
        cells = np.random.default_rng(1).random((1875, 1875))
        write("a.tif", cells, "float64", options=["TILED=YES"])
        for side in 15, 625:
            blocks = cells.reshape(1875 // side, side, -1, side)
            for method, wanted in ("average", blocks.mean((1, 3))), ("nearest", blocks[:, side // 2, :, side // 2]):
                self.same(self.compute(f"calc A A=a.tif --type float64 --resolution {10 * side} --resample {method}"),
                          wanted, 1e-12)

    def test_overviews_of_classes_hold_classes(self):
        write("a.tif", np.tile([[1, 9], [9, 9]], (300, 300)))
        for options, wanted in ("--type uint8", 9), ("", 7), ("--type uint8 --overviews average", 7):
            self.compute(f"calc A A=a.tif --cog {options}")
            self.assertEqual(np.unique(gdal.OpenEx("out.tif", open_options=["OVERVIEW_LEVEL=0"]).ReadAsArray()), wanted)

    def test_many_bands_take_little_memory(self):
        cells = np.random.default_rng(1).integers(0, 1000, (2000, 16, 16))
        write("thin.tif", cells, "uint16")
        self.same(self.compute("calc A*2 A=thin.tif --memory 256M"), cells * 2)
        cells = np.arange(70)[:, None, None] + np.arange(520)[:, None] * np.arange(514) % 7
        write("cube.tif", cells, "uint16", options=["INTERLEAVE=BAND", "TILED=YES"])
        write("mask.tif", cells[0] > 1, "uint8")
        self.same(self.compute("calc A*2 A=cube.tif M=mask.tif --mask M --memory 64M --cog --threads 3"),
                  np.where(cells[0] > 1, cells * 2, ND))
        self.call("calc A*2 A=cube.tif M=mask.tif --mask M --cog --threads 1 -o roomy.tif")
        self.assertTrue(filecmp.cmp("out.tif", "roomy.tif", shallow=False))

    def test_mask_and_settings(self):
        self.same(self.compute("calc A*k A=a.tif --mask 'A < top' --set k=2 --set top=k*125"), [0, 2, 400, ND, ND])

    def test_grids(self):
        write("b.tif", [5, 6, 7, 8], at=(X + 20 + 1e-7, Y))
        both = "calc coalesce(A,0)+coalesce(B,0) A=a.tif B=b.tif"
        self.same(self.compute(both), [205, 306, 7])
        self.same(self.compute(f"{both} --extent union"), [0, 1, 205, 306, 7, 8])
        self.same(self.compute(f"{both} --like b.tif"), [205, 306, 7, 8])
        self.same(self.compute(f"calc A A=a.tif --bounds {X + 10},{Y - 10},{X + 30},{Y}"), [1, 200])
        self.assertEqual(describe("out.tif")["geoTransform"], [X + 10, 10, 0, Y, 0, -10])
        self.same(self.compute("calc B B=b.tif --resolution 20,10 --resample average"), [5.5, 7.5])

    def test_reprojection_matches_gdal(self):
        write("a.tif", np.random.default_rng(2).random((60, 60)))
        got = self.compute("calc A A=a.tif --crs EPSG:32632 --resolution 10")
        info = describe("out.tif")
        corners = info["cornerCoordinates"]
        self.has(info["coordinateSystem"]["wkt"], "32632")
        warped = gdal.Warp("", "a.tif", format="MEM", dstSRS="EPSG:32632", xRes=10, yRes=10, errorThreshold=0,
                           outputBounds=corners["lowerLeft"] + corners["upperRight"], dstNodata=ND).ReadAsArray()
        self.assertGreater(np.isclose(got[0], warped, equal_nan=True).mean(), 0.99)

    def test_dry_run(self):
        shown = self.call("calc A/2 A=a.tif --type int16 --pack 0.5 --memory 64M --dry-run -o out.tif").stdout
        self.has(shown, "5 x 1 cells", "EPSG:32631", "uint16, NoData 9", "int16, NoData -32768, scale 0.5", "64.0 MiB")
        self.assertFalse(os.path.exists("out.tif"))

    def test_explain(self):
        shown = self.call("calc 'd = A - 50; d / 3' A=a.tif --explain 2,0").stdout
        self.has(shown, f"({X + 25}, {Y - 5})", "A = 200\n", "= 150\n", "= 50\n")
        self.assertEqual(shown.count("= 50\n"), 1)
        shown = self.call("calc A+1 A=a.tif --mask 'A > 0' --explain 2,0").stdout
        self.assertEqual(shown.splitlines()[1:], ["A = 200", "A > 0 = 1", "A+1 = 201"])
        self.has(self.call("calc A+1 A=a.tif --explain 4,0").stdout, "A = NoData")

    def test_a_second_scaling_warns_once(self):
        write("s.tif", [3000], "uint16", scaling=(1e-4, -0.1))
        self.compute("calc (A-1000)/10000 A=s.tif")
        self.assertEqual(self.said.count("scale a band again"), 1)

    def test_a_dry_run_counts_the_writer(self):
        write("wide.tif", np.ones((512, 4096)), "uint8", options=["TILED=YES"])
        shown = [self.call(f"calc A A=wide.tif --threads 8 --memory 16M -n {to}").stdout for to in ("", "-o b.tif")]
        without, planned = (int(text.split(" thread")[0].split()[-1]) for text in shown)
        self.assertLess(planned, without)

    def test_longitudes_wrap(self):
        east = np.arange(90 * 180.0).reshape(90, 180)
        west = np.roll(east, 90, 1)
        write("east.tif", east, cell=2, at=(0, 90), epsg=4326)
        write("west.tif", west, cell=2, at=(-180, 90), epsg=4326)
        self.same(self.compute("calc A A=east.tif --like west.tif"), west)
        self.same(self.compute("calc A-B A=east.tif B=west.tif"), east * 0)
        self.same(self.compute("calc A A=east.tif --bounds -100,-90,-60,90"), west[:, 40:60])
        self.same(self.compute("calc A A=west.tif --bounds 170,-90,190,90 --resample bilinear"), east[:, 85:95])
        write("metres.tif", east, cell=2, at=(0, 90))
        self.same(self.compute("calc A A=metres.tif --bounds -2,88,2,90"), [ND, 0])

    def test_an_extent_reaches_the_edge_of_the_map(self):
        write("band.tif", np.ones((10, 180)), cell=2, at=(1, 10), epsg=4326)
        self.compute("calc A A=band.tif --crs EPSG:3857 --resolution 200000")
        grid = describe("out.tif")
        self.assertEqual((round(grid["geoTransform"][0]), grid["size"][0]), (-20037508, 200))

    def test_a_pole_does_not_blur_its_grid(self):
        write("globe.tif", np.tile([0, 0, 100, 100], (10, 45)), cell=2, at=(-180, 90), epsg=4326)
        write("polar.tif", np.ones((200, 200)), cell=10000, at=(-1e6, 1e6), epsg=3413)
        edge = self.compute("calc A A=globe.tif --like polar.tif --resample bilinear")[0, 0]
        np.testing.assert_allclose([edge.min(), edge.max()], [0, 100], atol=1e-4)
        write("globe.tif", np.ones((18, 36)), cell=10, at=(-180, 90), epsg=4326)
        self.assertLess(self.compute("calc A A=globe.tif --crs '+proj=ortho +lat_0=40'").size, 100 * 100)

    def test_padding_keeps_64_bits(self):
        cells, padded = [2**63 + 1, 2**53 + 1], f"--type uint64 --nodata 0 --bounds {X - 10},{Y - 10},{X + 20},{Y}"
        write("wide.tif", cells, "uint64")
        self.compute(f"calc A A=wide.tif {padded}")
        self.assertEqual(gdal.Open("out.tif").ReadAsArray().tolist(), [[0, *cells]])
        write("wide.tif", [2**64 - 1, 5], "uint64")
        self.refused(f"calc A A=wide.tif {padded} -o b.tif", 1, "wide.tif", "NoData value")

    def test_bands_in_another_order_get_a_warning(self):
        write("other.tif", [[[1, 2]]] * 3, "uint8", names=["nir", "red", "blue"])
        self.compute("calc (A-B)/(A+B) A=stack.tif B=other.tif")
        self.assertEqual(self.said.count("band 1 is blue in one input and nir in another"), 1)
        self.compute("calc A-B[3] A=stack.tif B=other.tif")
        self.assertNotIn("warning", self.said)

    def test_refusals_of_functions_name_the_cause(self):
        self.refused("calc np.cumsum(A,5) A=a.tif -n", 2, "no function `cumsum`", "formulas.md")
        self.refused("calc np.std([A,A],axis=0,ddof=1) A=a.tif -n", 2, "no `ddof =`")

    def test_notices(self):
        self.compute("calc A/0 A=a.tif B=stack.tif")
        self.has(self.said, "B is not used", "no cell is valid")
        done = self.call("calc A/2 A=a.tif B=stack.tif -q -o quiet.tif")
        self.assertEqual(done.stdout + done.stderr, "")
        done = self.call("calc A/0 A=a.tif B=stack.tif -q -o warned.tif")
        self.assertRegex(done.stdout + done.stderr, r"\Atilealg: warning: no cell is valid.*\n\Z")

    def test_wrong_calls(self):
        for words, text in {
            "": "formula", "A=a.tif A": "formula must come first", "A": "no input", "A a.tif": "NAME=a.tif",
            "A + 1 A=a.tif": "quotes", "-A a.tif": "A=a.tif", "A .": "--scene", "A A=a.tif A=a.tif": "both",
            "A A=stack.tif:0": "counted from 1", "A A=stack.tif:nri": "did you mean nir",
            "'A & 8 == 0' A=a.tif": "^", "sqr(A) A=a.tif": "sqrt", "(" * 600 + "A A=a.tif": "500",
        }.items():
            self.refused(f"calc {words} -o out.tif", 2, text)
        for words, text in {
            "--type int12": "int16", "--type uint8 --nodata -1": "uint8", "--type uint8 --fill 256": "cannot hold",
            "--fill 0 --nodata 1": "one of", "--pack 0": "0", "--compress lzw:3": "no levels", "--threads 0": "1 to",
            "--compress zstd:23": "22", "--memory 512": "unit", "--input-nodata B=0": '"B"', "--set k=1": "no effect",
            "--input-nodata 0.5": "0.5", "--input-scale 0": "scale", "--offset 0": "--scene", "--explain 5,0": "4,0",
            "--bounds 0,9,9,0": "YMIN", "--resolution -1": "above 0", "--like a.tif --crs EPSG:4326": "--like",
            "--outfile x": "--output", "--overviews mode": "--cog", "--crs nowhere": "nowhere",
            f"""--crs 'LOCAL_CS["{"x" * 3000}",UNIT["metre",1]]'""": "GeoTIFF cannot express it",
        }.items():
            self.refused(f"calc A A=a.tif {words} -o out.tif", 2, text)
        self.refused("calc A A=a.tif", 2, "-o")
        self.refused("calc -A a.tif -B a.tif --calc=A+B", 2, "A=FILE")
        self.refused("clac", 2, "did you mean calc")

    def test_failed_jobs(self):
        self.refused("calc A A=none.tif:1 -o out.tif", 1, "none.tif")
        self.refused(f"calc A A={__file__} -o out.tif", 1, __file__)
        self.refused("calc A A=a.tif -o none/out.tif", 1, "none/out.tif")
        self.refused("calc A A=a.tif --bounds 0,0,9,9 -o out.tif", 1, "overlap")


main()
