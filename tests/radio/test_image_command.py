"""tilealg-radio image on simulated UVFITS files, against the direct sum, at any thread count and engine."""
import os
import pathlib
import re
import subprocess
import sys

from skies import ARCMIN, ROOT, Case, Sky, fits, main, np, phases, read

GRID = "--size 24,21 --scale 10arcmin"


class Dirty(Case):
    def test_pixels_beam_and_axes(self):
        from astropy.wcs import WCS
        sky = Sky([(1, 90, 50)]).write("a.uvfits")
        image = self.image(f"a.uvfits {GRID} --beam --quick-look")
        self.close(image, sky.direct_sum(24, 21, 10))
        self.close(read("out-beam.fits"), sky.direct_sum(24, 21, 10, values=1))
        self.assertEqual(pathlib.Path("out.png").read_bytes()[16:24], bytes([0, 0, 0, 24, 0, 0, 0, 21]))

        header = fits.getheader("out.fits")
        self.assertEqual([header[key] for key in ("BUNIT", "CRPIX1", "CRPIX2", "CRVAL3")], ["JY/BEAM", 13, 11, 1.11e9])
        row, col = np.unravel_index(image.argmax(), image.shape)
        ra, dec = np.radians(WCS(header).celestial.wcs_pix2world([[col, row]], 0)[0] - [200, 0])
        east, north = np.cos(dec) * np.sin(ra), np.sin(dec) * 0.75**0.5 + np.cos(dec) * np.cos(ra) / 2
        np.testing.assert_allclose([east, north], [-90 * ARCMIN, 50 * ARCMIN], rtol=1e-9)
        self.close(self.image(f"a.uvfits {GRID} --accuracy 1e-12"), sky.direct_sum(24, 21, 10), 1e-12)

    def test_a_source_25_degrees_out_has_its_flux(self):
        sky = Sky([(1, 1452, 0)], noise=0)
        sky.seconds, sky.uvw = sky.seconds / 16, sky.uvw / 16
        sky.values[:] = phases(sky.uvw, 1452 * ARCMIN, 0)[..., None]
        sky.write("a.uvfits")
        self.assertAlmostEqual(self.image("a.uvfits --size 32 --scale 121arcmin")[16, 28], 1, delta=1e-5)
        restored = self.image("a.uvfits --size 32 --scale 121arcmin --iterations 3")
        self.assertAlmostEqual(restored[16, 28], 1, delta=1e-4)
        self.assertAlmostEqual(read("out-residual.fits")[16, 28], 0.9**3, delta=1e-4)

    def test_the_header_says_when_and_with_what(self):
        def header(words):
            self.image(f"{words} {GRID}")
            return [fits.getheader("out.fits").get(key) for key in ("DATE-OBS", "TELESCOP", "SPECSYS", "LONGSTRN")]

        sky = Sky().write("bare.uvfits", **{"DATE-OBS": "spring"})
        sky.write("a.uvfits", dates=2451545.75 - np.arange(150) % 5 / 8, TELESCOP="ALMA", SPECSYS="LSRK")
        sky.write("b.uvfits", TELESCOP="WSRT", **{"DATE-OBS": "31/12/69"})
        self.assertEqual(header("bare.uvfits"), [None, None, "TOPOCENT", "OGIP 1.0"])
        self.assertEqual(header("b.uvfits")[:3], ["1969-12-31T00:00:00.000", "WSRT", "TOPOCENT"])
        self.assertEqual(header("a.uvfits b.uvfits")[:3], ["1969-12-31T00:00:00.000", None, None])
        self.assertEqual(header("a.uvfits")[:3], ["2000-01-01T18:00:00.000", "ALMA", "LSRK"])
        self.assertEqual(fits.getval("out.fits", "MJD-OBS"), 51544.75)

    def test_a_later_failure_leaves_no_image(self):
        Sky().write("a.uvfits")
        Sky(seed=2).write("c.uvfits", CRVAL6=10)
        os.symlink("x-field1.fits", "x-field2.fits")  # the name is free until the first image takes it
        self.call(f"a.uvfits c.uvfits {GRID} --beam --quick-look -o x.fits", 1)
        self.assertEqual(sorted(os.listdir()), ["a.uvfits", "c.uvfits", "x-field2.fits"])

    def test_uniform_and_briggs_weights(self):
        sky = Sky().write("a.uvfits")
        weights = sky.stokes_i()[1]
        cells = np.rint(sky.uvw[..., :2] * 10 * ARCMIN * [24, 21]).astype(int)
        names = np.minimum(cells % [24, 21] @ [21, 1], -cells % [24, 21] @ [21, 1])
        density = np.bincount(names.ravel(), weights.ravel())
        uniform = weights / density[names]
        self.close(self.image(f"a.uvfits {GRID} --weight uniform"), sky.direct_sum(24, 21, 10, None, uniform))
        briggs = weights / (1 + density[names] * (5 * 10**-0.5)**2 * density.sum() / (density**2).sum())
        self.close(self.image(f"a.uvfits {GRID} --robust 0.5"), sky.direct_sum(24, 21, 10, None, briggs))

    def test_files_fields_and_windows(self):
        sky = Sky().write("a.uvfits", rows=slice(60)).write("b.uvfits", first_code=-5, rows=slice(60, None))
        other = Sky(seed=2).write("c.uvfits", CRVAL6=10)
        self.call(f"a.uvfits c.uvfits b.uvfits {GRID} --per-window -o x.fits")
        for field, source in enumerate([sky, other], 1):
            for window in 1, 2:
                weights = source.stokes_i()[1] * (np.array([[1], [2]]) == window)
                self.close(read(f"x-field{field}-window{window}.fits"), source.direct_sum(24, 21, 10, None, weights))
        self.close(self.image(f"a.uvfits c.uvfits {GRID} --field 2 --windows 2"), read("x-field2-window2.fits"))
        listed = subprocess.check_output("tilealg-radio info a.uvfits c.uvfits b.uvfits".split(), text=True)
        self.assertEqual([" ".join(listed.splitlines()[i].split()) for i in (1, 2, 5)],
                         ["1 300 200.0000000 -30.0000000 J2000 sky", "2 300 10.0000000 -30.0000000 J2000 sky",
                          "2 300 3 1200 1220 10000"])
        self.refused("a.uvfits --column MODEL_DATA", 1, "no column MODEL_DATA")
        self.refused("a.uvfits --field moon", 2, "1 (sky)")
        self.refused("a.uvfits --windows 3", 2, "--windows")

    def test_the_grid_comes_from_the_data(self):
        sky = Sky().write("a.uvfits")
        self.call("a.uvfits --per-window --accuracy 0.01 -o x.fits")
        steps = {np.radians(fits.getval(f"x-window{window}.fits", "CDELT2")) for window in (1, 2)}
        self.assertEqual(len(steps), 1)
        self.assertTrue(0.22 < steps.pop() * np.hypot(*sky.uvw.T[:2]).max() <= 0.25)

    def test_flags_autocorrelations_and_nan_are_left_out(self):
        sky = Sky()
        sky.weights[:10] *= -1
        sky.weights[10:20, :, :, 1] *= -1
        sky.values[20, 0, 0, 0] = np.nan
        sky.values[21, 1, 1, 1] = np.inf
        sky.seconds[22, 1] = sky.uvw[22] = np.nan
        sky.antennas[23] = 5
        sky.write("a.uvfits")
        self.close(self.image(f"a.uvfits {GRID}"), sky.direct_sum(24, 21, 10))
        self.assertIn("766 used, 120 flagged, 8 not finite", self.said)
        self.image(f"a.uvfits {GRID} --one-hand --weight uniform")
        self.assertIn("828 used, 60 flagged, 6 not finite", self.said)
        sky.weights = abs(sky.weights)
        self.close(self.image(f"a.uvfits {GRID} --ignore-flags"), sky.direct_sum(24, 21, 10))

    def test_the_tables_of_aips(self):
        def add_table(name, *columns):
            fits.append("a.uvfits", (table := fits.BinTableHDU.from_columns(columns, name=name)).data, table.header)

        sky = Sky().write("a.uvfits", sources=np.arange(150) % 2 * 4 + 3)
        self.refused("a.uvfits", 1, "field 3")
        sources = [fits.Column("ID. NO.", "J", array=[7, 3]), fits.Column("SOURCE", "16A", array=["odd", "even"]),
                   fits.Column("RAEPO", "D", array=[1, 2]), fits.Column("DECEPO", "D", array=[3, 4])]
        add_table("AIPS SU", *sources)
        odd = sky.stokes_i()[1] * (np.arange(150) % 2)[:, None, None]
        self.close(self.image(f"a.uvfits {GRID} --field odd"), sky.direct_sum(24, 21, 10, None, odd))
        self.assertEqual([fits.getval("out.fits", key) for key in ("CRVAL1", "CRVAL2")], [1, 3])
        self.assertNotIn("not applied", self.said)
        add_table("AIPS FG", fits.Column("SOURCE", "J", array=[7]))
        self.image(f"a.uvfits {GRID} --field odd")
        self.assertIn("(FG, CL, SN) are not applied", self.said)

        sky.write("a.uvfits", sources=np.full(150, 3))
        add_table("AIPS SU", *sources, fits.Column("FREQOFF", "2D", array=[[0, 0], [0, 1e6]]))
        self.refused("a.uvfits", 1, "frequency offsets")

    def test_one_product(self):
        sky = Sky().write("i.uvfits", first_code=1).write("rr.uvfits", hands=1)
        wanted = sky.direct_sum(24, 21, 10, sky.values[..., 0], sky.weights[..., 0])
        self.close(self.image(f"i.uvfits {GRID}"), wanted)
        self.close(self.image(f"rr.uvfits {GRID} --one-hand"), wanted)
        self.refused("rr.uvfits", 1, "rr.uvfits", "polarisation is missing", "it has RR", "--one-hand")

    def test_bad_input(self):
        sky = Sky().write("a.uvfits")
        whole = pathlib.Path("a.uvfits").read_bytes()
        for length in 100, 9000, len(whole) - 5760, len(whole) - 4000, len(whole) - 2880:
            pathlib.Path("cut.uvfits").write_bytes(whole[:length])
            self.refused("cut.uvfits", 1, "cut.uvfits", "truncated")
        fits.writeto("image.fits", np.zeros((2, 2)))
        self.refused("image.fits", 1, "without the random groups")
        self.refused("missing.uvfits", 1, "No such file")
        self.refused("a.uvfits --scale 0.33", 2, "has no unit")
        self.refused("a.uvfits --size 60000 --scale 1arcsec --memory 1G", 1, "60000 x 60000", "memory limit")
        sky.weights *= -1
        sky.write("flagged.uvfits")
        self.refused("flagged.uvfits", 1, "900 are flagged", "--ignore-flags")
        pathlib.Path("refused-beam.fits").touch()
        self.refused("a.uvfits --beam", 1, "refused-beam.fits exists")

    def test_the_same_bytes_at_any_thread_count_and_engine(self):
        sky = Sky(rows=9000).write("a.uvfits")
        call = "a.uvfits --size 6 --scale 1arcsec --robust 0 --beam --memory 3M"
        engine = [sys.executable, ROOT / "tests/spark/child_engine.py", "--"]
        self.call(f"{call} --threads 1 -o 1.fits")
        self.call(f"{call} --threads 5 -o 2.fits")
        self.call(f"{call} -o 3.fits", through=engine)
        for kind in "", "-beam":
            self.assertEqual(len({pathlib.Path(f"{i}{kind}.fits").read_bytes() for i in (1, 2, 3)}), 1)
        self.close(self.image("a.uvfits --size 4 --scale 10arcmin --memory 3M"), sky.direct_sum(4, 4, 10))
        self.call("a.uvfits --size 6 --iterations 5 -o 4.fits", 1, engine)
        self.assertIn("CLEAN runs on one machine", self.said)


