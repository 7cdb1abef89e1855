"""Refusals name the real cause, warnings outlast --quiet, and a clean job gives none."""
import pathlib
import resource

from harness import Case, main, np, write


class Messages(Case):
    def setUp(self) -> None:
        super().setUp()
        write("a.tif", [1, 2, 300])
        write("three.tif", [[[1]], [[2]], [[6]]])

    def test_a_statistic_of_the_whole_raster(self) -> None:
        for formula in "(A-mean(A))/std(A)", "A/max(A)", "np.median(A*2)":
            said = self.call(f"calc '{formula}' A=a.tif -o out.tif", 2).stderr
            self.assertEqual(("whole raster" in said, "axis" in said), (True, False), said)
        self.refused("calc mean(A) A=three.tif -o out.tif", 2, "axis=0")
        self.same(self.compute("calc 'mean(A, axis=0)' A=three.tif"), [3])

    def test_slices(self) -> None:
        for formula in "A[20:60]", "A[:2]", "A[2:]", "A[:, 1]", "mean(A[1:3], axis=0)":
            self.refused(f"calc '{formula}' A=three.tif -o out.tif", 2, "slices")
        self.same(self.compute("calc 'A[1 ? 3 : 2]' A=three.tif"), [6])

    def test_files_that_are_no_tables(self) -> None:
        for text, kind in (('{"type": "Feature", "id": "a"}', "JSON"), ('\ufeff[\n {"a": 1}\n]', "JSON"),
                           ('<?xml version="1.0"?>\n<a/>', "XML"), ("<!DOCTYPE html>\n<p>", "a web page")):
            pathlib.Path("item.json").write_text(text)
            self.refused("composite A --scenes item.json --reduce mean -o out.tif", 1, f"is {kind}")

    def test_a_huge_table_is_not_read(self) -> None:
        with open("huge.csv", "wb") as file:
            file.truncate(513 << 20)
        for call in "composite A --reduce mean --scenes", "interpolate --value v --method idw --resolution 1":
            self.refused(f"{call} huge.csv -o out.tif", 1, "limit of 512 MiB")
        self.assertLess(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, 400 << 10)

    def test_warnings_name_the_fix(self) -> None:
        for words, fix in ("A --type uint8 --nodata 0", "--type"), ("A --nodata 2", "--nodata"), ("A/0", "--mask"):
            self.compute(f"calc {words} A=a.tif -q")
            self.has(self.said, "warning: ", fix)
        self.compute("calc A*2 A=a.tif --cog")
        self.assertNotIn("warning", self.said)

    def test_kernel_files_as_they_are_saved(self) -> None:
        write("in.tif", np.pad([[1]], 1))
        row, halves = [[0, 0, 0], [1, 0, -1], [0, 0, 0]], [[0.5, 0, 1], [0.125, 2, 0], [-1.5, 0, 3]]
        semicolons = "0,5;0;1\r\n0,125;2;0\r\n-1,5;0;3\r\n"
        for data, wanted in ((b"1;0;-1", row), (b"1; 0; -1\r\n", row), (b"sep=;\n1;0;-1;\n", row),
                             (b"# edges\n1 0 -1 # east\n", row), ("1\t0\t-1\r\n".encode("utf-16"), row),
                             (b"1\n0\n-1\n", np.transpose(row)), (b"[1;0;-1]", np.transpose(row)),
                             (b"0,0,0;1,0,-1;0,0,0", row), (semicolons.encode("utf-8-sig"), halves),
                             (semicolons.replace(";", "\t").encode(), halves)):
            pathlib.Path("k.csv").write_bytes(data)
            self.same(self.compute("focal convolve in.tif --kernel k.csv"), wanted)
        self.same(self.compute("focal convolve in.tif --kernel '1;0;-1'"), np.transpose(row))
        for text in "1,250;0;1\n1;0;1\n1;0;1", "1,0,#N/A":
            pathlib.Path("k.csv").write_text(text)
            self.refused("focal convolve in.tif --kernel k.csv -o new.tif", 2, "--kernel")


main()
