"""tilealg-radio image on real observations, against pixels of the direct sum. It is told whether casacore is there."""
import csv
import itertools
import os
import pathlib
import sys
import tarfile

from skies import SKIPPED, Case, main, np

HAS_CASACORE = sys.argv.pop(1) == "ON"
DATA = pathlib.Path(os.environ.get("TILEALG_TEST_DATA", "/nonexistent")).resolve() / "radio"
if not DATA.is_dir():
    print("This test needs TILEALG_TEST_DATA.")
    sys.exit(SKIPPED)


class Real(Case):
    def test_reference_pixels(self):
        rows = list(csv.DictReader((DATA / "dirty_reference.tsv").read_text().splitlines(), delimiter="\t"))
        self.assertTrue(rows)
        for name, group in itertools.groupby(rows, lambda row: row["file"]):
            pixels, path = list(group), DATA / name
            if name.endswith(".ms"):
                if not HAS_CASACORE:
                    continue
                with tarfile.open(f"{path}.tar.gz") as archive:
                    archive.extractall()
                path = name
            # The reference's row 0 is one beyond the north edge of an image of its size.
            size, flags = int(pixels[0]["npix"]), "--ignore-flags" * name.startswith("1133866760")
            image = self.image(f"{path} --size {size},{size + 2} --scale {pixels[0]['cell_arcsec']}arcsec {flags}")
            self.assertIn(f" {int(pixels[0]['n_vis']):,} used", self.said)
            wanted = np.array([float(pixel["value"]) for pixel in pixels])
            got = [image[size + 1 - int(pixel["j"]), int(pixel["i"])] for pixel in pixels]
            np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-5 * abs(wanted).max(), err_msg=name)

    def test_the_jet_of_m87_points_north_of_west(self):
        image = self.image(f"{DATA}/mojave.uvfits --size 180 --scale 0.33mas --threshold 5mJy")
        north, west = np.indices(image.shape) - 90
        jet = np.where((np.hypot(north, west) > 15) & (image > 0.01), image, 0)
        self.assertTrue(10 < np.degrees(np.arctan2((jet * north).sum(), (jet * west).sum())) < 30)


main()