def direct_residual(sky, rows, model):
    """What a model of 24 x 24 pixels of 10 arcmin leaves of the sky."""
    found = [(model[row, col], 10 * (col - 12), 10 * (row - 12)) for row, col in np.argwhere(model)]
    left = sky.stokes_i()[0] - Sky(found, rows=rows, noise=0).stokes_i()[0]
    return sky.direct_sum(24, 24, 10, left)


class Clean(Case):
    def test_point_fluxes_come_back_within_a_percent(self):
        sources = [(2, 0, 0), (0.7, 200, -120), (0.2, -420, 400)]
        sky = Sky(sources, rows=600, noise=0.005).write("a.uvfits")
        restored = self.image("a.uvfits --size 100 --scale 10arcmin --robust 0 --threshold 0.5mJy")
        self.assertIn("reached the threshold", self.said)
        model, residual = read("out-model.fits"), read("out-residual.fits")
        self.assertLessEqual(abs(residual).max(), 5e-4)
        for flux, west, north in sources:
            row, col = 50 + north // 10, 50 + west // 10
            self.assertAlmostEqual(restored[row, col] / flux, 1, delta=0.01)
            self.assertAlmostEqual(model[row - 3:row + 4, col - 3:col + 4].sum() / flux, 1, delta=0.01)

        self.image("a.uvfits --size 24 --scale 10arcmin --iterations 7 --gain 0.3")
        self.assertIn("after 7 iterations", self.said)
        self.close(read("out-residual.fits"), direct_residual(sky, 600, read("out-model.fits")), 1e-4)

    def test_minor_cycles_are_those_of_a_beam_of_twice_the_size(self):
        """Few baselines give high sidelobes everywhere. With no w, one cycle is then Hogbom's CLEAN exactly."""
        for nx, ny in (24, 21), (21, 24):
            sky = Sky(rows=6)
            sky.seconds[:, 2] = sky.uvw[..., 2] = 0
            sky.values[:] = sum(flux * phases(sky.uvw, west * ARCMIN, north * ARCMIN) for flux, west, north
                                in [(1, -200, 180), (0.8, 200, -200), (0.7, 180, 200), (0.5, -200, -200)])[..., None]
            sky.write("a.uvfits")
            self.image(f"a.uvfits --size {nx},{ny} --scale 20arcmin --iterations 40 --major-gain 1")
            self.assertIn("40 iterations in 1 major cycle", self.said)
            left, beam = sky.direct_sum(nx, ny, 20), sky.direct_sum(2 * nx, 2 * ny, 20, values=1)
            model = np.zeros_like(left)
            for _ in range(40):
                row, col = np.unravel_index(abs(left).argmax(), left.shape)
                model[row, col] += (flux := 0.1 * left[row, col])
                left -= flux * beam[ny - row:2 * ny - row, nx - col:2 * nx - col]
            self.close(read("out-model.fits"), model, 1e-4)

    def test_a_snapshot_of_a_wide_field(self):
        """The baselines lie in a tilted plane, so the beam changes its shape across the image."""
        sources = [(1, 1200, -200), (0.5, -1000, 800)]
        sky = Sky(rows=40)
        sky.seconds /= 8
        sky.seconds[:, 2] = sky.seconds[:, :2] @ [0.3, -0.5]
        sky.uvw = sky.seconds[:, None, None, :] * sky.frequencies[..., None]
        sky.values[:] = sum(flux * phases(sky.uvw, x * ARCMIN, y * ARCMIN) for flux, x, y in sources)[..., None]
        sky.write("a.uvfits")
        restored = self.image("a.uvfits --size 72 --scale 40arcmin --threshold 5mJy --accuracy 1e-3")
        self.assertIn("reached the threshold", self.said)
        for flux, west, north in sources:
            self.assertAlmostEqual(restored[36 + north // 40, 36 + west // 40], flux, delta=0.01)
        # With no major cycle to correct them, the minor ones need the right beam.
        self.image("a.uvfits --size 72 --scale 40arcmin --iterations 80 --major-gain 1 --accuracy 1e-3")
        self.assertLess(abs(read("out-residual.fits")).max(), 0.03)

    def test_the_major_gain_sets_the_cycles(self):
        Sky([(1, 0, 0)], rows=600, noise=0).write("a.uvfits")
        for option, cycles in {"": 4, "--major-gain 0.5": 7, "--major-gain 0.95": 2}.items():
            self.image(f"a.uvfits {GRID} --threshold 10mJy {option}")
            self.assertIn(f"in {cycles} major cycles", self.said)

    def test_a_threshold_in_units_of_the_noise(self):
        sky = Sky([(2, 0, 0), (0.02, 200, -120)], rows=2000).write("a.uvfits")
        weights = sky.stokes_i()[1]
        thermal = 0.1 / np.sqrt(2) * np.linalg.norm(weights) / weights.sum()
        restored = self.image("a.uvfits --size 128 --scale 20arcmin --threshold 5sigma --accuracy 1e-4")
        self.assertIn("reached the threshold", self.said)
        noise, residual = float(re.search(r"noise (\S+)", self.said)[1]), read("out-residual.fits")
        self.assertAlmostEqual(noise / (1.4826 * np.median(abs(residual - np.median(residual)))), 1, delta=0.005)
        self.assertAlmostEqual(noise / thermal, 1, delta=0.1)
        self.assertTrue(4 < abs(residual).max() / noise <= 5.02)
        self.assertAlmostEqual(restored[58, 74], 0.02, delta=3 * thermal)
        self.image(f"a.uvfits {GRID} --threshold 1e4sigma")
        self.assertIn("warning: nothing was cleaned", self.said)

    def test_masks_and_boxes(self):
        Sky([(2, 0, 0), (1, 90, 50), (3, -80, -70)], rows=600).write("a.uvfits")
        self.image(f"a.uvfits {GRID}")
        header, mask = fits.getheader("out.fits"), np.zeros((21, 24))
        mask[15, 21], mask[3, 4] = 1, np.nan
        fits.writeto("mask.fits", mask[None, None], header)
        fits.writeto("bare.fits", (mask == 1).astype("u1"))
        for option, pixels in {"--mask mask.fits": [[15, 21]],
                               "--mask bare.fits --box 13,11,13,11": [[10, 12], [15, 21]],
                               "--box 5,4,5,4 --box 23,16,22,16": [[3, 4], [15, 21]]}.items():
            self.image(f"a.uvfits {GRID} --threshold 0.3Jy {option}")
            self.assertIn("reached the threshold", self.said)
            self.assertEqual(np.argwhere(read("out-model.fits")).tolist(), pixels)
            self.assertGreater(read("out-residual.fits").max(), 1.5)

        clean = f"a.uvfits {GRID} --iterations 5"
        self.refused("a.uvfits --iterations 5 --mask mask.fits", 1, "mask.fits", "24 x 21", "--size")
        for key, value in {"CDELT1": 1 / 6, "CDELT2": 0.18, "CRVAL1": 200.1, "CRPIX2": 10}.items():
            moved = header.copy()
            moved[key] = value
            fits.writeto("moved.fits", mask, moved, overwrite=True)
            self.refused(f"{clean} --mask moved.fits", 1, "the mask moved.fits")
        fits.writeto("empty.fits", mask * 0)
        self.refused(f"{clean} --mask empty.fits", 2, "no pixel")
        self.refused(f"{clean} --mask a.uvfits", 1, "not one image plane")
        os.truncate("empty.fits", 4000)
        self.refused(f"{clean} --mask empty.fits", 1, "truncated")
        self.refused(f"{clean} --box 1,1,24,22", 2, "--box", "21")
        self.refused(f"{clean} --box 1,1", 2, "two corners")
        self.refused("a.uvfits --mask mask.fits", 2, "belongs to CLEAN")

    def test_cycles_that_do_harm_are_undone(self):
        sky = Sky(rows=3, noise=1).write("a.uvfits")
        self.image("a.uvfits --size 24 --scale 10arcmin --threshold 1e-12Jy")
        self.assertIn("could not lower the residual", self.said)
        model, residual = read("out-model.fits"), read("out-residual.fits")
        np.testing.assert_allclose(residual, direct_residual(sky, 3, model), atol=1e-3)
        self.assertLess(np.linalg.norm(residual), 0.1 * np.linalg.norm(sky.direct_sum(24, 24, 10)))

    def test_the_restoring_beam_is_that_of_gaussian_coverage(self):
        sky = Sky([(1, 0, 0)], rows=3000, noise=0)
        turn = np.radians(30)  # the long baselines go from east to 30 degrees north of it
        sky.seconds[:, :2] = sky.seconds[:, :2] @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
        sky.write("a.uvfits")
        restored = self.image("a.uvfits --size 32 --scale 10arcmin --threshold 1mJy --gain 1 --accuracy 1e-4")
        header = fits.getheader("out.fits")
        widths = np.degrees(np.sqrt(8 * np.log(2)) / (2 * np.pi * 1.115 * np.array([15, 25])))
        np.testing.assert_allclose([header["BMAJ"], header["BMIN"], header["BPA"]], [*widths, -30], rtol=0.06)
        self.close(restored, read("out-beam.fits"), 0.12)


class Manual(Case):
    def test_the_examples_of_the_page_and_the_help(self):
        sky = Sky([(0.02, 0, 0)], noise=0)
        sky.seconds *= 2e6
        sky.write("m87.uvfits")
        page = "".join(re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/imaging.md").read_text(), re.M | re.S))
        usage = subprocess.check_output(["tilealg-radio", "image", "--help"], text=True)
        calls = set(re.findall(r"^ *tilealg-radio image (m87.*)", page + usage, re.M))
        self.assertGreater(len(calls), 3)
        for call in calls:
            self.call(f"{call} --overwrite --accuracy 0.01")
        self.assertLessEqual({"look.png", "dirty-beam.fits", "if-window2.fits", "m87-model.fits"}, set(os.listdir()))


main()
