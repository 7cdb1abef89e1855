"""Real recordings and cross-spectra, from the folder `radio` of TILEALG_TEST_DATA."""
import csv
import os
import pathlib
import sys

from baseband import SKIPPED, Case, main, np

DATA = pathlib.Path(os.environ.get("TILEALG_TEST_DATA", "")).resolve() / "radio"
if not (DATA / "baseband_expected.tsv").exists():
    print("This test needs TILEALG_TEST_DATA.")
    sys.exit(SKIPPED)


class Real(Case):
    def test_samples_and_counts(self):
        rows = list(csv.reader((DATA / "baseband_expected.tsv").read_text().splitlines()[1:], delimiter="\t"))
        self.assertGreater(len(rows), 20)
        for name, stream, what, values in rows:
            samples = self.samples(f"{DATA / name} --mark5b-channels 8", 12)
            number, wanted = int(stream.split()[-1][0]), list(map(int, values.split()))
            if what.startswith("counts"):
                self.assertRegex(self.shown, rf"\n +{number + 1} .*%  {values}\n")
                continue
            got = samples[:, number] if stream.startswith("thread") else samples[number:].ravel()
            got = np.stack([got.real, got.imag], 1).ravel() if "(re im)" in what else got.real
            got = got + 127.5 if what.startswith("raw") else np.round(got)
            self.assertEqual(list(got[:len(wanted)]), wanted, name)

    def test_times(self):
        self.has(self.call(f"info {DATA}/sample.vdif"), "05:56:07.000000000 (MJD 56824)", "32000000 Hz")
        self.has(self.call(f"info {DATA}/sample.m5b --mark5b-channels 8 --sample-rate 32e6 --mark5b-date 2015-01-01"),
                 "05:30:01.000000000 (MJD 56821)", "Faults:      none")

    def test_fringes(self):
        # The first of the 120 records is empty, and gets no weight here.
        for name, samples, rate, digits, amplitude in (
                ("YAMAGU34_HITACH32_2023262102100", 28.243, 0.06217, 5, 1.7044e-6 * 120 / 119),
                ("YAMAGU32_YAMAGU34_2022154135100", 0.003, -0.0003, 4, 1.8609e-6)):
            fringe, = self.fringes(f"{DATA / name}_all.cor")
            self.assertAlmostEqual(fringe["delay_s"] * 1024e6, samples, 3)
            self.assertAlmostEqual(fringe["fringe_rate_hz"], rate, digits)
            self.assertAlmostEqual(fringe["amplitude"], amplitude, delta=1e-10)
            self.assertEqual(fringe["detected"], "yes")

    def test_vgos_has_tones_and_no_fringe(self):
        rows = self.correlate(
            f"GS={DATA}/v15327_gs_328-185735_3m.vdif K2={DATA}/expxx_stnxx_328-185735_3m.vdif --sample-rate 32e6 "
            "--sky-frequency 3e9 --one-sided --channels 320 --integration 1e-4 "
            "--delay GS=-15.53414e-3,1.004e-7 --delay K2=-14.46274e-3,2.004e-7")
        for station in "GS", "K2":
            own = (rows["STATION1"] == station) & (rows["STATION2"] == station) & (rows["BAND"] == 1)
            power = rows["SPECTRUM"][own].real.mean(0)
            self.assertEqual(sorted(np.argsort(power[40:300])[-5:] + 40), [66, 116, 166, 216, 266])
        self.assertEqual([fringe["detected"] for fringe in self.fringes()], ["no"] * 64)


main()
