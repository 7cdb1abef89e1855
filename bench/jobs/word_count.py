"""word count over 1 GB on the pool, against pyspark"""
import pathlib

import numpy as np

import on_spark
from race import OUT, Bench, Runner
from report import Report
from runners import example, python_peer

VOCABULARY, WORDS_PER_LINE = 100_000, 12


def write_text(path: pathlib.Path, size: int) -> None:
    """Words of 2 to 9 letters, whose frequencies follow Zipf's law."""
    random = np.random.default_rng(1)
    letters = random.integers(ord("a"), ord("z") + 1, (VOCABULARY, 10), np.uint8)
    letters[np.arange(10) >= random.integers(2, 10, (VOCABULARY, 1))] = 0
    with path.with_suffix(".part").open("wb") as out:
        while out.tell() < size:
            words = letters[(VOCABULARY ** random.random(WORDS_PER_LINE * 20_000)).astype(int) - 1]
            words[:, -1] = ord(" ")
            words[WORDS_PER_LINE - 1::WORDS_PER_LINE, -1] = ord("\n")
            out.write(words[words > 0].tobytes())
    path.with_suffix(".part").rename(path)


def run(bench: Bench) -> Report:
    size = int(1e9 * (bench.scenes.size / 10980) ** 2)
    text = bench.work / f"words-{size}.txt"
    if not text.exists():
        write_text(text, size)
    submit = [*on_spark.with_own_python(), "spark-submit", *on_spark.local(bench),
              str(python_peer("spark_words.py")[-1])]
    peers = [Runner(name, [*submit, method, text, OUT], needs="spark-submit", in_memory=True)
             for name, method in (("pyspark, reduceByKey", "plain"), ("pyspark, a Counter per partition", "counter"))]
    ours, *others = results = on_spark.race_once(
        bench, size, lambda path: sorted(path.read_bytes().splitlines()), example(bench, "word_count", text), *peers)
    report = Report(f"Word count over {size / 1e6:.0f} MB: a cell is a byte, and Spark's start-up is left out", results)
    for peer in others:
        report.at_least(5, f"Word count: speed over {peer.runner.name}", peer.seconds / ours.seconds)
    report.chart("Word count", ours, *others)
    return report
