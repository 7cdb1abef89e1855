"""Lines and fits across sub-bands: delays against the truth, and their errors against the scatter of trials."""
from baseband import Case, fits, main, np, quantise, save, vdif

WIDTH, CHANNELS, TIMES, TRIALS = 62500, 128, 4, 150
CHANNEL = np.arange(CHANNELS)
WORDS = "A=a B=b --sample-rate 16e6 --sky-frequency 8.4e9"


def write_spectra(shape, snr, starts=(8.4e9,), delay=3e-7, delay_rate=0, phases=0, trials=TRIALS):
    """The table of 0.1.0, with a trial in every TIMES seconds. The SNR is that of the plain sum of all channels."""
    frequencies = np.add.outer(starts, WIDTH * CHANNEL)
    times = np.arange(trials * TIMES) + 0.5
    lags = delay + delay_rate * (times % TIMES - TIMES / 2)
    shape = np.broadcast_to(shape, frequencies.shape) * (CHANNEL > 0)
    signal = shape * np.exp(2j * np.pi * (np.multiply.outer(lags, frequencies) + np.reshape(phases, (-1, 1))))
    signal *= snr * np.sqrt(len(starts) * (CHANNELS - 1) / TIMES) / shape.sum()
    rows = np.zeros((len(times), len(starts), 3), [
        ("TIME", "f8"), ("STATION1", "S16"), ("STATION2", "S16"), ("BAND", "i4"), ("FREQUENCY", "f8"), ("EDGE", "i4"),
        ("WEIGHT", "f4"), ("SPECTRUM", "c8", CHANNELS)])
    rows["TIME"], rows["STATION1"], rows["STATION2"], rows["WEIGHT"] = times[:, None, None], [*"AAB"], [*"ABB"], 1
    rows["BAND"], rows["FREQUENCY"] = np.arange(len(starts))[:, None] + 1, frequencies[:, :1]
    rows["SPECTRUM"][:, :, 1] = signal + np.random.default_rng(1).normal(size=(*signal.shape, 2)) @ [1, 1j]
    header = fits.Header(dict(INTTIME=1.0, CHAN_BW=WIDTH, NSTATION=2, NBAND=len(starts)))
    fits.BinTableHDU(rows.ravel(), header, "VISIBILITIES").writeto("vis.fits", overwrite=True)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


class Trials(Case):
    def columns(self, words=""):
        rows = self.fringes(f"vis.fits --interval {TIMES} {words}")
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    def scatters_by_its_errors(self, found, least=0.85, most=1.15, delay=3e-7):
        scatter = rms((found["delay_s"] - delay) / found["delay_error_s"])
        self.assertTrue(least < scatter < most, scatter)


class Lines(Trials):
    def record(self, spectrum, seconds=0.02):
        """A signal with those amplitudes over frequency, in channels, which B gets 300 ns late."""
        count, random = int(16e6 * seconds), np.random.default_rng(5)
        baseband = np.fft.rfftfreq(count, 1 / 16e6)
        source = spectrum(baseband / WIDTH) * np.exp(2j * np.pi * random.random(len(baseband)))
        for name, delay in ("a", 0), ("b", 3e-7):
            signal = np.fft.irfft(source * np.exp(-2j * np.pi * (8.4e9 + baseband) * delay))
            signal = self.strength * signal / signal.std() + random.normal(size=count)
            save(name, vdif(quantise(signal[:, None] / signal.std(), 4), 4, 16000, 1000))
        self.correlate(f"{WORDS} --integration 0.000256")

    def test_a_tone_has_no_delay_and_dropping_it_is_said(self):
        for channel, self.strength in (40, 0.13), (40.3, 0.2), (90.5, 1):
            self.record(lambda channels: np.isclose(channels, channel))
            fringe, = self.fringes("vis.fits --keep-lines")
            self.assertEqual(fringe["detected"], "yes")
            self.assertTrue(np.isnan([fringe["delay_s"], fringe["delay_error_s"]]).all(), fringe)
            self.assertAlmostEqual(fringe["fringe_rate_hz"], 0, delta=4 * fringe["fringe_rate_error_hz"])
            self.assertAlmostEqual(fringe["phase_deg"], (360 * channel * WIDTH * 3e-7 + 180) % 360 - 180, delta=10)
            self.has(self.said, "too narrow")
            fringe, = self.fringes("vis.fits --quiet")
            self.has(self.said, "warning: a line was dropped", "--keep-lines")
            self.assertTrue(fringe["detected"] == "no" or np.isnan(fringe["delay_s"]), fringe)

    def test_two_tones_fit_many_delays_and_so_give_none(self):
        self.strength = 0.5
        self.record(lambda channels: np.isclose(channels, 30.3) | np.isclose(channels, 80.6))
        self.assertTrue(np.isnan(self.fringes("vis.fits --keep-lines")[0]["delay_s"]))

    def test_a_recorded_maser_scatters_by_its_errors(self):
        self.strength = 0.7
        self.record(lambda channels: np.exp(-((channels - 50.3) / 4)**2), 0.2048)
        rows = self.fringes("vis.fits --keep-lines --interval 0.002048")
        self.scatters_by_its_errors({name: np.array([row[name] for row in rows]) for name in rows[0]}, 0.75, 1.25)

    def test_errors_follow_the_signals_width(self):
        for shape, snr, words in ((1, 12, ""), (np.exp(-((CHANNEL - 30) / 3)**2), 10, "--keep-lines"),
                                  (abs(CHANNEL - 90) < 16, 12, ""), (CHANNEL < 85, 30, ""),
                                  (1 + 12 * (abs(CHANNEL - 60) < 5), 40, "--keep-lines")):
            with self.subTest(snr=snr, words=words):
                # These spectra lack the leakage that the errors allow for, which grows with the delay.
                write_spectra(shape, snr, delay=5e-8)
                self.scatters_by_its_errors(self.columns(words), 0.8, delay=5e-8)
                self.assertNotIn("warning", self.said)


