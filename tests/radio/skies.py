"""What the tests of `tilealg-radio image` share: a sky, its visibilities and its image, without the library."""
import os
import unittest

from radio_harness import ROOT, SKIPPED, RadioCase, fits, np  # noqa: F401

C = 299792458.0
ARCMIN = np.radians(1 / 60)


def phases(uvw, west, north):
    """Of a source, for uvw in wavelengths with the axis of three last, and with the files' signs."""
    n = np.sqrt(1 - west**2 - north**2)
    return np.exp(-2j * np.pi * (uvw @ np.array([west, -north, 1 - n])))


class Sky:
    """Point sources as (Jy, arcminutes west, arcminutes north), in two windows of three channels."""

    def __init__(self, sources=((2, 0, 0), (1, 90, 50)), rows=150, seed=1, noise=0.1):
        random = np.random.default_rng(seed)
        self.seconds = (random.normal(size=(rows, 3)) * [25, 15, 10] / 1e9).astype("f4")
        self.frequencies = 1e9 + np.add.outer([0, 2e8], [0, 1e7, 2e7])
        self.uvw = self.seconds[:, None, None, :] * self.frequencies[..., None]
        signal = sum(flux * phases(self.uvw, west * ARCMIN, north * ARCMIN) for flux, west, north in sources)
        shape = (*signal.shape, 2)  # row, window, channel, hand
        self.values = (signal[..., None] + noise * (random.normal(size=(*shape, 2)) @ [1, 1j])).astype("c8")
        self.weights = random.uniform(0.5, 2, shape).astype("f4")
        self.antennas = np.tile([1, 2], (rows, 1))

    def write(self, path, first_code=-1, hands=2, rows=slice(None), sources=None, dates=None, **keywords):
        numbers = np.stack([self.values.real, self.values.imag, self.weights], -1)[rows, None, None, :, :, :hands]
        parameters = [*self.seconds[rows].T, self.antennas[rows] @ [256, 1]]
        names = ["UU---SIN", "VV---SIN", "WW---SIN", "BASELINE"]
        if sources is not None:
            parameters, names = [*parameters, sources], [*names, "SOURCE"]
        if dates is not None:
            parameters, names = [*parameters, np.floor(dates), dates % 1], [*names, "DATE", "DATE"]
        groups = fits.GroupData(numbers, bitpix=-32, pardata=parameters, parnames=names)
        primary = fits.GroupsHDU(groups)
        axes = [("COMPLEX", 1, 1), ("STOKES", first_code, np.sign(first_code)), ("FREQ", 1e9, 1e7), ("IF", 1, 1),
                ("RA", 200, 1), ("DEC", -30, 1)]
        for number, (name, value, step) in enumerate(axes, 2):
            primary.header.update({f"CTYPE{number}": name, f"CRVAL{number}": value, f"CDELT{number}": step})
        primary.header.update(OBJECT="sky", **keywords)
        table = fits.BinTableHDU.from_columns([fits.Column("IF FREQ", "2D", array=[[0, 2e8]])], name="AIPS FQ")
        fits.HDUList([primary, table]).writeto(path, overwrite=True)
        return self

    def stokes_i(self):
        weights = self.weights.astype(float)
        good = ((weights > 0) & np.isfinite(self.values)).all(-1) & np.isfinite(self.uvw).all(-1)
        good &= (self.antennas[:, 0] != self.antennas[:, 1])[:, None, None]
        return np.where(good, self.values.astype(complex).mean(-1), 0), np.where(good, 4 / (1 / weights).sum(-1), 0)

    def direct_sum(self, nx, ny, arcmin, values=None, weights=None):
        own = self.stokes_i()
        values, weights = own[0] if values is None else values, own[1] if weights is None else weights
        north, west = (np.indices((ny, nx)).reshape(2, -1) - [[ny // 2], [nx // 2]]) * arcmin * ARCMIN
        used = weights > 0
        sums = ((values * weights)[used] @ phases(self.uvw[used], west, north).conj()).real
        return (sums / weights.sum()).reshape(ny, nx)


def read(path):
    return fits.getdata(path, memmap=False)[0, 0].astype(float)


class Case(RadioCase):
    def call(self, words, status=0, through=()):
        return super().call(f"image {words}", status, through)

    def image(self, words):
        self.call(f"{words} -o out.fits --overwrite")
        return read("out.fits")

    def refused(self, words, status, *texts):
        before = sorted(os.listdir())
        self.call(f"{words} -o refused.fits", status)
        self.assertEqual(sorted(os.listdir()), before)
        for text in texts:
            self.assertIn(text, self.said)

    def close(self, got, wanted, accuracy=1e-5):
        self.assertEqual(got.shape, wanted.shape)
        self.assertLessEqual(np.linalg.norm(got - wanted), accuracy * np.linalg.norm(wanted))


def main():
    unittest.main(warnings="ignore")
