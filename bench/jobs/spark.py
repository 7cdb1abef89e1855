"""a median of many dates on Spark, against the pool"""
import pathlib
from dataclasses import replace

import on_spark
from race import Bench, Runner
from report import Report
from runners import NDVI, python_peer, tilealg


def run(bench: Bench) -> Report:
    # Each date has files of its own, so the disk sets their size.
    side, dates = min(2048, bench.scenes.size), max(8, 227 * bench.scenes.size // 10980)
    inputs = [f"{name}={path}" for name in ("red", "nir") for path in bench.scenes.different(name, side, dates)]
    pool = replace(tilealg(bench, "composite", NDVI, *inputs, "--reduce", "median"), name="on the pool")
    launcher = [*on_spark.with_own_python(), *python_peer("without_start.py"), bench.build / "bin/tilealg-spark",
                *on_spark.local(bench), "--"]
    spark = Runner("on Spark, without its start-up", [*launcher, *pool.command], needs="spark-submit", in_memory=True)
    alone, through = results = on_spark.race_once(bench, side ** 2, pathlib.Path.read_bytes, pool, spark)
    report = Report(f"The median NDVI of {dates} dates of {side} x {side} cells, by engine", results)
    report.at_most(1.3, "Composite on Spark: time over the pool's", through.seconds / alone.seconds)
    return report
