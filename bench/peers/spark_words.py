"""Word count on pyspark, which prints its seconds without Spark's start-up: spark_words.py plain|counter IN OUT"""
import collections
import operator
import sys
from time import perf_counter
from typing import Iterable

from pyspark import SparkContext


def count_partition(lines: Iterable[bytes]) -> Iterable[tuple[bytes, int]]:
    return collections.Counter(word for line in lines for word in line.split()).items()


method, source, target = sys.argv[1:]
with SparkContext() as context:
    context.parallelize(range(8), 8).map(lambda n: (n, n)).reduceByKey(operator.add).collect()  # starts the workers
    start = perf_counter()
    text = context.textFile(source, use_unicode=False)
    pairs = (text.flatMap(bytes.split).map(lambda word: (word, 1)) if method == "plain"
             else text.mapPartitions(count_partition))
    with open(target, "wb") as out:
        out.writelines(b"%s\t%d\n" % pair for pair in pairs.reduceByKey(operator.add, 4).collect())
    print(perf_counter() - start)
