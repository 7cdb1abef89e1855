"""What the VLBI tests share: writers of VDIF and Mark5B, and a sky, none of which use the library."""
import csv
import io
import os
import pathlib
import struct
import unittest

from radio_harness import ROOT, SKIPPED, RadioCase, fits, np  # noqa: F401

HIGH = 3.3359
EFFICIENCY = {1: 2 / np.pi, 2: 0.8825, 4: 0.9885, 8: 1}


def levels(codes, bits):
    return {1: np.array([-1, 1]), 2: np.array([-HIGH, -1, 1, HIGH])}.get(bits, np.arange(2**bits) - 2**bits / 2 + 0.5)[
        codes]


def quantise(signal, bits):
    """Codes for a signal whose rms is 1. Complex parts go in a last axis."""
    parts = np.stack([signal.real, signal.imag], -1) if np.iscomplexobj(signal) else signal
    step = {4: 0.3352, 8: 0.03}.get(bits, 0.9816)
    return np.clip(np.floor(parts / step) + 2**(bits - 1), 0, 2**bits - 1).astype(np.uint8)


def pack(codes, bits):
    return (codes.reshape(-1, 8 // bits).astype(int) << np.arange(0, 8, bits)).sum(1).astype(np.uint8).tobytes()


def vdif(codes, bits, frame_samples, frame_rate, threads=(0,), legacy=False, first=0, epoch=48):
    """Frames, from codes[time][sub-band] or, if complex, codes[time][sub-band][part]."""
    channels, frames = codes.shape[1] // len(threads), []
    for time in range(len(codes) // frame_samples):
        second, number = divmod(first + time, frame_rate)
        for position, thread in enumerate(threads):
            payload = pack(codes[time * frame_samples:, position * channels:][:frame_samples, :channels], bits)
            length = (len(payload) + (16 if legacy else 32)) // 8
            frames.append(struct.pack("<4I", legacy << 30 | second, epoch << 24 | number,
                                      channels.bit_length() - 1 << 24 | length,
                                      (codes.ndim == 3) << 31 | bits - 1 << 26 | thread << 16 | 0x5465)
                          + bytes(0 if legacy else 16) + payload)
    return frames


def mark5b(codes, bits, frame_rate, first=0):
    """The same times as vdif() gives: from MJD 60310."""
    payloads, frames = pack(np.array([0, 2, 1, 3] if bits == 2 else [1, 0], np.uint8)[codes], bits), []
    for time in range(len(payloads) // 10000):
        second, number = divmod(first + time, frame_rate)
        code = int(f"310{second:05}{number * 10000 // frame_rate:04}", 16)
        rest = code << 16
        while rest >> 16:
            rest ^= 0x18005 << rest.bit_length() - 17
        frames.append(struct.pack("<4I", 0xABADDEED, number, code >> 16, (code & 0xFFFF) << 16 | rest)
                      + payloads[time * 10000:][:10000])
    return frames


def changed(frame, word, change):
    value, = struct.unpack_from("<I", frame, 4 * word)
    return frame[:4 * word] + struct.pack("<I", change(value)) + frame[4 * word + 4:]


def save(path, frames):
    pathlib.Path(path).write_bytes(b"".join(frames))


def sky(count, rate, frequency, delay=0, delay_rate=0, lower=False, is_complex=False, seed=1):
    """What a station records of a periodic noise. The drift of the delay is a Taylor series, so keep it small."""
    random, time = np.random.default_rng(seed), np.arange(count) / rate
    baseband = np.fft.fftfreq(count, 1 / rate)
    spectrum = (random.normal(size=(count, 2)) @ [1, 1j]) * (is_complex | (baseband > 0))
    lag = (delay + delay_rate * time) / (1 + delay_rate)
    spectrum *= np.exp(-2j * np.pi * baseband * lag.mean())
    signal, factor = 0, 1
    for order in range(1, 7):
        signal = signal + factor * np.fft.ifft(spectrum)
        spectrum, factor = spectrum * -2j * np.pi * baseband, factor * (lag - lag.mean()) / order
    signal *= np.exp(2j * np.pi * frequency * lag * (1 if lower else -1))
    return (signal if is_complex else signal.real) / signal.real.std()


def table(path="vis.fits"):
    with fits.open(path, memmap=False) as file:
        file.verify("exception")
        return file["VISIBILITIES"].data


class Case(RadioCase):
    def correlate(self, words):
        self.call(f"correlate {words} -o vis.fits --overwrite")
        return table()

    def fringes(self, words="vis.fits"):
        return [{name: text if name in ("baseline", "detected") or text == "all" else float(text or "nan")
                 for name, text in row.items()}
                for row in csv.DictReader(io.StringIO(self.call(f"fringe {words}")))]

    def samples(self, words, count):
        """[time][sub-band]"""
        self.shown = self.call(f"info {words} --samples {count}")
        return np.array([list(map(complex, line.split(":")[1].split()))
                         for line in self.shown.splitlines() if "Samples of" in line]).T

    def refused(self, words, status, *texts):
        before = sorted(os.listdir())
        self.assertEqual((self.call(words, status), sorted(os.listdir())), ("", before))
        self.has(self.said, "error: ", *texts)

    def has(self, text, *parts):
        for part in parts:
            self.assertIn(part, text)


def main():
    unittest.main()
