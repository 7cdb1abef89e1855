"""a wide-field dirty image against ducc0"""
import pathlib
import subprocess
import sys
from typing import Any

import numpy as np

from race import OUT, Bench, Runner
from report import Report
from runners import python_peer

ROWS, CHANNELS, PIXELS, ARCSEC = 413696, 8, 2048, 8


def tracks(rows: int) -> Any:
    """uvw of a Y of 27 antennas with arms of 600 m, at latitude 34, over 8 hours at declination 21.7."""
    latitude, declination = np.radians([34.0784, 21.7])
    places = np.outer(np.exp(1j * np.radians([355, 115, 236])), 600 * (np.arange(1, 10) / 9) ** 1.716).ravel()
    first, second = np.triu_indices(len(places), 1)
    baselines = places[second] - places[first]  # north + i east
    hours = np.radians(np.linspace(-60, 60, -(-rows // len(baselines))))
    turned = np.outer(np.exp(1j * hours), -np.sin(latitude) * baselines.real + 1j * baselines.imag)
    tilted = (turned.real + 1j * np.cos(latitude) * baselines.real) * np.exp(-1j * declination)
    return np.stack([turned.imag, tilted.imag, tilted.real], axis=-1).reshape(-1, 3)[:rows]


def write_arrays(prefix: pathlib.Path, rows: int, precision: str) -> pathlib.Path:
    """Noise and a source of 1 Jy, with weights that add up to 1."""
    random, real = np.random.default_rng(1), "f4" if precision == "single" else "f8"
    tracks(rows).tofile(f"{prefix}.uvw")
    np.linspace(1e9, 2e9, 2 * CHANNELS + 1)[1::2].tofile(f"{prefix}.freq")
    (random.normal([1, 0], 1, (rows * CHANNELS, 2))).astype(real).tofile(f"{prefix}.vis")
    (random.uniform(0.5, 1.5, rows * CHANNELS) / (rows * CHANNELS)).astype(real).tofile(f"{prefix}.wgt")
    return prefix


def peer_build(python: str) -> str:
    """Its speed follows the vectors that it was compiled for."""
    code = "import ducc0; print(ducc0.__version__, 32 * ducc0.misc.native_vector_lengths()[0])"
    done = subprocess.run([python, "-c", code], capture_output=True, text=True)
    return "" if done.returncode else ". The peer is ducc0 {}, built for {}-bit vectors".format(*done.stdout.split())


def run(bench: Bench) -> Report:
    share = min(1, bench.scenes.size / 10980)
    rows, pixels = int(ROWS * share**2), max(64, int(PIXELS * share) // 2 * 2)
    image = [str(pixels), str(np.radians(ARCSEC / 3600))]
    program = bench.build / "bench/gridder"
    from_conda = bench.build / "conda/ducc/bin/python"
    python = str(from_conda) if from_conda.exists() else ""

    def ours(name: str, prefix: pathlib.Path, precision: str, memory: int = 0) -> Runner:
        return Runner(name, [program, prefix, precision, *image, memory, OUT], needs=str(program), in_memory=True,
                      compared=not memory)

    report = Report(f"A dirty image of {pixels} x {pixels} pixels from {rows} rows of {CHANNELS} channels, to 1e-5"
                    + peer_build(python or sys.executable), [])
    for precision in "double", "single":
        arrays = write_arrays(bench.work / "visibilities", rows, precision)
        command = [python or sys.executable, *map(str, python_peer("ducc.py")[1:]), str(arrays), precision, *image, OUT]
        own, peer = bench.race(ours(f"ta_grid_visibilities, {precision}", arrays, precision),
                               Runner(f"ducc0, {precision}", command, needs=python or "ducc0", in_memory=True,
                                      tolerance=1e-5))
        report.results += [own, peer]
        report.at_least(1.3, f"Gridding in {precision} precision: speed over ducc0's", peer.seconds / own.seconds)
        report.chart(f"Gridding, {precision}", own, peer)
        report.at_most(1, f"Gridding in {precision} precision: memory over ducc0's", own.peak_mb / peer.peak_mb)

    limit, more = 512, write_arrays(bench.work / "visibilities10", 10 * rows, "single")
    one, ten = bench.race(ours(f"single, within {limit} MiB", arrays, "single", limit),
                          ours("the same, ten times the rows", more, "single", limit))
    report.results += [one, ten]
    given = sum(path.stat().st_size for path in bench.work.glob("visibilities10.*")) + 4 * pixels**2
    report.at_most(10, "Gridding ten times the rows: time ratio", ten.seconds / one.seconds)
    report.at_most(1, "Gridding ten times the rows: memory beyond the arrays, over the limit",
                   (ten.peak_mb * 1e6 - given) / (limit << 20))
    for path in bench.work.glob("visibilities*"):
        path.unlink()
    return report
