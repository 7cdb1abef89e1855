"""monthly sums from ten years of daily netCDF, against reading it alone and xarray"""
import importlib.util
import pathlib
import shlex
from dataclasses import replace
from typing import Any

import numpy as np

from race import OUT, Bench, Runner
from report import Report
from runners import python_peer

YEAR = 365


def daily_rain(bench: Bench, layout: str, years: int, rows: int) -> pathlib.Path:
    """In eighths of a millimetre, so that sums are exact in any order and precision."""
    import netCDF4

    path, cols = bench.scenes.derived / f"rain_{layout.replace(' ', '_')}_{years}_{rows}.nc", 2 * rows
    if path.exists():
        return path
    chunks = {"chunked by day": (1, rows, cols), "chunked along time": (YEAR, min(30, rows), min(30, cols))}
    storage: dict[str, Any] = {"zlib": True, "complevel": 1, "chunksizes": chunks[layout]} if layout in chunks else {}
    draft = path.with_suffix(".draft")
    with netCDF4.Dataset(draft, "w") as file:
        for name, values, units in (("time", np.arange(years * YEAR), "days since 2010-01-01"),
                                    ("lat", np.arange(rows) / 4, "degrees_north"),
                                    ("lon", np.arange(cols) / 4, "degrees_east")):
            file.createDimension(name, len(values))
            axis = file.createVariable(name, "f8", (name,))
            axis[:], axis.units = values, units
        rain = file.createVariable("precip", "f4", ("time", "lat", "lon"), fill_value=-9999, **storage)
        for year in range(years):
            cells = np.random.default_rng(year).normal(0, 40, (YEAR, rows, cols)).round().clip(0) / 8
            cells[:, :rows // 8, :cols // 8] = -9999
            rain[year * YEAR:(year + 1) * YEAR] = cells
    return draft.rename(path)


def keeping_one_month(name: str, *command: str | pathlib.Path, needs: str = "") -> Runner:
    return Runner(name, ["sh", "-c", f"{shlex.join(map(str, command))} && mv sum_2011-02.tif {OUT}"], needs=needs)


def run(bench: Bench) -> Report:
    rows = max(16, min(180, bench.scenes.size // 60))
    report = Report(f"Monthly sums from ten years of daily netCDF, of {2 * rows} x {rows} float32 cells", [])
    if not importlib.util.find_spec("netCDF4"):
        report.at_most(1.2, "Monthly sums: time over reading alone", np.nan)
        return report

    def ours(name: str, path: pathlib.Path) -> Runner:
        return keeping_one_month(name, bench.build / "bin/tilealg", "composite", "A", f"A={path}:precip", "--reduce",
                                 "sum", "--per", "month", "--compress", "deflate:1", "-o", "sum.tif")

    for layout in "contiguous", "chunked by day", "chunked along time":
        path = daily_rain(bench, layout, 10, rows)
        peer = [*python_peer("monthly_sums.py"), path, "precip"]
        ten, alone, theirs, three = results = bench.race(
            ours(f"tilealg composite, {layout}", path), Runner("reading alone, netCDF4", peer, yardstick=True),
            keeping_one_month("xarray", *peer, ".", needs="xarray"),
            ours("tilealg composite, three years", daily_rain(bench, layout, 3, rows)))
        report.results += [replace(result, cells=(3 if result is three else 10) * YEAR * 2 * rows ** 2)
                           for result in results]
        report.at_most(1.2, f"Monthly sums, {layout}: time over reading alone", ten.seconds / alone.seconds)
        report.at_least(1, f"Monthly sums, {layout}: speed over xarray's", theirs.seconds / ten.seconds)
        report.at_most(1.25, f"Monthly sums, {layout}: memory of ten years over three", ten.peak_mb / three.peak_mb)
        if layout == "chunked by day":
            report.chart("Monthly sums of netCDF", ten, theirs)
    return report
