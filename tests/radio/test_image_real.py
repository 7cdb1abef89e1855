"""tilealg-radio image on real observations, against pixels of the direct sum. It is told whether casacore is there."""
import csv
import importlib.util
import itertools
import os
import pathlib
import sys
import tarfile

from skies import C, SKIPPED, Case, fits, main, np, phases, read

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
            # The reference is the gridder's sum, with its factor 1/n.
            cells = np.array([[int(pixel["i"]), int(pixel["j"])] for pixel in pixels]) - size // 2
            wanted *= np.sqrt(1 - (np.radians(cells * float(pixels[0]["cell_arcsec"]) / 3600)**2).sum(1))
            got = [image[size + 1 - int(pixel["j"]), int(pixel["i"])] for pixel in pixels]
            np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-5 * abs(wanted).max(), err_msg=name)

    def test_the_restoring_beam_keeps_off_a_ridge_of_sidelobes(self):
        from scipy.optimize import curve_fit
        self.image(f"{DATA}/SR1_M87_2017_100_lo_hops_netcal_StokesI.uvfits --size 128 --scale 2uas --beam")
        header, beam = fits.getheader("out.fits"), read("out-beam.fits")
        got = [header["BMAJ"] * 3.6e9, header["BMIN"] * 3.6e9, header["BPA"]]
        np.testing.assert_allclose(got[:2], [29, 18], atol=0.5)

        def gaussian(offsets, major, minor, angle):
            turned = (offsets[0] - 1j * offsets[1]) * np.exp(-1j * np.radians(angle))
            return 16**-((turned.real / major)**2 + (turned.imag / minor)**2)

        offsets = 2 * (np.indices(beam.shape) - 64)
        core = np.hypot(*offsets) <= 10
        fitted = curve_fit(gaussian, offsets[:, core], beam[core], [25, 20, 40])[0]
        np.testing.assert_allclose(got[:2], fitted[:2], rtol=0.03)
        self.assertAlmostEqual(got[2], fitted[2], delta=3)
        self.assertEqual([header["TELESCOP"], header["DATE-OBS"][:10]], ["VLBA", "2017-04-10"])

    def test_a_source_added_far_from_the_centre_comes_back(self):
        if not HAS_CASACORE or not importlib.util.find_spec("casacore"):
            self.skipTest("it needs casacore")
        from casacore import tables
        name = "day2_TDEM0003_10s_norx_1src_1spw.ms"
        with tarfile.open(DATA / f"{name}.tar.gz") as archive:
            archive.extractall()
        with tables.table(f"{name}/SPECTRAL_WINDOW", ack=False) as windows:
            frequencies = windows.getcell("CHAN_FREQ", 0)
        with tables.table(name, readonly=False, ack=False) as table:
            uvw = table.getcol("UVW")[:, None] * frequencies[:, None] / C
            source = 0.05 * phases(uvw, *np.radians(np.array([10, -70]) * 0.3 / 3600))
            table.putcol("DATA", table.getcol("DATA") + source[..., None])
        image = self.image(f"{name} --size 256 --scale 0.3arcsec --threshold 0.5mJy")
        self.assertAlmostEqual(image[58, 138], 0.05, delta=3e-4)
        image[43:74, 123:154] = 0
        self.assertLess(abs(image).max(), 6e-4)
        # As WSClean writes them.
        self.assertEqual([fits.getval("out.fits", key)[:21] for key in ("TELESCOP", "SPECSYS", "DATE-OBS")],
                         ["EVLA", "TOPOCENT", "2010-04-26T03:21:56.0"])

    def test_the_jet_of_m87_points_north_of_west(self):
        image = self.image(f"{DATA}/mojave.uvfits --size 180 --scale 0.33mas --threshold 5mJy")
        north, west = np.indices(image.shape) - 90
        jet = np.where((np.hypot(north, west) > 15) & (image > 0.01), image, 0)
        self.assertTrue(10 < np.degrees(np.arctan2((jet * north).sum(), (jet * west).sum())) < 30)


main()
