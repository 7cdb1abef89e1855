"""The correlator and the fringe search, against a plain FX sum, an independent sky, and theory."""
import os
import pathlib
import re
import struct
import sys

from baseband import (EFFICIENCY, ROOT, Case, changed, fits, levels, main, mark5b, np, quantise, save, sky, vdif)

RATE, SKY = 16e6, 8.4e9
PAIR = "A=a.vdif B=b.vdif --sample-rate 16e6 --sky-frequency 8.4e9"


def record(path, signal, bits=8, **options):
    save(path, vdif(quantise(signal[:, None], bits), bits, 1600, 10000, **options))


def plain_spectra(samples, delay, first, blocks, length, frequency):
    """Each block's whole transform, and which of its samples are there."""
    times = (first + np.arange(blocks * length).reshape(blocks, length)) / RATE
    shifts = np.polyval(delay[::-1], times.mean(1))[:, None] * RATE
    taken = np.pad(samples, (0, 9999))[np.round(times * RATE + np.round(shifts)).astype(int)]
    spectra = np.fft.fft(taken * np.exp(2j * np.pi * frequency * np.polyval(delay[::-1], times)))
    return spectra * np.exp(2j * np.pi * np.fft.fftfreq(length) * (shifts - np.round(shifts))), taken != 0


