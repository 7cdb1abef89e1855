"""Faults that users of other raster tools have met. Each must come out right with no flags."""
from harness import ND, X, Y, Case, main, write

NDVI = "calc '(nir - red) / (nir + red)' nir=nir.tif red=red.tif"


class FieldFaults(Case):
    def bands(self, nir, red, dtype="uint16", **tags):
        write("nir.tif", nir, dtype, **tags)
        write("red.tif", red, dtype, **tags)

    def test_unsigned_wrap(self):
        self.bands([1000, 40000], [3000, 30000])
        self.same(self.compute(NDVI), [-0.5, 0.142857])

    def test_integer_division(self):
        self.bands([90], [30], "int32")
        self.same(self.compute(NDVI), [0.5])

    def test_nodata_enters_the_formula(self):
        self.bands([-9999], [0.4], "float32", nodata=-9999)
        self.same(self.compute("calc (A+B)/2 A=nir.tif B=red.tif"), [ND])

    def test_a_reducer_inherits_every_gap(self):
        self.bands([0.2, ND, ND], [0.6, 0.4, ND], "float32", nodata=ND)
        self.same(self.compute("calc nanmax(A,B) A=nir.tif B=red.tif"), [0.6, 0.4, ND])

    def test_mask_lost_on_writing(self):
        self.bands([0], [0], nodata=0)
        for storage in "float32", "int16", "uint8":
            self.same(self.compute(f"index EVI nir=nir.tif red=red.tif blue=red.tif --type {storage}"), [ND])

    def test_output_nodata_collides_with_data(self):
        self.bands([2000, 0], [2000, 500], nodata=0)
        for storage in "float32", "uint16":
            self.same(self.compute(f"{NDVI} --type {storage}"), [0, ND])

    def test_sentinel2_offset_ignored(self):
        self.bands([4000], [1500], scaling=(0.0001, -0.1))
        self.same(self.compute(NDVI), [0.714286])
        self.has(self.said, "0.0001", "-0.1")
        self.same(self.compute(f"{NDVI} --raw"), [0.454545])

    def test_offset_declared_but_already_removed(self):
        self.bands([3000], [500], scaling=(0.0001, -0.1))
        self.same(self.compute(f"{NDVI} --input-scale nir=0.0001 --input-scale red=0.0001,0"), [0.714286])

    def test_landsat_scale_ignored(self):
        self.bands([20000], [10000], scaling=(2.75e-5, -0.2))
        self.same(self.compute(NDVI), [0.647059])

    def test_mixed_resolution(self):
        write("nir.tif", [[3000] * 2] * 2, "uint16")
        write("red.tif", [1000], "uint16", cell=20)
        self.same(self.compute(NDVI), [[0.5] * 2] * 2)
        self.has(self.said, "nearest")

    def test_misaligned_grids_added(self):
        write("a.tif", [[1] * 4] * 4)
        write("b.tif", [[2] * 4] * 4, at=(X + 5, Y))
        self.refused("calc A+B A=a.tif B=b.tif -o out.tif", 1, "a.tif", "b.tif", str(X), str(X + 5), "--resample")
        self.assertEqual(self.compute("calc A+B A=a.tif B=b.tif --resample bilinear")[0, 1, 1], 3)


main()
