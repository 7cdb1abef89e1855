"""NDVI in parts against one COG, a rerun with nothing to do, and the plan of a continent"""
import dataclasses
import json
import pathlib
import re
import shlex
import subprocess
import tempfile

from race import OUT, Bench, Failure, Result, Runner
from report import Report
from runners import NDVI, calc

ZONES, ACROSS, DOWN, DATES = 5, 5, 40, 20


def in_parts(bench: Bench, name: str, side: int, folder: str) -> Runner:
    """`folder` is shell text. The result stays there, behind a link."""
    *call, _ = calc(bench, NDVI, bench.scenes.bands("red", "nir"), "--parts", str(side)).command
    script = f'vrt={folder}/ndvi.vrt && {shlex.join(map(str, call))} "$vrt" && ln -s "$vrt" {OUT}'
    return Runner(name, ["sh", "-c", script])


def item(zone: int, col: int, row: int, date: int) -> object:
    """Of Sentinel-2's size. Its files don't exist, so a plan that opened one would fail."""
    name = f"{zone}_{col}_{row}_{date}"
    transform = [10, 0, 250000 + 100000 * col, 0, -10, 7800000 - 100000 * row]
    grid: dict[str, object] = {"proj:shape": [10980] * 2, "proj:transform": transform}
    assets: dict[str, dict[str, object]] = {band: {"href": f"{name}/{band}.tif", "roles": ["data"], **grid}
                                            for band in ("red", "nir")}
    return {"type": "Feature", "stac_version": "1.0.0", "id": name, "geometry": None, "links": [],
            "properties": {"datetime": f"2024-06-{1 + date:02}T10:00:00Z", "proj:epsg": 32630 + zone},
            "assets": assets}


def plan(bench: Bench, folder: pathlib.Path) -> Result:
    items = [item(zone, col, row, date) for zone in range(ZONES) for col in range(ACROSS) for row in range(DOWN)
             for date in range(DATES)]
    (folder / "items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    call = shlex.join([str(bench.build / "bin/tilealg"), "composite", NDVI, "--stac", str(folder / "items.json"),
                       "--reduce", "first", "--crs", "EPSG:3035", "--resolution", "10", "--parts", "2560", "-o",
                       "mosaic.vrt", "--dry-run"])
    said = folder / "plan.txt"
    runner = Runner("plan", ["sh", "-c", f"exec {call} > {OUT}"], compared=False)
    seconds, peaks = zip(*(bench.time(runner, said) for _ in range(bench.repeats)))
    parts = re.findall(r"Parts\W+([\d,]+) of", said.read_text())
    if not parts or int(parts[0].replace(",", "")) < 10000:
        raise Failure(f"the plan has fewer than 10,000 parts:\n{said.read_text()}")
    name = f"plan of {len(items):,} items ({DATES} dates) and {parts[0]} parts"
    return Result(dataclasses.replace(runner, name=name), min(seconds), max(seconds), max(peaks), 0, 0, min(seconds))


def megabytes(folder: pathlib.Path) -> float:
    return sum(path.stat().st_size for path in folder.glob("ndvi/*")) / 1e6


def run(bench: Bench) -> Report:
    sides = (2048, 8192) if bench.scenes.size > 4096 else (256, 512)
    with tempfile.TemporaryDirectory(dir=bench.work) as name:
        folder = pathlib.Path(name).resolve()
        quoted = shlex.quote(str(folder))
        rerun = in_parts(bench, "a rerun with nothing to do", sides[0], quoted)
        subprocess.run(list(map(str, rerun.command)), cwd=folder, check=True, capture_output=True)
        one, *parts, again = bench.race(
            dataclasses.replace(calc(bench, NDVI, bench.scenes.bands("red", "nir"), "--cog"), name="one COG"),
            *(in_parts(bench, f"parts of {side}", side, f'"$(mktemp -d -p {quoted} {side}.XXXXXX)"') for side in sides),
            rerun)
        parts = [dataclasses.replace(result, file_mb=megabytes(next(folder.glob(f"{side}.*"))))
                 for side, result in zip(sides, parts)]
        planned = plan(bench, folder)
    report = Report("NDVI in parts", [one, *parts, again, planned])
    for result in parts:
        report.at_most(1.1, f"NDVI in {result.runner.name}: time over one COG's", result.seconds / one.seconds)
    report.at_most(5, "A rerun with nothing to do: percent of the time", 100 * again.seconds / parts[0].seconds)
    report.at_most(10, "Planning 20,000 items and 10,000 parts: seconds", planned.seconds)
    report.at_most(500, "Planning 20,000 items and 10,000 parts: MB", planned.peak_mb)
    return report