class Sums(Case):
    def test_equals_the_plain_sum_with_frames_missing(self):
        for is_complex, lower, channels, blocks in (False, False, 50, 77), (True, True, 15, 9000), (False, True, 8, 1):
            length, count = channels * (2 - is_complex), 144000 if blocks > 1 else 16000
            delays, bits, streams = [[0], [3.21e-6, 2e-6, 1e-5], [1.7e-5, -1e-6]], [2, 1, 4], []
            for name, delay, depth, lost in zip("abc", delays, bits, ([4], [4, 5], [])):
                codes = quantise(sky(count, RATE, SKY, *delay[:2], lower=lower, is_complex=is_complex)[:, None], depth)
                frames = vdif(codes, depth, 1600, 10000)
                save(name, [frame for i, frame in enumerate(frames) if i not in lost])
                values = levels(codes[:, 0], depth) @ [1, 1j] if is_complex else levels(codes[:, 0], depth)
                values[np.isin(np.arange(count) // 1600, lost)] = 0
                streams.append(plain_spectra(values, delay, 80, blocks * 2 if blocks < 99 else blocks, length,
                                             -SKY if lower else SKY))
            got = self.correlate(
                f"A=a B=b C=c --sample-rate 16e6 --sky-frequency 8.4e9 --sideband {'UL'[lower]} --channels {channels} "
                f"--integration {blocks * length / RATE} --delay B=3.21e-6,2e-6,1e-5 --delay C=1.7e-5,-1e-6 "
                f"--skip {(80 + 51.36) / RATE}")
            baseband = np.fft.fftfreq(length, 1 / RATE)
            order = np.argsort(-baseband if lower else baseband)
            order = order if is_complex else order[baseband[order] >= 0]

            def mean(a, b):
                (left, left_good), (right, right_good) = streams[a], streams[b]
                weight = (left_good & right_good)[:blocks].mean()
                return (left * right.conj())[:blocks, order].mean(0) / weight, weight

            for row, (a, b) in zip(got, zip(*np.triu_indices(3))):
                wanted, weight = mean(a, b)
                wanted /= np.sqrt(mean(a, a)[0].mean() * mean(b, b)[0].mean())
                wanted /= 1 if a == b else np.sqrt(EFFICIENCY[bits[a]] * EFFICIENCY[bits[b]])
                self.assertEqual((row["STATION1"], row["STATION2"]), ("ABC"[a], "ABC"[b]))
                np.testing.assert_allclose(row["SPECTRUM"], wanted.conj() if lower else wanted, atol=1e-3)
                self.assertAlmostEqual(row["WEIGHT"], weight, 5)
                self.assertEqual(row["EDGE"], -1 if is_complex else lower * (channels - 1))
                self.assertAlmostEqual(row["TIME"], (80 + blocks * length / 2) / RATE, 12)
                self.assertAlmostEqual(row["FREQUENCY"], SKY + baseband[order[0]] * (-1 if lower else 1), 3)
            self.has(self.said, "frames of A: 1 missing\n", "frames of B: 2 missing\n")

    def test_an_independent_sky_stays_coherent_and_gives_its_residuals(self):
        for lower, is_complex in (False, False), (True, False), (True, True):
            for name, delay in ("a", (-2e-5, -2e-6)), ("b", (1.2e-4, 2e-6)):
                record(f"{name}.vdif", sky(128000, RATE, SKY, *delay, lower, is_complex))
            words = f"{PAIR} --sideband {'UL'[lower]} --integration 2e-4 --delay A=-2e-5,-2e-6"
            spectra = self.correlate(f"{words} --delay B=1.2e-4,2e-6")["SPECTRUM"][1::3]
            self.assertGreater(spectra.mean().real, 0.99)
            self.correlate(f"{words} --delay B=1.199e-4,1.98e-6")
            fringe, = self.fringes()
            self.assertAlmostEqual(fringe["delay_s"], 1e-7 + 2e-8 * fringe["time_s"], delta=3e-10)
            self.assertAlmostEqual(fringe["fringe_rate_hz"], 2e-8 * SKY, delta=0.5)

    def test_channels_of_one_frame_give_what_threads_give(self):
        for count, channels in (2, 16), (4, 128), (8, 150), (8, 15), (16, 130), (32, 16):
            codes = np.random.default_rng(count).integers(0, 4, (40000, count), np.uint8)
            save("a", vdif(codes, 2, 8000, 2000, threads=range(count)))
            save("b", vdif(codes, 2, 1600, 10000))
            save("c", mark5b(codes, 2, 400 * count) if count <= 16 else vdif(codes, 2, 800, 20000))
            delays = " ".join(f"--delay {name}=3.21e-6,1e-4" for name in "ABC")
            rows = self.correlate(f"A=a B=b C=c --sample-rate 16e6 --sky-frequency 1e7 {delays} "
                                  f"--channels {channels} --mark5b-channels {min(count, 16)}")
            products = rows["SPECTRUM"].reshape(count, 6, channels)
            for pair in 1, 2:
                np.testing.assert_allclose(products[:, pair] * EFFICIENCY[2], products[:, 0], atol=1e-5)

    def test_mark5b_channels_against_vdif_threads(self):
        def bands(delay):
            return np.stack([sky(80000, RATE, SKY + 8e6 * i, delay, seed=i) for i in range(4)], 1)
        save("a.m5b", mark5b(quantise(bands(0), 2), 2, 1600))
        save("b.vdif", vdif(quantise(bands(2.05e-6)[:, [3, 1]], 1), 1, 1600, 10000, threads=(2, 7)))
        words = "A=a.m5b B=b.vdif --sample-rate 16e6 --sky-frequency 8.408e9,8.424e9 --delay B=2e-6"
        self.refused(f"correlate {words} -o vis.fits", 2, "--mark5b-channels")
        self.refused(f"correlate {words} --mark5b-channels 4 -o vis.fits", 1, "4 sub-bands", "--bands")
        self.correlate(f"{words} --mark5b-channels 4 --bands A=2,4 --bands B=2,1")
        self.assertEqual(fits.getval("vis.fits", "DATEREF", 1), "2024-01-01T00:00:00.000000000")
        first, second = self.fringes()
        for fringe in first, second:
            self.assertAlmostEqual(fringe["delay_s"], 5e-8, delta=1e-9)
            self.assertTrue(np.isnan(fringe["fringe_rate_hz"]))


class Simulated(Case):
    def test_residuals_and_snr_follow_theory(self):
        truth = {"A": (1e-3, 2e-6), "B": (-7e-3, -2e-6), "C": (1.2e-4, 2e-6), "D": (5e-3, 1e-7)}
        lags = {"A": (0, 0), "B": (1.37e-7, 2.5e-9), "C": (-6e-8, -4e-9), "D": (1e-8, 1e-10)}
        bits = {"A": 2, "B": 2, "C": 1, "D": 1}
        common = " ".join(f"{name}={name}" for name in truth) + " --sky-frequency 8.4e9 "
        self.call(f"simulate {common} --sample-rate 8e6 --duration 0.256 --correlation 0.15 --bits C=1 --bits D=1 "
                  + " ".join(f"--delay {name}={c0},{c1}" for name, (c0, c1) in truth.items()))
        self.correlate(common + "--channels 256 --integration 0.001024 " + " ".join(
            f"--delay {name}={c0 - lags[name][0]},{c1 - lags[name][1]}" for name, (c0, c1) in truth.items()))
        fringes = self.fringes()
        self.assertEqual([fringe["baseline"] for fringe in fringes], ["A-B", "A-C", "A-D", "B-C", "B-D", "C-D"])
        for fringe in fringes:
            a, b = fringe["baseline"].split("-")
            delay, rate = np.subtract(lags[b], lags[a])
            seconds = 0.256 - abs(truth[a][0] - truth[b][0])
            snr = 0.15 * np.sqrt(EFFICIENCY[bits[a]] * EFFICIENCY[bits[b]] * 8e6 * seconds)
            for name, wanted in dict(snr=snr, amplitude=0.15, delay_error_s=12**0.5 / (2 * np.pi * 4e6 * snr),
                                     delay_rate_error=12**0.5 / (2 * np.pi * SKY * seconds * snr)).items():
                self.assertAlmostEqual(fringe[name] / wanted, 1, delta=0.05, msg=name)
            self.assertAlmostEqual(fringe["duration_s"], seconds, delta=2e-4)
            self.assertAlmostEqual(fringe["delay_s"], delay + rate * fringe["time_s"],
                                   delta=3 * fringe["delay_error_s"])
            self.assertAlmostEqual(fringe["delay_rate"], rate, delta=3 * fringe["delay_rate_error"])

        # The errors mean what they say: many short solutions scatter by one of them.
        short = [fringe for fringe in self.fringes("vis.fits --interval 0.008") if fringe["duration_s"] > 0.008]
        scatter = [((fringe["delay_s"] - delay - rate * fringe["time_s"]) / fringe["delay_error_s"],
                    (fringe["delay_rate"] - rate) / fringe["delay_rate_error"]) for fringe in short
                   for delay, rate in [np.subtract(lags[fringe["baseline"][2]], lags[fringe["baseline"][0]])]]
        self.assertGreater(len(scatter), 150)
        np.testing.assert_allclose(np.sqrt(np.mean(np.square(scatter), 0)), 1, atol=0.15)

    def test_a_noise_free_source_stays_coherent(self):
        for kind in "", "--complex":
            common = "A=a B=b --sky-frequency 8.4e9,2.2e9 --sideband U,L --delay A=-1e-3,-2e-6 --delay B=1e-3,2e-6,1e-9"
            self.call(f"simulate {common} {kind} --duration 0.02 --correlation 1 --bits 8 --overwrite")
            for row in self.correlate(f"{common} --channels 256")[1::3]:
                self.assertGreater(row["SPECTRUM"].mean().real, 0.99)
            self.assertEqual(list(self.correlate(common)["EDGE"][::3]), [0, 127])
            for fringe in self.fringes():
                self.assertAlmostEqual(fringe["amplitude"], 0.995, delta=0.005)

    def test_noise_and_tones_are_no_detection(self):
        tones = sum(np.cos(np.pi * np.arange(320000) * channel / 128 + channel) for channel in (20, 60, 100))
        for seed, name in enumerate("ab"):
            record(f"{name}.vdif", sky(320000, RATE, 0, seed=seed) + 0.15 * tones, 2)
        self.correlate(f"{PAIR} --integration 0.001")
        fringe, = self.fringes("vis.fits --png plane.png")
        self.assertEqual((fringe["detected"], fringe["lines_dropped"]), ("no", 3))
        self.has(self.said, "no detection")
        self.assertEqual(pathlib.Path("plane.png").read_bytes()[:4], b"\x89PNG")
        self.assertEqual(self.fringes("vis.fits --keep-lines")[0]["detected"], "yes")

    def test_the_same_bytes_on_every_engine(self):
        engine = [sys.executable, "-B", ROOT / "tests/spark/child_engine.py", "--"]
        common = "A=a B=b --sky-frequency 8.4e9 --delay B=1e-4,1e-6 --overwrite"
        outputs = set()
        for options, through in ("--threads 1", ()), ("--threads 3", ()), ("", engine):
            self.call(f"simulate {common} --duration 0.04 {options}", through=through)
            self.call(f"correlate {common} --channels 16 --integration 0.02 -o vis.fits {options}", through=through)
            text = self.call(f"fringe vis.fits --interval 0.02 {options}", through=through)
            outputs.add((text, *(pathlib.Path(name).read_bytes() for name in ("a", "b", "vis.fits"))))
        self.assertEqual(len(outputs), 1)


class Models(Case):
    def setUp(self):
        super().setUp()
        self.call(f"simulate {PAIR} --delay B=1.2e-4,1.5e-6 --duration 0.04 --correlation 0.3")
        self.words = f"{PAIR} --integration 0.004 --delay A=0"
        self.wanted = self.correlate(f"{self.words} --delay B=1.2e-4,1.5e-6")["SPECTRUM"]
        os.remove("vis.fits")

    def same(self, words):
        np.testing.assert_allclose(self.correlate(f"{self.words} {words}")["SPECTRUM"], self.wanted, atol=1e-4)

    def test_epochs_and_spans(self):
        self.same("--epoch 2023-12-31T23:59:50 --delay B=1.05e-4,1.5e-6")
        for text in ("station,start,c0,c1,note\nB,0.02,1.2003e-4,1.5e-6,scan 2\nB,-10,1.05e-4,1.5e-6\nZ,0,1,1\n",
                     "Model of scan 1\n\nStation;Start;Stop;C0;C1;C2\nb;2023-12-31 23:59:50;2024-01-01T00:00:00.02Z;"
                     "1,05e-4;1,5e-6\nB;2024y001d00h00m00.02s;;1,2003e-4;1,5e-6;0\n"):
            pathlib.Path("model.csv").write_text(text)
            self.same("--delays model.csv")
            np.testing.assert_array_equal(fits.getdata("vis.fits", "MODEL")["START"], [0, -10, 0.02])

    def test_bad_models(self):
        for text, *words in (("station,start,stop,c0\nB,-9,-1,0\n", 1, "no delay for 2024-01-01T00:00:00"),
                             ("station,start,c0\nB,60310,0\n", 1, "its model starts at 2024-01-01T16:45:10"),
                             ("station,start,c0\nB,2024-01-02,0\n", 1, "its model starts at 2024-01-02"),
                             ("station,start,c0\nC,0,0\n", 1, "no row for station B"),
                             ("station,start,c0,rate\nB,0,0,1e-6\n", 1, "it has station, start, c0, rate"),
                             ("station,start,c0\nB,1/2/2024,0\n", 1, "row 2"),
                             ("station,start,c0\nB,0,\n", 1, "row 2"),
                             ("station,start,c0\nB,0,0\nB,0,1e-6\n", 2, "repeats")):
            pathlib.Path("model.csv").write_text(text)
            self.refused(f"correlate {self.words} --delays model.csv -o vis.fits", *words)
        for options, *words in (("--delay B=120", 1, "don't overlap"), ("--delay B=1e-4,1.5", 2, "in seconds"),
                                ("--delay X=0", 2, "no station named"), ("--skip 1", 1, "overlap for 0.04 s"),
                                ("--epoch 2024-02-30", 2, "UTC"), ("--epoch 2014-01-01", 1, "months"),
                                ("--delay 1.2e-4", 2, "station's name"),
                                ("--sideband U,L", 2, "2 values"), ("--bands 2", 2, "--bands"),
                                ("--channels 200000 --memory 8M", 1, "memory limit")):
            self.refused(f"correlate {self.words} {options} -o vis.fits", *words)

    def test_recordings_that_do_not_fit(self):
        for options, text in (("--start 2024-01-01T00:00:01", "don't overlap"), ("--sample-rate 8e6", "rates differ"),
                              ("--complex", "complex")):
            self.call(f"simulate C=c.vdif --sky-frequency 8.4e9 --duration 0.002 {options} --overwrite")
            self.refused("correlate A=a.vdif C=c.vdif --sky-frequency 8.4e9 -o vis.fits", 1, text)

    def test_bad_frames_get_no_weight(self):
        data = pathlib.Path("b.vdif").read_bytes()
        frames = [data[i:i + 8032] for i in range(0, len(data), 8032)]
        frames[2] = changed(frames[2], 0, lambda word: word | 1 << 31)
        frames[5] = changed(frames[5], 0, lambda word: word + 99)
        frames[8] += b"junk" + frames[8]
        save("b.vdif", frames[:11] + frames[12:] + [frames[0][:99]])
        got = self.correlate(f"{self.words} --delay B=1.2e-4,1.5e-6")
        self.has(self.said, "frames of B: 2 missing, 1 duplicate, 1 invalid, 1 late, 103 bytes")
        self.assertAlmostEqual(got["WEIGHT"][1::3].sum() * 0.004, 0.04 - 1.2e-4 - 3 * 0.002, delta=2e-5)
        self.assertAlmostEqual(self.fringes()[0]["amplitude"], 0.3, delta=0.01)

    def test_edited_and_damaged_tables(self):
        self.correlate(f"{self.words} --delay B=1.2e-4,1.5e-6")
        whole = pathlib.Path("vis.fits").read_bytes()
        with fits.open("vis.fits") as file:
            file[1].data["SPECTRUM"][1, 5] = np.nan
            file[1].data["WEIGHT"][4] = 0
            file[1].data = file[1].data[np.arange(30) // 3 != 5]
            file.writeto("edited.fits")
            file[1].data = file[1].data[np.argsort(file[1].data["STATION2"], kind="stable")]
            file.writeto("sorted.fits")
        fringe, = self.fringes("edited.fits")
        self.assertAlmostEqual(fringe["duration_s"], 0.028, delta=2e-4)
        self.assertAlmostEqual(fringe["amplitude"], 0.3, delta=0.01)
        self.refused("fringe sorted.fits", 1, "sorted.fits")
        self.refused("fringe vis.fits --memory 64K", 1, "--interval")
        for content, text in (whole[:9000], "cut short"), (whole[:2880], "no VISIBILITIES"), (whole[1:], "neither"):
            save("bad.fits", [content])
            self.refused("fringe bad.fits", 1, text)


class Others(Case):
    def test_cor_files(self):
        header = struct.pack("<Iiiidii48s176s", 0x3EA2F983, 0, 0, 1024000, 8e9, 64, 20, b"ONE", b"T,WO")
        spectra = np.exp(2j * np.pi * (0.123 * np.arange(20)[:, None] + 3.4 * np.arange(32) / 64)).astype("<c8")
        records = [struct.pack("<4I112x", 99 + i, 0, 99 + i, 10**9) + row.tobytes() for i, row in enumerate(spectra)]
        save("a.cor", [header, *records])
        fringe, = self.fringes("a.cor")
        self.assertEqual(fringe["baseline"], "ONE-T_WO")
        np.testing.assert_allclose([fringe[name] for name in ("delay_s", "fringe_rate_hz", "amplitude", "time_s")],
                                   [3.4 / 1024000, 0.123, 1, 10], 1e-5)
        save("a.cor", [header, *records[1:]])
        self.refused("fringe a.cor", 1, "19 of its 20")

    def test_the_help_and_the_manual(self):
        save("c.m5b", mark5b(np.zeros((80000, 1), np.uint8), 2, 400))
        pathlib.Path("model.csv").write_text("station,start,c0\nA,0,0\nB,0,1.2e-4\n")
        manual = (ROOT / "docs/correlator.md").read_text()
        helps = [self.call(f"{command} --help") for command in ("simulate", "info", "correlate", "fringe")]
        options = set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", "\n".join(helps), re.M))
        self.assertLessEqual(set(re.findall(r"`(--[\w-]+)", manual)), options)
        for text in helps:
            examples = re.findall(r"^ +tilealg-radio (.*)", text.split("Examples:")[1].replace("\\\n", ""), re.M)
            self.assertTrue(examples)
            for example in examples:
                self.call(example)
        names = {}
        exec(manual.split("```python")[1].split("```")[0], names)
        np.testing.assert_array_equal(names["cross"], fits.getdata("vis.fits")["SPECTRUM"][1::3])


class SeveralFiles(Case):
    def test_a_full_disk_leaves_no_recording(self):
        call = "simulate A=a.vdif B=b.vdif --sky-frequency 8.4e9 --duration 0.02 --bits A=1 --bits B=8"
        self.call(call, 1, through=["prlimit", "--fsize=100000"])
        self.assertEqual(("b.vdif" in self.said, "wrote" in self.said, os.listdir()), (True, False, []))
        self.call(call)
        self.assertEqual(sorted(os.listdir()), ["a.vdif", "b.vdif"])


main()
