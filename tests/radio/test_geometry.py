"""Geometric delays and u, v, w against astropy and the IERS's formula, and a source from recordings to its image."""
import os
import pathlib
import sys

from baseband import ROOT, Case, fits, main, np, table

import astropy.units as units
import erfa
from astropy.coordinates import ITRS, EarthLocation, SkyCoord, get_body_barycentric_posvel
from astropy.time import Time
from astropy.utils import data, iers
from astropy.wcs import WCS

iers.conf.auto_download = data.conf.allow_internet = False
iers.conf.auto_max_age = None
C, MAS = 299792458, np.radians(1 / 3.6e6)
START = Time("2020-03-01T08:00:00")
SOURCE = SkyCoord("12h30m49.4234s", "+12d23m28.044s")
PLACES = dict(A=(-119.7, 48.1), B=(-103.9, 30.6), C=(-72, 42.9), D=(-155.5, 19.8), E=(-64.6, 17.8), F=(-111.6, 32))
POSITIONS = {name: np.round(EarthLocation.from_geodetic(*place).to_value("m").tolist(), 3)
             for name, place in PLACES.items()}
STATIONS = " ".join(f"{name}={name}" for name in PLACES)
# One orientation for all times, as the correlator takes it.
UT1_UTC, POLE = -0.2051, (0.0277, 0.3549)
iers.earth_orientation_table.set(iers.IERS_B(dict(
    MJD=[58000, 59500] * units.day, UT1_UTC=[UT1_UTC] * 2 * units.s, PM_x=[POLE[0]] * 2 * units.arcsec,
    PM_y=[POLE[1]] * 2 * units.arcsec)))
ARRAY = f"--positions stations.csv --earth-orientation={UT1_UTC},{POLE[0]},{POLE[1]}"
GEOMETRY = f"{ARRAY} --source 12:30:49.4234,+12:23:28.044"


def delays(name, seconds, source=SOURCE):
    """By astropy: the source's apparent direction, and where the station is when the wavefront gets there."""
    times, place, delay = START + seconds * units.s, EarthLocation(*POSITIONS[name], unit="m"), 0
    direction = source.transform_to(ITRS(obstime=times)).transform_to("gcrs").cartesian
    for _ in range(3):
        delay = -direction.dot(place.get_gcrs_posvel(times + delay * units.s)[0]).to_value("m") / C
    return delay


def consensus_delay(name, seconds):
    """Equation 11.9 of the IERS Conventions (2010), from the geocentre, with the Sun's gravity alone."""
    time, sun = START + seconds * units.s, 1.32712442099e20
    place, turning = (part.xyz.si.value for part in EarthLocation(*POSITIONS[name], unit="m").get_gcrs_posvel(time))
    earth, speed = (part.xyz.si.value for part in get_body_barycentric_posvel("earth", time))
    away, source = earth - get_body_barycentric_posvel("sun", time)[0].xyz.si.value, SOURCE.cartesian.xyz.value
    paths = [np.linalg.norm(end) + source @ end for end in (away, away + place - speed * (source @ place) / C)]
    gravity = 2 * sun / C**3 * np.log(paths[0] / paths[1])
    scale = 1 - (2 * sun / np.linalg.norm(away) + speed @ speed / 2 + speed @ turning) / C**2
    return ((gravity - source @ place / C * scale - speed @ place / C**2 * (1 + source @ speed / (2 * C)))
            / (1 + source @ (speed + turning) / C))


def moved(east, north):
    return SOURCE.directional_offset_by(np.arctan2(east, north) * units.rad, np.hypot(east, north) * units.rad)


def model_delay(name, seconds):
    rows = [row for row in fits.getdata("vis.fits", "MODEL") if row["STATION"] == name and row["START"] <= seconds]
    return np.polyval(rows[-1]["DELAY"][::-1], seconds - rows[-1]["START"])


