"""a composite of a minute on Spark, against the pool"""
import math
import pathlib
from dataclasses import replace

import on_spark
from race import Bench, Runner
from report import Report
from runners import NDVI, python_peer, tilealg


def run(bench: Bench) -> Report:
    def composite(dates: int) -> Runner:
        pair = [f"{name}={path}" for name, path in bench.scenes.bands("red", "nir").items()]
        return replace(tilealg(bench, "composite", NDVI, *pair * dates, "--reduce", "median"), name="on the pool")

    # Enough dates for a minute at the full size.
    dates, cells = 8, bench.scenes.size ** 2
    if on_spark.installed():
        seconds, _ = bench.time(composite(dates), bench.work / "out")
        dates = max(dates, min(400, math.ceil(dates * 100 * cells / 10980 ** 2 / seconds)))
    pool = composite(dates)
    launcher = [*on_spark.with_own_python(), *python_peer("without_start.py"), bench.build / "bin/tilealg-spark",
                *on_spark.local(bench), "--"]
    spark = Runner("on Spark, without its start-up", [*launcher, *pool.command], needs="spark-submit", in_memory=True)
    alone, through = results = on_spark.race_once(bench, cells, pathlib.Path.read_bytes, pool, spark)
    report = Report(f"The median NDVI of {dates} dates, by engine", results)
    report.at_most(1.3, "Composite on Spark: time over the pool's", through.seconds / alone.seconds)
    return report
