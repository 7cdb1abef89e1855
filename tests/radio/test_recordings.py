"""The readers, on every layout and on damaged files."""
import itertools
import os

from baseband import Case, changed, levels, main, mark5b, np, save, vdif

RATE = "--sample-rate 25600"


def noise(*shape, bits=2):
    return np.random.default_rng(3).integers(0, 2**bits, shape, np.uint8)


class Layouts(Case):
    def test_vdif(self):
        for bits, parts, channels in itertools.product((1, 2, 4, 8), ((), (2,)), (1, 2, 16)):
            with self.subTest(bits=bits, parts=parts, channels=channels):
                codes = noise(64 * 9, 2 * channels, *parts, bits=bits)
                save("a.vdif", vdif(codes, bits, 64, 4, threads=(5, 900), legacy=channels == 2, first=3))
                wanted = levels(codes, bits) @ [1, 1j] if parts else levels(codes, bits)
                np.testing.assert_array_equal(self.samples("a.vdif --sample-rate 256", len(codes)), wanted)
                last = levels(codes[:, -1], bits)
                self.has(self.shown, "2024-01-01T00:00:00.750", "Duration:    2.25 s", "Faults:      none",
                         f"900 {channels - 1:7} {last.mean():8.4f} {np.sqrt((last**2).mean()):8.4f}")

    def test_mark5b(self):
        for bits, channels in (1, 1), (1, 32), (2, 1), (2, 2), (2, 16):
            samples = 80000 // bits // channels
            codes = noise(2 * samples, channels, bits=bits)
            save("a.m5b", mark5b(codes, bits, 8, first=7))
            got = self.samples(f"a.m5b --sample-rate {8 * samples} --mark5b-channels {channels} --mark5b-bits {bits} "
                               "--mark5b-date 2023-01-01", samples + 9)
            np.testing.assert_array_equal(got, levels(codes, bits)[:samples + 9])
            self.has(self.shown, "2024-01-01T00:00:00.875")
        self.has(self.call("info a.m5b"), "MJD ??310", "--mark5b-channels")

    def test_seconds_since_an_old_epoch_include_leap_seconds(self):
        save("a.vdif", vdif(noise(128, 1), 2, 64, 4, epoch=0, first=4 * (8766 * 86400 + 5)))
        self.has(self.call("info a.vdif --sample-rate 256"), "Start:       2024-01-01T00:00:00.000")


class Damage(Case):
    def setUp(self):
        super().setUp()
        self.codes = noise(256 * 800, 1)
        self.frames = vdif(self.codes, 2, 256, 100)

    def check(self, frames, lost, *texts, options=RATE, step=256):
        save("a", frames)
        wanted = levels(self.codes, 2)[:40 * 256 if step == 256 else None]
        for frame in lost:
            wanted[frame * step:][:step] = 0
        np.testing.assert_array_equal(self.samples(f"a {options}", len(wanted)), wanted)
        self.has(self.shown, *texts)

    def test_missing(self):
        self.check(self.frames[:5] + self.frames[8:], [5, 6, 7], " 3 missing\n", "from frame 5: 0.03 s from 0.05 s")

    def test_duplicate(self):
        other = self.frames[4][:32] + bytes(64)
        self.check(self.frames[:9] + [other] + self.frames[9:], [], " 1 duplicate", "Gaps:        none")

    def test_invalid_and_filled(self):
        self.frames[3] = changed(self.frames[3], 0, lambda word: word | 1 << 31)
        self.frames[6] = self.frames[6][:64] + bytes.fromhex("44332211") * 8
        self.check(self.frames, [3, 6], "Faults:      2 invalid\n", "Gaps:        2")

    def test_out_of_order_and_late(self):
        self.frames.insert(30, self.frames.pop(20))
        self.frames.insert(700, self.frames.pop(10))
        self.check(self.frames, [10], " 1 missing, 1 late, 1 out of order")

    def test_a_wrong_header_costs_one_frame(self):
        for word, bit in (0, 28), (1, 20), (1, 27), (2, 3), (3, 19), (3, 27):
            for position in 0, 7:
                frames = list(self.frames)
                frames[position] = changed(frames[position], word, lambda value: value ^ 1 << bit)
                if position:
                    self.check(frames, [7], "1 thread", "Duration:    8 s", " 1 missing")
                elif (word, bit) != (3, 19):
                    save("a", frames)
                    self.has(self.call(f"info a {RATE}"), "1 thread", "Duration:    7.99 s")

    def test_junk_and_cut_frames(self):
        self.frames[12] = self.frames[12][:50]
        self.frames[20] += b"junk" * 9000 + b"!"
        self.check([bytes(range(77))] + self.frames[:-1] + [self.frames[-1][:-1]], [12],
                   f" 1 missing, {77 + 50 + 36001 + 95:,} bytes of junk")

    def test_mark5b(self):
        self.codes = noise(40000 * 6, 1)
        frames = mark5b(self.codes, 2, 400)
        frames[1] = changed(frames[1], 2, lambda word: word ^ 1)
        frames[2] += b"junk!"
        frames[3] = frames[3][:999]
        self.check(frames, [1, 3], "1 invalid", "1,004 bytes", options="--sample-rate 16e6 --mark5b-channels 1",
                   step=40000)
        self.refused("info a --sample-rate 32e6 --mark5b-channels 1", 1, "frame 5 is stamped 0.0125 s")

    def test_threads_one_after_the_other_and_years_between_scans(self):
        codes = noise(256 * 3000, 2)
        frames = vdif(codes, 2, 256, 100, threads=(0, 1))
        save("a", frames[1::2] + frames[::2] + vdif(codes[:2560], 2, 256, 100, threads=(0, 1), first=10**10))
        np.testing.assert_array_equal(self.samples(f"a {RATE}", 999), levels(codes[:999], 2))
        self.has(self.shown, "9999997000 frames from frame 3000")

    def test_sample_rates(self):
        save("a", self.frames)
        self.has(self.call("info a"), "suggest 25600")
        self.refused("info a --sample-rate 12800", 1, "50 frames a second", "up to 99")
        self.refused("info a --sample-rate 51200", 1, "200 frames a second", "up to 99")
        self.refused("info a --sample-rate 16", 1, "cannot be right")
        self.refused("correlate A=a B=a --sky-frequency 1e9 -o out.fits", 2, "no sample rate", "--sample-rate")
        save("a", [changed(frame, 4, lambda _: 3 << 24 | 1 << 23 | 8) for frame in self.frames[:9]])
        self.refused(f"info a {RATE}", 1, "headers say 16000000")

    def test_other_files(self):
        for content, words in ((b"", "empty"), (bytes(9999), "neither"), (b"\1" * 1200000, "neither"),
                               (noise(99999, bits=8).tobytes(), "neither"), (self.frames[0][:-1], "neither")):
            save("a", [content])
            self.refused("info a", 1, words)
        save("a", [changed(frame, 3, lambda word: word | 15 << 26) for frame in self.frames])
        self.refused("info a", 1, "16 bits")
        save("a", [changed(frame, 0, lambda word: word | 1 << 31) for frame in self.frames])
        self.refused("info a", 1, "none of its 800 frames is valid")
        self.refused("info .", 1, "Measurement Set")
        os.mkfifo("pipe")
        self.refused("info pipe", 1, "not a regular file")
        self.refused("info none", 1, "No such file")


main()