class Geometry(Case):
    def setUp(self):
        super().setUp()
        pathlib.Path("stations.csv").write_text("station,x,y,z\n" + "".join(
            f"{name},{x},{y},{z}\n" for name, (x, y, z) in POSITIONS.items()))

    def simulate(self, words):
        self.call(f"simulate --start {START.isot} {words} --overwrite")

    def test_delays_and_uvw_are_astropys(self):
        words = "A=A C=C D=D --sky-frequency 1e6"
        self.simulate(f"{words} --sample-rate 8000 --duration 300 --bits 1")
        # Nothing is recorded from 100 to 200 s.
        for name in "ACD":
            frames = np.fromfile(name, np.uint8).reshape(300, -1)
            np.delete(frames, np.s_[99:201], 0).tofile(name)
        rows = self.correlate(f"{words} {GEOMETRY} --channels 4 --integration 50 --uvfits vis.uvfits")
        self.assertNotIn("warning", self.said)
        seconds, times = np.array([0, 61.3, 118.9, 119.1, 299]), np.unique(rows["TIME"])
        for name in "ACD":
            ours = [model_delay(name, second) for second in seconds]
            np.testing.assert_allclose(ours, delays(name, seconds), 0, 1e-13)
            self.assertAlmostEqual(ours[1], consensus_delay(name, seconds[1]), delta=1e-12)

        with fits.open("vis.uvfits") as file:
            file.verify("exception")
            groups, antennas = file[0].data, file["AIPS AN"]
            self.assertEqual(list(groups.par("BASELINE")), [258, 259, 515] * 4)
            np.testing.assert_allclose((groups.par("DATE")[::3] - START.jd) * 86400, times, 0, 1e-4)
            uvw = np.stack([groups.par(name) for name in ("UU", "VV", "WW")], 1).reshape(4, 3, 3) * C
            self.assertEqual(list(antennas.data["ANNAME"]), [*"ACD"])
            np.testing.assert_array_equal(antennas.data["STABXYZ"], [POSITIONS[name] for name in "ACD"])
            self.assertAlmostEqual(antennas.header["GSTIA0"], Time("2020-03-01").sidereal_time("apparent", 0).deg, 7)
        step, own = 1e-6, {}
        for name in "AD":
            here, east, north = (delays(name, times, place) for place in (SOURCE, moved(step, 0), moved(0, step)))
            slopes = [(there - here * np.cos(step)) / step for there in (east, north)]
            own[name] = -C * np.stack([*slopes, here], 1)
        np.testing.assert_allclose(uvw[:, 1], own["A"] - own["D"], 0, 0.5)
        # The textbook's projection leaves out aberration, a part in ten thousand.
        baseline = EarthLocation(*POSITIONS["A"] - POSITIONS["D"], unit="m").get_gcrs_posvel(START + times * units.s)[0]
        axes = erfa.ry(-SOURCE.dec.rad, erfa.rz(SOURCE.ra.rad, np.eye(3)))[[1, 2, 0]]
        np.testing.assert_allclose(uvw[:, 1], (axes @ baseline.xyz.si.value).T, 0, 600)

    def test_a_source_off_the_centre_appears_at_its_place(self):
        source, seconds = moved(12 * MAS, -7 * MAS), np.array([-1, 0, 1])
        signal = f"{STATIONS} --sky-frequency 8.4e9,8.6e9 --sideband U,L"
        # The recordings' delays are astropy's, so only the correlator uses our model.
        terms = {name: np.polyfit(seconds, delays(name, seconds, source), 2) for name in PLACES}
        truth = " ".join(f"--delay {name}={c0},{c1},{c2}" for name, (c2, c1, c0) in terms.items())
        self.simulate(f"{signal} {truth} --sample-rate 4e6 --duration 0.05")
        self.correlate(f"{signal} {GEOMETRY} --channels 64 --integration 0.01 --uvfits vis.uvfits --source-name M87")
        self.assertNotIn("warning", self.said)
        self.call("image vis.uvfits --size 160 --scale 0.25mas -o image.fits")
        pixels, header = fits.getdata("image.fits", header=True)
        y, x = np.unravel_index(pixels.argmax(), pixels.shape[-2:])
        self.assertEqual((x + 1 - header["CRPIX1"], y + 1 - header["CRPIX2"], header["OBJECT"]), (-48, -28, "M87"))
        self.assertLess(WCS(header, fix=False).celestial.pixel_to_world(x, y).separation(source).rad, 0.01 * MAS)
        self.assertAlmostEqual(pixels.max(), 0.1, delta=0.004)

        rows = table()
        cross = rows[rows["STATION1"] != rows["STATION2"]]
        with fits.open("vis.uvfits") as file:
            numbers = file[0].data.data.reshape(-1, 15, 2, 64, 3).swapaxes(1, 2).reshape(-1, 64, 3)
            np.testing.assert_array_equal(file[0].header["CRVAL4"] + file["AIPS FQ"].data["IF FREQ"][0],
                                          cross["FREQUENCY"][[0, 15]])
        np.testing.assert_array_equal(numbers[..., 0] + 1j * numbers[..., 1], cross["SPECTRUM"])
        good = (np.arange(64) != cross["EDGE"][:, None]) & (cross["WEIGHT"][:, None] > 0)
        np.testing.assert_array_equal(numbers[..., 2] > 0, good)
        noise = np.diff(cross["SPECTRUM"].real)[:, 1:-1] * np.sqrt(numbers[:, 1:2, 2] / 2)
        self.assertAlmostEqual(noise[cross["WEIGHT"] > 0.5].std(), 1, delta=0.05)

    def test_clocks_are_added_and_every_engine_gives_the_same_bytes(self):
        words = f"A=A B=B --sky-frequency 8.4e9 {GEOMETRY}"
        self.simulate(f"{words} --duration 0.02 --delay B=2.1e-6,1e-9")
        pathlib.Path("clocks.csv").write_text(
            "station,start,c0,c1\nA,-9,0,0\nB,-100,1.9e-6,1e-9\nB,0.01,2.00001e-6,1e-9\n")
        engine, outputs = [sys.executable, "-B", ROOT / "tests/spark/child_engine.py", "--"], set()
        for options, through in ("--threads 1", ()), ("--threads 3", ()), ("", engine):
            self.call(f"correlate {words} --delays clocks.csv --integration 0.002 -o vis.fits --uvfits vis.uvfits "
                      f"--overwrite {options}", through=through)
            outputs.add(pathlib.Path("vis.uvfits").read_bytes())
        self.assertEqual(len(outputs), 1)
        fringe, = self.fringes()
        self.assertAlmostEqual(fringe["delay_s"], 1e-7, delta=5e-9)
        self.assertAlmostEqual(fringe["amplitude"], 0.1, delta=0.006)

    def test_sources_as_people_write_them_and_wrong_calls(self):
        words = "A=A B=B --sky-frequency 8.4e9"
        self.simulate(f"{words} --duration 0.01")
        for text in "12:30:00,-00:30:00", "12h30m00s,-0d30m", "187.5,-0.5", "12 30 00.0, -00 30 00", "12.5h,-0.5d":
            self.correlate(f"{words} {ARRAY} --source '{text}' --uvfits vis.uvfits")
            np.testing.assert_allclose([fits.getval("vis.uvfits", f"CRVAL{i}") for i in (6, 7)], [187.5, -0.5], 1e-14)
        self.correlate(f"{words} --positions stations.csv --source 12.5,-12 --quiet")
        self.has(self.said, "below the horizon of A", "--earth-orientation")
        os.remove("vis.fits")
        words = f"correlate {words} -o vis.fits"
        for text in "12:30:00", "25:00:00,0", "12:60:00,0", "10,91", "12d30m,0", "10,12h", "12.5:30,0", "1e1,0", "10,":
            self.refused(f"{words} {ARRAY} --source {text}", 2, "--source")
        for options, *said in (("--source 1,2", 2, "--positions"), ("--uvfits new.uvfits", 2, "--positions"),
                               (f"{GEOMETRY} --uvfits vis.uvfits", 1, "--overwrite"),
                               (f"{GEOMETRY} --uvfits ./vis.fits", 2, "both"),
                               ("--positions stations.csv --source 1,2 --earth-orientation 0,28,355", 2, "arcsecond")):
            self.refused(f"{words} {options}", *said)
        for text, *said in (("station,x,y,z\nA,6378,0,0\nB,0,6378,0", 2, "station A", "metres"),
                            ("station,x,y,z\nA,6378000,0,0", 1, 'no row for station B; it has "A"'),
                            ("station,x,y,z\nA,6378000,0,0\nA,0,6378000,0", 1, "row 3"),
                            ("station,x,y,z\nA,6378000,,0", 1, "not a number"),
                            ("station,lon,lat\nA,1,2", 1, "lacks x")):
            pathlib.Path("stations.csv").write_text(text)
            self.refused(f"{words} {GEOMETRY}", *said)


main()
