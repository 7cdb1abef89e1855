"""The runners that several jobs enter. Files are written as float32 in 512-cell tiles, with deflate at level 1."""
import pathlib
import shlex
import subprocess
import sys
from typing import Mapping, Sequence

from race import OUT, Bench, Runner

Inputs = Mapping[str, pathlib.Path]

NDVI = "(nir - red) / (nir + red)"
NDVI_FOR_GDAL = "subtract(B, A, dtype=float32) / add(B, A, dtype=float32)"
GDAL_COMMON = ["NUM_THREADS=ALL_CPUS", "BIGTIFF=IF_SAFER"]
GDAL_TILES = ["TILED=YES", "BLOCKXSIZE=512", "BLOCKYSIZE=512", *GDAL_COMMON]
GDAL_DEFLATE = ["COMPRESS=DEFLATE", "ZLEVEL=1", "PREDICTOR=3"]
GDAL_COG = ["COMPRESS=DEFLATE", "LEVEL=1", "PREDICTOR=YES", "RESAMPLING=AVERAGE", *GDAL_COMMON]


def python_peer(script: str) -> list[str | pathlib.Path]:
    return [sys.executable, "-B", pathlib.Path(__file__).resolve().parent / "peers" / script]


def example(bench: Bench, name: str, *inputs: pathlib.Path) -> Runner:
    return Runner(f"examples/{name}.c", [bench.build / "examples" / name, *inputs, OUT])


def tilealg(bench: Bench, subcommand: str, *arguments: str | pathlib.Path) -> Runner:
    return Runner(f"tilealg {subcommand}",
                  [bench.build / "bin/tilealg", subcommand, *arguments, "--compress", "deflate:1", "-o", OUT])


def calc(bench: Bench, formula: str, inputs: Inputs, *options: str) -> Runner:
    return tilealg(bench, "calc", formula, *(f"{name}={path}" for name, path in inputs.items()), *options)


def rasterio(*inputs: pathlib.Path, cog: bool = False, median: bool = False) -> Runner:
    """NDVI, or its maximum or median over several pairs of red and nir."""
    options = [f"--cog={option}" for option in GDAL_COG if cog] + ["--median"] * median
    return Runner("rasterio", [*python_peer("windowed.py"), *inputs, OUT, *options], needs="rasterio")


def gdal_calc(formula: str, inputs: Inputs, cog: bool = False) -> Runner:
    """The inputs are A, B and so on. With NaN as its marker, gdal_calc 3.6 would make every cell NoData."""
    def command(output: str, options: Sequence[str]) -> list[str]:
        bindings = [word for letter, path in zip("ABCDEFGH", inputs.values()) for word in (f"-{letter}", str(path))]
        return ["gdal_calc.py", "--quiet", *bindings, f"--calc={formula}", "--type=Float32", "--NoDataValue=-9999",
                *(f"--co={option}" for option in options), f"--outfile={output}"]

    if not cog:
        return Runner("gdal_calc.py", command(OUT, GDAL_TILES + GDAL_DEFLATE), needs="gdal_calc.py")
    # It cannot write a COG. The quickest way to one is through a file that is not compressed.
    plain = "plain.tif"
    steps = [command(plain, GDAL_TILES),
             ["gdal_translate", "-of", "COG", *(word for option in GDAL_COG for word in ("-co", option)), plain, OUT],
             ["rm", plain]]
    return Runner("gdal_calc.py, gdal_translate", ["sh", "-c", " && ".join(map(shlex.join, steps))],
                  needs="gdal_calc.py")


def current_gdal(bench: Bench, inputs: Inputs) -> list[Runner]:
    """NDVI by both calculators of conda-forge's GDAL."""
    folder = bench.build / "conda/gdal/bin"
    program = str(folder / "gdal")
    version = subprocess.check_output([program, "--version"], text=True).split()[1] if folder.exists() else "3.11+"
    setting = ["env", f"PATH={folder}:/usr/bin:/bin", f"PROJ_DATA={folder.parent}/share/proj"]
    return [Runner(f"gdal_calc.py {version}", [*setting, *gdal_calc(NDVI_FOR_GDAL, inputs).command], needs=program),
            Runner(f"gdal raster calc {version}",
                   [*setting, program, "raster", "calc", "--quiet", f"--calc={NDVI}", "--ot=Float32", "--nodata=-9999",
                    "--propagate-nodata", *(f"--input={name}={path}" for name, path in inputs.items()),
                    *(f"--co={option}" for option in GDAL_TILES + GDAL_DEFLATE), f"--output={OUT}"], needs=program)]


def in_memory(bench: Bench, name: str, method: str, bands: Sequence[str], compared: bool = True) -> Runner:
    """A method of in_memory/main.c or, after the name of a library and a dot, of peers/arrays.py."""
    library, _, _ = method.rpartition(".")
    program = python_peer("arrays.py") if library else [bench.build / "bench/in_memory"]
    side = min(8000, bench.scenes.size)
    return Runner(name, [*program, method, side, OUT, *(bench.scenes.raw(band, side) for band in bands)],
                  needs=library, threads=1, in_memory=True, compared=compared)
