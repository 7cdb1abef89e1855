"""NDVI windows through a reader: their time, two threads, and memory over a million requests"""
import math

from race import OUT, Bench, Runner
from report import Report


def run(bench: Bench) -> Report:
    def reader(name: str, side: int, window: int, threads: int, how: str, passes: int) -> Runner:
        return Runner(name, [bench.build / "bench/reader", *bench.scenes.bands("red", "nir").values(), OUT,
                             side, window, threads, how, passes], threads=threads, in_memory=True)

    side, window = min(2048, bench.scenes.size), min(256, bench.scenes.size)
    windows = (side // window) ** 2
    one, two, scoped = results = bench.race(reader("one thread", side, window, 1, "built", 50),
                                            reader("two threads", side, window, 2, "built", 50),
                                            reader("one thread, a scope for each", side, window, 1, "scope", 50))
    report = Report(f"A reader: {windows} NDVI windows of {window} x {window} cells, with their blocks cached; "
                    "then 100 of 10 x 10, over and over", list(results))
    report.at_most(0.3, "A window through a reader: ms", one.seconds / windows * 1000)
    report.at_most(0.3, "A window whose formula is built in a scope: ms", scoped.seconds / windows * 1000)
    report.at_least(1.8, "A reader on two threads: speed over one's", one.seconds / two.seconds)

    # A million at the full size.
    passes = math.ceil(100 * (bench.scenes.size / 10980) ** 2)
    few, many = results = bench.race(*(reader(f"{100 * count:,} requests, a scope for each", 100, 10, 1, "scope", count)
                                       for count in (passes, 100 * passes)))
    report.results += results
    report.at_most(1.1, "A hundred times the requests: memory ratio", many.peak_mb / few.peak_mb)
    return report
