"""What the soil jobs share: a generated survey of 1,023 samples, and its runners, each on one thread."""
import pathlib
import subprocess
from dataclasses import replace

from race import OUT, Bench, Result, Runner
from runners import python_peer, tilealg

SAMPLES = 1023
TOLERANCE = 1e-4  # values are about 40, in float32
VARIOGRAM = "spherical:60,60,1000"


def survey(bench: Bench, cells: float) -> pathlib.Path:
    """It has that many cells in a full run, and shrinks with the scene."""
    side = max(20, round(cells**0.5 * bench.scenes.size / 10980))
    folder = bench.work / f"survey-{side}"
    if not (folder / "samples.csv").exists():
        subprocess.run([bench.build / "examples/make_survey", folder, str(side), str(SAMPLES)], check=True)
    return folder


def ours(bench: Bench, folder: pathlib.Path, method: str, *options: str) -> Runner:
    names = "dem", "slope", "wetness", "landuse"
    covariates = [*(f"{name}={folder}/{name}.tif" for name in names), "--class", "landuse"]
    given = {"laswr": [*covariates, "--k", "32"],
             "ked": [*covariates, "--variogram", VARIOGRAM],
             "idw": ["--like", f"{folder}/dem.tif"],
             "kriging": ["--like", f"{folder}/dem.tif", "--variogram", VARIOGRAM]}[method]
    return replace(tilealg(bench, "interpolate", folder / "samples.csv", "--value", "carbon", "--method", method,
                           *given, *options), threads=1)


def scipy(folder: pathlib.Path, method: str) -> Runner:
    return Runner("scipy and numpy", [*python_peer("points.py"), method, folder, OUT], needs="scipy", threads=1,
                  tolerance=TOLERANCE)


def gstat(folder: pathlib.Path, method: str) -> Runner:
    found = pathlib.Path("/usr/lib/R/site-library/gstat").exists()
    return Runner("gstat", ["Rscript", pathlib.Path(__file__).resolve().parent / "peers/points.R", method, folder, OUT],
                  needs="Rscript" if found else "r-cran-gstat", threads=1, tolerance=TOLERANCE)


def race_gstat(bench: Bench, method: str) -> list[Result]:
    """Ours without and with the variance, and then gstat, which always computes it."""
    folder = survey(bench, 1e4)
    return bench.race(
        ours(bench, folder, method),
        replace(ours(bench, folder, method, "--variance"), name="the same with the variance", compared=False),
        gstat(folder, method))
