"""a median of many dates on Spark, as parts and as one file, against the pool"""
import pathlib
import shlex
from dataclasses import replace

import on_spark
from race import OUT, Bench, Runner
from report import Report
from runners import NDVI, python_peer, tilealg


def run(bench: Bench) -> Report:
    size = bench.scenes.size
    launcher: list[str | pathlib.Path] = [bench.build / "bin/tilealg-spark", *on_spark.local(bench), "--"]
    report = Report("The median NDVI of many dates, by engine", [])

    def runner(name: str, *command: str | int | pathlib.Path) -> Runner:
        timed = shlex.join(map(str, [*on_spark.with_own_python(), *python_peer("without_start.py"), *command]))
        joining = f" && cat out.vrt out/*.tif > {OUT}" if "--parts" in command else ""  # to compare their bytes
        return Runner(name, ["sh", "-c", timed + joining], in_memory=True)

    def compare(output: str, bound: float, side: int, dates: int, *options: str | int) -> None:
        inputs = [f"{name}={path}" for name in ("red", "nir") for path in bench.scenes.different(name, side, dates)]
        to_one_file = tilealg(bench, "composite", NDVI, *inputs, "--reduce", "median").command
        command: list[str | int | pathlib.Path] = [*to_one_file[:-2], *options]
        spark = runner("the same on Spark, without its start-up", *launcher, *command)
        alone, through = on_spark.race_once(bench, side ** 2, pathlib.Path.read_bytes,
                                            runner(f"{dates} dates of {side} x {side} cells, as {output}", *command),
                                            replace(spark, needs="spark-submit"))
        report.results += alone, through
        report.at_most(bound, f"Composite on Spark, as {output}: time over the pool's", through.seconds / alone.seconds)

    # Each date has files of its own, so the disk sets their size.
    wide = min(8192, size)
    compare("parts", 1.2, wide, max(8, 14 * size // 10980), "--parts", wide // 2, "-o", "out.vrt")
    compare("one file", 1.3, min(2048, size), max(8, 227 * size // 10980), "-o", OUT)
    return report