class Bands(Trials):
    def test_eight_sub_bands_too_weak_alone(self):
        words = f"{WORDS} --band-step 16e6"
        self.call(f"simulate {words} --band-count 8 --correlation 0.0055 --duration 0.04 --delay B=1.37e-7,1e-9")
        self.correlate(f"{words} --integration 0.004")
        self.assertEqual([fringe["detected"] for fringe in self.fringes()], ["no"] * 8)
        self.has(self.said, "--multi-band")
        fringe, = self.fringes("vis.fits --multi-band --png plane.png")
        self.assertEqual((fringe["band"], fringe["detected"], fringe["delay_ambiguity_s"], self.said),
                         ("all", "yes", 62.5e-9, ""))
        self.assertAlmostEqual(fringe["snr"], 0.8825 * 0.0055 * np.sqrt(8 * 16e6 * 0.04), delta=2.5)
        self.assertAlmostEqual(fringe["delay_s"], 1.37e-7, delta=1e-9)
        self.assertAlmostEqual(fringe["delay_rate"], 1e-9, delta=3 * fringe["delay_rate_error"])

    def test_sidebands_on_each_side_of_one_frequency(self):
        words = "A=a B=b --sky-frequency 8.4e9,8.4e9,8.44e9,8.44e9 --sideband L,U,L,U"
        self.call(f"simulate {words} --duration 0.01 --delay B=-2.1e-7")
        self.correlate(f"{words} --integration 0.002")
        fringe, = self.fringes("vis.fits --multi-band")
        self.assertAlmostEqual(fringe["delay_s"], -2.1e-7, delta=4 * fringe["delay_error_s"])
        self.assertEqual((fringe["delay_ambiguity_s"], self.said), (125e-9, ""))

    def test_errors_are_the_scatter(self):
        # The second has spacings that are no whole channels, and rates that differ by a factor of four.
        for starts, snr, ambiguity in ((8.4e9 + 16e6 * np.arange(4), 12, 62.5e-9),
                                       (np.array([2e8, 2.1001e8, 2.4004e8, 5.0030e8, 8.0060e8]), 25, 1 / 10.01e6)):
            rate = 0.2 / starts.mean()
            write_spectra(1, snr, starts, delay_rate=rate)
            found = self.columns("--multi-band")
            self.assertNotIn("warning", self.said)
            self.scatters_by_its_errors(found)
            self.assertAlmostEqual(rms((found["delay_rate"] - rate) / found["delay_rate_error"]), 1, delta=0.15)
            self.assertAlmostEqual(found["snr"].mean() / snr, 1, delta=0.06)
            np.testing.assert_allclose(found["delay_ambiguity_s"], ambiguity, 1e-7)

    def test_an_ambiguity_that_the_sub_bands_cannot_settle_widens_the_error(self):
        write_spectra(1, 10, 8.4e9 + 2e8 * np.arange(3))
        found = self.columns("--multi-band")
        slips = (found["delay_s"] - 3e-7) / found["delay_ambiguity_s"]
        self.assertGreater(np.mean(abs(slips) > 0.5), 0.3)
        self.assertLess(abs(slips - np.round(slips)).max(), 0.1)
        self.scatters_by_its_errors(found, 0.75)

    def test_instrumental_phases_are_noticed(self):
        write_spectra(1, 40, 8.4e9 + 16e6 * np.arange(4), phases=[0, 0.3, 0.1, 0.8], trials=1)
        self.fringes("vis.fits --multi-band --quiet")
        self.has(self.said, "out of phase")

    def test_too_wide_a_span_is_refused(self):
        write_spectra(1, 10, (1e9, 3e11), trials=1)
        self.refused("fringe vis.fits --multi-band", 1, "fewer channels")


main()
